//! Stable results from an unstable sort of words.

use super::key::{Order, Word, all_ones_if};
use crate::batch::{side_by_side, vectorised};

/// Shorter slices than this are sorted by one thread.
pub const PARALLEL_LEN: usize = 1 << 14;

/// Rows up to this length are ranked without allocating.
const SHORT: usize = 32;

pub fn sort<W: Word>(x: &[W], order: Order<W>, sorted: &mut [W], parallel: bool) {
    let keys_lose_bits = vectorised(
        #[inline(always)]
        || encode(x, order, sorted),
    );
    W::sort(sorted, parallel);
    let start_of = |key: W| sorted.partition_point(|&other| other < key);
    let runs = keys_lose_bits.then(|| (start_of(order.key(W::ZERO)), start_of(W::MAX)));
    vectorised(
        #[inline(always)]
        || decode(sorted, order),
    );
    // Only among zeros and among NaNs can equal elements be told apart, so only they need their order back.
    if let Some((mut next_zero, mut next_nan)) = runs {
        for &bits in x {
            if bits & !W::SIGN == W::ZERO {
                sorted[next_zero] = bits;
                next_zero += 1;
            } else if order.is_nan(bits) {
                sorted[next_nan] = bits;
                next_nan += 1;
            }
        }
    }
}

/// Tells whether any element cannot be had back from its key.
#[inline(always)]
fn encode<W: Word>(x: &[W], order: Order<W>, keys: &mut [W]) -> bool {
    let mut lossy = false;
    for (key, &bits) in keys.iter_mut().zip(x) {
        *key = order.key(bits);
        lossy |= order.is_nan(bits) | order.is_negative_zero(bits);
    }
    lossy
}

#[inline(always)]
fn decode<W: Word>(keys: &mut [W], order: Order<W>) {
    for word in keys {
        *word = order.unrank(*word, false);
    }
}

/// Writes as many of the sorting indices as `indices` holds. Each key shares a word with its index, which breaks ties.
pub fn argsort<W: Word>(x: &[W], order: Order<W>, descending: bool, indices: &mut [u32], parallel: bool) {
    let key = move |bits: W| (order.key(bits) ^ all_ones_if(descending)).into();
    let index_bits = x.len().next_power_of_two().ilog2();
    let index_mask = (1u64 << index_bits) - 1;
    let (mut short, mut long) = ([0u64; SHORT], Vec::new());
    let packed = short.get_mut(..x.len()).unwrap_or_else(|| {
        long = vec![0; x.len()];
        &mut long
    });
    let dropped_bits = vectorised(
        #[inline(always)]
        || pack(x, key, index_bits, packed),
    );
    Word::sort(packed, parallel);
    // Wide keys gave up their lowest bits to the index. Those that then tied are sorted again by just these bits.
    if dropped_bits > 0 {
        for run in packed.chunk_by_mut(|a, b| a ^ b <= index_mask).filter(|run| run.len() > 1) {
            let key_of = |word: u64| key(x[(word & index_mask) as usize]);
            let least = run.iter().map(|&word| key_of(word)).min().unwrap_or(0);
            run.iter_mut().for_each(|word| *word = (key_of(*word) - least) << index_bits | *word & index_mask);
            Word::sort(run, parallel);
        }
    }
    indices.iter_mut().zip(packed).for_each(|(index, word)| *index = (*word & index_mask) as u32);
}

/// Returns how many of each key's lowest bits made way for the index.
#[inline(always)]
fn pack<W: Word>(x: &[W], key: impl Fn(W) -> u64, index_bits: u32, packed: &mut [u64]) -> u32 {
    let (mut least, mut greatest) = (0, u64::from(u32::MAX));
    if size_of::<W>() == 8 {
        (least, greatest) = (u64::MAX, 0);
        for &bits in x {
            (least, greatest) = (least.min(key(bits)), greatest.max(key(bits)));
        }
    }
    let dropped_bits = index_bits.saturating_sub(greatest.wrapping_sub(least).leading_zeros());
    for (index, (word, &bits)) in packed.iter_mut().zip(x).enumerate() {
        *word = (key(bits) - least) >> dropped_bits << index_bits | index as u64;
    }
    dropped_bits
}

/// For CPUs without AVX-512.
pub fn portable<W: Word>(words: &mut [W], parallel: bool) {
    on_threads(words, if parallel { crate::batch::own_threads() } else { 1 });
}

/// Splits at a sample's quantile until each thread has a part. The standard sort is twice as fast as rayon's.
fn on_threads<W: Word>(words: &mut [W], threads: usize) {
    const SAMPLE: usize = 1024;
    if threads == 1 || words.len() < PARALLEL_LEN {
        return words.sort_unstable();
    }
    let (mut sample, share) = (words.iter().step_by(words.len() / SAMPLE).copied().collect::<Vec<W>>(), threads / 2);
    let pivot = *sample.select_nth_unstable(SAMPLE * share / threads).1;
    let mut below = 0;
    for at in 0..words.len() {
        let is_below = words[at] < pivot;
        words.swap(at, below);
        below += usize::from(is_below);
    }
    let (low, high) = words.split_at_mut(below);
    side_by_side([(low, share), (high, threads - share)].into_iter(), |(part, threads)| on_threads(part, threads));
}
