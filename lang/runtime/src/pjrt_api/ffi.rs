//! XLA's foreign function interface, version 0.2: how compiled code calls back into this process.
//!
//! A call's attributes spell the [`Routine`] that it wants, and its target says whether the arrays must be copied.

use super::element_type::{dtype_of_foreign, element_type};
use super::staging::{self, Link, SameMemory};
use super::{Table, cuda, items};
use crate::host_calls;
use anvl_dtype::DType;
use anvl_native::{Input, Output};
use anvl_routine::{Routine, STAGED_TARGET, Spelling, TARGET};
use pjrt_sys::{PJRT_Buffer_Type, PJRT_Error, PJRT_Extension_Base, PJRT_Extension_Type_PJRT_Extension_Type_FFI};
use smallvec::SmallVec;
use std::ffi::{CString, c_char, c_int, c_void};

#[repr(C)]
struct Extension {
    base: PJRT_Extension_Base,
    register_type: *const c_void,
    add_user_data: *const c_void,
    register_handler: Option<unsafe extern "C" fn(*mut Registration) -> *mut PJRT_Error>,
}

type Handler = extern "C" fn(&CallFrame) -> *mut c_void;

#[repr(C)]
struct Registration {
    struct_size: usize,
    target: Text,
    handler: Handler,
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
    unused: [*const c_void; 3],
    get_stream: unsafe extern "C" fn(*mut StreamArgs) -> *mut c_void,
}

#[repr(C)]
struct StreamArgs {
    header: Header,
    context: *mut c_void,
    stream: *mut c_void,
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

pub(super) fn register_handlers(table: &Table, platform: &str) -> bool {
    let text = |text: &'static str| Text { start: text.as_ptr(), len: text.len() };
    // SAFETY: extensions are a static linked list, each of the type that its tag says.
    let register = unsafe {
        std::iter::successors(table.0.extension_start.as_ref(), |extension| extension.next.as_ref())
            .find(|extension| extension.type_ == PJRT_Extension_Type_PJRT_Extension_Type_FFI)
            .filter(|extension| extension.struct_size >= size_of::<Extension>())
            .and_then(|extension| (*std::ptr::from_ref(extension).cast::<Extension>()).register_handler)
    };
    let handlers: &[(&str, &str, Handler)] = match platform {
        "cpu" => &[(TARGET, "Host", in_place), (STAGED_TARGET, "Host", staged_on_cpu)],
        "cuda" => &[(STAGED_TARGET, "CUDA", staged_on_cuda)],
        _ => return false,
    };
    handlers.iter().all(|&(target, platform, handler)| {
        let registration =
            Registration { struct_size: 0, target: text(target), handler, platform: text(platform), traits: 0 };
        // SAFETY: the struct is the one that this entry takes, and its texts and handler are static.
        unsafe { table.call(register, "FFI extension", registration) }.is_ok()
    })
}

extern "C" fn in_place(frame: &CallFrame) -> *mut c_void {
    answer(frame, || {
        let mut inputs = SmallVec::<[Input; 4]>::new();
        for view in frame.operands.views() {
            let Place { dtype, shape, memory } = view.place()?;
            // SAFETY: operands are initialised, and not written during the call.
            inputs.push(Input { dtype, shape, bytes: unsafe { &*memory } });
        }
        let mut outputs = SmallVec::<[Output; 3]>::new();
        for view in frame.results.views() {
            let Place { dtype, shape, memory } = view.place()?;
            // SAFETY: results alias neither each other nor an operand, and any byte is a valid `u8`.
            outputs.push(Output { dtype, shape, bytes: unsafe { &mut *memory } });
        }
        host_calls::serve(frame.attributes.routine().ok_or(NO_ROUTINE)?, &inputs, &mut outputs)
    })
}

const NO_ROUTINE: &str = "a host call names no routine";

fn staged(frame: &CallFrame, link: &impl Link) -> Result<(), String> {
    let [operands, results] = [&frame.operands, &frame.results].map(|all| all.views().map(View::place));
    let (operands, results) = (operands.collect::<Result<Vec<_>, _>>()?, results.collect::<Result<Vec<_>, _>>()?);
    // SAFETY: XLA lends these for the whole call, in the memory of the platform that the handler is registered for.
    unsafe { staging::serve(frame.attributes.routine().ok_or(NO_ROUTINE)?, link, &operands, &results) }
}

extern "C" fn staged_on_cpu(frame: &CallFrame) -> *mut c_void {
    answer(frame, || staged(frame, &SameMemory))
}

extern "C" fn staged_on_cuda(frame: &CallFrame) -> *mut c_void {
    answer(frame, || {
        let mut args =
            StreamArgs { header: Header::of::<StreamArgs>(), context: frame.context, stream: std::ptr::null_mut() };
        // SAFETY: the context is this call's, and so is the stream, which is not used after it.
        let stream = unsafe {
            if !(frame.api.get_stream)(&mut args).is_null() {
                return Err("XLA gave a host call no CUDA stream".into());
            }
            cuda::Stream::enter(args.stream)
        }?;
        staged(frame, &stream)
    })
}

/// Does `work`, unless XLA only asks for the version, and gives its error in XLA's form.
fn answer(frame: &CallFrame, work: impl FnOnce() -> Result<(), String>) -> *mut c_void {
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
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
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

/// An operand or a result, whose memory may be a device's.
pub(super) struct Place<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub memory: *mut [u8],
}

impl View {
    fn place(&self) -> Result<Place<'_>, &'static str> {
        let dtype = dtype_of_foreign(self.dtype).ok_or("a host call has an array of an unknown dtype")?;
        // SAFETY: the frame owns the dimensions for the whole call.
        let shape = unsafe { items(self.dims, self.rank) };
        let len = shape.iter().product::<usize>() * dtype.size();
        // An empty buffer may be null, and a slice may not.
        let start = if len == 0 { std::ptr::NonNull::<u64>::dangling().as_ptr().cast() } else { self.data };
        Ok(Place { dtype, shape, memory: std::ptr::slice_from_raw_parts_mut(start, len) })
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
