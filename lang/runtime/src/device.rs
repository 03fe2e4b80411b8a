use crate::pjrt_api::{Client, RawDevice};
use crate::ranks::Remote;
use crate::{Interrupt, Ranks, system};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A device's figures from the ledger. Other threads read them while a cell runs.
#[derive(Debug, Default)]
pub struct Gauge {
    pub name: String,
    /// That of a rank's device.
    pub host: Option<String>,
    used: AtomicUsize,
    peak: AtomicUsize,
    buffers: AtomicUsize,
}

impl Gauge {
    /// Its name, with its host if it has one.
    pub fn label(&self) -> String {
        self.host.as_ref().map_or_else(|| self.name.clone(), |host| format!("{} on {host}", self.name))
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn buffers(&self) -> usize {
        self.buffers.load(Relaxed)
    }

    /// Work is about to take this much beside the buffers, for its results and its scratch space.
    pub fn count_in_peak(&self, bytes: usize) {
        self.peak.store(self.peak().max(self.used().saturating_add(bytes)), Relaxed);
    }

    // Only the session's thread writes, so these need no atomic update.
    pub(crate) fn enter(&self, bytes: usize) {
        self.count_in_peak(bytes);
        self.used.store(self.used() + bytes, Relaxed);
        self.buffers.store(self.buffers() + 1, Relaxed);
    }

    pub(crate) fn leave(&self, bytes: usize) {
        self.used.store(self.used() - bytes, Relaxed);
        self.buffers.store(self.buffers() - 1, Relaxed);
    }
}

/// The plugin's own figures, which include scratch space and padding.
#[derive(Clone, Copy, Debug)]
pub struct AllocatorStats {
    pub used: usize,
    pub peak: Option<usize>,
    pub limit: Option<usize>,
}

/// One device, or a set of them that holds arrays and runs executables together.
#[derive(Clone)]
pub struct Device(Rc<Inner>);

struct Inner {
    client: &'static Client,
    ordinal: usize,
    gauge: Arc<Gauge>,
    default_cap: usize,
    /// With these, its ordinal is its rank.
    ranks: Option<&'static Ranks>,
    /// Empty unless it is a set.
    members: Vec<Device>,
    sharers: usize,
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl Device {
    pub(crate) fn new(client: &'static Client, ordinal: usize, ranks: Option<&'static Ranks>) -> Device {
        let (name, host) = (format!("{}:{ordinal}", client.platform), ranks.map(|ranks| ranks.host(ordinal).into()));
        let gauge = Arc::new(Gauge { name, host, ..Gauge::default() });
        // A GPU's allocator was already told to stop at 90%.
        let reported = client.allocator_stats(&client.devices[ordinal]).and_then(|stats| stats.limit);
        let reported = reported.or(ranks.map(|ranks| ranks.default_cap(ordinal)));
        let default_cap = reported.unwrap_or_else(|| system::memory_limit() / 10 * 9);
        Device(Rc::new(Inner { client, ordinal, gauge, default_cap, ranks, members: Vec::new(), sharers: 1 }))
    }

    /// The members are of one plugin. Only their gauges count.
    pub(crate) fn set(name: String, members: Vec<Device>) -> Device {
        let Inner { client, ordinal, default_cap, ranks, .. } = *members[0].0;
        let gauge = Arc::new(Gauge { name, ..Gauge::default() });
        let beside = |member| members.iter().filter(|other| other.shares_memory_with(member)).count();
        let sharers = members.iter().map(beside).max().unwrap_or(1);
        Device(Rc::new(Inner { client, ordinal, gauge, default_cap, ranks, members, sharers }))
    }

    /// Of a single device, itself.
    pub fn members(&self) -> &[Device] {
        if self.is_set() { &self.0.members } else { std::slice::from_ref(self) }
    }

    pub fn is_set(&self) -> bool {
        !self.0.members.is_empty()
    }

    /// Whether its arrays lie whole in this process or on its card, and not in parts.
    pub fn is_local(&self) -> bool {
        !self.is_set() && (self.0.ranks.is_none() || self.0.ordinal == 0)
    }

    pub(crate) fn is_on_ranks(&self) -> bool {
        self.0.ranks.is_some() && !self.is_local()
    }

    /// A new name among its ranks, if they hold its arrays.
    pub(crate) fn remote(&self, interrupt: &Interrupt) -> Option<Remote> {
        let ranks = self.0.ranks.filter(|_| self.is_on_ranks())?;
        Some(ranks.remote(self.members().iter().map(Device::ordinal).collect(), interrupt))
    }

    /// Whether the host can use its arrays in place.
    pub fn is_local_cpu(&self) -> bool {
        self.is_local() && self.is_cpu()
    }

    /// Whether the two draw on one machine's memory.
    pub fn shares_memory_with(&self, other: &Device) -> bool {
        self == other || (self.is_cpu() && other.is_cpu() && self.gauge().host == other.gauge().host)
    }

    /// The most of its members that have one machine's cores between them.
    pub fn sharers(&self) -> usize {
        self.0.sharers
    }

    pub(crate) fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    pub(crate) fn client(&self) -> &'static Client {
        self.0.client
    }

    pub(crate) fn raw(&self) -> &'static RawDevice {
        &self.0.client.devices[self.0.ordinal]
    }

    pub fn name(&self) -> &str {
        &self.0.gauge.name
    }

    pub fn platform(&self) -> &str {
        &self.0.client.platform
    }

    pub fn is_cpu(&self) -> bool {
        self.0.client.is_cpu()
    }

    /// Whether its code can print, poll for interrupts and call native kernels.
    pub fn has_host_calls(&self) -> bool {
        self.0.client.has_host_calls
    }

    pub fn kind(&self) -> &str {
        &self.raw().kind
    }

    pub fn plugin_path(&self) -> &Path {
        &self.0.client.path
    }

    pub fn plugin_version(&self) -> &str {
        &self.0.client.version
    }

    pub fn gauge(&self) -> &Arc<Gauge> {
        &self.0.gauge
    }

    /// 90% of its memory.
    pub fn default_cap(&self) -> usize {
        self.0.default_cap
    }

    pub fn allocator_stats(&self) -> Option<AllocatorStats> {
        self.0.client.allocator_stats(self.raw())
    }
}
