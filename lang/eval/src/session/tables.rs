//! What the tables say after a cell, and whether they follow it.

use super::holders::{buffer_rows, holder_rows, variable_of};
use crate::interp::Interp;
use crate::value::Value;
use crate::{Freed, Memory};
use anvl_runtime::WeakBuffer;
use anvl_syntax::Symbol;
use indexmap::IndexMap;

/// A peak that has grown by this much, and by a tenth, is news.
const NOTABLE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    Always,
    OnChange,
    Never,
}

pub(super) struct Tables {
    pub when: When,
    /// The last statement was a command that listed the same figures.
    pub were_listed: bool,
    before: Snapshot,
}

/// Memory as the last cell left it.
#[derive(Default)]
struct Snapshot {
    /// Each with its first name and its size.
    buffers: Vec<(WeakBuffer, String, usize)>,
    holders: Vec<Vec<String>>,
    peak: usize,
}

impl Snapshot {
    fn freed(&self, interp: &Interp) -> Option<Freed> {
        let gone: Vec<_> = self.buffers.iter().filter(|(buffer, ..)| buffer.upgrade().is_none()).collect();
        let mut by_holder: IndexMap<&str, usize> = IndexMap::new();
        for (_, path, bytes) in &gone {
            *by_holder.entry(if gone.len() == 1 { path } else { variable_of(path) }).or_default() += bytes;
        }
        by_holder.sort_by(|_, a, _, b| b.cmp(a));
        let name = |name: &&str| match Symbol::known(variable_of(name)).map(|name| interp.globals().get(name)) {
            None | Some(Value::Unset | Value::Hole(_)) => name.to_string(),
            _ => format!("old {name}"),
        };
        let names = by_holder.keys().filter(|name| !name.is_empty()).map(name).collect();
        (!gone.is_empty()).then(|| Freed { names, bytes: by_holder.values().sum() })
    }
}

impl Tables {
    pub fn new(are_on: bool) -> Tables {
        let when = if are_on { When::Always } else { When::Never };
        Tables { when, were_listed: false, before: Snapshot::default() }
    }

    /// Their figures, unless they are off and not `wanted` anyway, and whether they follow `cell`.
    pub fn after_cell(&mut self, interp: &Interp, cell: usize, wanted: bool) -> (Memory, bool) {
        let (before, were_listed) = (std::mem::take(&mut self.before), std::mem::take(&mut self.were_listed));
        if self.when == When::Never && !wanted {
            return (Memory::default(), false);
        }
        let (rows, holders, devices) =
            (buffer_rows(interp), holder_rows(interp), interp.executor().monitor().devices());
        let first_name = |names: &[String]| names.first().cloned().unwrap_or_default();
        self.before = Snapshot {
            buffers: rows.iter().map(|(buffer, row)| (buffer.downgrade(), first_name(&row.names), row.bytes)).collect(),
            holders: holders.iter().map(|row| row.names.clone()).collect(),
            peak: devices.iter().map(|device| device.peak).fold(0, usize::saturating_add),
        };
        let freed = before.freed(interp);
        let has_changed = freed.is_some()
            || holders.iter().any(|row| row.cell == cell)
            || self.before.holders != before.holders
            || self.before.peak - before.peak > NOTABLE_BYTES.max(before.peak / 10);
        let is_due = self.when == When::Always || (self.when == When::OnChange && has_changed);
        let follows = is_due && !were_listed && !devices.is_empty();
        (Memory { buffers: rows.into_iter().map(|(_, row)| row).collect(), holders, freed, devices }, follows)
    }
}
