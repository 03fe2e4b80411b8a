//! Packets of any length to and from one other rank, in order.
//!
//! A packet starts with its length. Its first MPI message is short, and the rest follows in pieces, for which the
//! receiver has then made room.

use super::mpi::{Broken, Mpi, Request};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::ops::Range;

const TAG: c_int = 0;
pub(super) const LENGTH_BYTES: usize = 8;
const FIRST_BYTES: usize = 1024;
const PIECE_BYTES: usize = 1 << 30;

/// The piece that starts at `start`.
fn piece(start: usize, length: usize) -> Range<usize> {
    start..length.min(start + if start == 0 { FIRST_BYTES } else { PIECE_BYTES })
}

/// It is never dropped, so bytes that MPI may be using stay in place.
#[derive(Default)]
pub(super) struct Line {
    outgoing: VecDeque<(Vec<u8>, Vec<Request>)>,
    /// A packet, the end of the piece that is being received, and the request for that.
    incoming: Option<(Vec<u8>, usize, Request)>,
}

pub(super) enum Fault {
    Broken,
    /// For a packet of so many bytes.
    NoMemory(usize),
}

impl From<Broken> for Fault {
    fn from(_: Broken) -> Fault {
        Fault::Broken
    }
}

impl Line {
    pub fn is_sending(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub fn is_busy(&self) -> bool {
        self.is_sending() || self.incoming.is_some()
    }

    /// The packet starts with room for its length.
    pub fn send(&mut self, mpi: &mut Mpi, rank: usize, mut packet: Vec<u8>) -> Result<(), Fault> {
        let length = packet.len();
        packet[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
        let (packet, requests) = self.outgoing.push_back_mut((packet, Vec::new()));
        let mut start = 0;
        while start < length {
            // SAFETY: the packet is kept until its requests are done.
            requests.push(unsafe { mpi.send(&packet[piece(start, length)], rank, TAG) }?);
            start = piece(start, length).end;
        }
        Ok(())
    }

    /// Moves things on without waiting, and gives a packet if one has come whole.
    pub fn advance(&mut self, mpi: &mut Mpi, rank: usize) -> Result<Option<Vec<u8>>, Fault> {
        while let Some((_, requests)) = self.outgoing.front_mut() {
            match requests.last_mut().map(|request| mpi.is_done(request)).transpose()? {
                Some(false) => break,
                Some(true) => requests.truncate(requests.len() - 1),
                None => {
                    self.outgoing.pop_front();
                }
            }
        }
        if self.incoming.is_none() && mpi.has_message(rank, TAG)? {
            let mut packet = vec![0; FIRST_BYTES];
            // SAFETY: the packet is kept, untouched, until the request is done.
            let request = unsafe { mpi.receive(&mut packet, rank, TAG) }?;
            self.incoming = Some((packet, FIRST_BYTES, request));
        }
        while let Some((packet, end, request)) = &mut self.incoming
            && mpi.is_done(request)?
        {
            let length = packet.first_chunk().copied().map_or(0, usize::from_le_bytes);
            packet.try_reserve_exact(length.saturating_sub(packet.len())).map_err(|_| Fault::NoMemory(length))?;
            packet.resize(length, 0);
            if *end >= length {
                return Ok(self.incoming.take().map(|(packet, ..)| packet));
            }
            let next = piece(*end, length);
            *end = next.end;
            // SAFETY: as above.
            *request = unsafe { mpi.receive(&mut packet[next], rank, TAG) }?;
        }
        Ok(None)
    }
}
