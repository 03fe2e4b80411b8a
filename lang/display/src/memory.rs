//! What goes into the two tables that follow a cell.

use crate::escape::one_line;
use crate::grid::{Column, Field, Grid, Row, Tone};
use crate::units::{change_text, count_text};
use anvl_eval::{DeviceRow, Entry, Freed, HolderRow, Memory, size_text};

/// So many of the largest always have a row, and so many of the largest that the cell made.
const LARGEST_ROWS: usize = 3;
const NEW_ROWS: usize = 5;
const MAX_NAMES: usize = 3;

pub(crate) struct Tables {
    pub buffers: Grid,
    pub devices: Grid,
    /// What the cell freed, and what has no row.
    pub notes: Vec<String>,
}

impl Tables {
    pub fn after(cell: usize, Memory { holders, freed, devices, .. }: &Memory) -> Tables {
        let (mut largest, mut new) = (0..LARGEST_ROWS, 0..NEW_ROWS);
        let (listed, rest): (Vec<&HolderRow>, Vec<_>) = holders.iter().partition(|row| {
            let is_large = (row.shared.is_none() || row.own_bytes() > 0) && largest.next().is_some();
            is_large || (row.cell == cell && new.next().is_some())
        });
        let mut buffers = Grid {
            columns: columns(["buffer", "type", "size", "device"], &["buffer", "type", "device"]),
            rows: listed.iter().map(|row| holder_row(row, cell)).collect(),
        };
        if devices.len() == 1 {
            buffers.remove_column("device");
        }
        let freed = freed.as_ref().map(|Freed { names: holders, bytes }| {
            format!("freed {}: {}", size_text(*bytes), names(holders)).trim_end_matches([':', ' ']).to_string()
        });
        let others = (!rest.is_empty()).then(|| {
            let bytes = size_text(rest.iter().map(|row| row.own_bytes()).sum());
            format!("{} more in :mem, with {bytes}", count_text(rest.len() as u64))
        });
        Tables { buffers, devices: device_grid(devices), notes: freed.into_iter().chain(others).collect() }
    }
}

fn columns<const N: usize>(titles: [&str; N], words: &[&str]) -> Vec<Column> {
    titles.map(|title| Column::new(title, !words.contains(&title))).into()
}

fn names(names: &[String]) -> String {
    let listed: Vec<_> = names.iter().take(MAX_NAMES).map(|name| one_line(name, 48)).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

fn holder_row(row: &HolderRow, cell: usize) -> Row {
    let fields = [names(&row.names), row.description(), size_text(row.bytes), row.device.clone()];
    Row { tone: if row.cell == cell { Tone::New } else { Tone::Plain }, fields: fields.map(Field::from).into() }
}

pub(crate) fn device_grid(devices: &[DeviceRow]) -> Grid {
    let row = |row: &DeviceRow| {
        let fields = vec![
            row.host
                .as_ref()
                .map_or_else(|| row.device.clone(), |host| format!("{} on {}", row.device, one_line(host, 24)))
                .into(),
            Field::from(&Entry::Usage { used: row.used, limit: row.limit }),
            change_text(row.change).into(),
            size_text(row.peak).into(),
            size_text(row.limit).into(),
        ];
        Row { tone: Tone::Plain, fields }
    };
    let mut grid = Grid {
        columns: columns(["device", "used", "change", "peak", "limit"], &["device"]),
        rows: devices.iter().map(row).collect(),
    };
    if let [only] = devices {
        grid.remove_column("device");
        grid.columns[0].title = format!("{} used", only.device);
    }
    grid
}
