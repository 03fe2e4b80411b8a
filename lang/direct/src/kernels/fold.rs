//! The two loops that every reduction is made of.

use super::{greater, lesser, typed};
use anvl_dtype::{DType, Kind};
use anvl_ir::ops::Fold;
use anvl_native::vectorised;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

#[derive(Clone, Copy)]
pub struct Folder {
    /// Folds each stretch of a tile that is as long as the totals into them, element by element.
    pub accumulate: fn(totals: &mut [u8], tile: &[u8]),
    /// Folds each row of a tile into its one total. The tile has a whole number of rows for each.
    pub rows: fn(totals: &mut [u8], tile: &[u8]),
}

macro_rules! folder {
    (|$a:ident, $b:ident: $T:ty| $body:expr) => {{
        #[inline(always)]
        fn combine($a: $T, $b: $T) -> $T {
            $body
        }
        Folder {
            accumulate: |totals, tile| accumulate(totals, tile, combine),
            rows: |totals, tile| rows(totals, tile, combine),
        }
    }};
}

pub fn folder(fold: Fold, dtype: DType) -> Option<Folder> {
    match (dtype.kind(), fold) {
        (Kind::Bool, Fold::Sum | Fold::Max) => Some(folder!(|a, b: u8| a | b)),
        (Kind::Bool, Fold::Product | Fold::Min) => Some(folder!(|a, b: u8| a & b)),
        (Kind::Int, Fold::Sum) => typed!(dtype, words, T => folder!(|a, b: T| a.wrapping_add(b))),
        (Kind::Int, Fold::Product) => typed!(dtype, words, T => folder!(|a, b: T| a.wrapping_mul(b))),
        (Kind::Int, Fold::Max) => typed!(dtype, integers, T => folder!(|a, b: T| a.max(b))),
        (Kind::Int, Fold::Min) => typed!(dtype, integers, T => folder!(|a, b: T| a.min(b))),
        (Kind::Float, Fold::Sum) => typed!(dtype, floats, T => folder!(|a, b: T| a + b)),
        (Kind::Float, Fold::Product) => typed!(dtype, floats, T => folder!(|a, b: T| a * b)),
        (Kind::Float, Fold::Max) => typed!(dtype, floats, T => folder!(|a, b: T| greater!(T, a, b))),
        (Kind::Float, Fold::Min) => typed!(dtype, floats, T => folder!(|a, b: T| lesser!(T, a, b))),
        (Kind::Complex, _) => None,
    }
}

#[inline(always)]
fn accumulate<T: Pod>(totals: &mut [u8], tile: &[u8], combine: impl Fn(T, T) -> T) {
    let (totals, tile) = (cast_slice_mut::<u8, T>(totals), cast_slice::<u8, T>(tile));
    vectorised(
        #[inline(always)]
        || {
            for stretch in tile.chunks(totals.len()) {
                for (total, &x) in totals.iter_mut().zip(stretch) {
                    *total = combine(*total, x);
                }
            }
        },
    )
}

/// Rows of the commonest short lengths get loops of their own, which vectorise across the rows.
#[inline(always)]
fn rows<T: Pod>(totals: &mut [u8], tile: &[u8], combine: impl Fn(T, T) -> T + Copy) {
    let (totals, tile) = (cast_slice_mut::<u8, T>(totals), cast_slice::<u8, T>(tile));
    vectorised(
        #[inline(always)]
        || match tile.len() / totals.len() {
            2 => short_rows::<T, 2>(totals, tile, combine),
            3 => short_rows::<T, 3>(totals, tile, combine),
            4 => short_rows::<T, 4>(totals, tile, combine),
            8 => short_rows::<T, 8>(totals, tile, combine),
            length => {
                for (total, row) in totals.iter_mut().zip(tile.chunks_exact(length)) {
                    *total = long_row(*total, row, combine);
                }
            }
        },
    )
}

#[inline(always)]
fn short_rows<T: Pod, const LENGTH: usize>(totals: &mut [T], tile: &[T], combine: impl Fn(T, T) -> T) {
    for (total, row) in totals.iter_mut().zip(tile.as_chunks::<LENGTH>().0) {
        for &x in row {
            *total = combine(*total, x);
        }
    }
}

/// In lanes, which are then folded by halves.
#[inline(always)]
fn long_row<T: Pod>(mut total: T, row: &[T], combine: impl Fn(T, T) -> T) -> T {
    const LANES: usize = 16;
    let (chunks, rest) = row.as_chunks::<LANES>();
    if let Some((&(mut lanes), others)) = chunks.split_first() {
        for chunk in others {
            for lane in 0..LANES {
                lanes[lane] = combine(lanes[lane], chunk[lane]);
            }
        }
        // Without this, LLVM fits the loop above to the narrow steps below.
        lanes = std::hint::black_box(lanes);
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                lanes[lane] = combine(lanes[lane], lanes[lane + half]);
            }
        }
        total = combine(total, lanes[0]);
    }
    for &x in rest {
        total = combine(total, x);
    }
    total
}
