//! Which names hold which buffers.

use crate::interp::Interp;
use crate::value::Value;
use crate::wording::{counted, listed};
use crate::{BufferRow, HolderRow, size_text};
use anvl_runtime::{Buffer, Device};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::Arc;

pub(super) const HISTORY: &str = "history";

/// Calls `visit` with each array's buffer and its name, which `name` is extended to.
pub(super) fn name_buffers(value: &Value, name: &mut String, visit: &mut impl FnMut(Buffer, &str)) {
    match value {
        Value::Tree(tree) if !tree.shell.is_function() => {
            for (index, part) in tree.parts.iter().enumerate().filter(|(_, part)| part.census().arrays > 0) {
                let length = name.len();
                name.push_str(&tree.shell.step_text(index));
                name_buffers(part, name, visit);
                name.truncate(length);
            }
        }
        _ => value.each_buffer(&mut |buffer| visit(buffer, name)),
    }
}

/// A module's go by the name that the session has for it, if it has one.
fn variables_with_arrays(interp: &Interp) -> impl Iterator<Item = (String, &Value)> {
    let mut aliases = FxHashMap::default();
    for (name, value) in interp.globals().variables_of(None) {
        if let Value::Module(module) = value {
            aliases.entry(*module).or_insert(name);
        }
    }
    interp.globals().iter().filter(|(_, value)| value.census().arrays > 0).map(move |(name, value)| {
        let alias = name.module().and_then(|module| aliases.get(&module));
        (alias.map_or_else(|| name.to_string(), |alias| format!("{alias}.{}", name.bare())), value)
    })
}

/// Names for just the same buffers. They go together, since deleting one of them frees nothing.
struct Holder {
    names: Vec<String>,
    buffers: Vec<Buffer>,
    bytes: usize,
    is_variable: bool,
}

/// The variables, largest first, and then the history.
fn holders(interp: &Interp) -> Vec<Holder> {
    let mut holders: IndexMap<Vec<usize>, Holder> = IndexMap::new();
    let mut add = |name: String, values: &[&Value], is_variable| {
        let mut buffers = Vec::new();
        values.iter().for_each(|value| value.each_buffer(&mut |buffer| buffers.push(buffer)));
        // A lone array inside a record goes by its whole path.
        let mut path = name.clone();
        if let (&[value], 1) = (values, buffers.len()) {
            name_buffers(value, &mut name.clone(), &mut |_, whole| path = whole.into());
        }
        buffers.sort_by_key(Buffer::slot);
        buffers.dedup_by_key(|buffer| buffer.slot());
        let bytes = buffers.iter().map(Buffer::held).sum();
        if !buffers.is_empty() {
            let entry = holders.entry(buffers.iter().map(Buffer::slot).collect());
            entry.or_insert(Holder { names: Vec::new(), buffers, bytes, is_variable }).names.push(path);
        }
    };
    for (name, value) in variables_with_arrays(interp) {
        add(name, &[value], true);
    }
    let results = interp.executor().history().held().filter(|(_, value)| value.census().arrays > 0);
    let (cells, results): (Vec<usize>, Vec<&Value>) = results.unzip();
    add(if let [cell] = cells[..] { format!("_{cell}") } else { HISTORY.into() }, &results, false);
    let mut holders: Vec<Holder> = holders.into_values().collect();
    holders.sort_by_key(|holder| Reverse((holder.is_variable, holder.bytes, holder.buffers.len())));
    holders
}

/// The hint for work that was refused under the cap.
pub(super) fn advice_on_memory(interp: &Interp) -> String {
    let describe = |holder: Holder| {
        let names: Vec<String> = holder.names.iter().take(4).map(|name| format!("`{}`", variable_of(name))).collect();
        format!("{} ({})", names.join(" = "), size_text(holder.bytes))
    };
    let largest = listed(holders(interp).into_iter().filter(|holder| holder.is_variable).take(3).map(describe));
    match largest.is_empty() {
        true => "`mem_limits(cap=…)` moves the cap".into(),
        false => {
            format!("the largest variables are {largest}; `del` frees one, and `mem_limits(cap=…)` moves the cap")
        }
    }
}

