//! Splitting a loop. Either the known loop stacks the residuals of every turn, or it is checkpointed: see `blocks`.

use super::blocks::Blocks;
use super::prune::needed_inputs;
use super::replay::silenced;
use super::room::{Schedule, Sizes};
use super::split::{Side, Splitter, known_terms, linear_terms, linearity, merge};
use super::{chosen, interleaved, inverted, widen};
use crate::ops::{Loop, LoopParts};
use crate::{Builder, Graph, Term, Var};
use rustc_hash::FxHashMap;

/// A loop's body, split.
struct Turn<'b> {
    inner: Splitter<'b>,
    inputs: LoopParts<Side<'b>>,
    known_outputs: Vec<Term<'b>>,
    linear_outputs: Vec<Term<'b>>,
}

/// Where the linear loop gets a residual from.
#[derive(Clone, Copy)]
enum Source<'g> {
    TurnNumber,
    /// It is the same in every turn.
    Constant(Term<'g>),
    /// It is an entry of a stack that the loop was given.
    Given(Term<'g>),
    Kept,
}

fn total_bytes(terms: &[Term]) -> usize {
    terms.iter().map(|term| term.ty().bytes()).fold(0, usize::saturating_add)
}

impl Turn<'_> {
    /// For each of the known carry, whether the `kept` residuals of this turn or a later one depend on it.
    fn needed_carry(&self, kept: &[Term]) -> Vec<bool> {
        let (constants, carried) = (known_terms(&self.inputs.constants).len(), known_terms(&self.inputs.carry).len());
        let mut graph = self.inner.known.graph().clone();
        graph.outputs = self.known_outputs[..carried].iter().chain(kept).map(|term| term.var).collect();
        let (graph, mut needed) = (silenced(&graph), [vec![false; carried], vec![true; kept.len()]].concat());
        loop {
            let inputs = needed_inputs(&graph, &needed);
            if !widen(&mut needed[..carried], inputs.into_iter().skip(1 + constants)) {
                return needed[..carried].to_vec();
            }
        }
    }
}

