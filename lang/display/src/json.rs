//! Reports as JSON, for `--json` and for a notebook's tables.

use anvl_dtype::Scalar;
use anvl_eval::{BufferRow, CellReport, Compile, DeviceRow, Diagnostic, Memory, Shown};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;
use std::time::Duration;

/// One line, without its newline. `stdout` is what the cell printed.
pub fn report(report: &CellReport, stdout: &str) -> String {
    let fields = [
        ("cell", report.cell.into()),
        ("ok", report.error.is_none().into()),
        ("ms", milliseconds(report.elapsed).into()),
        ("value", value(&report.value)),
        ("stdout", stdout.into()),
        ("warnings", report.warnings.iter().map(diagnostic).collect()),
        ("error", report.error.as_ref().map(diagnostic).into()),
        ("compiles", report.compiles.iter().map(compile).collect()),
        ("buffers", report.memory.buffers.iter().map(buffer).collect()),
        ("devices", report.memory.devices.iter().map(device).collect()),
    ];
    Value::from_iter::<[(&str, Value); 10]>(fields).to_string()
}

/// The buffers of `cell` and then the largest, and the devices. It is bounded, since a notebook stores one for each cell.
pub fn tables(memory: &Memory, cell: usize) -> Value {
    const MAX_BUFFERS: usize = 8;
    let mut listed: Vec<&BufferRow> = memory.buffers.iter().collect();
    listed.sort_by_cached_key(|buffer| (buffer.cell != cell, Reverse(buffer.bytes)));
    let rest = listed.split_off(listed.len().min(MAX_BUFFERS));
    json!({
        "buffers": listed.into_iter().map(buffer).collect::<Value>(),
        "more": {"buffers": rest.len(), "bytes": rest.iter().map(|buffer| buffer.bytes).sum::<usize>()},
        "devices": memory.devices.iter().map(device).collect::<Value>(),
    })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

fn number(number: Scalar) -> Value {
    match number {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(whole) => whole.into(),
        Scalar::Big(whole) => whole.into(),
        Scalar::Float(real) if real.is_finite() => real.into(),
        Scalar::Float(real) => real.to_string().to_lowercase().into(),
        Scalar::Complex(re, im) => [re, im].into_iter().map(|part| self::number(part.into())).collect(),
    }
}

fn value(shown: &Shown) -> Value {
    let tagged = |tag: &str, content: Value| Value::from_iter([(tag, content)]);
    match shown {
        Shown::None | Shown::Omitted(_) | Shown::Table(_) | Shown::Outline(_) => Value::Null,
        Shown::Number(scalar) => number(*scalar),
        Shown::Str(text) => text.as_str().into(),
        Shown::DType(dtype) => dtype.name().into(),
        Shown::Function { name, .. } => tagged("function", name.as_str().into()),
        Shown::Module(name) => tagged("module", name.as_str().into()),
        Shown::Picture(picture) => tagged("picture", picture.svg().into()),
        Shown::Tuple(items) => items.iter().map(value).collect(),
        Shown::Record(fields) => tagged(
            "record",
            fields.iter().map(|(name, field)| (name.clone(), value(field))).collect::<Map<_, _>>().into(),
        ),
        Shown::Array(array) => {
            let data = array.is_whole().then(|| array.elements.iter().copied().map(number).collect::<Value>());
            json!({"dtype": array.ty.dtype.name(), "shape": array.ty.shape[..], "device": array.device, "data": data})
        }
    }
}

fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let (line, column) = diagnostic.at.as_ref().map(|at| at.source.position(at.span.start)).unzip();
    let message = match &diagnostic.hint {
        Some(hint) => format!("{}; {hint}", diagnostic.message),
        None => diagnostic.message.clone(),
    };
    json!({"kind": diagnostic.kind.name(), "message": message, "line": line, "column": column})
}

fn compile(compile: &Compile) -> Value {
    json!({
        "name": compile.name,
        "signature": compile.signature,
        "source": if compile.from_disk { "disk" } else { "xla" },
        "reason": compile.reason,
        "ms": milliseconds(compile.elapsed),
    })
}

fn buffer(buffer: &BufferRow) -> Value {
    json!({
        "names": buffer.names,
        "dtype": buffer.ty.dtype.name(),
        "shape": buffer.ty.shape[..],
        "bytes": buffer.bytes,
        "device": *buffer.device,
        "cell": buffer.cell,
    })
}

fn device(row: &DeviceRow) -> Value {
    let mut fields =
        json!({"device": row.device, "used": row.used, "peak": row.peak, "limit": row.limit, "buffers": row.buffers});
    if let Some(host) = &row.host {
        fields["host"] = host.as_str().into();
    }
    fields
}
