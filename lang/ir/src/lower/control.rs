//! Branches and loops. The effects that their bodies have travel with the carried values.

use super::cost::{self, Machine, Pacing};
use super::rounding::Outputs;
use super::{Ssa, Writer};
use crate::ops::{Cond, Loop, LoopParts, Op};
use crate::{Effects, Graph};
use anvl_dtype::{DType, Type};
use anvl_routine::Routine;

fn types_of(values: &[Ssa]) -> Vec<Type> {
    values.iter().map(|value| value.ty.clone()).collect()
}

/// Whether computing it when it is not needed costs less than a branch would.
fn is_trifling(branch: &Graph) -> bool {
    let cost = cost::of_graph(branch, Machine::CPU);
    cost.stretch <= 64
        && !cost.has_control_flow
        && !branch.effects.reports
        && branch.output_types().all(|ty| ty.count() <= 64)
}

/// XLA keeps a loop's carry in memory, which is much of a tiny turn's time. Several turns together stay in registers.
const UNROLLED_TURNS: usize = 8;

/// Whether a turn is so little work that this matters, whatever that work is.
fn is_tiny(repetition: &Loop) -> bool {
    const MOST_NANOSECONDS: usize = 24;
    const MOST_REGISTERS: usize = 8;
    let (body, cost) = (&repetition.body, cost::of_graph(&repetition.body, Machine::CPU));
    let carried: usize = body.output_types().map(Type::count).sum();
    let is_plain = !(repetition.exits || cost.has_control_flow || body.effects.any());
    is_plain
        && body.outputs.len() == repetition.carried
        && cost.stretch <= MOST_NANOSECONDS
        && carried <= MOST_REGISTERS
}

impl Writer {
    pub(super) fn machine(&self) -> Machine {
        Machine { target: self.target, is_set: self.devices > 1 }
    }

    /// On a set of devices a loop's polls stop it as a failed check would.
    pub(super) fn effects_of(&self, graph: &Graph) -> Effects {
        let votes =
            self.is_partitioned() && graph.find(&|_, node| matches!(node.op, Op::Loop(_)).then_some(())).is_some();
        Effects { checks: graph.effects.checks || votes, ..graph.effects }
    }

    pub(super) fn cond(&mut self, cond: &Cond, args: &[Ssa]) -> Vec<Ssa> {
        let effects = self.effects_of(&cond.branches[0]).with(self.effects_of(&cond.branches[1]));
        let run = |writer: &mut Writer, branch: &Graph| {
            let before = writer.state.clone();
            let outputs = writer.graph(branch, &args[1..], Outputs::Joined);
            [outputs, std::mem::replace(&mut writer.state, before).values(effects)].concat()
        };
        let mut results = if cond.branches.iter().all(|branch| is_trifling(branch)) {
            let [chosen, otherwise] = cond.branches.each_ref().map(|branch| run(self, branch));
            let pick = |(a, b)| self.compose(&[args[0].clone(), a, b], |_, x| vec![x[0].select(x[1], x[2])]);
            chosen.into_iter().zip(otherwise).flat_map(pick).collect()
        } else {
            let regions = cond.branches.each_ref().map(|branch| self.region(&[], |writer, _| run(writer, branch)));
            let types =
                [cond.branches[0].output_types().cloned().collect(), types_of(&self.state.values(effects))].concat();
            self.op_with_regions("if", &args[..1], &regions, "", &types)
        };
        self.state.take_from(effects, &mut results);
        results
    }

    /// The loop's state is its results: the turns so far, the carry and the stacks.
    pub(super) fn repetition(&mut self, repetition: &Loop, args: &[Ssa]) -> Vec<Ssa> {
        let given = repetition.parts(args);
        let mut state = vec![self.splat(&Type::scalar(DType::I64), 0)];
        state.extend(given.carry.iter().cloned());
        for entry in repetition.body.output_types().skip(repetition.carried) {
            let shape = [&[repetition.capacity.unwrap_or(0)], &entry.shape[..]].concat();
            state.push(self.empty_stack(repetition, Type::new(entry.dtype, &shape)));
        }
        let turn = |writer: &mut Writer, state: Vec<Ssa>| writer.turn(repetition, &given, state);
        let pacing = cost::pacing(repetition, self.machine()).0;
        // The outermost loop with a bound tells the host how far it is, each time that it polls.
        let (was_in_loop, was_in_counted_loop) =
            (std::mem::replace(&mut self.is_in_loop, true), self.is_in_counted_loop);
        let is_counted = !repetition.endless && !repetition.resumes;
        let has_bar =
            !was_in_counted_loop && is_counted && repetition.site.is_some() && !matches!(pacing, Pacing::Unpolled);
        self.is_in_counted_loop |= is_counted;
        let poll = |writer: &mut Writer, done: &Ssa| match has_bar {
            true => writer.poll(Routine::Progress, &[done.clone(), given.count.clone()]),
            false => writer.poll(Routine::Poll, &[]),
        };
        let results = self.repeat(repetition, &given.count, state, |writer, state| match pacing {
            Pacing::Unpolled => turn(writer, state),
            Pacing::EveryTurn => {
                poll(writer, &state[0]);
                turn(writer, state)
            }
            Pacing::Every(turns) => {
                poll(writer, &state[0]);
                let pause =
                    writer.compose(&[state[0].clone(), given.count.clone()], |_, x| vec![x[1].minimum(x[0] + turns)]);
                let state = if is_tiny(repetition) {
                    let last_start = writer.compose(&pause, |_, x| vec![x[0] - (UNROLLED_TURNS - 1)]);
                    writer.repeat(repetition, &last_start[0], state, |writer, state| {
                        (0..UNROLLED_TURNS).fold(state, |state, _| turn(writer, state))
                    })
                } else {
                    state
                };
                writer.repeat(repetition, &pause[0], state, turn)
            }
        });
        (self.is_in_loop, self.is_in_counted_loop) = (was_in_loop, was_in_counted_loop);
        if has_bar {
            self.poll(Routine::Progress, &[results[0].clone(), results[0].clone()]);
        }
        results
    }

