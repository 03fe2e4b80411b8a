//! The search of `:nan`. While it is on, every element that is not finite knows the operation that made it so.
//!
//! A graph whose outputs are all finite just runs. Any other runs again, one operation at a time, and each result takes
//! over the [`Blame`] of the elements that reach it. So a NaN that a `where` does not choose is forgotten there.

mod blame;
mod walk;

pub(crate) use blame::Cause;

use super::{Executor, Ran, Sites, Statement, StatementArguments};
use crate::fault::Result;
use crate::position::Place;
use crate::value::Value;
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_runtime::{Argument, Buffer, Outcome, WeakBuffer};
use blame::{Blame, Class, Culprit};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use walk::{Traced, Walk};

#[derive(Default)]
pub(super) struct Search {
    /// By slot, which another buffer may have taken since.
    buffers: FxHashMap<usize, (WeakBuffer, Rc<Blame>)>,
    /// A number has no identity, so it is taken to come from where the last one of its class did.
    numbers: FxHashMap<Class, Culprit>,
    causes: u64,
}

pub(crate) enum Finding {
    AllFinite,
    /// No operation has touched it.
    Stored(f64),
    Made(Rc<Cause>, usize),
}

impl Search {
    fn next_serial(&mut self) -> u64 {
        self.causes += 1;
        self.causes
    }

    fn blame_of(&self, buffer: &Buffer) -> Option<Rc<Blame>> {
        let (known, blame) = self.buffers.get(&buffer.slot())?;
        known.upgrade().map(|_| blame.clone())
    }

    /// The earliest culprit in `value`. `stored` gets an element that has none.
    fn culprit_in(&self, value: &Value, stored: &mut Option<f64>) -> Result<Option<Culprit>> {
        let mut culprits = Vec::new();
        match value {
            _ if let Some(number) = value.scalar().map(blame::worst_part)
                && let Some(class) = Class::of(number) =>
            {
                *stored = Some(number);
                culprits.extend(self.numbers.get(&class).cloned());
            }
            Value::Array(array) if let Some(buffer) = array.buffer() => {
                *stored = stored.or(blame::first_bad(&buffer.to_host()?));
                culprits.extend(self.blame_of(&buffer).and_then(|blame| blame.earliest()));
            }
            _ => {
                for part in value.parts() {
                    culprits.extend(self.culprit_in(part, stored)?);
                }
            }
        }
        Ok(culprits.into_iter().min_by_key(|(cause, _)| cause.serial))
    }
}

fn scalar_array(number: Scalar, dtype: DType) -> HostArray {
    HostArray::from_scalars(Type::scalar(dtype), [number])
}

impl Executor {
    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub fn begin_search(&mut self) {
        self.search = Some(Search::default());
    }

    /// Says what is to blame for the `value`, which has been computed.
    pub fn end_search(&mut self, value: &Value) -> Result<Finding> {
        let mut stored = None;
        Ok(match (self.search.take().unwrap_or_default().culprit_in(value, &mut stored)?, stored) {
            (Some((cause, element)), _) => Finding::Made(cause, element),
            (None, Some(number)) => Finding::Stored(number),
            (None, None) => Finding::AllFinite,
        })
    }

    /// Work on the host has given this number, which is not finite.
    #[cold]
    pub fn note_number(&mut self, number: f64, operands: &[Scalar], place: Place) {
        let (Some(search), Some(class)) = (&mut self.search, Class::of(number)) else { return };
        let classes = operands.iter().filter_map(|operand| Class::of(operand.as_f64()));
        let inherited = classes.max().and_then(|worst| search.numbers.get(&worst).cloned());
        let culprit = inherited.unwrap_or_else(|| {
            let operands = operands.iter().map(|&operand| scalar_array(operand, DType::F64)).collect();
            let (serial, result) = (search.next_serial(), scalar_array(Scalar::Float(number), DType::F64));
            (Rc::new(Cause { serial, place: Some(place), derivative: None, op: None, operands, result }), 0)
        });
        search.numbers.insert(class, culprit);
    }

    pub(super) fn run_searching(
        &mut self,
        statement: &Statement,
        arguments: &mut StatementArguments,
        sites: &Sites,
    ) -> Result<Ran> {
        // The walk's own statements are not searched.
        let mut search = self.search.take().unwrap_or_default();
        let outcomes = Walk::new(self, &mut search, &statement.device, sites).statement(statement, arguments);
        self.search = Some(search);
        outcomes.map(|outcomes| {
            arguments.clear();
            Ran { outcomes: outcomes.into(), failure: None }
        })
    }
}

impl Walk<'_> {
    fn statement(&mut self, statement: &Statement, arguments: &[Argument]) -> Result<Vec<Outcome>> {
        let inputs = arguments.iter().map(|argument| self.input(argument)).collect::<Result<Vec<_>>>()?;
        let (outputs, mut outcomes) = (self.graph(&statement.graph, &inputs)?, Vec::new());
        let arrays = outputs.len() - statement.numbers;
        for (index, Traced { buffer, blame, .. }) in outputs.into_iter().enumerate() {
            // One element may be read as a number, now or later.
            let number = (buffer.ty().count() == 1).then(|| buffer.element(0)).transpose()?;
            let class = number.and_then(|number| Class::of(blame::worst_part(number)));
            self.search.numbers.extend(class.and_then(|class| Some((class, blame.as_ref()?.earliest()?))));
            self.search.buffers.extend(blame.map(|blame| (buffer.slot(), (buffer.downgrade(), blame))));
            outcomes.push(number.filter(|_| index >= arrays).map_or(Outcome::Array(buffer), Outcome::Number));
        }
        Ok(outcomes)
    }

    fn input(&mut self, argument: &Argument) -> Result<Traced> {
        let buffer = match argument {
            Argument::Array(buffer) | Argument::Donated(buffer) => buffer.clone(),
            Argument::Number(dtype, bits) => self.upload(scalar_array(Scalar::from_bits(*bits, *dtype), *dtype))?,
        };
        if let Some(blame) = self.search.blame_of(&buffer) {
            return Ok(Traced { buffer, blame: Some(blame), is_unexplained: false });
        }
        let Some(array) = blame::unless_finite(&buffer)? else { return Ok(Traced::plain(buffer)) };
        // An array from this cell that no graph made was made of numbers.
        let is_new = buffer.cell() == self.executor.runtime().ledger().cell();
        let blame = is_new.then(|| Blame::of_numbers(&array, &self.search.numbers)).flatten();
        Ok(Traced { buffer, is_unexplained: blame.is_none(), blame: blame.map(Rc::new) })
    }
}
