//! The record of live buffers. Each enters when it is made and leaves when it is dropped.

use crate::{Buffer, WeakBuffer};
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Ledger {
    slots: RefCell<Vec<Option<WeakBuffer>>>,
    free_slots: RefCell<Vec<usize>>,
    used: Cell<usize>,
    low_water: Cell<usize>,
    freed: Cell<usize>,
    reads: Cell<usize>,
    cell: Cell<usize>,
    passing: RefCell<Vec<WeakBuffer>>,
}

impl Ledger {
    /// Bytes in all buffers on all devices.
    pub fn used(&self) -> usize {
        self.used.get()
    }

    /// The least that [`Ledger::used`] has been since the last call.
    pub fn take_low_water(&self) -> usize {
        self.low_water.replace(usize::MAX).min(self.used())
    }

    /// Bytes freed since the last call.
    pub fn take_freed(&self) -> usize {
        self.freed.take()
    }

    /// It grows whenever the host looks into a buffer.
    pub fn reads(&self) -> usize {
        self.reads.get()
    }

    pub(crate) fn note_read(&self) {
        self.reads.set(self.reads().wrapping_add(1));
    }

    /// New buffers are recorded as made in this cell.
    pub fn set_cell(&self, cell: usize) {
        self.cell.set(cell);
    }

    pub fn cell(&self) -> usize {
        self.cell.get()
    }

    /// Counts those of [`Buffer::passing`] that have stayed after all.
    pub fn count_passing(&self) {
        self.passing.take().iter().filter_map(WeakBuffer::upgrade).for_each(|buffer| buffer.count());
    }

    /// One more than the greatest [`Buffer::slot`].
    pub fn slots(&self) -> usize {
        self.slots.borrow().len()
    }

    pub fn buffers(&self) -> Vec<Buffer> {
        self.slots.borrow().iter().flatten().filter_map(WeakBuffer::upgrade).collect()
    }

    /// `make` is given the buffer's slot.
    pub(crate) fn enter(&self, make: impl FnOnce(usize) -> Buffer) -> Buffer {
        let mut slots = self.slots.borrow_mut();
        let slot = self.free_slots.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(None);
            slots.len() - 1
        });
        let buffer = make(slot);
        slots[slot] = Some(buffer.downgrade());
        buffer
    }

    pub(crate) fn note_passing(&self, buffer: &Buffer) {
        self.passing.borrow_mut().push(buffer.downgrade());
    }

    pub(crate) fn count(&self, bytes: usize) {
        self.used.update(|used| used + bytes);
    }

    pub(crate) fn leave(&self, slot: usize, bytes: usize) {
        self.used.set(self.used() - bytes);
        self.low_water.set(self.low_water.get().min(self.used()));
        self.freed.set(self.freed.get().saturating_add(bytes));
        self.slots.borrow_mut()[slot] = None;
        self.free_slots.borrow_mut().push(slot);
    }
}
