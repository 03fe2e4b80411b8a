//! The [`Session`] takes a cell from its text to its report, and owns the commands, completion and export.
//! Whatever happens in a cell, a panic included, the session lives.

mod assist;
mod commands;
mod export;
mod files;
mod handle;
mod holders;
mod lookup;
mod modules;
mod renewal;
mod tables;
mod updates;

pub use commands::{Example, examples, reference_pages};
pub use handle::{Emitted, SessionHandle};

use crate::exec::Executor;
use crate::fault::{Fault, fault};
use crate::interp::Interp;
use crate::monitor::Monitor;
use crate::stop::{Result, Stop};
use crate::trace::Tracer;
use crate::value::Value;
use crate::{Cell, CellReport, Completions, Detail, Diagnostic, Kind, Location, Options, Output, Part, Shown};
use anvl_runtime::Interrupt;
use anvl_rust_client::RustHost;
use anvl_syntax::ast::{Block, Name, Statement, StatementKind};
use anvl_syntax::{Source, Span};
use holders::advice_on_memory;
use modules::Modules;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;
use tables::{Tables, When};

struct Session {
    interp: Interp,
    rust: RustHost,
    detail: Detail,
    tables: Tables,
    modules: Modules,
    cells: usize,
    /// How many loaded files the running code is inside.
    nesting: usize,
    /// The cell has run `:quit`.
    quits: bool,
    can_edit: bool,
    /// The last one that was more than a command.
    last_cell: String,
    /// What the cell's `:edit` asked for.
    to_edit: Option<String>,
}

impl Session {
    fn new(
        options: Options,
        interrupt: Interrupt,
        monitor: Arc<Monitor>,
        output: impl Fn(Output) + 'static,
    ) -> Session {
        let executor = Executor::new(&options, interrupt, monitor, Rc::new(output));
        let mut interp = Interp::new(Tracer::new(executor), crate::builtins::all(), commands::say_help);
        interp.set_compiles_jit(options.jit);
        let Options { rust_helper, detail, tables, can_edit, .. } = options;
        Session {
            interp,
            rust: RustHost::new(rust_helper),
            detail,
            tables: Tables::new(tables),
            modules: Modules::default(),
            cells: 0,
            nesting: 0,
            quits: false,
            can_edit,
            last_cell: String::new(),
            to_edit: None,
        }
    }

    fn begin(&mut self, cell: Cell) -> Arc<Source> {
        self.cells += usize::from(cell.counts);
        (self.nesting, self.quits) = (0, false);
        self.modules.begin_cell();
        self.interp.begin_cell(self.cells);
        cell.file.map_or_else(|| Source::cell(self.cells, &cell.text), |file| Source::new(file, &cell.text))
    }

