//! Running a plan's steps in turn.

use crate::plan::{Action, Plan, Span, Step};
use crate::share::Pace;
use crate::view::Slot;
use crate::{moves, pass};
use anvl_dtype::{DType, HostArray, Type};
use anvl_native::{Input, Output};
use anvl_routine::random;
use anvl_runtime::{Argument, Block, Error, Interrupt, Result, flushing_subnormals};
use smallvec::SmallVec;
use std::ops::DerefMut;

/// A check that did not hold: its site, and the value that it reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Failure {
    pub site: usize,
    pub culprit: i64,
}

/// What a graph's effects act on. As in compiled code, a run goes on after a failed check, but draws and prints no more.
#[derive(Default)]
pub struct State {
    pub random_counter: u64,
    pub failure: Option<Failure>,
    /// Each site that spoke, and its operands.
    pub reports: Vec<(usize, Vec<HostArray>)>,
}

#[derive(Default)]
enum Memory<'a> {
    #[default]
    Empty,
    Shared(&'a [u8]),
    /// A buffer that nothing else holds.
    Donated(&'a mut Argument),
    Owned(Block),
    /// The caller's memory for an output.
    Lent(&'a mut [u8]),
}

struct Slots<'a>(SmallVec<[Memory<'a>; 16]>);

impl Slots<'_> {
    #[inline]
    fn bytes(&self, slot: Slot) -> &[u8] {
        match &self.0[slot] {
            Memory::Shared(bytes) => bytes,
            Memory::Owned(block) => block,
            Memory::Lent(bytes) => bytes,
            Memory::Donated(argument) => bytes_of(argument).expect("it was read when the run began"),
            Memory::Empty => unreachable!("a slot is written before it is read"),
        }
    }

    fn span(&self, span: &Span) -> &[u8] {
        &self.bytes(span.slot)[span.bytes.clone()]
    }
}

fn bytes_of(argument: &Argument) -> Result<&[u8]> {
    match argument {
        Argument::Array(buffer) | Argument::Donated(buffer) => buffer.bytes(),
        Argument::Number(dtype, bits) => Ok(&bytemuck::bytes_of(bits)[..dtype.size()]),
    }
}

struct Runner<'a> {
    state: &'a mut State,
    /// `None` once an argument has been taken, since stopping would then lose it.
    interrupt: Option<&'a Interrupt>,
}

impl Plan {
    /// Takes an argument on a CPU for each input, and gives the memory of each output. A donated argument that it
    /// writes in place is left as a number; all are as they were if it is interrupted.
    pub fn run(&self, arguments: &mut [Argument], state: &mut State, interrupt: &Interrupt) -> Result<Blocks> {
        let mut slots = Slots(SmallVec::new());
        for argument in arguments {
            bytes_of(argument)?;
            slots.0.push(match argument {
                Argument::Donated(buffer) if buffer.is_unique() => Memory::Donated(argument),
                _ => Memory::Shared(bytes_of(argument)?),
            });
        }
        flushing_subnormals(|| Runner { state, interrupt: Some(interrupt) }.run(self, slots))
    }

