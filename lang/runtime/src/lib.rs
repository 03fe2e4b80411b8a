//! PJRT plugins, devices, buffers and executable caches. This crate holds all the project's `unsafe`
//! code, and never sees a graph or a syntax tree: programs arrive as StableHLO text.

#![allow(unsafe_code)]

mod allocator;
mod block;
mod buffer;
mod compiled;
mod control;
mod device;
mod disk_cache;
mod error;
mod executable;
mod execute;
mod execute_parts;
mod hlo;
mod host_calls;
mod ledger;
mod odometer;
mod parts;
mod pjrt_api;
pub mod plugins;
mod ranks;
mod runtime;
mod sets;
mod subnormals;
pub mod system;
mod transfer;
mod xla_flags;

pub use anvl_native::workspace_bytes;
pub use block::Block;
pub use buffer::{Buffer, WeakBuffer};
pub use control::{Interrupt, InterruptEffect, abandonable};
pub use device::{AllocatorStats, Device, Gauge};
pub use disk_cache::{DiskCache, DiskUsage};
pub use error::Error;
pub use executable::{Executable, HostFunction, Key, Module, Origin, Output, Setting};
pub use execute::{Argument, Outcome, Run};
pub use ledger::Ledger;
pub use odometer::{Odometer, Turns};
pub use pjrt_api::Topology;
pub use ranks::Ranks;
pub use runtime::{Config, PluginFailure, Runtime};
pub use subnormals::flushing_subnormals;

pub type Result<T> = std::result::Result<T, Error>;
