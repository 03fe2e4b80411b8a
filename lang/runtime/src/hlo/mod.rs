//! What XLA's partitioner made of a module.

mod collective;
mod field;
mod message;
mod relink;

pub(crate) use collective::{Collective, Reducer};
pub(crate) use relink::for_one_rank;

use crate::Result;
use crate::pjrt_api::dtype_of_foreign;
use anvl_dtype::Type;
use message::{Message, unreadable};

fn array_type(shape: &Message) -> Result<Type> {
    let dtype = dtype_of_foreign(shape.number(field::ELEMENT_TYPE) as u32).ok_or_else(|| unreadable("an odd dtype"))?;
    Ok(Type { dtype, shape: shape.numbers(field::LENGTHS).into_iter().map(|length| length as usize).collect() })
}

/// The bytes of the largest array that is put together on each device.
pub(crate) fn largest_gather(optimized: &[u8]) -> Result<usize> {
    let mut largest = 0;
    for computation in Message::parse(optimized)?.message(field::MODULE)?.messages(field::COMPUTATIONS)? {
        for instruction in computation.messages(field::INSTRUCTIONS)? {
            if instruction.text(field::OPCODE) == "all-gather" {
                largest = array_type(&instruction.message(field::SHAPE)?).map_or(0, |ty| ty.bytes()).max(largest);
            }
        }
    }
    Ok(largest)
}
