//! Where an array lives. The tracer is the one who decides it.

use crate::fault::{Result, fault};
use anvl_runtime::Device;

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Placement {
    /// It takes the device of the first placed array that it meets, or the default one when its statement ends.
    #[default]
    Unplaced,
    /// One device, or a set of them.
    On(Device),
}

impl Placement {
    pub fn device(&self) -> Option<&Device> {
        match self {
            Placement::Unplaced => None,
            Placement::On(device) => Some(device),
        }
    }

    pub fn is_placed(&self) -> bool {
        *self != Placement::Unplaced
    }

    /// That of an operation on arrays of both.
    pub fn with(self, other: Placement) -> Result<Placement> {
        match (self, other) {
            (Placement::On(a), Placement::On(b)) if a != b && (a.is_set() || b.is_set()) => {
                let error = fault!(Device, "these arrays are on two sets of devices, {} and {}", a.name(), b.name());
                Err(error.hint(
                    "`replicate(x)` copies one to each device, `shard(x)` splits it, and `to(x, \"cpu:0\")` gathers it",
                ))
            }
            (Placement::On(a), Placement::On(b)) if a != b => {
                let error = fault!(Device, "these arrays are on two devices, {} and {}", a.name(), b.name());
                Err(error.hint(format!("copy one over with `to(x, \"{}\")`", a.name())))
            }
            (Placement::Unplaced, either) | (either, _) => Ok(either),
        }
    }
}

/// Counts top-level statements. An array notes the one that left it unplaced, so that when a statement ends, all
/// its arrays become placed without being visited.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct StatementId(u64);

impl StatementId {
    pub fn next(self) -> StatementId {
        StatementId(self.0 + 1)
    }
}
