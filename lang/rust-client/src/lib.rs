//! Runs Rust cells in the helper process `anvl-rust`, so that evcxr is never linked into the REPL.

mod exchange;
mod helper;
mod locate;
#[doc(hidden)]
pub mod wire;

use anvl_dtype::HostArray;
use helper::Helper;
use std::path::PathBuf;
use wire::{Reply, Request};

/// A value that enters or leaves a cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Bool(bool),
    Int(i64),
    Float(f64),
    Complex(f64, f64),
    Array(HostArray),
}

pub struct RustCell<'a> {
    pub code: &'a str,
    pub inputs: Vec<(String, Datum)>,
    pub outputs: &'a [String],
}

pub trait Observer {
    /// What the cell writes to either stream, as it comes, and then its final value.
    fn print(&mut self, text: &str);
    /// Asked at least every 50 ms.
    fn interrupted(&mut self) -> bool;
    /// Whether outputs of this total size may be read into memory.
    fn reserve(&mut self, total_bytes: usize) -> bool;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// There is no helper or no cargo; the text says what to install.
    Missing(String),
    /// `at` is a line and a character column in the cell's code, both counted from 1.
    Compile {
        message: String,
        at: Option<(usize, usize)>,
    },
    /// A panic, a failed `?`, an exit, or an output that is missing or of an unusable type.
    Run(String),
    Interrupted,
    /// The observer would not reserve room for the outputs.
    Refused,
}

/// Starts the helper on first use and again if it has died. Dropping it ends the helper and removes its files.
#[derive(Default)]
pub struct RustHost {
    program: Option<PathBuf>,
    helper: Option<Helper>,
}

impl RustHost {
    /// Without a `program`, the helper is looked for beside this executable and then on the `PATH`.
    pub fn new(program: Option<PathBuf>) -> RustHost {
        RustHost { program, helper: None }
    }

    /// Ends the helper, and with it the items that earlier cells defined.
    pub fn reset(&mut self) {
        self.helper = None;
    }

    /// Returns the values of the cell's outputs, in their order.
    pub fn run(&mut self, cell: RustCell, observer: &mut dyn Observer) -> Result<Vec<Datum>, Failure> {
        if let Some(helper) = &mut self.helper
            && !helper.becomes_ready(observer)?
        {
            self.helper = None;
        }
        let helper = match &mut self.helper {
            Some(helper) => helper,
            none => none.insert(Helper::start(self.program.as_deref())?),
        };
        let result = run_in(helper, cell, observer);
        exchange::clear(helper.folder());
        result
    }
}

fn run_in(helper: &mut Helper, cell: RustCell, observer: &mut dyn Observer) -> Result<Vec<Datum>, Failure> {
    let inputs = exchange::write_inputs(helper.folder(), cell.inputs, observer)?;
    let request = Request::Run(wire::Cell { code: cell.code.to_string(), inputs, outputs: cell.outputs.to_vec() });
    match helper.ask(&request, observer)? {
        Reply::Outputs(layouts) => exchange::read_outputs(helper.folder(), &layouts, observer),
        Reply::Missing(message) => Err(Failure::Missing(message)),
        Reply::Compile { message, at } => Err(Failure::Compile { message, at }),
        Reply::Failed(message) => Err(Failure::Run(message)),
    }
}
