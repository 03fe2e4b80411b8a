//! Calling a compiled function.

use super::cache::{Entry, FunctionCache};
use super::compile::{Compiled, Source};
use super::trace::Purpose;
use crate::exec::{Parameter, Ran};
use crate::fault::{Fault, bail};
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::value::{Array, Placement, Remembered, Value, widest};
use crate::{Diagnostic, Kind};
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_runtime::{Argument, Outcome};
use anvl_syntax::ast::Name;
use smallvec::SmallVec;
use std::cell::RefCell;

impl Interp {
    /// With no device, a function of numbers gets its warning here.
    pub(super) fn has_device(
        &mut self,
        cache: &RefCell<FunctionCache>,
        function: &Value,
        arguments: &Arguments,
    ) -> Result<bool> {
        if self.executor().chosen_default_device().is_some() {
            return Ok(true);
        }
        // Looking again could mean another failed download at every call.
        let cause = match self.cell.no_device.clone() {
            Some(cause) => cause,
            None => match self.executor_mut().default_device() {
                Ok(_) => return Ok(true),
                Err(Fault::Error(cause)) if cause.kind == Kind::Device => self.cell.no_device.insert(cause).clone(),
                Err(other) => return Err(other.into()),
            },
        };
        if arguments.values.iter().all(|value| value.census().arrays == 0) {
            self.warn_of_fallback(cache, function, *cause);
        }
        Ok(false)
    }

    pub(super) fn run_compiled(&mut self, function: &Value, arguments: Arguments) -> Result<Value> {
        self.executor().poll()?;
        self.tracer.flush()?;
        let (cache, mut leaves) = (self.jit_caches.of(function), Vec::new());
        if !self.has_device(&cache, function, &arguments)? {
            return self.run_as_written(function, arguments);
        }
        let mut entry = self.find_entry(&mut cache.borrow_mut(), function, &arguments, &mut leaves);
        if entry.is_none() {
            (entry, leaves) = self
                .new_entry(&cache, function, &arguments, Purpose::Call)?
                .map_or((None, Vec::new()), |(entry, leaves)| (Some(entry), leaves));
        }
        // A number that does not fit is an error only if the code gets that far, which running it as written finds out.
        let fits = |compiled: &&Compiled| {
            compiled.fits.iter().all(|&(leaf, dtype)| leaves[leaf].scalar().is_some_and(|number| number.fits(dtype)))
        };
        match entry.as_ref().and_then(|entry| Some((entry, entry.compiled.as_ref().filter(fits)?))) {
            Some((entry, compiled)) => {
                let Arguments { values, variables, .. } = arguments;
                // A donated buffer is reused only if nothing else holds it.
                drop(values);
                self.run_entry(function, entry, compiled, leaves, &variables)
            }
            None => {
                let result = self.run_as_written(function, arguments)?;
                let cause = cache.borrow_mut().warning_if_it_works.take();
                if let Some(cause) = cause {
                    self.warn_of_fallback(&cache, function, *cause);
                }
                Ok(result)
            }
        }
    }

    fn argument(&mut self, compiled: &Compiled, leaf: &Value, is_donated: bool) -> Result<Argument> {
        Ok(match leaf {
            Value::Array(array) if let Some(buffer) = array.buffer() => {
                let buffer = self.executor_mut().on_device(buffer, &compiled.program.device)?;
                Argument::array(buffer, is_donated)
            }
            &Value::Complex(re, im) => {
                let array = HostArray::from_scalars(Type::scalar(DType::C128), [Scalar::Complex(re, im)]);
                Argument::Array(self.executor_mut().upload(array, &compiled.program.device)?)
            }
            _ if let Some(number) = leaf.scalar() => {
                Argument::Number(widest(number.kind()), number.to_bits(widest(number.kind())))
            }
            _ => bail!(Internal, "an argument was not computed before the call"),
        })
    }

    fn run_entry(
        &mut self,
        function: &Value,
        entry: &Entry,
        compiled: &Compiled,
        mut leaves: Vec<Value>,
        variables: &[(usize, Name)],
    ) -> Result<Value> {
        let program = &compiled.program;
        let executable = self
            .executor_mut()
            .load(program, &mut || Interp::label(function, entry, "it was no longer in memory".into()))?;
        let placement = match compiled.places_results {
            true => Placement::On(program.device.clone()),
            false => self.tracer.meet(&leaves, &Placement::Unplaced)?,
        };
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        for &Parameter { input: leaf, is_donated, .. } in &program.parameters {
            arguments.push(self.argument(compiled, &leaves[leaf], is_donated)?);
            if is_donated {
                leaves[leaf] = Value::None;
            }
        }
        let mut moved = Vec::new();
        for (_, name) in variables {
            let hole = self.donated(&function.function_name());
            moved.push((name, Remembered::of(&std::mem::replace(self.variable(name), hole))));
        }
        if let Err(refusal) = self.executor_mut().make_room_for(program, &executable, &arguments, &compiled.sites) {
            for (name, old) in moved.into_iter().rev() {
                if let Some(old) = old.recall()? {
                    *self.variable(name) = old;
                }
            }
            return Err(refusal.into());
        }

        let Ran { outcomes, failure } =
            self.executor_mut().launch(program, &executable, arguments, &compiled.sites, !moved.is_empty())?;
        if !moved.is_empty() && self.executor().is_interrupted() {
            self.cell.finished_first = Some(function.function_name());
        }
        if let Some(error) = failure {
            return Err(Fault::Error(self.called_from_here(error)).into());
        }
        let value = |outcome| match outcome {
            Outcome::Array(buffer) => self.tracer.with_placement(Array::ready(buffer), &placement),
            Outcome::Number(number) => number.into(),
        };
        let outputs: SmallVec<[Value; 4]> = outcomes.into_iter().map(value).collect();
        let leaf = |(source, &is_unplaced): (&Source, &bool)| match *source {
            Source::Input(leaf) if compiled.places_results => self.tracer.moved_to(&leaves[leaf], &program.device),
            Source::Input(leaf) => Ok(leaves[leaf].clone()),
            Source::Output(output) => match &outputs[output] {
                Value::Array(array)
                    if is_unplaced
                        && placement.is_placed()
                        && let Some(buffer) = array.buffer() =>
                {
                    let buffer = self.tracer.on_default_device(buffer)?;
                    Ok(self.tracer.with_placement(Array::ready(buffer), &Placement::Unplaced))
                }
                value => Ok(value.clone()),
            },
        };
        let leaves: SmallVec<[Value; 4]> =
            compiled.sources.iter().zip(&compiled.unplaced).map(leaf).collect::<Result<_>>()?;
        Ok(compiled.result.fill(&mut leaves.into_iter())?)
    }

    /// A site remembers the call that it was traced for, which need not be this one.
    fn called_from_here(&self, mut error: Box<Diagnostic>) -> Box<Diagnostic> {
        let here = self.tracer.position().location(self.span());
        match error.calls.last_mut() {
            Some((_, called_at)) => *called_at = here,
            None => error.at = Some(here),
        }
        error.calls.extend(self.tracer.position().call_chain());
        error
    }
}
