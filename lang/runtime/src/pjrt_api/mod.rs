//! Every call across the PJRT C interface.
//!
//! The `pjrt` crate speaks version 0.54, and newer plugins reject argument structs that have grown
//! since. It also reports a finished but failed event as a success, has no host buffers for bool,
//! f16 or bf16, and its handles are not `Send`. So it serves for the client's description and for
//! options, and the other calls go through `pjrt-sys` on the same table, each struct padded with zeros.

/// Calls a table entry with the given fields set, and gives back its argument struct. It is unsafe as [`Table::call`] is.
macro_rules! call {
    ($table:expr, $entry:ident, $args:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let args = pjrt_sys::$args { $($field: $value,)* ..Default::default() };
        $table.call($table.0.$entry, stringify!($entry), args)
    }};
}

mod buffer;
mod client;
mod cuda;
mod element_type;
mod executable;
mod ffi;
mod library;
mod options;
mod staging;
mod topology;

pub use buffer::RawBuffer;
pub use client::{Client, RawDevice};
pub use element_type::dtype_of_foreign;
pub use executable::{ExecutableStats, RawExecutable};
pub use topology::Topology;

use crate::{Error, Result};
use pjrt_sys::*;
use std::ffi::c_char;
use std::time::{Duration, Instant};

/// A loaded plugin's function table. Plugins are never unloaded.
pub struct Table(&'static PJRT_Api);

// SAFETY: the table is immutable, and PJRT's functions may be called from any thread.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

/// Room for the fields that later versions appended, for which zero means "not given".
#[repr(C)]
struct Padded<A> {
    args: A,
    later_fields: [u64; 24],
}

type Entry<A> = Option<unsafe extern "C" fn(*mut A) -> *mut PJRT_Error>;

impl Table {
    /// # Safety
    /// `entry` is of this table, and `A` is its argument struct. The handles and pointers in `args` are this plugin's
    /// or ours, and stay valid for as long as PJRT says that the entry uses them.
    unsafe fn call<A>(&self, entry: Entry<A>, name: &str, args: A) -> Result<A> {
        let entry = entry.ok_or_else(|| Error::Xla(format!("the plugin has no {name}")))?;
        let mut padded = Padded { args, later_fields: [0; 24] };
        let whole = &raw mut padded;
        // SAFETY: every argument struct starts with its size, and the block really is that large.
        // The caller vouches for the fields.
        let error = unsafe {
            whole.cast::<usize>().write(size_of::<Padded<A>>());
            entry(whole.cast())
        };
        if error.is_null() {
            return Ok(padded.args);
        }
        // SAFETY: the entry has just given us this error.
        Err(unsafe { self.take_error(error) })
    }

    /// # Safety
    /// `error` is a live error of this plugin, and is not used again.
    unsafe fn take_error(&self, error: *mut PJRT_Error) -> Error {
        let mut text = PJRT_Error_Message_Args { error, ..PJRT_Error_Message_Args::new() };
        let mut code = PJRT_Error_GetCode_Args { error, ..PJRT_Error_GetCode_Args::new() };
        let mut destroy = PJRT_Error_Destroy_Args { error, ..PJRT_Error_Destroy_Args::new() };
        // SAFETY: `error` is live until it is destroyed here, and its message is copied before that.
        let message = unsafe {
            if let Some(read) = self.0.PJRT_Error_Message {
                read(&mut text);
            }
            if let Some(read) = self.0.PJRT_Error_GetCode {
                read(&mut code);
            }
            let message = copy_text(text.message, text.message_size);
            if let Some(free) = self.0.PJRT_Error_Destroy {
                free(&mut destroy);
            }
            message
        };
        if code.code == PJRT_Error_Code_PJRT_Error_Code_RESOURCE_EXHAUSTED {
            Error::OutOfMemory(message)
        } else {
            Error::of_run(message)
        }
    }

    /// Waits for an event, takes its error and destroys it.
    ///
    /// # Safety
    /// `event` is null, or a live event of this plugin that is not used again.
    unsafe fn finish(&self, event: *mut PJRT_Event) -> Result<()> {
        if event.is_null() {
            return Ok(());
        }
        let is_ready = || {
            // SAFETY: the event is live.
            unsafe { call!(self, PJRT_Event_IsReady, PJRT_Event_IsReady_Args { event: event }) }
                .map(|asked| asked.is_ready)
        };
        // Sleeping and waking costs more than most small programs take.
        let mut started = None;
        while !is_ready()? && started.get_or_insert_with(Instant::now).elapsed() < Duration::from_micros(60) {
            std::hint::spin_loop();
        }
        // SAFETY: the event is live.
        let outcome = unsafe { call!(self, PJRT_Event_Await, PJRT_Event_Await_Args { event: event }) };
        // SAFETY: this is its last use.
        unsafe { call!(self, PJRT_Event_Destroy, PJRT_Event_Destroy_Args { event: event }) }?;
        outcome?;
        Ok(())
    }
}

/// # Safety
/// `start` points to `len` items that outlive `'a`, unless `len` is zero.
unsafe fn items<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise; C may pass null for an empty list.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// # Safety
/// As for [`items`].
unsafe fn copy_text(start: *const c_char, len: usize) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { items(start.cast::<u8>(), len) }).into_owned()
}
