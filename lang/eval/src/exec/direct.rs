//! Running a statement at once on native kernels, and the rule for when to.

use super::need::Need;
use super::sites::Listener;
use super::statement::{Statement, StatementArguments};
use super::{Executor, Ran, Sites};
use crate::fault::Result;
use anvl_direct::{Plan, State};
use anvl_dtype::{Scalar, Type};
use anvl_runtime::{Block, Device, Outcome};

/// A statement that would save more than this by being fused is compiled. Twenty runs repay that, and one run takes NumPy
/// about as long.
const REPAYING_NANOSECONDS: usize = 2_000_000;
/// A longer step goes to XLA, whose thread an interrupt can abandon.
const UNSTOPPABLE_NANOSECONDS: usize = 120_000_000;

pub(crate) struct Direct {
    plan: Plan,
    /// How many of the last outputs are read back as numbers.
    numbers: usize,
    device: Device,
}

impl Direct {
    /// `None` if it is to be compiled. That depends on its operations, sizes and device alone.
    pub(super) fn of(Statement { graph, numbers, aliases, device, .. }: &Statement) -> Option<Direct> {
        let plan = device.is_local_cpu().then(|| Plan::of(graph, aliases))??;
        let cost = plan.cost();
        let repays = cost.waits_for_memory || cost.unfused_nanoseconds > REPAYING_NANOSECONDS;
        (!repays && cost.unstoppable_nanoseconds <= UNSTOPPABLE_NANOSECONDS).then(|| Direct {
            plan,
            numbers: *numbers,
            device: device.clone(),
        })
    }

    /// `reusable` gives the size of an input whose buffer may be written in.
    pub(super) fn need(&self, reusable: impl Fn(usize) -> Option<usize>) -> Need<'static> {
        let cost = self.plan.cost();
        let (reused, peak) = match cost.reused_inputs.iter().map(|&input| reusable(input)).sum::<Option<usize>>() {
            Some(reused) => (reused, cost.peak_bytes_in_place),
            None => (0, cost.peak_bytes),
        };
        let arrays = self.plan.output_types().take(self.plan.output_types().len() - self.numbers);
        let results = arrays.map(Type::bytes).sum::<usize>().saturating_sub(reused);
        Need { results, scratch: peak.saturating_sub(results), hungry_loop: None }
    }
}

impl Executor {
    /// The `arguments` are taken unless it is refused or interrupted.
    pub(super) fn run_directly(
        &mut self,
        direct @ Direct { plan, numbers, device }: &Direct,
        arguments: &mut StatementArguments,
        sites: &Sites,
    ) -> Result<Ran> {
        let arrays = plan.output_types().len() - numbers;
        self.reserve(device, direct.need(|input| arguments[input].reused_bytes()))?;
        let mut state = State { random_counter: self.random_counter, ..State::default() };
        let blocks = plan.run(arguments, &mut state, &self.interrupt)?;
        self.random_counter = state.random_counter;
        self.flops += plan.cost().flops;
        let outcome = |(index, (block, ty)): (usize, (Block, &Type))| match index < arrays {
            true => Outcome::Array(self.runtime.buffer_of(block, ty.clone(), device)),
            false => Outcome::Number(Scalar::read(&block, ty.dtype)),
        };
        let outcomes = blocks.into_iter().zip(plan.output_types()).enumerate().map(outcome).collect();
        arguments.clear();
        let mut listener = Listener::new(sites, (!self.is_muted).then_some(&*self.output), &mut self.warnings);
        for (site, arrays) in state.reports {
            listener.hear(site, &arrays);
        }
        Ok(Ran { outcomes, failure: state.failure.map(|failure| listener.error(failure.site, failure.culprit)) })
    }
}
