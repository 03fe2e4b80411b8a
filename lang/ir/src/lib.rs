//! Typed array graphs, their transformations and their StableHLO text.
//!
//! This crate does no I/O and sees no value but constants. Its callers check users' input first: an
//! ill-typed operation here is a bug, and panics.

mod complex;
mod graph;
mod lower;
pub mod ops;
mod tag;
mod term;
pub mod transform;

pub use complex::{refusal_of_complex, without_complex};
pub use graph::{Builder, Effects, Graph, Mark, Node, Var};
pub use lower::{Axes, Lowered, Partitioning, Rounding, Spread, Target, lower, lower_partitioned};
pub use tag::Tag;
pub use term::{Operand, Term, broadcast_shapes};
