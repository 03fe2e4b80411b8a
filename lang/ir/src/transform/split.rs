//! Partial evaluation: splits a JVP into the part that is known before the tangents are, and the part
//! that is linear in them. Residuals are the known values that the linear part needs.

use super::replay::{drawing_from, silenced};
use super::{Room, chosen, drop_unused_inputs, interleaved, inverted, prune, widen};
use crate::ops::{Backward, Binary, Call, Cond, Op, Pullback, Rules};
use crate::{Builder, Graph, Node, Term, Var};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub(super) enum Side<'g> {
    Known(Term<'g>),
    Linear(Term<'g>),
}

impl Side<'_> {
    fn is_linear(&self) -> bool {
        matches!(self, Side::Linear(_))
    }
}

pub(super) fn known_terms<'g>(sides: &[Side<'g>]) -> Vec<Term<'g>> {
    sides.iter().filter_map(|side| if let Side::Known(term) = side { Some(*term) } else { None }).collect()
}

pub(super) fn linear_terms<'g>(sides: &[Side<'g>]) -> Vec<Term<'g>> {
    sides.iter().filter_map(|side| if let Side::Linear(term) = side { Some(*term) } else { None }).collect()
}

pub(super) fn linearity(sides: &[Side]) -> Vec<bool> {
    sides.iter().map(Side::is_linear).collect()
}

pub(super) fn merge<'g>(marks: &[bool], known: &[Term<'g>], linear: &[Term<'g>]) -> Vec<Side<'g>> {
    interleaved(marks, linear.iter().copied().map(Side::Linear), known.iter().copied().map(Side::Known))
}

/// A whole graph, split.
pub(super) struct Halves {
    /// From the known inputs to the known outputs, followed by the residuals.
    pub known: Graph,
    /// From the residuals, followed by the linear inputs, to the linear outputs.
    pub linear: Graph,
    pub residuals: usize,
}

/// The outputs that `gives_linear` marks are linear ones even if they are known, and it comes to mark all that are.
pub(super) fn split(graph: &Graph, is_linear: &[bool], gives_linear: &mut [bool], room: Room) -> Halves {
    let (known, linear) = (Builder::new(), Builder::new());
    let mut splitter = Splitter::new(&known, &linear, room);
    let inputs = splitter.inputs(graph, is_linear);
    let outputs = splitter.run(graph, &inputs);
    widen(gives_linear, linearity(&outputs));
    let linear_outputs = splitter.all_linear(&chosen(&outputs, gives_linear));
    let (saved, restored): (Vec<_>, Vec<_>) = splitter.residuals.iter().copied().unzip();
    Halves {
        known: known.finish(&[known_terms(&chosen(&outputs, &inverted(gives_linear))), saved].concat()),
        linear: prune(&linear.finish_with(&[&restored[..], &linear_terms(&inputs)].concat(), &linear_outputs)),
        residuals: restored.len(),
    }
}

pub(super) struct Splitter<'g> {
    pub known: &'g Builder,
    pub linear: &'g Builder,
    pub room: Room,
    pub is_in_loop: bool,
    /// Each as an output-to-be of the known graph and an input of the linear one.
    pub residuals: Vec<(Term<'g>, Term<'g>)>,
    restored: FxHashMap<Var, Term<'g>>,
}

