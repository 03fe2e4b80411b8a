//! Sets of devices, and their names: `cpu:0-3`, `cpu:0,2`.

use crate::{Device, Error, Result, Runtime};

/// `members` are in order.
fn name_of(members: &[Device]) -> String {
    let run = |run: &[Device]| match run {
        [first, .., last] => format!("{}-{}", first.ordinal(), last.ordinal()),
        _ => run[0].ordinal().to_string(),
    };
    let runs: Vec<String> = members.chunk_by(|a, b| a.ordinal() + 1 == b.ordinal()).map(run).collect();
    format!("{}:{}", members[0].platform(), runs.join(","))
}

impl Runtime {
    /// Their order does not matter, and a set of one is that device.
    pub fn set_of(&mut self, devices: &[Device]) -> Result<Device> {
        let mut members: Vec<Device> = devices.iter().flat_map(Device::members).cloned().collect();
        members.sort_by_key(Device::ordinal);
        let first = members.first().ok_or_else(|| Error::Device("a set needs at least one device".into()))?;
        if let Some(other) = members.iter().find(|member| member.platform() != first.platform()) {
            return Err(Error::Device(format!(
                "a set is of one platform, not of {} and {}",
                first.name(),
                other.name()
            )));
        }
        if let Some([twice, _]) = members.array_windows().find(|[a, b]| a == b) {
            return Err(Error::Device(format!("{} is named twice in a set of devices", twice.name())));
        }
        if members.len() == 1 {
            return Ok(members.remove(0));
        }
        let set = |members: &Vec<Device>| Device::set(name_of(members), members.clone());
        Ok(self.sets.entry(members).or_insert_with_key(set).clone())
    }

    /// `None` if the name is not spelled as a set's is.
    pub(crate) fn named_set(&mut self, name: &str) -> Option<Result<Device>> {
        let (platform, runs) = name.split_once(':').filter(|(_, runs)| runs.contains([',', '-']))?;
        let run = |run: &str| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
        };
        let runs: Vec<_> = runs.split(',').map(run).collect::<Option<_>>()?;
        let members = runs.into_iter().flatten().map(|ordinal| self.device(&format!("{platform}:{ordinal}")));
        Some(members.collect::<Result<Vec<_>>>().and_then(|members| self.set_of(&members)))
    }
}
