//! From a graph to a StableHLO module.
//!
//! `@main` takes the graph's inputs, then the random counter and the host's token if it needs them. It
//! gives the graph's outputs, then the first failed check and its value, then the random counter. A complex
//! array comes and goes as a real one, with a last axis for its two parts.

mod control;
mod cost;
pub(crate) mod cpu;
mod partition;
mod rounding;
mod seams;
mod simplify;
mod writer;

pub use partition::{Axes, Partitioning, Spread};
pub use rounding::Rounding;

pub(crate) use cost::nanoseconds;
pub(crate) use writer::{Region, Ssa, Writer, integers, list};

use crate::ops::Island;
use crate::{Effects, Graph, without_complex};
use anvl_dtype::{DType, Type};
use rounding::Outputs;
use writer::{State, TensorType, joined};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Plain StableHLO: no native kernels, reports or polls.
    Portable,
    /// The same, with calls to the host for polls, reports and the kernels that StableHLO lacks. Their arrays are copied.
    Gpu,
    /// The CPU plugin, whose code calls back into the runtime wherever that is faster.
    Host,
}

pub struct KernelCall {
    pub kernel: anvl_routine::Kernel,
    pub operands: Vec<Type>,
    pub results: Vec<Type>,
}

pub struct Lowered {
    pub text: String,
    pub effects: Effects,
    pub takes_token: bool,
    /// Roughly the nanoseconds that it may run without polling for an interrupt.
    pub longest_stretch: usize,
    /// XLA does not know what memory these take for themselves.
    pub kernel_calls: Vec<KernelCall>,
    /// What its calls of `Routine::Island` stand for.
    pub islands: Vec<Island>,
    /// XLA options worth trying for it.
    pub settings: Vec<(String, String)>,
    pub axes: Axes,
    /// Those that could be kept.
    pub aliases: Vec<(usize, usize)>,
}

/// `aliases` pairs an input with the output that may reuse its memory. The error says what the target cannot do.
pub fn lower(graph: &Graph, target: Target, rounding: Rounding, aliases: &[(usize, usize)]) -> Result<Lowered, String> {
    let graph = simplify::simplified(&without_complex(graph));
    let graph = if target == Target::Host { cpu::with_islands(&graph) } else { graph };
    let axes = Axes { inputs: vec![None; graph.inputs.len()], outputs: vec![None; graph.outputs.len()] };
    module(&graph, Writer::new(target, rounding, 1), axes, aliases.into(), settings(&graph, target, 1, false))
}

/// The same for a set of devices, or for one device in another process, which has no way to run an island.
pub fn lower_partitioned(
    graph: &Graph,
    target: Target,
    rounding: Rounding,
    aliases: &[(usize, usize)],
    partitioning: &Partitioning,
) -> Result<Lowered, String> {
    let (real, mut axes) = partitioning.of_graph(&simplify::simplified(&without_complex(graph)));
    for (axes, vars) in [(&mut axes.inputs, &graph.inputs), (&mut axes.outputs, &graph.outputs)] {
        // The two parts of a complex number stay together.
        axes.iter_mut().zip(vars).for_each(|(axis, &var)| *axis = axis.filter(|&axis| axis < graph.ty(var).rank()));
    }
    let aliases = axes.fitting(graph, aliases);
    let settings = settings(&real, target, partitioning.devices, partitioning.is_crowded);
    module(&real, Writer::new(target, rounding, partitioning.devices), axes, aliases, settings)
}

