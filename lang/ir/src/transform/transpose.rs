//! Transposition of linear graphs.
//!
//! A cotangent may carry a mask, false where it comes only from sides that a `where` did not choose, or from
//! elements that an index left out. It is zero there, and stays exactly zero whatever it is multiplied by on its way
//! back. A mask that meets no product is never computed.
//!
//! Nearly every step back is a sum, so the cotangents of 16-bit floats are f32 throughout.

use super::chosen;
use crate::ops::{Barrier, Cond, Loop, LoopParts, Rules, Windows};
use crate::term::working_dtype;
use crate::{Builder, Graph, Node, Term, Var};
use anvl_dtype::{DType, Type};

#[derive(Clone, Copy)]
struct Cotangent<'g> {
    value: Term<'g>,
    mask: Option<Term<'g>>,
}

impl<'g> Cotangent<'g> {
    fn mask_or_all(self) -> Term<'g> {
        self.mask.unwrap_or_else(|| self.value.builder.full(&self.value.ty().with_dtype(DType::Bool), true))
    }
}

/// What a primitive's transpose rule sees. Giving to an argument that is not linear does nothing.
pub(crate) struct Transposing<'a, 'g> {
    builder: &'g Builder,
    graph: &'a Graph,
    node: &'a Node,
    /// `None` for a linear variable.
    values: &'a [Option<Term<'g>>],
    sums: &'a mut [Option<Cotangent<'g>>],
}

fn cotangent_type(graph: &Graph, var: Var) -> Type {
    let ty = graph.ty(var);
    ty.with_dtype(working_dtype(ty.dtype))
}

fn accumulate<'g>(sum: &mut Option<Cotangent<'g>>, more: Cotangent<'g>) {
    *sum = Some(sum.map_or(more, |sum| Cotangent {
        value: sum.value + more.value,
        mask: sum.mask.zip(more.mask).map(|(a, b)| a | b),
    }));
}

