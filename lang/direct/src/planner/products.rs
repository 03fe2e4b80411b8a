//! Matrix products and convolutions: by native kernels for floats, and else as sums of products of views.

use super::{Id, Planner, is_modest, shape_of};
use crate::view::{Axis, View};
use anvl_dtype::{DType, Shape, Type};
use anvl_ir::Term;
use anvl_ir::ops::{Binary, Conv, ConvAxis, Fold, MatMul, NativeConv, Pad};
use anvl_native::Kernel;

const SHORT_ROW: usize = 32;

fn swapped(view: View) -> View {
    let rank = view.axes.len();
    view.transposed(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Shape>())
}

fn product_nanoseconds(result: &Type, terms: usize) -> usize {
    result.bytes().saturating_mul(terms) / 64
}

impl Planner {
    fn sum_of_products(&mut self, a: Id, b: Id, axes: &[usize]) -> Option<Id> {
        let op = if self.dtype(a) == DType::Bool { Binary::And } else { Binary::Mul };
        let products = self.binary(op, a, b)?;
        self.reduce(products, Fold::Sum, axes)
    }

    pub(super) fn matmul(&mut self, mut transposed: [bool; 2], a: Id, b: Id, result: &Type) -> Option<Id> {
        if self.count(a) == 0 {
            return Some(self.constant(result.dtype, &result.shape, 0));
        }
        let product = MatMul { transposed };
        if product.is_for_panels(&self.ty(a), &self.ty(b)) {
            return Some(self.compose(&[a, b], |x| vec![product.in_panels(x[0], x[1])])?[0]);
        }
        let mut sides = [self.widened(a)?, self.widened(b)?];
        let (batch, matrix) = result.shape.split_at(result.rank() - 2);
        let (inner, wide) =
            (self.shape(a)[batch.len() + usize::from(!transposed[0])], result.with_dtype(self.dtype(sides[0])));
        let product = if *matrix == [1, 1] {
            let [a, b] = sides.map(|side| self.reshape(side, &[result.count(), inner]));
            self.sum_of_products(a, b, &[1])?
        } else if matrix[1] == 1 && inner <= SHORT_ROW && !transposed[0] {
            // The native kernel would spend its time between rows.
            let rows = self.shape(sides[0]);
            let vector = self.reshape(sides[1], &shape_of(&[batch, &[1, inner]]));
            let vectors = self.broadcast(vector, &rows, &(0..rows.len()).collect::<Shape>());
            self.sum_of_products(sides[0], vectors, &[rows.len() - 1])?
        } else if wide.dtype.is_float() {
            for (side, transposed) in sides.iter_mut().zip(&mut transposed) {
                if self
                    .existing_view(*side)
                    .is_some_and(|view| !view.is_contiguous() && swapped(view.clone()).is_contiguous())
                {
                    (*side, *transposed) = (self.moved(*side, swapped), !*transposed);
                }
            }
            self.native(Kernel::MatMul { transposed }, &sides, &[&wide], product_nanoseconds(&wide, inner))[0]
        } else {
            let (terms, first) = (
                Some(shape_of(&[batch, &[matrix[0], inner, matrix[1]]])).filter(|shape| is_modest(shape))?,
                batch.len(),
            );
            let [a, b] = [0, 1].map(|side| {
                let places: Shape = (0..first).chain([first + side, first + side + 1]).collect();
                self.moved(sides[side], |view| {
                    if transposed[side] { swapped(view) } else { view }.broadcast(&terms, &places)
                })
            });
            self.sum_of_products(a, b, &[first + 1])?
        };
        let shaped = self.reshape(product, &result.shape);
        self.convert(shaped, result.dtype)
    }

    pub(super) fn convolution(&mut self, conv: &Conv, input: Id, weights: Id, result: &Type) -> Option<Id> {
        if self.count(input) == 0 || self.count(weights) == 0 {
            return Some(self.constant(result.dtype, &result.shape, 0));
        }
        let (input, weights) = (self.widened(input)?, self.widened(weights)?);
        let (wide, weights_type) = (result.with_dtype(self.dtype(input)), self.ty(weights));
        let convolved = match NativeConv::of(conv, &weights_type, &wide).filter(|_| wide.dtype.is_float()) {
            Some(native) => {
                let operands = self.compose(&[input, weights], |terms| native.operands(terms))?;
                let nanoseconds = 2 * product_nanoseconds(&wide, weights_type.count() / weights_type.shape[0]);
                let output = self.native(native.kernel(), &operands, &[&native.output_type()], nanoseconds);
                self.compose(&output, |terms| vec![native.result(terms[0])])?[0]
            }
            None => {
                let spread = self.compose(&[input], |terms| vec![spread_out(conv, terms[0])])?[0];
                let plain =
                    Conv(conv.0.iter().map(|&axis| ConvAxis { padding: [0, 0], input_dilation: 1, ..axis }).collect());
                match wide.dtype.is_float() {
                    true => self.convolution(&plain, spread, weights, &wide)?,
                    false => self.sliding_sum(&plain, spread, weights, &wide)?,
                }
            }
        };
        self.convert(convolved, result.dtype)
    }

    /// Sees both operands as `[batch, out, in, taps…, positions…]`.
    fn sliding_sum(&mut self, conv: &Conv, input: Id, weights: Id, result: &Type) -> Option<Id> {
        let (kernel, space) = (self.shape(weights), conv.0.len());
        let terms =
            Some(shape_of(&[&result.shape[..1], &kernel, &result.shape[2..]])).filter(|shape| is_modest(shape))?;
        let patches = self.moved(input, |view| {
            let along = |axis: usize, step: usize| view.axes[2 + axis].stride * step as isize;
            let taps = (0..space).map(|axis| along(axis, conv.0[axis].kernel_dilation));
            let positions = (0..space).map(|axis| along(axis, conv.0[axis].stride));
            let strides = [view.axes[0].stride, 0, view.axes[1].stride].into_iter().chain(taps).chain(positions);
            view.with_axes(strides.zip(&terms).map(|(stride, &length)| Axis { length, stride }).collect())
        });
        let weights = self.broadcast(weights, &terms, &(1..=kernel.len()).collect::<Shape>());
        self.sum_of_products(patches, weights, &(2..3 + space).collect::<Shape>())
    }
}

/// The input with its dilation and padding made explicit.
fn spread_out<'g>(conv: &Conv, input: Term<'g>) -> Term<'g> {
    conv.0.iter().zip(2..).fold(input, |x, (geometry, axis)| {
        let [before, after] = geometry.padding.map(|amount| amount.max(0) as usize);
        let [cut_before, cut_after] = geometry.padding.map(|amount| (-amount).max(0) as usize);
        let padded = x.builder.apply(Pad { axis, before, after, between: geometry.input_dilation - 1 }, &[x]);
        padded.slice(axis, cut_before..padded.shape()[axis] - cut_after)
    })
}
