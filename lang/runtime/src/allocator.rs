//! Tunes the C allocator for XLA, which allocates each result anew. Fresh pages cost more than most kernels do.
//!
//! # The `posix_memalign` override
//!
//! PJRT has no way to give the CPU plugin an allocator, but the plugin gets its buffers from `posix_memalign`. This
//! file defines that symbol, and the dynamic linker prefers a program's own definition to the C library's. Ours lets
//! a result reuse the block that the last one freed, and asks for huge pages for large ones.
//!
//! - It serves the whole process: every program that links this crate, every library that it loads, and Rust's own
//!   over-aligned allocations. Child processes, such as the helper for Rust cells, are not affected.
//! - Its blocks are glibc's own, so `free` and `realloc` take them as usual. It keeps no state.
//! - It needs glibc, for `__libc_memalign`. An allocator or sanitizer that replaces `free` through `LD_PRELOAD` must
//!   replace that function too, or it will be handed blocks that it did not make.
//! - Huge pages are only advice, which the kernel ignores where they are turned off.

use std::ffi::{c_int, c_void};
use std::ops::Range;

const HUGE_PAGE_WORTHY: usize = 4 << 20;
/// Larger blocks are mapped and unmapped by themselves.
const REUSABLE: Range<usize> = 1..(128 << 20) + 4096;
/// The most that glibc can be told to grow its heap for.
const MOST_FROM_HEAP: usize = 32 << 20;

unsafe extern "C" {
    fn __libc_memalign(alignment: usize, bytes: usize) -> *mut c_void;
}

/// Freed memory is kept for the next result until [`release_free_memory`].
///
/// # Safety
/// There is no other thread, since glibc reads these parameters without a lock.
pub(crate) unsafe fn keep_freed_pages() {
    // SAFETY: these only set the allocator's parameters, and nothing else is allocating.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, MOST_FROM_HEAP as c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
        // A thread's own arena would give its pages back whatever the threshold.
        libc::mallopt(libc::M_ARENA_MAX, 1);
        // Fast bins are swept at every large allocation, which is at every run.
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// Hands freed memory back to the system.
pub fn release_free_memory() {
    // SAFETY: it touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}

/// `malloc`, which maps a large block anew unless its heap has the room already. So that is made first, out of pieces.
pub(crate) fn malloc_reusing(bytes: usize) -> *mut c_void {
    const PIECE: usize = MOST_FROM_HEAP / 2;
    // SAFETY: any size may be asked for, and the pieces are freed unused.
    unsafe {
        if (MOST_FROM_HEAP - 4096..REUSABLE.end).contains(&bytes) {
            let mut pieces = [std::ptr::null_mut(); REUSABLE.end / PIECE + 1];
            pieces[..=bytes / PIECE].fill_with(|| libc::malloc(PIECE.min(bytes / (bytes / PIECE + 1) + 4096)));
            // Or the compiler would see that they are not needed.
            std::hint::black_box(pieces).into_iter().rev().for_each(|piece| libc::free(piece));
        }
        libc::malloc(bytes)
    }
}

/// `memalign` wants room to spare, so it never reuses a freed block of the same size, and a loop's results would march
/// through cold memory. `malloc` does reuse it, and it is then aligned already.
///
/// # Safety
/// The alignment must be a power of two.
unsafe fn allocate(alignment: usize, bytes: usize) -> *mut c_void {
    // SAFETY: a block that is given back has not been handed out.
    unsafe {
        if !REUSABLE.contains(&bytes) {
            return __libc_memalign(alignment, bytes);
        }
        // With its header it fills whole units, so that the block after it is aligned too.
        let bytes = (bytes + size_of::<usize>()).next_multiple_of(alignment) - size_of::<usize>();
        let start = malloc_reusing(bytes);
        if start.addr().is_multiple_of(alignment) {
            return start;
        }
        libc::free(start);
        __libc_memalign(alignment, bytes)
    }
}

/// # Safety
/// The block must be allocated.
pub(crate) unsafe fn advise_huge_pages(start: *mut c_void, bytes: usize) {
    if bytes >= HUGE_PAGE_WORTHY {
        // SAFETY: the advice is for the pages that hold the block, and changes none of their bytes.
        unsafe {
            let offset = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_byte_sub(offset), bytes + offset, libc::MADV_HUGEPAGE);
        }
    }
}

/// Takes the place of the C library's, as the top of this file explains.
///
/// # Safety
/// `block` must be writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(block: *mut *mut c_void, alignment: usize, bytes: usize) -> c_int {
    if !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return libc::EINVAL;
    }
    // SAFETY: the alignment is valid, and `free` takes what this gives.
    unsafe {
        let start = allocate(alignment, bytes);
        if start.is_null() {
            return libc::ENOMEM;
        }
        advise_huge_pages(start, bytes);
        block.write(start);
    }
    0
}
