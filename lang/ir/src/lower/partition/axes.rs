//! Which axis of its result each operation makes of an argument's axis.

use crate::lower::cpu::{is_better_flat, native_function};
use crate::ops::{Binary, Gather, Native, Op, Scatter, Sort, Unary};
use crate::{Graph, Node};
use anvl_dtype::Type;
use anvl_routine::Kernel;

/// How many leading axes of its first argument a factorisation or a solve takes for a stack.
fn stack_axes(op: &Op, first: &Type) -> Option<usize> {
    use Op::*;
    let of_one = match op {
        Native(self::Native { kernel: Kernel::Complex(_), .. }) => 3,
        Cholesky(_) | Lu(_) | Qr(_) | Eigh(_) | Svd(_) | TriangularSolve(_) | Solve(_) | PseudoInverse(_)
        | Native(_) => 2,
        _ => return None,
    };
    Some(first.rank().saturating_sub(of_one))
}

/// `None` if the axis is summed over, or otherwise lost.
pub(super) fn becomes(op: &Op, args: &[&Type], result: &Type, arg: usize, axis: usize) -> Option<usize> {
    let (shape, rank) = (&args[arg].shape, args[arg].rank());
    let same_if = |holds: bool| holds.then_some(axis);
    let own = match op {
        _ if let Some(stacked) = stack_axes(op, args[0]) => same_if(axis < stacked),
        Op::Broadcast(broadcast) => Some(broadcast.axes[axis]).filter(|&own| result.shape[own] == shape[axis]),
        Op::Transpose(transpose) => transpose.0.iter().position(|&old| old == axis),
        // The axis that it starts in.
        Op::Reshape(_) => {
            let before = |shape: &[usize], axis: usize| shape[..axis].iter().product::<usize>();
            (0..result.rank()).rfind(|&own| result.shape[own] > 1 && before(&result.shape, own) <= before(shape, axis))
        }
        Op::Reduce(reduce) => (0..rank).filter(|axis| !reduce.axes.contains(axis)).position(|kept| kept == axis),
        Op::Locate(_) | Op::Sort(Sort::Top(_)) => same_if(axis + 1 < rank),
        Op::MatMul(product) if axis + 2 >= rank => {
            let is_rows = (axis + 2 == rank) != product.transposed[arg];
            (is_rows == (arg == 0)).then_some(rank - 2 + arg)
        }
        Op::Conv(_) if arg == 0 => same_if(axis != 1),
        Op::Conv(_) => (axis == 0).then_some(1),
        Op::Gather(Gather(windows)) if arg == 0 => match args[1].rank() {
            leading @ 1.. if windows.axes.contains(&axis) => Some(axis.min(leading - 1)),
            leading => Some(leading + axis),
        },
        Op::Scatter(Scatter { windows, .. }) if arg > 0 => {
            axis.checked_sub(args[2].rank()).filter(|own| !windows.axes.contains(own))
        }
        Op::Search(_) => same_if(arg == 1),
        _ => same_if(axis < result.rank()),
    };
    own.filter(|&own| result.shape[own] > 1 || shape[axis] == 1)
}

/// Why an operation is better done by each device for itself, where it can call a native kernel.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// XLA can partition it too, so it is not worth a gather.
    Speed,
    /// XLA lacks it, loses digits in it, or would gather it anyway.
    Need,
}

pub(super) fn kernel_reason(op: &Op, first: &Type) -> Option<Reason> {
    match op {
        Op::Unary(unary @ (Unary::Sin | Unary::Cos | Unary::Tan)) => {
            native_function(*unary, first).map(|_| Reason::Speed)
        }
        Op::Unary(unary) if is_better_flat(*unary, first) => Some(Reason::Speed),
        Op::Unary(unary) => native_function(*unary, first).map(|_| Reason::Need),
        Op::Softmax(_) => Some(Reason::Speed),
        Op::Scatter(_) => first.shape.iter().any(|&length| length > i32::MAX as usize).then_some(Reason::Need),
        Op::Binary(Binary::Polygamma) | Op::Special(_) | Op::Sort(_) | Op::Cumulate(_) | Op::Fft(_) => {
            Some(Reason::Need)
        }
        _ => stack_axes(op, first).map(|_| Reason::Need),
    }
}

/// Whether such an operation treats each entry of this axis by itself.
pub(super) fn is_independent(op: &Op, first: &Type, axis: usize) -> bool {
    match op {
        Op::Softmax(_) | Op::Sort(_) => axis + 1 < first.rank(),
        Op::Scatter(_) => false,
        Op::Cumulate(cumulate) => axis != cumulate.axis,
        Op::Fft(fft) => axis != fft.axis && axis + 1 < first.rank(),
        _ => stack_axes(op, first).is_none_or(|stacked| axis < stacked),
    }
}

/// If a gather or a scatter keeps each entry of this axis to itself, as `take_along` does: the argument that says so.
pub(super) fn counter_along(graph: &Graph, node: &Node, axis: usize) -> Option<usize> {
    let (windows, first_start) = match &node.op {
        Op::Gather(Gather(windows)) => (windows, 1),
        Op::Scatter(Scatter { windows, .. }) => (windows, 2),
        _ => return None,
    };
    let place = windows.axes.iter().position(|&own| own == axis).filter(|&place| windows.sizes[place] == 1)?;
    let counter = node.args[first_start + place];
    let counts = matches!(&graph.producer(counter)?.op, Op::Iota(iota) if iota.axis == axis);
    (counts && graph.ty(counter).shape[axis] == graph.ty(node.args[0]).shape[axis]).then_some(first_start + place)
}
