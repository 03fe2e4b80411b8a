use super::element_type::element_type;
use super::{Client, RawDevice, items};
use crate::Result;
use anvl_dtype::{HostArray, Type};
use pjrt_sys::*;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr::NonNull;

pub struct RawBuffer {
    pub(super) client: &'static Client,
    pub(super) raw: *mut PJRT_Buffer,
    /// Its true length in bytes, which bounds every read.
    pub(super) len: usize,
}

// SAFETY: PJRT buffers are internally synchronised.
unsafe impl Send for RawBuffer {}
// SAFETY: as above.
unsafe impl Sync for RawBuffer {}

impl Drop for RawBuffer {
    fn drop(&mut self) {
        // SAFETY: we own the buffer, and this is its last use.
        unsafe { call!(self.client.table, PJRT_Buffer_Destroy, PJRT_Buffer_Destroy_Args { buffer: self.raw }) }.ok();
    }
}

extern "C" fn release<K>(_error: *mut PJRT_Error, keeper: *mut c_void) {
    // SAFETY: `lend` leaked this box for this one call.
    drop(unsafe { Box::from_raw(keeper.cast::<K>()) });
}

impl RawBuffer {
    /// # Safety
    /// `bytes` stay in place and unchanged until the event that this gives is ready.
    unsafe fn from_host(
        client: &'static Client,
        device: &RawDevice,
        ty: &Type,
        bytes: &[u8],
        semantics: PJRT_HostBufferSemantics,
    ) -> Result<(RawBuffer, *mut PJRT_Event)> {
        assert_eq!(bytes.len(), ty.bytes());
        let dims: SmallVec<[i64; 4]> = ty.packed().shape.iter().map(|&n| n as i64).collect();
        // SAFETY: `bytes` are as many as the type needs, and the caller keeps them for as long as PJRT reads them.
        let made = unsafe {
            call!(
                client.table,
                PJRT_Client_BufferFromHostBuffer,
                PJRT_Client_BufferFromHostBuffer_Args {
                    client: client.raw,
                    data: bytes.as_ptr().cast(),
                    type_: element_type(ty.dtype),
                    dims: dims.as_ptr(),
                    num_dims: dims.len(),
                    host_buffer_semantics: semantics,
                    device: device.raw,
                }
            )
        }?;
        Ok((RawBuffer { client, raw: made.buffer, len: bytes.len() }, made.done_with_host_buffer))
    }

    pub fn copy_of(client: &'static Client, device: &RawDevice, ty: &Type, bytes: &[u8]) -> Result<RawBuffer> {
        let semantics = PJRT_HostBufferSemantics_PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
        // SAFETY: `bytes` are borrowed until the event has finished, which is its last use.
        unsafe {
            let (buffer, copied) = RawBuffer::from_host(client, device, ty, bytes, semantics)?;
            client.table.finish(copied)?;
            Ok(buffer)
        }
    }

    /// On CPU the array's own memory becomes the buffer, and is freed when PJRT is done with it.
    pub fn adopt(client: &'static Client, device: &RawDevice, array: HostArray) -> Result<RawBuffer> {
        const WORTH_ADOPTING: usize = 1 << 20;
        if !client.is_cpu() || array.bytes.len() < WORTH_ADOPTING {
            return RawBuffer::copy_of(client, device, &array.ty, &array.bytes);
        }
        let bytes = std::ptr::from_ref::<[u8]>(&array.bytes);
        // SAFETY: the bytes are on the heap, and the array is their only owner.
        unsafe { RawBuffer::lend(client, device, &array.ty, &*bytes, array.bytes) }
    }

