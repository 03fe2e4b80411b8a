//! Host memory that native kernels write and a CPU device then takes as a buffer, with no copy either way.

use crate::allocator::{advise_huge_pages, malloc_reusing};
use crate::parts::Parts;
use crate::pjrt_api::RawBuffer;
use crate::{Error, Result};
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

/// The CPU plugin copies what is less aligned than this.
const ALIGNMENT: usize = 64;

/// Memory from the C allocator. Aligning it here is quicker than `memalign`, which has no cache of small blocks.
pub(crate) struct Allocation(NonNull<c_void>);

// SAFETY: it is only an address to free, which any thread may do.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc`, and whoever used it held this.
        unsafe { libc::free(self.0.as_ptr()) }
    }
}

#[derive(Clone)]
pub(crate) enum Owner {
    Ours { _allocation: Arc<Allocation> },
    Plugin(Arc<RawBuffer>),
    Parts(Arc<Parts>),
}

/// Bytes that nothing else can read or write.
pub struct Block {
    pub(crate) start: NonNull<u8>,
    pub(crate) len: usize,
    pub(crate) owner: Owner,
}

// SAFETY: it is a unique handle to plain bytes, like a `Vec`.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Its bytes are whatever was there, since clearing them would cost as much as most kernels do.
    pub fn with_leftovers(len: usize) -> Result<Block> {
        let base = NonNull::new(malloc_reusing(len.saturating_add(ALIGNMENT))).ok_or_else(|| Error::no_memory(len))?;
        let padding = base.addr().get().next_multiple_of(ALIGNMENT) - base.addr().get();
        // SAFETY: there is room for the padding. The empty assembly counts as having written the bytes, so that they
        // are no longer uninitialised to the compiler.
        let start = unsafe {
            let start = base.cast::<u8>().add(padding);
            std::arch::asm!("/* {0} */", in(reg) start.as_ptr(), options(nostack, preserves_flags));
            advise_huge_pages(start.as_ptr().cast(), len);
            start
        };
        Ok(Block { start, len, owner: Owner::Ours { _allocation: Arc::new(Allocation(base)) } })
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the owner keeps so many bytes there.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and a block is the only handle through which they are used.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}
