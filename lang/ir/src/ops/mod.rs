//! The primitives. Each is one type with all its rules; control flow, which holds sub-graphs, has
//! its rules in the transformations themselves.

mod call;
mod complex;
mod compress;
mod control;
mod convolution;
mod effects;
mod elementwise;
mod factor;
mod fourier;
mod fused;
mod indexing;
mod island;
mod layout;
mod locate;
mod matmul;
mod native;
mod portable_lu;
mod reach;
mod reduce;
mod replay;
mod search;
mod select;
mod shard;
mod softmax;
mod solve;
mod sort;
mod source;
mod special;
mod spectral;
mod symmetry;

pub use call::{Call, Rule};
pub use complex::{Join, Part};
pub use compress::Compress;
pub use control::{Cond, Loop, LoopParts};
pub use convolution::{Conv, ConvAxis, NativeConv};
pub use effects::{Check, Draw, Healthy, NoDerivative, Report, Seed};
pub use elementwise::{Binary, Unary};
pub use factor::{Cholesky, Lu, Qr};
pub use fourier::Fft;
pub use fused::MulAdd;
pub use indexing::{Gather, Scatter, Windows};
pub use island::Island;
pub use layout::{Broadcast, Concatenate, Pad, Reshape, Reverse, Roll, Slice, Transpose};
pub use locate::Locate;
pub use matmul::MatMul;
pub use native::Native;
pub use reduce::{Cumulate, Fold, Reduce};
pub use replay::{Barrier, BatchMax, Pullback, SwapCounter};
pub use search::Search;
pub use select::{Bitcast, Compare, Convert, Select};
pub use shard::Shard;
pub use softmax::Softmax;
pub use solve::{PseudoInverse, Solve, TriangularSolve};
pub use sort::Sort;
pub use source::{Constant, Iota};
pub use special::{Special, Tail};
pub use spectral::{Eig, Eigh, Svd};
pub use symmetry::Symmetry;

pub(crate) use replay::Backward;

use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use crate::{Effects, Graph, Term};
use anvl_dtype::Type;
use smallvec::SmallVec;
use std::rc::Rc;

pub type Types = SmallVec<[Type; 1]>;

/// A tangent for each result; `None` is zero.
pub(crate) type Tangents<'g> = Vec<Option<Term<'g>>>;

pub(crate) trait Primitive {
    fn infer(&self, args: &[&Type]) -> Types;

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa>;

    /// Called when some argument has a tangent and some result is a float. The tangents that it gives
    /// must be linear in those that it gets.
    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g>;

    /// Adds to the cotangents of the linear arguments. Only what `jvp` rules apply to tangents is transposed.
    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>);

    /// Called when some argument is batched or the operation has an effect. The batch axis comes first in every result.
    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>>;

    /// Whether `batch` gives this result without a batch axis after all.
    fn stays_shared(&self, _at: &Batching, _result: usize) -> bool {
        false
    }

    /// The same results from other primitives, for whoever runs it and has no kernel of its own for it.
    fn composition<'g>(&self, _args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        None
    }

    fn effects(&self) -> Effects {
        Effects::default()
    }

    /// Roughly the nanoseconds that it takes, which is by default a pass over its results.
    fn cost(&self, _args: &[&Type], results: &[&Type]) -> usize {
        results.iter().fold(0, |total, ty| total.saturating_add(ty.count()))
    }
}

macro_rules! ops {
    ($($Primitive:ident)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($Primitive($Primitive),)*
            Cond(Cond),
            Loop(Loop),
            Call(Call),
        }

        $(impl From<$Primitive> for Op {
            fn from(primitive: $Primitive) -> Op {
                Op::$Primitive(primitive)
            }
        })*

        impl Op {
            /// The names of the primitives, by which tests know that they cover them all.
            pub const NAMES: &[&str] = &[$(stringify!($Primitive),)* "Cond", "Loop", "Call"];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Op::$Primitive(_) => stringify!($Primitive),)*
                    Op::Cond(_) => "Cond",
                    Op::Loop(_) => "Loop",
                    Op::Call(_) => "Call",
                }
            }

            pub(crate) fn rules(&self) -> Rules<'_> {
                match self {
                    $(Op::$Primitive(primitive) => Rules::Primitive(primitive),)*
                    Op::Cond(cond) => Rules::Cond(cond),
                    Op::Loop(repetition) => Rules::Loop(repetition),
                    Op::Call(call) => Rules::Call(call),
                }
            }
        }
    };
}

ops! {
    Constant Iota Unary Binary MulAdd Compare Select Convert Bitcast Part Join Special
    Broadcast Reshape Transpose Slice Pad Roll Reverse Concatenate Gather Scatter Compress Shard
    Reduce Locate Cumulate Softmax Sort Search MatMul Conv Fft
    Cholesky Lu Qr Eigh Eig Svd TriangularSolve Solve PseudoInverse Native Island
    Check Healthy Report Draw Seed NoDerivative SwapCounter BatchMax Barrier Pullback
}

