//! The primitives that let a backward pass compute again what the forward pass did not keep.

use super::effects::{RANDOM, set_counter};
use super::{Fold, NoDerivative, Primitive, Tangents, Types, absent_rules, one};
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use crate::{Builder, Effects, Graph, Term};
use anvl_dtype::{DType, Type};
use std::rc::Rc;

/// Sets the random counter to a ui64, and gives what it was. A batch has one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SwapCounter;

impl Builder {
    pub(crate) fn random_counter(&self) -> Term<'_> {
        let counter = self.scalar(DType::U64, 0).apply(SwapCounter);
        counter.apply(SwapCounter);
        counter
    }
}

impl Primitive for SwapCounter {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(*args[0], Type::scalar(DType::U64));
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        let before = writer.state.random.clone().expect("a graph that draws");
        set_counter(writer, args[0].clone());
        vec![before]
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![BatchMax.batch(at)[0].apply(SwapCounter)]
    }

    fn stays_shared(&self, _: &Batching, _: usize) -> bool {
        true
    }

    fn effects(&self) -> Effects {
        RANDOM
    }
}

/// Of integers or bools, which it gives back. In a batch it gives the greatest that any active element has, so that
/// all go through the blocks of a checkpointed loop in step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BatchMax;

impl Primitive for BatchMax {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, _: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        args.to_vec()
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let x = at.args[0].term;
        if !at.args[0].batched {
            return vec![x];
        }
        let least = Fold::Max.identity(x.dtype());
        let x = at.active.map_or(x, |active| active.broadcast_leading(&x.shape()).select(x, least));
        vec![x.reduce(Fold::Max, &[0]).apply(BatchMax)]
    }

    fn stays_shared(&self, _: &Batching, _: usize) -> bool {
        true
    }
}

/// Gives back its arguments, all at one time. Work on them is not taken for the same as earlier work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier;

impl Primitive for Barrier {
    fn infer(&self, args: &[&Type]) -> Types {
        args.iter().copied().cloned().collect()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        writer.barrier(args)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        at.tangents.to_vec()
    }

    absent_rules!(transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        at.builder.push(Barrier, &at.terms_from(0)).to_vec()
    }

    fn stays_shared(&self, at: &Batching, result: usize) -> bool {
        !at.args[result].batched
    }
}

/// The linear map from its last arguments to results of these types, of which only the transpose is known. The first
/// arguments are residuals. Reverse mode transposes it at once, so it never runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pullback {
    pub(crate) backward: Backward,
    pub(crate) residuals: usize,
    pub(crate) results: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Backward {
    /// From the residuals and a cotangent for each result, to one for each other argument.
    Given(Rc<Graph>),
    /// The transpose of `linear`, whose own residuals `prepare` computes from these.
    Recomputed { prepare: Rc<Graph>, linear: Rc<Graph> },
}

const ONLY_TRANSPOSED: &str = "only reverse mode can pass through this";

impl Primitive for Pullback {
    fn infer(&self, _: &[&Type]) -> Types {
        self.results.iter().cloned().collect()
    }

    fn lower(&self, writer: &mut Writer, _: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.refuse(ONLY_TRANSPOSED);
        results.iter().map(|ty| writer.splat(ty, 0)).collect()
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let tangents: Vec<Term> = at.tangents.iter().flatten().copied().collect();
        self.results.iter().map(|ty| Some(NoDerivative::of(ONLY_TRANSPOSED, ty.clone(), &tangents))).collect()
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        match &self.backward {
            Backward::Given(backward) => at.pull_back(backward, self.residuals),
            Backward::Recomputed { prepare, linear } => at.recompute(prepare, linear),
        }
    }

    absent_rules!(batch);
}
