//! `kernel install`, `kernel uninstall` and `kernel run`.

use crate::arguments::{KernelCommand, PlaceFlags};
use crate::console::Console;
use crate::outcome::Failure;
use anvl_kernel::spec::{self, Place};

fn place(flags: &PlaceFlags) -> Place {
    match &flags.prefix {
        Some(prefix) => Place::Prefix(prefix.clone()),
        None if flags.sys_prefix => Place::SysPrefix,
        None => Place::User,
    }
}

pub fn run(command: &KernelCommand, console: &mut Console) -> Result<(), Failure> {
    match command {
        KernelCommand::Run { connection_file, session, .. } => {
            anvl_kernel::run(connection_file, session.started()?).map_err(Failure::new)
        }
        KernelCommand::Install { place, session, launcher } => {
            let launcher = shell_words::split(launcher.as_deref().unwrap_or_default());
            let launcher = launcher.map_err(|problem| Failure::wrong_call(format!("--launcher: {problem}")))?;
            install(place, &launcher, &session.words()?, console)
        }
        KernelCommand::Uninstall { place: flags } => {
            let folder = spec::uninstall(&place(flags)).map_err(Failure::new)?;
            console.print_users_text(&format!("removed {}\n", folder.display()));
            Ok(())
        }
    }
}

fn install(flags: &PlaceFlags, launcher: &[String], words: &[String], console: &mut Console) -> Result<(), Failure> {
    let (asked, program) = (place(flags), std::env::current_exe()?);
    let shadowing = spec::shadowing_environment().filter(|_| matches!(asked, Place::User));
    for place in [asked].into_iter().chain(shadowing.clone().filter(|_| !flags.user).map(Place::Prefix)) {
        let folder = spec::install(&place, launcher, &program, words).map_err(Failure::new)?;
        console.print_users_text(&format!("installed the anvl kernel in {}\n", folder.display()));
    }
    if shadowing.is_some() && flags.user {
        console.note("in the active environment Jupyter prefers that environment's kernel; --sys-prefix replaces it");
    }
    Ok(())
}
