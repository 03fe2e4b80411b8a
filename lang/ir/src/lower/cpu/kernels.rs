//! Primitives that XLA can do, but a native kernel does more accurately, or faster once they are large.

use crate::lower::{Ssa, Writer};
use crate::ops::{Conv, MatMul, NativeConv, Roll, Softmax, Unary};
use anvl_dtype::{DType, Type};
use anvl_routine::{Function, Kernel};
use std::slice::from_ref;

fn is_native_float(writer: &Writer, ty: &Type) -> bool {
    writer.has_native_kernels() && matches!(ty.dtype, DType::F32 | DType::F64)
}

/// For the circular functions XLA calls the C library for each element. In the others it loses digits.
pub(in crate::lower) fn native_function(op: Unary, ty: &Type) -> Option<Function> {
    const WORTH_A_CALL: usize = 512;
    Some(match (op, ty.dtype) {
        _ if !matches!(ty.dtype, DType::F32 | DType::F64) => return None,
        (Unary::Cbrt, _) => Function::Cbrt,
        (Unary::Sinh, _) => Function::Sinh,
        (Unary::Cosh, _) => Function::Cosh,
        (Unary::Erfc, _) => Function::Erfc,
        (Unary::ErfInv, _) => Function::ErfInv,
        (Unary::ErfInvOfSome, DType::F32) => Function::ErfInvOfSome,
        (Unary::Lgamma, _) => Function::Lgamma,
        (Unary::Digamma, _) => Function::Digamma,
        _ if ty.count() < WORTH_A_CALL => return None,
        (Unary::Sin, _) => Function::Sin,
        (Unary::Cos, _) => Function::Cos,
        (Unary::Tan, DType::F32) => Function::Tan,
        _ => return None,
    })
}

pub(super) fn function(writer: &mut Writer, op: Unary, x: &Ssa) -> Option<Vec<Ssa>> {
    let function = native_function(op, &x.ty).filter(|_| writer.has_native_kernels())?;
    Some(writer.kernel(Kernel::Each(function), from_ref(x), from_ref(&x.ty)))
}

/// XLA's is far off below zero.
pub(super) fn polygamma(writer: &mut Writer, args: &[Ssa]) -> Vec<Ssa> {
    writer.kernel(Kernel::Each(Function::Polygamma), args, from_ref(&args[0].ty))
}

/// XLA makes four passes over memory, but shares one long row among its threads.
pub(crate) fn softmax(writer: &mut Writer, softmax: Softmax, x: &Ssa) -> Option<Vec<Ssa>> {
    const WORTH_A_CALL: usize = 1 << 10;
    const LONGEST_ROW: usize = 1 << 18;
    let applies = x.ty.count() >= WORTH_A_CALL && x.ty.shape[x.ty.rank() - 1] <= LONGEST_ROW;
    (applies && is_native_float(writer, &x.ty))
        .then(|| writer.kernel(Kernel::Softmax { logarithm: softmax.logarithm }, from_ref(x), from_ref(&x.ty)))
}

/// XLA reads down the columns, and each line evicts another when they are many, or their stride is a multiple of a
/// large power of two.
pub(crate) fn transpose(writer: &mut Writer, order: &[usize], x: &Ssa, result: &Type) -> Option<Vec<Ssa>> {
    const WORTH_A_CALL: usize = 1 << 16;
    const CLASHING_BYTES: usize = 1024;
    const MANY_ROWS: usize = 32;
    const TOO_MANY_LINES: usize = 512;
    // It must swap two runs of axes at the end.
    let fixed = order.iter().zip(0..).take_while(|&(&axis, place)| axis == place).count();
    let split = *order.get(fixed)?;
    let swaps_runs = order[fixed..].iter().copied().eq((split..order.len()).chain(fixed..split));
    let shape = &x.ty.shape;
    let [batch, rows, columns]: [usize; 3] =
        [&shape[..fixed], &shape[fixed..split], &shape[split..]].map(|axes| axes.iter().product());
    let is_aligned = (columns * x.ty.dtype.size()).is_multiple_of(CLASHING_BYTES);
    let clashes = rows >= MANY_ROWS && (is_aligned || (rows >= TOO_MANY_LINES && columns >= MANY_ROWS));
    if !(writer.has_native_kernels() && swaps_runs && clashes && x.ty.dtype.size() >= 4) || x.ty.count() < WORTH_A_CALL
    {
        return None;
    }
    let stack = writer.compose(from_ref(x), |_, x| vec![x[0].reshape(&[batch, rows, columns])]);
    let swapped = writer.kernel(Kernel::Transpose, &stack, &[Type::new(x.ty.dtype, &[batch, columns, rows])]);
    Some(writer.compose(&swapped, |_, y| vec![y[0].reshape(&result.shape)]))
}

