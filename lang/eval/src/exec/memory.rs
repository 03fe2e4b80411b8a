//! The limits on memory, which every allocation passes.

use super::Executor;
use super::need::Need;
use crate::fault::{Fault, Result, bail};
use crate::{Diagnostic, Kind, size_text};
use anvl_runtime::Device;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Default)]
pub(crate) struct Limits {
    /// Zero is off.
    pub trigger: usize,
    pub high: usize,
    /// `None` is each device's default.
    pub cap: Option<usize>,
    pub collections: usize,
    in_zone: bool,
}

/// Host memory that counts under the CPU's cap until this is dropped, which any thread may do.
pub(crate) struct Claim {
    bytes: usize,
    total: Arc<AtomicUsize>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl Executor {
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn cap(&self, device: &Device) -> usize {
        self.limits.cap.unwrap_or_else(|| device.default_cap())
    }

    /// Sets those that are given. A cap of zero brings back the default.
    pub fn set_limits(&mut self, trigger: Option<usize>, high: Option<usize>, cap: Option<usize>) -> Result<()> {
        let (trigger, high) = (trigger.unwrap_or(self.limits.trigger), high.unwrap_or(self.limits.high));
        if high > 0 && high < trigger {
            bail!(Value, "`high` ({}) cannot be below `trigger` ({})", size_text(high), size_text(trigger));
        }
        self.leave_zone_if_low();
        let cap = cap.map_or(self.limits.cap, |cap| Some(cap).filter(|&cap| cap > 0));
        self.limits = Limits { trigger, high, cap, in_zone: self.limits.in_zone && trigger > 0, ..self.limits };
        self.watch_devices();
        Ok(())
    }

    fn leave_zone_if_low(&mut self) {
        self.limits.in_zone &= self.runtime.ledger().take_low_water() > self.limits.trigger;
    }

    pub fn is_in_zone(&mut self) -> bool {
        self.leave_zone_if_low();
        self.limits.in_zone && (self.limits.high == 0 || self.runtime.ledger().used() <= self.limits.high)
    }

    /// Gives the number of executables that it dropped.
    pub fn collect(&mut self) -> usize {
        self.limits.collections += 1;
        self.history.release();
        self.spare.is_unwanted = true;
        self.runtime.drop_idle_executables()
    }

    /// Called before every allocation.
    pub(super) fn reserve(&mut self, device: &Device, need: Need) -> Result<()> {
        let bytes = need.results.saturating_mul(device.members().len());
        let total = |this: &Executor| this.runtime.ledger().used().saturating_add(bytes);
        let Limits { trigger, high, .. } = self.limits;
        if bytes > 0 && (trigger > 0 || high > 0) {
            self.leave_zone_if_low();
            if (trigger > 0 && total(self) > trigger && !self.limits.in_zone) || (high > 0 && total(self) > high) {
                self.collect();
                self.runtime.ledger().take_low_water();
                self.limits.in_zone = trigger > 0 && total(self) > trigger;
            }
        }
        self.collect_or_refuse(device, need)?;
        device.members().iter().for_each(|member| member.gauge().count_in_peak(need.total()));
        Ok(())
    }

    /// For work on the host whose arrays are yet to be allocated.
    pub fn ensure_room(&mut self, device: &Device, bytes: usize) -> Result<()> {
        self.collect_or_refuse(device, Need::of_results(bytes))
    }

    fn collect_or_refuse(&mut self, device: &Device, need: Need) -> Result<()> {
        if need.total() > self.free_bytes(device) {
            self.collect();
            if need.total() > self.free_bytes(device) {
                return Err(self.refusal(device, need));
            }
        }
        Ok(())
    }

    /// Makes room for a picture's copy of an array on `device`, or refuses it.
    pub fn claim(&mut self, device: &Device, bytes: usize) -> Result<Claim> {
        if device.is_local_cpu() {
            self.ensure_room(device, bytes)?;
        }
        self.claimed.fetch_add(bytes, Relaxed);
        Ok(Claim { bytes, total: self.claimed.clone() })
    }

    fn claimed_beside(&self, device: &Device) -> usize {
        if device.members()[0].is_local_cpu() { self.claimed.load(Relaxed) } else { 0 }
    }

    /// On each of its members. The cap is for each, and CPU devices must also fit their machine's memory together.
    pub fn free_bytes(&self, device: &Device) -> usize {
        let free = |member: &Device| {
            let (cap, claimed) = (self.cap(member), self.claimed_beside(member));
            let sharing = self.runtime.loaded_devices().iter().filter(|other| other.shares_memory_with(member));
            let used: usize = sharing.map(|other| other.gauge().used()).sum();
            let askers = device.members().iter().filter(|other| other.shares_memory_with(member)).count();
            let in_machine = cap.max(member.default_cap()).saturating_sub(used + claimed) / askers;
            cap.saturating_sub(member.gauge().used() + claimed).min(in_machine)
        };
        device.members().iter().map(free).min().unwrap_or(0)
    }

    /// The bytes that loops may keep for a backward pass. It moves in steps, since each step means new executables.
    pub fn checkpoint_room(&self, device: &Device) -> usize {
        const MUCH: usize = 256 << 20;
        let free = self.free_bytes(device).max(self.cap(device) / 16).max(1);
        self.checkpoint_room.unwrap_or(((1 << free.ilog2()) / 2).min(MUCH))
    }

    fn refusal(&self, device: &Device, need: Need) -> Fault {
        let exact = |bytes: usize| {
            if bytes < 1024 { size_text(bytes) } else { format!("{} ({bytes} bytes)", size_text(bytes)) }
        };
        let scratch = match need.scratch {
            0 => String::new(),
            _ if size_text(need.scratch) == size_text(need.total()) => ", almost all of it scratch space".into(),
            bytes => format!(", {} of it scratch space", size_text(bytes)),
        };
        let (free, cap) = (exact(self.free_bytes(device)), size_text(self.cap(device)));
        let (needed, name) =
            (exact(need.total()), format!("{}{}", if device.is_set() { "each of " } else { "" }, device.name()));
        let mut message = format!("this needs {needed} on {name}{scratch}, but {free} are free under the cap of {cap}");
        if let bytes @ 1.. = self.claimed_beside(device) {
            message += &format!(", of which pictures hold {}", size_text(bytes));
        }
        let mut error = Diagnostic::new(Kind::Memory, message);
        if !need.is_mostly_scratch() {
            return Fault::OverCap(error);
        }
        error.labels.extend(need.hungry_loop.map(|(_, at)| (at.clone(), "its turns are kept".into())));
        let cause = need.cause_of_scratch();
        if need.total() <= self.cap(device) {
            return Fault::OverCap(error).hint(cause);
        }
        Fault::Error(error)
            .hint(format!("{cause}; deleting variables cannot make room, but `mem_limits(cap=…)` moves the cap"))
    }
}
