//! Writes the program that evcxr gets for a cell, and remembers where each of its lines came from.
//!
//! Items stand at the top level, where evcxr keeps them. Statements go into a closure, so that their variables stay
//! local and evcxr need not infer types for them. The user's text keeps its columns.

use crate::cell::{ItemKind, Parsed, position};
use crate::folder::Folder;
use anvl_dtype::DType;
use anvl_rust_client::wire::{self, Cell, Layout, Reply};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// Stands on the line before the cell's first, in the closure.
pub const BODY_MARK: &str = "// the statements of the cell";

/// A crate that is built only once a cell needs it, since that takes seconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Arrays,
    Halves,
    Complex,
}

impl Library {
    pub fn needed_by(cell: &Cell, parsed: &Parsed) -> Vec<Library> {
        let layouts = || cell.inputs.iter().map(|(_, layout)| layout);
        let names_array = |word: &str| match word.strip_prefix("Array") {
            Some(rest) => matches!(rest.as_bytes(), [] | [b'0'..=b'6' | b'D']),
            None => matches!(word, "ndarray" | "array!"),
        };
        let arrays =
            layouts().any(|layout| layout.shape.is_some()) || parsed.words.iter().any(|word| names_array(word));
        let is_half = |name: &String| name == "f16" || name == "bf16";
        let halves = layouts().any(|layout| is_half(&layout.dtype)) || parsed.words.iter().any(is_half);
        let complex = layouts().any(|layout| DType::from_name(&layout.dtype).is_some_and(DType::is_complex))
            || parsed.words.iter().any(|word| matches!(&**word, "num_complex" | "Complex32" | "Complex64"));
        [arrays.then_some(Library::Arrays), halves.then_some(Library::Halves), complex.then_some(Library::Complex)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn package(&self) -> (&'static str, &'static str) {
        match self {
            Library::Arrays => ("ndarray", "\"0.17\""),
            // Later versions bring procedural macros, which take many times as long to build.
            Library::Halves => ("half", "\"~2.4\""),
            Library::Complex => ("num-complex", "\"0.4\""),
        }
    }

    fn items(self) -> &'static str {
        match self {
            Library::Arrays => r#"#[path = "support/arrays.rs"] mod __anvl_arrays; use ::ndarray::prelude::*;"#,
            Library::Halves => r#"#[path = "support/halves.rs"] mod __anvl_halves;"#,
            Library::Complex => r#"#[path = "support/complex.rs"] mod __anvl_complex;"#,
        }
    }
}

#[derive(Clone)]
pub enum Origin {
    /// This line of the cell.
    Cell(usize),
    /// Our code, about this line and column of the cell.
    Around(usize, usize),
    Input(String),
    Output(String),
    Ours,
}

#[derive(Default)]
pub struct Program {
    pub text: String,
    origins: Vec<Origin>,
}

impl Program {
    pub fn new(cell: &Cell, parsed: &Parsed, new_libraries: &[Library], folder: &Folder) -> Result<Program, Reply> {
        let mut program = Program::default();
        program.add_items(parsed);
        program.add(r#"#[path = "support/cell.rs"] mod __anvl;"#, Origin::Ours);
        new_libraries.iter().for_each(|library| program.add(library.items(), Origin::Ours));
        program.add(
            &format!("__anvl::run({:?}, {:?}, |__anvl_outputs| {{", folder.socket(), folder.report()),
            Origin::Ours,
        );
        for (index, (name, layout)) in cell.inputs.iter().enumerate() {
            let file = wire::input_file(folder.path(), index);
            let line = format!("let mut {} = {};", identifier(name)?, reader(layout, &format!("{file:?}"))?);
            program.add(&line, Origin::Input(name.clone()));
        }
        program.add_statements(parsed);
        for (index, name) in cell.outputs.iter().enumerate() {
            let file = wire::output_file(folder.path(), index);
            let line = format!("__anvl_outputs.add({file:?}, &{})?;", identifier(name)?);
            program.add(&line, Origin::Output(name.clone()));
        }
        program.add("::std::result::Result::Ok(()) });", Origin::Ours);
        Ok(program)
    }

    pub fn origin(&self, line: usize) -> &Origin {
        self.origins.get(line.wrapping_sub(1)).unwrap_or(&Origin::Ours)
    }

    fn add(&mut self, line: &str, origin: Origin) {
        self.text.extend([line, "\n"]);
        self.origins.push(origin);
    }

    fn add_cell_text(&mut self, code: &str, bytes: Range<usize>) {
        let (line, column) = position(code, bytes.start);
        self.text.push_str(&" ".repeat(column - 1));
        code[bytes].split('\n').zip(line..).for_each(|(text, line)| self.add(text, Origin::Cell(line)));
    }

    fn add_items(&mut self, parsed: &Parsed) {
        let mut follows_a_name = false;
        for item in &parsed.items {
            match &item.kind {
                // evcxr emits items in any order, and only an exported macro can be used before its definition.
                ItemKind::Macro => self.add("#[macro_export]", Origin::Ours),
                // evcxr replaces a nameless item along with the named one before it. Without one, running the cell
                // again would define it twice.
                ItemKind::Nameless(identity) if !follows_a_name => {
                    let mut hasher = DefaultHasher::new();
                    identity.hash(&mut hasher);
                    self.add(&format!("const __ANVL_{}: () = ();", hasher.finish()), Origin::Ours);
                }
                ItemKind::Named => follows_a_name = true,
                _ => {}
            }
            self.add_cell_text(&parsed.code, item.bytes.clone());
        }
    }

    fn add_statements(&mut self, parsed: &Parsed) {
        let (mut body, mut copied) = (String::new(), 0);
        // A `use` stays here as well, because evcxr forgets the position of the one that it keeps.
        for item in parsed.items.iter().filter(|item| !matches!(item.kind, ItemKind::Use)) {
            body.push_str(&parsed.code[copied..item.bytes.start]);
            body.extend(parsed.code[item.bytes.clone()].chars().map(|c| if c == '\n' { c } else { ' ' }));
            copied = item.bytes.end;
        }
        body.push_str(&parsed.code[copied..]);

        let value_start = body.len() - parsed.value_start.map_or(0, |start| parsed.code.len() - start);
        self.add(BODY_MARK, Origin::Ours);
        self.add_cell_text(&body, 0..value_start);
        let (line, column) = position(&body, parsed.value_start.map_or(body.trim_end().len(), |_| value_start));
        if parsed.value_start.is_some() {
            self.add("__anvl::show(&(", Origin::Around(line, column));
            self.add_cell_text(&body, value_start..body.len());
            self.add("))", Origin::Around(line, column));
        }
        self.add(";", Origin::Around(line, column));
    }
}

/// Raw, so that a name such as `type` works.
fn identifier(name: &str) -> Result<String, Reply> {
    let is_word = name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if !is_word || matches!(name, "_" | "self" | "Self" | "super" | "crate") {
        return Err(Reply::Failed(format!("`{name}` cannot be the name of a Rust variable")));
    }
    Ok(format!("r#{name}"))
}

/// The expression that reads an input from `file`.
fn reader(layout: &Layout, file: &str) -> Result<String, Reply> {
    let element = match DType::from_name(&layout.dtype) {
        Some(dtype @ (DType::F16 | DType::BF16)) => format!("::half::{dtype}"),
        Some(dtype) if dtype.is_complex() => format!("::num_complex::Complex<::std::primitive::{}>", dtype.real()),
        Some(dtype) => format!("::std::primitive::{}", dtype.name().replace("ui", "u")),
        None => return Err(Reply::Failed(format!("a Rust cell cannot take elements of type {}", layout.dtype))),
    };
    let Some(shape) = &layout.shape else { return Ok(format!("__anvl::read::<{element}>({file}, 1)?[0]")) };
    let rank = if shape.len() <= 6 { shape.len().to_string() } else { "Dyn".to_string() };
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    let lengths = if shape.len() <= 6 { lengths.join(", ") } else { format!("&{shape:?}") };
    Ok(format!("__anvl_arrays::read::<{element}, _>({file}, ::ndarray::Ix{rank}({lengths}))?"))
}
