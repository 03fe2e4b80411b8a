//! The CPU devices of several processes, as one set. Rank `k` has `cpu:k`.
//!
//! Rank 0 alone has a session. It compiles, and gives orders to a worker on every rank, its own among them.

mod exchange;
mod library;
mod line;
mod message;
mod mpi;
mod orders;
mod post;
mod worker;

pub(crate) use exchange::exchange;
pub(crate) use orders::Remote;

use crate::plugins::Progress;
use crate::{Config, Device, Interrupt, Odometer, Runtime, system};
use message::{Identity, Message};
use post::Post;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use worker::Worker;

/// It holds `None` if MPI was asked for and did not start.
static POST: OnceLock<Option<Post>> = OnceLock::new();

pub struct Ranks {
    post: &'static Post,
    identities: Vec<Identity>,
    /// That of rank 0's worker.
    pub(crate) odometer: Arc<Odometer>,
    last_serial: AtomicU64,
}

impl std::fmt::Debug for Ranks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.identities.fmt(f)
    }
}

/// Ends the process along with the other ranks, if there are any.
pub(crate) fn leave(status: u8) {
    match POST.get() {
        Some(Some(post)) => post.leave(status),
        Some(None) => library::abort_job(status),
        None => {}
    }
}

/// Its length and its first page, which holds the linker's hash of the rest.
fn fingerprint(file: &Path) -> String {
    let mut page = Vec::new();
    let length =
        std::fs::File::open(file).and_then(|file| (&file).take(4096).read_to_end(&mut page).and(file.metadata()));
    let hash =
        blake3::Hasher::new().update(&page).update(&length.map_or(0, |file| file.len()).to_le_bytes()).finalize();
    hash.to_hex()[..8].into()
}

fn identity(cpu: &Device) -> Identity {
    let is_vector = |feature: &&str| {
        ["avx", "amx", "fma", "f16c", "bmi", "sse", "sve"].iter().any(|kind| feature.starts_with(kind))
    };
    let features: Vec<&str> = system::processor().split_whitespace().filter(is_vector).collect();
    let marks = [
        ("version", format!("{} (build {})", env!("CARGO_PKG_VERSION"), fingerprint(Path::new("/proc/self/exe")))),
        ("plugin", format!("{} (build {})", cpu.plugin_version(), fingerprint(cpu.plugin_path()))),
        // All run the machine code that rank 0 makes.
        ("kind of processor", format!("{} {}", std::env::consts::ARCH, features.join(" "))),
    ];
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into();
    Identity { host, default_cap: cpu.default_cap(), marks: marks.map(|(name, mark)| (name.into(), mark)).into() }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), String> {
    crate::control::spawn_worker(work).map(drop).map_err(|problem| problem.to_string())
}

impl Ranks {
    /// Starts MPI. It returns only on rank 0, where `config` then has a CPU device for each rank.
    pub fn join(config: &mut Config, notice: fn(&str)) -> Result<(), String> {
        let mpi = mpi::Mpi::start().inspect_err(|_| _ = POST.set(None))?;
        let post = POST.get_or_init(|| Some(Post::new(mpi))).as_ref().expect("a process joins once");
        if post.rank != 0 {
            // Rank 0 passes on what a Ctrl-C means.
            system::ignore_interrupts();
        }
        spawn(|| post.keep_watch())?;
        // Rank 0 needs them all to have a module partitioned, and uses only the first.
        config.cpu_devices = if post.rank == 0 { post.size } else { 1 };
        let progress = move |progress| {
            if let Progress::Said(line) = progress {
                notice(&line)
            }
        };
        let cpu = Runtime::new(config.clone(), Interrupt::default(), Box::new(progress)).device("cpu");
        post.send(0, &Message::Hello(cpu.as_ref().map(identity).map_err(|problem| problem.to_string())), &[]);
        let odometer = Arc::<Odometer>::default();
        let worker = cpu.map(|cpu| Worker::new(post, cpu.client(), odometer.clone()));
        match worker {
            Ok(worker) if post.rank != 0 => worker.serve(),
            Err(_) if post.rank != 0 => post.wait(|_| None),
            Ok(worker) => spawn(|| worker.serve())?,
            Err(_) => {}
        }
        let identities = (0..post.size).map(|rank| greeting(post, rank)).collect::<Result<_, _>>()?;
        let ranks = Ranks { post, identities, odometer, last_serial: AtomicU64::new(0) };
        ranks.ensure_alike()?;
        config.ranks = Some(Box::leak(Box::new(ranks)));
        Ok(())
    }

    fn ensure_alike(&self) -> Result<(), String> {
        for (rank, identity) in self.identities.iter().enumerate() {
            let mut pairs = identity.marks.iter().zip(&self.identities[0].marks);
            if let Some(((name, theirs), (_, ours))) = pairs.find(|(theirs, ours)| theirs != ours) {
                return Err(format!(
                    "{} has another {name} than {}: {theirs}, not {ours}",
                    self.describe(rank),
                    self.describe(0)
                ));
            }
        }
        Ok(())
    }

    fn describe(&self, rank: usize) -> String {
        format!("rank {rank} ({})", self.host(rank))
    }

    pub(crate) fn host(&self, rank: usize) -> &str {
        &self.identities[rank].host
    }

    pub(crate) fn default_cap(&self, rank: usize) -> usize {
        self.identities[rank].default_cap
    }
}

fn greeting(post: &Post, rank: usize) -> Result<Identity, String> {
    let letter = post.letter_unless(|letter| letter.from == rank, |desk| desk.is_lost(rank));
    match letter.map(|letter| letter.message) {
        Some(Message::Hello(identity)) => identity.map_err(|cause| format!("on rank {rank}: {cause}")),
        _ => Err(format!("rank {rank} does not answer; all ranks must run the same anvl-repl with `--mpi`")),
    }
}
