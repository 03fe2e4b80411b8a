//! Moves values to and from the helper through files.

use crate::wire::{self, Layout};
use crate::{Datum, Failure, Observer};
use anvl_dtype::{DType, HostArray, MAX_AXES, Scalar, Type};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// Bytes moved between two looks at the interrupt flag.
const PIECE: usize = 4 << 20;

fn io_failure(error: io::Error) -> Failure {
    Failure::Run(format!("cannot pass values to or from the Rust cell through temporary files: {error}"))
}

fn check_interrupt(observer: &mut dyn Observer) -> Result<(), Failure> {
    if observer.interrupted() { Err(Failure::Interrupted) } else { Ok(()) }
}

pub fn clear(folder: &Path) {
    wire::remove_folder(&wire::exchange_folder(folder));
}

/// Takes the inputs by value, so that each one's memory is free again before the cell runs.
pub fn write_inputs(
    folder: &Path,
    inputs: Vec<(String, Datum)>,
    observer: &mut dyn Observer,
) -> Result<Vec<(String, Layout)>, Failure> {
    fs::create_dir_all(wire::exchange_folder(folder)).map_err(io_failure)?;
    let mut layouts = Vec::new();
    for (index, (name, datum)) in inputs.into_iter().enumerate() {
        let number = |dtype, value: Scalar| (None, HostArray::from_scalars(Type::scalar(dtype), [value]));
        let (shape, array) = match datum {
            Datum::Bool(value) => number(DType::Bool, value.into()),
            Datum::Int(value) => number(DType::I64, value.into()),
            Datum::Float(value) => number(DType::F64, value.into()),
            Datum::Complex(re, im) => number(DType::C128, Scalar::Complex(re, im)),
            Datum::Array(array) => (Some(array.ty.shape.to_vec()), array),
        };
        let mut file = File::create(wire::input_file(folder, index)).map_err(io_failure)?;
        for piece in array.bytes.chunks(PIECE) {
            check_interrupt(observer)?;
            file.write_all(piece).map_err(io_failure)?;
        }
        layouts.push((name, Layout { dtype: array.ty.dtype.name().to_string(), shape }));
    }
    Ok(layouts)
}

pub fn read_outputs(folder: &Path, layouts: &[Layout], observer: &mut dyn Observer) -> Result<Vec<Datum>, Failure> {
    let types = layouts.iter().map(type_of).collect::<Result<Vec<_>, _>>()?;
    if !observer.reserve(types.iter().map(Type::bytes).fold(0, usize::saturating_add)) {
        return Err(Failure::Refused);
    }
    let mut outputs = Vec::new();
    for (index, (ty, layout)) in types.into_iter().zip(layouts).enumerate() {
        let mut file = File::open(wire::output_file(folder, index)).map_err(io_failure)?;
        if file.metadata().map_err(io_failure)?.len() != ty.bytes() as u64 {
            return Err(io_failure(io::ErrorKind::UnexpectedEof.into()));
        }
        let mut array = HostArray::zeroed(ty);
        for piece in array.bytes.chunks_mut(PIECE) {
            check_interrupt(observer)?;
            file.read_exact(piece).map_err(io_failure)?;
        }
        outputs.push(match layout.shape.is_none().then(|| array.get(0)) {
            Some(Scalar::Bool(value)) => Datum::Bool(value),
            Some(Scalar::Int(value)) => Datum::Int(value),
            Some(Scalar::Float(value)) => Datum::Float(value),
            Some(Scalar::Complex(re, im)) => Datum::Complex(re, im),
            // Only an array can hold an integer above `i64::MAX`.
            Some(Scalar::Big(_)) | None => Datum::Array(array),
        });
    }
    Ok(outputs)
}

fn type_of(layout: &Layout) -> Result<Type, Failure> {
    let shape = layout.shape.as_deref().unwrap_or_default();
    match DType::from_name(&layout.dtype) {
        Some(dtype) if shape.len() <= MAX_AXES => Ok(Type::new(dtype, shape)),
        Some(_) => Err(Failure::Run(format!("an output has {} axes, and {MAX_AXES} is the most", shape.len()))),
        None => Err(Failure::Run(format!("an output has the unknown element type {}", layout.dtype))),
    }
}
