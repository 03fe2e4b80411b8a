//! Raw elements, read straight into the array that will hold them.

use crate::budget::Meter;
use crate::error::{Result, bad_file};
use anvl_dtype::{DType, HostArray, Kind, MAX_AXES, Scalar, Type};
use std::io::Read;

/// A multiple of every element size, and small enough to poll between reads.
const CHUNK_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
pub(crate) struct Storage {
    pub big_endian: bool,
    pub column_major: bool,
}

/// The type that a header claims, if an array can have it.
pub(crate) fn checked_type(dtype: DType, shape: &[usize]) -> Result<Type> {
    if shape.len() > MAX_AXES {
        bad_file!("it has {} axes, and the limit is {MAX_AXES}", shape.len());
    }
    // Empty axes are left out: strides must not overflow even where there are no elements.
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &n| bytes.checked_mul(n.max(1)));
    let ty = Type::new(dtype, shape);
    if bytes.is_none_or(|bytes| bytes > isize::MAX as usize) {
        bad_file!("its header claims {ty}, more than any file holds");
    }
    Ok(ty)
}

/// Whether `dtype` takes this value with no change beyond a float's rounding.
#[inline]
pub(crate) fn holds(dtype: DType, value: Scalar) -> bool {
    match dtype.kind() {
        Kind::Bool => [0.0, 1.0].contains(&value.as_f64()),
        Kind::Int => value.fits(dtype) && (value.kind() != Kind::Float || value.as_f64().fract() == 0.0),
        Kind::Float | Kind::Complex => dtype == DType::F64 || value.fits(dtype),
    }
}

/// Writes one element at the start of `bytes`.
#[inline]
pub(crate) fn store(bytes: &mut [u8], value: Scalar, dtype: DType) {
    match (dtype, value) {
        (DType::I64, Scalar::Int(i)) => bytes[..8].copy_from_slice(&i.to_le_bytes()),
        (DType::F64, _) => bytes[..8].copy_from_slice(&value.as_f64().to_le_bytes()),
        _ => value.write(bytes, dtype),
    }
}

/// The caller has reserved the memory, and checked that the source can hold this much.
pub(crate) fn read(source: &mut impl Read, ty: Type, storage: Storage, meter: &Meter) -> Result<HostArray> {
    let dtype = ty.dtype;
    let mut fill = |chunk: &mut [u8]| -> Result<()> {
        meter.poll()?;
        source.read_exact(chunk)?;
        if dtype == DType::Bool {
            chunk.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if storage.big_endian {
            chunk.chunks_exact_mut(dtype.real().size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    };
    let mut array = HostArray::zeroed(ty);
    if !storage.column_major || array.ty.rank() < 2 {
        array.bytes.chunks_mut(CHUNK_BYTES).try_for_each(fill)?;
        return Ok(array);
    }
    let mut walk = ColumnMajorWalk::new(&array.ty.shape);
    let mut remaining = array.bytes.len();
    let mut buffer = vec![0; remaining.min(CHUNK_BYTES / 8)];
    while remaining > 0 {
        let chunk = &mut buffer[..remaining.min(CHUNK_BYTES / 8)];
        fill(chunk)?;
        remaining -= chunk.len();
        match dtype {
            DType::Bool | DType::I8 | DType::U8 => walk.scatter::<1>(chunk, &mut array.bytes),
            DType::I16 | DType::U16 | DType::F16 | DType::BF16 => walk.scatter::<2>(chunk, &mut array.bytes),
            DType::I32 | DType::U32 | DType::F32 => walk.scatter::<4>(chunk, &mut array.bytes),
            DType::I64 | DType::U64 | DType::F64 | DType::C64 => walk.scatter::<8>(chunk, &mut array.bytes),
            DType::C128 => walk.scatter::<16>(chunk, &mut array.bytes),
        }
    }
    Ok(array)
}

/// Visits row-major positions with the first axis moving fastest.
struct ColumnMajorWalk {
    axes: Vec<Axis>,
    position: usize,
}

struct Axis {
    length: usize,
    stride: usize,
    index: usize,
}

impl ColumnMajorWalk {
    fn new(shape: &[usize]) -> ColumnMajorWalk {
        let axis = |i: usize| Axis { length: shape[i], stride: shape[i + 1..].iter().product(), index: 0 };
        ColumnMajorWalk { axes: (0..shape.len()).map(axis).collect(), position: 0 }
    }

    fn scatter<const SIZE: usize>(&mut self, chunk: &[u8], target: &mut [u8]) {
        let target = target.as_chunks_mut::<SIZE>().0;
        for element in chunk.as_chunks::<SIZE>().0 {
            target[self.position] = *element;
            for axis in &mut self.axes {
                axis.index += 1;
                self.position += axis.stride;
                if axis.index < axis.length {
                    break;
                }
                axis.index = 0;
                self.position -= axis.stride * axis.length;
            }
        }
    }
}
