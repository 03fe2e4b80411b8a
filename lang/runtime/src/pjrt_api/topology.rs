use super::options::{compile_options, program};
use super::{Table, client, ffi};
use crate::{Error, Result, Setting};
use pjrt::NamedValue;
use pjrt_sys::*;
use std::path::{Path, PathBuf};

/// A description of a host with eight GPUs, for which the CUDA plugin compiles with no device and no driver. It is never destroyed.
pub struct Topology {
    table: &'static Table,
    raw: *mut PJRT_TopologyDescription,
    plugin: PathBuf,
}

// SAFETY: a topology is immutable, and PJRT compiles from any thread.
unsafe impl Sync for Topology {}
// SAFETY: as above.
unsafe impl Send for Topology {}

impl Topology {
    /// `gpu` is a `GpuTargetConfigProto` as text.
    pub fn new(plugin: &Path, gpu: &str) -> Result<Topology> {
        let table = client::load_alone(plugin).map_err(Error::Device)?;
        if !ffi::register_handlers(table, "cuda") {
            return Err(Error::Device("the plugin takes no FFI handler".into()));
        }
        let options = [NamedValue::string("topology", "1x1x8"), NamedValue::string("target_config", gpu)];
        let options: Vec<PJRT_NamedValue> = options.iter().map(Into::into).collect();
        // SAFETY: the options outlive the call.
        let made = unsafe {
            call!(
                table,
                PJRT_TopologyDescription_Create,
                PJRT_TopologyDescription_Create_Args { create_options: options.as_ptr(), num_options: options.len() }
            )
        }?;
        Ok(Topology { table, raw: made.topology, plugin: plugin.into() })
    }

    /// The executable is thrown away, so what XLA made can be seen only through its dump options.
    pub fn compile(&self, text: &str, devices: i32, settings: &[Setting]) -> Result<()> {
        let ids: Vec<i32> = (0..devices).collect();
        let (options, program) = (compile_options(&self.plugin, &ids, settings), program(text.as_bytes(), "mlir"));
        // SAFETY: the program and the options outlive the first call, and the second is the executable's last use.
        unsafe {
            let compiled = call!(
                self.table,
                PJRT_Compile,
                PJRT_Compile_Args {
                    topology: self.raw,
                    program: &program,
                    compile_options: options.as_ptr().cast(),
                    compile_options_size: options.len(),
                }
            )?;
            call!(self.table, PJRT_Executable_Destroy, PJRT_Executable_Destroy_Args { executable: compiled.executable })
        }?;
        Ok(())
    }
}
