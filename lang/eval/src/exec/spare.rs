//! Freed memory that stays with the process for the next cell, since fresh pages cost more than most kernels.

use super::Executor;
use anvl_runtime::system;

/// Less than this is not worth a look.
const NOTICEABLE: usize = 4 << 20;
const MOST_KEPT: usize = 256 << 20;
/// No more than one part in so many of the free memory is kept.
const SHARE_OF_FREE: usize = 8;

#[derive(Default)]
pub(super) struct Spare {
    /// The bytes in buffers when the last cell ended.
    used_before: usize,
    /// The resident bytes outside buffers when none were spare.
    lean: usize,
    /// A limit was reached during this cell.
    pub is_unwanted: bool,
}

impl Executor {
    fn resident_outside_buffers(&self) -> usize {
        let on_cpus = self.runtime.loaded_devices().iter().filter(|device| device.is_local_cpu());
        system::resident_bytes().unwrap_or(0).saturating_sub(on_cpus.map(|device| device.gauge().used()).sum())
    }

    pub fn release_spare_pages(&mut self) {
        system::release_free_memory();
        self.spare.lean = self.resident_outside_buffers();
    }

    /// At the end of a cell. One that only replaced arrays will probably be followed by another like it.
    pub(super) fn review_spare_pages(&mut self) {
        let (used, freed) = (self.runtime.ledger().used(), self.runtime.ledger().take_freed());
        let has_deleted = std::mem::replace(&mut self.spare.used_before, used) > used + NOTICEABLE;
        let is_unwanted = std::mem::take(&mut self.spare.is_unwanted);
        if freed > NOTICEABLE && (has_deleted || is_unwanted || self.keeps_too_much()) {
            self.release_spare_pages();
        }
    }

    fn keeps_too_much(&self) -> bool {
        let under_caps = self.runtime.loaded_devices().iter().map(|device| self.free_bytes(device));
        let free = under_caps.chain(system::available_bytes()).min().unwrap_or(0);
        self.resident_outside_buffers().saturating_sub(self.spare.lean) > MOST_KEPT.min(free / SHARE_OF_FREE)
    }
}
