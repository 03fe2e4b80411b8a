//! From a partitioned module to the one that each rank runs by itself. The plugin's own collectives reach only the devices
//! of one process, so each becomes a call of the host.
//!
//! Such a call waits for the other ranks, so all must make them in one order, and XLA keeps only the order that data
//! forces. So each call takes the one before as a further operand. A loop or a branch that holds calls is one link of
//! that chain: the next link takes its result, and its counter or its condition comes through a fence that waits for the
//! link before.

use super::message::{Message, unreadable};
use super::{Collective, field};
use crate::Result;
use anvl_routine::{Routine, TARGET};
use rustc_hash::FxHashSet;

/// The upper half of an instruction's id may be that of its computation.
const OWN_PART: u64 = u32::MAX as u64;

/// A `HloModuleProto`, and what its calls of [`Routine::Exchange`] stand for.
pub(crate) fn for_one_rank(optimized: &[u8], devices: usize) -> Result<(Vec<u8>, Vec<Collective>)> {
    let module = Message::parse(optimized)?.message(field::MODULE)?;
    let computations = module.messages(field::COMPUTATIONS)?;
    let bodies = computations.iter().map(|body| body.messages(field::INSTRUCTIONS)).collect::<Result<Vec<_>>>()?;
    let last_id =
        bodies.iter().flatten().map(|instruction| instruction.number(field::ID) & OWN_PART).max().unwrap_or(0);
    let mut linker = Linker { last_id, ..Linker::default() };
    let mut relinked = Vec::new();
    // A computation comes after those that it calls.
    for (computation, body) in computations.iter().zip(bodies) {
        for instruction in body {
            let collective = Collective::of(&instruction, &computations, devices)?;
            linker.add(instruction.retaining(|tag| tag != field::SHARDING), collective)?;
        }
        if linker.last_link.take().is_some() {
            linker.linked.insert(computation.number(field::COMPUTATION_ID));
        }
        relinked.push(computation.clone().with_messages(field::INSTRUCTIONS, &std::mem::take(&mut linker.body)));
    }
    let module =
        module.retaining(|tag| ![field::SCHEDULE, field::OUTPUT_SHARDING, field::PARAMETER_SHARDINGS].contains(&tag));
    Ok((module.with_messages(field::COMPUTATIONS, &relinked).encoded(), linker.collectives))
}

#[derive(Default)]
struct Linker {
    collectives: Vec<Collective>,
    /// The computations that hold a link.
    linked: FxHashSet<u64>,
    last_id: u64,
    /// Of the computation that is being written.
    body: Vec<Message>,
    last_link: Option<u64>,
}

impl Linker {
    fn add(&mut self, mut instruction: Message, collective: Option<Collective>) -> Result<()> {
        let (id, mut operands) = (instruction.number(field::ID), instruction.numbers(field::OPERANDS));
        if let Some(collective) = collective {
            if !matches!(collective, Collective::Place) {
                operands.extend(self.last_link.replace(id));
            }
            instruction = self.as_call(instruction, collective).with_numbers(field::OPERANDS, &operands);
        } else if instruction.numbers(field::CALLED).iter().any(|called| self.linked.contains(called))
            && let Some(before) = self.last_link.replace(id)
        {
            let first = self.body.iter().rfind(|earlier| Some(&earlier.number(field::ID)) == operands.first());
            let shape = match (instruction.text(field::OPCODE), first) {
                ("while" | "conditional", Some(first)) => first.message(field::SHAPE)?,
                (other, _) => return Err(unreadable(format!("a `{other}` holds a collective"))),
            };
            operands[0] = self.fenced(operands[0], &shape, before)?;
            instruction = instruction.with_numbers(field::OPERANDS, &operands);
        }
        self.body.push(instruction);
        Ok(())
    }

    fn as_call(&mut self, instruction: Message, collective: Collective) -> Message {
        const TYPED_FFI: u64 = 4;
        let routine = Routine::Exchange { number: self.collectives.len() };
        self.collectives.push(collective);
        let kept = [field::NAME, field::SHAPE, field::ID, field::OPERANDS, field::CONTROL_PREDECESSORS];
        instruction
            .retaining(|tag| kept.contains(&tag))
            .with_text(field::OPCODE, "custom-call")
            .with_text(field::CALL_TARGET, TARGET)
            .with_text(field::BACKEND_CONFIG, &routine.spelling().to_string())
            .with_numbers(field::API_VERSION, &[TYPED_FFI])
            .with_numbers(field::HAS_SIDE_EFFECT, &[1])
    }

    /// The same value, whose scalars are not ready until `before` is.
    fn fenced(&mut self, value: u64, shape: &Message, before: u64) -> Result<u64> {
        let mut elements = Vec::new();
        for (index, element) in (0..).zip(shape.messages(field::TUPLE_SHAPES)?) {
            let taken =
                self.instruction("get-tuple-element", &element, &[value]).with_numbers(field::TUPLE_INDEX, &[index]);
            let taken = self.push(taken);
            elements.push(self.fenced(taken, &element, before)?);
        }
        let is_scalar = super::array_type(shape).is_ok_and(|ty| ty.rank() == 0);
        let made = match elements[..] {
            [] if is_scalar => {
                let fence = self.instruction("", shape, &[value, before]);
                self.as_call(fence, Collective::Fence)
            }
            [] => return Ok(value),
            _ => self.instruction("tuple", shape, &elements),
        };
        Ok(self.push(made))
    }

    fn instruction(&mut self, opcode: &str, shape: &Message, operands: &[u64]) -> Message {
        self.last_id += 1;
        Message::default()
            .with_text(field::NAME, &format!("link.{}", self.last_id))
            .with_text(field::OPCODE, opcode)
            .with_messages(field::SHAPE, std::slice::from_ref(shape))
            .with_numbers(field::ID, &[operands[0] & !OWN_PART | self.last_id])
            .with_numbers(field::OPERANDS, operands)
    }

    fn push(&mut self, instruction: Message) -> u64 {
        let id = instruction.number(field::ID);
        self.body.push(instruction);
        id
    }
}