    /// The stacks of a block, or of a loop that exits, are for a backward pass, which reads only what was written.
    fn empty_stack(&mut self, repetition: &Loop, ty: Type) -> Ssa {
        const WORTH_A_CALL: usize = 1 << 14;
        match self.has_native_kernels() && (repetition.resumes || repetition.exits) && ty.bytes() >= WORTH_A_CALL {
            true => self.host_call(Routine::Reserve, &[], &[ty]).remove(0),
            false => self.splat(&ty, 0),
        }
    }

    /// An interrupt makes this call fail, which ends the whole run.
    fn poll(&mut self, routine: Routine, operands: &[Ssa]) {
        if self.devices > 1 {
            // A primitive's own loop is not among the graph's, and has no failure to set.
            if self.is_partitioned() && self.state.failure.is_some() {
                self.vote(operands);
            }
            return;
        }
        self.polls = true;
        let token: Vec<Ssa> = self.poll_token.iter().cloned().collect();
        self.host_call(routine, &[&token, operands].concat(), &types_of(&token));
    }

    /// Repeats `step` until `bound` turns have run, the loop exits or a check fails.
    fn repeat(
        &mut self,
        repetition: &Loop,
        bound: &Ssa,
        state: Vec<Ssa>,
        step: impl FnOnce(&mut Writer, Vec<Ssa>) -> Vec<Ssa>,
    ) -> Vec<Ssa> {
        let effects = repetition.body.effects.with(Effects { checks: self.is_partitioned(), ..Effects::default() });
        let carried = [state, self.state.values(effects)].concat();
        let types = types_of(&carried);
        let condition = self.region(&types, |writer, mut state| {
            writer.state.take_from(effects, &mut state);
            let mut tests = vec![state[0].clone(), bound.clone()];
            tests.extend(writer.state.failure.is_some().then(|| writer.healthy()));
            tests.extend(repetition.exits.then(|| state[1].clone()));
            writer.compose(&tests, |_, x| vec![x[2..].iter().fold(x[0].lt(x[1]), |all, &test| all & test)])
        });
        let body = self.region(&types, |writer, mut state| {
            writer.state.take_from(effects, &mut state);
            [step(writer, state), writer.state.values(effects)].concat()
        });
        let mut results = self.op_with_regions("while", &carried, &[condition, body], "", &types);
        self.state.take_from(effects, &mut results);
        results
    }

    fn turn(&mut self, repetition: &Loop, given: &LoopParts<Ssa>, mut state: Vec<Ssa>) -> Vec<Ssa> {
        let stacks = state.split_off(1 + repetition.carried);
        let counts = self.compose(&[state.remove(0), given.count.clone()], |_, x| {
            vec![x[0] + 1, if repetition.reverse { x[1] - 1 - x[0] } else { x[0] }]
        });
        let number = &counts[1..];
        let entries = self.compose(&[number, &given.stacks].concat(), |_, x| {
            x[1..].iter().map(|stack| stack.take(0, x[0])).collect()
        });
        let inputs = [number, &given.constants, &state, &entries].concat();
        let mut carry = self.graph(&repetition.body, &inputs, Outputs::Carried);
        let entries = carry.split_off(repetition.carried);
        let stacks = self.compose(&[number, &stacks, &entries].concat(), |_, x| {
            x[1..].iter().zip(&x[1 + stacks.len()..]).map(|(stack, &entry)| stack.put(0, x[0], entry)).collect()
        });
        [&counts[..1], &carry, &stacks].concat()
    }
}
