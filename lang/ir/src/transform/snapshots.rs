//! A fixed number of slots, each holding a loop's state at the start of some block.
//!
//! The forward pass does not know how many blocks there will be. It keeps every `stride`th, and doubles the stride
//! whenever those would take more than half of the slots. With 8 slots, after 13 blocks they hold 0, 4, 8 and 12.
//!
//! The backward pass wants each block's state in turn, from the last. It runs on from the nearest snapshot before, and
//! on the way fills the other slots and those that it is done with. Placed as in Griewank's binomial checkpointing, `s`
//! slots serve `(s + r)! / (s! r!)` blocks with each run `r` times: 32 serve 58,905 blocks with 4 runs.

use crate::ops::Fold;
use crate::{Builder, Term};
use anvl_dtype::{DType, Type};

/// The block of a slot that holds nothing. It is after all others, as those are that the backward pass is done with.
const UNUSED: i64 = i64::MAX;
const MOST_RUNS: usize = 64;

#[derive(Clone)]
pub(super) struct Snapshots<'g> {
    /// That of each slot. One more slot, the last, takes the states that are not to be kept: a branch would copy all.
    pub blocks: Term<'g>,
    /// One for each part of the state, with an entry for each slot.
    tables: Vec<Term<'g>>,
}

impl<'g> Snapshots<'g> {
    pub fn empty(builder: &'g Builder, slots: usize, state: &[Type]) -> Snapshots<'g> {
        Snapshots {
            blocks: builder.full(&Type::new(DType::I64, &[slots + 1]), UNUSED),
            tables: state.iter().map(|ty| builder.full(ty, 0).repeated(slots + 1)).collect(),
        }
    }

    pub fn of(listed: &[Term<'g>]) -> Snapshots<'g> {
        Snapshots { blocks: listed[0], tables: listed[1..].to_vec() }
    }

    pub fn to_vec(&self) -> Vec<Term<'g>> {
        [&[self.blocks], &self.tables[..]].concat()
    }

    fn slots(&self) -> usize {
        self.blocks.count() - 1
    }

    pub fn state(&self, slot: Term<'g>) -> Vec<Term<'g>> {
        self.tables.iter().map(|table| table.take(0, slot)).collect()
    }

    pub fn store(&mut self, slot: Term<'g>, block: Term<'g>, state: &[Term<'g>]) {
        self.blocks = self.blocks.put(0, slot, slot.lt(self.slots()).select(block, UNUSED));
        self.tables.iter_mut().zip(state).for_each(|(table, &part)| *table = table.put(0, slot, part));
    }

    /// For the forward pass at `block`: the slot to store it in, and the stride from now on.
    pub fn slot_going_forward(&self, block: Term<'g>, stride: Term<'g>) -> (Term<'g>, Term<'g>) {
        let stride = (block / stride).ge(self.slots() / 2).select(stride * 2, stride);
        let is_free = self.blocks.gt(block) | (self.blocks % stride).ne(0);
        ((block % stride).eq(0).select(is_free.first_true(0).convert(DType::I64), self.slots()), stride)
    }

    /// The slot of the last snapshot that is not after `wanted`.
    pub fn nearest(&self, wanted: Term<'g>) -> Term<'g> {
        let latest = self.blocks.le(wanted).select(self.blocks, -1).reduce_all(Fold::Max);
        self.blocks.eq(latest).first_true(0)
    }

    /// For the backward pass on its way `from` a block to the `wanted` one: where to stop next, and the slot for that.
    pub fn stop_going_back(&self, from: Term<'g>, wanted: Term<'g>) -> (Term<'g>, Term<'g>) {
        let is_free = self.blocks.gt(wanted);
        // The spare slot is counted for the one that holds `from`.
        let slots = is_free.convert(DType::F64).sum(&[0]);
        let blocks = (wanted - from + 1).convert(DType::F64);
        let tries = from.builder.iota(Type::new(DType::F64, &[MOST_RUNS]), 0) + 1;
        let served = ((tries + slots) / tries).cumulate(Fold::Product, 0, false);
        let runs = served.lt(blocks).convert(DType::F64).sum(&[0]) + 1;
        let step = (blocks * runs / (slots + runs)).convert(DType::I64).maximum(1);
        (slots.gt(1).select((from + step).minimum(wanted), wanted), is_free.first_true(0))
    }
}
