//! Batching: runs a graph for every element of a leading axis at once.

use super::{has_derivatives, widen};
use crate::ops::{Cond, Fold, Loop, LoopParts, Op, Rules};
use crate::{Builder, Graph, Term};
use anvl_dtype::{DType, Type};

#[derive(Clone, Copy)]
pub struct Batched<'g> {
    pub term: Term<'g>,
    /// Whether it has the batch axis, which is then its first.
    pub batched: bool,
}

impl<'g> Batched<'g> {
    pub fn shared(term: Term<'g>) -> Batched<'g> {
        Batched { term, batched: false }
    }

    pub fn each(term: Term<'g>) -> Batched<'g> {
        Batched { term, batched: true }
    }

    pub fn with_axis(self, size: usize) -> Term<'g> {
        if self.batched { self.term } else { self.term.repeated(size) }
    }
}

/// What a primitive's batching rule sees.
pub(crate) struct Batching<'a, 'g> {
    pub builder: &'g Builder,
    pub size: usize,
    pub args: &'a [Batched<'g>],
    /// Which elements have reached this operation; `None` for all.
    pub active: Option<Term<'g>>,
}

impl<'g> Batching<'_, 'g> {
    pub fn batched(&self, index: usize) -> Term<'g> {
        self.args[index].with_axis(self.size)
    }

    pub fn batched_from(&self, first: usize) -> Vec<Term<'g>> {
        self.args[first..].iter().map(|arg| arg.with_axis(self.size)).collect()
    }

    pub fn all_batched(&self) -> Vec<Term<'g>> {
        self.batched_from(0)
    }

    pub fn any_batched_from(&self, first: usize) -> bool {
        self.args[first..].iter().any(|arg| arg.batched)
    }

    pub fn terms_from(&self, first: usize) -> Vec<Term<'g>> {
        terms(&self.args[first..])
    }
}

fn terms<'g>(values: &[Batched<'g>]) -> Vec<Term<'g>> {
    values.iter().map(|value| value.term).collect()
}

pub(super) fn marks(values: &[Batched]) -> Vec<bool> {
    values.iter().map(|value| value.batched).collect()
}

pub(super) fn marked<'g>(terms: &[Term<'g>], marks: &[bool]) -> Vec<Batched<'g>> {
    terms.iter().zip(marks).map(|(&term, &batched)| Batched { term, batched }).collect()
}

pub(super) fn choose<'g>(active: Term<'g>, chosen: Term<'g>, otherwise: Term<'g>) -> Term<'g> {
    active.broadcast_leading(&chosen.shape()).select(chosen, otherwise)
}

/// Whether it has an operation that a cotangent's mask does not pass through.
fn mixes_elements(graph: &Graph) -> bool {
    use Op::*;
    graph.nodes.iter().any(|node| {
        !matches!(
            node.op,
            Constant(_)
                | Iota(_)
                | Unary(_)
                | Binary(_)
                | Compare(_)
                | Select(_)
                | Convert(_)
                | Bitcast(_)
                | Broadcast(_)
                | Reshape(_)
                | Check(_)
                | Report(_)
        )
    })
}

#[derive(Clone, Copy)]
pub struct Batcher {
    pub size: usize,
    /// Whether each element draws and prints for itself, as under `vmap`; else the batch is of tangents alone.
    pub separate_effects: bool,
}

impl Batcher {
    /// Appends the batched `graph` to `builder`.
    pub fn run<'g>(self, builder: &'g Builder, graph: &Graph, inputs: &[Batched<'g>]) -> Vec<Batched<'g>> {
        self.run_masked(builder, graph, inputs, None)
    }

    pub(super) fn run_masked<'g>(
        self,
        builder: &'g Builder,
        graph: &Graph,
        inputs: &[Batched<'g>],
        active: Option<Term<'g>>,
    ) -> Vec<Batched<'g>> {
        graph.interpret(inputs.iter().copied(), |node, args| {
            let effects = node.op.effects();
            // A custom rule may branch on its tangents, and a check in the branch is only for those that take it.
            let is_masked = active.is_some() && (effects.checks || effects.reports);
            let acts = is_masked || (self.separate_effects && effects.any());
            let at = Batching { builder, size: self.size, args, active };
            match node.op.rules() {
                // An inactive element must not keep a loop going, so a mask reaches every loop.
                _ if !acts && !at.any_batched_from(0) && (active.is_none() || node.op.subgraphs().is_empty()) => {
                    builder.push(node.op.clone(), &terms(args)).into_iter().map(Batched::shared).collect()
                }
                Rules::Primitive(primitive) => {
                    let marked = |(result, term)| Batched { term, batched: !primitive.stays_shared(&at, result) };
                    primitive.batch(&at).into_iter().enumerate().map(marked).collect()
                }
                Rules::Cond(cond) if args[0].batched => self.both_branches(cond, &at),
                Rules::Cond(cond) => self.one_branch(cond, &at),
                Rules::Loop(repetition) => self.repetition(repetition, &at),
                Rules::Call(call) => self.call(call, &at),
            }
        })
    }

