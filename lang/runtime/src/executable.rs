//! From a module to an executable: in memory, else from disk, else compiled.

use crate::compiled::Compiled;
use crate::pjrt_api::{ExecutableStats, RawExecutable};
use crate::ranks::Remote;
use crate::{Device, Error, Result, Runtime, system};
use anvl_dtype::{DType, Type};
use std::cell::{Cell, OnceCell};
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Beyond this many executables in memory, the least recently used one is dropped.
const MEMORY_CACHE_ENTRIES: usize = 256;
/// The same for those that nothing refers to any more, such as a redefined function's.
const UNCLAIMED_ENTRIES: usize = 32;

/// An XLA option and its value.
pub type Setting = (String, String);

#[derive(Clone, Debug)]
pub enum Output {
    /// With the axis that a set of devices splits.
    Array(Type, Option<usize>),
    /// A scalar that is read back at once, and so stays out of the ledger.
    Number(DType),
}

impl Output {
    /// What each of so many devices gets.
    pub fn part(&self, devices: usize) -> Type {
        match self {
            Output::Array(ty, axis) => ty.part(*axis, devices),
            Output::Number(dtype) => Type::scalar(*dtype),
        }
    }
}

/// Work that compiled code leaves to the host. It writes all of its outputs.
pub trait HostFunction: Send + Sync {
    fn run(&self, inputs: &[anvl_native::Input], outputs: &mut [anvl_native::Output]) -> Result<()>;
}

#[derive(Clone)]
pub struct Module {
    pub text: Arc<str>,
    /// Options to try; the module is compiled without them if they fail.
    pub settings: Vec<Setting>,
    /// [`Runtime::load`] refuses a module whose text gives other types.
    pub outputs: Vec<Output>,
    /// Its last parameter is the ui64 token that polls, reports and islands take.
    pub takes_token: bool,
    /// The text knows them by number alone, so modules that differ only in these share an executable.
    pub islands: Vec<Arc<dyn HostFunction>>,
    /// It reports to the host or may go long without polling, so it runs on a thread of its own.
    pub needs_supervision: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) blake3::Hash);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Memory,
    Disk,
    Xla,
}

pub struct Executable {
    pub(crate) raw: Arc<RawExecutable>,
    /// The copies that run in its place.
    pub(crate) on_ranks: Option<Remote>,
    pub(crate) key: Key,
    pub(crate) runs: Cell<u64>,
    pub(crate) last_used: Cell<u64>,
    pub device: Device,
    pub origin: Origin,
    pub load_time: Duration,
    /// A name and a signature for listings, set by whoever asked for it first.
    pub label: OnceCell<(Option<String>, String)>,
    stats: ExecutableStats,
}

impl Executable {
    pub fn runs(&self) -> u64 {
        self.runs.get()
    }

    pub fn scratch_bytes(&self) -> usize {
        self.stats.scratch_bytes
    }

    /// The size of the largest array that it gathers on each device of a set, or zero.
    pub fn gathered_bytes(&self) -> usize {
        self.stats.gathered_bytes
    }

    pub fn flops(&self) -> Option<f64> {
        self.stats.flops
    }
}

pub(crate) fn check_outputs(module: &Module, executable: &RawExecutable, device: &Device) -> Result<()> {
    let declared: Vec<Type> =
        module.outputs.iter().map(|output| output.part(device.members().len()).packed()).collect();
    let given = executable.output_types();
    if declared == given {
        return Ok(());
    }
    let listed = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    Err(Error::Xla(format!("a module declares the outputs ({}), but gives ({})", listed(&declared), listed(given))))
}

impl Runtime {
    /// Covers all that the machine code depends on.
    pub fn key(&self, module: &Module, device: &Device) -> Key {
        let client = device.client();
        let file = std::fs::metadata(&client.path).map(|file| (file.len(), file.mtime(), file.mtime_nsec())).ok();
        let context = (
            (&client.path, file, &client.version),
            (device.name(), device.is_on_ranks(), device.kind(), system::processor()),
            (&client.xla_flags, &module.settings),
        );
        let mut hasher = blake3::Hasher::new();
        Key(hasher.update(format!("{context:?}\n").as_bytes()).update(module.text.as_bytes()).finalize())
    }

