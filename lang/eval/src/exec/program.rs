//! From a graph to a running executable, and from its hidden results back to errors and prints.

use super::need::{Need, Stacks};
use super::sites::Listener;
use super::{Executor, Sites};
use crate::fault::{Fault, Result, bail, fault};
use crate::wording::listed;
use crate::{Compile, Diagnostic, size_text};
use anvl_direct::IslandPlan;
use anvl_dtype::{DType, Scalar, Type};
use anvl_ir::transform::drop_unused_inputs;
use anvl_ir::{Effects, Graph, Partitioning, Rounding, Spread, Target};
use anvl_runtime::{Argument, Device, Executable, Key, Module, Origin, Outcome, Output, Run};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Instant;

/// Code that may run longer than this, in nanoseconds, without polling gets a thread that an interrupt can abandon.
const UNSUPERVISED_STRETCH: usize = 15_000_000;
/// XLA aborts on sizes that overflow, so it never sees an array near that.
const ABSURD_BYTES: usize = 1 << 50;
const MAX_COMPILE_NOTES: usize = 10_000;

pub(crate) struct Program {
    pub module: Module,
    pub signature: String,
    pub device: Device,
    /// It takes only those of the graph's inputs that it needs.
    pub parameters: Vec<Parameter>,
    effects: Effects,
    key: Key,
    output_bytes: usize,
    /// The most that one of its native kernels takes for itself.
    workspace_bytes: usize,
    largest_stacks: Option<Stacks>,
    /// XLA counts the flops of one turn of a loop, none of a native kernel, and one device's of a set.
    has_true_flops: bool,
    /// The runtime's cache owns it, and may drop it.
    executable: RefCell<Weak<Executable>>,
}

impl Program {
    pub(super) fn need<'a>(&self, executable: &Executable, arguments: &[Argument], sites: &'a Sites) -> Need<'a> {
        let results = self.output_bytes.saturating_sub(arguments.iter().filter_map(Argument::reused_bytes).sum());
        let scratch = executable.scratch_bytes().saturating_add(self.workspace_bytes);
        let hungry = self.largest_stacks.filter(|stacks| stacks.bytes() > scratch / 4 && stacks.bytes() > results);
        Need { results, scratch, hungry_loop: hungry.and_then(|stacks| Some((stacks, &sites.loop_at(stacks.site)?.0))) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    /// Its place among the graph's inputs.
    pub input: usize,
    /// An output reuses its buffer.
    pub is_donated: bool,
    /// The one that a set of devices must have split.
    pub axis: Option<usize>,
}

/// `graph` without the inputs that it neither reads nor reuses, those that remain, and `aliases` numbered as they are.
fn without_unused_inputs(graph: &Graph, aliases: &[(usize, usize)]) -> (Graph, Vec<Parameter>, Vec<(usize, usize)>) {
    let mut is_kept = vec![false; graph.inputs.len()];
    for &(input, _) in aliases {
        is_kept[input] = true;
    }
    let graph = drop_unused_inputs(graph, &mut is_kept);
    let kept = (0..is_kept.len()).filter(|&input| is_kept[input]);
    let parameters: Vec<Parameter> = kept.map(|input| Parameter { input, is_donated: false, axis: None }).collect();
    let place = |input: usize| parameters.partition_point(|parameter| parameter.input < input);
    let aliases = aliases.iter().map(|&(input, output)| (place(input), output)).collect();
    (graph, parameters, aliases)
}

/// What a compile is reported as.
pub(crate) struct Label {
    pub name: Option<String>,
    pub signature: String,
    pub reason: String,
}

pub(crate) struct Ran {
    pub outcomes: SmallVec<[Outcome; 4]>,
    pub failure: Option<Box<Diagnostic>>,
}

impl Executor {
    pub fn target(&self, device: &Device) -> Target {
        self.lowering.unwrap_or(match (device.has_host_calls(), device.is_cpu()) {
            (false, _) => Target::Portable,
            (true, false) => Target::Gpu,
            (true, true) => Target::Host,
        })
    }

