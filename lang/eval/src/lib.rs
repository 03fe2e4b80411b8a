//! Values, the evaluator, `jit`, built-ins and commands. It prints nothing: front ends get events and reports.
//!
//! The modules are layers, listed here from the bottom up. Each imports only those before it, which a test
//! checks. docs/architecture.md says what each owns.

mod size;

mod wording;

mod options;

pub mod script;

mod shown;

mod report;

mod monitor;

mod fault;

mod format;

mod layout;

mod position;

mod value;

mod exec;

mod stop;

mod trace;

mod ops;

mod interp;

mod builtins;

mod session;

pub use anvl_runtime::{Interrupt, InterruptEffect, Turns, abandonable};
pub use options::{Cell, Detail, Invocation, Options};
pub use report::*;
pub use session::{Emitted, Example, SessionHandle, examples, reference_pages};
pub use shown::{ArrayView, Outline, OutlineLine, Shown, TableColumn, TableView};
pub use size::{parse_size, size_text};
