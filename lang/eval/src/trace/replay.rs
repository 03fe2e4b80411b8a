//! Keeping a pending graph, to run it again on other arrays with no tracing.

use super::{Assembly, DefaultDtypes, Tracer};
use crate::exec::{Ran, Sites, Statement, StatementArguments, Way};
use crate::fault::{Fault, Result};
use crate::value::{Array, Placement, Value};
use anvl_ir::Var;
use anvl_runtime::{Argument, Device, Outcome};

/// An array that a graph was traced on, and where it was then.
pub(crate) struct Given {
    array: Array,
    placement: Placement,
}

enum Input {
    Given(usize),
    Fixed(Argument),
}

pub(crate) struct Replay {
    way: Way,
    device: Device,
    defaults: DefaultDtypes,
    given: Vec<Placement>,
    inputs: Vec<Input>,
    results: Vec<Placement>,
    sites: Sites,
}

fn arrays(values: &[Value]) -> impl Iterator<Item = &Array> {
    values.iter().filter_map(|value| if let Value::Array(array) = value { Some(array) } else { None })
}

impl Tracer {
    /// It stays the same for as long as code does nothing but append to the pending graph.
    pub fn activity(&self) -> impl PartialEq + use<> {
        (self.flushes, self.executor.activity())
    }

    pub fn given<'a>(&'a self, leaves: &'a [Value]) -> impl Iterator<Item = Given> {
        arrays(leaves).map(|array| Given { array: array.clone(), placement: self.placement(array) })
    }

    /// Takes the pending graph, if it makes just these `results`, and depends on the arrays that were `given` only by
    /// taking them as inputs. Else it leaves the graph as it is.
    pub fn take_replay(&mut self, given: &[Given], results: &[Value]) -> Result<Option<Replay>> {
        let outputs: Option<Vec<Var>> = arrays(results).map(|array| Some(array.wire()?.var)).collect();
        let Some(outputs) = outputs.filter(|outputs| !outputs.is_empty() && self.pending.gives_only(outputs)) else {
            return Ok(None);
        };
        let device = self.working_device()?;
        let mut slots = Vec::new();
        for Given { array, placement } in given {
            match array.buffer() {
                Some(buffer) if *buffer.device() == device && self.placement(array) == *placement => {
                    slots.push(buffer.slot())
                }
                _ => return Ok(None),
            }
        }
        // Of two names for one buffer, the graph does not say which it took.
        let places: rustc_hash::FxHashMap<usize, usize> = slots.iter().copied().zip(0..).collect();
        if places.len() < slots.len() || device != self.executor.default_device()? || !device.is_local() {
            return Ok(None);
        }
        let results = arrays(results).map(|array| self.placement(array)).collect();
        let (graph, pending, Assembly { sites, .. }) = self.take_pending(&outputs);
        let input = |argument| match &argument {
            Argument::Array(buffer) if let Some(&place) = places.get(&buffer.slot()) => Input::Given(place),
            _ => Input::Fixed(argument),
        };
        let inputs = pending.into_arguments().map(input).collect();
        let statement = Statement::new(graph, device.clone());
        let way = self.executor.way_for(statement, &sites, self.frames[0].builder())?;
        let given = given.iter().map(|given| given.placement.clone()).collect();
        Ok(Some(Replay { way, device, defaults: self.defaults, given, inputs, results, sites }))
    }

    /// `leaves` are of the types that it was traced on. `None` if they lie elsewhere, or a default has changed.
    pub fn replay(&mut self, replay: &Replay, leaves: &[Value]) -> Result<Option<impl Iterator<Item = Value> + use<>>> {
        let is_in_place = |(array, placement): (&Array, &Placement)| {
            self.placement(array) == *placement
                && array.buffer().is_some_and(|buffer| *buffer.device() == replay.device)
        };
        if !arrays(leaves).zip(&replay.given).all(is_in_place)
            || self.defaults != replay.defaults
            || self.executor.default_device()? != replay.device
        {
            return Ok(None);
        }
        let argument = |input: &Input| match input {
            Input::Given(place) => arrays(&leaves[*place..]).next()?.buffer().map(Argument::Array),
            Input::Fixed(argument) => Some(argument.clone()),
        };
        let mut arguments: StatementArguments = replay.inputs.iter().filter_map(argument).collect();
        let Ran { outcomes, failure } = self.executor.run_way(&replay.way, &mut arguments, &replay.sites, false)?;
        if let Some(error) = failure {
            return Err(Fault::Error(error));
        }
        let value = |(outcome, placement)| match outcome {
            Outcome::Array(buffer) => self.with_placement(Array::ready(buffer), placement),
            Outcome::Number(_) => unreachable!("it was asked for no numbers"),
        };
        Ok(Some(
            outcomes.into_iter().zip(&replay.results).map(value).collect::<smallvec::SmallVec<[_; 2]>>().into_iter(),
        ))
    }
}