/// XLA copies the two parts before it joins them, or does not vectorise the loop that reads them.
pub(crate) fn roll(writer: &mut Writer, &Roll { axis, by }: &Roll, x: &Ssa) -> Option<Vec<Ssa>> {
    const WORTH_A_CALL: usize = 2048;
    const SHORTEST_ROW: usize = 32;
    let (row, entry): (usize, usize) = (x.ty.shape[axis..].iter().product(), x.ty.shape[axis + 1..].iter().product());
    (writer.has_native_kernels() && x.ty.count() >= WORTH_A_CALL && row >= SHORTEST_ROW).then(|| {
        let lengths = [row, by * entry].map(|length| writer.splat(&Type::scalar(DType::U64), length as u64));
        writer.kernel(Kernel::Roll, &[from_ref(x), &lengths].concat(), from_ref(&x.ty))
    })
}

/// XLA is as fast for one large f32 product or a matrix with a vector, and several times slower for the rest.
/// On one device's part it also loses the large one, since its threads then wait for those of the other devices.
pub(in crate::lower) fn is_native_product(product: &MatMul, [a, b]: [&Type; 2], is_part: bool) -> bool {
    const WORTH_A_CALL: usize = 1 << 15;
    const THIN: usize = 128;
    let ([rows, inner, columns], stack) = (product.sizes(a, b), a.shape[..a.rank() - 2].iter().product::<usize>());
    let is_thin = rows <= THIN && (product.transposed[1] || columns <= THIN);
    let is_small = rows.max(inner).max(columns) <= 2 * THIN;
    let wins = stack > 1
        || rows.max(columns) == 1
        || (rows.min(columns) > 1 && (a.dtype == DType::F64 || is_thin || is_small || is_part));
    wins && matches!(a.dtype, DType::F32 | DType::F64) && a.count().saturating_mul(columns) >= WORTH_A_CALL
}

pub(crate) fn matmul(writer: &mut Writer, product: &MatMul, args: &[Ssa], results: &[Type]) -> Option<Vec<Ssa>> {
    let ([rows, inner, columns], result) = (product.sizes(&args[0].ty, &args[1].ty), &results[0]);
    if writer.has_native_kernels() && product.is_for_panels(&args[0].ty, &args[1].ty) {
        return Some(writer.compose(args, |_, x| vec![product.in_panels(x[0], x[1])]));
    }
    if !(writer.has_native_kernels() && is_native_product(product, [&args[0].ty, &args[1].ty], writer.is_manual)) {
        return None;
    }
    if rows == 1 && columns == 1 {
        let lengths = [result.count(), inner];
        return Some(writer.compose(args, |_, x| {
            vec![(x[0].reshape(&lengths) * x[1].reshape(&lengths)).sum(&[1]).reshape(&result.shape)]
        }));
    }
    Some(writer.kernel(Kernel::MatMul { transposed: product.transposed }, args, results))
}

/// XLA transposes both operands and the result. The kernels want many positions to multiply at once.
pub(crate) fn convolution(writer: &mut Writer, conv: &Conv, args: &[Ssa], result: &Type) -> Option<Vec<Ssa>> {
    let [positions, taps] = [result, &args[1].ty].map(|ty| ty.shape[2..].iter().product::<usize>());
    if !is_native_float(writer, result) || positions.max(taps) < NativeConv::ENOUGH_POSITIONS {
        return None;
    }
    let native = NativeConv::of(conv, &args[1].ty, result)?;
    let operands = writer.compose(args, |_, x| native.operands(x));
    let wide = writer.kernel(native.kernel(), &operands, &[native.output_type()]);
    Some(writer.compose(&wide, |_, y| vec![native.result(y[0])]))
}
