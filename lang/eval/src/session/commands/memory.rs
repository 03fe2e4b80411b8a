//! `:mem`.

use super::expressions::traced;
use super::listings::{table, text};
use super::misuse;
use crate::fault::fault;
use crate::interp::{Interp, is_jitted};
use crate::session::holders::{HISTORY, holder_rows, name_buffers, whereabouts};
use crate::session::{Session, lookup};
use crate::stop::Result;
use crate::value::Value;
use crate::wording::counted;
use crate::{Entry, HolderRow, Part, parse_size, size_text};
use anvl_runtime::{Buffer, Device, system};
use anvl_syntax::ast::{Command, Expr, ExprKind};
use std::cmp::Reverse;

/// The largest so many are listed.
const MAX_ROWS: usize = 200;

pub(super) fn run(Session { interp, tables, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    if command.text.is_empty() {
        let parts = match &command.expr {
            Some(expr) => of_expression(interp, expr)?,
            None => overview(interp),
        };
        tables.were_listed = true;
        return Ok(parts);
    }
    let (word, size) = command.text.split_once(char::is_whitespace).unwrap_or((&command.text, ""));
    let size = || parse_size(size.trim().trim_matches('"')).map(Some).map_err(|why| fault!(Value, "{why}"));
    match word {
        "gc" if command.text == "gc" => return Ok(vec![collect(interp)]),
        "trigger" => interp.executor_mut().set_limits(size()?, None, None)?,
        "high" => interp.executor_mut().set_limits(None, size()?, None)?,
        "cap" => interp.executor_mut().set_limits(None, None, size()?)?,
        _ => return Err(misuse(command).into()),
    }
    Ok(vec![limits(interp)])
}

fn collect(interp: &mut Interp) -> Part {
    let before = interp.executor().runtime().ledger().used();
    let executables = counted(interp.executor_mut().collect(), "idle executable", "idle executables");
    system::release_free_memory();
    let freed = size_text(before - interp.executor().runtime().ledger().used());
    Part::Paragraph(format!("Freed {freed} of the history and {executables}."))
}

fn limits(interp: &mut Interp) -> Part {
    let zone = if interp.executor_mut().is_in_zone() { "in the zone" } else { "not in the zone" };
    let mark = |bytes: usize| if bytes == 0 { "off".into() } else { size_text(bytes) };
    let limits = interp.executor().limits();
    let (trigger, high, cap) =
        (mark(limits.trigger), mark(limits.high), limits.cap.map_or("90% of memory".into(), size_text));
    Part::Paragraph(format!(
        "trigger {trigger}, high {high}, cap {cap}; {zone}; {} so far",
        counted(limits.collections, "collection", "collections")
    ))
}

/// The bytes in use, the peak and the limit: the plugin's own figures, where it has them.
pub(super) fn usage(interp: &Interp, device: &Device) -> [Entry; 3] {
    let (gauge, stats, limit) = (device.gauge(), device.allocator_stats(), interp.executor().cap(device));
    let used = stats.map_or(gauge.used(), |stats| stats.used);
    let peak = stats.and_then(|stats| stats.peak).unwrap_or(gauge.peak());
    [Entry::Usage { used, limit }, Entry::Bytes(peak), Entry::Bytes(limit)]
}

/// The `MAX_ROWS` largest in their own order, and a line for the others.
fn buffer_table(interp: &Interp, rows: Vec<HolderRow>, instead: &str) -> Vec<Part> {
    let mut rows: Vec<(usize, HolderRow)> = rows.into_iter().enumerate().collect();
    rows.sort_by_key(|(_, row)| Reverse(row.bytes));
    let rest = rows.split_off(rows.len().min(MAX_ROWS));
    rows.sort_by_key(|(place, _)| *place);
    let has_devices = interp.executor().runtime().loaded_devices().len() > 1;
    let entries = |(_, row): &(usize, HolderRow)| {
        let names = text(row.names.join(", "));
        let entries = [names, text(row.description()), Entry::Bytes(row.bytes), Entry::Count(row.cell as u64)];
        entries.into_iter().chain(has_devices.then(|| text(&row.device))).collect()
    };
    let titles = &["buffer", "type", "size", "cell", "device"][..4 + usize::from(has_devices)];
    let others = (!rest.is_empty()).then(|| {
        let bytes = size_text(rest.iter().map(|(_, row)| row.own_bytes()).sum());
        Part::Paragraph(format!("and {} more, none larger, with {bytes}", rest.len()))
    });
    [table(titles, rows.iter().map(entries).collect(), instead)].into_iter().chain(others).collect()
}

fn overview(interp: &mut Interp) -> Vec<Part> {
    let mut parts = buffer_table(interp, holder_rows(interp), "There are no buffers.");
    let device = |device: &Device| {
        let source = if device.allocator_stats().is_some() { "the plugin" } else { "our own count" };
        let last = [Entry::Count(device.gauge().buffers() as u64), text(source)];
        [text(device.gauge().label())].into_iter().chain(usage(interp, device)).chain(last).collect()
    };
    let devices = interp.executor().runtime().loaded_devices().iter().map(device).collect();
    parts.push(table(&["device", "used", "peak", "limit", "buffers", "from"], devices, "No device is in use yet."));
    parts.push(limits(interp));
    parts.extend(system::resident_bytes().map(|bytes| Part::Paragraph(format!("process RSS {}", size_text(bytes)))));
    parts
}

/// Each buffer of these values, under its path.
fn opened<'a>(interp: &Interp, name: &str, values: impl Iterator<Item = (String, &'a Value)>) -> Vec<Part> {
    let mut rows: Vec<HolderRow> = Vec::new();
    let mut row_of_slot: Vec<Option<usize>> = vec![None; interp.executor().runtime().ledger().slots()];
    let mut visit = |buffer: Buffer, path: &str| {
        let row = *row_of_slot[buffer.slot()].get_or_insert(rows.len());
        match rows.get_mut(row) {
            Some(known) => known.names.push(path.into()),
            None => rows.push(HolderRow {
                names: vec![path.into()],
                contents: buffer.ty().to_string(),
                bytes: buffer.held(),
                shared: None,
                device: whereabouts(std::slice::from_ref(&buffer)),
                cell: buffer.cell(),
            }),
        }
    };
    values.for_each(|(mut path, value)| name_buffers(value, &mut path, &mut visit));
    let (count, bytes) = (rows.len(), size_text(rows.iter().map(|row| row.bytes).sum()));
    let mut parts = buffer_table(interp, rows, &format!("`{name}` holds no buffer."));
    parts.extend((count > 1).then(|| Part::Paragraph(format!("`{name}` holds {bytes} in {count} buffers."))));
    parts
}

