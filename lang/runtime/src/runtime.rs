//! A session's runtime: which plugins it has, loaded when they are first needed, and their devices.

use crate::control::{Abandoned, Control};
use crate::pjrt_api::{Client, RawBuffer};
use crate::plugins::{self, Flavor, Progress};
use crate::{Device, DiskCache, Error, Executable, Interrupt, Key, Ledger, Odometer, Ranks, Result};
use anvl_dtype::DType;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Config {
    /// `None` looks for plugins in the usual places; an empty list means no device at all.
    pub plugins: Option<Vec<PathBuf>>,
    pub cpu_devices: usize,
    /// [`Ranks::join`] sets this, and each CPU device is then a rank's.
    pub ranks: Option<&'static Ranks>,
    pub cache_folder: Option<PathBuf>,
    pub cache_bytes: u64,
    /// Where to write the text of each module that is compiled.
    pub module_folder: Option<PathBuf>,
    /// A program that runs [`plugins::probe`] when called as `PROGRAM plugin probe PATH`.
    pub prober: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct PluginFailure {
    pub path: PathBuf,
    pub reason: String,
    /// The file is sound, and the machine lacks what it drives.
    pub lacks_hardware: bool,
}

pub struct Runtime {
    pub(crate) config: Config,
    devices: Vec<Device>,
    pub(crate) sets: FxHashMap<Vec<Device>, Device>,
    failures: Vec<PluginFailure>,
    tried: Vec<PathBuf>,
    clock: u64,
    pub(crate) progress: Box<dyn FnMut(Progress)>,
    pub(crate) abandoned: Abandoned,
    pub(crate) ledger: Rc<Ledger>,
    pub(crate) interrupt: Interrupt,
    pub(crate) control: Arc<Control>,
    pub(crate) disk: Option<DiskCache>,
    pub(crate) executables: FxHashMap<Key, Rc<Executable>>,
    pub(crate) scalars: FxHashMap<(DType, u64, Device), Arc<RawBuffer>>,
}

impl Runtime {
    /// Loads nothing yet. `progress` hears of the CPU plugin installing itself, and of a run that has to wait.
    pub fn new(config: Config, interrupt: Interrupt, progress: Box<dyn FnMut(Progress)>) -> Runtime {
        let folder = config.cache_folder.clone().filter(|_| config.cache_bytes > 0);
        let odometer = config.ranks.map(|ranks| ranks.odometer.clone()).unwrap_or_default();
        Runtime {
            disk: folder.map(|folder| DiskCache::new(folder, config.cache_bytes)),
            config,
            devices: Vec::new(),
            sets: FxHashMap::default(),
            failures: Vec::new(),
            tried: Vec::new(),
            progress,
            clock: 0,
            abandoned: Abandoned::default(),
            ledger: Rc::default(),
            control: Control::new(interrupt.clone(), odometer),
            interrupt,
            executables: FxHashMap::default(),
            scalars: FxHashMap::default(),
        }
    }

    pub(crate) fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// That of the outermost loop in the executable that is running.
    pub fn odometer(&self) -> &Arc<Odometer> {
        &self.control.odometer
    }

    pub fn disk_cache(&self) -> Option<&DiskCache> {
        self.disk.as_ref()
    }

    /// Those of the plugins loaded so far.
    pub fn loaded_devices(&self) -> &[Device] {
        &self.devices
    }

    pub fn failures(&self) -> &[PluginFailure] {
        &self.failures
    }

    fn open(&mut self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        if self.tried.contains(&path) {
            return;
        }
        self.tried.push(path.clone());
        crate::flushing_subnormals(|| anvl_native::start_threads(crate::subnormals::keeping_subnormals));
        let opened = crate::xla_flags::check(self.config.prober.as_deref(), &path)
            .map_err(|reason| (false, reason))
            .and_then(|()| Client::open(&path, self.config.cpu_devices));
        let (lacks_hardware, reason) = match opened {
            Ok(client) if self.devices.iter().any(|device| device.platform() == client.platform) => {
                (true, format!("an earlier plugin already provides {}", client.platform))
            }
            Ok(client) => {
                let ranks = self.config.ranks.filter(|_| client.is_cpu());
                self.devices.extend((0..client.devices.len()).map(|ordinal| Device::new(client, ordinal, ranks)));
                return;
            }
            Err(failure) => failure,
        };
        self.failures.push(PluginFailure { path, reason, lacks_hardware });
    }

    fn open_named_plugins(&mut self) {
        for path in self.config.plugins.clone().unwrap_or_default() {
            self.open(&path);
        }
    }

    /// Our own CPU plugin, unless the user asked for none, or named a file that may have been meant as one.
    fn open_cpu(&mut self) -> Result<()> {
        self.open_named_plugins();
        let declined = self.config.plugins.as_ref().is_some_and(Vec::is_empty);
        let meant_otherwise = self.config.plugins.is_some() && self.failures.iter().any(|f| !f.lacks_hardware);
        if declined || meant_otherwise || self.devices.iter().any(Device::is_cpu) {
            return Ok(());
        }
        let path = match plugins::find(Flavor::Cpu) {
            Some(path) => path,
            None => plugins::install(Flavor::Cpu, &mut self.progress, &|| self.interrupt.is_raised())?,
        };
        self.open(&path);
        Ok(())
    }

    fn open_cuda(&mut self) {
        // The newer one needs a newer driver, so the older may work where it does not.
        for flavor in [Flavor::Cuda13, Flavor::Cuda12] {
            if self.config.plugins.is_none()
                && self.devices.iter().all(Device::is_cpu)
                && let Some(path) = plugins::find(flavor)
            {
                self.open(&path);
            }
        }
    }

    /// Loads every plugin that is named or can be found.
    pub fn all_devices(&mut self) -> Result<&[Device]> {
        let cpu = self.open_cpu();
        if matches!(cpu, Err(Error::Interrupted)) {
            return Err(Error::Interrupted);
        }
        self.open_cuda();
        match cpu {
            Err(error) if self.devices.is_empty() => Err(error),
            _ => Ok(&self.devices),
        }
    }

    /// The first device of the first plugin that was named, else the CPU.
    pub fn first_device(&mut self) -> Result<Device> {
        self.open_named_plugins();
        if self.devices.is_empty() {
            self.open_cpu()?;
        }
        self.devices.first().cloned().ok_or_else(|| self.no_device())
    }

    /// By a name such as `cpu`, `cuda:1` or `cpu:0-3`.
    pub fn device(&mut self, name: &str) -> Result<Device> {
        if let Some(set) = self.named_set(name) {
            return set;
        }
        let full_name = if name.contains(':') { name.to_string() } else { format!("{name}:0") };
        let named = |devices: &[Device]| devices.iter().find(|device| device.name() == full_name).cloned();
        if named(&self.devices).is_none() && full_name.starts_with("cpu:") {
            self.open_cpu()?;
        }
        if let Some(device) = named(&self.devices) {
            return Ok(device);
        }
        let is_cuda = name.starts_with("cuda");
        // A GPU is not kept waiting for the CPU plugin's download.
        let skips_cpu = is_cuda && self.config.plugins.is_none() && plugins::find(Flavor::Cpu).is_none();
        if skips_cpu {
            self.open_cuda();
        } else {
            self.all_devices()?;
        }
        if let Some(device) = named(&self.devices) {
            return Ok(device);
        }
        if self.devices.is_empty() && !skips_cpu {
            return Err(self.no_device());
        }
        let names: Vec<_> = self.devices.iter().map(|device| format!("\"{}\"", device.name())).collect();
        let others = if names.is_empty() { String::new() } else { format!(": the devices are {}", names.join(", ")) };
        let failed = |failure: &PluginFailure| {
            format!("; the plugin {} did not load: {}", failure.path.display(), failure.reason.trim_end_matches('.'))
        };
        let failures: String = self.failures.iter().map(failed).collect();
        let remedy = match failures.is_empty() {
            _ if full_name.starts_with("cpu:") && self.config.ranks.is_some() => "; each rank has one".into(),
            _ if full_name.starts_with("cpu:") => "; `--cpu-devices N` makes more CPU devices".into(),
            false if is_cuda => match crate::system::nvidia_driver() {
                Some(version) => format!("{failures}; the NVIDIA driver is {version}, and cuda13 needs 580 or later"),
                None => format!("{failures}; no NVIDIA driver is loaded"),
            },
            true if is_cuda && self.devices.iter().all(Device::is_cpu) => {
                "; `anvl-repl plugin install cuda13` (or `cuda12`) adds NVIDIA GPUs".into()
            }
            _ => failures,
        };
        Err(Error::Device(format!("there is no device \"{name}\"{others}{remedy}")))
    }

    fn no_device(&self) -> Error {
        let Some(failure) = self.failures.last() else {
            return Error::Device(
                "there is no device, since ANVL_PJRT_PLUGIN is `none`; unset it to use arrays".into(),
            );
        };
        let remedy = match self.config.plugins {
            _ if failure.reason.contains("XLA_FLAGS") => "correct or unset XLA_FLAGS",
            Some(_) => "name another file, or drop `--plugin` and ANVL_PJRT_PLUGIN to use the standard CPU plugin",
            None => "run `anvl-repl plugin install cpu` to install it afresh",
        };
        Error::Device(format!(
            "the PJRT plugin {} cannot be used: {}; {remedy}",
            failure.path.display(),
            failure.reason
        ))
    }
}
