//! An array in parts, one on each device of a set.

use crate::error::ensure_room;
use crate::pjrt_api::RawBuffer;
use crate::ranks::Remote;
use crate::{Device, Error, Interrupt, Result};
use anvl_dtype::{HostArray, Type};
use std::ops::Range;

/// Where each part's bytes lie in the whole. Seen from its split axis on, an array is rows, and each device has one
/// stretch of every row. The last stretches are short or empty, and padded in their parts.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    rows: usize,
    row_bytes: usize,
    stretch_bytes: usize,
    is_split: bool,
}

impl Cut {
    pub fn new(ty: &Type, axis: Option<usize>, devices: usize) -> Cut {
        let rows = axis.filter(|_| ty.count() > 0).map_or(1, |axis| ty.shape[..axis].iter().product());
        let stretch_bytes = ty.part(axis, devices).bytes() / rows;
        Cut { rows, row_bytes: ty.bytes() / rows, stretch_bytes, is_split: axis.is_some() }
    }

    /// Each stretch of a member: its bytes in the whole, and where they start in the part.
    fn stretches(self, member: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let start = if self.is_split { (member * self.stretch_bytes).min(self.row_bytes) } else { 0 };
        let end = (start + self.stretch_bytes).min(self.row_bytes);
        (0..self.rows)
            .map(move |row| (row * self.row_bytes + start..row * self.row_bytes + end, row * self.stretch_bytes))
    }

    /// The member that has a byte of the whole, and where.
    pub fn locate(self, offset: usize) -> (usize, usize) {
        let (row, along) = (offset / self.row_bytes, offset % self.row_bytes);
        (along / self.stretch_bytes, row * self.stretch_bytes + along % self.stretch_bytes)
    }
}

fn blank(ty: Type) -> Result<HostArray> {
    ensure_room(ty.bytes())?;
    Ok(HostArray::zeroed(ty))
}

pub(crate) enum Parts {
    Here(Vec<RawBuffer>),
    OnRanks(Remote),
}

impl Parts {
    /// Of the array of `ty` that `whole` holds.
    pub fn scatter(
        (ty, whole): (&Type, &[u8]),
        (set, axis): (&Device, Option<usize>),
        interrupt: &Interrupt,
    ) -> Result<Parts> {
        let (members, cut) = (set.members(), Cut::new(ty, axis, set.members().len()));
        let part = |member: usize| {
            if interrupt.is_urgent() {
                return Err(Error::Interrupted);
            }
            let mut part = blank(ty.part(axis, members.len()))?;
            for (stretch, start) in cut.stretches(member) {
                part.bytes[start..][..stretch.len()].copy_from_slice(&whole[stretch]);
            }
            Ok(part)
        };
        if let Some(remote) = set.remote(interrupt) {
            remote.put(&ty.part(axis, members.len()), part)?;
            return Ok(Parts::OnRanks(remote));
        }
        let adopted = |(index, member): (usize, &Device)| RawBuffer::adopt(member.client(), member.raw(), part(index)?);
        Ok(Parts::Here(members.iter().enumerate().map(adopted).collect::<Result<_>>()?))
    }

    pub fn here(&self, member: usize) -> Option<&RawBuffer> {
        if let Parts::Here(parts) = self { parts.get(member) } else { None }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Parts::OnRanks(remote) = self { Some(remote) } else { None }
    }

    fn count(&self) -> usize {
        match self {
            Parts::Here(parts) => parts.len(),
            Parts::OnRanks(remote) => remote.count(),
        }
    }

    /// Fills `into` from `offset` bytes into a member's part.
    pub fn read(&self, member: usize, offset: usize, into: &mut [u8]) -> Result<()> {
        match self {
            Parts::Here(parts) => parts[member].read(offset, into),
            Parts::OnRanks(remote) => remote.read(member, offset, into),
        }
    }

    pub fn gather(&self, cut: Cut, whole: &mut [u8], should_stop: impl Fn() -> bool) -> Result<()> {
        for member in 0..if cut.is_split { self.count() } else { 1 } {
            if should_stop() {
                return Err(Error::Interrupted);
            }
            if cut.rows == 1 {
                cut.stretches(member).try_for_each(|(stretch, _)| self.read(member, 0, &mut whole[stretch]))?;
                continue;
            }
            let mut part = crate::Block::with_leftovers(cut.rows * cut.stretch_bytes)?;
            self.read(member, 0, &mut part)?;
            for (stretch, start) in cut.stretches(member) {
                whole[stretch.clone()].copy_from_slice(&part[start..][..stretch.len()]);
            }
        }
        Ok(())
    }
}
