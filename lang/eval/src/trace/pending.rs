//! The pending graph: array work outside any trace, which runs as one executable when something needs its results.

use super::{Assembly, Tracer};
use crate::exec::{Ran, Statement, StatementArguments};
use crate::fault::Result;
use crate::value::{Array, ArrayNode, Placement, Value, Wire};
use anvl_dtype::{DType, Scalar, Type};
use anvl_ir::{Graph, Var};
use anvl_runtime::{Argument, Buffer, Outcome};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Weak;

#[derive(Default)]
pub(super) struct Pending {
    inputs: SmallVec<[(Var, Argument); 8]>,
    /// From a buffer's slot to its input.
    buffers: FxHashMap<usize, Var>,
    /// Those that are still alive when the graph runs are its outputs.
    arrays: SmallVec<[Weak<ArrayNode>; 16]>,
    /// An input, and the latest variable that indexed assignments made of it.
    rewrites: Vec<(Var, Var)>,
    /// It holds a transformation, which may run for long.
    pub is_long: bool,
}

impl Pending {
    fn input(&self, var: Var) -> Option<&Argument> {
        self.inputs.binary_search_by_key(&var.index(), |(var, _)| var.index()).ok().map(|index| &self.inputs[index].1)
    }

    pub fn buffer_at(&self, var: Var) -> Option<Buffer> {
        if let Argument::Array(buffer) = self.input(var)? { Some(buffer.clone()) } else { None }
    }

    pub fn number_at(&self, var: Var) -> Option<Scalar> {
        if let Argument::Number(dtype, bits) = self.input(var)? { Some(Scalar::from_bits(*bits, *dtype)) } else { None }
    }

    /// Whether it only reads its inputs, and these variables, each named once, are all that is still wanted of it.
    pub fn gives_only(&self, outputs: &[Var]) -> bool {
        let is_listed = |array: Array| array.wire().is_some_and(|wire| outputs.contains(&wire.var));
        let is_new = |index: usize| !outputs[..index].contains(&outputs[index]);
        self.rewrites.is_empty()
            && (0..outputs.len()).all(is_new)
            && self.arrays.iter().filter_map(Array::upgrade).all(is_listed)
    }

    pub fn into_arguments(self) -> impl Iterator<Item = Argument> {
        self.inputs.into_iter().map(|(_, argument)| argument)
    }

    pub fn expect(&mut self, array: &Array) {
        self.arrays.push(array.downgrade());
    }
}

impl Tracer {
    fn pending_input(&mut self, ty: Type, argument: Argument) -> Wire {
        let var = self.frames[0].builder().input(ty).var;
        self.pending.inputs.push((var, argument));
        self.frames[0].wire(var)
    }

    pub(super) fn pending_number(&mut self, dtype: DType, bits: u64) -> Wire {
        self.pending_input(Type::scalar(dtype), Argument::Number(dtype, bits))
    }

    pub(super) fn pending_buffer(&mut self, buffer: Buffer) -> Wire {
        if let Some(&var) = self.pending.buffers.get(&buffer.slot()) {
            return self.frames[0].wire(var);
        }
        let slot = buffer.slot();
        let wire = self.pending_input(buffer.ty().clone(), Argument::Array(buffer));
        self.pending.buffers.insert(slot, wire.var);
        wire
    }

    pub fn pending_buffer_at(&self, var: Var) -> Option<Buffer> {
        self.pending.buffer_at(var)
    }

    pub fn has_pending_effects(&self) -> bool {
        self.frames[0].has_effects()
    }

    /// Offers the buffer behind `old` for `new`, an indexed assignment to it, and says whether there is one.
    pub fn reuse_buffer(&mut self, old: &Value, new: &Value) -> bool {
        let (Value::Array(old), Value::Array(new), false) = (old, new, self.is_tracing() || self.pending.is_long)
        else {
            return false;
        };
        let Some(new) = new.wire() else { return false };
        let input = old.buffer().and_then(|buffer| self.pending.buffers.get(&buffer.slot()).copied());
        let rewrites = &mut self.pending.rewrites;
        let old = old.wire().map(|wire| wire.var);
        if let Some((_, latest)) = rewrites.iter_mut().find(|(_, latest)| Some(*latest) == old) {
            *latest = new.var;
        } else if let Some(input) = input
            && rewrites.iter().all(|(other, _)| *other != input)
        {
            rewrites.push((input, new.var));
        }
        input.is_some()
    }

