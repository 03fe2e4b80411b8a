//! The command line.

use crate::console::Console;
use crate::outcome::Failure;
use anvl_eval::Options;
use anvl_runtime::Ranks;
use anvl_runtime::plugins::Flavor;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use std::ffi::OsString;
use std::path::PathBuf;

const ENVIRONMENT: &str = "\
Environment:
  ANVL_PJRT_PLUGIN  Plugin files with `:` between them, or `none`
  ANVL_CACHE_DIR    Where compiled executables are kept
  ANVL_CACHE_SIZE   The most they may take (default 1g; 0 is off)
  ANVL_MPI_LIBRARY  The library that --mpi opens
  NO_COLOR          Turns colour off
  XLA_FLAGS         Passed on to XLA";

/// A REPL and Jupyter kernel for a small array language on XLA. With no file and no -e, it reads cells from the
/// terminal or from a pipe
#[derive(Parser)]
#[command(name = "anvl-repl", args_conflicts_with_subcommands = true, after_help = ENVIRONMENT)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A script to run as one cell; `-` is standard input
    #[arg(value_hint = ValueHint::FilePath, conflicts_with = "cells")]
    pub file: Option<PathBuf>,
    /// What `args()` gives the script
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    pub script_arguments: Vec<String>,
    /// More of them, which may look like flags
    #[arg(value_name = "ARGUMENT", last = true)]
    after_dashes: Vec<OsString>,
    /// Run this cell; may be repeated
    #[arg(short = 'e', long = "eval", value_name = "CELL", allow_hyphen_values = true)]
    pub cells: Vec<String>,
    /// Print one line of JSON for each cell
    #[arg(long)]
    pub json: bool,
    /// Run later cells after an error
    #[arg(long)]
    pub keep_going: bool,
    #[command(flatten)]
    pub session: SessionFlags,
    /// Print the version and the plugin
    #[arg(short = 'V', long)]
    pub version: bool,
}

impl Arguments {
    pub fn of_process() -> Result<Arguments, Failure> {
        let mut arguments = Arguments::parse();
        let mut rest = std::mem::take(&mut arguments.after_dashes).into_iter();
        if arguments.file.is_none() && arguments.cells.is_empty() {
            arguments.file = rest.next().map(PathBuf::from);
        }
        for word in rest {
            let word = word
                .into_string()
                .map_err(|word| Failure::wrong_call(format!("the argument {word:?} is not UTF-8 text")))?;
            arguments.script_arguments.push(word);
        }
        Ok(arguments)
    }
}

#[derive(Args, Default)]
pub struct SessionFlags {
    /// Show the buffer and device tables after each cell, in scripts too
    #[arg(long, overrides_with = "no_tables")]
    pub tables: bool,
    /// Do not show the tables
    #[arg(long, overrides_with = "tables")]
    pub no_tables: bool,
    /// Run jitted functions as written
    #[arg(long)]
    no_jit: bool,
    /// The default device, such as cpu:1 or cuda
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// How many CPU devices to make [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    cpu_devices: Option<u16>,
    /// Make one CPU device of each rank that an MPI launcher has started
    #[arg(long, conflicts_with = "cpu_devices")]
    pub mpi: bool,
    /// A PJRT plugin file, in place of ANVL_PJRT_PLUGIN; may be repeated
    #[arg(long = "plugin", value_name = "PATH", value_hint = ValueHint::FilePath)]
    plugins: Vec<PathBuf>,
}

impl SessionFlags {
    pub fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::from_environment().map_err(Failure::wrong_call)?;
        options.tables = !self.no_tables;
        options.jit = !self.no_jit;
        options.device = self.device.clone();
        options.runtime.prober = std::env::current_exe().ok();
        if let Some(count) = self.cpu_devices {
            options.runtime.cpu_devices = count.into();
        }
        if !self.plugins.is_empty() {
            options.runtime.plugins = Some(self.plugins.clone());
        }
        Ok(options)
    }

    /// With `--mpi` it returns only on rank 0.
    pub fn started(&self) -> Result<Options, Failure> {
        let mut options = self.options()?;
        if self.mpi {
            Ranks::join(&mut options.runtime, |notice| Console::new().note(notice)).map_err(Failure::new)?;
        }
        Ok(options)
    }

    /// The same flags, for a process that starts in another folder.
    pub fn words(&self) -> std::io::Result<Vec<String>> {
        let flags = [
            self.no_tables.then(|| "--no-tables".into()),
            self.mpi.then(|| "--mpi".into()),
            self.no_jit.then(|| "--no-jit".into()),
            self.device.as_ref().map(|name| format!("--device={name}")),
            self.cpu_devices.map(|count| format!("--cpu-devices={count}")),
        ];
        let plugins = self.plugins.iter().map(|path| Ok(format!("--plugin={}", std::path::absolute(path)?.display())));
        flags.into_iter().flatten().map(Ok).chain(plugins).collect()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Print a module for each fully annotated `jit fn` in a file
    Emit {
        format: Format,
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
    },
    /// Install, remove or run the Jupyter kernel
    #[command(subcommand)]
    Kernel(KernelCommand),
    /// Install, remove or list PJRT plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Stablehlo,
}

#[derive(Subcommand)]
pub enum KernelCommand {
    /// Tell Jupyter of the kernel; any session flags are kept for it
    Install {
        #[command(flatten)]
        place: PlaceFlags,
        #[command(flatten)]
        session: SessionFlags,
        /// What starts the ranks of a kernel with --mpi, such as "mpiexec -n 4"
        #[arg(long, value_name = "COMMAND", requires = "mpi", required_if_eq("mpi", "true"))]
        launcher: Option<String>,
    },
    /// Remove what `install` wrote
    Uninstall {
        #[command(flatten)]
        place: PlaceFlags,
    },
    /// What Jupyter starts
    Run {
        #[arg(value_hint = ValueHint::FilePath)]
        connection_file: PathBuf,
        #[command(flatten)]
        session: SessionFlags,
        // `jupyter run` passes its own arguments on.
        #[arg(hide = true)]
        ignored: Vec<PathBuf>,
    },
}

#[derive(Args)]
#[group(multiple = false)]
pub struct PlaceFlags {
    /// For this user (the default)
    #[arg(long)]
    pub user: bool,
    /// In the active Python environment
    #[arg(long)]
    pub sys_prefix: bool,
    /// In DIR/share/jupyter
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub prefix: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Fetch a plugin with pip, replacing any that was installed this way
    Install {
        #[arg(default_value = "cpu", value_parser = flavor_parser())]
        flavor: Flavor,
    },
    /// Remove a plugin that was installed this way
    Uninstall {
        #[arg(value_parser = flavor_parser())]
        flavor: Flavor,
    },
    /// Show which plugins are found, and where
    List,
    #[command(hide = true)]
    Probe { path: PathBuf },
}

fn flavor_parser() -> impl TypedValueParser<Value = Flavor> {
    PossibleValuesParser::new(Flavor::ALL.map(Flavor::name))
        .try_map(|name| Flavor::ALL.into_iter().find(|flavor| flavor.name() == name).ok_or("no such plugin"))
}
