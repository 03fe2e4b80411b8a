//! What an instruction asks of the other devices.

use super::field;
use super::message::{Message, unreadable};
use crate::Result;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reducer {
    Add,
    Multiply,
    Maximum,
    Minimum,
    And,
    Or,
}

/// Devices go by their places in the set. Each is in one group, and deals only with that.
type Groups = Vec<Vec<usize>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Collective {
    AllReduce(Groups, Reducer),
    /// In memory the operand is so many rows, and each row of the result has one from every member.
    AllGather(Groups, usize),
    /// It has an operand and a result for each member.
    AllToAll(Groups),
    /// Sources and targets. One that is no target gets zeros.
    Permute(Vec<(usize, usize)>),
    /// Gives the device's own place.
    Place,
    /// Gives its first operand, once the others are ready.
    Fence,
}

fn indices(message: &Message, tag: u32) -> Vec<usize> {
    message.numbers(tag).into_iter().map(|number| number as usize).collect()
}

/// The numbers up to the product of `shape`, laid out in it and then read with its axes in `order`.
fn transposed_count(shape: &[usize], order: &[usize]) -> Vec<usize> {
    order.iter().fold(vec![0], |counted, &axis| {
        let stride: usize = shape[axis + 1..].iter().product();
        counted.into_iter().flat_map(|start| (0..shape[axis]).map(move |step| start + step * stride)).collect()
    })
}

fn groups(instruction: &Message, devices: usize) -> Result<Groups> {
    let list = instruction.message(field::DEVICE_LIST)?;
    let listed = [instruction.messages(field::REPLICA_GROUPS)?, list.messages(field::LISTED_GROUPS)?].concat();
    let counted = list.message(field::COUNTED_GROUPS)?;
    // Otherwise its groups are of replicas, of which there is one.
    let names_devices =
        instruction.number(field::HAS_GLOBAL_IDS) == 1 || instruction.text(field::OPCODE) == "all-to-all";
    Ok(match counted.number(field::GROUP_SIZE) as usize {
        size @ 1.. if names_devices => {
            let count =
                transposed_count(&indices(&counted, field::COUNT_SHAPE), &indices(&counted, field::COUNT_ORDER));
            count.chunks(size).map(<[usize]>::to_vec).collect()
        }
        _ if names_devices && !listed.is_empty() => listed.iter().map(|group| indices(group, field::MEMBERS)).collect(),
        _ => vec![(0..devices).collect()],
    })
}

fn reducer(computation: &Message) -> Result<Reducer> {
    let mut reducers = Vec::new();
    for instruction in computation.messages(field::INSTRUCTIONS)? {
        reducers.push(match instruction.text(field::OPCODE) {
            "parameter" | "convert" => continue,
            "add" => Reducer::Add,
            "multiply" => Reducer::Multiply,
            "maximum" => Reducer::Maximum,
            "minimum" => Reducer::Minimum,
            "and" => Reducer::And,
            "or" => Reducer::Or,
            other => return Err(unreadable(format!("an all-reduce does `{other}`"))),
        });
    }
    if let [only] = reducers[..] { Ok(only) } else { Err(unreadable("an all-reduce has several steps")) }
}

/// The product of the lengths of the axes that lie further apart in memory than the gathered one.
fn rows(all_gather: &Message) -> Result<usize> {
    let (shape, axis) = (all_gather.message(field::SHAPE)?, all_gather.number(field::AXES) as usize);
    let (lengths, order) =
        (indices(&shape, field::LENGTHS), indices(&shape.message(field::LAYOUT)?, field::MINOR_TO_MAJOR));
    Ok(order.iter().rev().take_while(|&&other| other != axis).map(|&other| lengths[other]).product())
}

impl Collective {
    /// `None` for an instruction that one device does by itself.
    pub(super) fn of(instruction: &Message, computations: &[Message], devices: usize) -> Result<Option<Collective>> {
        let (opcode, operands) = (instruction.text(field::OPCODE), instruction.numbers(field::OPERANDS).len());
        Ok(Some(match opcode {
            "all-reduce" => {
                let is_called =
                    |other: &&Message| other.number(field::COMPUTATION_ID) == instruction.number(field::CALLED);
                let called = computations.iter().find(is_called).ok_or_else(|| unreadable("a reducer is missing"))?;
                Collective::AllReduce(groups(instruction, devices)?, reducer(called)?)
            }
            "all-gather" if operands == 1 => Collective::AllGather(groups(instruction, devices)?, rows(instruction)?),
            "all-to-all" if instruction.numbers(field::AXES).is_empty() => {
                Collective::AllToAll(groups(instruction, devices)?)
            }
            "collective-permute" if operands == 1 => {
                let pair = |pair: &Message| (pair.number(field::SOURCE) as usize, pair.number(field::TARGET) as usize);
                Collective::Permute(instruction.messages(field::PAIRS)?.iter().map(pair).collect())
            }
            "partition-id" => Collective::Place,
            _ if ["all-", "collective-", "reduce-scatter"].iter().any(|kind| opcode.contains(kind)) => {
                return Err(unreadable(format!("it has a form of `{opcode}` that ranks cannot do")));
            }
            _ => return Ok(None),
        }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_is_read_along_its_transposed_axes() {
        assert_eq!(super::transposed_count(&[2, 3], &[1, 0]), [0, 3, 1, 4, 2, 5]);
        assert_eq!(super::transposed_count(&[4], &[0]), [0, 1, 2, 3]);
    }
}
