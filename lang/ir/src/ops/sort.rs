use super::{Primitive, Tangents, Types, absent_rules, batches_as_it_is, one};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::Differentiating;
use anvl_dtype::{DType, Kind, Scalar, Type};
use anvl_routine::Kernel;

/// A stable sort of the last axis with NaN greatest, and what is wanted of it. Positions are i32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Values,
    Positions,
    /// The positions of this many greatest elements, the greatest first.
    Top(usize),
}

/// Unsigned integers in the same order, with one zero and one NaN.
fn key(x: Term) -> Term {
    let (word, sign) = match x.dtype().size() {
        1 => (DType::U8, 1 << 7),
        2 => (DType::U16, 1 << 15),
        4 => (DType::U32, 1 << 31),
        _ => (DType::U64, 1 << 63),
    };
    match x.dtype().kind() {
        Kind::Int if x.dtype().is_signed_int() => x.bitcast(word) ^ Scalar::Big(sign),
        Kind::Bool | Kind::Int => x.convert(word),
        Kind::Float | Kind::Complex => {
            let bits = x.replace(x.eq(0), 0).bitcast(word);
            x.lt(0).select(!bits, bits | Scalar::Big(sign)).replace(x.is_nan(), Scalar::Big(sign | (sign - 1)))
        }
    }
}

impl Sort {
    pub fn kernel(self) -> Kernel {
        match self {
            Sort::Values => Kernel::Sort,
            Sort::Positions => Kernel::Argsort,
            Sort::Top(_) => Kernel::TopK,
        }
    }

    /// A GPU makes one radix sort of this, but only if the order is a single comparison of keys that it knows.
    fn lower_portably(self, writer: &mut Writer, x: &Ssa) -> Vec<Ssa> {
        let last = x.ty.rank() - 1;
        let operands = writer.compose(std::slice::from_ref(x), |g, x| match self {
            Sort::Values if x[0].dtype().is_float() => vec![key(x[0]), x[0]],
            Sort::Values => vec![x[0]],
            _ => vec![key(x[0]), g.iota(x[0].ty().with_dtype(DType::I32), last)],
        });
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty.clone()).collect();
        let pairs: Vec<Type> = types.iter().flat_map(|ty| [Type::scalar(ty.dtype), Type::scalar(ty.dtype)]).collect();
        let order =
            writer.formula(&pairs, |x| if matches!(self, Sort::Top(_)) { x[0].gt(x[1]) } else { x[0].lt(x[1]) });
        let attributes = format!("dimension = {last} : i64, is_stable = true");
        let sorted = writer.op_with_regions("sort", &operands, &[order], &attributes, &types);
        match self {
            Sort::Top(count) => writer.compose(&sorted[1..], |_, x| vec![x[0].slice(last, 0..count)]),
            _ => sorted[sorted.len() - 1..].to_vec(),
        }
    }
}

impl Primitive for Sort {
    fn infer(&self, args: &[&Type]) -> Types {
        let mut ty = args[0].with_dtype(if *self == Sort::Values { args[0].dtype } else { DType::I32 });
        if let Sort::Top(count) = *self {
            ty.shape[args[0].rank() - 1] = count;
        }
        one(ty)
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if !writer.has_native_kernels() {
            return self.lower_portably(writer, &args[0]);
        }
        if args[0].ty.dtype.size() < 4 {
            return writer.composed(self, args);
        }
        writer.kernel(self.kernel(), args, results)
    }

    /// Narrow elements are sorted as 32-bit ones.
    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        let dtype = args[0].dtype();
        let wide = match dtype.kind() {
            Kind::Bool | Kind::Int => DType::I32,
            Kind::Float | Kind::Complex => DType::F32,
        };
        let sorted = || args[0].convert(wide).sort(*self);
        (dtype.size() < 4).then(|| vec![if *self == Sort::Values { sorted().convert(dtype) } else { sorted() }])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let x = at.args[0];
        vec![Some(at.tangent(0).take_along(x.rank() - 1, x.sort(Sort::Positions)))]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count().saturating_mul(20)
    }
}
