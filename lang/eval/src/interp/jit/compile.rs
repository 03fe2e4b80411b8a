//! From a trace to a cache entry.

use super::cache::{Entry, FunctionCache, reason, split_axis};
use super::trace::{Purpose, Root, Traced, TracedBody};
use crate::exec::{Label, Program, Sites};
use crate::fault::{Fault, fault};
use crate::interp::{Arguments, Interp};
use crate::stop::{Result, Stop};
use crate::value::{Leaf, Skeleton, Value};
use crate::wording::listed;
use crate::{Diagnostic, Kind};
use anvl_dtype::DType;
use anvl_ir::{Graph, Rounding, Spread};
use anvl_runtime::{Device, Output};
use anvl_syntax::Symbol;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// A variable that has caused this many compiles of one function gets a warning.
const TOO_MANY_COMPILES: usize = 8;

/// Where a leaf of the result comes from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Input(usize),
    Output(usize),
}

pub(super) struct Compiled {
    pub program: Program,
    pub sites: Sites,
    pub result: Skeleton,
    pub sources: Vec<Source>,
    /// For each leaf of the result, whether it is an array that met no placed one.
    pub unplaced: Vec<bool>,
    pub fits: Vec<(usize, DType)>,
    /// It names a device, so its results are placed.
    pub places_results: bool,
    /// With less, its gradients must checkpoint more.
    pub checkpoint_room: usize,
}

/// Keeps as outputs only what the graph computes, once each.
fn trim_outputs(graph: &mut Graph, leaves: Vec<Leaf>) -> (Vec<Source>, Vec<Output>) {
    let mut known: FxHashMap<_, Source> = FxHashMap::default();
    let inputs: FxHashMap<_, usize> = graph.inputs.iter().enumerate().map(|(input, &var)| (var, input)).collect();
    let (listed, mut outputs) = (std::mem::take(&mut graph.outputs), Vec::new());
    let source = |(var, leaf): (_, Leaf)| {
        *known.entry((var, matches!(leaf, Leaf::Number(_)))).or_insert_with(|| match (inputs.get(&var), leaf) {
            (Some(&input), _) => Source::Input(input),
            (None, leaf) => {
                graph.outputs.push(var);
                outputs.push(if let Leaf::Array(ty) = leaf {
                    Output::Array(ty, None)
                } else {
                    Output::Number(leaf.ty().dtype)
                });
                Source::Output(outputs.len() - 1)
            }
        })
    };
    let sources = listed.into_iter().zip(leaves).map(source).collect();
    (sources, outputs)
}

impl Interp {
    pub(super) fn label(function: &Value, entry: &Entry, reason: String) -> Label {
        let signature = &entry.signature;
        let names = std::iter::repeat_n(None, signature.arguments.len() - signature.names.len())
            .chain(signature.names.iter().map(Some));
        let argument = |(name, skeleton): (Option<&Symbol>, &Skeleton)| {
            name.map_or(String::new(), |name| format!("{name}=")) + &skeleton.describe()
        };
        Label {
            name: Some(function.function_name()),
            signature: format!("({})", listed(names.zip(&signature.arguments).map(argument))),
            reason,
        }
    }

    pub(super) fn warn_of_fallback(&mut self, cache: &RefCell<FunctionCache>, function: &Value, cause: Diagnostic) {
        if !std::mem::replace(&mut cache.borrow_mut().has_warned_of_fallback, true) {
            let message =
                format!("`{}` runs as written, without compiling: {}", function.function_name(), cause.message);
            self.warn(Diagnostic { kind: Kind::Fallback, message, ..cause });
        }
    }

    /// Traces and compiles, and gives the inputs too. `None` asks for this one call to run as written.
    pub(super) fn new_entry(
        &mut self,
        cache: &RefCell<FunctionCache>,
        function: &Value,
        arguments: &Arguments,
        purpose: Purpose,
    ) -> Result<Option<(Rc<Entry>, Vec<Value>)>> {
        let (mut statics, span) = (cache.borrow().statics.clone(), self.span());
        let (mut traced, body) = self.trace_jitted(function, arguments, &mut statics, purpose)?;
        cache.borrow_mut().statics = statics;
        self.move_to(span);
        let awaits_global = |(name, skeleton): &(Symbol, Skeleton)| match skeleton {
            Skeleton::Fixed(Value::Unset) => matches!(self.globals.builtin(*name), Value::Unset),
            other => matches!(other, Skeleton::Fixed(Value::Hole(_))),
        };
        let is_early = purpose == Purpose::Definition && traced.signature.globals.iter().any(awaits_global);
        let may_be_early = purpose == Purpose::Definition && self.reads_newer_builtin(&traced.signature);
        let device = self.input_device(&traced.leaves);
        let compiled = match body.and_then(|body| self.compiled(function, arguments, &mut traced, body, device.clone()))
        {
            Ok(compiled) => Some(compiled),
            // Two devices are more often a mistake, whose error says all there is to say.
            Err(Stop::Fault(Fault::Unsupported(cause))) if cause.kind == Kind::Device => {
                cache.borrow_mut().warning_if_it_works = Some(cause);
                None
            }
            Err(Stop::Fault(Fault::Unsupported(cause))) => {
                self.warn_of_fallback(cache, function, *cause);
                None
            }
            // Run as written, it does what came before the error too.
            Err(Stop::Fault(Fault::Error(error)))
                if error.can_wait() && (traced.had_effects || error.kind == Kind::Assert) =>
            {
                return Ok(None);
            }
            Err(Stop::Fault(Fault::Error(error))) if is_early && error.kind == Kind::Name => return Ok(None),
            Err(Stop::Fault(Fault::Error(error))) if may_be_early && error.kind != Kind::Interrupt => return Ok(None),
            Err(other) => return Err(other),
        };
        let is_on_set = device.as_ref().is_some_and(Device::is_set);
        let axes = if is_on_set { traced.leaves.iter().map(split_axis).collect() } else { Default::default() };
        let entry = Rc::new(Entry { signature: traced.signature, device, axes, compiled });
        if let Some(compiled) = &entry.compiled {
            let (why, culprit) = match (cache.borrow().entries.first(), purpose) {
                (Some(last), _) => reason(last, &entry, &function.parameter_names()),
                _ if cache.borrow().is_redefinition => ("redefined".into(), None),
                (_, Purpose::Call) => ("first call".into(), None),
                _ => ("defined".into(), None),
            };
            let compiles = self.executor().compiles().len();
            self.executor_mut().load(&compiled.program, &mut || Interp::label(function, &entry, why.clone()))?;
            if let Some(culprit) = culprit.filter(|_| self.executor().compiles().len() > compiles) {
                self.blame(cache, function, culprit);
            }
        }
        cache.borrow_mut().add(entry.clone());
        Ok(Some((entry, traced.leaves)))
    }

