//! Steps that move runs of elements between whole arrays.

use crate::kernels::locate::Locator;
use crate::kernels::typed;
use crate::share::{Pace, share};
use anvl_dtype::{DType, Kind};
use anvl_native::vectorised;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use half::{bf16, f16};

const JOB_BYTES: usize = 128 << 10;

/// `function::<BYTES>` where a run's bytes are few, since a copy of a known size is one instruction, else `function::<0>`.
macro_rules! for_runs_of {
    ($bytes:expr, $function:ident) => {
        for_runs_of!($bytes, $function, 1 2 4 8 12 16 24 32 64)
    };
    ($bytes:expr, $function:ident, $($known:literal)*) => {
        match $bytes {
            $($known => $function::<$known>,)*
            _ => $function::<0>,
        }
    };
}

/// Calls `fill` with each of the parts of `target`, which are whole `unit`s, and the number of its first unit.
fn in_parts(target: &mut [u8], unit: usize, pace: Pace, fill: impl Fn(usize, &mut [u8]) + Sync) {
    let units = JOB_BYTES.div_ceil(unit);
    share(
        pace,
        target.len().div_ceil(units * unit),
        target,
        |_| units * unit,
        |jobs| {
            for (job, part) in jobs {
                fill(job * units, part);
            }
        },
    );
}

pub fn copy(source: &[u8], target: &mut [u8], pace: Pace) {
    in_parts(target, 1, pace, |first, part| part.copy_from_slice(&source[first..][..part.len()]));
}

pub fn locate(locator: Locator, rows: &[u8], row_bytes: usize, positions: &mut [u8], pace: Pace) {
    const POSITION: usize = size_of::<i32>();
    let rows_a_job = JOB_BYTES.div_ceil(row_bytes);
    share(
        pace,
        rows.len().div_ceil(rows_a_job * row_bytes),
        positions,
        |_| rows_a_job * POSITION,
        |jobs| {
            for (job, part) in jobs {
                locator(&rows[job * rows_a_job * row_bytes..][..part.len() / POSITION * row_bytes], part);
            }
        },
    );
}

/// The run of `bytes` at an offset in elements of `size` bytes. One that is out of range has failed a check.
#[inline(always)]
fn run_at(offset: i64, size: usize, bytes: usize) -> std::ops::Range<usize> {
    let start = (offset as usize).wrapping_mul(size);
    start..start.saturating_add(bytes)
}

/// Fills `target` with a run of `whole` for each of the i64 `offsets`.
pub fn gather(whole: &[u8], size: usize, offsets: &[u8], target: &mut [u8], pace: Pace) {
    let offsets: &[i64] = cast_slice(offsets);
    let bytes = target.len() / offsets.len();
    let copy_runs = for_runs_of!(bytes, gather_runs);
    in_parts(target, bytes, pace, |first, part| copy_runs(whole, size, &offsets[first..], part, bytes));
}

fn gather_runs<const BYTES: usize>(whole: &[u8], size: usize, offsets: &[i64], target: &mut [u8], bytes: usize) {
    let bytes = if BYTES == 0 { bytes } else { BYTES };
    for (run, &offset) in target.chunks_exact_mut(bytes).zip(offsets) {
        match whole.get(run_at(offset, size, bytes)) {
            Some(source) => run.copy_from_slice(&source[..bytes]),
            None => run.fill(0),
        }
    }
}

/// Writes or adds the runs of `update` into `whole` at the i64 `offsets`, in order.
pub type Scatter = fn(whole: &mut [u8], offsets: &[u8], update: &[u8]);

