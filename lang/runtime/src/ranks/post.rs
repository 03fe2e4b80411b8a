//! Letters between ranks. Sending never waits, and whoever waits for a letter moves all of them on.
//!
//! Every letter is taken in, wanted or not. So a run can be given up at any point, and leaves nothing stuck in MPI.

use super::line::{Fault, LENGTH_BYTES, Line};
use super::message::{Message, Serial};
use super::mpi::Mpi;
use crate::control::lock;
use crate::{Interrupt, system};
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Silence is counted in ticks and not by the clock, so that a job which is suspended as a whole can go on.
const TICK: Duration = Duration::from_millis(50);
const TICKS_A_BEAT: u32 = 10;
const TICKS_TO_BE_LOST: u32 = 160;

pub(super) struct Letter {
    pub from: usize,
    pub message: Message,
    packet: Vec<u8>,
    payload_start: usize,
}

impl Letter {
    pub fn payload(&self) -> &[u8] {
        &self.packet[self.payload_start..]
    }
}

#[derive(Default)]
struct Peer {
    line: Line,
    silent_ticks: u32,
    is_broken: bool,
    left_with: Option<u8>,
}

pub(super) struct Desk {
    mpi: Mpi,
    peers: Vec<Peer>,
    inbox: VecDeque<Letter>,
    deliveries: u64,
    cancelled: Serial,
    /// The order that is running here, and the flag that stops it.
    pub running: Option<(Serial, Interrupt)>,
    is_leaving: bool,
}

impl Desk {
    pub fn take(&mut self, is_wanted: impl Fn(&Letter) -> bool) -> Option<Letter> {
        self.inbox.remove(self.inbox.iter().position(is_wanted)?)
    }

    pub fn discard(&mut self, is_stale: impl Fn(&Message) -> bool) {
        self.inbox.retain(|letter| !is_stale(&letter.message));
    }

    pub fn is_cancelled(&self, order: Serial) -> bool {
        order <= self.cancelled
    }

    pub fn is_lost(&self, rank: usize) -> bool {
        self.peers[rank].is_broken
            || self.peers[rank].left_with.is_some()
            || self.peers[rank].silent_ticks > TICKS_TO_BE_LOST
    }

    /// Whether all that was sent has gone.
    pub fn is_flushed(&self) -> bool {
        self.peers.iter().all(|peer| !peer.line.is_sending())
    }

    fn deliver(&mut self, from: usize, packet: Vec<u8>) {
        let Ok((message, payload)) = postcard::take_from_bytes(&packet[LENGTH_BYTES..]) else { return };
        self.deliveries += 1;
        self.peers[from].silent_ticks = 0;
        match message {
            Message::Beat => {}
            Message::Goodbye(status) => self.peers[from].left_with = Some(status),
            Message::Cancel(order) => {
                self.cancelled = order;
                if let Some((running, interrupt)) = &self.running
                    && *running <= order
                {
                    interrupt.raise();
                }
            }
            _ => self.inbox.push_back(Letter { from, message, payload_start: packet.len() - payload.len(), packet }),
        }
    }

    fn note(&mut self, rank: usize, fault: Fault) {
        match fault {
            Fault::Broken => self.peers[rank].is_broken = true,
            Fault::NoMemory(bytes) => {
                give_up(self.mpi.rank, &format!("it has no memory left for a message of {bytes} bytes"))
            }
        }
    }

    fn send(&mut self, to: usize, message: &Message, payload: &[&[u8]]) {
        let mut packet = postcard::to_extend(message, vec![0; LENGTH_BYTES]).expect("a message is plain data");
        let bytes = payload.iter().map(|part| part.len()).sum();
        if packet.try_reserve_exact(bytes).is_err() {
            return self.note(to, Fault::NoMemory(bytes));
        }
        payload.iter().for_each(|part| packet.extend_from_slice(part));
        if to == self.mpi.rank {
            self.deliver(to, packet);
        } else if !self.is_leaving
            && !self.peers[to].is_broken
            && let Err(fault) = self.peers[to].line.send(&mut self.mpi, to, packet)
        {
            self.note(to, fault);
        }
    }

    fn advance(&mut self) {
        for rank in 0..self.peers.len() {
            while rank != self.mpi.rank && !self.peers[rank].is_broken {
                match self.peers[rank].line.advance(&mut self.mpi, rank) {
                    Ok(Some(packet)) => self.deliver(rank, packet),
                    Ok(None) => break,
                    Err(fault) => self.note(rank, fault),
                }
            }
        }
    }
}