impl<'g> Splitter<'g> {
    pub(super) fn repetition(&mut self, repetition: &Loop, args: &[Side<'g>]) -> Vec<Side<'g>> {
        let mut marks = repetition.parts(&linearity(args));
        loop {
            let (known_body, linear_body) = (Builder::new(), Builder::new());
            let mut inner = Splitter::new(&known_body, &linear_body, self.room.inside());
            inner.is_in_loop = true;
            let inputs = inner.inputs(&repetition.body, &marks.to_vec());
            let outputs = inner.run(&repetition.body, &inputs);
            if widen(&mut marks.carry, linearity(&outputs)) {
                continue;
            }
            let gives_linear = [&marks.carry[..], &linearity(&outputs[repetition.carried..])].concat();
            let linear_outputs = inner.all_linear(&chosen(&outputs, &gives_linear));
            let known_outputs = known_terms(&chosen(&outputs, &inverted(&gives_linear)));
            let turn = Turn { inner, inputs: repetition.parts(&inputs), known_outputs, linear_outputs };
            let (known, linear) = self.halves(repetition, turn, &repetition.parts(args), &marks, &gives_linear);
            return merge(&[&[false], &gives_linear[..]].concat(), &known, &linear);
        }
    }

    /// The known results of the loop, and the linear ones.
    fn halves(
        &mut self,
        repetition: &Loop,
        turn: Turn,
        given: &LoopParts<Side<'g>>,
        marks: &LoopParts<bool>,
        gives_linear: &[bool],
    ) -> (Vec<Term<'g>>, Vec<Term<'g>>) {
        let known_args = LoopParts {
            count: known_terms(&[given.count])[0],
            constants: known_terms(&given.constants),
            carry: known_terms(&chosen(&given.carry, &inverted(&marks.carry))),
            stacks: known_terms(&given.stacks),
        };
        let linear_args = LoopParts {
            count: self.linear(given.count),
            constants: linear_terms(&given.constants),
            carry: self.all_linear(&chosen(&given.carry, &marks.carry)),
            stacks: linear_terms(&given.stacks),
        };
        let sources = self.sources(&turn, &known_args);
        let is_kept: Vec<bool> = sources.iter().map(|source| matches!(source, Source::Kept)).collect();
        let kept: Vec<Term> = chosen(&turn.inner.residuals, &is_kept).into_iter().map(|(saved, _)| saved).collect();
        let needed = turn.needed_carry(&kept);
        let sizes = Sizes { turn: total_bytes(&kept), snapshot: total_bytes(&chosen(&known_args.carry, &needed)) };
        let room = self.room.inside();
        match self.room.schedule(repetition, sizes) {
            Schedule::KeepAll => self.stacking(repetition, turn, &sources, &known_args, linear_args),
            Schedule::Checkpoint(plan) => {
                let needed = interleaved(&marks.carry, std::iter::repeat(false), needed);
                let blocks = Blocks::new(repetition, marks, gives_linear, &needed, plan);
                let (known, saved) = blocks.forward(&known_args);
                let pullback = blocks.pullback(&saved, room);
                let args = [self.restore(&saved), linear_args.constants, linear_args.stacks, linear_args.carry];
                (known, self.linear.push(pullback, &args.concat()).to_vec())
            }
        }
    }

    fn sources(&self, turn: &Turn, args: &LoopParts<Term<'g>>) -> Vec<Source<'g>> {
        let hoisted = self.hoist(&turn.inner.known.graph(), &known_terms(&turn.inputs.constants), &args.constants);
        let (number, entries) = (known_terms(&[turn.inputs.count])[0], known_terms(&turn.inputs.stacks));
        let source = |(saved, _): &(Term, Term)| match hoisted.get(&saved.var) {
            Some(&outside) => Source::Constant(outside),
            None if saved.var == number.var => Source::TurnNumber,
            None => match entries.iter().position(|entry| entry.var == saved.var) {
                Some(index) => Source::Given(args.stacks[index]),
                None => Source::Kept,
            },
        };
        turn.inner.residuals.iter().map(source).collect()
    }

    /// Computes outside a loop all that is the same in every turn, so that it is saved only once.
    fn hoist(&self, body: &Graph, constants: &[Term], outside: &[Term<'g>]) -> FxHashMap<Var, Term<'g>> {
        let mut hoisted: FxHashMap<Var, Term> =
            constants.iter().map(|term| term.var).zip(outside.iter().copied()).collect();
        for node in body.nodes.iter().filter(|node| !node.op.effects().any()) {
            if let Some(args) = node.args.iter().map(|var| hoisted.get(var).copied()).collect::<Option<Vec<_>>>() {
                let _tagging = node.tag.enter();
                hoisted.extend(node.results().zip(self.known.push(node.op.clone(), &args)));
            }
        }
        hoisted
    }

    /// The known loop stacks its residuals, and the linear one runs for as many turns as that did.
    fn stacking(
        &mut self,
        repetition: &Loop,
        Turn { inner, inputs, mut known_outputs, linear_outputs }: Turn,
        sources: &[Source<'g>],
        known_args: &LoopParts<Term<'g>>,
        mut args: LoopParts<Term<'g>>,
    ) -> (Vec<Term<'g>>, Vec<Term<'g>>) {
        let mut inside = LoopParts {
            count: inner.linear.input(args.count.ty()),
            constants: linear_terms(&inputs.constants),
            carry: linear_terms(&inputs.carry),
            stacks: linear_terms(&inputs.stacks),
        };
        if repetition.resumes {
            args.constants.insert(0, self.linear(Side::Known(known_args.constants[0])));
            inside.constants.insert(0, inner.linear.input(args.count.ty()));
        }
        let (results, mut stacked) = (1 + known_outputs.len(), Vec::new());
        for (&(saved, restored), source) in inner.residuals.iter().zip(sources) {
            match *source {
                Source::TurnNumber => inside.count = restored,
                Source::Constant(outside) => {
                    args.constants.push(self.linear(Side::Known(outside)));
                    inside.constants.push(restored);
                }
                Source::Given(stack) => {
                    args.stacks.push(self.linear(Side::Known(stack)));
                    inside.stacks.push(restored);
                }
                Source::Kept => {
                    known_outputs.push(saved);
                    stacked.push(restored);
                }
            }
        }
        let mut known = known_args.repeat(inner.known.finish(&known_outputs), repetition);
        args.stacks.extend(self.restore(&known.split_off(results)));
        inside.stacks.extend(stacked);
        if repetition.exits {
            args.count = self.linear(Side::Known(known[0]));
        }
        let body = inner.linear.finish_with(&inside.to_vec(), &linear_outputs);
        (known, args.repeat(body, &repetition.following()).split_off(1))
    }
}
