//! Forms of an operation that keep the partitioner from gathering an array, where we know how its arguments lie.

use super::Spread;
use crate::ops::{Gather, Op, Scatter, Shard, Windows};
use crate::{Builder, Term};
use anvl_dtype::Type;

pub(super) fn steered<'g>(builder: &'g Builder, op: &Op, args: &[Term<'g>], spreads: &[Spread]) -> Vec<Term<'g>> {
    let mut args = args.to_vec();
    match (op, spreads.first()) {
        (Op::Gather(Gather(windows)), Some(&Spread::Along(axis)))
            if let Some((points, starts)) = as_points(windows, &args[1..], axis) =>
        {
            return vec![args[0].gather(&points, &starts).remove_axis(1 + axis).move_axis(0, axis)];
        }
        (Op::Scatter(Scatter { windows, adds }), Some(&Spread::Along(axis)))
            if let Some((points, starts)) = as_points(windows, &args[2..], axis) =>
        {
            return vec![args[0].scatter(&points, &starts, args[1].move_axis(axis, 0).insert_axis(1 + axis), *adds)];
        }
        // Each device looks for all the positions, so they had better not be split to suit the result.
        (Op::Gather(Gather(windows)), Some(Spread::Along(axis)))
            if windows.axes[..] == [*axis] && spreads[1].axis().is_none() =>
        {
            args[1] = args[1].apply(Shard(None));
        }
        // The writer learns of a split only from a `Shard`, and needs it to multiply parts.
        (Op::MatMul(_), _) => {
            let split = args.iter_mut().zip(spreads).filter_map(|(arg, spread)| Some((arg, spread.axis()?)));
            split.for_each(|(arg, axis)| *arg = arg.apply(Shard(Some(axis))));
        }
        // A turn's entry would be gathered with all of its stack, each time.
        (Op::Loop(repetition), ..) => {
            let stacks = args.iter_mut().zip(spreads).skip(1 + repetition.constants + repetition.carried);
            stacks
                .filter(|(_, spread)| **spread == Spread::Along(0))
                .for_each(|(stack, _)| *stack = stack.apply(Shard(None)));
        }
        _ => {}
    }
    builder.push(op.clone(), &args).to_vec()
}

/// One window that moves along `axis`, as a stack of its entries. XLA gathers the whole array to cut a window out of it,
/// but asks each device for the entries that it has.
fn as_points<'g>(windows: &Windows, starts: &[Term<'g>], axis: usize) -> Option<(Windows, Vec<Term<'g>>)> {
    let moving = windows.axes.iter().position(|&own| own == axis).filter(|_| starts[0].rank() == 0)?;
    let (mut points, size) = (windows.clone(), windows.sizes[moving]);
    let mut starts: Vec<Term> = starts.iter().map(|start| start.broadcast_to(&[size])).collect();
    let entries = starts[moving] + starts[moving].builder.iota(Type::new(starts[moving].dtype(), &[size]), 0);
    points.sizes[moving] = 1;
    starts[moving] = entries.apply(Shard(None));
    Some((points, starts))
}
