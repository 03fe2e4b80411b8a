//! XLA's foreign function interface, version 0.2: how compiled CPU code calls back into this process.
//!
//! A module calls one target, and the call's attributes spell the [`Routine`] that it wants.

use super::element_type::{dtype_of_foreign, element_type};
use super::{Table, items};
use crate::Error;
use crate::control::Control;
use anvl_dtype::{DType, HostArray, Type};
use anvl_native::{Input, Output};
use anvl_routine::{Routine, Spelling, TARGET};
use pjrt_sys::{PJRT_Buffer_Type, PJRT_Error, PJRT_Extension_Base, PJRT_Extension_Type_PJRT_Extension_Type_FFI};
use smallvec::SmallVec;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::Arc;

#[repr(C)]
struct Extension {
    base: PJRT_Extension_Base,
    register_type: *const c_void,
    add_user_data: *const c_void,
    register_handler: Option<unsafe extern "C" fn(*mut Registration) -> *mut PJRT_Error>,
}

#[repr(C)]
struct Registration {
    struct_size: usize,
    target: Text,
    handler: extern "C" fn(&CallFrame) -> *mut c_void,
    platform: Text,
    traits: u32,
}

#[repr(C)]
struct Text {
    start: *const u8,
    len: usize,
}

#[repr(C)]
struct Header {
    struct_size: usize,
    extension: *mut MetadataExtension,
}

#[repr(C)]
struct Version {
    header: Header,
    major: c_int,
    minor: c_int,
}

#[repr(C)]
struct MetadataExtension {
    struct_size: usize,
    kind: c_int,
    next: *mut c_void,
    metadata: *mut Metadata,
}

#[repr(C)]
struct Metadata {
    struct_size: usize,
    version: Version,
    traits: u32,
}

#[repr(C)]
struct Api {
    header: Header,
    version: Version,
    internal: *const c_void,
    create_error: unsafe extern "C" fn(*mut ErrorArgs) -> *mut c_void,
}

#[repr(C)]
struct ErrorArgs {
    header: Header,
    message: *const c_char,
    code: c_int,
}

#[repr(C)]
struct CallFrame {
    header: Header,
    api: &'static Api,
    context: *mut c_void,
    stage: c_int,
    operands: Buffers,
    results: Buffers,
    attributes: Attributes,
}

#[repr(C)]
struct Buffers {
    header: Header,
    len: usize,
    kinds: *const c_int,
    buffers: *const *const View,
}

#[repr(C)]
struct View {
    header: Header,
    dtype: PJRT_Buffer_Type,
    data: *mut u8,
    rank: usize,
    dims: *const usize,
}

/// Sorted by name: `routine`, then `site`.
#[repr(C)]
struct Attributes {
    header: Header,
    len: usize,
    kinds: *const c_int,
    names: *const *const Text,
    values: *const *const c_void,
}

#[repr(C)]
struct ScalarAttribute {
    dtype: PJRT_Buffer_Type,
    value: *const i64,
}

impl Header {
    fn of<T>() -> Header {
        Header { struct_size: size_of::<T>(), extension: std::ptr::null_mut() }
    }
}

pub(super) fn register_handlers(table: &Table) -> bool {
    let text = |text: &'static str| Text { start: text.as_ptr(), len: text.len() };
    // SAFETY: extensions are a static linked list, each of the type that its tag says.
    let register = unsafe {
        std::iter::successors(table.0.extension_start.as_ref(), |extension| extension.next.as_ref())
            .find(|extension| extension.type_ == PJRT_Extension_Type_PJRT_Extension_Type_FFI)
            .filter(|extension| extension.struct_size >= size_of::<Extension>())
            .and_then(|extension| (*std::ptr::from_ref(extension).cast::<Extension>()).register_handler)
    };
    let registration =
        Registration { struct_size: 0, target: text(TARGET), handler, platform: text("Host"), traits: 0 };
    // SAFETY: the struct is the one that this entry takes, and its texts and handler are static.
    unsafe { table.call(register, "FFI extension", registration) }.is_ok()
}

extern "C" fn handler(frame: &CallFrame) -> *mut c_void {
    const METADATA: c_int = 1;
    const ABORTED: c_int = 10;
    // SAFETY: XLA passes either no extension, or one that asks us to fill in its metadata.
    if let Some(extension) = unsafe { frame.header.extension.as_ref() }
        && extension.kind == METADATA
    {
        // SAFETY: as above.
        let metadata = unsafe { &mut *extension.metadata };
        metadata.version = Version { header: Header::of::<Version>(), major: 0, minor: 2 };
        metadata.traits = 0;
        return std::ptr::null_mut();
    }
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| dispatch(frame)));
    let Err(message) = outcome.unwrap_or_else(|_| Err("a native kernel panicked".into())) else {
        return std::ptr::null_mut();
    };
    let message = CString::new(message).unwrap_or_default();
    let mut args = ErrorArgs { header: Header::of::<ErrorArgs>(), message: message.as_ptr(), code: ABORTED };
    // SAFETY: XLA copies the message.
    unsafe { (frame.api.create_error)(&mut args) }
}

