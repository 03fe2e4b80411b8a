//! Modules for a set of devices. They keep whole shapes, and XLA's partitioner gives each device its share of the work.
//!
//! The partitioner wants arguments and results that divide evenly, so those are padded. It cannot look into a call of
//! the host, so each stands in a *manual* region, which is written for one device's parts.

mod axes;
mod effects;
mod product;
mod spread;
mod steer;

pub use spread::Spread;

use super::writer::{TensorType, joined, types_of};
use super::{Ssa, Writer};
use crate::ops::{Op, Primitive};
use crate::{Graph, Node};
use anvl_dtype::{DType, Shape, Type};
use axes::Reason;
use std::slice::from_ref;

pub struct Partitioning {
    pub devices: usize,
    /// They have too few cores for each to use several.
    pub is_crowded: bool,
    pub inputs: Vec<Spread>,
    /// The shapes and axes of split arrays. A result that is made from nothing, as by `zeros_like`, lies as they do.
    pub models: Vec<(Shape, usize)>,
}

/// The axis along which each input and output is split.
#[derive(Clone, Default)]
pub struct Axes {
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<Option<usize>>,
}

impl Partitioning {
    pub(super) fn of_graph(&self, graph: &Graph) -> (Graph, Axes) {
        let followed = spread::followed(graph, &self.inputs);
        let output = |(spread, ty): (&Spread, &Type)| match spread {
            Spread::Free => self.models.iter().find(|(shape, _)| *shape == ty.shape).map(|(_, axis)| *axis),
            known => known.axis(),
        };
        let outputs = followed.outputs.iter().zip(graph.output_types()).map(output).collect();
        (followed.graph, Axes { inputs: followed.inputs.iter().map(|spread| spread.axis()).collect(), outputs })
    }
}

impl Axes {
    /// A buffer can be reused only for a result that lies as it does, so some inputs get another result, or none.
    pub(super) fn fitting(&self, graph: &Graph, aliases: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let fits = |&(input, output): &(usize, usize)| {
            self.inputs[input] == self.outputs[output]
                && graph.ty(graph.inputs[input]) == graph.ty(graph.outputs[output])
        };
        let (mut kept, unfit): (Vec<_>, Vec<_>) = aliases.iter().copied().partition(fits);
        for (input, _) in unfit {
            let is_free = |output: &usize| kept.iter().all(|(_, taken)| taken != output);
            kept.extend((0..self.outputs.len()).filter(is_free).map(|output| (input, output)).find(fits));
        }
        kept
    }
}

/// `<@mesh, [{"d"}, {}]>`
pub(super) fn sharding(ty: &Type, axis: Option<usize>) -> String {
    let split = axis.filter(|_| ty.count() > 0);
    format!("<@mesh, [{}]>", joined((0..ty.rank()).map(|own| if Some(own) == split { "{\"d\"}" } else { "{}" })))
}

pub(super) fn along(values: &[Ssa], axis: Option<usize>) -> Vec<(Ssa, Option<usize>)> {
    values.iter().map(|value| (value.clone(), axis)).collect()
}

impl Writer {
    /// Whether what is being written has whole shapes, and is yet to be shared out.
    pub fn is_partitioned(&self) -> bool {
        self.devices > 1 && !self.is_manual
    }

    /// The parts of all devices, end to end.
    pub(super) fn padded_type(&self, ty: &Type, axis: Option<usize>) -> Type {
        let mut padded = ty.part(axis, self.devices);
        if let Some(axis) = axis.filter(|_| ty.count() > 0) {
            padded.shape[axis] *= self.devices;
        }
        padded
    }

    pub(super) fn padded(&mut self, x: &Ssa, axis: Option<usize>) -> Ssa {
        let padded = self.padded_type(&x.ty, axis);
        let Some(axis) = axis.filter(|_| padded != x.ty) else { return x.clone() };
        let x = self.sharded(x, Some(axis));
        self.compose(&[x], |_, x| vec![x[0].pad(axis, 0, padded.shape[axis] - x[0].shape()[axis])]).remove(0)
    }

    pub(super) fn unpadded(&mut self, x: &Ssa, ty: &Type, axis: Option<usize>) -> Ssa {
        let Some(axis) = axis.filter(|_| *ty != x.ty) else { return x.clone() };
        let cut = self.compose(from_ref(x), |_, x| vec![x[0].slice(axis, 0..ty.shape[axis])]);
        self.sharded(&cut[0], Some(axis))
    }