pub fn scatter(dtype: DType, adds: bool) -> Option<Scatter> {
    macro_rules! by {
        (|$old:ident, $new:ident: $T:ty| $body:expr) => {
            (|whole, offsets, update| scatter_runs(whole, offsets, update, |$old: $T, $new: $T| $body)) as Scatter
        };
    }
    match dtype.kind() {
        _ if !adds => typed!(dtype, words, T => by!(|_old, new: T| new)),
        Kind::Complex => None,
        Kind::Bool => Some(by!(|old, new: u8| old | new)),
        Kind::Int => typed!(dtype, words, T => by!(|old, new: T| old.wrapping_add(new))),
        Kind::Float => {
            typed!(dtype, [F16 => f16, BF16 => bf16, F32 => f32, F64 => f64], T => by!(|old, new: T| old + new))
        }
    }
}

fn scatter_runs<T: Pod>(whole: &mut [u8], offsets: &[u8], update: &[u8], combine: impl Fn(T, T) -> T) {
    let (whole, offsets, update): (&mut [T], &[i64], &[T]) =
        (cast_slice_mut(whole), cast_slice(offsets), cast_slice(update));
    let length = update.len() / offsets.len();
    if length == 1 {
        for (&offset, &new) in offsets.iter().zip(update) {
            if let Some(old) = whole.get_mut(offset as usize) {
                *old = combine(*old, new);
            }
        }
        return;
    }
    for (&offset, run) in offsets.iter().zip(update.chunks_exact(length)) {
        for (old, &new) in whole.get_mut(run_at(offset, 1, length)).unwrap_or_default().iter_mut().zip(run) {
            *old = combine(*old, new);
        }
    }
}

/// Each of `target`'s so many `rows` is a row of each part, side by side.
pub fn concatenate(parts: &[&[u8]], rows: usize, mut target: &mut [u8], pace: Pace) {
    if rows == 1 {
        for part in parts {
            let nanoseconds = (pace.nanoseconds as f64 * part.len() as f64 / target.len() as f64) as usize;
            copy(part, target.split_off_mut(..part.len()).unwrap_or_default(), Pace { nanoseconds, ..pace });
        }
        return;
    }
    let row_bytes = target.len() / rows;
    let word = row_bytes / parts.len();
    let is_stack = parts.iter().all(|part| part.len() == rows * word && part.as_ptr().addr().is_multiple_of(word));
    let interleaver = match (is_stack, word, parts.len()) {
        (true, 4, 2) => Some(interleave::<u32, 2> as fn(&[&[u8]], usize, &mut [u8])),
        (true, 4, 3) => Some(interleave::<u32, 3> as _),
        (true, 4, 4) => Some(interleave::<u32, 4> as _),
        (true, 8, 2) => Some(interleave::<u64, 2> as _),
        (true, 8, 3) => Some(interleave::<u64, 3> as _),
        _ => None,
    };
    in_parts(target, row_bytes, pace, |first, band| {
        if let Some(interleave) = interleaver {
            return interleave(parts, first, band);
        }
        let mut column = 0;
        for part in parts {
            let bytes = part.len() / rows;
            for_runs_of!(bytes, fill_columns)(&part[first * bytes..], bytes, &mut band[column..], row_bytes);
            column += bytes;
        }
    });
}

fn fill_columns<const BYTES: usize>(source: &[u8], bytes: usize, target: &mut [u8], row_bytes: usize) {
    let bytes = if BYTES == 0 { bytes } else { BYTES };
    for (row, source) in target.chunks_mut(row_bytes).zip(source.chunks_exact(bytes)) {
        row[..bytes].copy_from_slice(source);
    }
}

/// For rows that take one word from each part.
fn interleave<T: Pod, const PARTS: usize>(parts: &[&[u8]], first: usize, target: &mut [u8]) {
    let rows = cast_slice_mut::<u8, T>(target).as_chunks_mut::<PARTS>().0;
    vectorised(
        #[inline(always)]
        || {
            let count = rows.len();
            let parts: [&[T]; PARTS] = std::array::from_fn(|part| &cast_slice(parts[part])[first..][..count]);
            for (index, row) in rows.iter_mut().enumerate() {
                for part in 0..PARTS {
                    row[part] = parts[part][index];
                }
            }
        },
    )
}
