use super::element_type::dtype_of;
use super::options::{compile_options, program};
use super::{Client, RawBuffer, copy_text, items};
use crate::{Error, Result, Setting};
use anvl_dtype::Type;
use pjrt_sys::*;
use smallvec::SmallVec;

pub struct RawExecutable {
    client: &'static Client,
    raw: *mut PJRT_LoadedExecutable,
    outputs: Vec<Type>,
}

// SAFETY: a loaded executable may be run from any thread.
unsafe impl Send for RawExecutable {}
// SAFETY: as above.
unsafe impl Sync for RawExecutable {}

impl Drop for RawExecutable {
    fn drop(&mut self) {
        let table = self.client.table;
        // SAFETY: we own the executable, and this is its last use.
        unsafe {
            call!(table, PJRT_LoadedExecutable_Destroy, PJRT_LoadedExecutable_Destroy_Args { executable: self.raw })
        }
        .ok();
    }
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct ExecutableStats {
    pub scratch_bytes: usize,
    pub flops: Option<f64>,
    /// The largest array that it gathers on each device of a set.
    pub gathered_bytes: usize,
}

impl RawExecutable {
    pub fn compile(client: &'static Client, devices: &[i32], text: &str, settings: &[Setting]) -> Result<Self> {
        RawExecutable::compile_program(client, devices, text.as_bytes(), "mlir", settings)
    }

    pub fn compile_program(
        client: &'static Client,
        devices: &[i32],
        code: &[u8],
        format: &'static str,
        settings: &[Setting],
    ) -> Result<Self> {
        let (options, program) = (compile_options(&client.path, devices, settings), program(code, format));
        // SAFETY: the program and the options outlive the call.
        let compiled = unsafe {
            call!(
                client.table,
                PJRT_Client_Compile,
                PJRT_Client_Compile_Args {
                    client: client.raw,
                    program: &program,
                    compile_options: options.as_ptr().cast(),
                    compile_options_size: options.len(),
                }
            )
        }?;
        // SAFETY: it was just made.
        unsafe { RawExecutable::wrap(client, compiled.executable) }
    }

    pub fn deserialize(client: &'static Client, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the bytes outlive the call.
        let loaded = unsafe {
            call!(
                client.table,
                PJRT_Executable_DeserializeAndLoad,
                PJRT_Executable_DeserializeAndLoad_Args {
                    client: client.raw,
                    serialized_executable: bytes.as_ptr().cast(),
                    serialized_executable_size: bytes.len(),
                }
            )
        }?;
        // SAFETY: it was just made.
        unsafe { RawExecutable::wrap(client, loaded.loaded_executable) }
    }

    /// # Safety
    /// `raw` is a live executable of this client, which nothing else owns.
    unsafe fn wrap(client: &'static Client, raw: *mut PJRT_LoadedExecutable) -> Result<Self> {
        let mut loaded = RawExecutable { client, raw, outputs: Vec::new() };
        loaded.outputs = loaded.ask_output_types()?;
        Ok(loaded)
    }

    fn ask_output_types(&self) -> Result<Vec<Type>> {
        let table = self.client.table;
        self.inspect(|executable| {
            // SAFETY: the executable is live.
            let counted = unsafe {
                call!(table, PJRT_Executable_NumOutputs, PJRT_Executable_NumOutputs_Args { executable: executable })
            }?;
            if counted.num_outputs == 0 {
                return Ok(Vec::new());
            }
            // SAFETY: the executable is live and owns the lists. `dims` holds the axes of all outputs, end to end.
            let (elements, ranks, mut dims) = unsafe {
                let types = call!(
                    table,
                    PJRT_Executable_OutputElementTypes,
                    PJRT_Executable_OutputElementTypes_Args { executable: executable }
                )?;
                let shapes = call!(
                    table,
                    PJRT_Executable_OutputDimensions,
                    PJRT_Executable_OutputDimensions_Args { executable: executable }
                )?;
                let ranks = items(shapes.dim_sizes, shapes.num_outputs);
                (
                    items(types.output_types, types.num_output_types),
                    ranks,
                    items(shapes.dims, ranks.iter().sum()).iter(),
                )
            };
            let mut outputs = Vec::new();
            for (&element, &rank) in elements.iter().zip(ranks) {
                let shape = dims.by_ref().take(rank).map(|&length| usize::try_from(length).ok()).collect();
                if let (Some(dtype), Some(shape)) = (dtype_of(element), shape) {
                    outputs.push(Type { dtype, shape });
                }
            }
            if outputs.len() != counted.num_outputs {
                return Err(Error::Xla("an output of the module is not an array of a known dtype and shape".into()));
            }
            Ok(outputs)
        })
    }

    /// As the plugin reports them, whatever the module was said to give.
    pub fn output_types(&self) -> &[Type] {
        &self.outputs
    }

    /// The handle that `look` gets is live until it returns.
    fn inspect<T>(&self, look: impl FnOnce(*mut PJRT_Executable) -> Result<T>) -> Result<T> {
        let table = self.client.table;
        // SAFETY: the executable is live.
        let executable = unsafe {
            call!(
                table,
                PJRT_LoadedExecutable_GetExecutable,
                PJRT_LoadedExecutable_GetExecutable_Args { loaded_executable: self.raw }
            )
        }?
        .executable;
        let seen = look(executable);
        // SAFETY: this is the last use of the handle.
        unsafe { call!(table, PJRT_Executable_Destroy, PJRT_Executable_Destroy_Args { executable: executable }) }?;
        seen
    }