    /// For a graph with no effects.
    pub(crate) fn run_into(&self, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<()> {
        let mut slots = Slots(inputs.iter().copied().map(Memory::Shared).collect());
        slots.0.resize_with(self.slots.len(), Memory::default);
        for (&(slot, _), bytes) in self.outputs.iter().zip(&mut *outputs) {
            slots.0[slot] = Memory::Lent(bytes);
        }
        let blocks = flushing_subnormals(|| Runner { state: &mut State::default(), interrupt: None }.run(self, slots))?;
        // A step that could not write in what was lent has made memory of its own.
        for (block, bytes) in blocks.iter().zip(outputs).filter(|(block, _)| !block.is_empty()) {
            bytes.copy_from_slice(block);
        }
        Ok(())
    }
}

type Blocks = SmallVec<[Block; 2]>;

impl Runner<'_> {
    fn run<'a>(&mut self, plan: &'a Plan, mut slots: Slots<'a>) -> Result<Blocks> {
        slots.0.resize_with(plan.slots.len(), Memory::default);
        for (slot, bytes) in &plan.constants {
            slots.0[*slot] = Memory::Shared(bytes);
        }
        for step in &plan.steps {
            let results = match &step.action {
                Action::Cond(plans, _) => {
                    let inputs = step.reads[1..].iter().map(|span| Memory::Shared(slots.span(span)));
                    self.run(&plans[usize::from(slots.span(&step.reads[0])[0] == 0)], Slots(inputs.collect()))?
                }
                _ if let ([slot], None) = (&step.writes[..], step.starts_from)
                    && let Memory::Lent(bytes) = &mut slots.0[*slot] =>
                {
                    let mut lent = [std::mem::take(bytes)];
                    self.step(step, &slots, &mut lent)?;
                    slots.0[*slot] = Memory::Lent(std::mem::take(&mut lent[0]));
                    Blocks::new()
                }
                _ => {
                    let mut results = self.memory_for(plan, step, &mut slots)?;
                    self.step(step, &slots, &mut results)?;
                    results
                }
            };
            self.poll()?;
            for (&slot, block) in step.writes.iter().zip(results) {
                slots.0[slot] = Memory::Owned(block);
            }
            for &slot in &step.frees {
                slots.0[slot] = Memory::Empty;
            }
        }
        let output = |&(slot, _): &(Slot, Type)| match std::mem::take(&mut slots.0[slot]) {
            Memory::Owned(block) => Ok(block),
            _ => Block::with_leftovers(0),
        };
        plan.outputs.iter().map(output).collect()
    }

    fn poll(&self) -> Result<()> {
        if self.interrupt.is_some_and(Interrupt::is_raised) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn memory_for(&mut self, plan: &Plan, step: &Step, slots: &mut Slots) -> Result<Blocks> {
        let mut blocks = Blocks::new();
        if let Some(source) = step.starts_from {
            blocks.push(self.taken_or_copied(source, step.takes(source), slots)?);
        }
        for &slot in &step.writes[blocks.len()..] {
            blocks.push(Block::with_leftovers(plan.slots[slot])?);
        }
        Ok(blocks)
    }

    fn taken_or_copied(&mut self, slot: Slot, is_last_use: bool, slots: &mut Slots) -> Result<Block> {
        match std::mem::take(&mut slots.0[slot]) {
            Memory::Owned(block) if is_last_use => return Ok(block),
            Memory::Donated(argument) if is_last_use => {
                self.interrupt = None;
                let Argument::Donated(buffer) = std::mem::replace(argument, Argument::Number(DType::Bool, 0)) else {
                    unreachable!("it was matched when the run began")
                };
                return buffer.into_block();
            }
            kept => slots.0[slot] = kept,
        }
        let source = slots.bytes(slot);
        let mut block = Block::with_leftovers(source.len())?;
        moves::copy(source, &mut block, Pace { nanoseconds: source.len() / 8, interrupt: self.interrupt });
        self.poll().map(|()| block)
    }

    fn step(&mut self, step: &Step, slots: &Slots, results: &mut [impl DerefMut<Target = [u8]>]) -> Result<()> {
        let pace = Pace { nanoseconds: step.nanoseconds, interrupt: self.interrupt };
        let read = |index: usize| slots.span(&step.reads[index]);
        let is_healthy = self.state.failure.is_none();
        match &step.action {
            Action::Pass(pass) => {
                let read: SmallVec<[_; 8]> =
                    step.reads.iter().map(|span| (span.slot, slots.bytes(span.slot))).collect();
                let failure = pass.run(&pass::Slots(&read), results.first_mut().map_or(&mut [], |block| block), pace);
                self.state.failure = self.state.failure.or(failure);
            }
            Action::Native(kernel, types) => {
                let (taken, made) = types.split_at(step.reads.len());
                let inputs = taken.iter().enumerate().map(|(index, ty)| Input {
                    dtype: ty.dtype,
                    shape: &ty.shape,
                    bytes: read(index),
                });
                let outputs =
                    made.iter().zip(results).map(|(ty, bytes)| Output { dtype: ty.dtype, shape: &ty.shape, bytes });
                let (inputs, mut outputs): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) = (inputs.collect(), outputs.collect());
                anvl_native::run(*kernel, &inputs, &mut outputs).map_err(|message| {
                    if message.starts_with("Out of memory") { Error::OutOfMemory(message) } else { Error::Xla(message) }
                })?;
            }
            Action::Gather(size) => moves::gather(read(0), *size, read(1), &mut results[0], pace),
            Action::Scatter(scatter) => scatter(&mut results[0], read(0), read(1)),
            Action::Concatenate(rows) => {
                let parts: SmallVec<[&[u8]; 4]> = (0..step.reads.len()).map(read).collect();
                moves::concatenate(&parts, *rows, &mut results[0], pace);
            }
            Action::Locate(locator, row_bytes) => moves::locate(*locator, read(0), *row_bytes, &mut results[0], pace),
            Action::Healthy => results[0][0] = is_healthy.into(),
            Action::Report(site, types) => {
                if is_healthy && read(0).contains(&1) {
                    let array = |(index, ty): (usize, &Type)| HostArray { ty: ty.clone(), bytes: read(index).into() };
                    self.state.reports.push((*site, types.iter().enumerate().map(array).collect()));
                }
            }
            Action::Draw => {
                let (key, next) = random::draw(self.state.random_counter);
                results[0].copy_from_slice(&key.to_le_bytes());
                if is_healthy {
                    self.state.random_counter = next;
                }
            }
            Action::Seed => {
                if is_healthy {
                    self.state.random_counter = random::seeded(bytemuck::pod_read_unaligned(read(0)));
                }
            }
            Action::SwapCounter => {
                results[0].copy_from_slice(&self.state.random_counter.to_le_bytes());
                if is_healthy {
                    self.state.random_counter = bytemuck::pod_read_unaligned(read(0));
                }
            }
            Action::Cond(..) => unreachable!("its plans make its results"),
        }
        Ok(())
    }
}