impl<'g> Transposing<'_, 'g> {
    pub fn arity(&self) -> usize {
        self.node.args.len()
    }

    /// That of the argument's cotangent.
    pub fn ty(&self, index: usize) -> Type {
        cotangent_type(self.graph, self.node.args[index])
    }

    fn arg(&self, index: usize) -> Option<Term<'g>> {
        self.values[self.node.args[index].index()]
    }

    pub fn is_linear(&self, index: usize) -> bool {
        self.arg(index).is_none()
    }

    pub fn known(&self, index: usize) -> Term<'g> {
        self.arg(index).expect("an argument that is not linear").widened()
    }

    pub fn known_from(&self, first: usize) -> Vec<Term<'g>> {
        (first..self.arity()).map(|index| self.known(index)).collect()
    }

    fn incoming(&self) -> Cotangent<'g> {
        self.node.results().find_map(|var| self.sums[var.index()]).expect("a result with a cotangent")
    }

    pub fn cotangent(&self) -> Term<'g> {
        self.incoming().value
    }

    fn give(&mut self, index: usize, make: impl FnOnce(Cotangent<'g>) -> Cotangent<'g>) {
        if self.is_linear(index) {
            let more = make(self.incoming());
            assert_eq!(more.value.ty(), self.ty(index), "the cotangent of {:?}", self.node.op);
            accumulate(&mut self.sums[self.node.args[index].index()], more);
        }
    }

    pub fn add(&mut self, index: usize, value: Term<'g>) {
        self.give(index, |_| Cotangent { value, mask: None });
    }

    /// Adds the cotangent to these windows of the argument's sum so far, which keeps a loop over an array linear in
    /// its length.
    pub fn add_at(&mut self, index: usize, windows: &Windows, starts: &[Term<'g>]) {
        let incoming = self.incoming();
        let nowhere = || Some(self.builder.full(&self.ty(index).with_dtype(DType::Bool), false));
        let reached = self.sums[self.node.args[index].index()].map_or_else(nowhere, |sum| sum.mask);
        let mask = reached.map(|reached| match incoming.mask {
            None => reached.scatter(windows, starts, incoming.mask_or_all(), false),
            Some(mask) => reached.convert(DType::I32).scatter(windows, starts, mask.convert(DType::I32), true).ne(0),
        });
        let value = self.take_sum(index).scatter(windows, starts, incoming.value, true);
        self.give(index, |_| Cotangent { value, mask });
    }

    fn take_sum(&mut self, index: usize) -> Term<'g> {
        let sum = self.sums[self.node.args[index].index()].take();
        sum.map_or_else(|| self.builder.full(&self.ty(index), 0), |sum| sum.value)
    }

    /// For an elementwise map that keeps zeros.
    pub fn pass(&mut self, index: usize, map: impl FnOnce(Term<'g>) -> Term<'g>) {
        self.give(index, |Cotangent { value, mask }| Cotangent { value: map(value), mask });
    }

    /// For an elementwise map that may turn a zero into NaN.
    pub fn scale(&mut self, index: usize, map: impl FnOnce(Term<'g>) -> Term<'g>) {
        self.give(index, |Cotangent { value, mask }| {
            let value = map(value);
            Cotangent { value: mask.map_or(value, |mask| mask.select(value, 0)), mask }
        });
    }

    pub fn pass_where(&mut self, index: usize, chosen: Term<'g>) {
        self.give(index, |Cotangent { value, mask }| Cotangent {
            value: chosen.select(value, 0),
            mask: Some(mask.map_or(chosen, |mask| mask & chosen)),
        });
    }

    /// For a map that moves or sums elements, and so applies to the mask too.
    pub fn rearrange(&mut self, index: usize, map: impl Fn(Term<'g>) -> Term<'g>) {
        self.give(index, |Cotangent { value, mask }| Cotangent { value: map(value), mask: mask.map(map) });
    }

    /// For a map that moves elements, and puts zeros where the argument's do not reach the result.
    pub fn fill_out(&mut self, index: usize, map: impl Fn(Term<'g>) -> Term<'g>) {
        self.give(index, |given| Cotangent { value: map(given.value), mask: Some(map(given.mask_or_all())) });
    }

    fn result_cotangents(&self, skipped: usize) -> Vec<Term<'g>> {
        let zero = |var| self.builder.full(&cotangent_type(self.graph, var), 0);
        self.node
            .results()
            .skip(skipped)
            .map(|var| self.sums[var.index()].map_or_else(|| zero(var), |sum| sum.value))
            .collect()
    }

    /// `backward` takes the first arguments and the results' cotangents, and gives those of the other arguments.
    pub fn pull_back(&mut self, backward: &Graph, residuals: usize) {
        let given = (0..residuals).filter_map(|index| self.arg(index)).chain(self.result_cotangents(0));
        let args: Vec<Term> = given.zip(backward.input_types()).map(|(arg, ty)| arg.convert(ty.dtype)).collect();
        for (index, cotangent) in (residuals..).zip(self.builder.inline(backward, &args)) {
            self.add(index, cotangent.widened());
        }
    }

    /// The masks pass through, so that a checkpoint changes no gradient.
    pub fn recompute(&mut self, prepare: &Graph, linear: &Graph) {
        let residuals = prepare.inputs.len();
        let mut seeds: Vec<Option<Cotangent>> = self.node.results().map(|var| self.sums[var.index()]).collect();
        // With the cotangents behind the same barrier, the work cannot start before they are there.
        let held =
            (0..residuals).filter_map(|index| self.arg(index)).chain(seeds.iter().flatten().map(|seed| seed.value));
        let held = self.builder.push(Barrier, &held.collect::<Vec<_>>());
        seeds.iter_mut().flatten().zip(&held[residuals..]).for_each(|(seed, &value)| seed.value = value);
        let known: Vec<_> = self.builder.inline(prepare, &held[..residuals]).into_iter().map(Some).collect();
        let totals = totals(self.builder, linear, &known, linear.outputs.iter().copied().zip(seeds));
        for (index, var) in (residuals..).zip(&linear.inputs[known.len()..]) {
            if let Some(total) = totals[var.index()] {
                self.give(index, |_| total);
            }
        }
    }

    fn cond(&mut self, cond: &Cond) {
        let given: Vec<Option<Term>> = (1..self.arity()).map(|index| self.arg(index)).collect();
        let linear: Vec<usize> = (1..self.arity()).filter(|&index| self.is_linear(index)).collect();
        let known: Vec<Term> = given.iter().flatten().copied().collect();
        let sums: Vec<Term> = linear.iter().map(|&index| self.take_sum(index)).collect();
        let args = [known, sums, self.result_cotangents(0)].concat();
        let types: Vec<Type> = args.iter().map(|arg| arg.ty()).collect();
        let branches = cond.branches.each_ref().map(|branch| {
            Builder::function(&types, |builder, inputs| {
                let mut inputs = inputs.iter().copied();
                let args: Vec<_> = given.iter().map(|arg| arg.and_then(|_| inputs.next())).collect();
                let sums: Vec<_> = given.iter().map(|arg| if arg.is_none() { inputs.next() } else { None }).collect();
                transpose(builder, branch, &args, &sums, &inputs.collect::<Vec<_>>()).into_iter().flatten().collect()
            })
        });
        for (index, sum) in linear.into_iter().zip(Cond::build(self.known(0), branches, &args)) {
            self.add(index, sum);
        }
    }

    /// The turns run in the other order, carrying the carry's cotangents and the sums for the constants.
    fn repetition(&mut self, repetition: &Loop) {
        let indices = repetition.parts(&(0..self.arity()).collect::<Vec<_>>());
        let is_linear = repetition.parts(&(0..self.arity()).map(|index| self.is_linear(index)).collect::<Vec<_>>());
        let (summed, stacked) =
            (chosen(&indices.constants, &is_linear.constants), chosen(&indices.stacks, &is_linear.stacks));
        let known = |indices: &[usize]| indices.iter().filter_map(|&index| self.arg(index)).collect::<Vec<_>>();
        let (constants, known_stacks) = (known(&indices.constants), known(&indices.stacks));
        let mut carry = self.result_cotangents(1);
        let stacks = [known_stacks, carry.split_off(repetition.carried)].concat();
        carry.extend(summed.iter().map(|&index| self.take_sum(index)));
        let args = LoopParts { count: self.known(0), constants, carry, stacks };

        let body = Builder::new();
        let inside = args.inputs_in(&body);
        let (carry, sums) = inside.carry.split_at(repetition.carried);
        let (mut constants, mut sums, mut entries) =
            (inside.constants.into_iter(), sums.iter().copied(), inside.stacks.into_iter());
        let body_args = LoopParts {
            count: Some(inside.count),
            constants: is_linear.constants.iter().map(|&linear| if linear { None } else { constants.next() }).collect(),
            carry: vec![None; repetition.carried],
            stacks: is_linear.stacks.iter().map(|&linear| if linear { None } else { entries.next() }).collect(),
        };
        let sums = [&[false], &is_linear.constants[..]]
            .concat()
            .into_iter()
            .map(|linear| if linear { sums.next() } else { None });
        let cotangents: Vec<Term> = carry.iter().copied().chain(entries).collect();
        let outputs = repetition.parts(&transpose(
            &body,
            &repetition.body,
            &body_args.to_vec(),
            &sums.collect::<Vec<_>>(),
            &cotangents,
        ));
        let outputs: Vec<Term> =
            [outputs.carry, outputs.constants, outputs.stacks].concat().into_iter().flatten().collect();

        let flags = Loop { reverse: !repetition.reverse, ..repetition.following() };
        let results = args.repeat(body.finish(&outputs), &flags);
        for (index, &sum) in [indices.carry, summed, stacked].concat().into_iter().zip(&results[1..]) {
            self.add(index, sum);
        }
    }
}

/// Appends the transpose of `graph` in those inputs for which `args` has `None`, and gives their
/// cotangents, each added to its entry of `sums` if it has one.
pub(super) fn transpose<'g>(
    builder: &'g Builder,
    graph: &Graph,
    args: &[Option<Term<'g>>],
    sums: &[Option<Term<'g>>],
    cotangents: &[Term<'g>],
) -> Vec<Option<Term<'g>>> {
    let outputs = graph.outputs.iter().zip(cotangents.iter().copied().map(Some));
    let seed = |(&var, value): (&Var, Option<Term<'g>>)| {
        (var, value.map(|value| Cotangent { value: value.widened(), mask: None }))
    };
    let totals = totals(builder, graph, args, graph.inputs.iter().zip(sums.iter().copied()).chain(outputs).map(seed));
    let zero = |var| builder.full(&cotangent_type(graph, var), 0);
    let total = |var: Var| totals[var.index()].map_or_else(|| zero(var), |sum| sum.value);
    graph.inputs.iter().zip(args).map(|(&var, arg)| arg.is_none().then(|| total(var))).collect()
}

/// The cotangent of each variable, starting from the `seeds`.
fn totals<'g>(
    builder: &'g Builder,
    graph: &Graph,
    args: &[Option<Term<'g>>],
    seeds: impl Iterator<Item = (Var, Option<Cotangent<'g>>)>,
) -> Vec<Option<Cotangent<'g>>> {
    let mut values = vec![None; graph.var_count()];
    graph.inputs.iter().zip(args).for_each(|(var, arg)| values[var.index()] = *arg);
    let mut linear_nodes = Vec::new();
    for node in &graph.nodes {
        let _tagging = node.tag.enter();
        match node.args.iter().map(|var| values[var.index()]).collect::<Option<Vec<_>>>() {
            Some(args) => node
                .results()
                .zip(builder.push(node.op.clone(), &args))
                .for_each(|(var, term)| values[var.index()] = Some(term)),
            None => linear_nodes.push(node),
        }
    }
    let mut totals = vec![None; graph.var_count()];
    for (var, seed) in seeds {
        if let Some(seed) = seed {
            accumulate(&mut totals[var.index()], seed);
        }
    }
    for node in linear_nodes.into_iter().rev() {
        if node.results().any(|var| totals[var.index()].is_some()) {
            let _tagging = node.tag.enter();
            let mut at = Transposing { builder, graph, node, values: &values, sums: &mut totals };
            match node.op.rules() {
                Rules::Primitive(primitive) => primitive.transpose(&mut at),
                Rules::Cond(cond) => at.cond(cond),
                Rules::Loop(repetition) => at.repetition(repetition),
                Rules::Call(_) => unreachable!("splitting leaves no linear call"),
            }
        }
    }
    totals
}
