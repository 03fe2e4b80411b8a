//! What a compile is given.

use crate::{Setting, plugins};
use pjrt_sys::PJRT_Program;
use pjrt_sys::protos::xla::device_assignment_proto::ComputationDevice;
use pjrt_sys::protos::xla::option_override_proto::Value;
use pjrt_sys::protos::xla::{DeviceAssignmentProto, OptionOverrideProto};
use std::path::Path;

/// It points to `code`, which must outlive it.
pub(super) fn program(code: &[u8], format: &'static str) -> PJRT_Program {
    PJRT_Program {
        code: code.as_ptr().cast_mut().cast(),
        code_size: code.len(),
        format: format.as_ptr().cast(),
        format_size: format.len(),
        ..PJRT_Program::new()
    }
}

/// With several `devices`, by their ids, the program is partitioned among them.
pub(super) fn compile_options(plugin: &Path, devices: &[i32], settings: &[Setting]) -> Vec<u8> {
    let mut options = pjrt::CompileOptions::new();
    let proto = options.proto_mut();
    let build = proto.executable_build_options.get_or_insert_default();
    build.device_assignment = Some(DeviceAssignmentProto {
        replica_count: 1,
        computation_count: devices.len() as i32,
        computation_devices: devices
            .iter()
            .map(|&id| ComputationDevice { replica_device_ids: vec![id.into()] })
            .collect(),
    });
    build.num_partitions = devices.len() as i64;
    (build.use_spmd_partitioning, build.use_shardy_partitioner) = (devices.len() > 1, devices.len() > 1);
    let own = match plugins::toolkit_beside(plugin) {
        Some(toolkit) => ("xla_gpu_cuda_data_dir".to_string(), toolkit.display().to_string()),
        // The CPU plugin's default lets `maximum` and `minimum` lose a NaN.
        None => ("xla_cpu_enable_fast_min_max".to_string(), "false".to_string()),
    };
    for (name, text) in settings.iter().chain([&own]) {
        let value = match (text.parse(), text.parse()) {
            (Ok(flag), _) => Value::BoolField(flag),
            (_, Ok(number)) => Value::IntField(number),
            _ => Value::StringField(text.clone()),
        };
        proto.env_option_overrides.insert(name.clone(), OptionOverrideProto { value: Some(value) });
    }
    options.encode()
}