pub(crate) enum Rules<'a> {
    Primitive(&'a dyn Primitive),
    Cond(&'a Cond),
    Loop(&'a Loop),
    Call(&'a Call),
}

impl Op {
    pub(crate) fn infer(&self, args: &[&Type]) -> Types {
        match self.rules() {
            Rules::Primitive(primitive) => primitive.infer(args),
            Rules::Cond(cond) => cond.infer(args),
            Rules::Loop(repetition) => repetition.infer(args),
            Rules::Call(call) => call.infer(args),
        }
    }

    pub fn effects(&self) -> Effects {
        match self.rules() {
            Rules::Primitive(primitive) => primitive.effects(),
            Rules::Cond(cond) => cond.branches[0].effects.with(cond.branches[1].effects),
            Rules::Loop(repetition) => {
                Effects { endless: repetition.endless, ..Effects::default() }.with(repetition.body.effects)
            }
            Rules::Call(call) => call.body.effects,
        }
    }

    /// The same results from other primitives, if it has such a form.
    pub fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        match self.rules() {
            Rules::Primitive(primitive) => primitive.composition(args),
            Rules::Cond(_) | Rules::Loop(_) | Rules::Call(_) => None,
        }
    }

    /// Roughly its time on one thread, not counting sub-graphs.
    pub fn nanoseconds(&self, args: &[&Type], results: &[&Type]) -> usize {
        match self.rules() {
            Rules::Primitive(primitive) => primitive.cost(args, results),
            Rules::Cond(_) | Rules::Loop(_) | Rules::Call(_) => 0,
        }
    }

    pub fn subgraphs(&self) -> &[Rc<Graph>] {
        match self {
            Op::Cond(cond) => &cond.branches,
            Op::Loop(repetition) => std::slice::from_ref(&repetition.body),
            Op::Call(call) => std::slice::from_ref(&call.body),
            _ => &[],
        }
    }

    /// The same operation, with each graph that it holds changed.
    pub(crate) fn map_graphs(&self, change: impl Fn(&Graph) -> Graph) -> Op {
        let change = |graph: &Rc<Graph>| Rc::new(change(graph));
        match self {
            Op::Cond(cond) => Cond { branches: cond.branches.each_ref().map(change) }.into(),
            Op::Loop(repetition) => Loop { body: change(&repetition.body), ..*repetition }.into(),
            Op::Call(call) => call.map_graphs(change).into(),
            _ => self.clone(),
        }
    }
}

fn one(ty: Type) -> Types {
    SmallVec::from_buf([ty])
}

/// Writes the rules that an operation without a derivative or a transpose would repeat.
macro_rules! absent_rules {
    ($($rule:ident),*) => { $(absent_rules!(@$rule);)* };
    (@jvp) => {
        fn jvp<'g>(&self, at: &$crate::transform::Differentiating<'_, 'g>) -> $crate::ops::Tangents<'g> {
            vec![None; at.results.len()]
        }
    };
    (@transpose) => {
        fn transpose<'g>(&self, _: &mut $crate::transform::Transposing<'_, 'g>) {
            unreachable!("{self:?} is not linear")
        }
    };
    (@lower) => {
        fn lower(&self, _: &mut $crate::lower::Writer, _: &[$crate::lower::Ssa], _: &[Type]) -> Vec<$crate::lower::Ssa> {
            unreachable!("{self:?} is gone with the complex values")
        }
    };
    (@batch) => {
        fn batch<'g>(&self, _: &$crate::transform::Batching<'_, 'g>) -> Vec<$crate::Term<'g>> {
            unreachable!("{self:?} is never batched")
        }
    };
}
use absent_rules;

/// The batching rule of an operation that already works on any leading axes.
macro_rules! batches_as_it_is {
    () => {
        fn batch<'g>(&self, at: &$crate::transform::Batching<'_, 'g>) -> Vec<$crate::Term<'g>> {
            at.builder.push(Clone::clone(self), &at.all_batched()).to_vec()
        }
    };
}
use batches_as_it_is;

/// The cost of a dense factorisation of a stack of matrices.
fn cubic_cost(matrices: &Type) -> usize {
    matrices.count().saturating_mul(matrices.shape[matrices.rank() - 1].min(matrices.shape[matrices.rank() - 2]) + 8)
}

/// The type of a stack like `matrices` with other last axes.
fn stacked(matrices: &Type, last: &[usize]) -> Type {
    Type::new(matrices.dtype, &[&matrices.shape[..matrices.rank() - 2], last].concat())
}

fn matrix_size(matrices: &Type) -> (usize, usize) {
    (matrices.shape[matrices.rank() - 2], matrices.shape[matrices.rank() - 1])
}

/// The sum of the terms that are not zero.
fn total<'g>(terms: impl IntoIterator<Item = Option<Term<'g>>>) -> Option<Term<'g>> {
    terms.into_iter().flatten().reduce(|a, b| a + b)
}
