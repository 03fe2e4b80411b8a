use super::{RawExecutable, Table, ffi, items, library};
use crate::{AllocatorStats, xla_flags};
use pjrt::NamedValue;
use pjrt_sys::{PJRT_Client, PJRT_Device, PJRT_NamedValue};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// A plugin's client. It lives as long as the process, since abandoned work may still be using it.
pub struct Client {
    pub(super) table: &'static Table,
    pub(super) raw: *mut PJRT_Client,
    pub path: PathBuf,
    pub platform: String,
    pub version: String,
    pub devices: Vec<RawDevice>,
    /// Whether compiled code can call back into this process.
    pub has_host_calls: bool,
    pub xla_flags: String,
}

// SAFETY: a PJRT client may be used from any thread, and this one is never destroyed.
unsafe impl Send for Client {}
// SAFETY: as above.
unsafe impl Sync for Client {}

pub struct RawDevice {
    pub(super) raw: *mut PJRT_Device,
    pub id: i32,
    pub kind: String,
}

// SAFETY: a device is a plain handle that its client owns.
unsafe impl Send for RawDevice {}
// SAFETY: as above.
unsafe impl Sync for RawDevice {}

static CLIENTS: Mutex<Vec<(usize, &'static Client)>> = Mutex::new(Vec::new());

fn load_with_flags(clients: &[(usize, &'static Client)], path: &Path) -> Result<&'static Table, String> {
    let flags = xla_flags::for_plugin(path);
    clients.iter().filter(|(_, earlier)| earlier.xla_flags != flags).for_each(|(_, earlier)| earlier.read_flags());
    xla_flags::present(&flags);
    library::load(path)
}

/// For a plugin that is to have no client.
pub(super) fn load_alone(path: &Path) -> Result<&'static Table, String> {
    load_with_flags(&CLIENTS.lock().unwrap_or_else(PoisonError::into_inner), path)
}

impl Client {
    /// The process's one client for this plugin and number of CPU devices.
    pub fn open(path: &Path, cpu_devices: usize) -> Result<&'static Client, (bool, String)> {
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = clients.iter().find(|(count, client)| *count == cpu_devices && client.path == path) {
            return Ok(client);
        }
        let table = load_with_flags(&clients, path).map_err(|reason| (false, reason))?;
        let client = Box::leak(Box::new(Client::create(table, path, cpu_devices).map_err(|e| (true, e.to_string()))?));
        clients.push((cpu_devices, client));
        Ok(client)
    }

    fn create(table: &'static Table, path: &Path, cpu_devices: usize) -> crate::Result<Client> {
        // The platform is known only once there is a client, and a plugin rejects options that are not its own.
        let gpu_options = vec![NamedValue::bool("preallocate", false), NamedValue::f32("memory_fraction", 0.9)];
        let cpu_options = vec![NamedValue::i64("cpu_device_count", cpu_devices as i64)];
        let create = |options: &[NamedValue]| {
            let options: Vec<PJRT_NamedValue> = options.iter().map(Into::into).collect();
            let (create_options, num_options) = (options.as_ptr(), options.len());
            // SAFETY: the options outlive the call.
            unsafe {
                call!(
                    table,
                    PJRT_Client_Create,
                    PJRT_Client_Create_Args { create_options: create_options, num_options: num_options }
                )
            }
        };
        let mut created = create(&[cpu_options.clone(), gpu_options.clone()].concat());
        for options in [gpu_options, cpu_options, Vec::new()] {
            if created.as_ref().is_err_and(|problem| problem.to_string().contains("option")) {
                created = create(&options);
            }
        }
        let raw = created?.client;
        let client = ManuallyDrop::new(pjrt::Client::wrap(&pjrt::Api::wrap(table.0), raw));
        // SAFETY: the client was just created.
        let listed = unsafe {
            call!(table, PJRT_Client_AddressableDevices, PJRT_Client_AddressableDevices_Args { client: raw })
        }?;
        // SAFETY: the client owns the list.
        let handles = unsafe { items(listed.addressable_devices, listed.num_addressable_devices) };
        let devices = handles.iter().map(|&raw| {
            let description = pjrt::Device::wrap(&client, raw).description();
            RawDevice { raw, id: description.id(), kind: description.kind().into_owned() }
        });
        let platform = client.platform_name().to_lowercase();
        let api = client.api().version();
        let build = client.platform_version().replace("PJRT C API", "").trim().replace('\n', " ");
        let build = if build == platform || build.is_empty() { String::new() } else { format!(", {build}") };
        Ok(Client {
            table,
            raw,
            path: path.into(),
            version: format!("PJRT {}.{}{build}", api.major_version, api.minor_version),
            devices: devices.collect(),
            has_host_calls: ffi::register_handlers(table, &platform),
            xla_flags: xla_flags::for_plugin(path),
            platform,
        })
    }

    /// XLA reads `XLA_FLAGS` at its first compile, if not before.
    pub fn read_flags(&'static self) {
        if let Some(device) = self.devices.first() {
            RawExecutable::compile(self, &[device.id], "func.func @main() { return }", &[]).ok();
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.platform == "cpu"
    }

    /// `None` where the plugin keeps no figures, as on CPU.
    pub fn allocator_stats(&self, device: &RawDevice) -> Option<AllocatorStats> {
        // SAFETY: the device is live as long as its client, which is never destroyed.
        let stats =
            unsafe { call!(self.table, PJRT_Device_MemoryStats, PJRT_Device_MemoryStats_Args { device: device.raw }) }
                .ok()?;
        Some(AllocatorStats {
            used: stats.bytes_in_use as usize,
            peak: stats.peak_bytes_in_use_is_set.then_some(stats.peak_bytes_in_use as usize),
            limit: stats.bytes_limit_is_set.then_some(stats.bytes_limit as usize),
        })
    }
}
