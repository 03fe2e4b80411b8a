//! Which axis of each value is likely to be split.
//!
//! XLA decides that for itself, and is right whatever we guess. But it must be told how each result is to lie, and it
//! cannot split a native kernel. So a split is followed forwards through the graph, and then backwards into the values
//! that are made from nothing: in `shard(erfinv(uniform(n)))`, the `erfinv` learns from the `shard` to work on parts.

use super::axes::{becomes, counter_along, is_independent, kernel_reason};
use super::steer::steered;
use crate::ops::{Cond, Loop, Op, Shard};
use crate::{Builder, Graph, Node, Var};
use anvl_dtype::Type;
use smallvec::SmallVec;
use std::rc::Rc;

/// How an array lies on a set of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    /// It is not there yet, or is made of numbers alone, so it may lie as suits its use.
    Free,
    /// Each device has all of it.
    Whole,
    Along(usize),
}

impl From<Option<usize>> for Spread {
    fn from(axis: Option<usize>) -> Spread {
        axis.map_or(Spread::Whole, Spread::Along)
    }
}

impl Spread {
    pub fn axis(self) -> Option<usize> {
        if let Spread::Along(axis) = self { Some(axis) } else { None }
    }

    /// The first split wins.
    fn or(self, other: Spread) -> Spread {
        match (self, other) {
            (Spread::Along(_), _) | (_, Spread::Free) => self,
            _ => other,
        }
    }

    /// When its axes are numbered otherwise. It is whole if the split one is gone.
    fn renumbered(self, new: impl FnOnce(usize) -> Option<usize>) -> Spread {
        self.axis().map_or(self, |axis| new(axis).into())
    }
}

pub(super) struct Followed {
    /// A [`Shard`] stands before each operation that is to be written for parts, and the others are [`steered`].
    pub graph: Graph,
    pub inputs: Vec<Spread>,
    pub outputs: Vec<Spread>,
}

pub(super) fn followed(graph: &Graph, inputs: &[Spread]) -> Followed {
    let mut spreads = vec![Spread::Free; graph.var_count()];
    let set = |spreads: &mut [Spread], var: Var, spread: Spread| {
        spreads[var.index()] = if graph.ty(var).rank() == 0 { Spread::Free } else { spread };
    };
    graph.inputs.iter().zip(inputs).for_each(|(&var, &spread)| set(&mut spreads, var, spread));
    let of = |spreads: &[Spread], vars: &[Var]| vars.iter().map(|var| spreads[var.index()]).collect::<Vec<_>>();
    let mut ops = Vec::new();
    for node in &graph.nodes {
        let (op, results) = forwards(graph, node, of(&spreads, &node.args));
        node.results().zip(results).for_each(|(var, spread)| set(&mut spreads, var, spread));
        ops.push(op);
    }
    for node in graph.nodes.iter().rev().filter(|node| node.op.subgraphs().is_empty()) {
        backwards(graph, node, &mut spreads);
    }
    let marked = Builder::function(graph.input_types(), |builder, inputs| {
        let mut ops = ops.iter();
        graph.interpret(inputs.iter().copied(), |node, args| {
            let result = node.results().next().map_or(Spread::Free, |var| spreads[var.index()]);
            let op = ops.next().expect("one for each node");
            let works_on_parts = |&axis: &usize| match kernel_reason(op, graph.ty(node.args[0])) {
                Some(_) => is_independent(op, graph.ty(node.args[0]), axis),
                None => counter_along(graph, node, axis).is_some(),
            };
            match result.axis().filter(|axis| !args.is_empty() && works_on_parts(axis)) {
                // The writer learns of a split only from a `Shard`.
                Some(axis) => {
                    builder.push(op.clone(), &[&[args[0].apply(Shard(Some(axis)))], &args[1..]].concat()).to_vec()
                }
                None => steered(builder, op, args, &of(&spreads, &node.args)),
            }
        })
    });
    Followed { graph: marked, inputs: of(&spreads, &graph.inputs), outputs: of(&spreads, &graph.outputs) }
}

fn arg_types<'g>(graph: &'g Graph, node: &Node) -> SmallVec<[&'g Type; 4]> {
    node.args.iter().map(|&var| graph.ty(var)).collect()
}

/// The operation with its sub-graphs followed, and how its results lie.
fn forwards(graph: &Graph, node: &Node, args: Vec<Spread>) -> (Op, Vec<Spread>) {
    let results = match &node.op {
        Op::Loop(repetition) => return through_loop(repetition, &args),
        Op::Cond(cond) => {
            let [first, second] = cond.branches.each_ref().map(|branch| followed(branch, &args[1..]));
            let results = first.outputs.iter().zip(second.outputs).map(|(a, b)| a.or(b)).collect();
            return (Cond { branches: [first.graph, second.graph].map(Rc::new) }.into(), results);
        }
        Op::Shard(Shard(axis)) => vec![(*axis).into()],
        Op::Barrier(_) => args,
        _ if let Some(axis) =
            args.iter().filter_map(|arg| arg.axis()).find(|&axis| counter_along(graph, node, axis).is_some()) =>
        {
            vec![Spread::Along(axis)]
        }
        op => {
            let types = arg_types(graph, node);
            let result = |var: Var| {
                let carried = |(arg, spread): (usize, &Spread)| {
                    spread.renumbered(|axis| becomes(op, &types, graph.ty(var), arg, axis))
                };
                args.iter().enumerate().map(carried).fold(Spread::Free, Spread::or)
            };
            node.results().map(result).collect()
        }
    };
    (node.op.clone(), results)
}

/// The body is followed again for as long as a turn splits more of the carry.
fn through_loop(repetition: &Loop, args: &[Spread]) -> (Op, Vec<Spread>) {
    let mut inside = repetition.parts(args);
    inside.stacks.iter_mut().for_each(|stack| *stack = stack.renumbered(|axis| axis.checked_sub(1)));
    loop {
        let body = followed(&repetition.body, &inside.to_vec());
        let mut splits_more = false;
        for (carried, &given) in inside.carry.iter_mut().zip(&body.outputs) {
            splits_more |= carried.axis() != carried.or(given).axis();
            *carried = carried.or(given);
        }
        if !splits_more {
            let stacks = body.outputs[repetition.carried..].iter().map(|entry| entry.renumbered(|axis| Some(axis + 1)));
            let results = [Spread::Free].into_iter().chain(inside.carry).chain(stacks).collect();
            return (Loop { body: Rc::new(body.graph), ..*repetition }.into(), results);
        }
    }
}

fn backwards(graph: &Graph, node: &Node, spreads: &mut [Spread]) {
    let Some(result) = node.results().next().filter(|_| !matches!(node.op, Op::Barrier(_))) else { return };
    let (Spread::Along(wanted), types) = (spreads[result.index()], arg_types(graph, node)) else { return };
    // Every device needs all the positions in a split array.
    if matches!(node.op, Op::Gather(_)) && spreads[node.args[0].index()].axis().is_some() {
        return;
    }
    for (arg, var) in node.args.iter().enumerate() {
        let leads_there = |&axis: &usize| {
            types[arg].shape[axis] > 1 && becomes(&node.op, &types, graph.ty(result), arg, axis) == Some(wanted)
        };
        if spreads[var.index()] == Spread::Free
            && let Some(axis) = (0..types[arg].rank()).find(leads_there)
        {
            spreads[var.index()] = Spread::Along(axis);
        }
    }
}
