//! A checkpointed loop. Its turns are cut into blocks, and the forward pass keeps only snapshots of the carry:
//!
//! ```text
//! forward:   for each block              { store a snapshot; run its turns }
//! backward:  for each block, last first  { get its snapshot; run its turns, stacking residuals; go back over them }
//! ```
//!
//! Both passes are plain loops, so they can be batched and differentiated again.

use super::replay::{drawing_from, silenced};
use super::room::{Plan, Room};
use super::snapshots::Snapshots;
use super::split::{Halves, split};
use super::transpose::transpose;
use super::{chosen, interleaved, inverted};
use crate::ops::{Backward, BatchMax, Loop, LoopParts, Pullback, Windows};
use crate::term::working_dtype;
use crate::{Builder, Graph, Term};
use anvl_dtype::{DType, Type};
use std::rc::Rc;

/// A loop in a form that can be run in pieces. The count and the stacks that it reads are among the constants, and the
/// stacks that it fills are among the carry.
pub(super) struct Blocks<'a> {
    repetition: &'a Loop,
    plan: Plan,
    /// From the number of turns before it, the constants and the carry, to the carry.
    turn: Graph,
    replayed_turn: Graph,
    constant_types: Vec<Type>,
    carry_types: Vec<Type>,
    linear_constants: Vec<bool>,
    linear_carry: Vec<bool>,
    /// The part of the carry that a snapshot holds. If the loop draws, the random counter follows that.
    in_snapshot: Vec<bool>,
}

fn loop_args<'g>(count: Term<'g>, constants: &[&[Term<'g>]], carry: &[&[Term<'g>]]) -> LoopParts<Term<'g>> {
    LoopParts { count, constants: constants.concat(), carry: carry.concat(), stacks: Vec::new() }
}

