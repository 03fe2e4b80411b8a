//! Running a graph one operation at a time, and its loops one turn at a time.

use super::blame::{Blame, Cause, no_keys, unless_finite};
use super::{Search, scalar_array};
use crate::Location;
use crate::exec::{Executor, Ran, Sites, Statement};
use crate::fault::{Fault, Result};
use crate::position::Place;
use anvl_dtype::{DType, HostArray, Type};
use anvl_ir::ops::{Loop, Op};
use anvl_ir::{Builder, Graph, Node};
use anvl_runtime::{Argument, Buffer, Device, Outcome};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Traced {
    pub buffer: Buffer,
    pub blame: Option<Rc<Blame>>,
    /// It came from outside with elements that are not finite, for which whatever reads it is named.
    pub is_unexplained: bool,
}

impl Traced {
    pub fn plain(buffer: Buffer) -> Traced {
        Traced { buffer, blame: None, is_unexplained: false }
    }

    fn integer(&self) -> Result<usize> {
        Ok(self.buffer.element(0)?.as_i128().max(0) as usize)
    }

    fn keys(&self) -> HostArray {
        self.blame.as_ref().map_or_else(|| no_keys(self.buffer.ty()), |blame| blame.keys.clone())
    }
}

fn causes_of(values: &[Traced]) -> Vec<Rc<Cause>> {
    values.iter().filter_map(|value| value.blame.as_ref()).flat_map(|blame| blame.causes()).cloned().collect()
}

fn buffers_of(values: &[Traced]) -> Vec<Buffer> {
    values.iter().map(|value| value.buffer.clone()).collect()
}

pub(super) struct Walk<'a> {
    pub executor: &'a mut Executor,
    pub search: &'a mut Search,
    device: &'a Device,
    sites: &'a Sites,
    /// The site of each loop that is under way, and its turn.
    turns: Vec<(usize, usize)>,
}