    pub(super) fn forced<'g>(self, values: &[Batched<'g>], marks: &[bool]) -> Vec<Term<'g>> {
        values
            .iter()
            .zip(marks)
            .map(|(value, &mark)| if mark { value.with_axis(self.size) } else { value.term })
            .collect()
    }

    fn both_branches<'g>(self, cond: &Cond, at: &Batching<'_, 'g>) -> Vec<Batched<'g>> {
        let condition = at.args[0].term;
        let [chosen, otherwise] =
            [(condition, &cond.branches[0]), (!condition, &cond.branches[1])].map(|(taken, branch)| {
                let taken = at.active.map_or(taken, |active| active & taken);
                self.run_masked(
                    at.builder,
                    branch,
                    &self.fenced(taken, &at.args[1..], mixes_elements(branch)),
                    Some(taken),
                )
            });
        let pick =
            |(a, b): (Batched<'g>, Batched<'g>)| choose(condition, a.with_axis(self.size), b.with_axis(self.size));
        chosen.into_iter().zip(otherwise).map(pick).map(Batched::each).collect()
    }

    /// The same values, with no derivative for the inactive elements, whose work may be NaN. Where that work `mixes`
    /// into the derivative of a shared value, they do an active element's instead.
    fn fenced<'g>(self, active: Term<'g>, values: &[Batched<'g>], mixes: bool) -> Vec<Batched<'g>> {
        let borrows =
            mixes && self.size > 0 && values.iter().any(|value| !value.batched && has_derivatives(value.term.dtype()));
        let lender = borrows.then(|| active.first_true(0));
        let fence = |&Batched { term, batched }: &Batched<'g>| {
            let term = match lender {
                Some(lender) if batched => {
                    choose(active, term, term.stop_gradient().take(0, lender.minimum(self.size - 1)))
                }
                Some(lender) if has_derivatives(term.dtype()) => {
                    lender.lt(self.size).select(term, term.stop_gradient())
                }
                None if batched && has_derivatives(term.dtype()) => choose(active, term, term.stop_gradient()),
                _ => term,
            };
            Batched { term, batched }
        };
        values.iter().map(fence).collect()
    }

    fn one_branch<'g>(self, cond: &Cond, at: &Batching<'_, 'g>) -> Vec<Batched<'g>> {
        let args: Vec<Term> = at.terms_from(1).into_iter().chain(at.active).collect();
        let builders = [Builder::new(), Builder::new()];
        let outputs = [0, 1].map(|side| {
            let inputs: Vec<Term> = args.iter().map(|arg| builders[side].input(arg.ty())).collect();
            let active = at.active.and(inputs.last().copied());
            self.run_masked(&builders[side], &cond.branches[side], &marked(&inputs, &marks(&at.args[1..])), active)
        });
        let mut out_marks = marks(&outputs[0]);
        widen(&mut out_marks, marks(&outputs[1]));
        let branches = [0, 1].map(|side| builders[side].finish(&self.forced(&outputs[side], &out_marks)));
        marked(&Cond::build(at.args[0].term, branches, &args), &out_marks)
    }

    fn repetition<'g>(self, repetition: &Loop, at: &Batching<'_, 'g>) -> Vec<Batched<'g>> {
        let (given, mut in_marks) = (repetition.parts(at.args), repetition.parts(&marks(at.args)));
        loop {
            if in_marks.count || (repetition.exits && in_marks.carry[0]) {
                return self.uneven_loop(repetition, at);
            }
            let args = LoopParts {
                count: at
                    .active
                    .map_or(given.count.term, |active| active.reduce_all(Fold::Max).select(given.count.term, 0)),
                constants: terms(&given.constants).into_iter().chain(at.active).collect(),
                carry: self.forced(&given.carry, &in_marks.carry),
                stacks: turn_major(&given.stacks),
            };
            let body = Builder::new();
            let mut inside = args.inputs_in(&body);
            let active = at.active.and_then(|_| inside.constants.pop());
            let outputs =
                self.run_masked(&body, &repetition.body, &marked(&inside.to_vec(), &in_marks.to_vec()), active);
            if widen(&mut in_marks.carry, marks(&outputs)) {
                continue;
            }
            let out_marks = [&in_marks.carry[..], &marks(&outputs[repetition.carried..])].concat();
            let results = args.repeat(body.finish(&self.forced(&outputs, &out_marks)), repetition);
            let mut results = marked(&results, &[&[false], &out_marks[..]].concat());
            for stack in results[1 + repetition.carried..].iter_mut().filter(|stack| stack.batched) {
                stack.term = stack.term.swap_axes(0, 1);
            }
            return results;
        }
    }

    /// Runs while any element is active; the others keep their carry.
    fn uneven_loop<'g>(self, repetition: &Loop, at: &Batching<'_, 'g>) -> Vec<Batched<'g>> {
        let (given, mut in_marks) = (repetition.parts(at.args), repetition.parts(&marks(at.args)));
        let bounds = given.count.with_axis(self.size);
        let bounds = at.active.map_or(bounds, |active| active.select(bounds, 0));
        let carry: Vec<Term> = given.carry.iter().map(|value| value.with_axis(self.size)).collect();
        let turns = at.builder.full(&Type::new(DType::I64, &[self.size]), 0);
        let goes_on = repetition.exits.then(|| (carry[0] & bounds.gt(0)).reduce_all(Fold::Max));
        let args = LoopParts {
            count: bounds.reduce_all(Fold::Max),
            constants: terms(&given.constants).into_iter().chain([bounds]).collect(),
            carry: goes_on.into_iter().chain([turns]).chain(carry).collect(),
            stacks: turn_major(&given.stacks),
        };

        let body = Builder::new();
        let mut inside = args.inputs_in(&body);
        let bounds = inside.constants.remove(repetition.constants);
        let turns = inside.carry.drain(..=usize::from(repetition.exits)).next_back().expect("a count of turns");
        let active = inside.count.lt(bounds);
        let active = if repetition.exits { active & inside.carry[0] } else { active };
        (in_marks.count, in_marks.carry) = (false, vec![true; repetition.carried]);
        let inputs =
            self.fenced(active, &marked(&inside.to_vec(), &in_marks.to_vec()), mixes_elements(&repetition.body));
        let outputs = self.run_masked(&body, &repetition.body, &inputs, Some(active));
        let outputs = outputs.iter().enumerate().map(|(index, output)| {
            let output = output.with_axis(self.size);
            choose(active, output, inside.carry.get(index).copied().unwrap_or_else(|| output.scalar(0)))
        });
        let outputs: Vec<Term> = outputs.collect();
        let goes_on = repetition.exits.then(|| (outputs[0] & active).reduce_all(Fold::Max));
        let outputs: Vec<Term> =
            goes_on.into_iter().chain([turns + active.convert(DType::I64)]).chain(outputs).collect();

        let results = args.repeat(body.finish(&outputs), repetition).split_off(1 + usize::from(repetition.exits));
        let batch_first = |(index, result): (usize, Term<'g>)| {
            if index > repetition.carried { result.swap_axes(0, 1) } else { result }
        };
        results.into_iter().enumerate().map(batch_first).map(Batched::each).collect()
    }
}

/// A loop takes entries from the first axis, so the batch goes second.
fn turn_major<'g>(stacks: &[Batched<'g>]) -> Vec<Term<'g>> {
    stacks.iter().map(|stack| if stack.batched { stack.term.swap_axes(0, 1) } else { stack.term }).collect()
}
