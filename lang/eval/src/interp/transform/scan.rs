use super::leaves_of;
use super::vmap::ensure_stackable;
use crate::fault::{bail, fault};
use crate::interp::Interp;
use crate::ops::{self};
use crate::stop::Result;
use crate::trace::{Leniency, carried_leaves, trace_function, widen};
use crate::value::{Leaf, Placement, Shell, Skeleton, Value};
use anvl_dtype::{DType, Type};
use anvl_ir::Builder;
use anvl_ir::ops::{Loop, LoopParts};

/// The common length of the first axes.
fn length_of(stacks: &[Value], whole: &Value) -> Result<usize> {
    let lengths: Vec<Option<usize>> = stacks.iter().map(|stack| stack.ty()?.shape.first().copied()).collect();
    match lengths.first() {
        Some(&Some(length)) if lengths.iter().all(|other| *other == Some(length)) => Ok(length),
        _ => {
            Err(fault!(Shape, "`scan` needs arrays whose first axes have one length, not {}", whole.describe()).into())
        }
    }
}

impl Interp {
    pub fn scan(&mut self, function: &Value, init: Value, xs: Value, reverse: bool) -> Result<Value> {
        let (init, xs, mut stacks) = (self.tracer.settle(init)?, self.tracer.settle(xs)?, Vec::new());
        let entries = Skeleton::of_data(&xs, &mut stacks);
        let length = length_of(&stacks, &xs)?;
        let entry_types: Vec<Leaf> = leaves_of(&stacks)
            .iter()
            .map(|stack| Leaf::Array(Type::new(stack.ty().dtype, &stack.ty().shape[1..])))
            .collect();
        let mut carry = Skeleton::of(&init, &mut Vec::new(), &mut |_| true);
        let (traced, collected) = loop {
            let carried = carry.leaves();
            let (traced, (wider, collected)) =
                trace_function(self, &[&carried[..], &entry_types].concat(), self.tracer.around(), |this, values| {
                    this.tracer.meet(&[init.clone(), xs.clone()], &Placement::Unplaced)?;
                    let mut values = values.into_iter();
                    let arguments = [carry.fill(&mut values)?, entries.fill(&mut values)?];
                    let returned = this.apply(function, arguments).and_then(|returned| this.tracer.settle(returned))?;
                    let Some([next, entry]) = returned.as_tuple() else {
                        return Err(fault!(
                            Type,
                            "the function of `scan` must return (carry, y), not {}",
                            returned.describe()
                        )
                        .hint("return `(carry, none)` to collect nothing")
                        .into());
                    };
                    let Some(wider) = widen(&carry, next, Leniency::Converting) else {
                        bail!(
                            Type,
                            "the carry of `scan` must keep its type, but {} becomes {}",
                            carry.describe(),
                            next.describe()
                        );
                    };
                    ensure_stackable(entry)?;
                    let (entry, mut outputs) = (entry.map_data(&mut |leaf| this.stackable(leaf))?, Vec::new());
                    if wider == carry {
                        outputs = this.at_carried_types(&carry, next)?;
                    }
                    let collected = Skeleton::of_data(&entry, &mut outputs);
                    Ok((outputs, (wider, collected)))
                })?;
            if wider == carry {
                break (traced, collected);
            }
            carry = wider;
        };

        let (firsts, carried) = (self.at_carried_types(&carry, &init)?, carry.leaves());
        let stacked =
            |entry: &Leaf| Leaf::Array(Type::new(entry.ty().dtype, &[&[length], &entry.ty().shape[..]].concat()));
        let leaves: Vec<Leaf> = carried.iter().cloned().chain(collected.leaves().iter().map(stacked)).collect();
        let site = Some(self.tracer.loop_site(0));
        let values = self.tracer.append(&[firsts, stacks].concat(), &traced.captured, &leaves, |builder, given| {
            let (carry, rest) = given.split_at(carried.len());
            let (stacks, constants) = rest.split_at(entry_types.len());
            let args = LoopParts {
                count: builder.scalar(DType::I64, length),
                constants: constants.to_vec(),
                carry: carry.to_vec(),
                stacks: stacks.to_vec(),
            };
            let body = Builder::new();
            let inside = args.inputs_in(&body);
            let outputs = body.inline(&traced.graph, &[inside.carry, inside.stacks, inside.constants].concat());
            Ok(args.repeat(body.finish(&outputs), &Loop { reverse, site, ..Loop::plain(Some(length)) }).split_off(1))
        })?;
        self.result_from(&Skeleton::Node(Shell::Tuple, vec![carry, collected]), values)
    }

    fn at_carried_types(&mut self, carry: &Skeleton, value: &Value) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        carried_leaves(carry, Some(value), &mut values);
        let convert = |(leaf, value): (Leaf, Value)| match leaf {
            _ if Leaf::of(&value).as_ref() == Some(&leaf) => Ok(value),
            Leaf::Number(kind) => ops::number_as(&mut self.tracer, &value, kind),
            Leaf::Array(ty) => self.tracer.operate(&[], |op| {
                op.term(&value, ty.dtype).and_then(|number| op.array(number.broadcast_to(&ty.shape)))
            }),
        };
        carry.leaves().into_iter().zip(values.into_iter().flatten()).map(convert).collect()
    }
}
