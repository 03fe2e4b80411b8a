//! StableHLO text. Names are serial numbers and there are no locations, so that equal graphs give equal text.

use super::partition::along;
use super::rounding::{Outputs, must_round, rounded};
use super::seams::seams;
use super::{KernelCall, Rounding, Target};
use crate::ops::{Broadcast, Island, Primitive, Rules};
use crate::{Builder, Effects, Graph, Node, Term};
use anvl_dtype::{DType, Scalar, Type};
use anvl_routine::{Kernel, Routine, STAGED_TARGET, TARGET};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Write};

/// A value in the module.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ssa {
    pub(super) id: usize,
    pub ty: Type,
}

impl Display for Ssa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.id)
    }
}

impl Ssa {
    pub(super) fn declaration(&self) -> String {
        format!("{self}: {}", TensorType(&self.ty))
    }
}

pub(super) struct TensorType<'a>(pub &'a Type);

impl Display for TensorType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tensor<")?;
        self.0.shape.iter().try_for_each(|length| write!(f, "{length}x"))?;
        match self.0.dtype {
            DType::Bool => f.write_str("i1>"),
            dtype if dtype.is_complex() => write!(f, "complex<{}>>", dtype.real()),
            dtype => write!(f, "{dtype}>"),
        }
    }
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn types_of(values: &[Ssa]) -> String {
    joined(values.iter().map(|value| TensorType(&value.ty)))
}

/// `[1, 2]`
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", joined(items))
}

/// `array<i64: 1, 2>`
pub(crate) fn integers(items: impl IntoIterator<Item = impl Display>) -> String {
    let items = joined(items);
    if items.is_empty() { "array<i64>".into() } else { format!("array<i64: {items}>") }
}

/// The text of a block with its braces.
pub(crate) struct Region(String);

/// The effects, as the values that stand for them now.
#[derive(Clone, Default)]
pub(crate) struct State {
    /// One more than the site of the first failed check, or zero; and that check's value.
    pub failure: Option<[Ssa; 2]>,
    pub random: Option<Ssa>,
    pub token: Option<Ssa>,
}

impl State {
    fn slots(&mut self, effects: Effects) -> impl Iterator<Item = &mut Ssa> {
        let failure = self.failure.iter_mut().flatten().filter(move |_| effects.checks);
        let random = self.random.iter_mut().filter(move |_| effects.random);
        failure.chain(random).chain(self.token.iter_mut().filter(move |_| effects.reports))
    }

    /// The values that code with these effects may change.
    pub(super) fn values(&mut self, effects: Effects) -> Vec<Ssa> {
        self.slots(effects).map(|slot| slot.clone()).collect()
    }

    /// Takes new such values from the end of `listed`.
    pub(super) fn take_from(&mut self, effects: Effects, listed: &mut Vec<Ssa>) {
        let values = listed.split_off(listed.len() - self.slots(effects).count());
        self.slots(effects).zip(values).for_each(|(slot, value)| *slot = value);
    }
}

pub(crate) struct Writer {
    pub(super) target: Target,
    rounding: Rounding,
    /// How many share the work.
    pub(super) devices: usize,
    /// What is being written is for one of them.
    pub(super) is_manual: bool,
    /// The axes that values are known to be split along, by their numbers.
    pub(super) splits: FxHashMap<usize, usize>,
    pub(super) text: String,
    pub state: State,
    pub(super) poll_token: Option<Ssa>,
    pub(super) polls: bool,
    pub(super) is_in_loop: bool,
    pub(super) is_in_counted_loop: bool,
    pub(super) refusal: Option<&'static str>,
    pub(super) kernel_calls: Vec<KernelCall>,
    pub(super) islands: Vec<Island>,
    /// By the number of their result.
    broadcasts: FxHashMap<usize, (Broadcast, Ssa)>,
    names: usize,
    depth: usize,
}

impl Writer {
    pub(super) fn new(target: Target, rounding: Rounding, devices: usize) -> Writer {
        let (splits, text, state, kernel_calls, islands, broadcasts) = Default::default();
        Writer {
            target,
            rounding,
            devices,
            is_manual: false,
            splits,
            text,
            state,
            poll_token: None,
            polls: false,
            is_in_loop: false,
            is_in_counted_loop: false,
            refusal: None,
            kernel_calls,
            islands,
            broadcasts,
            names: 0,
            // Inside the module and `@main`.
            depth: 2,
        }
    }

    pub fn is_for_cpu(&self) -> bool {
        self.target == Target::Host
    }