impl<'a> Walk<'a> {
    pub fn new(executor: &'a mut Executor, search: &'a mut Search, device: &'a Device, sites: &'a Sites) -> Walk<'a> {
        Walk { executor, search, device, sites, turns: Vec::new() }
    }

    pub fn upload(&mut self, array: HostArray) -> Result<Buffer> {
        self.executor.upload(array, self.device)
    }

    fn number(&mut self, number: usize) -> Result<Traced> {
        self.upload(scalar_array(number.into(), DType::I64)).map(Traced::plain)
    }

    fn run(&mut self, graph: Graph, inputs: Vec<Buffer>) -> Result<Vec<Buffer>> {
        self.executor.poll()?;
        let statement = Statement::new(graph, self.device.clone());
        let mut arguments = inputs.into_iter().map(Argument::Array).collect();
        let Ran { outcomes, failure } =
            self.executor.run_statement(statement, &mut arguments, self.sites, false, &Builder::new())?;
        let buffer = |outcome| if let Outcome::Array(buffer) = outcome { Some(buffer) } else { None };
        failure.map_or_else(|| Ok(outcomes.into_iter().filter_map(buffer).collect()), |error| Err(Fault::Error(error)))
    }

    pub fn graph(&mut self, graph: &Graph, inputs: &[Traced]) -> Result<Vec<Traced>> {
        if graph.find(&|_, node| matches!(node.op, Op::Loop(_)).then_some(())).is_some() {
            return self.stepwise(graph, inputs);
        }
        let counter = self.executor.random_counter();
        let outputs = self.run(graph.clone(), buffers_of(inputs))?;
        if outputs.iter().map(unless_finite).find_map(Result::transpose).transpose()?.is_none() {
            return Ok(outputs.into_iter().map(Traced::plain).collect());
        }
        drop(outputs);
        self.executor.set_random_counter(counter);
        let was_muted = std::mem::replace(&mut self.executor.is_muted, true);
        let outputs = self.stepwise(graph, inputs);
        self.executor.is_muted = was_muted;
        outputs
    }

    fn stepwise(&mut self, graph: &Graph, inputs: &[Traced]) -> Result<Vec<Traced>> {
        let mut uses = vec![0_usize; graph.var_count()];
        graph.nodes.iter().flat_map(|node| &node.args).chain(&graph.outputs).for_each(|var| uses[var.index()] += 1);
        let mut values: Vec<Option<Traced>> = vec![None; graph.var_count()];
        graph.inputs.iter().zip(inputs).for_each(|(var, input)| values[var.index()] = Some(input.clone()));
        // A value is freed at its last use.
        let mut take = |values: &mut [Option<Traced>], var: usize| {
            uses[var] -= 1;
            if uses[var] == 0 { values[var].take() } else { values[var].clone() }
        };
        for node in &graph.nodes {
            let args: Vec<Traced> = node.args.iter().filter_map(|var| take(&mut values, var.index())).collect();
            let results = match &node.op {
                Op::Cond(cond) => self.graph(&cond.branches[usize::from(args[0].integer()? == 0)], &args[1..])?,
                Op::Call(call) => self.graph(&call.body, &args)?,
                Op::Loop(repetition) => self.repetition(repetition, &args)?,
                _ => self.primitive(node, args)?,
            };
            node.results().zip(results).for_each(|(var, result)| values[var.index()] = Some(result));
        }
        Ok(graph.outputs.iter().filter_map(|var| take(&mut values, var.index())).collect())
    }

    fn cause(&mut self, node: &Node, operands: Vec<HostArray>, result: HostArray) -> Rc<Cause> {
        let turn = |&(site, turn): &(usize, usize)| -> Option<(Location, usize)> {
            self.sites.loop_at(site).map(|(header, first)| (header.clone(), first + turn))
        };
        let mut place = node.tag.place::<Place>().cloned();
        place.iter_mut().for_each(|place| place.turns.extend(self.turns.iter().filter_map(turn)));
        let (serial, derivative) = (self.search.next_serial(), node.tag.derivative());
        Rc::new(Cause { serial, place, derivative, op: Some(node.op.clone()), operands, result })
    }

    fn primitive(&mut self, node: &Node, mut args: Vec<Traced>) -> Result<Vec<Traced>> {
        let types = args.iter().map(|arg| arg.buffer.ty());
        let graph = Builder::function(types, |builder, inputs| builder.push(node.op.clone(), inputs).to_vec());
        let buffers = self.run(graph.clone(), buffers_of(&args))?;
        let bad = buffers.iter().map(unless_finite).collect::<Result<Vec<_>>>()?;
        let mut results: Vec<Traced> = buffers.into_iter().map(Traced::plain).collect();
        if bad.iter().all(Option::is_none) {
            return Ok(results);
        }
        if node.op.only_moves() && node.tag.place::<Place>().is_none() && args.iter().all(|arg| arg.blame.is_none()) {
            results.iter_mut().for_each(|result| result.is_unexplained = args.iter().any(|arg| arg.is_unexplained));
            return Ok(results);
        }
        for arg in args.iter_mut().filter(|arg| arg.is_unexplained) {
            let values = arg.buffer.to_host()?;
            let cause = self.cause(node, Vec::new(), values.clone());
            arg.blame =
                Blame::of(&values, no_keys(&values.ty), Vec::new(), |_, at| Some((cause.clone(), at))).map(Rc::new);
        }
        let inherited = self.spread(&graph, &args)?;
        for ((result, values), keys) in results.iter_mut().zip(bad).zip(inherited) {
            let Some(values) = values else { continue };
            let operands = args.iter().map(|arg| arg.buffer.to_host()).collect::<anvl_runtime::Result<_>>()?;
            let own = (!node.op.only_moves()).then(|| self.cause(node, operands, values.clone()));
            result.blame = Blame::of(&values, keys, causes_of(&args), |_, at| Some((own.clone()?, at))).map(Rc::new);
        }
        Ok(results)
    }

    /// The keys that reach each result of the one operation in `graph`.
    fn spread(&mut self, graph: &Graph, args: &[Traced]) -> Result<Vec<HostArray>> {
        if args.iter().all(|arg| arg.blame.is_none()) {
            return Ok(graph.output_types().map(no_keys).collect());
        }
        let is_float: Vec<bool> = graph.input_types().map(|ty| ty.dtype.is_inexact()).collect();
        let input = |(arg, &is_float): (&Traced, &bool)| {
            if is_float { self.upload(arg.keys()) } else { Ok(arg.buffer.clone()) }
        };
        let inputs = args.iter().zip(&is_float).map(input).collect::<Result<Vec<_>>>()?;
        let spread = Builder::function(inputs.iter().map(Buffer::ty), |_, inputs| {
            graph.nodes[0].op.spread(inputs, &is_float, &graph.output_types().collect::<Vec<_>>())
        });
        self.run(spread, inputs)?.iter().map(|keys| Ok(keys.to_host()?)).collect()
    }

    fn repetition(&mut self, repetition: &Loop, args: &[Traced]) -> Result<Vec<Traced>> {
        let given = repetition.parts(args);
        let types = [&given.count].into_iter().chain(&given.stacks).map(|value| value.buffer.ty());
        let read = Builder::function(types, |_, x| x[1..].iter().map(|stack| stack.take(0, x[0])).collect());
        let first = if repetition.resumes { given.constants[0].integer()? } else { 0 };
        // The turns of a block take the place of the block.
        let outside = self.turns.clone();
        self.turns.retain(|&(site, _)| Some(site) != repetition.site);
        let depth = self.turns.len();

        let (count, mut carry, mut written) = (given.count.integer()?, given.carry, Vec::new());
        let mut done = 0;
        while done < count && (!repetition.exits || carry[0].integer()? != 0) {
            let turn = if repetition.reverse { count - 1 - done } else { done };
            self.turns.truncate(depth);
            self.turns.extend(repetition.site.map(|site| (site, first + turn)));
            let number = vec![self.number(turn)?];
            let entries = if given.stacks.is_empty() {
                Vec::new()
            } else {
                self.graph(&read, &[&number[..], &given.stacks].concat())?
            };
            carry = self.graph(&repetition.body, &[number, given.constants.clone(), carry, entries].concat())?;
            written
                .extend(Some((turn, carry.split_off(repetition.carried))).filter(|(_, entries)| !entries.is_empty()));
            done += 1;
        }
        self.turns = outside;

        let mut results = [vec![self.number(done)?], carry].concat();
        for (index, ty) in repetition.body.output_types().skip(repetition.carried).enumerate() {
            let ty = Type::new(ty.dtype, &[&[repetition.capacity.unwrap_or(0)], &ty.shape[..]].concat());
            results
                .push(self.stacked(ty, written.iter().map(|(turn, entries)| (*turn, entries[index].clone())).unzip())?);
        }
        Ok(results)
    }

    fn stacked(&mut self, ty: Type, (turns, entries): (Vec<usize>, Vec<Traced>)) -> Result<Traced> {
        self.executor.ensure_room(self.device, ty.bytes())?;
        let (causes, mut values) = (causes_of(&entries), HostArray::zeroed(ty));
        let mut keys = (!causes.is_empty()).then(|| no_keys(&values.ty));
        let put = |stack: &mut HostArray, turn: usize, entry: &HostArray| {
            stack.bytes[turn * entry.bytes.len()..][..entry.bytes.len()].copy_from_slice(&entry.bytes);
        };
        for (&turn, entry) in turns.iter().zip(&entries) {
            put(&mut values, turn, &entry.buffer.to_host()?);
            keys.iter_mut().zip(&entry.blame).for_each(|(keys, blame)| put(keys, turn, &blame.keys));
        }
        let blame = keys.and_then(|keys| Blame::of(&values, keys, causes, |_, _| None)).map(Rc::new);
        let is_unexplained = blame.is_none() && entries.iter().any(|entry| entry.is_unexplained);
        Ok(Traced { buffer: self.upload(values)?, blame, is_unexplained })
    }
}
