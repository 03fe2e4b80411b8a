use super::layout::shifted;
use super::{Binary, Primitive, Tangents, Types, one};
use crate::Term;
use crate::lower::{Region, Ssa, Writer, cpu, integers};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::{DType, Kind, Scalar, Shape, Type};
use anvl_routine::Kernel;

/// On bools, `Sum` and `Max` are "any", and `Product` and `Min` are "all".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
}

impl Fold {
    pub fn of<'g>(self, a: Term<'g>, b: Term<'g>) -> Term<'g> {
        a.binary(self.operation(a.dtype()), b)
    }

    pub fn operation(self, dtype: DType) -> Binary {
        let (logical, arithmetic) = match self {
            Fold::Sum => (Binary::Or, Binary::Add),
            Fold::Product => (Binary::And, Binary::Mul),
            Fold::Max => (Binary::Or, Binary::Max),
            Fold::Min => (Binary::And, Binary::Min),
        };
        match dtype.kind() {
            Kind::Bool => logical,
            Kind::Int | Kind::Float | Kind::Complex => arithmetic,
        }
    }

    pub fn identity(self, dtype: DType) -> Scalar {
        match (self, dtype.kind()) {
            (Fold::Sum, _) => Scalar::Float(0.0),
            (Fold::Product, _) => Scalar::Float(1.0),
            (Fold::Max, Kind::Bool) => Scalar::Bool(false),
            // Infinities saturate to an integer type's extremes.
            (Fold::Max, _) => Scalar::Float(f64::NEG_INFINITY),
            (Fold::Min, _) => Scalar::Float(f64::INFINITY),
        }
    }

    /// Its initial value and its body.
    fn lower(self, writer: &mut Writer, dtype: DType) -> (Ssa, Region) {
        let element = Type::scalar(dtype);
        let initial = writer.splat(&element, self.identity(dtype).to_bits(dtype));
        (initial, writer.formula(&[element.clone(), element], |x| self.of(x[0], x[1])))
    }
}

impl From<Fold> for anvl_routine::Fold {
    fn from(fold: Fold) -> anvl_routine::Fold {
        match fold {
            Fold::Sum => anvl_routine::Fold::Sum,
            Fold::Product => anvl_routine::Fold::Product,
            Fold::Max => anvl_routine::Fold::Max,
            Fold::Min => anvl_routine::Fold::Min,
        }
    }
}

/// Over sorted axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    pub fold: Fold,
    pub axes: Shape,
}

impl Reduce {
    fn kept(&self, rank: usize) -> Shape {
        (0..rank).filter(|axis| !self.axes.contains(axis)).collect()
    }

    pub(crate) fn lower_plainly(&self, writer: &mut Writer, x: &Ssa) -> Vec<Ssa> {
        // With its simplifier off, XLA crashes on a reduction of no axis.
        if self.axes.is_empty() {
            return vec![x.clone()];
        }
        let (initial, body) = self.fold.lower(writer, x.ty.dtype);
        let attributes = format!("dimensions = {}", integers(&self.axes));
        writer.op_with_regions("reduce", &[x.clone(), initial], &[body], &attributes, &self.infer(&[&x.ty]))
    }
}

