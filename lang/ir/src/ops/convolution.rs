use super::matmul::FULL_PRECISION;
use super::{Binary, Fold, Loop, Pad, Primitive, Tangents, Types, Windows, one, total};
use crate::lower::{Ssa, Writer, cpu, integers};
use crate::transform::{Batching, Differentiating, Transposing};
use crate::{Builder, Term};
use anvl_dtype::{DType, HostArray, Scalar, Shape, Type};
use anvl_routine::Kernel;

/// The correlation of an input `[batch, in, space…]` with a kernel `[out, in, space…]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conv(pub Vec<ConvAxis>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConvAxis {
    pub stride: usize,
    pub padding: [i64; 2],
    pub input_dilation: usize,
    pub kernel_dilation: usize,
}

fn dilated(length: usize, dilation: usize) -> i64 {
    length.checked_sub(1).map_or(0, |gaps| (gaps * dilation + 1) as i64)
}

impl ConvAxis {
    /// The room that the kernel has to move in; negative if it does not fit.
    pub fn travel(&self, input: usize, kernel: usize) -> i64 {
        dilated(input, self.input_dilation) + self.padding[0] + self.padding[1] - dilated(kernel, self.kernel_dilation)
    }
}

impl Conv {
    fn of<'g>(&self, input: Term<'g>, kernel: Term<'g>) -> Term<'g> {
        input.builder.apply(self.clone(), &[input, kernel])
    }

    /// A GPU convolves only floats. Each turn multiplies one tap of the kernel with the slice of the input under it.
    fn by_products<'g>(&self, input: Term<'g>, kernel: Term<'g>, result: &Type) -> Term<'g> {
        let (builder, taps) = (input.builder, kernel.shape()[2..].to_vec());
        let input = self.0.iter().zip(2..).fold(input, |x, (spec, axis)| {
            let [before, after] = spec.padding.map(|edge| edge.max(0) as usize);
            let padded = x.apply(Pad { axis, before, after, between: spec.input_dilation - 1 });
            padded.slice(axis, spec.padding[0].min(0).unsigned_abs() as usize..padded.shape()[axis])
        });
        let spans = self.0.iter().zip(&result.shape[2..]).map(|(axis, &length)| dilated(length, axis.stride) as usize);
        let windows = Windows { axes: (2..result.rank()).collect(), sizes: spans.collect() };
        let weights = kernel.reshape(&[kernel.dim(0), kernel.dim(1), taps.iter().product()]);
        let start = [builder.full(result, 0)];
        Loop::counted(builder, weights.dim(2), &[input, weights], &start, |tap, given, sum| {
            let start = |(i, axis): (usize, &ConvAxis)| {
                let coordinate = tap.binary(Binary::Div, taps[i + 1..].iter().product::<usize>());
                coordinate.binary(Binary::Rem, taps[i]) * axis.kernel_dilation
            };
            let window = given[0].gather(&windows, &self.0.iter().enumerate().map(start).collect::<Vec<_>>());
            let under = (0..taps.len())
                .fold(window, |x, i| x.stride(i + 2, 0, result.shape[i + 2], self.0[i].stride))
                .swap_axes(0, 1);
            let product = given[1].take(2, tap).matmul(under.reshape(&[under.dim(0), under.count() / under.dim(0)]));
            let shape = [&[result.shape[1], result.shape[0]], &result.shape[2..]].concat();
            vec![Fold::Sum.of(sum[0], product.reshape(&shape).swap_axes(0, 1))]
        })[0]
    }
}

/// A convolution in the form that the native kernels take: with three axes of space, and its geometry as an operand.
pub struct NativeConv<'a> {
    result: &'a Type,
    /// A large kernel at few positions is the gradient of a small one, with batches and channels changing places. One
    /// that spreads out its input is the gradient of a strided one's input, and need not multiply the zeros between.
    kernel: Kernel,
    /// For each axis: the stride, the padding before, and the kernel's dilation.
    geometry: Vec<[usize; 3]>,
}

impl<'a> NativeConv<'a> {
    pub(crate) const ENOUGH_POSITIONS: usize = 48;

    /// `None` if it cuts its input, both spreads it out and strides, or has no kernel to speak of.
    pub fn of(conv: &Conv, weights: &Type, result: &'a Type) -> Option<NativeConv<'a>> {
        let [positions, taps] = [result, weights].map(|ty| ty.shape[2..].iter().product::<usize>());
        let kernel = match () {
            _ if conv.0.iter().any(|axis| axis.input_dilation > 1) => Kernel::ConvInput,
            _ if positions < Self::ENOUGH_POSITIONS && taps >= Self::ENOUGH_POSITIONS => Kernel::ConvWeights,
            _ => Kernel::Conv,
        };
        let of_axis = |(axis, &taps): (&ConvAxis, &usize)| match kernel {
            Kernel::ConvInput => {
                let before = usize::try_from(dilated(taps, axis.kernel_dilation) - 1 - axis.padding[0]).ok()?;
                (axis.stride == 1).then_some([axis.input_dilation, before, axis.kernel_dilation])
            }
            Kernel::ConvWeights => Some([axis.kernel_dilation, axis.padding[0].try_into().ok()?, axis.stride]),
            _ => Some([axis.stride, axis.padding[0].try_into().ok()?, axis.kernel_dilation]),
        };
        let geometry = conv.0.iter().zip(&weights.shape[2..]).map(of_axis).collect::<Option<_>>()?;
        (weights.count() > 0).then_some(NativeConv { result, kernel, geometry })
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    fn exchanged<'g>(&self, x: Term<'g>) -> Term<'g> {
        if self.kernel == Kernel::ConvWeights { x.swap_axes(0, 1) } else { x }
    }

