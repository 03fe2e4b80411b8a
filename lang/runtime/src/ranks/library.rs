//! The launcher, and finding the MPI library that it belongs to.

use crate::system::parent_of;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::env;
use std::iter::successors;
use std::path::{Path, PathBuf};

/// Intel's, Cray's and MVAPICH have MPICH's interface.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_abi.so.1"];
const OPEN_MPI: &[&str] = &["libmpi.so.40"];

/// How many ranks the launcher says there are.
pub(super) fn launched_ranks() -> Option<usize> {
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"]
        .iter()
        .find_map(|name| env::var(name).ok()?.parse().ok())
}

/// MPICH's launcher overlooks a rank that ends before it has started MPI, and the others would wait for it for ever.
pub(super) fn abort_job(status: u8) {
    if let Some(launcher) = env::var("PMI_FD").ok().and_then(|descriptor| descriptor.parse().ok()) {
        let command = format!("cmd=abort exitcode={status}\n");
        // SAFETY: it reads only the command's bytes.
        unsafe { libc::write(launcher, command.as_ptr().cast(), command.len()) };
    }
}

/// Beside the launcher or this program, in the active environment, and then wherever the loader looks.
fn candidates() -> Vec<PathBuf> {
    // A script or a timer may stand between the launcher and us.
    let starters = successors(parent_of(std::process::id() as usize), |&process| parent_of(process)).take(3);
    let launchers = starters.filter_map(|process| std::fs::read_link(format!("/proc/{process}/exe")).ok());
    let programs = launchers.chain(env::current_exe().ok());
    let prefixes = programs.filter_map(|program| program.ancestors().nth(2).map(Path::to_path_buf));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let folders = prefixes.chain(active).map(|prefix| prefix.join("lib")).chain([PathBuf::new()]);
    let names = match ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].map(|name| env::var_os(name).is_some()) {
        [true, _] => OPEN_MPI.to_vec(),
        [false, true] => MPICH.to_vec(),
        [false, false] => [MPICH, OPEN_MPI].concat(),
    };
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

pub(super) fn open() -> Result<Library, String> {
    const REMEDY: &str = "install one with `pip install mpich`, or your system's MPICH or Open MPI, or name its file in \
                          ANVL_MPI_LIBRARY";
    // SAFETY: running MPI's initialisers is what `--mpi` asks for. Its own plugins need its symbols to be global.
    let load = |path: PathBuf| unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) };
    match env::var_os("ANVL_MPI_LIBRARY").filter(|named| !named.is_empty()) {
        Some(named) => {
            load(named.into()).map_err(|problem| format!("the MPI library does not load ({problem}); {REMEDY}"))
        }
        None => candidates()
            .into_iter()
            .find_map(|path| load(path).ok())
            .ok_or(format!("`--mpi` found no MPI library; {REMEDY}")),
    }
}
