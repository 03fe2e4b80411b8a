//! Finding devices, and putting arrays on them.

use super::Executor;
use super::need::Need;
use crate::fault::Result;
use crate::monitor::Watched;
use anvl_dtype::HostArray;
use anvl_runtime::{Buffer, Device};

impl Executor {
    /// The first call loads a plugin.
    pub fn default_device(&mut self) -> Result<Device> {
        if let Some(device) = &self.default_device {
            return Ok(device.clone());
        }
        let device = match self.asked_device.clone() {
            Some(name) => self.runtime.device(&name),
            None => self.runtime.first_device(),
        }?;
        self.default_device = Some(device.clone());
        self.watch_devices();
        Ok(device)
    }

    /// `None` if nothing has needed it yet.
    pub fn chosen_default_device(&self) -> Option<&Device> {
        self.default_device.as_ref()
    }

    /// Gives the one that it was.
    pub fn replace_default_device(&mut self, device: Option<Device>) -> Option<Device> {
        std::mem::replace(&mut self.default_device, device)
    }

    pub fn device(&mut self, name: &str) -> Result<Device> {
        let device = self.runtime.device(name);
        self.watch_devices();
        Ok(device?)
    }

    /// Loads every plugin that can be found.
    pub fn all_devices(&mut self) -> Result<Vec<Device>> {
        let devices = self.runtime.all_devices().map(<[Device]>::to_vec);
        self.watch_devices();
        Ok(devices?)
    }

    pub fn set_of(&mut self, devices: &[Device]) -> Result<Device> {
        Ok(self.runtime.set_of(devices)?)
    }

    pub fn upload(&mut self, array: HostArray, device: &Device) -> Result<Buffer> {
        self.reserve(device, Need::of_results(array.ty.bytes()))?;
        Ok(self.runtime.upload(array, device)?)
    }

    /// For an array that is about to be split. It waits in the host's memory, and no device counts it during this cell.
    pub fn upload_in_passing(&mut self, array: HostArray) -> Result<Buffer> {
        let default = self.default_device()?;
        let devices = self.runtime.loaded_devices();
        let device = devices.iter().find(|device| device.is_local_cpu()).unwrap_or(&default.members()[0]);
        Ok(self.runtime.upload_in_passing(array, device)?)
    }

    /// The buffer itself if it is there already, else a copy. Each device of a set gets all of it.
    pub fn on_device(&mut self, buffer: Buffer, device: &Device) -> Result<Buffer> {
        if buffer.device() == device { Ok(buffer) } else { self.spread_on(buffer, device, None) }
    }

    /// The same, split along `axis`.
    pub fn spread_on(&mut self, buffer: Buffer, device: &Device, axis: Option<usize>) -> Result<Buffer> {
        if buffer.device() == device && buffer.axis() == axis {
            return Ok(buffer);
        }
        self.reserve(device, Need::of_results(buffer.ty().part(axis, device.members().len()).bytes()))?;
        Ok(self.runtime.copy(&buffer, device, axis)?)
    }

    /// Shows the monitor any new devices, and the caps as they are now.
    pub(super) fn watch_devices(&self) {
        let watched = &mut self.monitor.state().devices;
        for (index, device) in self.runtime.loaded_devices().iter().enumerate() {
            let used_before = watched.get(index).map_or(0, |known| known.used_before);
            let device = Watched { gauge: device.gauge().clone(), limit: self.cap(device), used_before };
            if index < watched.len() { watched[index] = device } else { watched.push(device) }
        }
    }
}
