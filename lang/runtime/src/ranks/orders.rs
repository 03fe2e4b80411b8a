//! Rank 0's side: giving orders, and holding the names of what it has left with the ranks.

use super::Ranks;
use super::message::{Input, Message, Order, Run, Serial};
use super::post::Letter;
use crate::hlo::Collective;
use crate::{Argument, Error, Interrupt, Output, Result};
use anvl_dtype::{HostArray, Type, WORTH_ASKING};
use std::sync::atomic::Ordering::Relaxed;

/// An array is sent in turns of about this size, and fetched in pieces of it.
const BYTES_AT_ONCE: usize = 32 << 20;

/// An array or an executable that some ranks keep, until this is dropped.
pub(crate) struct Remote {
    world: &'static Ranks,
    name: Serial,
    ranks: Vec<usize>,
    interrupt: Interrupt,
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.ranks.iter().for_each(|&rank| self.world.post.send(rank, &Message::Forget(self.name), &[]));
    }
}

type OnReport<'a> = &'a mut dyn FnMut(usize, Vec<HostArray>);

impl Ranks {
    fn next_serial(&self) -> Serial {
        self.last_serial.fetch_add(1, Relaxed) + 1
    }

    /// A new name, under which the `ranks` are yet to be given an array or an executable.
    pub(crate) fn remote(&'static self, ranks: Vec<usize>, interrupt: &Interrupt) -> Remote {
        Remote { world: self, name: self.next_serial(), ranks, interrupt: interrupt.clone() }
    }

    fn blame(&self, rank: usize, error: Error) -> Error {
        let located = |cause| format!("on {}: {cause}", self.describe(rank));
        match error {
            Error::Device(cause) => Error::Device(located(cause)),
            Error::OutOfMemory(cause) => Error::OutOfMemory(located(cause)),
            Error::Xla(cause) => Error::Xla(located(cause)),
            Error::Interrupted => Error::Interrupted,
        }
    }
}

impl Remote {
    pub fn count(&self) -> usize {
        self.ranks.len()
    }

    /// Gives one reply, once all `ranks` have made theirs. If one fails or is lost, the others are told to stop.
    fn ask<'p>(
        &self,
        ranks: &[usize],
        order: Order,
        payload: impl Fn(usize) -> &'p [u8],
        on_report: OnReport,
    ) -> Result<Letter> {
        let (world, post, serial) = (self.world, self.world.post, self.world.next_serial());
        post.desk().discard(|stale| matches!(stale, Message::Reply(..) | Message::Report(..)));
        let (order, mut awaited) = (Message::Order(serial, order), ranks.to_vec());
        ranks.iter().enumerate().for_each(|(index, &rank)| post.send(rank, &order, &[payload(index)]));
        let is_answer = |letter: &Letter| matches!(letter.message, Message::Reply(own, _) | Message::Report(own, ..) if own == serial);
        let failure = loop {
            let next = post.wait(|desk| match awaited.iter().find(|&&rank| desk.is_lost(rank)) {
                _ if self.interrupt.is_urgent() => Some(Err(Error::Interrupted)),
                Some(&rank) => Some(Err(Error::Device(format!(
                    "{} does not answer; if it has died, its parts of arrays are lost, and the job must be started again",
                    world.describe(rank)
                )))),
                None => desk.take(is_answer).map(Ok),
            });
            let letter = match next {
                Ok(letter) => letter,
                Err(failure) => break failure,
            };
            match &letter.message {
                Message::Report(_, site, types) => {
                    let mut rest = letter.payload();
                    let array =
                        |ty: Type| HostArray { bytes: rest.split_off(..ty.bytes()).unwrap_or_default().into(), ty };
                    on_report(*site, types.iter().map(|ty| ty.ty()).map(array).collect());
                    post.send(letter.from, &Message::Heard(serial), &[]);
                }
                Message::Reply(_, Err(error)) => break world.blame(letter.from, error.clone()),
                _ if awaited == [letter.from] => return Ok(letter),
                _ => awaited.retain(|&rank| rank != letter.from),
            }
        };
        ranks.iter().for_each(|&rank| post.send(rank, &Message::Cancel(serial), &[]));
        Err(failure)
    }

    fn tell(&self, ranks: &[usize], order: Order, payload: &[u8]) -> Result<Letter> {
        self.ask(ranks, order, |_| payload, &mut |_, _| {})
    }

    /// Gives each rank its `part`, by its place among them.
    pub fn put(&self, ty: &Type, part: impl Fn(usize) -> Result<HostArray>) -> Result<()> {
        // A rank that cannot take in a letter has to end. It needs room for that, and for the buffer.
        if ty.bytes() > WORTH_ASKING {
            self.tell(&self.ranks, Order::FindRoom(2 * ty.bytes()), &[])?;
        }
        let at_once = (BYTES_AT_ONCE / ty.bytes().max(1)).max(1);
        for (turn, ranks) in self.ranks.chunks(at_once).enumerate() {
            let parts = (0..ranks.len()).map(|index| part(turn * at_once + index)).collect::<Result<Vec<_>>>()?;
            self.ask(ranks, Order::Put(self.name, ty.into()), |index| &parts[index].bytes, &mut |_, _| {})?;
        }
        Ok(())
    }

    pub fn read(&self, member: usize, offset: usize, into: &mut [u8]) -> Result<()> {
        for (start, piece) in (offset..).step_by(BYTES_AT_ONCE).zip(into.chunks_mut(BYTES_AT_ONCE)) {
            let order = Order::Get(self.name, start..start + piece.len());
            piece.copy_from_slice(self.tell(&self.ranks[member..=member], order, &[])?.payload());
        }
        Ok(())
    }

    pub fn load(&self, serialized: &[u8], collectives: Vec<Collective>) -> Result<()> {
        self.tell(&self.ranks, Order::Load(self.name, collectives), serialized).map(drop)
    }

    /// Runs this executable. Gives its arrays, and the bytes of its numbers end to end. The ranks add their own tokens.
    pub fn run(&self, run: &mut crate::Run, kept: Vec<i64>) -> Result<(Vec<Remote>, Vec<u8>)> {
        let crate::Run { executable, module, arguments, on_report, .. } = run;
        let input = |argument: &Argument| match argument {
            Argument::Number(dtype, bits) => Some(Input::Number((&Type::scalar(*dtype)).into(), *bits)),
            _ => argument
                .buffer()?
                .parts()?
                .remote()
                .filter(|array| array.ranks == self.ranks)
                .map(|array| Input::Array(array.name)),
        };
        let inputs =
            arguments[..arguments.len() - usize::from(module.takes_token)].iter().map(input).collect::<Option<_>>();
        let inputs = inputs.ok_or_else(|| Error::Xla("an argument is on other ranks".into()))?;
        let array = |output: &Output| {
            matches!(output, Output::Array(..)).then(|| self.world.remote(self.ranks.clone(), &self.interrupt))
        };
        let arrays: Vec<Option<Remote>> = module.outputs.iter().map(array).collect();
        let outputs = arrays.iter().map(|array| array.as_ref().map(|array| array.name)).collect();
        let run = Run {
            executable: self.name,
            ranks: self.ranks.clone(),
            sharers: executable.device.sharers(),
            inputs,
            takes_token: module.takes_token,
            kept,
            outputs,
        };
        let reply = self.ask(&self.ranks, Order::Run(run), |_| &[], on_report)?;
        Ok((arrays.into_iter().flatten().collect(), reply.payload().into()))
    }
}
