//! Jacobians: one derivative, batched over a basis of the inputs or of the outputs, whichever is smaller.

use super::derivative::Differentiable;
use super::{Wrt, is_float};
use crate::fault::bail;
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::value::{Leaf, Shell, Skeleton, Value};
use anvl_dtype::{DType, Type};
use anvl_ir::transform::{Batched, Batcher, Reversed, jvp, prune, refusal};
use anvl_ir::{Builder, Graph, Term};

/// Each unit vector of the space of all `types`, as a batch for each.
fn basis<'g>(builder: &'g Builder, types: &[Type]) -> (Batcher, Vec<Batched<'g>>) {
    let (size, mut offset) = (types.iter().map(Type::count).fold(0, usize::saturating_add), 0);
    let part = |ty: &Type| {
        let units =
            builder.full(&Type::new(DType::Bool, &[size, ty.count()]), 0).diagonal_offsets().eq(-(offset as i64));
        offset += ty.count();
        Batched::each(units.convert(ty.dtype).reshape(&[&[size], &ty.shape[..]].concat()))
    };
    (Batcher { size, separate_effects: false }, types.iter().map(part).collect())
}

/// The rows of a batch that belong to the `index`th of `types`.
fn rows_of<'g>(batch: Term<'g>, types: &[Type], index: usize) -> Term<'g> {
    let start: usize = types[..index].iter().map(Type::count).sum();
    batch.slice(0, start..start + types[index].count())
}

/// The graph's outputs, and the block for an output and an input, with the output's elements leading.
type Blocks<'g> = (Vec<Term<'g>>, Vec<Vec<Term<'g>>>);

/// From the inputs and their tangents, to the outputs and the tangents of the first `results`.
fn forward_mode(at: &Differentiable, ins: &[Type], results: usize) -> Graph {
    let graph = &at.traced.graph;
    prune(&Builder::function(graph.input_types().chain(ins), |inner, given| {
        let (primals, tangents) = given.split_at(graph.inputs.len());
        let outputs = jvp(inner, graph, &at.duals(primals, tangents));
        let tangents = outputs[..results].iter().map(|dual| dual.tangent_or_zero());
        outputs.iter().map(|dual| dual.primal).chain(tangents).collect()
    }))
}

fn by_columns<'g>(
    builder: &'g Builder,
    forward: &Graph,
    inputs: &[Term<'g>],
    count: usize,
    ins: &[Type],
) -> Blocks<'g> {
    let (batcher, units) = basis(builder, ins);
    let mut outputs =
        batcher.run(builder, forward, &inputs.iter().copied().map(Batched::shared).chain(units).collect::<Vec<_>>());
    let blocks = |batch: Batched<'g>| {
        (0..ins.len())
            .map(|input| rows_of(batch.with_axis(batcher.size), ins, input))
            .map(|rows| rows.move_axis(0, rows.rank() - 1))
            .collect()
    };
    let blocks = outputs.split_off(count).into_iter().map(blocks).collect();
    (
        outputs
            .iter()
            .map(|output| if output.batched { output.term.slice(0, 0..1).remove_axis(0) } else { output.term })
            .collect(),
        blocks,
    )
}

fn by_rows<'g>(
    builder: &'g Builder,
    reversed: &Reversed,
    inputs: &[Term<'g>],
    count: usize,
    outs: &[Type],
) -> Blocks<'g> {
    let mut outputs = builder.inline(&reversed.forward, inputs);
    let (batcher, units) = basis(builder, outs);
    let given: Vec<Batched> = outputs.split_off(count).into_iter().map(Batched::shared).chain(units).collect();
    let gradients = batcher.run(builder, &reversed.backward, &given);
    let blocks = |output| gradients.iter().map(|batch| rows_of(batch.with_axis(batcher.size), outs, output)).collect();
    (outputs, (0..outs.len()).map(blocks).collect())
}

fn replace_leaves(skeleton: &Skeleton, change: &impl Fn(&Leaf) -> Skeleton) -> Skeleton {
    match skeleton {
        Skeleton::Leaf(leaf) => change(leaf),
        Skeleton::Node(shell, parts) => {
            Skeleton::Node(shell.clone(), parts.iter().map(|part| replace_leaves(part, change)).collect())
        }
        fixed => fixed.clone(),
    }
}

fn block_leaf(output: &Leaf, input: &Leaf) -> Leaf {
    let shape = [&output.ty().shape[..], &input.ty().shape[..]].concat();
    match (output, input) {
        (_, Leaf::Array(ty)) | (Leaf::Array(ty), _) => Leaf::Array(Type::new(ty.dtype, &shape)),
        _ => output.clone(),
    }
}

impl Interp {
    pub(super) fn jacobian(
        &mut self,
        function: &Value,
        arguments: Arguments,
        wrt: &Wrt,
        has_aux: bool,
    ) -> Result<Value> {
        let at = self.differentiable_in(function, arguments, wrt, has_aux)?;
        let outputs = at.result.leaves();
        if !outputs.iter().all(is_float) || (outputs.is_empty() && !matches!(at.result, Skeleton::Node(..))) {
            bail!(Type, "`jacobian` needs a function whose results are floats, not {}", at.result.describe());
        }
        if outputs.iter().chain(&at.primals.leaves()).any(|leaf| leaf.ty().dtype.is_complex()) {
            bail!(
                Type,
                "`jacobian` needs real arguments and results; take complex ones apart with `real` and `imag`, or use `jvp`"
            );
        }
        let primals = match &at.primals {
            Skeleton::Node(_, only) if !wrt.is_tuple => &only[0],
            all => all,
        };
        let jacobian = replace_leaves(&at.result, &|output| {
            replace_leaves(primals, &|input| Skeleton::Leaf(block_leaf(output, input)))
        });
        let blocks = jacobian.leaves();
        blocks.iter().try_for_each(|block| crate::value::ensure_rank(block.ty().rank()))?;
        let result = if has_aux { Skeleton::Node(Shell::Tuple, vec![jacobian, at.aux.clone()]) } else { jacobian };

        let [ins, outs] = [primals.leaves(), outputs].map(|leaves| leaves.iter().map(Leaf::ty).collect::<Vec<_>>());
        let size = |types: &[Type]| types.iter().map(Type::count).fold(0, usize::saturating_add);
        // Either mode serves if the cheaper one cannot pass.
        let forward = forward_mode(&at, &ins, outs.len());
        let reversed = (size(&outs) < size(&ins) || size(&ins) == 0 || refusal(&forward).is_some())
            .then(|| at.reversed(&mut self.tracer))
            .transpose()?
            .filter(|reversed| refusal(&reversed.backward).is_none());
        let count = at.traced.graph.outputs.len();
        let leaves = self.tracer.append(&at.inputs, &at.traced.captured, &result.leaves(), |builder, inputs| {
            let (outputs, found) = match &reversed {
                Some(reversed) => by_rows(builder, reversed, inputs, count, &outs),
                None => by_columns(builder, &forward, inputs, count, &ins),
            };
            let shaped = found
                .into_iter()
                .flatten()
                .zip(&blocks)
                .map(|(block, leaf)| block.reshape(&leaf.ty().shape).convert(leaf.ty().dtype));
            Ok(shaped.chain(outputs[outs.len()..].iter().copied()).collect())
        })?;
        self.result_from(&result, leaves)
    }
}
