//! The collectives of running code, as messages between its ranks. MPI's own collectives cannot be left halfway, so one
//! rank's failure would cost all of them their arrays.

use super::message::{Message, Serial};
use super::post::{Letter, Post};
use crate::control::lock;
use crate::hlo::{Collective, Reducer};
use anvl_dtype::{DType, Kind, Scalar};
use anvl_native::{Input, Output};
use std::sync::{Arc, Mutex};

/// Up to this size each member gets all the others' operands, which takes one round of messages and not two.
const REDUCED_BY_ALL_BYTES: usize = 16 << 10;

/// A rank runs one executable at a time.
pub(super) static RUNNING: Mutex<Option<Arc<Party>>> = Mutex::new(None);

/// The ranks of one run.
pub(super) struct Party {
    pub post: &'static Post,
    pub order: Serial,
    pub ranks: Vec<usize>,
    pub collectives: Arc<[Collective]>,
}

/// An input past the operands is only there to make XLA run this collective after the one before.
pub(crate) fn exchange(number: usize, inputs: &[Input], outputs: &mut [Output]) -> Result<(), String> {
    let party = lock(&RUNNING).clone().ok_or("no run is under way")?;
    let own = party.ranks.iter().position(|&rank| rank == party.post.rank).ok_or("this rank is not in the run")?;
    let round = Round { party: &party, number };
    let group_of =
        |groups: &[Vec<usize>]| groups.iter().find(|group| group.contains(&own)).cloned().unwrap_or(vec![own]);
    match party.collectives.get(number).ok_or("there is no such collective")? {
        Collective::Place => outputs[0].bytes.copy_from_slice(&(own as u32).to_le_bytes()),
        Collective::Fence => outputs[0].bytes.copy_from_slice(inputs[0].bytes),
        Collective::Permute(pairs) => {
            pairs
                .iter()
                .filter(|(source, _)| *source == own)
                .for_each(|&(_, target)| round.send(target, inputs[0].bytes));
            match pairs.iter().find(|(_, target)| *target == own) {
                Some(&(source, _)) => outputs[0].bytes.copy_from_slice(round.receive(source)?.payload()),
                None => outputs[0].bytes.fill(0),
            }
        }
        Collective::AllToAll(groups) => {
            let letters = round.swap(&group_of(groups), |index| inputs[index].bytes)?;
            outputs.iter_mut().zip(letters).for_each(|(output, letter)| output.bytes.copy_from_slice(letter.payload()));
        }
        Collective::AllGather(groups, rows) => {
            let letters = round.swap(&group_of(groups), |_| inputs[0].bytes)?;
            let row_bytes = (inputs[0].bytes.len() / rows.max(&1)).max(1);
            for (index, row) in outputs[0].bytes.chunks_mut(row_bytes).enumerate() {
                row.copy_from_slice(
                    &letters[index % letters.len()].payload()[index / letters.len() * row_bytes..][..row_bytes],
                );
            }
        }
        Collective::AllReduce(groups, reducer) => {
            // Neighbours of one dtype go together, since a gradient has many small leaves.
            let mut operands = inputs.iter().map(|input| input.bytes);
            for alike in outputs.chunk_by_mut(|a, b| a.dtype == b.dtype) {
                let mut joined = operands.by_ref().take(alike.len()).collect::<Vec<_>>().concat();
                round.all_reduce((&group_of(groups), own), *reducer, alike[0].dtype, &mut joined)?;
                let mut rest = &joined[..];
                for output in alike {
                    output.bytes.copy_from_slice(rest.split_off(..output.bytes.len()).unwrap_or_default());
                }
            }
        }
    }
    round.until(|desk| desk.is_flushed().then_some(()))
}

struct Round<'a> {
    party: &'a Party,
    number: usize,
}

