//! Cells that nobody is typing: a script, `-e`, a pipe, and `emit`.

use crate::arguments::{Arguments, SessionFlags};
use crate::cells::Cells;
use crate::console::Console;
use crate::outcome::{Failure, Status};
use crate::runner::{Manner, Runner};
use crate::script;
use crate::signals::Persistence;
use anvl_display::text;
use anvl_eval::{Cell, SessionHandle};
use std::path::Path;

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<Status, Failure> {
    let mut options = arguments.session.started()?;
    options.invocation.arguments = arguments.script_arguments.clone();
    let (cells, manner): (Box<dyn Iterator<Item = Result<Cell, Failure>>>, _) = match &arguments.file {
        Some(file) => (Box::new([Ok(script::read(file)?)].into_iter()), Manner::Script),
        None if !arguments.cells.is_empty() => {
            (Box::new(arguments.cells.iter().map(Cell::new).map(Ok)), Manner::Script)
        }
        None => {
            console.drop_color();
            (Box::new(Cells::new(script::piped()?)), Manner::Repl)
        }
    };
    if manner == Manner::Script {
        options.tables = arguments.session.tables;
    }
    let manner = if arguments.json { Manner::Json } else { manner };
    // A launcher passes on what is typed through a pipe.
    let is_typed = arguments.session.mpi && manner == Manner::Repl;
    let persistence = if is_typed { Persistence::NeverExits } else { Persistence::MayExit };
    let mut runner = Runner::new(options, manner, persistence, console)?;
    let mut status = Status::Success;
    if is_typed {
        runner.console.prompt(1);
    }
    for cell in cells {
        let ran = runner.run(cell?);
        status = status.max(ran.status);
        if ran.quit || (status != Status::Success && !arguments.keep_going && !is_typed) {
            break;
        }
        if is_typed {
            runner.console.prompt(ran.cell + 1);
        }
    }
    Ok(status)
}

pub fn emit(file: &Path, console: &mut Console) -> Result<Status, Failure> {
    let script = script::read(file)?;
    let emitted = SessionHandle::spawn(SessionFlags::default().options()?)?.emit(script);
    for warning in &emitted.warnings {
        console.print_error(&text::warning(warning, console.error_look()));
    }
    if let Some(error) = &emitted.error {
        console.print_error(&text::error(error, console.error_look()));
        return Ok(Status::Failed);
    }
    if emitted.modules.is_empty() {
        return Err(Failure::new(format!(
            "{} has no `jit fn` whose parameters all have fixed types, as in `jit fn f(x: f32[3], k: float)`",
            file.display()
        )));
    }
    let modules: Vec<_> = emitted.modules.iter().map(|module| format!("{}\n", module.trim_end())).collect();
    console.print(&modules.join("// -----\n"));
    Ok(Status::Success)
}