    /// `aliases` pairs an input with the output that may reuse its buffer. `spreads` says how each input lies, unless
    /// the device is local.
    pub fn program_of(
        &self,
        graph: &Graph,
        rounding: Rounding,
        mut outputs: Vec<Output>,
        aliases: &[(usize, usize)],
        (device, spreads): (&Device, &[Spread]),
    ) -> Result<Program> {
        let split =
            graph.input_types().zip(spreads).filter_map(|(ty, spread)| Some((ty.shape.clone(), spread.axis()?)));
        let (models, devices) = (split.collect(), device.members().len());
        let (graph, mut parameters, aliases) = without_unused_inputs(graph, aliases);
        let is_absurd = |ty: &&Type| {
            ty.shape.iter().fold(ty.dtype.size(), |bytes, &length| bytes.saturating_mul(length.max(1))) > ABSURD_BYTES
        };
        let made = graph.find(&|graph, node| node.results().map(|var| graph.ty(var)).find(is_absurd));
        if let Some(ty) = made.or_else(|| graph.input_types().find(is_absurd)) {
            bail!(Memory, "an array of {ty} is over {}, more than any device holds", size_text(ABSURD_BYTES));
        }
        let target = self.target(device);
        let lowered = if device.is_local() {
            anvl_ir::lower(&graph, target, rounding, &aliases)
        } else {
            let inputs = parameters.iter().map(|parameter| spreads[parameter.input]).collect();
            let is_crowded = 2 * device.sharers() > std::thread::available_parallelism().map_or(1, usize::from);
            anvl_ir::lower_partitioned(
                &graph,
                target,
                rounding,
                &aliases,
                &Partitioning { devices, is_crowded, inputs, models },
            )
        };
        let lowered =
            lowered.map_err(|reason| fault!(Device, "{reason}").hint("copy its arrays with `to(x, \"cpu\")`"))?;
        lowered.aliases.iter().for_each(|&(input, _)| parameters[input].is_donated = true);
        parameters.iter_mut().zip(lowered.axes.inputs).for_each(|(parameter, axis)| parameter.axis = axis);
        for (output, axis) in outputs.iter_mut().zip(lowered.axes.outputs) {
            if let Output::Array(_, own) = output {
                *own = axis;
            }
        }
        let bytes = |output: &Output| if let Output::Array(..) = output { output.part(devices).bytes() } else { 0 };
        let output_bytes = outputs.iter().map(bytes).fold(0, usize::saturating_add);
        let calls = lowered.kernel_calls.iter();
        let islands: Vec<IslandPlan> = lowered.islands.iter().map(IslandPlan::of).collect();
        let workspace = calls.map(|call| anvl_runtime::workspace_bytes(call.kernel, &call.operands, &call.results));
        let workspace = workspace.chain(islands.iter().map(IslandPlan::workspace_bytes)).max();
        let has_true_flops =
            devices == 1 && !["stablehlo.while", "stablehlo.custom_call"].iter().any(|op| lowered.text.contains(op));
        let effects = lowered.effects;
        let hidden = [(effects.checks, DType::I32), (effects.checks, DType::I64), (effects.random, DType::U64)];
        outputs.extend(hidden.into_iter().filter(|(present, _)| *present).map(|(_, dtype)| Output::Number(dtype)));
        let needs_supervision = effects.reports || lowered.longest_stretch > UNSUPERVISED_STRETCH;
        let module = Module {
            text: lowered.text.into(),
            settings: lowered.settings,
            outputs,
            takes_token: lowered.takes_token,
            islands: islands.into_iter().map(|plan| Arc::new(plan) as _).collect(),
            needs_supervision,
        };
        Ok(Program {
            key: self.runtime.key(&module, device),
            module,
            signature: format!("({})", listed(graph.input_types())),
            device: device.clone(),
            parameters,
            effects,
            output_bytes,
            workspace_bytes: workspace.unwrap_or(0),
            largest_stacks: Stacks::largest_in(&graph),
            has_true_flops,
            executable: RefCell::default(),
        })
    }

    /// `label` is asked for only if the executable is not in memory.
    pub fn load(&mut self, program: &Program, label: &mut dyn FnMut() -> Label) -> Result<Rc<Executable>> {
        if let Some(executable) = program.executable.borrow().upgrade() {
            return Ok(executable);
        }
        let (Label { name, signature, reason }, monitor) = (label(), self.monitor.clone());
        let mut compiling = || monitor.state().compiling = Some((name.clone(), Instant::now()));
        let loaded = self.runtime.load(&program.module, program.key, &program.device, &mut compiling);
        monitor.state().compiling = None;
        let (executable, origin) = loaded?;
        if origin != Origin::Memory {
            executable.label.get_or_init(|| (name.clone(), signature.clone()));
            if self.compiles.len() < MAX_COMPILE_NOTES {
                self.compiles.push(Compile {
                    name,
                    signature,
                    from_disk: origin == Origin::Disk,
                    reason: match executable.gathered_bytes() {
                        0 => reason,
                        bytes => format!("{reason}; it gathers a whole array of {} on each device", size_text(bytes)),
                    },
                    gathers: executable.gathered_bytes() > 0,
                    elapsed: executable.load_time,
                });
            }
        }
        program.executable.replace(Rc::downgrade(&executable));
        Ok(executable)
    }

    /// Makes room for a run, or refuses it.
    pub fn make_room_for(
        &mut self,
        program: &Program,
        executable: &Executable,
        arguments: &[Argument],
        sites: &Sites,
    ) -> Result<()> {
        self.reserve(&program.device, program.need(executable, arguments, sites))
    }

    /// If it `consumes` a variable, a first interrupt lets it finish.
    pub fn launch(
        &mut self,
        program: &Program,
        executable: &Executable,
        mut arguments: SmallVec<[Argument; 8]>,
        sites: &Sites,
        consumes: bool,
    ) -> Result<Ran> {
        if program.effects.random {
            arguments.push(Argument::Number(DType::U64, self.random_counter));
        }
        let mut listener = Listener::new(sites, (!self.is_muted).then_some(&*self.output), &mut self.warnings);
        let mut on_report = |site: usize, arrays: Vec<_>| listener.hear(site, &arrays);
        let run =
            Run { executable, module: &program.module, arguments, finishes_once: consumes, on_report: &mut on_report };
        let mut outcomes = self.runtime.run(run).map_err(Fault::from)?;
        self.flops += if program.has_true_flops { executable.flops().unwrap_or(0.0) } else { f64::NAN };

        // The effects come back as the last results.
        let mut hidden = |present: bool| match present.then(|| outcomes.pop()).flatten() {
            Some(Outcome::Number(number)) => Some(number),
            _ => None,
        };
        if let Some(counter) = hidden(program.effects.random) {
            self.random_counter = counter.to_bits(DType::U64);
        }
        let culprit = hidden(program.effects.checks).map_or(0, Scalar::as_i128);
        // Sites are counted from one here, so that zero can say that no check failed.
        let site = hidden(program.effects.checks).map_or(0, Scalar::as_i128);
        let failure = (site > 0).then(|| listener.error(site as usize - 1, culprit as i64));
        Ok(Ran { outcomes, failure })
    }
}
