//! The plugins that we know by name: where they are found, and how they are installed.

mod install;
mod locate;

pub use install::{Progress, install, uninstall};
pub use locate::find;

use crate::pjrt_api::Client;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Cpu,
    Cuda12,
    Cuda13,
}

impl Flavor {
    pub const ALL: [Flavor; 3] = [Flavor::Cpu, Flavor::Cuda12, Flavor::Cuda13];

    pub fn name(self) -> &'static str {
        match self {
            Flavor::Cpu => "cpu",
            Flavor::Cuda12 => "cuda12",
            Flavor::Cuda13 => "cuda13",
        }
    }

    /// The Python package that holds it.
    pub fn requirement(self) -> &'static str {
        match self {
            Flavor::Cpu => "xla-cpu-pjrt==0.0.1",
            Flavor::Cuda12 => "jax-cuda12-plugin[with-cuda]==0.12.1",
            Flavor::Cuda13 => "jax-cuda13-plugin[with-cuda]==0.12.1",
        }
    }

    /// Its file, from the root of a folder of Python packages.
    fn member(self) -> &'static str {
        match self {
            Flavor::Cpu => "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
            Flavor::Cuda12 => "jax_plugins/xla_cuda12/xla_cuda_plugin.so",
            Flavor::Cuda13 => "jax_plugins/xla_cuda13/xla_cuda_plugin.so",
        }
    }

    /// Where we install it, laid out as a folder of Python packages.
    fn home(self) -> Option<PathBuf> {
        Some(crate::system::folders()?.data_dir().join("plugins").join(self.name()))
    }
}

/// Loads a plugin and has it read `XLA_FLAGS`.
pub fn probe(path: &Path) {
    if let Ok(client) = Client::open(path, 1) {
        client.read_flags();
    }
}

/// The NVIDIA toolkit that was installed with a CUDA plugin. XLA would rather take the system's, of any version.
pub(crate) fn toolkit_beside(plugin: &Path) -> Option<PathBuf> {
    let packages = plugin.ancestors().nth(3)?;
    let own = if plugin.ends_with(Flavor::Cuda12.member()) { "nvidia/cuda_nvcc" } else { "nvidia/cu13" };
    Some(packages.join(own)).filter(|toolkit| crate::xla_flags::is_for_cuda(plugin) && toolkit.join("nvvm").is_dir())
}
