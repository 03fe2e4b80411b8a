use super::{Primitive, Tangents, Types, one};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;

/// The discrete Fourier transform of a complex array along an axis. It is lowered with that array packed, or, along
/// the last axis of one that is known to be real, with a last axis of 1 for its only part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fft {
    pub axis: usize,
    /// The sign of the exponent is plus.
    pub inverse: bool,
    /// The result is divided by the root of the length so many times.
    pub roots: u8,
}

impl Fft {
    fn scale(self, length: usize) -> f64 {
        (length as f64).powf(-0.5 * f64::from(self.roots))
    }

    pub fn kernel(self) -> Kernel {
        Kernel::Fft { inverse: self.inverse }
    }

    /// The kernel's, for a packed `x`.
    pub fn operands<'g>(self, x: Term<'g>) -> Vec<Term<'g>> {
        let shape = x.shape();
        let (length, [before, after]) = (shape[self.axis], [0..self.axis, self.axis + 1..x.rank() - 1]);
        let x = x.reshape(&[shape[before].iter().product(), length, shape[after].iter().product(), x.dim(-1)]);
        vec![x, x.builder.scalar(DType::F64, self.scale(length))]
    }

    /// The kernel's result, from the type of its first operand.
    pub fn spectrum_type(x: &Type) -> Type {
        Type::new(x.dtype, &[&x.shape[..x.rank() - 1], &[2]].concat())
    }

    /// StableHLO's works on the last axis, and divides the inverse by the length.
    fn lower_portably(self, writer: &mut Writer, args: &[Ssa]) -> Vec<Ssa> {
        let (last, length) = (args[0].ty.rank() - 2, args[0].ty.shape[self.axis]);
        let parts = writer.compose(args, |_, x| {
            let packed = x[0].pad(last + 1, 0, 2 - x[0].dim(-1));
            [0, 1]
                .map(|part| packed.slice(last + 1, part..part + 1).remove_axis(last + 1).move_axis(self.axis, last))
                .into()
        });
        let (real, complex) = ([parts[0].ty.clone()], [parts[0].ty.with_dtype(parts[0].ty.dtype.complex())]);
        let joined = writer.op("complex", &parts, "", &complex);
        let kind = if self.inverse { "IFFT" } else { "FFT" };
        let attributes = format!("fft_type = #stablehlo<fft_type {kind}>, fft_length = array<i64: {length}>");
        let spectrum = writer.op("fft", &joined, &attributes, &complex);
        let parts = ["real", "imag"].map(|part| writer.op(part, &spectrum, "", &real).remove(0));
        let scale = self.scale(length) * if self.inverse { length as f64 } else { 1.0 };
        writer.compose(&parts, |_, parts| vec![Term::stack(parts, last + 1).move_axis(last, self.axis) * scale])
    }
}

impl Primitive for Fft {
    fn infer(&self, args: &[&Type]) -> Types {
        one(if args[0].dtype.is_complex() { args[0].clone() } else { Fft::spectrum_type(args[0]) })
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if !writer.has_native_kernels() {
            return self.lower_portably(writer, args);
        }
        let operands = writer.compose(args, |_, x| self.operands(x[0]));
        let spectrum = writer.kernel(self.kernel(), &operands, &[Fft::spectrum_type(&operands[0].ty)]);
        writer.compose(&spectrum, |_, y| vec![y[0].reshape(&results[0].shape)])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).apply(*self))]
    }

    /// Its matrix is symmetric.
    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.add(0, at.cotangent().apply(*self));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).apply(Fft { axis: self.axis + 1, ..*self })]
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count().saturating_mul(6)
    }
}
