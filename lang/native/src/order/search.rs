//! Binary search, for several values abreast so that their reads overlap.

use super::key::{Order, Word};

const ABREAST: usize = 16;

pub fn search<W: Word>(sorted: &[W], values: &[W], order: Order<W>, is_right: bool, positions: &mut [i64]) {
    for (values, positions) in values.chunks(ABREAST).zip(positions.chunks_mut(ABREAST)) {
        let keys: [W; ABREAST] = std::array::from_fn(|lane| order.key(values[lane.min(values.len() - 1)]));
        let mut found = [0; ABREAST];
        for bit in (0..usize::BITS - sorted.len().leading_zeros()).rev() {
            for (found, &key) in found.iter_mut().zip(&keys) {
                let next = *found + (1 << bit);
                let entry = order.key(sorted[next.min(sorted.len()) - 1]);
                let is_passed = (next <= sorted.len()) & ((entry < key) | (is_right & (entry == key)));
                *found = std::hint::select_unpredictable(is_passed, next, *found);
            }
        }
        positions.iter_mut().zip(found).for_each(|(position, found)| *position = found as i64);
    }
}