impl Primitive for Reduce {
    fn infer(&self, args: &[&Type]) -> Types {
        let shape = self.kept(args[0].rank()).into_iter().map(|axis| args[0].shape[axis]).collect();
        one(Type { dtype: args[0].dtype, shape })
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        cpu::reduce(writer, self, &args[0]).unwrap_or_else(|| self.lower_plainly(writer, &args[0]))
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (x, tangent) = (at.args[0], at.tangent(0));
        vec![Some(match self.fold {
            Fold::Sum => tangent.sum(&self.axes),
            Fold::Product => {
                // The product of the others, with no division, so that zeros are no trouble.
                let (x, last) = (x.merge_last(&self.axes), x.rank() - self.axes.len());
                let beside = |reverse| x.shift(last, 1, reverse, 1).cumulate(Fold::Product, last, reverse);
                (tangent.merge_last(&self.axes) * (beside(false) * beside(true))).sum(&[last])
            }
            Fold::Max | Fold::Min => {
                // Nothing loses to a NaN, which so reaches the derivative in every element.
                let extreme = at.results[0].broadcast_in(&x.shape(), self.kept(x.rank()));
                let (loses, tangent) =
                    (if self.fold == Fold::Max { x.lt(extreme) } else { x.gt(extreme) }, tangent.widened());
                let ties = (!loses).convert(tangent.dtype()).sum(&self.axes).replace(at.results[0].is_nan(), f64::NAN);
                (tangent.replace(loses, 0).sum(&self.axes) / ties).convert(x.dtype())
            }
        })]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let shape = at.ty(0).shape;
        at.rearrange(0, |x| x.broadcast_in(&shape, self.kept(shape.len())));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).reduce(self.fold, &shifted(&self.axes))]
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count()
    }
}

/// The inclusive scan along an axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cumulate {
    pub fold: Fold,
    pub axis: usize,
    pub reverse: bool,
}

impl Primitive for Cumulate {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let (ty, length) = (&results[0], results[0].shape[self.axis]);
        if writer.has_native_kernels() && ty.dtype.size() >= 4 {
            let [outer, inner] = [&ty.shape[..self.axis], &ty.shape[self.axis + 1..]].map(|axes| axes.iter().product());
            let folded = [Type::new(ty.dtype, &[outer, length, inner])];
            let x = writer.short_op("reshape", args, &folded);
            let scanned =
                writer.kernel(Kernel::Cumulate { fold: self.fold.into(), reverse: self.reverse }, &x, &folded);
            return writer.short_op("reshape", &scanned, results);
        }
        let (initial, body) = self.fold.lower(writer, ty.dtype);
        let edges = if self.reverse { [0, length - 1] } else { [length - 1, 0] };
        let padding = (0..ty.rank()).map(|axis| if axis == self.axis { edges } else { [0, 0] });
        let attributes = format!(
            "window_dimensions = {}, padding = dense<{:?}> : tensor<{}x2xi64>",
            integers((0..ty.rank()).map(|axis| if axis == self.axis { length } else { 1 })),
            padding.collect::<Vec<_>>(),
            ty.rank(),
        );
        writer.op_with_regions("reduce_window", &[args[0].clone(), initial], &[body], &attributes, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let Cumulate { fold, axis, reverse } = *self;
        let (mut x, mut tangent) = (at.args[0], at.tangent(0));
        let length = x.shape()[axis];
        match fold {
            Fold::Sum => tangent = tangent.cumulate(fold, axis, reverse),
            // The product rule on spans that double, which needs no division.
            Fold::Product => {
                for span in std::iter::successors(Some(1), |span| Some(span * 2)).take_while(|&span| span < length) {
                    let earlier = x.shift(axis, span, reverse, 1);
                    tangent = tangent * earlier + tangent.shift(axis, span, reverse, 0) * x;
                    x = x * earlier;
                }
            }
            Fold::Max | Fold::Min => {
                let (latest, start) = if reverse { (Fold::Min, length.saturating_sub(1)) } else { (Fold::Max, 0) };
                let source = x.eq(at.results[0]).select(x.positions(axis), start).cumulate(latest, axis, reverse);
                tangent = tangent.take_along(axis, source).spoiled(at.results[0].is_nan());
            }
        }
        vec![Some(tangent)]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.rearrange(0, |x| match x.dtype() == DType::Bool {
            // The native scan takes no bools.
            true => x.convert(DType::I32).cumulate(Fold::Max, self.axis, !self.reverse).ne(0),
            false => x.cumulate(Fold::Sum, self.axis, !self.reverse),
        });
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).cumulate(self.fold, self.axis + 1, self.reverse)]
    }
}
