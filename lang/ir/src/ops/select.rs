//! Comparing, choosing and converting.

use super::{Primitive, Tangents, Types, absent_rules, batches_as_it_is, one};
use crate::lower::{Ssa, Writer};
use crate::transform::{Differentiating, Transposing};
use anvl_dtype::{DType, Kind, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Primitive for Compare {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(args[0], args[1], "{self:?}");
        one(args[0].with_dtype(DType::Bool))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        // Without its type, a comparison of two constants is folded as if they were unsigned.
        let dtype = args[0].ty.dtype;
        let order = match dtype.kind() {
            Kind::Float | Kind::Complex => "FLOAT",
            Kind::Int if dtype.is_signed_int() => "SIGNED",
            Kind::Int | Kind::Bool => "UNSIGNED",
        };
        writer.short_op_with(
            &format!("compare {},", format!("{self:?}").to_uppercase()),
            args,
            &format!(", {order}"),
            results,
        )
    }

    absent_rules!(jvp, transpose);
    batches_as_it_is!();
}

/// Of a condition and two sides, all of one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Select;

impl Primitive for Select {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args[1] == args[2] && *args[0] == args[1].with_dtype(DType::Bool), "{args:?}");
        one(args[1].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.short_op("select", args, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.args[0].select(at.tangent(1), at.tangent(2)))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let condition = at.known(0);
        at.pass_where(1, condition);
        at.pass_where(2, !condition);
    }

    batches_as_it_is!();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convert(pub DType);

impl Primitive for Convert {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].with_dtype(self.0))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.short_op("convert", args, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).convert(self.0))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let dtype = at.ty(0).dtype;
        at.pass(0, |cotangent| cotangent.convert(dtype));
    }

    batches_as_it_is!();
}

/// Between dtypes of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bitcast(pub DType);

impl Primitive for Bitcast {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(args[0].dtype.size(), self.0.size());
        one(args[0].with_dtype(self.0))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.short_op("bitcast_convert", args, results)
    }

    absent_rules!(jvp, transpose);
    batches_as_it_is!();
}