/// The `p` of `p.layers[0]`.
pub(super) fn variable_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// Their device, or their set and each member's share.
pub(super) fn whereabouts(buffers: &[Buffer]) -> String {
    match buffers[0].device() {
        device if buffers.iter().any(|buffer| buffer.device() != device) => "several".into(),
        set if set.is_set() => format!("{}, {} each", set.name(), size_text(buffers.iter().map(Buffer::share).sum())),
        device => device.name().into(),
    }
}

fn row_of(names: Vec<String>, buffers: &[Buffer], shared: Option<(usize, String)>) -> HolderRow {
    let first = &buffers[0];
    let contents = match buffers.len() {
        1 => first.ty().to_string(),
        count if buffers.iter().all(|buffer| buffer.ty() == first.ty()) => format!("{count} × {}", first.ty()),
        count => counted(count, "array", "arrays"),
    };
    HolderRow {
        names,
        contents,
        bytes: buffers.iter().map(Buffer::held).sum(),
        shared,
        device: whereabouts(buffers),
        cell: buffers.iter().map(Buffer::cell).max().unwrap_or(0),
    }
}

/// Largest first. A buffer that several hold is counted for the largest of them.
pub(super) fn holder_rows(interp: &Interp) -> Vec<HolderRow> {
    let ledger = interp.executor().runtime().ledger();
    let mut counted_in: Vec<Option<usize>> = vec![None; ledger.slots()];
    let mut rows: Vec<HolderRow> = Vec::new();
    for Holder { names, buffers, .. } in holders(interp) {
        let mut shared: Option<(usize, String)> = None;
        for buffer in &buffers {
            let row = *counted_in[buffer.slot()].get_or_insert(rows.len());
            if let Some(other) = rows.get(row) {
                let (bytes, name) = shared.get_or_insert_with(|| (0, other.names[0].clone()));
                *bytes += buffer.held();
                if *name != other.names[0] {
                    *name = "others".into();
                }
            }
        }
        rows.push(row_of(names, &buffers, shared));
    }
    let mut unnamed = ledger.buffers();
    unnamed.retain(|buffer| counted_in[buffer.slot()].is_none());
    rows.extend((!unnamed.is_empty()).then(|| row_of(vec!["(no name)".into()], &unnamed, None)));
    rows.sort_by_key(|row| Reverse(row.bytes));
    rows
}

/// Oldest first.
pub(super) fn buffer_rows(interp: &Interp) -> Vec<(Buffer, BufferRow)> {
    let mut names: Vec<Vec<String>> = vec![Vec::new(); interp.executor().runtime().ledger().slots()];
    let mut order = Vec::new();
    let mut visit = |buffer: Buffer, name: &str| {
        let names = &mut names[buffer.slot()];
        if names.is_empty() {
            order.push(buffer);
        }
        if names.last().is_none_or(|last| last != name) {
            names.push(name.into());
        }
    };
    for (mut name, value) in variables_with_arrays(interp) {
        name_buffers(value, &mut name, &mut visit);
    }
    for (cell, value) in interp.executor().history().held() {
        name_buffers(value, &mut format!("_{cell}"), &mut visit);
    }
    order.extend(
        interp.executor().runtime().ledger().buffers().into_iter().filter(|buffer| names[buffer.slot()].is_empty()),
    );
    order.sort_by_key(Buffer::cell);
    let mut devices: FxHashMap<Device, Arc<str>> = FxHashMap::default();
    let mut row = |buffer: &Buffer| BufferRow {
        names: std::mem::take(&mut names[buffer.slot()]),
        ty: buffer.ty().clone(),
        device: devices.entry(buffer.device().clone()).or_insert_with_key(|device| device.name().into()).clone(),
        bytes: buffer.held(),
        cell: buffer.cell(),
    };
    order.into_iter().map(|buffer| (buffer.clone(), row(&buffer))).collect()
}
