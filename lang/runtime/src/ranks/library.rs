//! Finding an MPI library, which must be the one that the launcher belongs to.

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::env;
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

/// Beside the launcher or this program, in the active environment, and then wherever the loader looks.
fn candidates() -> Vec<PathBuf> {
    let launcher = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok();
    let programs = launcher.into_iter().chain(env::current_exe().ok());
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
