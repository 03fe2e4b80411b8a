//! Binary search, for several values abreast so that their reads overlap.

use super::key::{Order, Word};

const ABREAST: usize = 8;

pub fn search<W: Word>(sorted: &[W], values: &[W], order: Order<W>, is_right: bool, positions: &mut [i64]) {
    if sorted.len() > values.len() {
        return descend(sorted, |entry| order.key(entry), values, order, is_right, positions);
    }
    let keys: Vec<W> = sorted.iter().map(|&entry| order.key(entry)).collect();
    descend(&keys, |key| key, values, order, is_right, positions);
}

fn descend<W: Word>(
    sorted: &[W],
    key_of: impl Fn(W) -> W,
    values: &[W],
    order: Order<W>,
    is_right: bool,
    positions: &mut [i64],
) {
    for (values, positions) in values.chunks(ABREAST).zip(positions.chunks_mut(ABREAST)) {
        let keys: [W; ABREAST] = std::array::from_fn(|lane| order.key(values[lane.min(values.len() - 1)]));
        let mut found = [0; ABREAST];
        for bit in (0..usize::BITS - sorted.len().leading_zeros()).rev() {
            for (found, &key) in found.iter_mut().zip(&keys) {
                if let Some(entry) = sorted.get(*found + (1 << bit) - 1).map(|&entry| key_of(entry)) {
                    *found += usize::from(if is_right { entry <= key } else { entry < key }) << bit;
                }
            }
        }
        positions.iter_mut().zip(found).for_each(|(position, found)| *position = found as i64);
    }
}