    pub fn sharded(&mut self, x: &Ssa, axis: Option<usize>) -> Ssa {
        if !self.is_partitioned() || x.ty.count() == 0 {
            return x.clone();
        }
        let text = format!("sdy.sharding_constraint {x} {} : {}", sharding(&x.ty, axis), TensorType(&x.ty));
        let result = self.assign(from_ref(&x.ty), format_args!("{text}")).remove(0);
        self.splits.extend(axis.map(|axis| (result.id, axis)));
        result
    }

    /// A manual region. `body` gets one device's part of each argument, and the types of its parts of the results.
    pub(super) fn on_each_device(
        &mut self,
        args: &[(Ssa, Option<usize>)],
        (results, result_axis): (&[Type], Option<usize>),
        body: impl FnOnce(&mut Writer, &[Ssa], &[Type]) -> Vec<Ssa>,
    ) -> Vec<Ssa> {
        // A region sees nothing from outside, so the token goes in as a last argument.
        let mut given: Vec<(Ssa, Option<usize>)> =
            args.iter().map(|(x, axis)| (self.padded(x, *axis), *axis)).collect();
        given.extend(self.poll_token.clone().map(|token| (token, None)));
        let parts: Vec<Ssa> = given.iter().map(|(x, axis)| self.parameter(&x.ty.part(*axis, self.devices))).collect();
        let part_types: Vec<Type> = results.iter().map(|ty| ty.part(result_axis, self.devices)).collect();
        let outer_token = std::mem::replace(&mut self.poll_token, parts.last().cloned());
        self.polls = true;
        self.is_manual = true;
        let block = self.block("sdy.return", |writer| body(writer, &parts[..args.len()], &part_types));
        self.is_manual = false;
        self.poll_token = outer_token;

        let wholes: Vec<Type> = results.iter().map(|ty| self.padded_type(ty, result_axis)).collect();
        let operands: Vec<Ssa> = given.iter().map(|(x, _)| x.clone()).collect();
        let text = format!(
            "sdy.manual_computation({}) in_shardings=[{}] out_shardings=[{}] manual_axes={{\"d\"}} ({}) {block} : ({}) -> ({})",
            joined(&operands),
            joined(given.iter().map(|(x, axis)| sharding(&x.ty, *axis))),
            joined(wholes.iter().map(|ty| sharding(ty, result_axis))),
            joined(parts.iter().map(Ssa::declaration)),
            types_of(&operands),
            joined(wholes.iter().map(TensorType)),
        );
        let made = self.assign(&wholes, format_args!("{text}"));
        made.iter().zip(results).map(|(x, ty)| self.unpadded(x, ty, result_axis)).collect()
    }

    /// Most are left to the partitioner. One that may call a kernel works on parts if its first argument is known to be
    /// split, and else on the whole.
    pub(super) fn partitioned_primitive(
        &mut self,
        (graph, node): (&Graph, &Node),
        primitive: &dyn Primitive,
        args: &[Ssa],
        results: &[Type],
    ) -> Vec<Ssa> {
        let Some(first) = args.first() else { return primitive.lower(self, args, results) };
        let is_empty = args.iter().map(|arg| &arg.ty).chain(results).any(|ty| ty.count() == 0);
        let (reason, split) = (axes::kernel_reason(&node.op, &first.ty), self.splits.get(&first.id).copied());
        let counter = split.and_then(|axis| axes::counter_along(graph, node, axis));
        let is_local =
            |&axis: &usize| counter.is_some() || (reason.is_some() && axes::is_independent(&node.op, &first.ty, axis));
        let axis = split.filter(|axis| !is_empty && is_local(axis));
        if axis.is_some() || reason == Some(Reason::Need) {
            return self.on_each_device(&along(args, axis), (results, axis), |writer, args, results| {
                let mut args = args.to_vec();
                // Each part counts its entries from zero.
                if let Some((counter, axis)) = counter.zip(axis) {
                    args[counter] = writer.compose(&[], |g, _| vec![g.iota(args[counter].ty.clone(), axis)]).remove(0);
                }
                primitive.lower(writer, &args, results)
            });
        }
        if let Op::MatMul(product) = &node.op
            && let Some(result) = self.product_of_parts(product, args, &results[0])
        {
            return result;
        }
        // The partitioner aborts when it pads a scatter's positions, unless they are i32.
        if matches!(node.op, Op::Scatter(_)) {
            let starts = self.compose(&args[2..], |_, x| x.iter().map(|start| start.convert(DType::I32)).collect());
            return primitive.lower(self, &[&args[..2], &starts].concat(), results);
        }
        primitive.lower(self, args, results)
    }
}
