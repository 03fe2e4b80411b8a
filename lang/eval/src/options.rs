use anvl_ir::Target;
use anvl_runtime::{Config, system};
use std::env;
use std::path::PathBuf;

/// How much a cell's report holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// What a person would read: large values are elided.
    Screen,
    /// What `--json` prints.
    Full,
}

/// What a script knows of the process that it runs in.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub may_exit: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub runtime: Config,
    pub device: Option<String>,
    pub jit: bool,
    /// Whether un-jitted statements may run without a compile.
    pub direct: bool,
    /// The lowering to use on every device, so that a CPU can try what another would be given.
    pub lowering: Option<Target>,
    /// The bytes that loops keep for a backward pass. `None` goes by the memory that is free.
    pub checkpoint_room: Option<usize>,
    pub tables: bool,
    /// Whether the front end can answer `:edit`.
    pub can_edit: bool,
    pub invocation: Invocation,
    pub detail: Detail,
    pub rust_helper: Option<PathBuf>,
}

impl Options {
    /// The defaults, changed by the `ANVL_` variables. The error names the variable that is wrong.
    pub fn from_environment() -> Result<Options, String> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let plugins = variable("ANVL_PJRT_PLUGIN").map(|list| match list.to_str() {
            Some("none") => Vec::new(),
            _ => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        });
        let cache_bytes = match variable("ANVL_CACHE_SIZE") {
            Some(size) => {
                crate::parse_size(&size.to_string_lossy()).map_err(|why| format!("ANVL_CACHE_SIZE: {why}"))?
            }
            None => 1 << 30,
        };
        let usual_folder = || Some(system::folders()?.cache_dir().join("executables"));
        let runtime = Config {
            plugins,
            cpu_devices: 1,
            ranks: None,
            cache_folder: variable("ANVL_CACHE_DIR").map(PathBuf::from).or_else(usual_folder),
            cache_bytes: cache_bytes as u64,
            module_folder: variable("ANVL_MODULE_DIR").map(PathBuf::from),
            prober: None,
        };
        let direct = match variable("ANVL_DIRECT") {
            Some(switch) if switch == "off" => false,
            Some(switch) if switch != "on" => {
                return Err(format!("ANVL_DIRECT: expected `on` or `off`, not {switch:?}"));
            }
            _ => true,
        };
        let lowering = match variable("ANVL_LOWERING") {
            None => None,
            Some(name) if name == "gpu" => Some(Target::Gpu),
            Some(name) if name == "portable" => Some(Target::Portable),
            Some(name) => return Err(format!("ANVL_LOWERING: expected `gpu` or `portable`, not {name:?}")),
        };
        let rust_helper = variable("ANVL_RUST_HELPER").map(PathBuf::from);
        Ok(Options {
            runtime,
            device: None,
            jit: true,
            direct,
            lowering,
            checkpoint_room: None,
            tables: true,
            can_edit: false,
            invocation: Invocation::default(),
            detail: Detail::Screen,
            rust_helper,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub text: String,
    /// The file's name, for a script.
    pub file: Option<String>,
    /// If not, it takes no number and leaves no result in the history.
    pub counts: bool,
}

impl Cell {
    pub fn new(text: impl Into<String>) -> Cell {
        Cell { text: text.into(), file: None, counts: true }
    }
}
