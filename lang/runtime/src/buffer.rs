//! Computed arrays, on one device or in parts on several.

use crate::block::Owner;
use crate::error::ensure_room;
use crate::parts::{Cut, Parts};
use crate::pjrt_api::RawBuffer;
use crate::{Block, Device, Error, Ledger, Result};
use anvl_dtype::{HostArray, Scalar, Type};
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;
use std::rc::{Rc, Weak};
use std::sync::Arc;

struct Entry {
    owner: Owner,
    /// Where its bytes are in host memory, once that has been asked.
    start: Cell<Option<NonNull<u8>>>,
    /// PJRT's handle on memory of ours. Making one costs more than a small statement, so it waits for an executable.
    lent: OnceCell<Arc<RawBuffer>>,
    ty: Type,
    device: Device,
    axis: Option<usize>,
    /// Its bytes on each device, once they are counted.
    share: Cell<Option<usize>>,
    cell: usize,
    slot: usize,
    ledger: Rc<Ledger>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut bytes = 0;
        if let Some(share) = self.share.get() {
            self.device.members().iter().for_each(|member| member.gauge().leave(share));
            bytes = share * self.device.members().len();
        }
        self.ledger.leave(self.slot, bytes);
    }
}

/// A computed array on a device, freed when its last clone is dropped.
#[derive(Clone)]
pub struct Buffer(Rc<Entry>);

/// Refers to a buffer without keeping it alive.
#[derive(Clone)]
pub struct WeakBuffer(Weak<Entry>);

impl WeakBuffer {
    pub fn upgrade(&self) -> Option<Buffer> {
        self.0.upgrade().map(Buffer)
    }
}

impl Buffer {
    pub(crate) fn new(raw: RawBuffer, ty: Type, device: &Device, ledger: &Rc<Ledger>) -> Buffer {
        Buffer::entered(Owner::Plugin(Arc::new(raw)), None, ty, (device, None), ledger).counted()
    }

    /// One that is only on its way to other devices, and so is not counted on this one.
    pub(crate) fn passing(raw: RawBuffer, ty: Type, device: &Device, ledger: &Rc<Ledger>) -> Buffer {
        let buffer = Buffer::entered(Owner::Plugin(Arc::new(raw)), None, ty, (device, None), ledger);
        ledger.note_passing(&buffer);
        buffer
    }

    pub(crate) fn of_block(block: Block, ty: Type, device: &Device, ledger: &Rc<Ledger>) -> Buffer {
        assert!(block.len == ty.bytes() && device.is_local_cpu());
        Buffer::entered(block.owner, Some(block.start), ty, (device, None), ledger).counted()
    }

    pub(crate) fn of_parts(parts: Parts, ty: Type, place: (&Device, Option<usize>), ledger: &Rc<Ledger>) -> Buffer {
        Buffer::entered(Owner::Parts(Arc::new(parts)), None, ty, place, ledger).counted()
    }

    pub(crate) fn count(&self) {
        let (share, members) = (self.share(), self.device().members());
        members.iter().for_each(|member| member.gauge().enter(share));
        self.0.ledger.count(share * members.len());
        self.0.share.set(Some(share));
    }

    fn counted(self) -> Buffer {
        self.count();
        self
    }

    fn entered(
        owner: Owner,
        start: Option<NonNull<u8>>,
        ty: Type,
        (device, axis): (&Device, Option<usize>),
        ledger: &Rc<Ledger>,
    ) -> Buffer {
        let (device, cell) = (device.clone(), ledger.cell());
        let (start, lent, share) = (Cell::new(start), OnceCell::new(), Cell::new(None));
        ledger.enter(|slot| {
            Buffer(Rc::new(Entry { owner, start, lent, ty, device, axis, share, cell, slot, ledger: ledger.clone() }))
        })
    }

    fn existing_raw(&self) -> Option<&Arc<RawBuffer>> {
        match &self.0.owner {
            Owner::Ours { .. } => self.0.lent.get(),
            Owner::Plugin(raw) => Some(raw),
            Owner::Parts(_) => None,
        }
    }

    pub(crate) fn parts(&self) -> Option<&Arc<Parts>> {
        if let Owner::Parts(parts) = &self.0.owner { Some(parts) } else { None }
    }

    fn cut(&self) -> Cut {
        Cut::new(self.ty(), self.axis(), self.device().members().len())
    }