    /// A CPU buffer that is `bytes` themselves. `keeper` is dropped when PJRT is done with them.
    ///
    /// # Safety
    /// `bytes` stay in place while `keeper` lives. Nothing else writes them while the buffer is in use, or reads them
    /// once it has been donated.
    pub unsafe fn lend<K: Send + 'static>(
        client: &'static Client,
        device: &RawDevice,
        ty: &Type,
        bytes: &[u8],
        keeper: K,
    ) -> Result<RawBuffer> {
        let semantics = PJRT_HostBufferSemantics_PJRT_HostBufferSemantics_kMutableZeroCopy;
        // SAFETY: only the event drops what keeps the bytes.
        let (buffer, event) = unsafe { RawBuffer::from_host(client, device, ty, bytes, semantics) }?;
        let user_arg = Box::into_raw(Box::new(keeper)).cast();
        // SAFETY: the event is live, and calls back once, when PJRT is done with the bytes.
        unsafe {
            call!(
                client.table,
                PJRT_Event_OnReady,
                PJRT_Event_OnReady_Args { event: event, callback: Some(release::<K>), user_arg: user_arg }
            )
        }?;
        // SAFETY: this is its last use, and the callback outlives it.
        unsafe { call!(client.table, PJRT_Event_Destroy, PJRT_Event_Destroy_Args { event: event }) }?;
        Ok(buffer)
    }

    /// Where its bytes are, on a CPU, where a buffer is dense host memory.
    pub fn host_address(&self) -> Result<Option<NonNull<u8>>> {
        if !self.client.is_cpu() {
            return Ok(None);
        }
        if self.len == 0 {
            return Ok(Some(NonNull::<u64>::dangling().cast()));
        }
        // SAFETY: the buffer is live.
        let found = unsafe {
            call!(
                self.client.table,
                PJRT_Buffer_OpaqueDeviceMemoryDataPointer,
                PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args { buffer: self.raw }
            )
        }?;
        Ok(NonNull::new(found.device_memory_ptr.cast()))
    }

    /// Fills `into` from `offset` bytes on.
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        let table = self.client.table;
        assert!(offset <= self.len && into.len() <= self.len - offset, "a read beyond the end of a buffer");
        if into.is_empty() {
            return Ok(());
        }
        if let Some(start) = self.host_address()? {
            // SAFETY: the range lies within the buffer, and nothing writes to it while we hold it.
            into.copy_from_slice(unsafe { items(start.add(offset).as_ptr(), into.len()) });
            return Ok(());
        }
        let args = CopyRawToHostArgs {
            struct_size: 0,
            extension_start: std::ptr::null_mut(),
            buffer: self.raw,
            dst: into.as_mut_ptr().cast(),
            offset: offset as i64,
            transfer_size: into.len() as i64,
            event: std::ptr::null_mut(),
        };
        // SAFETY: the buffer is live and holds the range, and `into` is borrowed until the copy has finished.
        unsafe {
            let copy = table.call(table.copy_raw_to_host(), "PJRT_Buffer_CopyRawToHost", args)?;
            table.finish(copy.event)
        }
    }

    /// Reads all of it, in row-major order whatever the device's layout.
    pub fn read_whole(&self, into: &mut [u8]) -> Result<()> {
        if self.client.is_cpu() || into.is_empty() {
            return self.read(0, into);
        }
        // SAFETY: the buffer is live, and `into` is borrowed until the copy has finished.
        let copy = unsafe {
            call!(
                self.client.table,
                PJRT_Buffer_ToHostBuffer,
                PJRT_Buffer_ToHostBuffer_Args { src: self.raw, dst: into.as_mut_ptr().cast(), dst_size: into.len() }
            )
        }?;
        // SAFETY: the copy has just given us this event.
        unsafe { self.client.table.finish(copy.event) }
    }
}

/// Newer than `pjrt-sys`.
#[repr(C)]
struct CopyRawToHostArgs {
    struct_size: usize,
    extension_start: *mut c_void,
    buffer: *mut PJRT_Buffer,
    dst: *mut c_void,
    offset: i64,
    transfer_size: i64,
    event: *mut PJRT_Event,
}

impl super::Table {
    /// The first entry after those that `pjrt-sys` knows.
    fn copy_raw_to_host(&self) -> super::Entry<CopyRawToHostArgs> {
        let present = self.0.struct_size >= size_of::<PJRT_Api>() + size_of::<usize>();
        // SAFETY: the plugin's table is at least one entry longer than ours.
        present.then(|| unsafe { std::ptr::from_ref(self.0).add(1).cast::<super::Entry<_>>().read() }).flatten()
    }
}
