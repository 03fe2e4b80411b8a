//! Running the graph of an un-jitted statement, which is looked up by its operations and types.

use super::direct::Direct;
use super::need::Need;
use super::{Executor, Label, Program, Ran, Sites};
use crate::fault::{Fault, Result};
use anvl_dtype::Type;
use anvl_ir::{Builder, Graph, Rounding, Spread};
use anvl_runtime::{Argument, Buffer, Device, Output};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::rc::Rc;

/// The cache starts afresh when it holds this many operations; the executables have a bound of their own.
const CACHED_OPERATIONS: usize = 100_000;
/// What an entry weighs apart from its operations.
const OPERATIONS_AN_ENTRY: usize = 50;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Statement {
    pub graph: Graph,
    /// How many of the last outputs are read back as numbers.
    pub numbers: usize,
    /// An input, and the output that may reuse its buffer.
    pub aliases: Vec<(usize, usize)>,
    pub device: Device,
    /// On a set of devices, how each input lies. Running it fills this in.
    pub spreads: Vec<Spread>,
}

impl Statement {
    pub fn new(graph: Graph, device: Device) -> Statement {
        Statement { graph, numbers: 0, aliases: Vec::new(), device, spreads: Vec::new() }
    }
}

/// How an input lies on a set. One that is elsewhere can be brought there in any form.
pub(crate) fn spread_of(input: Option<&Buffer>, set: &Device) -> Spread {
    input.filter(|buffer| buffer.device() == set).map_or(Spread::Free, |buffer| buffer.axis().into())
}

/// One for each input of a statement's graph.
pub(crate) type StatementArguments = SmallVec<[Argument; 8]>;

/// How a statement runs.
#[derive(Clone)]
pub(crate) enum Way {
    Direct(Rc<Direct>),
    Compiled(Rc<Program>),
}

#[derive(Default)]
pub(super) struct StatementCache {
    ways: FxHashMap<Statement, Way>,
    operations: usize,
    /// The hashes of the latest statements that were planned and not kept.
    seen_once: Vec<u64>,
}

impl StatementCache {
    /// A plan is quick to make, and most are needed once. Keeping those would cost more, in fresh memory.
    fn is_worth_keeping(&mut self, statement: &Statement) -> bool {
        const REMEMBERED: usize = 1021;
        let hash = FxBuildHasher.hash_one(statement);
        self.seen_once.resize(REMEMBERED, 0);
        std::mem::replace(&mut self.seen_once[hash as usize % REMEMBERED], hash) == hash
    }
}

impl Executor {
    /// It takes the `arguments` only once it starts. If it `consumes` a variable, a first interrupt lets it finish.
    /// The memory of a graph that was already known goes to `spare`, an empty builder.
    pub fn run_statement(
        &mut self,
        mut statement: Statement,
        arguments: &mut StatementArguments,
        sites: &Sites,
        consumes: bool,
        spare: &Builder,
    ) -> Result<Ran> {
        if statement.device.is_local() {
            for (index, argument) in arguments.iter_mut().enumerate() {
                if let Argument::Array(buffer) = argument {
                    let buffer = self.on_device(buffer.clone(), &statement.device)?;
                    let is_donated = statement.aliases.iter().any(|(input, _)| *input == index);
                    *argument = Argument::array(buffer, is_donated);
                }
            }
        } else {
            statement.spreads =
                arguments.iter().map(|argument| spread_of(argument.buffer(), &statement.device)).collect();
        }
        if self.is_searching() {
            return self.run_searching(&statement, arguments, sites);
        }
        let way = self.way_for(statement, sites, spare)?;
        self.run_way(&way, arguments, sites, consumes)
    }

    /// For a local device the `arguments` are on it already. For a set they are split here, as the program wants them.
    pub fn run_way(
        &mut self,
        way: &Way,
        arguments: &mut StatementArguments,
        sites: &Sites,
        consumes: bool,
    ) -> Result<Ran> {
        let program = match way {
            Way::Direct(direct) => return self.run_directly(direct, arguments, sites),
            Way::Compiled(program) => program,
        };
        let (mut inputs, mut parameters) = (0.., program.parameters.iter().peekable());
        arguments.retain(|_| {
            let input = inputs.next();
            parameters.next_if(|parameter| Some(parameter.input) == input).is_some()
        });
        let mut label = || Label { name: None, signature: program.signature.clone(), reason: "a new statement".into() };
        let executable = self.load(program, &mut label)?;
        for (argument, parameter) in arguments.iter_mut().zip(&program.parameters) {
            if !program.device.is_local()
                && let Argument::Array(buffer) = argument
            {
                let buffer = self.spread_on(buffer.clone(), &program.device, parameter.axis)?;
                *argument = Argument::array(buffer, parameter.is_donated);
            }
        }
        self.make_room_for(program, &executable, arguments, sites)?;
        self.launch(program, &executable, std::mem::take(arguments), sites, consumes)
    }

    pub fn way_for(&mut self, statement: Statement, sites: &Sites, spare: &Builder) -> Result<Way> {
        if let Some(error) = sites.refused_print(&statement.graph, self.target(&statement.device)) {
            return Err(Fault::Error(error));
        }
        if let Some(way) = self.statements.ways.get(&statement) {
            spare.recycle(statement.graph);
            return Ok(way.clone());
        }
        let way = match if self.compiles_all { None } else { Direct::of(&statement) } {
            Some(direct) if !self.statements.is_worth_keeping(&statement) => {
                spare.recycle(statement.graph);
                return Ok(Way::Direct(Rc::new(direct)));
            }
            Some(direct) => Way::Direct(Rc::new(direct)),
            None => Way::Compiled(Rc::new(self.statement_program(&statement, Rounding::AsWritten)?)),
        };
        if self.statements.operations > CACHED_OPERATIONS {
            self.statements = StatementCache::default();
        }
        self.statements.operations += statement.graph.nodes.len() + OPERATIONS_AN_ENTRY;
        self.statements.ways.insert(statement, way.clone());
        Ok(way)
    }

    /// What it would take to run, as a statement or as the call of a jitted function. It may be compiled to find out.
    pub fn need_of<'a>(&mut self, statement: &Statement, is_jitted: bool, sites: &'a Sites) -> Result<Need<'a>> {
        if !is_jitted
            && !self.compiles_all
            && let Some(direct) = Direct::of(statement)
        {
            return Ok(direct.need(|_| None));
        }
        let program =
            self.statement_program(statement, if is_jitted { Rounding::Fused } else { Rounding::AsWritten })?;
        let mut label = || Label { name: None, signature: program.signature.clone(), reason: "`:mem`".into() };
        Ok(program.need(&*self.load(&program, &mut label)?, &[], sites))
    }

    pub fn statement_program(&self, statement: &Statement, rounding: Rounding) -> Result<Program> {
        let Statement { graph, numbers, aliases, device, spreads } = statement;
        let arrays = graph.outputs.len() - numbers;
        let output = |(index, ty): (usize, &Type)| {
            if index < arrays { Output::Array(ty.clone(), None) } else { Output::Number(ty.dtype) }
        };
        let outputs = graph.output_types().enumerate().map(output).collect();
        self.program_of(graph, rounding, outputs, aliases, (device, spreads))
    }
}