    fn blame(&mut self, cache: &RefCell<FunctionCache>, function: &Value, culprit: String) {
        let blame = &mut cache.borrow_mut().blame;
        if blame.values().all(|&count| count < TOO_MANY_COMPILES) {
            let count = blame.entry(culprit.clone()).or_insert(1);
            *count += 1;
            if *count == TOO_MANY_COMPILES {
                let warning = fault!(
                    Value,
                    "`{}` has compiled {count} times, because `{culprit}` keeps changing",
                    function.function_name()
                );
                let hint = "each shape, dtype and static number gets its own executable: pad to a few sizes, or keep the number out of shapes";
                self.warn(warning.hint(hint).into_diagnostic());
            }
        }
    }

    fn compiled(
        &mut self,
        function: &Value,
        arguments: &Arguments,
        traced: &mut Traced,
        body: TracedBody,
        inputs_on: Option<Device>,
    ) -> Result<Compiled> {
        let TracedBody { mut graph, result, unplaced } = body;
        let places_results = traced.assembly.placement.is_placed() && self.are_unplaced(&traced.leaves);
        let device = traced
            .assembly
            .placement
            .device()
            .cloned()
            .or(inputs_on)
            .map_or_else(|| self.executor_mut().default_device(), Ok)?;
        if let Some(cause) = traced.assembly.sites.refused_print(&graph, self.executor().target(&device)) {
            return Err(Fault::Unsupported(cause).into());
        }
        // A number that comes back as an array, or the reverse, is no input handed through.
        let leaves = result.leaves();
        let changes_form = |(var, leaf): (&_, &Leaf)| {
            graph
                .inputs
                .iter()
                .position(|input| input == var)
                .is_some_and(|input| Leaf::of(&traced.leaves[input]).as_ref() != Some(leaf))
        };
        if graph.outputs.iter().zip(&leaves).filter(|(_, leaf)| leaf.ty().rank() == 0).any(changes_form) {
            graph = anvl_ir::Builder::function(graph.input_types(), |builder, inputs| {
                builder
                    .inline(&graph, inputs)
                    .into_iter()
                    .map(|output| if output.rank() == 0 { output.stop_gradient() } else { output })
                    .collect()
            });
        }
        let (sources, outputs) = trim_outputs(&mut graph, leaves);
        let aliases = self.aliases(function, arguments, traced, &sources, &outputs);
        let spreads: Vec<Spread> = traced.leaves.iter().map(|leaf| split_axis(leaf).into()).collect();
        let program = self.executor().program_of(&graph, Rounding::Fused, outputs, &aliases, (&device, &spreads))?;
        Ok(Compiled {
            program,
            sites: std::mem::take(&mut traced.assembly.sites),
            result,
            sources,
            unplaced,
            fits: std::mem::take(&mut traced.fits),
            places_results,
            checkpoint_room: traced.assembly.checkpoint_room,
        })
    }

    /// Pairs each donated array with a result of its type, and warns of a parameter for which there is none.
    fn aliases(
        &mut self,
        function: &Value,
        arguments: &Arguments,
        traced: &Traced,
        sources: &[Source],
        outputs: &[Output],
    ) -> Vec<(usize, usize)> {
        let (parameters, mut aliases, mut wasted) = (function.parameter_names(), Vec::new(), Vec::new());
        let mut free: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, output) in outputs.iter().enumerate().rev() {
            if let Output::Array(ty, _) = output {
                free.entry(ty).or_default().push(index);
            }
        }
        for (input, (leaf, root)) in traced.leaves.iter().zip(&traced.roots).enumerate() {
            let (Value::Array(array), Root::Argument(position)) = (leaf, root) else { continue };
            let Some(name) =
                arguments.parameter(*position, &parameters).filter(|&name| function.marks(Some(name)).is_donated)
            else {
                continue;
            };
            if !sources.iter().any(|source| matches!(source, Source::Input(same) if *same == input)) {
                match free.get_mut(array.ty()).and_then(Vec::pop) {
                    Some(output) => aliases.push((input, output)),
                    None if wasted.iter().any(|(known, _)| *known == name) => {}
                    None => wasted.push((name, array.ty().clone())),
                }
            }
        }
        for (name, ty) in wasted {
            let warning = fault!(
                Memory,
                "the donation of `{name}` to `{}` cannot be used: no result is left with its type, {ty}",
                function.function_name()
            );
            self.warn(warning.hint("its buffer is freed after the call, but not reused").into_diagnostic());
        }
        aliases
    }
}
