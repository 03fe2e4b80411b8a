//! The few calls of NVIDIA's driver that a host call needs. The plugin has loaded and initialised it by then.

use super::staging::Link;
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

type Handle = *mut c_void;

struct Driver {
    context_of: unsafe extern "C" fn(Handle, *mut Handle) -> c_int,
    push_context: unsafe extern "C" fn(Handle) -> c_int,
    pop_context: unsafe extern "C" fn(*mut Handle) -> c_int,
    to_host: unsafe extern "C" fn(*mut u8, *const u8, usize, Handle) -> c_int,
    to_device: unsafe extern "C" fn(*mut u8, *const u8, usize, Handle) -> c_int,
    synchronize: unsafe extern "C" fn(Handle) -> c_int,
}

static DRIVER: LazyLock<Result<Driver, libloading::Error>> = LazyLock::new(|| {
    // SAFETY: the driver's header gives these symbols these signatures, and the library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new("libcuda.so.1")?));
        Ok(Driver {
            context_of: *library.get(b"cuStreamGetCtx")?,
            push_context: *library.get(b"cuCtxPushCurrent_v2")?,
            pop_context: *library.get(b"cuCtxPopCurrent_v2")?,
            to_host: *library.get(b"cuMemcpyDtoHAsync_v2")?,
            to_device: *library.get(b"cuMemcpyHtoDAsync_v2")?,
            synchronize: *library.get(b"cuStreamSynchronize")?,
        })
    }
});

fn checked(status: c_int) -> Result<(), String> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("a copy between the GPU and the host failed with CUDA error {status}"))
    }
}

/// A stream whose context is this thread's current one until it is dropped.
pub(super) struct Stream {
    driver: &'static Driver,
    raw: Handle,
}

impl Stream {
    /// # Safety
    /// `raw` is a CUDA stream that outlives this.
    pub unsafe fn enter(raw: Handle) -> Result<Stream, String> {
        let driver = DRIVER.as_ref().map_err(|problem| format!("the NVIDIA driver does not load: {problem}"))?;
        let mut context = std::ptr::null_mut();
        // SAFETY: the caller's promise, and a context outlives its streams.
        unsafe {
            checked((driver.context_of)(raw, &mut context))?;
            checked((driver.push_context)(context))?;
        }
        Ok(Stream { driver, raw })
    }

    /// Waits for the copy that was started with this status.
    fn finish(&self, status: c_int) -> Result<(), String> {
        // SAFETY: the stream is live.
        checked(status).and_then(|()| checked(unsafe { (self.driver.synchronize)(self.raw) }))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread, which a `Stream` cannot leave.
        unsafe { (self.driver.pop_context)(&mut std::ptr::null_mut()) };
    }
}

impl Link for Stream {
    unsafe fn fetch(&self, from: *const u8, into: &mut [u8]) -> Result<(), String> {
        if into.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's promise, and `into` is borrowed until the copy has finished.
        self.finish(unsafe { (self.driver.to_host)(into.as_mut_ptr(), from, into.len(), self.raw) })
    }

    unsafe fn store(&self, from: &[u8], into: *mut u8) -> Result<(), String> {
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: as above.
        self.finish(unsafe { (self.driver.to_device)(into, from.as_ptr(), from.len(), self.raw) })
    }
}
