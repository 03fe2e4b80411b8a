use crate::fault::{self, bail, fault};
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::trace::trace_function;
use crate::value::{Leaf, Placement, Shell, Skeleton, Value};
use crate::wording::counted;
use anvl_dtype::Type;
use anvl_ir::transform::{Batched, Batcher};

/// An axis for each array of a tree; one entry stands for all of a subtree.
#[derive(PartialEq)]
pub(crate) enum Axes {
    All(Option<i64>),
    Parts(Shell, Vec<Axes>),
}

impl Axes {
    /// Takes out the numbers and arrays that get an axis, into `found`.
    fn take(&self, value: &Value, found: &mut Vec<(Value, Option<i64>)>, keeps_unmapped: bool) -> Result<Skeleton> {
        let Axes::Parts(shell, axes) = self else {
            let (axis, mut leaves) = (if let Axes::All(axis) = self { *axis } else { None }, Vec::new());
            let skeleton = match axis {
                Some(_) => Skeleton::of_data(value, &mut leaves),
                None if keeps_unmapped => Skeleton::Fixed(value.clone()),
                None => Skeleton::of_traced(value, &mut leaves),
            };
            found.extend(leaves.into_iter().map(|leaf| (leaf, axis)));
            return Ok(skeleton);
        };
        let (Value::Tree(tree), Some(_)) = (value, value.parts_like(shell, axes.len())) else {
            bail!(Type, "the axes given to `vmap` are not built as {} is", value.describe());
        };
        let part = |(index, part): (usize, &Value)| {
            let position = if let (Shell::Record(keys), Some(own)) = (shell, value.keys()) {
                keys.get_index_of(&own[index])
            } else {
                None
            };
            axes[position.unwrap_or(index)].take(part, found, keeps_unmapped)
        };
        Ok(Skeleton::Node(tree.shell.clone(), tree.parts.iter().enumerate().map(part).collect::<Result<_>>()?))
    }
}

fn resolved(axis: i64, rank: usize, of: &Type) -> Result<usize> {
    let position = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank);
    Ok(position.ok_or_else(|| fault!(Shape, "`vmap` cannot use axis {axis} of {of}"))?)
}

impl Interp {
    /// Numbers that are about to be stacked take the default dtypes.
    pub(super) fn stackable(&mut self, value: &Value) -> Result<Value> {
        value.number_kind().map_or_else(
            || Ok(value.clone()),
            |kind| self.tracer.make_array(value, self.tracer.defaults().of(kind), &Placement::Unplaced),
        )
    }

    pub(super) fn vmap(
        &mut self,
        function: &Value,
        arguments: Arguments,
        in_axes: &Axes,
        out_axes: &Axes,
    ) -> Result<Value> {
        let (positional, mut mapped) = (arguments.positional(), Vec::new());
        if matches!(in_axes, Axes::Parts(Shell::Tuple, axes) if axes.len() != positional) {
            bail!(
                Type,
                "`in_axes` must have an entry for each argument, and this call has {}",
                counted(positional, "argument", "arguments")
            );
        }
        let mut skeletons = Vec::new();
        for (position, value) in arguments.values.iter().enumerate() {
            skeletons.push(
                match in_axes {
                    _ if position >= positional => &Axes::All(Some(0)),
                    Axes::Parts(Shell::Tuple, each) => &each[position],
                    all => all,
                }
                .take(value, &mut mapped, true)?,
            );
        }
        let (mut axes, mut elements, mut size) = (Vec::new(), Vec::new(), None);
        for (value, axis) in &mapped {
            let Value::Array(array) = value else {
                return Err(fault!(Shape, "`vmap` cannot map over the number {}", value.brief())
                    .hint("give it `none` in `in_axes`, as in `in_axes=(0, none)`")
                    .into());
            };
            let mut element = array.ty().clone();
            axes.push(resolved(axis.unwrap_or(0), element.rank(), array.ty())?);
            let length = element.shape.remove(axes[axes.len() - 1]);
            let (first, first_type) = *size.get_or_insert((length, array.ty()));
            if length != first {
                bail!(
                    Shape,
                    "`vmap` needs one length on all mapped axes, but {first_type} has {first} and {} has {length}",
                    array.ty()
                );
            }
            elements.push(Leaf::Array(element));
        }
        let Some((size, _)) = size else { bail!(Value, "`vmap` needs at least one array to map over") };
        let inputs: Vec<Value> = mapped.iter().map(|(value, _)| value.clone()).collect();

        let around = self.tracer.around().and_vmap(size);
        let (traced, (result, placements)) = trace_function(self, &elements, around, |this, values| {
            this.tracer.meet(&inputs, &Placement::Unplaced)?;
            let mut values = values.into_iter();
            let values = skeletons.iter().map(|skeleton| skeleton.fill(&mut values)).collect::<fault::Result<_>>()?;
            let returned =
                this.call(function, Arguments { values, names: arguments.names.clone(), variables: Vec::new() })?;
            let (returned, mut found) = (this.tracer.settle(returned)?, Vec::new());
            ensure_stackable(&returned)?;
            let result = out_axes.take(&returned, &mut found, false)?;
            let outputs =
                found.iter().map(|(leaf, axis)| if axis.is_some() { this.stackable(leaf) } else { Ok(leaf.clone()) });
            let outputs = outputs.collect::<Result<Vec<_>>>()?;
            let placements: Vec<_> =
                outputs.iter().filter_map(Leaf::of).zip(found.iter().map(|(_, axis)| *axis)).collect();
            Ok((outputs, (result, placements)))
        })?;
        let (mut leaves, mut targets) = (Vec::new(), Vec::new());
        for (leaf, axis) in placements {
            let mut ty = leaf.ty();
            let target = axis.map(|axis| resolved(axis, ty.rank() + 1, &ty)).transpose()?;
            if let Some(axis) = target {
                ty.shape.insert(axis, size);
            }
            crate::value::ensure_rank(ty.rank())?;
            leaves.push(if target.is_some() { Leaf::Array(ty) } else { leaf });
            targets.push(target);
        }
        let values = self.tracer.append(&inputs, &traced.captured, &leaves, |builder, given| {
            let batched = |(index, &term): (usize, &_)| {
                axes.get(index).map_or(Batched::shared(term), |&axis| Batched::each(term.move_axis(axis, 0)))
            };
            let outputs = Batcher { size, separate_effects: true }.run(
                builder,
                &traced.graph,
                &given.iter().enumerate().map(batched).collect::<Vec<_>>(),
            );
            let placed = outputs.into_iter().zip(&targets).map(|(output, target)| match target {
                Some(axis) => Ok(output.with_axis(size).move_axis(0, *axis)),
                None if output.batched => {
                    bail!(Value, "a result with `none` in `out_axes` differs between the elements")
                }
                None => Ok(output.term),
            });
            placed.collect()
        })?;
        self.result_from(&result, values)
    }
}

/// Only numbers and arrays in records and tuples can differ from one element to the next.
pub(super) fn ensure_stackable(value: &Value) -> Result<()> {
    match value {
        _ if value.is_data() => value.parts().iter().try_for_each(ensure_stackable),
        Value::Tree(_) if !value.is_computed() => {
            bail!(Type, "a {} that depends on the elements cannot be stacked", value.describe())
        }
        _ => Ok(()),
    }
}
