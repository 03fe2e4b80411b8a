//! Runs a graph on the CPU at once, with no compile.
//!
//! A [`Plan`] is a list of steps over *slots*, which are whole arrays in memory. Few of a graph's variables get one:
//!
//! - A broadcast, transpose, slice or reversal is only a *view*: other strides over the same slot.
//! - Elementwise operations on as many elements are gathered into one *pass*. It goes over its arrays a tile at a time,
//!   and its intermediate values live in *registers* of one tile each, which stay in the cache. A reduction can end it.
//!
//! So `sum((x - m[:, none]) ** 2)` is one pass, which reads `x` and `m` and writes one number.
//!
//! Every operation rounds by itself, and how work is cut up depends on sizes alone. So the bits of a result do not
//! depend on which operations share a pass, or on which thread takes a tile.

mod island;
mod kernels;
mod load;
mod moves;
mod pass;
mod plan;
mod planner;
mod run;
mod share;
mod tiling;
mod view;

pub use anvl_native::count_true;
pub use island::IslandPlan;
pub use plan::{Cost, Plan};
pub use run::{Failure, State};
