use super::{Term, broadcast_shapes};
use crate::ops::{Binary, Bitcast, Compare, Convert, Cumulate, Fold, Locate, MulAdd, Op, Reduce, Select, Sort, Unary};
use anvl_dtype::{DType, Shape};

/// Sums, products and factorisations of 16-bit floats are done in f32.
pub(crate) fn working_dtype(dtype: DType) -> DType {
    use DType::*;
    match dtype {
        F16 | BF16 => F32,
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 | F32 | F64 | C64 | C128 => dtype,
    }
}

/// A term, or a plain number that takes the dtype of the term it meets.
pub trait Operand<'g>: Copy {
    fn beside(self, other: Term<'g>) -> Term<'g>;
}

impl<'g> Operand<'g> for Term<'g> {
    fn beside(self, _: Term<'g>) -> Term<'g> {
        self
    }
}

macro_rules! numbers_are_operands {
    ($($number:ty)*) => {$(
        impl<'g> Operand<'g> for $number {
            fn beside(self, other: Term<'g>) -> Term<'g> {
                other.scalar(self)
            }
        }
    )*};
}
numbers_are_operands!(f64 i32 i64 usize anvl_dtype::Scalar);

macro_rules! operators {
    ($($Trait:ident $method:ident $op:ident),*) => {$(
        impl<'g, R: Operand<'g>> std::ops::$Trait<R> for Term<'g> {
            type Output = Term<'g>;

            fn $method(self, right: R) -> Term<'g> {
                self.binary(Binary::$op, right)
            }
        }

        impl<'g> std::ops::$Trait<Term<'g>> for f64 {
            type Output = Term<'g>;

            fn $method(self, right: Term<'g>) -> Term<'g> {
                right.scalar(self).binary(Binary::$op, right)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

macro_rules! methods {
    (unary: $($unary:ident $Unary:ident),*; compare: $($compare:ident $Compare:ident),*) => {
        impl<'g> Term<'g> {
            $(pub fn $unary(self) -> Term<'g> {
                self.unary(Unary::$Unary)
            })*

            $(pub fn $compare(self, right: impl Operand<'g>) -> Term<'g> {
                self.compare(Compare::$Compare, right)
            })*
        }
    };
}
methods! {
    unary: abs Abs, sign Sign, exp Exp, log Log, log1p Log1p, sqrt Sqrt, rsqrt Rsqrt, sin Sin, cos Cos, floor Floor,
        ceil Ceil, round Round, stop_gradient StopGradient;
    compare: eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge
}

impl<'g> std::ops::Neg for Term<'g> {
    type Output = Term<'g>;

    fn neg(self) -> Term<'g> {
        self.unary(Unary::Neg)
    }
}

impl<'g> std::ops::Not for Term<'g> {
    type Output = Term<'g>;

    fn not(self) -> Term<'g> {
        self.unary(Unary::Not)
    }
}

impl<'g> Term<'g> {
    /// All of them at their common shape.
    pub fn aligned<const N: usize>(terms: [Term<'g>; N]) -> [Term<'g>; N] {
        let graph = terms[0].builder.graph();
        if terms[1..].iter().all(|term| graph.ty(term.var).shape == graph.ty(terms[0].var).shape) {
            return terms;
        }
        drop(graph);
        let widen = |shape: Shape, term: &Term| broadcast_shapes(&shape, &term.shape()).expect("shapes that broadcast");
        let shape = terms[1..].iter().fold(terms[0].shape(), widen);
        terms.map(|term| term.broadcast_to(&shape))
    }

    pub fn unary(self, op: Unary) -> Term<'g> {
        match op {
            Unary::Abs if self.is_complex() => self.real().binary(Binary::Hypot, self.imag()),
            Unary::Sign if self.is_complex() => {
                let size = self.abs();
                self.map_parts(|part| part / size.replace(size.eq(0), 1))
            }
            Unary::Round => self.map_parts(|part| part.apply(op)),
            _ => self.apply(op),
        }
    }

    pub fn binary(self, op: Binary, right: impl Operand<'g>) -> Term<'g> {
        self.builder.apply(op, &Term::aligned([self, right.beside(self)]))
    }

    pub fn compare(self, op: Compare, right: impl Operand<'g>) -> Term<'g> {
        self.builder.apply(op, &Term::aligned([self, right.beside(self)]))
    }

    pub fn maximum(self, right: impl Operand<'g>) -> Term<'g> {
        self.binary(Binary::Max, right)
    }

    pub fn minimum(self, right: impl Operand<'g>) -> Term<'g> {
        self.binary(Binary::Min, right)
    }

    /// `chosen` where this is true, else `otherwise`.
    pub fn select(self, chosen: Term<'g>, otherwise: impl Operand<'g>) -> Term<'g> {
        self.builder.apply(Select, &Term::aligned([self, chosen, otherwise.beside(chosen)]))
    }

    /// This term, with `value` where `condition` is true.
    pub fn replace(self, condition: Term<'g>, value: impl Operand<'g>) -> Term<'g> {
        condition.select(value.beside(self), self)
    }

    pub fn convert(self, dtype: DType) -> Term<'g> {
        match dtype {
            _ if dtype == self.dtype() => self,
            DType::Bool => self.ne(0),
            _ if dtype.is_complex() => self.real().convert(dtype.real()).with_imag(self.imag().convert(dtype.real())),
            _ => self.apply(Convert(dtype)),
        }
    }

    /// In f32, if it is a 16-bit float.
    pub fn widened(self) -> Term<'g> {
        self.convert(working_dtype(self.dtype()))
    }

    /// Applies `op`, which folds many elements, so that it rounds to a 16-bit float only once.
    fn folded(self, fold: Fold, op: impl Into<Op>) -> Term<'g> {
        match fold {
            Fold::Sum | Fold::Product => self.widened().apply(op).convert(self.dtype()),
            Fold::Max | Fold::Min => self.apply(op),
        }
    }

    /// Between dtypes of one size.
    pub fn bitcast(self, dtype: DType) -> Term<'g> {
        if dtype == self.dtype() { self } else { self.apply(Bitcast(dtype)) }
    }

    pub fn mul_add(self, factor: Term<'g>, term: Term<'g>) -> Term<'g> {
        self.builder.apply(MulAdd, &Term::aligned([self, factor, term]))
    }

    pub fn square(self) -> Term<'g> {
        self * self
    }

    /// Of an f32 or an f64. It is true of a negative zero too.
    pub(crate) fn has_sign(self) -> Term<'g> {
        self.bitcast(if self.dtype() == DType::F32 { DType::I32 } else { DType::I64 }).lt(0)
    }

    /// This size, with the sign of `other`.
    pub(crate) fn signed_as(self, other: Term<'g>) -> Term<'g> {
        self.replace(other.has_sign(), -self)
    }

    pub fn is_nan(self) -> Term<'g> {
        self.ne(self)
    }

    /// NaN where `condition` is true, and so is its derivative, which `replace` would make zero.
    pub fn spoiled(self, condition: Term<'g>) -> Term<'g> {
        self * condition.select(self.scalar(f64::NAN), 1)
    }

    pub fn is_finite(self) -> Term<'g> {
        if self.is_complex() { self.real().is_finite() & self.imag().is_finite() } else { self.abs().lt(f64::INFINITY) }
    }

    pub fn reduce(self, fold: Fold, axes: &[usize]) -> Term<'g> {
        let mut axes = Shape::from_slice(axes);
        axes.sort_unstable();
        if axes.is_empty() { self } else { self.folded(fold, Reduce { fold, axes }) }
    }

    pub fn reduce_all(self, fold: Fold) -> Term<'g> {
        self.reduce(fold, &(0..self.rank()).collect::<Shape>())
    }

    /// Leaves the reduced axes in place, of length one.
    pub fn reduce_keeping(self, fold: Fold, axes: &[usize]) -> Term<'g> {
        let mut shape = self.shape();
        axes.iter().for_each(|&axis| shape[axis] = 1);
        self.reduce(fold, axes).reshape(&shape)
    }

    pub fn sum(self, axes: &[usize]) -> Term<'g> {
        self.reduce(Fold::Sum, axes)
    }

    /// The first position of a true element along `axis`; the axis's length if there is none.
    pub fn first_true(self, axis: usize) -> Term<'g> {
        self.select(self.positions(axis), self.shape()[axis]).reduce(Fold::Min, &[axis])
    }

    /// The first position of the greatest or least element, or of a NaN.
    pub fn position_of(self, extreme: Fold, axis: usize) -> Term<'g> {
        Locate(extreme).along(self, axis)
    }

    pub fn cumulate(self, fold: Fold, axis: usize, reverse: bool) -> Term<'g> {
        self.folded(fold, Cumulate { fold, axis, reverse })
    }

    /// Along the last axis.
    pub fn sort(self, yields: Sort) -> Term<'g> {
        self.apply(yields)
    }
}