/// The `given` terms where they are marked, and elsewhere zeros, which pruning removes with all the work on them.
fn filled<'g>(builder: &'g Builder, types: &[Type], marks: &[bool], given: &[Term<'g>]) -> Vec<Term<'g>> {
    let zeros = chosen(types, &inverted(marks)).into_iter().map(|ty| builder.full(&ty, 0));
    interleaved(marks, given.iter().copied(), zeros)
}

fn widened(types: &[Type]) -> Vec<Type> {
    types.iter().map(|ty| ty.with_dtype(working_dtype(ty.dtype))).collect()
}

impl<'a> Blocks<'a> {
    /// The marks say which arguments and results are linear, and which of the carry the residuals need.
    pub fn new(
        repetition: &'a Loop,
        is_linear: &LoopParts<bool>,
        gives_linear: &[bool],
        needed: &[bool],
        plan: Plan,
    ) -> Blocks<'a> {
        let (body, carried) = (&repetition.body, repetition.carried);
        let stack =
            |entry: &Type| Type::new(entry.dtype, &[&[repetition.capacity.unwrap_or(0)], &entry.shape[..]].concat());
        let types = repetition.parts(&body.input_types().cloned().collect::<Vec<_>>());
        let constant_types =
            [vec![types.count.clone()], types.constants, types.stacks.iter().map(stack).collect()].concat();
        let carry_types = [types.carry, body.output_types().skip(carried).map(stack).collect()].concat();
        let turn = Builder::function(
            [&types.count].into_iter().chain(&constant_types).chain(&carry_types),
            |builder, inputs| {
                let (constants, rest) = inputs[2..].split_at(repetition.constants);
                let (read, rest) = rest.split_at(types.stacks.len());
                let (carry, written) = rest.split_at(carried);
                let number = if repetition.reverse { inputs[1] - 1 - inputs[0] } else { inputs[0] };
                let entries: Vec<Term> = read.iter().map(|stack| stack.take(0, number)).collect();
                let mut outputs = builder.inline(body, &[&[number], constants, carry, &entries].concat());
                // The transpose of adding an entry leaves the cotangent of the stack as it is.
                for ((entry, stack), &adds) in outputs[carried..].iter_mut().zip(written).zip(&gives_linear[carried..])
                {
                    *entry = stack.scatter(&Windows::points(&[0]), &[number], entry.insert_axis(0), adds);
                }
                outputs
            },
        );
        Blocks {
            repetition,
            plan,
            replayed_turn: silenced(&turn),
            turn,
            in_snapshot: (0..carry_types.len()).map(|index| needed.get(index) == Some(&true)).collect(),
            constant_types,
            carry_types,
            linear_constants: [&[false], &is_linear.constants[..], &is_linear.stacks].concat(),
            linear_carry: gives_linear.to_vec(),
        }
    }

    fn draws(&self) -> bool {
        self.turn.effects.random
    }

    /// Runs `turn` through the `blocks`, but not past the loop's `end`. Gives the turns that ran, and the carry.
    fn run<'g>(
        &self,
        turn: &Graph,
        flags: Loop,
        [start, blocks, end]: [Term<'g>; 3],
        constants: &[Term<'g>],
        carry: &[Term<'g>],
    ) -> Vec<Term<'g>> {
        let first = start * self.plan.block;
        let count = (end - first).minimum(blocks * self.plan.block).maximum(0);
        let flags = Loop { site: self.repetition.site, resumes: true, ..flags };
        loop_args(count, &[&[first], constants], &[carry]).repeat_with(&flags, |inside| {
            let number = inside.constants[0] + inside.count;
            number.builder.inline(turn, &[&[number], &inside.constants[1..], &inside.carry].concat())
        })
    }

    fn block_count<'g>(&self, turns: Term<'g>) -> Term<'g> {
        let turns = turns.apply(BatchMax).maximum(0);
        turns / self.plan.block + (turns % self.plan.block).minimum(1)
    }

    /// The flags of a loop with a turn for each block.
    fn over_blocks(&self) -> Loop {
        let capacity = self.repetition.capacity.map(|turns| turns.div_ceil(self.plan.block));
        Loop { site: self.repetition.site, ..Loop::plain(capacity) }
    }

    fn snapshot<'g>(&self, builder: &'g Builder, carry: &[Term<'g>]) -> Vec<Term<'g>> {
        chosen(carry, &self.in_snapshot).into_iter().chain(self.draws().then(|| builder.random_counter())).collect()
    }

    /// Calls `replay` on the carry that the snapshot `state` stands for.
    fn resumed<'g, T>(&self, builder: &'g Builder, state: &[Term<'g>], replay: impl FnOnce(&[Term<'g>]) -> T) -> T {
        let counter = state.last().copied().filter(|_| self.draws());
        drawing_from(counter, || replay(&filled(builder, &self.carry_types, &self.in_snapshot, state)))
    }

    /// Gives the loop's known results, and the residuals: the turns that ran, the known constants and the snapshots.
    pub fn forward<'g>(&self, known: &LoopParts<Term<'g>>) -> (Vec<Term<'g>>, Vec<Term<'g>>) {
        let (builder, exits, carried) = (known.count.builder, self.repetition.exits, self.carry_types.len());
        let known_constants = [&[known.count], &known.constants[..], &known.stacks].concat();
        let constants = filled(builder, &self.constant_types, &inverted(&self.linear_constants), &known_constants);
        let is_given: Vec<bool> = (0..carried).map(|i| i < self.repetition.carried && !self.linear_carry[i]).collect();
        let carry = filled(builder, &self.carry_types, &is_given, &known.carry);
        let mut state = chosen(&self.carry_types, &self.in_snapshot);
        state.extend(self.draws().then(|| Type::scalar(DType::U64)));

        let goes_on = Vec::from_iter(exits.then(|| carry[0].apply(BatchMax)));
        let counts = [known.count.scalar(0), known.count.scalar(1)];
        let snapshots = Snapshots::empty(builder, self.plan.slots, &state).to_vec();
        let args = loop_args(self.block_count(known.count), &[&constants], &[&goes_on, &counts, &carry, &snapshots]);
        let flags = Loop { exits, endless: self.repetition.endless, ..self.over_blocks() };
        let results = args.repeat_with(&flags, |LoopParts { count: block, constants, carry, .. }| {
            let (counts, rest) = carry[goes_on.len()..].split_at(2);
            let (carry, mut snapshots) = (&rest[..carried], Snapshots::of(&rest[carried..]));
            let (slot, stride) = match self.plan.is_complete {
                true => (block, counts[1]),
                false => snapshots.slot_going_forward(block, counts[1]),
            };
            snapshots.store(slot, block, &self.snapshot(block.builder, carry));
            let flags = Loop { exits, ..Loop::plain(Some(self.plan.block)) };
            let ran = self.run(&self.turn, flags, [block, block.scalar(1), constants[0]], &constants, carry);
            let goes_on = Vec::from_iter(exits.then(|| ran[1].apply(BatchMax)));
            [&goes_on[..], &[counts[0] + ran[0], stride], &ran[1..], &snapshots.to_vec()].concat()
        });
        let (counts, rest) = results[1 + goes_on.len()..].split_at(2);
        let (carry, snapshots) = rest.split_at(carried);
        let results = [&counts[..1], &chosen(carry, &inverted(&self.linear_carry))].concat();
        (results, [&counts[..1], &known_constants, snapshots].concat())
    }

    /// Its arguments are the `residuals`, then the linear constants, stacks and carry. Inner loops have the `room`.
    pub fn pullback(&self, residuals: &[Term], room: Room) -> Pullback {
        let (block, results) = (self.split_block(room), chosen(&self.carry_types, &self.linear_carry));
        let types = [residuals.iter().map(|term| term.ty()).collect(), widened(&results)].concat();
        let backward = Builder::function(&types, |builder, inputs| {
            let (saved, cotangents) = inputs.split_at(residuals.len());
            let (constants, snapshots) =
                saved.split_at(1 + self.linear_constants.iter().filter(|mark| !**mark).count());
            let mut snapshots = Snapshots::of(snapshots);
            snapshots.blocks = snapshots.blocks.apply(BatchMax);
            let summed = widened(&chosen(&self.constant_types, &self.linear_constants));
            let sums: Vec<Term> = summed.iter().map(|ty| builder.full(ty, 0)).collect();
            let args = loop_args(self.block_count(saved[0]), &[constants], &[&sums, cotangents, &snapshots.to_vec()]);
            let mut results = args.repeat_with(&Loop { reverse: true, ..self.over_blocks() }, |inside| {
                let (sums, rest) = inside.carry.split_at(sums.len());
                let (cotangents, snapshots) = rest.split_at(cotangents.len());
                let (state, snapshots) = self.state_at(inside.count, &inside.constants, Snapshots::of(snapshots));
                let cotangents = self.back_through(&block, inside.count, &inside.constants, &state, [sums, cotangents]);
                [cotangents, snapshots.to_vec()].concat()
            });
            let carried = self.linear_carry[..self.repetition.carried].iter().filter(|mark| **mark).count();
            results.drain(1..=sums.len() + carried).collect()
        });
        Pullback { backward: Backward::Given(Rc::new(backward)), residuals: residuals.len(), results }
    }

    /// The turns of one block, as a function of its number, the loop's end, the constants and the carry.
    fn split_block(&self, room: Room) -> Halves {
        let number = Type::scalar(DType::I64);
        let types = [&number, &number].into_iter().chain(&self.constant_types).chain(&self.carry_types);
        let block = Builder::function(types, |_, inputs| {
            let (constants, carry) = inputs[2..].split_at(self.constant_types.len());
            let (flags, span) = (Loop::plain(Some(self.plan.block)), [inputs[0], inputs[0].scalar(1), inputs[1]]);
            chosen(&self.run(&self.replayed_turn, flags, span, constants, carry)[1..], &self.linear_carry)
        });
        let is_linear = [&[false, false], &self.linear_constants[..], &self.linear_carry].concat();
        split(&super::prune(&block), &is_linear, &mut vec![true; block.outputs.len()], room.around())
    }

    /// Adds a block's part to the `sums` for the linear constants, and gives those and the carry's cotangents before it.
    /// `saved` is the loop's end and the known constants.
    fn back_through<'g>(
        &self,
        halves: &Halves,
        block: Term<'g>,
        saved: &[Term<'g>],
        state: &[Term<'g>],
        [sums, cotangents]: [&[Term<'g>]; 2],
    ) -> Vec<Term<'g>> {
        let residuals = self.resumed(block.builder, state, |carry| {
            let args = [&[block], saved, &chosen(carry, &inverted(&self.linear_carry))].concat();
            block.builder.inline(&halves.known, &args)
        });
        let args: Vec<_> = (0..halves.linear.inputs.len()).map(|index| residuals.get(index).copied()).collect();
        let sums: Vec<_> = residuals.iter().map(|_| None).chain(sums.iter().copied().map(Some)).collect();
        transpose(block.builder, &halves.linear, &args, &sums, cotangents).into_iter().flatten().collect()
    }

    /// The snapshot for the `wanted` block, and the slots after the run that it may take to get there.
    fn state_at<'g>(
        &self,
        wanted: Term<'g>,
        saved: &[Term<'g>],
        snapshots: Snapshots<'g>,
    ) -> (Vec<Term<'g>>, Snapshots<'g>) {
        if self.plan.is_complete {
            return (snapshots.state(wanted), snapshots);
        }
        let slot = snapshots.nearest(wanted);
        let (from, state) = (snapshots.blocks.take(0, slot), snapshots.state(slot));
        let args = loop_args(wanted, &[&[wanted], saved], &[&[from.lt(wanted), from], &state, &snapshots.to_vec()]);
        let results = args.repeat_with(&Loop { exits: true, ..Loop::plain(None) }, |inside| {
            let (builder, wanted, end) = (inside.count.builder, inside.constants[0], inside.constants[1]);
            let (from, (state, snapshots)) = (inside.carry[1], inside.carry[2..].split_at(state.len()));
            let mut snapshots = Snapshots::of(snapshots);
            let (stop, slot) = snapshots.stop_going_back(from, wanted);
            let constants =
                filled(builder, &self.constant_types, &inverted(&self.linear_constants), &inside.constants[2..]);
            let state = self.resumed(builder, state, |carry| {
                let ran = self.run(&self.replayed_turn, Loop::plain(None), [from, stop - from, end], &constants, carry);
                self.snapshot(builder, &ran[1..])
            });
            snapshots.store(slot, stop, &state);
            [&[stop.lt(wanted), stop], &state[..], &snapshots.to_vec()].concat()
        });
        let (state, snapshots) = results[3..].split_at(state.len());
        (state.to_vec(), Snapshots::of(snapshots))
    }
}
