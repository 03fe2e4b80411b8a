//! The commands that take an expression.

use super::misuse;
use crate::exec::{Sites, Statement, spread_of};
use crate::fault::{MayBeFault, fault};
use crate::interp::{Interp, is_jitted, jitted};
use crate::session::Session;
use crate::stop::Result;
use crate::trace::{Assembly, Subgraph, trace_function};
use crate::value::{Skeleton, Value};
use crate::{Entry, Part};
use anvl_ir::transform::drop_unused_inputs;
use anvl_ir::{Graph, Rounding, Target};
use anvl_runtime::{Buffer, Device};
use anvl_syntax::ast::{Command, Expr};
use std::time::{Duration, Instant};

const TIMING_BUDGET: Duration = Duration::from_millis(500);
const MAX_RUNS: usize = 100_000;

pub(super) fn expression(command: &Command) -> Result<&Expr> {
    Ok(command.expr.as_ref().ok_or_else(|| misuse(command))?)
}

/// An expression that is never run.
pub(super) struct Unrun {
    graph: Graph,
    /// For each input, its buffer if it has one.
    inputs: Vec<Option<Buffer>>,
    assembly: Assembly,
}

impl Unrun {
    pub fn into_statement(self, interp: &mut Interp) -> Result<(Statement, Sites)> {
        let device = interp.tracer().device_for(&self.assembly.placement)?;
        let spreads = self.inputs.iter().map(|input| spread_of(input.as_ref(), &device)).collect();
        Ok((Statement { spreads, ..Statement::new(self.graph, device) }, self.assembly.sites))
    }
}

/// The graph of an expression, and its value, whose new arrays never exist. The graph gives those
/// leaves of the value that are `wanted`.
pub(super) fn traced(interp: &mut Interp, expr: &Expr, wanted: fn(&Value) -> bool) -> Result<(Unrun, Value)> {
    let traced = trace_function(interp, &[], Default::default(), |interp, _| {
        let (value, mut outputs) = (interp.evaluate(expr).and_then(|value| interp.tracer().settle(value))?, Vec::new());
        Skeleton::of(&value, &mut outputs, &mut |leaf| wanted(leaf));
        Ok((if value.is_function() { Vec::new() } else { outputs }, value))
    });
    let captured = traced.iter().flat_map(|(subgraph, _)| &subgraph.captured);
    let inputs = captured.map(|&var| interp.tracer().pending_buffer_at(var)).collect();
    let assembly = interp.tracer().discard_pending();
    traced.map(|(Subgraph { graph, .. }, value)| (Unrun { graph, inputs, assembly }, value)).map_err(|mut stop| {
        // The user asked for no transformation, so a hint about them would mislead.
        if let Some(error) = stop.diagnostic() {
            error.hint.take_if(|hint| hint.starts_with("a transformation"));
        }
        stop
    })
}

pub(super) fn type_of(Session { interp, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let (_, value) = traced(interp, expression(command)?, |_| true)?;
    Ok(vec![Part::Code(if value.is_function() && !matches!(value, Value::DType(_)) {
        value.function_header()
    } else {
        value.describe()
    })])
}

pub(super) fn hlo(Session { interp, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let (unrun, value) = traced(interp, expression(command)?, |_| true)?;
    let device = interp.executor_mut().default_device();
    let target = device.map_or(Target::Portable, |device| interp.executor().target(&device));
    let text = if value.is_function() {
        let jitted = if is_jitted(&value) { value } else { jitted(value, Default::default())? };
        interp.exported_module(&jitted, target)?.or_else(|| interp.last_module(&jitted)).ok_or_else(|| {
            let name = jitted.function_name();
            fault!(Type, "`{name}` has no module until the types of its parameters are known")
                .hint(format!("annotate them, or write `:hlo {name}(x)`"))
        })?
    } else if unrun.assembly.placement.device().is_some_and(Device::is_set) {
        let (statement, _) = unrun.into_statement(interp)?;
        interp.executor().statement_program(&statement, Rounding::Fused)?.module.text.to_string()
    } else {
        let graph = drop_unused_inputs(&unrun.graph, &mut vec![false; unrun.graph.inputs.len()]);
        anvl_ir::lower(&graph, target, Rounding::Fused, &[]).map_err(|reason| fault!(Device, "{reason}"))?.text
    };
    Ok(vec![Part::Code(text.trim_end().into())])
}

pub(super) fn time(Session { interp, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let (expr, compiles) = (expression(command)?, interp.executor().compiles().len());
    let once = |interp: &mut Interp| -> Result<Duration> {
        let started = Instant::now();
        interp.executor_mut().take_flops();
        interp.executor().poll()?;
        let value = interp.evaluate(expr)?;
        // What nothing holds is not computed.
        let _held = interp.tracer().settle(value)?;
        interp.tracer().flush()?;
        Ok(started.elapsed())
    };
    interp.set_rehearsal(true);
    let times = once(interp).and_then(|first| {
        let compiling: Duration = interp.executor().compiles()[compiles..].iter().map(|compile| compile.elapsed).sum();
        let (mut times, started) = (Vec::new(), Instant::now());
        interp.executor_mut().set_muted(true);
        match first.saturating_sub(compiling) {
            long if long > 4 * TIMING_BUDGET => times.push(long),
            _ => {
                while times.is_empty() || (started.elapsed() < TIMING_BUDGET && times.len() < MAX_RUNS) {
                    times.push(once(interp)?);
                }
            }
        }
        Ok((compiling, times))
    });
    interp.set_rehearsal(false);
    interp.executor_mut().set_muted(false);
    let (compiling, mut times) = times?;
    times.sort_unstable();
    let (median, flops) = (times[times.len() / 2], interp.executor_mut().take_flops());
    let mut titles = vec!["compile", "run, median", "fastest", "runs"];
    let mut row =
        vec![Entry::Time(compiling), Entry::Time(median), Entry::Time(times[0]), Entry::Count(times.len() as u64)];
    if flops > 0.0 {
        titles.extend(["flops", "MFLOP/s"]);
        row.extend([Entry::Count(flops as u64), Entry::Count((flops / median.as_secs_f64() / 1e6) as u64)]);
    }
    Ok(vec![Part::Table { titles, rows: vec![row] }])
}