impl Round<'_> {
    fn send(&self, member: usize, bytes: &[u8]) {
        self.party.post.send(self.party.ranks[member], &Message::Share(self.party.order, self.number), &[bytes]);
    }

    fn until<T>(&self, look: impl Fn(&mut super::post::Desk) -> Option<T>) -> Result<T, String> {
        let Party { post, order, .. } = self.party;
        post.wait(|desk| look(desk).map(Ok).or_else(|| desk.is_cancelled(*order).then(|| Err("cancelled".into()))))
    }

    fn receive(&self, member: usize) -> Result<Letter, String> {
        let Party { order, ranks, .. } = self.party;
        let is_next = |letter: &Letter| {
            letter.from == ranks[member] && matches!(letter.message, Message::Share(own, _) if own == *order)
        };
        match self.until(|desk| desk.take(is_next))? {
            letter @ Letter { message: Message::Share(_, number), .. } if number == self.number => Ok(letter),
            _ => Err("the ranks have fallen out of step".into()),
        }
    }

    /// Sends each member of the group its share, by its place there, and gives what each has sent.
    fn swap<'b>(&self, group: &[usize], share: impl Fn(usize) -> &'b [u8]) -> Result<Vec<Letter>, String> {
        group.iter().enumerate().for_each(|(index, &member)| self.send(member, share(index)));
        group.iter().map(|&member| self.receive(member)).collect()
    }

    /// Each member reduces one stretch for all. The order is the group's, so all get the same bits.
    fn all_reduce(
        &self,
        (group, own): (&[usize], usize),
        reducer: Reducer,
        dtype: DType,
        bytes: &mut [u8],
    ) -> Result<(), String> {
        let length = bytes.len();
        let reduce = |letters: Vec<Letter>, into: &mut [u8]| {
            into.copy_from_slice(letters[0].payload());
            letters[1..].iter().for_each(|letter| combine(reducer, dtype, into, letter.payload()));
        };
        if length * group.len() <= REDUCED_BY_ALL_BYTES {
            reduce(self.swap(group, |_| bytes)?, bytes);
            return Ok(());
        }
        let size = (length / dtype.size()).div_ceil(group.len()) * dtype.size();
        let stretch = |index: usize| (index * size).min(length)..((index + 1) * size).min(length);
        let own = stretch(group.iter().position(|&member| member == own).unwrap_or(0));
        reduce(self.swap(group, |index| &bytes[stretch(index)])?, &mut bytes[own.clone()]);
        for (index, letter) in self.swap(group, |_| &bytes[own.clone()])?.iter().enumerate() {
            bytes[stretch(index)].copy_from_slice(letter.payload());
        }
        Ok(())
    }
}

fn combine(reducer: Reducer, dtype: DType, into: &mut [u8], other: &[u8]) {
    fn each<const N: usize>(into: &mut [u8], other: &[u8], step: impl Fn([u8; N], [u8; N]) -> [u8; N]) {
        into.as_chunks_mut().0.iter_mut().zip(other.as_chunks().0).for_each(|(a, b)| *a = step(*a, *b));
    }
    match (reducer, dtype) {
        // Gradients are nearly all that is large.
        (Reducer::Add, DType::F32) => {
            each(into, other, |a, b| (f32::from_le_bytes(a) + f32::from_le_bytes(b)).to_le_bytes())
        }
        (Reducer::Add, DType::F64) => {
            each(into, other, |a, b| (f64::from_le_bytes(a) + f64::from_le_bytes(b)).to_le_bytes())
        }
        _ => {
            for (a, b) in into.chunks_mut(dtype.size()).zip(other.chunks(dtype.size())) {
                combined(reducer, dtype, Scalar::read(a, dtype), Scalar::read(b, dtype)).write(a, dtype);
            }
        }
    }
}

fn combined(reducer: Reducer, dtype: DType, a: Scalar, b: Scalar) -> Scalar {
    if dtype.kind() == Kind::Float {
        let (a, b) = (a.as_f64(), b.as_f64());
        return Scalar::Float(match reducer {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Reducer::Multiply => a * b,
            Reducer::Maximum => a.max(b),
            Reducer::Minimum => a.min(b),
            _ => a + b,
        });
    }
    let (a, b) = (a.as_i128(), b.as_i128());
    let exact = match reducer {
        Reducer::Add => a + b,
        Reducer::Multiply => a.wrapping_mul(b),
        Reducer::Maximum => a.max(b),
        Reducer::Minimum => a.min(b),
        Reducer::And => a & b,
        Reducer::Or => a | b,
    };
    if dtype == DType::Bool {
        Scalar::Bool(exact != 0)
    } else {
        Scalar::from_bits(exact as u64 & u64::MAX >> (64 - 8 * dtype.size()), dtype)
    }
}