fn of_expression(interp: &mut Interp, expr: &Expr) -> Result<Vec<Part>> {
    let written = interp.tracer().position().source().slice(expr.span).to_string();
    if let ExprKind::Name(name) = &expr.kind
        && written == HISTORY
        && matches!(interp.globals().get(name.symbol), Value::Unset)
    {
        let results = interp.executor().history().held().map(|(cell, value)| (format!("_{cell}"), value));
        return Ok(opened(interp, HISTORY, results));
    }
    let (traced, value) = traced(interp, expr, |leaf| !leaf.is_computed())?;
    if let Value::Module(module) = value {
        let variables = interp.globals().variables_of(Some(module));
        return Ok(opened(interp, &written, variables.map(|(name, value)| (format!("{written}.{name}"), value))));
    }
    if expr.is_path() && value.is_computed() {
        return Ok(opened(interp, &written, [(written.clone(), &value)].into_iter()));
    }
    let callee = written.split_once('(').filter(|_| matches!(expr.kind, ExprKind::Call(..) | ExprKind::Method(..)));
    let callee = callee.and_then(|(path, _)| lookup::path(interp, path.trim()));
    let is_compiled = interp.compiles_jit() && callee.is_some_and(|function| is_jitted(&function));
    let (statement, sites) = traced.into_statement(interp)?;
    let (need, device) = (interp.executor_mut().need_of(&statement, is_compiled, &sites)?, &statement.device);
    let free = interp.executor().free_bytes(device);
    let figures = [need.results, need.scratch, need.total(), free].map(Entry::Bytes).into();
    let mut parts = vec![Part::Table { titles: vec!["result", "scratch", "needs", "free"], rows: vec![figures] }];
    let shortfall =
        (need.total() > free).then(|| format!("it lacks {} on {}", size_text(need.total() - free), device.name()));
    parts.extend(device.is_set().then(|| Part::Paragraph(format!("These are for each of {}.", device.name()))));
    let remarks = shortfall.into_iter().chain(need.hungry_loop.map(|_| need.cause_of_scratch()));
    parts.extend(remarks.reduce(|first, second| format!("{first}: {second}")).map(Part::Paragraph));
    Ok(parts)
}
