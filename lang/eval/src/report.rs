//! What a session tells its front ends. It is plain data, so that it can cross threads.

use crate::{Shown, size_text};
use anvl_dtype::Type;
use anvl_runtime::Turns;
use anvl_syntax::{Source, Span};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct CellReport {
    pub cell: usize,
    pub elapsed: Duration,
    /// `Shown::None` also when the cell failed or ended in `;`.
    pub value: Shown,
    pub error: Option<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub compiles: Vec<Compile>,
    /// Empty unless the tables are on or the session reports in [`crate::Detail::Full`].
    pub memory: Memory,
    /// Whether the tables are to follow this cell.
    pub shows_tables: bool,
    /// Whether they are on at all.
    pub tables: bool,
    /// The cell ran `:quit` or `exit`.
    pub quit: bool,
    pub exit_status: Option<u8>,
    /// The text that its `:edit` asks the front end to open.
    pub edit: Option<String>,
}

impl CellReport {
    /// For a front end that is interrupted while it draws the value.
    pub fn interrupt(&mut self) {
        let (message, labels, calls) = ("interrupted".into(), Vec::new(), Vec::new());
        self.error = Some(Diagnostic { kind: Kind::Interrupt, message, hint: None, at: None, labels, calls });
        self.value = Shown::None;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Syntax,
    Name,
    Type,
    Shape,
    Index,
    Value,
    Device,
    Memory,
    Io,
    Assert,
    Interrupt,
    Internal,
    Fallback,
    Unused,
}

impl Kind {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Location {
    pub fn is_same(&self, other: &Location) -> bool {
        self.span == other.span && Arc::ptr_eq(&self.source, &other.source)
    }

    /// The start of its code, short enough for a message.
    pub(crate) fn first_words(&self) -> String {
        const MOST_CHARS: usize = 48;
        let line = self.source.slice(self.span).lines().next().unwrap_or_default().trim_end_matches([' ', '{']);
        let is_loop = line.starts_with("for ") || line.starts_with("while ");
        let line = line.split_once(" { ").filter(|_| is_loop).map_or(line, |(header, _)| header);
        let end = line.char_indices().nth(MOST_CHARS).map(|(end, _)| end);
        end.map_or_else(|| line.into(), |end| format!("{}…", &line[..end]))
    }
}

/// An error or a warning.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    pub at: Option<Location>,
    /// Parts of the offending code with a word on each, such as an operand's type.
    pub labels: Vec<(Location, String)>,
    /// The calls that led there, innermost first: the function's name, and where it was called. There may be a thousand.
    pub calls: Vec<(String, Location)>,
}

/// An executable that was not already in memory.
#[derive(Clone, Debug)]
pub struct Compile {
    /// `None` for an un-jitted statement.
    pub name: Option<String>,
    pub signature: String,
    pub from_disk: bool,
    pub reason: String,
    /// Its reason ends by saying that it gathers a sharded array.
    pub gathers: bool,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// All of them, oldest first.
    pub buffers: Vec<BufferRow>,
    /// The same by variable, largest first.
    pub holders: Vec<HolderRow>,
    /// What was alive before the cell, and is no longer.
    pub freed: Option<Freed>,
    /// Empty until a plugin is loaded.
    pub devices: Vec<DeviceRow>,
}

/// The buffers of a variable, of several that hold just the same ones, or of the history.
#[derive(Clone, Debug)]
pub struct HolderRow {
    pub names: Vec<String>,
    /// Such as `f32[3]`, `60 × f32[]` or `148 arrays`.
    pub contents: String,
    pub bytes: usize,
    /// How many of those bytes another row has counted, and that row's name.
    pub shared: Option<(usize, String)>,
    pub device: String,
    /// The cell that made its newest buffer.
    pub cell: usize,
}

impl HolderRow {
    /// These add up to the bytes in use.
    pub fn own_bytes(&self) -> usize {
        self.bytes - self.shared.as_ref().map_or(0, |(bytes, _)| *bytes)
    }

    /// Its contents, and what it shares.
    pub fn description(&self) -> String {
        match &self.shared {
            None => self.contents.clone(),
            Some((bytes, other)) if *bytes == self.bytes => format!("{}, in {other}", self.contents),
            Some((bytes, other)) => format!("{}, {} in {other}", self.contents, size_text(*bytes)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Freed {
    /// What held it, largest first. A variable that has other buffers now is `old x`.
    pub names: Vec<String>,
    pub bytes: usize,
}

#[derive(Clone, Debug)]
pub struct BufferRow {
    pub names: Vec<String>,
    pub ty: Type,
    pub device: Arc<str>,
    /// On all of its devices.
    pub bytes: usize,
    /// The cell that made it.
    pub cell: usize,
}

#[derive(Clone, Debug)]
pub struct DeviceRow {
    pub device: String,
    /// Only under MPI.
    pub host: Option<String>,
    pub used: usize,
    /// Since the cell began.
    pub change: i64,
    pub peak: usize,
    pub limit: usize,
    pub buffers: usize,
}

/// What a cell shows while it runs.
#[derive(Clone, Debug)]
pub enum Output {
    /// From `print` or a Rust cell, with its newlines.
    Text(String),
    /// From `show`, or a printed picture. It takes the place of what was shown under the same `id`.
    Value { value: Shown, id: Option<String> },
    /// A command's answer.
    Listing(Vec<Part>),
    /// A line from the session itself, such as that a plugin is being installed. It belongs on standard error.
    Notice(String),
}

#[derive(Clone, Debug)]
pub enum Part {
    /// Prose, to be wrapped.
    Paragraph(String),
    /// To be shown as it is.
    Code(String),
    Table {
        titles: Vec<&'static str>,
        rows: Vec<Vec<Entry>>,
    },
}

#[derive(Clone, Debug)]
pub enum Entry {
    Text(String),
    Count(u64),
    Bytes(usize),
    Time(Duration),
    /// Bytes in use, which a front end may draw as a bar towards the limit.
    Usage {
        used: usize,
        limit: usize,
    },
}

/// Work that has lasted long enough to deserve a spinner or a bar.
#[derive(Clone, Debug)]
pub struct Activity {
    pub doing: Doing,
    pub elapsed: Duration,
    /// Of the outermost loop that has a bound.
    pub turns: Option<Turns>,
}

#[derive(Clone, Debug)]
pub enum Doing {
    /// A function's name, or `None` for a statement.
    Compiling(Option<String>),
    /// A function's name, or the start of a statement.
    Running(String),
    Installing {
        bytes: u64,
    },
}

#[derive(Clone, Debug)]
pub enum Event {
    Output(Output),
    /// Sent ten times a second while a cell runs.
    Tick {
        activity: Option<Activity>,
        devices: Vec<DeviceRow>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Completions {
    /// The bytes of the text that a match replaces.
    pub range: std::ops::Range<usize>,
    /// Each with its kind: `variable`, `function`, `keyword`, `field`, `parameter`, `command`, `value` or `path`.
    pub matches: Vec<(String, &'static str)>,
}
