//! `plugin install`, `uninstall` and `list`, and the plugin's line in `--version`. None of them loads a plugin.

use crate::arguments::{PluginCommand, SessionFlags};
use crate::console::Console;
use crate::outcome::{Failure, Status};
use crate::signals::{self, Persistence};
use anvl_display::{printable, text};
use anvl_eval::{Activity, Doing, Entry, Interrupt, Options, Part};
use anvl_runtime::plugins::{self, Flavor, Progress};
use std::path::Path;
use std::time::Duration;

pub fn run(command: &PluginCommand, console: &mut Console) -> Result<Status, Failure> {
    match command {
        PluginCommand::Install { flavor } => return install(*flavor, console),
        PluginCommand::Uninstall { flavor } => {
            let folder = plugins::uninstall(*flavor).map_err(|problem| Failure::new(problem.to_string()))?;
            console.print(&format!("removed {}\n", printable(&folder.to_string_lossy())));
        }
        PluginCommand::List => list(&SessionFlags::default().options()?, console),
        PluginCommand::Probe { path } => plugins::probe(path),
    }
    Ok(Status::Success)
}

fn install(flavor: Flavor, console: &mut Console) -> Result<Status, Failure> {
    let interrupts = signals::watch(Interrupt::default(), Persistence::MayExit)?;
    let mut show = |progress| match progress {
        Progress::Said(line) => console.note(&line),
        Progress::Fetched(bytes) => console.show_activity(Some(&Activity {
            doing: Doing::Installing { bytes },
            elapsed: Duration::ZERO,
            turns: None,
        })),
        Progress::Ended => console.unpin_all(),
    };
    match interrupts.during(|| plugins::install(flavor, &mut show, &|| interrupts.have_come())) {
        (Ok(file), _) => console.print(&format!("installed {}\n", printable(&file.to_string_lossy()))),
        (Err(_), true) => return Ok(Status::Interrupted),
        (Err(problem), false) => return Err(Failure::new(problem.to_string())),
    }
    Ok(Status::Success)
}

fn named_file(path: &Path) -> String {
    format!("{}{}", path.display(), if path.is_file() { "" } else { " (no such file)" })
}

fn list(options: &Options, console: &mut Console) {
    let named = options.runtime.plugins.iter().flatten();
    let named = named.map(|path| ["named".into(), "ANVL_PJRT_PLUGIN".into(), named_file(path)]);
    let known = Flavor::ALL.map(|flavor| {
        let file = plugins::find(flavor).map_or("not installed".into(), |path| path.display().to_string());
        [flavor.name().into(), flavor.requirement().into(), file]
    });
    let rows = named.chain(known).map(|row| row.map(Entry::Text).into()).collect();
    let mut look = console.look();
    if !look.wrap {
        // Another program wants each path in one piece.
        look.width = usize::MAX;
    }
    console.print(&text::listing(&[Part::Table { titles: vec!["plugin", "from", "file"], rows }], look));
}

pub fn version(options: &Options) -> String {
    let plugin = match options.runtime.plugins.as_deref() {
        Some([]) => "none, as ANVL_PJRT_PLUGIN asks".into(),
        Some(named) => named.iter().map(|path| named_file(path)).collect::<Vec<_>>().join(", "),
        None => match plugins::find(Flavor::Cpu) {
            Some(path) => format!("{} at {}", Flavor::Cpu.requirement(), path.display()),
            None => format!("{}, to be installed on first need", Flavor::Cpu.requirement()),
        },
    };
    format!("anvl-repl {}\nplugin: {}\n", env!("CARGO_PKG_VERSION"), printable(&plugin))
}
