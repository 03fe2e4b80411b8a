//! What a running cell is doing, kept where the front end's thread can read it.

use crate::{Activity, DeviceRow, Doing, Location};
use anvl_runtime::{Gauge, Odometer};
use anvl_syntax::Symbol;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A cell that has lasted this long says what it is doing.
const LONG_CELL: Duration = Duration::from_secs(1);
/// A compile says so sooner, and in a long cell unless it is too short to be read.
const LONG_COMPILE: Duration = Duration::from_millis(500);
const READABLE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Monitor {
    state: Mutex<State>,
    /// That of the outermost loop on the host that has a bound.
    pub host_loop: Odometer,
}

#[derive(Default)]
pub(crate) struct State {
    pub cell_began: Option<Instant>,
    /// The top-level statement, and the last named function that it called.
    pub statement: Option<Location>,
    pub function: Option<Symbol>,
    pub compiling: Option<(Option<String>, Instant)>,
    pub installing: Option<u64>,
    pub compiled_loop: Arc<Odometer>,
    pub devices: Vec<Watched>,
}

pub(crate) struct Watched {
    pub gauge: Arc<Gauge>,
    pub limit: usize,
    pub used_before: usize,
}

impl Monitor {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_statement(&self, statement: Location) {
        let mut state = self.state();
        (state.statement, state.function) = (Some(statement), None);
    }

    pub fn end_work(&self) {
        self.host_loop.stop();
        let mut state = self.state();
        state.compiled_loop.stop();
        state.compiling = None;
    }

    pub fn activity(&self) -> Option<Activity> {
        let state = self.state();
        let cell_age = state.cell_began?.elapsed();
        let is_long = cell_age > LONG_CELL;
        let (doing, elapsed) = match (state.installing, &state.compiling) {
            (Some(bytes), _) => (Doing::Installing { bytes }, cell_age),
            (_, Some((name, since))) if since.elapsed() > if is_long { READABLE } else { LONG_COMPILE } => {
                (Doing::Compiling(name.clone()), since.elapsed())
            }
            _ if is_long => {
                let code = || state.statement.as_ref().map(|statement| format!("`{}`", statement.first_words()));
                (Doing::Running(state.function.map(|name| name.to_string()).or_else(code)?), cell_age)
            }
            _ => return None,
        };
        let turns = self.host_loop.read().or_else(|| state.compiled_loop.read());
        Some(Activity { doing, elapsed, turns: turns.filter(|turns| turns.elapsed > READABLE) })
    }

    pub fn devices(&self) -> Vec<DeviceRow> {
        let row = |Watched { gauge, limit, used_before }: &Watched| DeviceRow {
            device: gauge.name.clone(),
            host: gauge.host.clone(),
            used: gauge.used(),
            change: gauge.used() as i64 - *used_before as i64,
            peak: gauge.peak(),
            limit: *limit,
            buffers: gauge.buffers(),
        };
        self.state().devices.iter().map(row).collect()
    }
}
