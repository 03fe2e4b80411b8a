//! The `:` commands. Each is one row, which feeds dispatch, help and completion.

mod edit;
mod expressions;
mod help;
mod listings;
mod memory;
mod nan;
mod rust;

pub(super) use help::help_on;
pub use help::{Example, examples, reference_pages};

use super::Session;
use super::files::ScriptFile;
use super::tables::When;
use crate::fault::{Fault, bail, fault};
use crate::interp::Interp;
use crate::stop::Result;
use crate::wording::suggestion;
use crate::{Output, Part};
use anvl_syntax::Source;
use anvl_syntax::ast::Command;

pub(super) struct Definition {
    pub usage: &'static str,
    pub about: &'static str,
    /// The words that may follow it.
    pub words: &'static [&'static str],
    run: fn(&mut Session, &Command) -> Result<Vec<Part>>,
}

impl Definition {
    pub fn name(&self) -> &'static str {
        self.usage[1..].split(' ').next().unwrap_or_default()
    }
}

pub(super) const COMMANDS: &[Definition] = &[
    Definition {
        usage: ":devices",
        about: "Every device with its memory, and any plugin that failed to load.",
        words: &[],
        run: listings::devices,
    },
    Definition {
        usage: ":mem [NAME | EXPR | gc | trigger SIZE | high SIZE | cap SIZE]",
        about: "Every variable's memory and the limits, one variable's buffers, or what an expression would need; or collects, or sets a limit.",
        words: &["gc", "trigger", "high", "cap"],
        run: memory::run,
    },
    Definition { usage: ":vars", about: "Every variable and its type.", words: &[], run: listings::variables },
    Definition {
        usage: ":cache [clear]",
        about: "The executables in memory and on disk; or drops them all.",
        words: &["clear"],
        run: listings::cache,
    },
    Definition {
        usage: ":type EXPR",
        about: "An expression's type, without running it.",
        words: &[],
        run: expressions::type_of,
    },
    Definition {
        usage: ":hlo EXPR",
        about: "The StableHLO of an expression, or of a jitted function.",
        words: &[],
        run: expressions::hlo,
    },
    Definition {
        usage: ":time EXPR",
        about: "Compile time and run time, over repeated runs.",
        words: &[],
        run: expressions::time,
    },
    Definition {
        usage: ":nan EXPR",
        about: "The first operation whose NaN or infinity reaches an expression's value.",
        words: &[],
        run: nan::run,
    },
    Definition {
        usage: ":tables on|off|changes",
        about: "Whether the buffer and device tables follow each cell, or only one that changes them.",
        words: &["on", "off", "changes"],
        run: |session, command| {
            let choices = [("on", When::Always), ("off", When::Never), ("changes", When::OnChange)];
            switch(&mut session.tables.when, &choices, command)
        },
    },
    Definition {
        usage: ":jit on|off",
        about: "Whether jitted functions compile, or run as written.",
        words: &["on", "off"],
        run: switch_jit,
    },
    Definition { usage: ":load FILE", about: "Runs a file in this session.", words: &[], run: load },
    Definition {
        usage: ":edit [NAME]",
        about: "Opens the last cell, or a function, in `$EDITOR` and runs the result. In a notebook it becomes a new cell.",
        words: &[],
        run: edit::run,
    },
    Definition {
        usage: ":reset",
        about: "Forgets all variables, results, defaults and limits.",
        words: &[],
        run: reset,
    },
    Definition {
        usage: ":rust [-i NAME]… [-o NAME]…",
        about: "Runs the rest of the cell, up to a line `:end`, as Rust, with variables copied in and out.",
        words: &[],
        run: rust::run,
    },
    Definition {
        usage: ":help [NAME | GROUP]",
        about: "An overview, a group of built-ins, or a name's signature, description and example. `NAME?` does the same.",
        words: &[],
        run: |session, command| help::help(&session.interp, command),
    },
    Definition { usage: ":quit", about: "Ends the session.", words: &[], run: quit },
];

pub(super) fn run(session: &mut Session, command: &Command) -> Result<()> {
    let name = command.name.as_str();
    let Some(definition) = COMMANDS.iter().find(|definition| definition.name() == name) else {
        let hint = suggestion(name, COMMANDS.iter().map(Definition::name)).map(|hint| hint.replacen('`', "`:", 1));
        return Err(fault!(Name, "there is no command `:{name}`")
            .hint(hint.unwrap_or("`:help` lists them".into()))
            .into());
    };
    let has_argument = !command.text.is_empty() || command.expr.is_some();
    let needs_argument = definition.usage.ends_with("EXPR") || definition.usage.ends_with("FILE");
    if (has_argument && !definition.usage.contains(' ')) || (needs_argument && !has_argument) {
        return Err(misuse(command).into());
    }
    let parts = (definition.run)(session, command)?;
    if !parts.is_empty() {
        session.interp.executor().say(Output::Listing(parts));
    }
    Ok(())
}

pub(super) fn say_help(interp: &Interp, command: &Command) -> Result<()> {
    interp.executor().say(Output::Listing(help::help(interp, command)?));
    Ok(())
}

fn misuse(command: &Command) -> Fault {
    let usage = COMMANDS
        .iter()
        .find(|definition| definition.name() == command.name.as_str())
        .map_or("", |definition| definition.usage);
    fault!(Value, "`{}` is not how this command is written", format!(":{} {}", command.name, command.text).trim())
        .hint(format!("it is `{usage}`"))
}

/// Sets the choice that the command names, or says which it is now.
fn switch<T: Copy + PartialEq>(setting: &mut T, choices: &[(&str, T)], command: &Command) -> Result<Vec<Part>> {
    if command.text.is_empty() {
        let current = choices.iter().filter(|(_, choice)| choice == setting);
        return Ok(current.map(|(word, _)| Part::Paragraph(format!(":{} {word}", command.name))).collect());
    }
    (_, *setting) = *choices.iter().find(|(word, _)| *word == command.text).ok_or_else(|| misuse(command))?;
    Ok(Vec::new())
}

fn switch_jit(session: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let mut compiles = session.interp.compiles_jit();
    let answer = switch(&mut compiles, &[("on", true), ("off", false)], command)?;
    session.interp.set_compiles_jit(compiles);
    Ok(answer)
}

fn load(session: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let from = session.interp.tracer().position().source().clone();
    let ScriptFile { name, path, text } = ScriptFile::to_load(command.text.trim_matches(['"', '\'']), &from)?;
    session.run_file(&path, &Source::owned(from.owner, name, &text), Session::top_level)?;
    Ok(Vec::new())
}

fn reset(session: &mut Session, _: &Command) -> Result<Vec<Part>> {
    if session.modules.are_running() {
        bail!(Value, "a module cannot reset the session that imports it");
    }
    session.interp.reset();
    session.modules = Default::default();
    session.rust.reset();
    Ok(Vec::new())
}

fn quit(session: &mut Session, _: &Command) -> Result<Vec<Part>> {
    session.quits = true;
    Ok(Vec::new())
}