    pub fn serialize(&self) -> Result<Vec<u8>> {
        self.inspect(|executable| {
            let table = self.client.table;
            // SAFETY: the executable is live.
            let made = unsafe {
                call!(table, PJRT_Executable_Serialize, PJRT_Executable_Serialize_Args { executable: executable })
            }?;
            // SAFETY: the bytes live until the deleter is called, after the copy.
            unsafe {
                let bytes = items(made.serialized_bytes.cast::<u8>(), made.serialized_bytes_size).to_vec();
                if let Some(free) = made.serialized_executable_deleter {
                    free(made.serialized_executable);
                }
                Ok(bytes)
            }
        })
    }

    /// A `HloModuleProtoWithConfig`, as it stands after XLA's passes.
    pub fn optimized_module(&self) -> Result<Vec<u8>> {
        self.inspect(|executable| {
            let mut program = PJRT_Program::new();
            // Given no room for the code, it tells the size.
            let ask = |program: *mut PJRT_Program| {
                // SAFETY: the executable is live, and the program has no code, or room for as much as it says.
                unsafe {
                    call!(
                        self.client.table,
                        PJRT_Executable_OptimizedProgram,
                        PJRT_Executable_OptimizedProgram_Args { executable: executable, program: program }
                    )
                }
            };
            ask(&mut program)?;
            let mut code = vec![0; program.code_size];
            program.code = code.as_mut_ptr().cast();
            ask(&mut program)?;
            Ok(code)
        })
    }

    /// What the plugin declines to report is left out.
    pub fn stats(&self) -> ExecutableStats {
        let table = self.client.table;
        let scratch = self.inspect(|executable| {
            // SAFETY: the executable is live.
            unsafe {
                call!(
                    table,
                    PJRT_Executable_GetCompiledMemoryStats,
                    PJRT_Executable_GetCompiledMemoryStats_Args { executable: executable }
                )
            }
        });
        let flops = self.inspect(|executable| {
            // SAFETY: the executable is live.
            let analysis = unsafe {
                call!(
                    table,
                    PJRT_Executable_GetCostAnalysis,
                    PJRT_Executable_GetCostAnalysis_Args { executable: executable }
                )
            }?;
            // SAFETY: the executable owns the properties, and the union is read as its tag says.
            unsafe {
                let mut properties = items(analysis.properties, analysis.num_properties).iter();
                let flops = properties.find(|property| {
                    property.type_ == PJRT_NamedValue_Type_PJRT_NamedValue_kFloat
                        && copy_text(property.name, property.name_size) == "flops"
                });
                Ok(flops.map(|property| f64::from(property.__bindgen_anon_1.float_value)))
            }
        });
        ExecutableStats {
            scratch_bytes: scratch.map_or(0, |stats| stats.temp_size_in_bytes.max(0) as usize),
            flops: flops.ok().flatten().filter(|&flops| flops > 0.0),
            gathered_bytes: 0,
        }
    }

    /// Runs to the end. The arguments at `kept` are copied where the module would consume them. Arguments and results
    /// are listed for one of the `devices` after another.
    pub fn execute<'a>(
        &self,
        devices: usize,
        arguments: impl Iterator<Item = &'a RawBuffer>,
        kept: &[i64],
    ) -> Result<SmallVec<[RawBuffer; 4]>> {
        let (client, table) = (self.client, self.client.table);
        let mut handles = SmallVec::<[*mut PJRT_Buffer; 8]>::new();
        for argument in arguments {
            if !std::ptr::eq(argument.client, client) {
                return Err(Error::Xla("an argument belongs to another plugin".into()));
            }
            handles.push(argument.raw);
        }
        let mut results: SmallVec<[*mut PJRT_Buffer; 8]> =
            smallvec::smallvec![std::ptr::null_mut(); devices * self.outputs.len()];
        let args = PJRT_ExecuteOptions {
            struct_size: size_of::<super::Padded<PJRT_ExecuteOptions>>(),
            non_donatable_input_indices: kept.as_ptr(),
            num_non_donatable_input_indices: kept.len(),
            ..Default::default()
        };
        let mut options = super::Padded { args, later_fields: [0; 24] };
        let (count, first_result) = (handles.len() / devices, results.as_mut_ptr());
        let argument_lists: SmallVec<[_; 1]> = (0..devices).map(|device| handles[device * count..].as_ptr()).collect();
        let result_lists: SmallVec<[_; 1]> =
            (0..devices).map(|device| first_result.wrapping_add(device * self.outputs.len())).collect();
        let mut events: SmallVec<[_; 1]> = smallvec::smallvec![std::ptr::null_mut(); devices];
        // SAFETY: the arguments are live buffers of this client, and the result list has room for every output.
        // The lists and the options outlive the call.
        unsafe {
            call!(
                table,
                PJRT_LoadedExecutable_Execute,
                PJRT_LoadedExecutable_Execute_Args {
                    executable: self.raw,
                    options: (&raw mut options).cast(),
                    argument_lists: argument_lists.as_ptr(),
                    num_devices: devices,
                    num_args: count,
                    output_lists: result_lists.as_ptr(),
                    device_complete_events: events.as_mut_ptr(),
                }
            )
        }?;
        let results = results
            .into_iter()
            .zip(self.outputs.iter().cycle())
            .map(|(raw, ty)| RawBuffer { client, raw, len: ty.bytes() })
            .collect();
        // SAFETY: the run has just given us these events.
        events.into_iter().map(|event| unsafe { table.finish(event) }).fold(Ok(()), Result::and)?;
        Ok(results)
    }
}
