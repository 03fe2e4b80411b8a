//! XLA's CPU code takes subnormal floats for zero. Native kernels that run without it must do the same.

use std::arch::asm;

#[cfg(target_arch = "x86_64")]
mod mode {
    use super::asm;

    /// The bits of MXCSR that flush results and operands.
    pub const FLUSHING: u32 = 1 << 15 | 1 << 6;

    pub fn get() -> u32 {
        let mut mode = 0u32;
        // SAFETY: it writes the four bytes that it is given.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: u32) {
        // SAFETY: the mode is one that was read, with at most two valid bits changed.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod mode {
    use super::asm;

    /// The bit of FPCR that flushes.
    pub const FLUSHING: u64 = 1 << 24;

    pub fn get() -> u64 {
        let mode;
        // SAFETY: it reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: u64) {
        // SAFETY: the mode is one that was read, with at most one valid bit changed.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

/// Does `work` in that mode. The kernels' threads are started from such work, and so inherit it.
///
/// The compiler assumes the usual mode, so what it folds in `work` keeps its subnormals. That changes no address.
pub fn flushing_subnormals<T>(work: impl FnOnce() -> T) -> T {
    in_mode(true, work)
}

/// Does `work` in the usual mode, even from within that one.
pub fn keeping_subnormals(work: &mut dyn FnMut()) {
    in_mode(false, work);
}

fn in_mode<T>(is_flushing: bool, work: impl FnOnce() -> T) -> T {
    struct Restore<F: Fn()>(F);

    impl<F: Fn()> Drop for Restore<F> {
        fn drop(&mut self) {
            (self.0)();
        }
    }

    let usual = mode::get();
    let _restore = Restore(|| mode::set(usual));
    mode::set(if is_flushing { usual | mode::FLUSHING } else { usual & !mode::FLUSHING });
    work()
}
