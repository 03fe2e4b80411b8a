//! How much a loop keeps for the backward pass, and how much it computes again.

use crate::ops::Loop;

/// A loop that exits may use little of its stacks, so it gets no larger ones than this.
const MOST_IF_IT_EXITS: usize = 1 << 20;
/// Blocks are no larger while there are slots enough, so that their stacks stay in the processor's cache.
const CACHED: usize = 8 << 20;
/// With fewer, the time to recompute would grow nearly with the square of the turns.
const FEWEST_SLOTS: usize = 8;

/// The bytes that loops may keep.
#[derive(Clone, Copy)]
pub(super) struct Room {
    whole: usize,
    /// What the loops before have not taken.
    left: usize,
}

pub(super) struct Sizes {
    /// The bytes of one turn's residuals.
    pub turn: usize,
    /// Those of the carry that they are computed from.
    pub snapshot: usize,
}

pub(super) enum Schedule {
    KeepAll,
    Checkpoint(Plan),
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The turns whose residuals are stacked at one time.
    pub block: usize,
    /// The snapshots that are held at one time.
    pub slots: usize,
    /// Whether there is a slot for every block.
    pub is_complete: bool,
}

impl Room {
    pub fn new(bytes: usize) -> Room {
        Room { whole: bytes, left: bytes }
    }

    /// For the loops in a loop's body, whose residuals are those of one turn.
    pub fn inside(self) -> Room {
        Room::new(self.whole / 4)
    }

    /// For a block, which keeps all of its turns, and whose inner loops have this room.
    pub fn around(self) -> Room {
        Room { whole: self.whole * 4, left: usize::MAX }
    }

    pub fn lesser(self, other: Room) -> Room {
        Room { left: self.left.min(other.left), ..self }
    }

    /// Takes what the loop will keep.
    pub fn schedule(&mut self, repetition: &Loop, sizes: Sizes) -> Schedule {
        if sizes.turn == 0 {
            return Schedule::KeepAll;
        }
        let plan = Plan::within(self.left.max(self.whole / 8), repetition.capacity, &sizes);
        let least = sizes.turn.saturating_mul(plan.block).saturating_add(sizes.snapshot.saturating_mul(plan.slots));
        let allowed = if repetition.exits { self.left.min(MOST_IF_IT_EXITS) } else { self.left };
        let (schedule, bytes) = match repetition.capacity.map(|turns| turns.saturating_mul(sizes.turn)) {
            Some(all) if all <= allowed || all / 2 <= least => (Schedule::KeepAll, all),
            _ => (Schedule::Checkpoint(plan), least),
        };
        self.left = self.left.saturating_sub(bytes);
        schedule
    }
}

impl Plan {
    /// Half of the `bytes` are for a block, and half for snapshots.
    fn within(bytes: usize, capacity: Option<usize>, sizes: &Sizes) -> Plan {
        let (turn, snapshot) = (sizes.turn, sizes.snapshot.max(8));
        let (longest, most_slots) = ((bytes / 2 / turn).max(1), (bytes / 2 / snapshot).max(FEWEST_SLOTS));
        let Some(turns) = capacity else {
            // It may end at once, so little is set aside. Blocks of small turns are long, to repay the cost of a block.
            let (block, slots) = (((64 << 10) / turn).clamp(16, 1024), ((4 << 20) / snapshot).clamp(48, 256));
            return Plan { block: block.min(longest), slots: slots.min(most_slots), is_complete: false };
        };
        // The sum of `block * turn` and `turns / block * snapshot` is least where they are equal.
        let balanced = (turns.saturating_mul(snapshot) / turn).isqrt().min(CACHED / turn);
        let block = balanced.max(turns.div_ceil(most_slots)).min(turns).min(longest).max(1);
        let blocks = turns.div_ceil(block);
        Plan { block, slots: blocks.min(most_slots), is_complete: blocks <= most_slots }
    }
}