    fn in_three_axes(&self, shape: &[usize]) -> Shape {
        [&shape[..2], &[1; 3][self.geometry.len()..], &shape[2..]].concat().into()
    }

    pub fn operands<'g>(&self, args: &[Term<'g>]) -> Vec<Term<'g>> {
        let geometry = std::iter::repeat_n([1, 0, 1], 3 - self.geometry.len()).chain(self.geometry.clone()).flatten();
        let geometry = HostArray::from_scalars(Type::new(DType::I64, &[3, 3]), geometry.map(Scalar::from));
        let weights = match self.kernel {
            Kernel::ConvInput => args[1].reverse(&(2..args[1].rank()).collect::<Shape>()).swap_axes(0, 1),
            _ => self.exchanged(args[1]),
        };
        let arranged = [self.exchanged(args[0]), weights].map(|x| x.reshape(&self.in_three_axes(&x.shape())));
        arranged.into_iter().chain([args[0].builder.constant(&geometry)]).collect()
    }

    pub fn output_type(&self) -> Type {
        let mut shape = self.in_three_axes(&self.result.shape);
        if self.kernel == Kernel::ConvWeights {
            shape.swap(0, 1);
        }
        Type::new(self.result.dtype, &shape)
    }

    /// From the kernel's output.
    pub fn result<'g>(&self, output: Term<'g>) -> Term<'g> {
        self.exchanged(output).reshape(&self.result.shape)
    }
}

impl Primitive for Conv {
    fn infer(&self, args: &[&Type]) -> Types {
        let (input, kernel) = (&args[0].shape, &args[1].shape);
        assert!(input[1] == kernel[1] && args[0].dtype == args[1].dtype);
        let space = self.0.iter().enumerate().map(|(i, axis)| {
            usize::try_from(axis.travel(input[i + 2], kernel[i + 2])).map_or(0, |travel| travel / axis.stride + 1)
        });
        one(Type { dtype: args[0].dtype, shape: [input[0], kernel[0]].into_iter().chain(space).collect() })
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if let Some(native) = cpu::convolution(writer, self, args, &results[0]) {
            return native;
        }
        if !results[0].dtype.is_float() && !writer.has_native_kernels() && args.iter().all(|x| x.ty.count() > 0) {
            return writer.compose(args, |_, x| vec![self.by_products(x[0], x[1], &results[0])]);
        }
        let space: String = (0..self.0.len()).map(|axis| format!(", {axis}")).collect();
        let attributes = format!(
            "dimension_numbers = #stablehlo.conv<[b, f{space}]x[o, i{space}]->[b, f{space}]>, window_strides = {}, \
             padding = dense<{:?}> : tensor<{}x2xi64>, lhs_dilation = {}, rhs_dilation = {}, \
             feature_group_count = 1 : i64, batch_group_count = 1 : i64, {FULL_PRECISION}",
            integers(self.0.iter().map(|axis| axis.stride)),
            self.0.iter().map(|axis| axis.padding).collect::<Vec<_>>(),
            self.0.len(),
            integers(self.0.iter().map(|axis| axis.input_dilation)),
            integers(self.0.iter().map(|axis| axis.kernel_dilation)),
        );
        writer.op("convolution", args, &attributes, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![total([at.tangents[0].map(|t| self.of(t, at.args[1])), at.tangents[1].map(|t| self.of(at.args[0], t))])]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let (cotangent, to_input) = (at.cotangent(), at.is_linear(0));
        let axes = self.0.iter().enumerate().map(|(i, axis)| {
            let input = dilated(at.ty(0).shape[i + 2], axis.input_dilation);
            let kernel = dilated(at.ty(1).shape[i + 2], axis.kernel_dilation);
            let (output, before) = (dilated(cotangent.shape()[i + 2], axis.stride), axis.padding[0]);
            if to_input {
                let padding = [kernel - 1 - before, input - output + before];
                ConvAxis { stride: axis.input_dilation, input_dilation: axis.stride, padding, ..*axis }
            } else {
                let padding = [before, output - input + kernel - 1 - before];
                ConvAxis { stride: axis.kernel_dilation, kernel_dilation: axis.stride, padding, ..*axis }
            }
        });
        let adjoint = Conv(axes.collect());
        if to_input {
            let space: Shape = (2..cotangent.rank()).collect();
            at.add(0, adjoint.of(cotangent, at.known(1).swap_axes(0, 1).reverse(&space)));
        } else {
            at.add(1, adjoint.of(at.known(0).swap_axes(0, 1), cotangent.swap_axes(0, 1)).swap_axes(0, 1));
        }
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let (input, kernel) = (at.args[0].term, at.args[1].term);
        let merge = |x: Term<'g>| x.reshape(&[&[at.size * x.dim(1)], &x.shape()[2..]].concat());
        let split = |x: Term<'g>, axis: usize, inner: usize| {
            let shape = x.shape();
            x.reshape(&[&shape[..axis], &[at.size, inner], &shape[axis + 1..]].concat()).move_axis(axis, 0)
        };
        match (at.args[0].batched, at.args[1].batched) {
            (true, false) => vec![split(self.of(merge(input), kernel), 0, input.dim(1))],
            (false, true) => vec![split(self.of(input, merge(kernel)), 1, kernel.dim(1))],
            _ => Loop::map(at.builder, &[input, kernel], |_: &Builder, x| vec![self.of(x[0], x[1])]),
        }
    }

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        results[0].count().saturating_mul((args[1].count() / args[1].shape[0].max(1)).div_ceil(4))
    }
}