impl Buffers {
    fn views(&self) -> impl Iterator<Item = &View> {
        // SAFETY: the frame owns the list and its views for the whole call.
        unsafe { items(self.buffers, self.len).iter().map(|&view| &*view) }
    }
}

impl View {
    /// Its dtype, its shape and its memory.
    fn parts(&self) -> Result<(DType, &[usize], *mut [u8]), &'static str> {
        let dtype = dtype_of_foreign(self.dtype).ok_or("a host call has an array of an unknown dtype")?;
        // SAFETY: the frame owns the dimensions for the whole call.
        let shape = unsafe { items(self.dims, self.rank) };
        let len = shape.iter().product::<usize>() * dtype.size();
        // An empty buffer may be null, and a slice may not.
        let start = if len == 0 { std::ptr::NonNull::<u64>::dangling().as_ptr().cast() } else { self.data };
        Ok((dtype, shape, std::ptr::slice_from_raw_parts_mut(start, len)))
    }
}

impl Attributes {
    /// `None` unless they are a string and an i64 that spell a routine.
    fn routine(&self) -> Option<Routine> {
        const SCALAR: c_int = 3;
        const STRING: c_int = 4;
        // SAFETY: the frame owns both lists for the whole call.
        let (kinds, values) = unsafe { (items(self.kinds, self.len), items(self.values, self.len)) };
        let (&[STRING, SCALAR], &[name, site]) = (kinds, values) else { return None };
        // SAFETY: each value is of the kind that is listed for it.
        let (name, site) = unsafe { (&*name.cast::<Text>(), &*site.cast::<ScalarAttribute>()) };
        if site.dtype != element_type(DType::I64) {
            return None;
        }
        // SAFETY: the frame owns the string and the scalar, which is an i64.
        let (name, site) = unsafe { (items(name.start, name.len), *site.value) };
        Routine::from_spelling(Spelling { routine: name, site })
    }
}

fn dispatch(frame: &CallFrame) -> Result<(), String> {
    let routine = frame.attributes.routine().ok_or("a host call names no routine")?;
    let mut inputs = SmallVec::<[Input; 4]>::new();
    for view in frame.operands.views() {
        let (dtype, shape, memory) = view.parts()?;
        // SAFETY: operands are initialised, and not written during the call.
        inputs.push(Input { dtype, shape, bytes: unsafe { &*memory } });
    }
    let mut outputs = SmallVec::<[Output; 3]>::new();
    for view in frame.results.views() {
        let (dtype, shape, memory) = view.parts()?;
        // SAFETY: results alias neither each other nor an operand, and any byte is a valid `u8`.
        outputs.push(Output { dtype, shape, bytes: unsafe { &mut *memory } });
    }
    match routine {
        Routine::Poll => {
            poll(&inputs, &mut outputs)?;
        }
        Routine::Progress => {
            let count = |input: &Input| input.bytes.try_into().map(u64::from_le_bytes).ok();
            let (done, total) =
                inputs.get(1).and_then(count).zip(inputs.get(2).and_then(count)).ok_or("progress is two counts")?;
            poll(&inputs, &mut outputs)?.note_progress(done, total);
        }
        Routine::Report { site } => {
            let control = poll(&inputs, &mut outputs)?;
            let copy = |input: &Input| HostArray { ty: Type::new(input.dtype, input.shape), bytes: input.bytes.into() };
            control.report(site, inputs[1..].iter().map(copy).collect());
        }
        Routine::Reserve => {}
        Routine::Island { number } => {
            let (token, inputs) = inputs.split_first().ok_or("an island takes a token")?;
            let island = Control::find(token.bytes).and_then(|control| control.island(number)).ok_or("interrupted")?;
            island.run(inputs, &mut outputs).map_err(|error| match error {
                Error::OutOfMemory(cause) => format!("Out of memory: {cause}"),
                other => other.to_string(),
            })?
        }
        Routine::Kernel(kernel) => anvl_native::run(kernel, &inputs, &mut outputs)?,
    }
    Ok(())
}

/// The control that the first operand is the token of, unless it wants the code to stop.
fn poll(inputs: &[Input], outputs: &mut [Output]) -> Result<Arc<Control>, &'static str> {
    let ([token, ..], [passed_on]) = (inputs, outputs) else { return Err("a poll takes a token and gives it back") };
    // The next call takes the token from this one, which keeps them in order.
    passed_on.bytes.copy_from_slice(token.bytes);
    Control::find(token.bytes).filter(|control| !control.should_stop()).ok_or("interrupted")
}