    fn guarded<T>(
        &mut self,
        source: &Arc<Source>,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> std::result::Result<T, Diagnostic> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(fault!(Internal, "{}", text.unwrap_or("a panic"))
                .hint("this is a bug in anvl-repl; your variables are intact")
                .into())
        });
        self.interp.unwind();
        outcome.map_err(Stop::into_fault).map_err(|fault| {
            let advice = matches!(fault, Fault::OverCap(_)).then(|| advice_on_memory(&self.interp));
            let mut error = fault.into_diagnostic();
            error.hint = error.hint.into_iter().chain(advice).reduce(|cause, advice| format!("{cause}; {advice}"));
            error.at.get_or_insert_with(|| Location { source: source.clone(), span: Span::default() });
            if let (Kind::Interrupt, Some(function)) = (error.kind, self.interp.finished_first()) {
                error.message =
                    format!("interrupted, after `{function}` had finished, since it had consumed a donated variable");
            }
            error
        })
    }

    /// Parses `source`, and has `run` take it as top-level code.
    fn in_source<T>(&mut self, source: &Arc<Source>, run: impl FnOnce(&mut Session, &Block) -> Result<T>) -> Result<T> {
        let outer = self.interp.tracer().position_mut().replace_source(source.clone());
        let outcome = match anvl_syntax::parse(source) {
            Ok(block) => run(self, &block),
            Err(error) => {
                let mut fault = fault!(Syntax, "{}", error.message).maybe_hint(error.hint);
                let label = |span| (Location { source: source.clone(), span }, "opened here".into());
                fault.diagnostic_mut().labels.extend(error.open_bracket.map(label));
                Err(self.interp.locate(fault, error.span).into())
            }
        };
        self.interp.tracer().position_mut().replace_source(outer);
        outcome
    }

    /// Runs a cell or a file.
    fn top_level(&mut self, block: &Block) -> Result<Value> {
        let mut value = Value::None;
        for (index, statement) in block.statements.iter().enumerate() {
            // Its arrays must not count against the next statement's memory.
            drop(value);
            self.tables.were_listed = false;
            let at = self.interp.tracer().position().location(statement.span);
            self.interp.executor().monitor().begin_statement(at);
            let outcome = match &statement.kind {
                _ if self.interp.executor().is_interrupted() => Err(Fault::interrupted().into()),
                StatementKind::Command(command) => commands::run(self, command).map(|()| Value::None),
                StatementKind::Import(imports) => self.import(imports, Session::top_level).map(|()| Value::None),
                StatementKind::Delete(names) => self.delete(statement, names),
                _ => self.interp.run_statement(statement, index + 1 == block.statements.len()),
            };
            value = self.interp.finish_statement(outcome, statement.span)?;
            if self.quits {
                break;
            }
        }
        Ok(if block.silenced { Value::None } else { value })
    }

    /// A module that is deleted takes its variables with it, unless something else still needs them.
    fn delete(&mut self, statement: &Statement, names: &[Name]) -> Result<Value> {
        let module = |name: &Name| match self.interp.globals().get(name.global) {
            Value::Module(module) => Some(*module),
            _ => None,
        };
        let modules: Vec<_> = names.iter().filter_map(module).collect();
        self.interp.run_statement(statement, false)?;
        if !modules.is_empty() && !self.modules.are_running() {
            self.modules.forget(&modules, &mut self.interp);
        }
        Ok(Value::None)
    }

    fn rest(&mut self) {
        self.interp.executor_mut().release_spare_pages();
    }

    fn run(&mut self, cell: Cell) -> CellReport {
        let (started, counts, source) = (Instant::now(), cell.counts, self.begin(cell));
        let outcome = self.guarded(&source, |session| {
            let value = session.in_source(&source, Session::top_level)?;
            if session.interp.finished_first().is_some() {
                return Err(Fault::interrupted().into());
            }
            if counts && !value.is_none() {
                session.interp.remember(&value)?;
            }
            Ok(value.presented(session.detail)?)
        });
        let compiles = self.interp.executor_mut().end_cell();
        let elapsed = started.elapsed();
        let (memory, shows_tables) = self.tables.after_cell(&self.interp, self.cells, self.detail == Detail::Full);
        let (value, error) = outcome.map_or_else(|error| (Shown::None, Some(error)), |value| (value, None));
        let exit_status = self.interp.executor_mut().take_exit_status();
        let (edit, quit) = (self.to_edit.take(), self.quits || exit_status.is_some());
        let is_command = source.text.trim_start().starts_with(':') && !source.text.trim().contains('\n');
        if counts && !is_command && edit.is_none() {
            self.last_cell = source.text.trim_end().into();
        }
        CellReport {
            cell: self.cells,
            elapsed,
            value,
            error: error.filter(|_| exit_status.is_none()),
            warnings: self.interp.take_warnings(),
            compiles,
            memory,
            shows_tables: shows_tables && !quit && edit.is_none(),
            tables: self.tables.when != When::Never,
            quit,
            exit_status,
            edit,
        }
    }

    fn complete(&mut self, text: &str, cursor: usize) -> Completions {
        catch_unwind(AssertUnwindSafe(|| assist::complete(&self.interp, text, cursor))).unwrap_or_default()
    }

    fn inspect(&mut self, text: &str, cursor: usize) -> Option<Vec<Part>> {
        catch_unwind(AssertUnwindSafe(|| assist::inspect(&self.interp, text, cursor))).ok()?
    }

    fn emit(&mut self, cell: Cell) -> Emitted {
        let source = self.begin(cell);
        self.interp.set_compiles_jit(false);
        let outcome = self.guarded(&source, |session| session.in_source(&source, export::modules));
        let (modules, error) = outcome.map_or_else(|error| (Vec::new(), Some(error)), |modules| (modules, None));
        Emitted { modules, warnings: self.interp.take_warnings(), error }
    }
}