    /// Whether there is neither a trace nor pending work.
    pub fn is_idle(&self) -> bool {
        !self.is_tracing() && self.frames[0].builder().graph().var_count() == 0
    }

    pub(super) fn take_pending(&mut self, outputs: &[Var]) -> (Graph, Pending, Assembly) {
        self.flushes += 1;
        self.renew_first_frame();
        let frame = &self.frames[0];
        (
            frame.builder().finish(&frame.terms(outputs)),
            std::mem::take(&mut self.pending),
            std::mem::take(&mut self.assembly),
        )
    }

    pub fn discard_pending(&mut self) -> Assembly {
        let (.., assembly) = self.take_pending(&[]);
        assembly
    }

    /// Computes every pending array. It does nothing in a trace.
    #[inline]
    pub fn flush(&mut self) -> Result<()> {
        if self.is_tracing() {
            return Ok(());
        }
        if self.is_idle() {
            self.flushes += 1;
            self.assembly.placement = Placement::Unplaced;
            return Ok(());
        }
        self.run_pending(&[], false, &mut StatementArguments::new()).map(drop)
    }

    /// Also reads back these scalars.
    pub(super) fn flush_for(&mut self, numbers: &[Var]) -> Result<Vec<Scalar>> {
        self.run_pending(numbers, false, &mut StatementArguments::new())
    }

    /// For a graph that holds a variable's only buffer. If it never starts, its arguments come back.
    pub fn flush_consuming(&mut self) -> (Result<()>, StatementArguments) {
        let mut unused = StatementArguments::new();
        (self.run_pending(&[], true, &mut unused).map(drop), unused)
    }

    fn run_pending(
        &mut self,
        numbers: &[Var],
        consumes: bool,
        arguments: &mut StatementArguments,
    ) -> Result<Vec<Scalar>> {
        let arrays: SmallVec<[Array; 4]> = self.pending.arrays.iter().filter_map(Array::upgrade).collect();
        let mut outputs: SmallVec<[Var; 4]> = arrays.iter().filter_map(|array| Some(array.wire()?.var)).collect();
        outputs.extend_from_slice(numbers);
        let (graph, Pending { inputs, rewrites, is_long, .. }, Assembly { sites, placement, .. }) =
            self.take_pending(&outputs);
        if outputs.is_empty() && !graph.effects.any() {
            return Ok(Vec::new());
        }
        arguments.extend(inputs.into_iter().map(|(_, argument)| argument));
        let device = self.device_for(&placement)?;
        let position = |vars: &[Var], var| vars.iter().position(|&other| other == var);
        let alias =
            |&(input, latest): &(Var, Var)| Some((position(&graph.inputs, input)?, position(&outputs, latest)?));
        let aliases: Vec<(usize, usize)> = rewrites.iter().filter(|_| !is_long).filter_map(alias).collect();
        let statement = Statement { numbers: numbers.len(), aliases, ..Statement::new(graph, device) };
        let Ran { outcomes, failure } =
            self.executor.run_statement(statement, arguments, &sites, consumes, self.frames[0].builder())?;
        let mut scalars = Vec::new();
        for (index, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Outcome::Number(scalar) => scalars.push(scalar),
                Outcome::Array(buffer) if self.is_unplaced(&arrays[index]) => {
                    arrays[index].fulfil(self.on_default_device(buffer)?)
                }
                Outcome::Array(buffer) => arrays[index].fulfil(buffer),
            }
        }
        failure.map_or(Ok(scalars), |error| Err(crate::fault::Fault::Error(error)))
    }
}