    /// `compiling` is called if it comes to XLA.
    pub fn load(
        &mut self,
        module: &Module,
        key: Key,
        device: &Device,
        compiling: &mut dyn FnMut(),
    ) -> Result<(Rc<Executable>, Origin)> {
        if let Some(known) = self.executables.get(&key) {
            check_outputs(module, &known.raw, device)?;
            return Ok((known.clone(), Origin::Memory));
        }
        let started = Instant::now();
        let (origin, Compiled { raw, stats, collectives, serialized }) = match self.load_from_disk(key, device)? {
            Some(loaded) => (Origin::Disk, loaded),
            None => {
                compiling();
                (Origin::Xla, self.compile(module, key, device)?)
            }
        };
        check_outputs(module, &raw, device)?;
        let on_ranks = device.remote(&self.interrupt);
        if let Some(remote) = &on_ranks {
            remote.load(&serialized.map_or_else(|| raw.serialize(), Ok)?, collectives)?;
        }
        self.evict_beyond(UNCLAIMED_ENTRIES, |known| Rc::weak_count(known) == 0);
        self.evict_beyond(MEMORY_CACHE_ENTRIES, |_| true);
        let executable = Rc::new(Executable {
            raw: Arc::new(raw),
            on_ranks,
            key,
            runs: Cell::new(0),
            last_used: Cell::new(self.tick()),
            device: device.clone(),
            origin,
            load_time: started.elapsed(),
            label: OnceCell::new(),
            stats,
        });
        self.executables.insert(key, executable.clone());
        Ok((executable, origin))
    }

    /// Makes room for one more among the executables that `counts`.
    fn evict_beyond(&mut self, limit: usize, counts: impl Fn(&Rc<Executable>) -> bool) {
        let counted = || self.executables.values().filter(|known| counts(known));
        if counted().count() >= limit
            && let Some(oldest) = counted().min_by_key(|known| known.last_used.get()).map(|known| known.key)
        {
            self.executables.remove(&oldest);
        }
    }

    fn load_from_disk(&mut self, key: Key, device: &Device) -> Result<Option<Compiled>> {
        const LOADS_AT_ONCE: usize = 256 << 10;
        let Some(payload) = self.disk.as_ref().and_then(|disk| disk.load(&key)) else { return Ok(None) };
        let (client, is_small) = (device.client(), payload.len() < LOADS_AT_ONCE);
        let load = move || Compiled::of_entry(client, &payload);
        if is_small { Ok(load()) } else { self.control.supervise(move || Ok(load()), &mut |_, _| {}, &mut || {}) }
    }

    fn compile(&mut self, module: &Module, key: Key, device: &Device) -> Result<Compiled> {
        if let Some(folder) = &self.config.module_folder {
            let file = folder.join(format!("{}.mlir", &blake3::hash(module.text.as_bytes()).to_hex()[..16]));
            let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, &*module.text));
            written.map_err(|problem| Error::Device(format!("{} cannot be written: {problem}", file.display())))?;
        }
        let (client, wants_entry, is_on_ranks) = (device.client(), self.disk.is_some(), device.is_on_ranks());
        let ids: Vec<i32> = device.members().iter().map(|member| member.raw().id).collect();
        let (text, settings) = (module.text.clone(), module.settings.clone());
        let work = move || {
            let mut compiled = Compiled::new(client, (&ids, is_on_ranks), &text, &settings)?;
            compiled.serialized = wants_entry.then(|| compiled.raw.serialize().ok()).flatten();
            Ok(compiled)
        };
        let compiled = self.control.supervise(work, &mut |_, _| {}, &mut || {})?;
        // Written here and not by the worker, so that an abandoned compile writes nothing.
        if let Some((disk, entry)) = self.disk.as_ref().zip(compiled.entry()) {
            disk.store(&key, &entry).ok();
        }
        Ok(compiled)
    }

    /// Oldest first.
    pub fn executables(&self) -> Vec<Rc<Executable>> {
        let mut executables: Vec<_> = self.executables.values().cloned().collect();
        executables.sort_by_key(|executable| executable.last_used.get());
        executables
    }

    pub fn forget_executables(&mut self) {
        self.executables.clear();
    }

    /// Drops those that are not about to run and can be loaded from disk again, and counts them.
    pub fn drop_idle_executables(&mut self) -> usize {
        let (before, disk) = (self.executables.len(), &self.disk);
        self.executables
            .retain(|key, known| Rc::strong_count(known) > 1 || !disk.as_ref().is_some_and(|disk| disk.contains(key)));
        before - self.executables.len()
    }
}