/// The launcher then ends the other ranks.
fn give_up(rank: usize, cause: &str) -> ! {
    use std::io::Write;
    writeln!(std::io::stderr(), "error: rank {rank} ends, since {cause}").ok();
    system::end_process(1)
}

pub(super) struct Post {
    pub rank: usize,
    pub size: usize,
    desk: Mutex<Desk>,
    delivered: Condvar,
}

impl Post {
    pub fn new(mpi: Mpi) -> Post {
        let (rank, size, peers) = (mpi.rank, mpi.size, (0..mpi.size).map(|_| Peer::default()).collect());
        let desk =
            Desk { mpi, peers, inbox: VecDeque::new(), deliveries: 0, cancelled: 0, running: None, is_leaving: false };
        Post { rank, size, desk: Mutex::new(desk), delivered: Condvar::new() }
    }

    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        lock(&self.desk)
    }

    /// The parts of the payload arrive as one.
    pub fn send(&self, to: usize, message: &Message, payload: &[&[u8]]) {
        self.desk().send(to, message, payload);
        if to == self.rank {
            self.delivered.notify_all();
        }
    }

    /// Until `look` finds something. MPI's own waits spin; this one sleeps for a share of the time that it has waited.
    pub fn wait<T>(&self, mut look: impl FnMut(&mut Desk) -> Option<T>) -> T {
        const EAGER: Duration = Duration::from_micros(300);
        const LONGEST_SLEEP: Duration = Duration::from_millis(10);
        let started = Instant::now();
        loop {
            let mut desk = self.desk();
            let before = desk.deliveries;
            desk.advance();
            if desk.deliveries != before {
                self.delivered.notify_all();
            }
            if let Some(found) = look(&mut desk) {
                return found;
            }
            // A long message moves only while both ends keep calling MPI.
            let is_moving = desk.peers.iter().any(|peer| peer.line.is_busy() && peer.silent_ticks <= 2 * TICKS_A_BEAT);
            if is_moving || started.elapsed() < EAGER {
                drop(desk);
                std::thread::yield_now();
            } else {
                let sleep = (started.elapsed() / 8).min(LONGEST_SLEEP);
                drop(self.delivered.wait_timeout(desk, sleep).unwrap_or_else(PoisonError::into_inner));
            }
        }
    }

    /// Waits for a wanted letter, but only until it `gives_up`.
    pub fn letter_unless(
        &self,
        is_wanted: impl Fn(&Letter) -> bool,
        gives_up: impl Fn(&Desk) -> bool,
    ) -> Option<Letter> {
        self.wait(|desk| {
            let letter = desk.take(&is_wanted);
            (letter.is_some() || gives_up(desk)).then_some(letter)
        })
    }

    /// For a thread of its own. Rank 0 and each of the others tell one another that they live, whatever else they do.
    pub fn keep_watch(&self) -> ! {
        for tick in (0..TICKS_A_BEAT).cycle() {
            std::thread::sleep(TICK);
            let mut desk = self.desk();
            for rank in if self.rank == 0 { 1..self.size } else { 0..1 } {
                desk.peers[rank].silent_ticks = desk.peers[rank].silent_ticks.saturating_add(1);
                if tick == 0 && !desk.peers[rank].line.is_sending() {
                    desk.send(rank, &Message::Beat, &[]);
                }
            }
            desk.advance();
            let first = &desk.peers[0];
            if self.rank != 0
                && let Some(status) = first.left_with
            {
                drop(desk);
                self.leave(status);
            } else if first.is_broken || first.silent_ticks > 4 * TICKS_TO_BE_LOST {
                give_up(self.rank, "rank 0 no longer answers");
            }
        }
        unreachable!("the ticks never end")
    }

    /// Ends the process. MPI is closed in order only if every rank takes its leave, since it would wait for one that is gone.
    pub fn leave(&self, status: u8) -> ! {
        const PATIENCE: Duration = Duration::from_secs(5);
        let mut desk = self.desk();
        (0..self.size).for_each(|rank| desk.send(rank, &Message::Goodbye(status), &[]));
        desk.is_leaving = true;
        drop(desk);
        let started = Instant::now();
        self.wait(|desk| match desk.peers.iter().position(|peer| peer.left_with.is_none()) {
            None if desk.is_flushed() => desk.mpi.finish(status),
            _ if started.elapsed() < PATIENCE => None::<()>,
            Some(rank) if self.rank == 0 => give_up(0, &format!("its work is done, but rank {rank} does not answer")),
            _ => system::end_process(1),
        });
        unreachable!("the wait ends the process")
    }
}