impl<'g> Splitter<'g> {
    pub fn new(known: &'g Builder, linear: &'g Builder, room: Room) -> Splitter<'g> {
        Splitter { known, linear, room, is_in_loop: false, residuals: Vec::new(), restored: FxHashMap::default() }
    }

    pub fn inputs(&self, graph: &Graph, is_linear: &[bool]) -> Vec<Side<'g>> {
        let input = |(ty, &is_linear): (&anvl_dtype::Type, _)| match is_linear {
            true => Side::Linear(self.linear.input(ty.clone())),
            false => Side::Known(self.known.input(ty.clone())),
        };
        graph.input_types().zip(is_linear).map(input).collect()
    }

    /// What costs nothing to make again is not saved. Nor, in a loop, is one step of arithmetic on what is saved anyway:
    /// that takes less time than a trip through a stack.
    fn is_made_again(&self, node: &Node) -> bool {
        let is_saved = |&var: &Var| self.restored.contains_key(&var) || self.known.term(var).uniform().is_some();
        match node.op {
            Op::Constant(_) | Op::Iota(_) | Op::Broadcast(_) => true,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) => self.is_in_loop && node.args.iter().all(is_saved),
            _ => false,
        }
    }

    /// The value in the linear graph.
    pub fn linear(&mut self, side: Side<'g>) -> Term<'g> {
        let known = match side {
            Side::Linear(term) => return term,
            Side::Known(term) => term,
        };
        if let Some(&restored) = self.restored.get(&known.var) {
            return restored;
        }
        let producer = self.known.graph().producer(known.var).filter(|node| self.is_made_again(node)).cloned();
        let restored = if let Some(node) = producer {
            let args: Vec<Term> = node.args.iter().map(|&var| self.linear(Side::Known(self.known.term(var)))).collect();
            self.linear.apply(node.op, &args)
        } else {
            let input = self.linear.input(known.ty());
            self.residuals.push((known, input));
            input
        };
        self.restored.insert(known.var, restored);
        restored
    }

    pub fn all_linear(&mut self, sides: &[Side<'g>]) -> Vec<Term<'g>> {
        sides.iter().map(|&side| self.linear(side)).collect()
    }

    pub fn restore(&mut self, known: &[Term<'g>]) -> Vec<Term<'g>> {
        known.iter().map(|&term| self.linear(Side::Known(term))).collect()
    }

    pub fn run(&mut self, graph: &Graph, inputs: &[Side<'g>]) -> Vec<Side<'g>> {
        graph.interpret(inputs.iter().copied(), |node, args| match node.op.rules() {
            _ if !args.iter().any(Side::is_linear) => {
                self.known.push(node.op.clone(), &known_terms(args)).into_iter().map(Side::Known).collect()
            }
            Rules::Primitive(_) => {
                let args = self.all_linear(args);
                self.linear.push(node.op.clone(), &args).into_iter().map(Side::Linear).collect()
            }
            Rules::Cond(cond) => self.cond(cond, args),
            Rules::Loop(repetition) => self.repetition(repetition, args),
            Rules::Call(call) => self.checkpoint(&call.body, args),
        })
    }

    /// Only its arguments are kept. A call with a custom rule never gets a tangent as an argument.
    fn checkpoint(&mut self, body: &Graph, args: &[Side<'g>]) -> Vec<Side<'g>> {
        let mut gives_linear = vec![false; body.outputs.len()];
        let Halves { known: mut first, linear, residuals } =
            split(body, &linearity(args), &mut gives_linear, self.room);
        let mut again = silenced(&first);
        again.outputs = first.outputs.split_off(first.outputs.len() - residuals);
        let mut is_read = vec![false; again.inputs.len()];
        let again = drop_unused_inputs(&again, &mut is_read);

        let mut saved = chosen(&known_terms(args), &is_read);
        saved.extend(again.effects.random.then(|| self.known.random_counter()));
        let known = self.known.push(Call::checkpoint(first), &known_terms(args));
        let prepare = Builder::function(&saved.iter().map(|term| term.ty()).collect::<Vec<_>>(), |builder, saved| {
            drawing_from(saved.get(again.inputs.len()).copied(), || builder.inline(&again, saved))
        });
        let results = linear.output_types().cloned().collect();
        let backward = Backward::Recomputed { prepare: Rc::new(prepare), linear: Rc::new(linear) };
        let args = [self.restore(&saved), linear_terms(args)].concat();
        merge(&gives_linear, &known, &self.linear.push(Pullback { backward, residuals: saved.len(), results }, &args))
    }

    fn cond(&mut self, cond: &Cond, args: &[Side<'g>]) -> Vec<Side<'g>> {
        let (known_args, marks) = (known_terms(args), linearity(&args[1..]));
        let builders = [(); 2].map(|()| (Builder::new(), Builder::new()));
        let mut halves = [0, 1].map(|side| {
            let mut splitter = Splitter::new(&builders[side].0, &builders[side].1, self.room);
            splitter.is_in_loop = self.is_in_loop;
            let inputs = splitter.inputs(&cond.branches[side], &marks);
            let outputs = splitter.run(&cond.branches[side], &inputs);
            (splitter, inputs, outputs)
        });
        self.room = halves[0].0.room.lesser(halves[1].0.room);
        let mut out_marks = linearity(&halves[0].2);
        widen(&mut out_marks, linearity(&halves[1].2));
        let linear_outputs =
            halves.each_mut().map(|(splitter, _, outputs)| splitter.all_linear(&chosen(outputs, &out_marks)));

        // A residual that is an argument is taken from outside. Each branch gives zeros for the other's own.
        let mut computed = Vec::new();
        let mut forwarded = Vec::new();
        for (side, (splitter, inputs, _)) in halves.iter().enumerate() {
            let inputs = known_terms(inputs);
            for &(saved, restored) in &splitter.residuals {
                match inputs.iter().position(|input| input.var == saved.var) {
                    Some(index) => forwarded.push((side, known_args[index + 1], restored)),
                    None => computed.push((side, saved, restored)),
                }
            }
        }
        let known_branches = [0, 1].map(|side| {
            let builder = &builders[side].0;
            let saved = computed
                .iter()
                .map(|&(owner, saved, restored)| if owner == side { saved } else { builder.full(&restored.ty(), 0) });
            builder.finish(
                &known_terms(&chosen(&halves[side].2, &inverted(&out_marks)))
                    .into_iter()
                    .chain(saved)
                    .collect::<Vec<_>>(),
            )
        });
        let residuals = computed.iter().chain(&forwarded).map(|&(owner, _, restored)| (owner, restored, restored.ty()));
        let residuals: Vec<_> = residuals.collect();
        let linear_branches = [0, 1].map(|side| {
            let builder = &builders[side].1;
            let restored = residuals
                .iter()
                .map(|(owner, restored, ty)| if *owner == side { *restored } else { builder.input(ty.clone()) });
            builder
                .finish_with(&restored.chain(linear_terms(&halves[side].1)).collect::<Vec<_>>(), &linear_outputs[side])
        });

        let mut known = Cond::build(known_args[0], known_branches, &known_args[1..]);
        let mut saved = known.split_off(known.len() - computed.len());
        saved.extend(forwarded.iter().map(|(_, outside, _)| self.known.term(outside.var)));
        let linear_args = [self.restore(&saved), linear_terms(args)].concat();
        merge(&out_marks, &known, &Cond::build(self.linear(args[0]), linear_branches, &linear_args))
    }
}