    pub fn has_native_kernels(&self) -> bool {
        self.is_for_cpu() && !self.is_partitioned()
    }

    pub fn calls_host(&self) -> bool {
        self.target != Target::Portable
    }

    pub fn refuse(&mut self, reason: &'static str) {
        self.refusal.get_or_insert(reason);
    }

    pub(super) fn parameter(&mut self, ty: &Type) -> Ssa {
        self.names += 1;
        Ssa { id: self.names - 1, ty: ty.clone() }
    }

    fn indent(&self) -> String {
        // Deep nests would otherwise make the text grow with the square of their depth.
        "  ".repeat(self.depth.min(16))
    }

    pub(super) fn assign(&mut self, types: &[Type], text: fmt::Arguments) -> Vec<Ssa> {
        let results: Vec<Ssa> = types.iter().map(|ty| self.parameter(ty)).collect();
        let names = if results.is_empty() { String::new() } else { joined(&results) + " = " };
        let indent = self.indent();
        writeln!(self.text, "{indent}{names}{text}").ok();
        results
    }

    pub(super) fn terminate(&mut self, op: &str, values: &[Ssa]) {
        let listed =
            if values.is_empty() { String::new() } else { format!(" {} : {}", joined(values), types_of(values)) };
        self.assign(&[], format_args!("{op}{listed}"));
    }

    fn signature(args: &[Ssa], results: &[Type]) -> String {
        match results {
            [only] => format!("({}) -> {}", types_of(args), TensorType(only)),
            _ => format!("({}) -> ({})", types_of(args), joined(results.iter().map(TensorType))),
        }
    }

    /// An operation whose arguments and result have one type, named with its dialect.
    pub fn elementwise(&mut self, name: &str, args: &[Ssa]) -> Vec<Ssa> {
        let results = [args[0].ty.clone()];
        let ty = TensorType(&results[0]);
        match name.starts_with("chlo") {
            true => self.assign(&results, format_args!("{name} {} : {} -> {ty}", joined(args), types_of(args))),
            false => self.assign(&results, format_args!("{name} {} : {ty}", joined(args))),
        }
    }

    pub fn broadcast(&mut self, broadcast: &Broadcast, x: &Ssa) -> Ssa {
        let (attribute, ty) =
            (format!("broadcast_dimensions = {}", integers(&broadcast.axes)), Type::new(x.ty.dtype, &broadcast.shape));
        let result = self.op("broadcast_in_dim", std::slice::from_ref(x), &attribute, &[ty]).remove(0);
        self.broadcasts.insert(result.id, (broadcast.clone(), x.clone()));
        result
    }

