//! The vocabulary for building graphs: variables with operators, NumPy's broadcasting, and
//! compositions that the rules of several primitives share.

mod arithmetic;
mod complex;
mod determinant;
mod matrix;
mod shape;

pub use arithmetic::Operand;
pub use shape::broadcast_shapes;

pub(crate) use arithmetic::working_dtype;

use crate::ops::{Constant, Iota, Op};
use crate::{Builder, Node, Var};
use anvl_dtype::{DType, HostArray, Scalar, Shape, Type};
use std::rc::Rc;

/// A variable together with its graph.
#[derive(Clone, Copy)]
pub struct Term<'g> {
    pub builder: &'g Builder,
    pub var: Var,
}

impl<'g> Term<'g> {
    pub fn ty(self) -> Type {
        self.builder.graph().ty(self.var).clone()
    }

    pub fn dtype(self) -> DType {
        self.builder.graph().ty(self.var).dtype
    }

    pub fn shape(self) -> Shape {
        Shape::from_slice(&self.builder.graph().ty(self.var).shape)
    }

    pub fn rank(self) -> usize {
        self.builder.graph().ty(self.var).rank()
    }

    pub fn count(self) -> usize {
        self.builder.graph().ty(self.var).count()
    }

    /// The length of an axis, counted from the end if negative.
    pub fn dim(self, axis: isize) -> usize {
        self.shape()[axis.rem_euclid(self.rank() as isize) as usize]
    }

    pub(crate) fn apply(self, op: impl Into<Op>) -> Term<'g> {
        self.builder.apply(op, &[self])
    }

    /// Its value, if it is a scalar constant.
    pub fn constant(self) -> Option<Scalar> {
        match self.builder.graph().producer(self.var)?.op {
            Op::Constant(Constant::Scalar(dtype, bits)) => Some(Scalar::from_bits(bits, dtype)),
            _ => None,
        }
    }

    /// The value of every element, if it is a scalar constant or a broadcast of one.
    pub(crate) fn uniform(self) -> Option<f64> {
        let graph = self.builder.graph();
        match graph.producer(self.var)? {
            Node { op: Op::Broadcast(_), args, .. } => self.builder.term(args[0]).uniform(),
            _ => self.constant().map(Scalar::as_f64),
        }
    }

    /// A scalar of this term's dtype.
    pub fn scalar(self, value: impl Into<Scalar>) -> Term<'g> {
        self.builder.scalar(self.dtype(), value)
    }

    pub fn full_like(self, value: impl Into<Scalar>) -> Term<'g> {
        self.builder.full(&self.ty(), value)
    }

    pub fn zeros_like(self) -> Term<'g> {
        self.full_like(0)
    }

    /// Positions along an axis, in this term's shape.
    pub fn positions(self, axis: usize) -> Term<'g> {
        let dtype = if self.shape().iter().all(|&length| length < i32::MAX as usize) { DType::I32 } else { DType::I64 };
        self.builder.iota(self.ty().with_dtype(dtype), axis)
    }
}

impl Builder {
    pub fn scalar(&self, dtype: DType, value: impl Into<Scalar>) -> Term<'_> {
        if dtype.is_complex() {
            let [re, im] = value.into().parts().map(|part| self.scalar(dtype.real(), part));
            return re.with_imag(im);
        }
        self.apply(Constant::Scalar(dtype, value.into().to_bits(dtype)), &[])
    }

    pub fn full(&self, ty: &Type, value: impl Into<Scalar>) -> Term<'_> {
        self.scalar(ty.dtype, value).broadcast_to(&ty.shape)
    }

    pub fn constant(&self, array: &HostArray) -> Term<'_> {
        match array.ty.count() {
            0 => self.full(&array.ty, 0),
            1 => self.full(&array.ty, array.get(0)),
            _ => self.apply(Constant::Dense(array.ty.clone(), Rc::from(&*array.bytes)), &[]),
        }
    }

    pub fn iota(&self, ty: Type, axis: usize) -> Term<'_> {
        self.apply(Iota { ty, axis }, &[])
    }
}
