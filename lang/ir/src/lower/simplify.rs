//! Rewrites that change no result. They stand in for XLA's simplifier, which also makes others that do.

use crate::ops::{Binary, Broadcast, Compare, Fold, Op, Primitive, Reduce, Reshape, Select, Transpose, Unary};
use crate::transform::prune;
use crate::{Builder, Graph, Term, Var};
use anvl_dtype::{DType, Kind, Shape};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

type Terms<'g> = SmallVec<[Term<'g>; 2]>;

pub(super) fn simplified(graph: &Graph) -> Graph {
    prune(&rewritten(graph))
}

fn rewritten(graph: &Graph) -> Graph {
    Builder::function(graph.input_types(), |builder, inputs| {
        let mut simplifier = Simplifier { builder, known: FxHashMap::default() };
        graph.interpret(inputs.iter().copied(), |node, args| simplifier.push(&node.op, args))
    })
}

struct Simplifier<'g> {
    builder: &'g Builder,
    /// What is written twice is one value, and must round as one.
    known: FxHashMap<(Op, SmallVec<[Var; 4]>), Terms<'g>>,
}

impl<'g> Simplifier<'g> {
    fn push(&mut self, op: &Op, args: &[Term<'g>]) -> Terms<'g> {
        match op {
            Op::Cond(_) | Op::Loop(_) => self.builder.push(op.map_graphs(rewritten), args),
            Op::Call(call) => call.body.interpret(args.iter().copied(), |node, args| self.push(&node.op, args)).into(),
            _ if op.effects().any() || matches!(op, Op::Healthy(_)) => self.builder.push(op.clone(), args),
            _ => match self.shortcut(op, args) {
                Some(result) => smallvec![result],
                None => {
                    let key = (op.clone(), args.iter().map(|arg| arg.var).collect());
                    self.known.entry(key).or_insert_with(|| self.builder.push(op.clone(), args)).clone()
                }
            },
        }
    }

    fn apply(&mut self, op: impl Into<Op>, args: &[Term<'g>]) -> Term<'g> {
        self.push(&op.into(), args)[0]
    }

    /// The operation that made `term`, and its first argument.
    fn source(&self, term: Term<'g>) -> Option<(Op, Term<'g>)> {
        let graph = self.builder.graph();
        let node = graph.producer(term.var)?;
        Some((node.op.clone(), self.builder.term(*node.args.first()?)))
    }

    fn shortcut(&mut self, op: &Op, args: &[Term<'g>]) -> Option<Term<'g>> {
        match op {
            Op::Unary(Unary::StopGradient) | Op::BatchMax(_) => Some(args[0]),
            Op::Binary(binary) => self.by_constant(*binary, args).or_else(|| self.before_broadcast(op, args)),
            Op::Unary(_) | Op::Compare(_) | Op::Select(_) | Op::Convert(_) | Op::Bitcast(_) => {
                self.before_broadcast(op, args)
            }
            Op::Broadcast(broadcast) => self.broadcast(broadcast, args[0]),
            Op::Reshape(Reshape(shape)) => self.reshape(shape, args[0]),
            Op::Transpose(Transpose(order)) => self.transpose(order, args[0]),
            Op::Reduce(reduce) => self.reduce(reduce, args[0]),
            _ => None,
        }
    }

    /// XLA would fold a large array of one constant element by element, which takes seconds.
    fn reduce(&mut self, reduce: &Reduce, x: Term<'g>) -> Option<Term<'g>> {
        let (Op::Broadcast(_), element) = self.source(x)? else { return None };
        let (value, count) = (element.constant()?, reduce.axes.iter().map(|&axis| x.shape()[axis]).product::<usize>());
        let folded = match (reduce.fold, x.dtype().kind()) {
            _ if count == 0 => return None,
            (Fold::Max | Fold::Min, _) | (_, Kind::Bool) => element,
            (Fold::Sum, Kind::Float) => element.scalar(value.as_f64() * count as f64 + 0.0),
            (Fold::Sum, Kind::Int) => element * self.builder.scalar(DType::U64, count).convert(x.dtype()),
            (Fold::Product, _) | (_, Kind::Complex) => return None,
        };
        let shape = reduce.infer(&[&x.ty()]).remove(0).shape;
        Some(self.apply(Broadcast { shape, axes: Shape::new() }, &[folded]))
    }

    fn by_constant(&mut self, op: Binary, args: &[Term<'g>]) -> Option<Term<'g>> {
        let (a, b) = (args[0], args[1]);
        match (op, a.uniform(), b.uniform()) {
            (Binary::Mul | Binary::Div, _, Some(1.0)) => Some(a),
            (Binary::Mul, Some(1.0), _) => Some(b),
            (Binary::Div, _, Some(divisor)) if a.dtype().is_float() && has_exact_inverse(divisor) => {
                let inverse =
                    self.apply(Broadcast { shape: a.shape(), axes: Shape::new() }, &[a.scalar(1.0 / divisor)]);
                Some(self.apply(Binary::Mul, &[a, inverse]))
            }
            (Binary::Add, _, Some(zero @ 0.0)) => Some(self.plus_zero(a, b, zero)),
            (Binary::Add, Some(zero @ 0.0), _) => Some(self.plus_zero(b, a, zero)),
            _ => None,
        }
    }

    /// XLA would drop the sum, and so keep the sign of a negative zero.
    fn plus_zero(&mut self, x: Term<'g>, zeros: Term<'g>, zero: f64) -> Term<'g> {
        if !x.dtype().is_float() || zero.is_sign_negative() {
            return x;
        }
        let is_zero = self.apply(Compare::Eq, &[x, zeros]);
        self.apply(Select, &[is_zero, zeros, x])
    }

    /// Work on copies is done once, and then copied.
    fn before_broadcast(&mut self, op: &Op, args: &[Term<'g>]) -> Option<Term<'g>> {
        let spread = |&arg: &Term<'g>| match self.source(arg)? {
            (Op::Broadcast(broadcast), original) => Some((broadcast, original)),
            _ => None,
        };
        let spreads: Vec<(Broadcast, Term)> = args.iter().map(spread).collect::<Option<_>>()?;
        let (widest, model) = spreads.iter().max_by_key(|(_, original)| original.rank())?;
        let fits = |(broadcast, original): &(Broadcast, Term)| {
            original.rank() == 0 || (broadcast == widest && original.shape() == model.shape())
        };
        if !spreads.iter().all(fits) {
            return None;
        }
        let alike = |(_, original): &(Broadcast, Term<'g>)| {
            self.apply(Broadcast { shape: model.shape(), axes: (0..original.rank()).collect() }, &[*original])
        };
        let originals: Vec<Term> = spreads.iter().map(alike).collect();
        let result = self.apply(op.clone(), &originals);
        Some(self.apply(widest.clone(), &[result]))
    }

    fn broadcast(&mut self, outer: &Broadcast, x: Term<'g>) -> Option<Term<'g>> {
        let (own, shape) = (x.shape(), outer.shape.clone());
        if own == shape {
            return Some(x);
        }
        if own.contains(&1) {
            let (axes, kept): (Shape, Shape) = outer
                .axes
                .iter()
                .zip(&own)
                .filter(|(_, length)| **length != 1)
                .map(|(&axis, &length)| (axis, length))
                .unzip();
            let squeezed = self.apply(Reshape(kept), &[x]);
            return Some(self.apply(Broadcast { shape, axes }, &[squeezed]));
        }
        let (Op::Broadcast(inner), original) = self.source(x)? else { return None };
        let axes = inner.axes.iter().map(|&axis| outer.axes[axis]).collect();
        Some(self.apply(Broadcast { shape, axes }, &[original]))
    }

    fn reshape(&mut self, shape: &Shape, x: Term<'g>) -> Option<Term<'g>> {
        if x.shape() == *shape {
            return Some(x);
        }
        match self.source(x)? {
            (Op::Reshape(_), original) => Some(self.apply(Reshape(shape.clone()), &[original])),
            (Op::Broadcast(_), original) if original.rank() == 0 => {
                Some(self.apply(Broadcast { shape: shape.clone(), axes: Shape::new() }, &[original]))
            }
            _ => None,
        }
    }

    fn transpose(&mut self, order: &Shape, x: Term<'g>) -> Option<Term<'g>> {
        let shape: Shape = order.iter().map(|&axis| x.shape()[axis]).collect();
        if order.iter().zip(&shape).filter(|(_, length)| **length != 1).is_sorted() {
            return Some(self.apply(Reshape(shape), &[x]));
        }
        match self.source(x)? {
            (Op::Transpose(Transpose(first)), original) => {
                Some(self.apply(Transpose(order.iter().map(|&axis| first[axis]).collect()), &[original]))
            }
            (Op::Broadcast(inner), original) => {
                let place = |axis: &usize| order.iter().position(|other| other == axis);
                let axes: Shape = inner.axes.iter().filter_map(place).collect();
                axes.is_sorted().then(|| self.apply(Broadcast { shape, axes }, &[original]))
            }
            _ => None,
        }
    }
}

/// A power of two whose inverse is a normal number in every float dtype.
fn has_exact_inverse(divisor: f64) -> bool {
    (-14..=14).any(|exponent| divisor.abs() == 2f64.powi(exponent))
}