fn module(
    graph: &Graph,
    mut writer: Writer,
    axes: Axes,
    aliases: Vec<(usize, usize)>,
    settings: Vec<(String, String)>,
) -> Result<Lowered, String> {
    let typed = || graph.input_types().zip(&axes.inputs);
    let given: Vec<Ssa> = typed().map(|(ty, &axis)| writer.parameter(&writer.padded_type(ty, axis))).collect();
    let inputs: Vec<Ssa> = given.iter().zip(typed()).map(|(x, (ty, &axis))| writer.unpadded(x, ty, axis)).collect();
    let effects = writer.effects_of(graph);
    let word = Type::scalar(DType::U64);
    let random = writer.parameter(&word);
    let token = writer.parameter(&word);
    let reports = effects.reports && writer.calls_host();
    writer.poll_token = Some(token.clone());
    writer.state = State {
        failure: effects.checks.then(|| [DType::I32, DType::I64].map(|dtype| writer.splat(&Type::scalar(dtype), 0))),
        random: effects.random.then(|| random.clone()),
        token: reports.then(|| token.clone()),
    };
    let outputs = writer.graph(graph, &inputs, Outputs::Returned);
    let mut outputs: Vec<Ssa> = outputs.iter().zip(&axes.outputs).map(|(x, &axis)| writer.padded(x, axis)).collect();
    outputs.extend(writer.state.values(Effects { reports: false, ..effects }));
    if let Some(reason) = writer.refusal {
        return Err(reason.into());
    }
    writer.terminate("return", &outputs);

    let takes_token = reports || writer.polls || !writer.islands.is_empty();
    let hidden = [effects.random.then_some(random), takes_token.then_some(token)];
    let parameters: Vec<Ssa> = given.into_iter().chain(hidden.into_iter().flatten()).collect();
    let signature = signature(&parameters, &outputs, writer.is_partitioned().then_some(&axes), &aliases);
    let mesh =
        if writer.is_partitioned() { format!("  sdy.mesh @mesh = <[\"d\"={}]>\n", writer.devices) } else { "".into() };
    Ok(Lowered {
        text: format!("module {{\n{mesh}  func.func public @main{signature} {{\n{}  }}\n}}\n", writer.text),
        effects,
        takes_token,
        longest_stretch: cost::of_graph(graph, writer.machine()).stretch,
        settings,
        kernel_calls: writer.kernel_calls,
        islands: writer.islands,
        axes,
        aliases,
    })
}

/// On a set of devices every parameter and result says how it lies, or the partitioner would choose.
fn signature(parameters: &[Ssa], outputs: &[Ssa], axes: Option<&Axes>, aliases: &[(usize, usize)]) -> String {
    let mut reusers = vec![None; parameters.len()];
    aliases.iter().for_each(|&(input, output)| reusers[input] = Some(output));
    let attributes = |x: &Ssa, index: usize, axes: Option<&Vec<Option<usize>>>, reuser: Option<usize>| {
        let sharding = axes.map(|axes| partition::sharding(&x.ty, axes.get(index).copied().flatten()));
        let sharding = sharding.map(|sharding| format!("sdy.sharding = #sdy.sharding{sharding}"));
        let listed =
            joined(sharding.into_iter().chain(reuser.map(|output| format!("tf.aliasing_output = {output} : i32"))));
        if listed.is_empty() { listed } else { format!(" {{{listed}}}") }
    };
    let parameter = |(index, x): (usize, &Ssa)| {
        x.declaration() + &attributes(x, index, axes.map(|axes| &axes.inputs), reusers[index])
    };
    let result = |(index, x): (usize, &Ssa)| {
        TensorType(&x.ty).to_string() + &attributes(x, index, axes.map(|axes| &axes.outputs), None)
    };
    format!(
        "({}) -> ({})",
        joined(parameters.iter().enumerate().map(parameter)),
        joined(outputs.iter().enumerate().map(result))
    )
}

fn settings(graph: &Graph, target: Target, devices: usize, is_crowded: bool) -> Vec<(String, String)> {
    // By default a chain of 16-bit operations is worked in f32, where it neither rounds nor overflows.
    let everywhere = ("xla_allow_excess_precision", "false".to_string());
    let own = match target {
        Target::Host => cpu::settings(graph, devices, is_crowded).into(),
        // It rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
        Target::Gpu => vec![("xla_disable_hlo_passes", "algsimp,gpu-algebraic-simplifier".into())],
        // XLA's own factorisations leave forms that only its simplifier removes.
        Target::Portable => Vec::new(),
    };
    [everywhere].into_iter().chain(own).map(|(name, value)| (name.into(), value)).collect()
}
