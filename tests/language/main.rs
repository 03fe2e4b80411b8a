//! The language, on a real session and the real CPU plugin.

mod direct;
mod disk_cache;
mod equivalence;
mod islands;
mod layers;
mod ledger;
mod modules;
mod primitives;
mod programs;
mod reverse;
mod session;
mod transcripts;