    /// [`Writer::compose`] for elementwise work on `x`. If that is a broadcast, the work comes first.
    pub fn compose_before_broadcast(
        &mut self,
        x: &Ssa,
        body: impl for<'g> FnOnce(Term<'g>) -> Vec<Term<'g>>,
    ) -> Vec<Ssa> {
        let Some((broadcast, original)) = self.broadcasts.get(&x.id).cloned() else {
            return self.compose(std::slice::from_ref(x), |_, x| body(x[0]));
        };
        self.compose(&[original], |_, x| body(x[0])).iter().map(|once| self.broadcast(&broadcast, once)).collect()
    }

    /// A StableHLO operation with no attributes, in its own syntax.
    pub fn short_op(&mut self, name: &str, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        self.short_op_with(name, args, "", results)
    }

    pub fn short_op_with(&mut self, name: &str, args: &[Ssa], suffix: &str, results: &[Type]) -> Vec<Ssa> {
        self.assign(
            results,
            format_args!("stablehlo.{name} {}{suffix} : {}", joined(args), Writer::signature(args, results)),
        )
    }

    pub fn op(&mut self, name: &str, args: &[Ssa], attributes: &str, results: &[Type]) -> Vec<Ssa> {
        self.op_with_regions(name, args, &[], attributes, results)
    }

    pub fn op_with_regions(
        &mut self,
        name: &str,
        args: &[Ssa],
        regions: &[Region],
        attributes: &str,
        results: &[Type],
    ) -> Vec<Ssa> {
        let regions =
            if regions.is_empty() { String::new() } else { format!(" ({})", joined(regions.iter().map(|r| &r.0))) };
        let attributes = if attributes.is_empty() { String::new() } else { format!(" {{{attributes}}}") };
        let signature = Writer::signature(args, results);
        self.assign(results, format_args!("\"stablehlo.{name}\"({}){regions}{attributes} : {signature}", joined(args)))
    }

    /// The same values. Unless they are small and in a loop, XLA stores them, and neither fuses nor shares work across this.
    pub fn barrier(&mut self, values: &[Ssa]) -> Vec<Ssa> {
        const WORTH_STORING: usize = 8 << 10;
        let types: Vec<Type> = values.iter().map(|value| value.ty.clone()).collect();
        if self.is_in_loop && types.iter().map(Type::bytes).fold(0, usize::saturating_add) < WORTH_STORING {
            return values.to_vec();
        }
        // XLA aborts on a barrier of several values in a loop that it compiles as one kernel, which a loop with a call is never.
        if self.is_for_cpu() && self.is_in_loop {
            self.host_call(Routine::Reserve, &[], &[Type::scalar(DType::Bool)]);
        }
        self.op("optimization_barrier", values, "", &types)
    }

    pub fn kernel(&mut self, kernel: Kernel, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let operands = args.iter().map(|arg| arg.ty.clone()).collect();
        self.kernel_calls.push(KernelCall { kernel, operands, results: results.to_vec() });
        if !self.is_manual {
            return self.host_call(Routine::Kernel(kernel), args, results);
        }
        let args: Vec<Ssa> = self.poll_token.iter().chain(args).cloned().collect();
        self.host_call(Routine::Guarded(kernel), &args, results)
    }

    /// The module holds only its number, by which the runtime finds it among those of the run that the token is for.
    pub fn island(&mut self, island: &Island, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        self.islands.push(island.clone());
        let args: Vec<Ssa> = self.poll_token.iter().chain(args).cloned().collect();
        self.host_call(Routine::Island { number: self.islands.len() - 1 }, &args, results)
    }

    /// Calls back into the runtime.
    pub fn host_call(&mut self, routine: Routine, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if self.is_partitioned() {
            return self.on_each_device(&along(args, None), (results, None), |writer, args, _| match routine {
                Routine::Kernel(kernel) => writer.kernel(kernel, args, results),
                _ => writer.host_call(routine, args, results),
            });
        }
        let row_major = |ty: &Type| match ty.rank() {
            0 => "dense<> : tensor<0xindex>".to_string(),
            rank => format!("dense<{}> : tensor<{rank}xindex>", list((0..rank).rev())),
        };
        let target = if self.target == Target::Gpu { STAGED_TARGET } else { TARGET };
        let attributes = format!(
            "call_target_name = \"{target}\", api_version = 4 : i32, has_side_effect = {}, \
             backend_config = {}, operand_layouts = {}, result_layouts = {}",
            routine.has_side_effect(),
            routine.spelling(),
            list(args.iter().map(|arg| row_major(&arg.ty))),
            list(results.iter().map(row_major)),
        );
        self.op("custom_call", args, &attributes, results)
    }

    /// Calls a target that XLA expands itself on every platform.
    pub fn xla_call(&mut self, target: &str, settings: &str, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        self.op(
            "custom_call",
            args,
            &format!("call_target_name = \"{target}\", backend_config = \"{settings}\""),
            results,
        )
    }

    fn constant(&mut self, ty: &Type, text: fmt::Arguments) -> Ssa {
        self.assign(std::slice::from_ref(ty), format_args!("stablehlo.constant dense<{text}> : {}", TensorType(ty)))
            .remove(0)
    }

    /// An array whose elements all have these bits.
    pub fn splat(&mut self, ty: &Type, bits: u64) -> Ssa {
        let text = match Scalar::from_bits(bits, ty.dtype) {
            _ if ty.count() == 0 => return self.constant(ty, format_args!("")),
            Scalar::Bool(value) => value.to_string(),
            Scalar::Int(value) => value.to_string(),
            Scalar::Big(value) => value.to_string(),
            Scalar::Float(value) if value == 0.0 || (1e-4..1e15).contains(&value.abs()) => format!("{value:?}"),
            Scalar::Float(_) | Scalar::Complex(..) => format!("0x{bits:00$X}", 2 * ty.dtype.size()),
        };
        let scalar = self.constant(&Type::scalar(ty.dtype), format_args!("{text}"));
        match ty.rank() {
            0 => scalar,
            _ => self
                .op("broadcast_in_dim", &[scalar], "broadcast_dimensions = array<i64>", std::slice::from_ref(ty))
                .remove(0),
        }
    }

    pub fn dense(&mut self, ty: &Type, bytes: &[u8]) -> Ssa {
        if ty.dtype == DType::Bool {
            // MLIR versions differ on whether they pack bools into bits.
            let numbers = self.dense(&ty.with_dtype(DType::U8), bytes);
            return self.compose(&[numbers], |_, x| vec![x[0].convert(DType::Bool)]).remove(0);
        }
        let hex = bytes
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .map(|digit| b"0123456789ABCDEF"[digit as usize] as char);
        self.constant(ty, format_args!("\"0x{}\"", hex.collect::<String>()))
    }

    /// A block with these parameters. What it does to the effects stays inside it.
    pub fn region(&mut self, types: &[Type], body: impl FnOnce(&mut Writer, Vec<Ssa>) -> Vec<Ssa>) -> Region {
        Region(self.block("stablehlo.return", |writer| {
            let parameters: Vec<Ssa> = types.iter().map(|ty| writer.parameter(ty)).collect();
            if !parameters.is_empty() {
                writer.depth -= 1;
                writer.assign(&[], format_args!("^bb0({}):", joined(parameters.iter().map(Ssa::declaration))));
                writer.depth += 1;
            }
            body(writer, parameters)
        }))
    }

    /// What `body` writes and gives, in braces.
    pub(super) fn block(&mut self, terminator: &str, body: impl FnOnce(&mut Writer) -> Vec<Ssa>) -> String {
        let (outer, state, indent) = (std::mem::take(&mut self.text), self.state.clone(), self.indent());
        self.depth += 1;
        let results = body(self);
        self.terminate(terminator, &results);
        self.depth -= 1;
        self.state = state;
        format!("{{\n{}{indent}}}", std::mem::replace(&mut self.text, outer))
    }

    /// A block that gives one value.
    pub fn formula(&mut self, types: &[Type], body: impl for<'g> FnOnce(&[Term<'g>]) -> Term<'g>) -> Region {
        self.region(types, |writer, parameters| writer.compose(&parameters, |_, x| vec![body(x)]))
    }

    /// Writes a composition of other primitives. It counts as one operation, so its products may fuse.
    pub fn compose(
        &mut self,
        args: &[Ssa],
        body: impl for<'g> FnOnce(&'g Builder, &[Term<'g>]) -> Vec<Term<'g>>,
    ) -> Vec<Ssa> {
        let graph = Builder::function(args.iter().map(|arg| &arg.ty), body);
        graph.interpret(args.iter().cloned(), |node, args| self.node(&graph, node, args))
    }

    /// Writes a primitive as its own composition.
    pub fn composed(&mut self, primitive: &impl Primitive, args: &[Ssa]) -> Vec<Ssa> {
        self.compose(args, |_, x| primitive.composition(x).expect("it has a composition"))
    }

    pub fn healthy(&mut self) -> Ssa {
        match self.state.failure.clone() {
            Some([site, _]) => self.compose(&[site], |_, x| vec![x[0].eq(0)]).remove(0),
            None => self.splat(&Type::scalar(DType::Bool), 1),
        }
    }

    pub(super) fn graph(&mut self, graph: &Graph, inputs: &[Ssa], outputs: Outputs) -> Vec<Ssa> {
        let must_round = must_round(graph, self.rounding, outputs);
        let is_seam = self.is_for_cpu().then(|| seams(graph));
        graph.interpret(inputs.iter().cloned(), |node, args| {
            let results = self.node(graph, node, args);
            let results = match node.results().any(|var| must_round[var.index()]) {
                true => self.compose(&results, |_, x| vec![rounded(x[0])]),
                false => results,
            };
            let is_cut = is_seam.as_ref().is_some_and(|is_seam| node.results().any(|var| is_seam[var.index()]));
            if is_cut { self.barrier(&results) } else { results }
        })
    }

    fn node(&mut self, graph: &Graph, node: &Node, args: &[Ssa]) -> Vec<Ssa> {
        let results: Vec<Type> = node.results().map(|var| graph.ty(var).clone()).collect();
        match node.op.rules() {
            _ if results.iter().all(|ty| ty.count() == 0) && !node.op.effects().any() => {
                results.iter().map(|ty| self.splat(ty, 0)).collect()
            }
            Rules::Primitive(primitive) if self.is_partitioned() => {
                self.partitioned_primitive((graph, node), primitive, args, &results)
            }
            Rules::Primitive(primitive) => primitive.lower(self, args, &results),
            Rules::Cond(cond) => self.cond(cond, args),
            Rules::Loop(repetition) => self.repetition(repetition, args),
            Rules::Call(_) => unreachable!("simplifying inlines every call"),
        }
    }
}
