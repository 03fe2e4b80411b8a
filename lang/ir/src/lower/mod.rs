//! From a graph to a StableHLO module.
//!
//! `@main` takes the graph's inputs, then the random counter and the host's token if it needs them. It
//! gives the graph's outputs, then the first failed check and its value, then the random counter. A complex
//! array comes and goes as a real one, with a last axis for its two parts.

mod control;
mod cost;
pub(crate) mod cpu;
mod rounding;
mod seams;
mod simplify;
mod writer;

pub use rounding::Rounding;

pub(crate) use cost::nanoseconds;
pub(crate) use writer::{Region, Ssa, Writer, integers, list};

use crate::ops::Island;
use crate::{Effects, Graph, without_complex};
use anvl_dtype::{DType, Type};
use rounding::Outputs;
use writer::{State, TensorType};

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
}

/// `aliases` pairs an input with the output that may reuse its memory. The error says what the target cannot do.
pub fn lower(graph: &Graph, target: Target, rounding: Rounding, aliases: &[(usize, usize)]) -> Result<Lowered, String> {
    let graph = simplify::simplified(&without_complex(graph));
    let graph = &if target == Target::Host { cpu::with_islands(&graph) } else { graph };
    let mut writer = Writer::new(target, rounding);
    let inputs: Vec<Ssa> = graph.input_types().map(|ty| writer.parameter(ty)).collect();
    let word = Type::scalar(DType::U64);
    let random = writer.parameter(&word);
    let token = writer.parameter(&word);
    let reports = graph.effects.reports && writer.calls_host();
    writer.poll_token = Some(token.clone());
    writer.state = State {
        failure: graph
            .effects
            .checks
            .then(|| [DType::I32, DType::I64].map(|dtype| writer.splat(&Type::scalar(dtype), 0))),
        random: graph.effects.random.then(|| random.clone()),
        token: reports.then(|| token.clone()),
    };
    let mut outputs = writer.graph(graph, &inputs, Outputs::Returned);
    outputs.extend(writer.state.values(Effects { reports: false, ..graph.effects }));
    if let Some(reason) = writer.refusal {
        return Err(reason.into());
    }

    let takes_token = reports || writer.polls || !writer.islands.is_empty();
    let hidden = [graph.effects.random.then_some(random), takes_token.then_some(token)];
    let mut parameters: Vec<String> =
        inputs.into_iter().chain(hidden.into_iter().flatten()).map(|ssa| ssa.declaration()).collect();
    for (input, output) in aliases {
        parameters[*input] += &format!(" {{tf.aliasing_output = {output} : i32}}");
    }
    let types: Vec<String> = outputs.iter().map(|output| TensorType(&output.ty).to_string()).collect();
    writer.terminate("return", &outputs);
    let (parameters, types) = (parameters.join(", "), types.join(", "));
    Ok(Lowered {
        text: format!("module {{\n  func.func public @main({parameters}) -> ({types}) {{\n{}  }}\n}}\n", writer.text),
        effects: graph.effects,
        takes_token,
        longest_stretch: cost::of_graph(graph, target).stretch,
        kernel_calls: writer.kernel_calls,
        islands: writer.islands,
        settings: settings(graph, target),
    })
}

fn settings(graph: &Graph, target: Target) -> Vec<(String, String)> {
    // By default a chain of 16-bit operations is worked in f32, where it neither rounds nor overflows.
    let everywhere = ("xla_allow_excess_precision", "false".to_string());
    let own = match target {
        Target::Host => cpu::settings(graph).into(),
        // It rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
        Target::Gpu => vec![("xla_disable_hlo_passes", "algsimp,gpu-algebraic-simplifier".into())],
        // XLA's own factorisations leave forms that only its simplifier removes.
        Target::Portable => Vec::new(),
    };
    [everywhere].into_iter().chain(own).map(|(name, value)| (name.into(), value)).collect()
}