    pub(crate) fn raw(&self) -> Result<Arc<RawBuffer>> {
        if let Some(raw) = self.existing_raw() {
            return Ok(raw.clone());
        }
        let (device, keeper) = (self.device(), self.0.owner.clone());
        // SAFETY: the owner keeps the bytes. Writing and donating them both take the last handle by value.
        let raw = unsafe { RawBuffer::lend(device.client(), device.raw(), self.ty(), self.bytes()?, keeper) }?;
        Ok(self.0.lent.get_or_init(|| Arc::new(raw)).clone())
    }

    fn start(&self) -> Result<NonNull<u8>> {
        if let (None, Owner::Plugin(raw)) = (self.0.start.get(), &self.0.owner) {
            self.0.start.set(raw.host_address()?);
        }
        self.0
            .start
            .get()
            .ok_or_else(|| Error::Xla(format!("the host cannot read the memory of {}", self.device().name())))
    }

    /// Its elements, in place. It must be on a local CPU.
    pub fn bytes(&self) -> Result<&[u8]> {
        self.0.ledger.note_read();
        // SAFETY: the owner keeps them, and they are written only through the last handle, taken by value.
        Ok(unsafe { std::slice::from_raw_parts(self.start()?.as_ptr(), self.ty().bytes()) })
    }

    /// Takes it out of the ledger as memory to write in. It must be unique, and on a CPU.
    pub fn into_block(self) -> Result<Block> {
        assert!(self.is_unique());
        Ok(Block { start: self.start()?, len: self.ty().bytes(), owner: self.0.owner.clone() })
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The one that its set of devices splits. With none, each device has all of it.
    pub fn axis(&self) -> Option<usize> {
        self.0.axis
    }

    /// Its bytes on each of its devices.
    pub fn share(&self) -> usize {
        match self.axis() {
            None => self.ty().bytes(),
            axis => self.ty().part(axis, self.device().members().len()).bytes(),
        }
    }

    /// Its bytes on all of them.
    pub fn held(&self) -> usize {
        self.share() * self.device().members().len()
    }

    pub fn cell(&self) -> usize {
        self.0.cell
    }

    /// A small number that no other live buffer has.
    pub fn slot(&self) -> usize {
        self.0.slot
    }

    /// Whether this is the only handle, so that its memory may be reused.
    pub fn is_unique(&self) -> bool {
        // A worker thread that outlives an interrupted call shares the PJRT handle.
        Rc::strong_count(&self.0) == 1
            && self.existing_raw().is_none_or(|raw| Arc::strong_count(raw) == 1)
            && self.parts().is_none_or(|parts| Arc::strong_count(parts) == 1)
    }

    pub fn downgrade(&self) -> WeakBuffer {
        WeakBuffer(Rc::downgrade(&self.0))
    }

    pub fn to_host(&self) -> Result<HostArray> {
        self.to_host_unless(|| false)
    }

    /// A large copy is made in pieces, between which it can be stopped.
    pub fn to_host_unless(&self, should_stop: impl Fn() -> bool) -> Result<HostArray> {
        const PIECE_BYTES: usize = 4 << 20;
        self.0.ledger.note_read();
        let ty = self.ty();
        ensure_room(ty.bytes())?;
        let mut array = HostArray::zeroed(ty.clone());
        if let Some(parts) = self.parts() {
            parts.gather(self.cut(), &mut array.bytes, should_stop)?;
            return Ok(array);
        }
        if !self.device().is_cpu() {
            self.raw()?.read_whole(&mut array.bytes)?;
            return Ok(array);
        }
        for (piece, source) in array.bytes.chunks_mut(PIECE_BYTES).zip(self.bytes()?.chunks(PIECE_BYTES)) {
            if should_stop() {
                return Err(Error::Interrupted);
            }
            piece.copy_from_slice(source);
        }
        Ok(array)
    }

    /// Fetches one element, by its row-major position.
    pub fn element(&self, position: usize) -> Result<Scalar> {
        assert!(position < self.ty().count());
        self.0.ledger.note_read();
        let (dtype, mut bytes) = (self.ty().dtype, [0; 16]);
        match &self.0.owner {
            Owner::Ours { .. } => return Ok(Scalar::read(&self.bytes()?[position * dtype.size()..], dtype)),
            Owner::Plugin(raw) => raw.read(position * dtype.size(), &mut bytes[..dtype.size()])?,
            Owner::Parts(parts) => {
                let (member, offset) = self.cut().locate(position * dtype.size());
                parts.read(member, offset, &mut bytes[..dtype.size()])?
            }
        }
        Ok(Scalar::read(&bytes, dtype))
    }
}
