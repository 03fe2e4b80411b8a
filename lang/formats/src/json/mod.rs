//! Trees as JSON. What JSON lacks is an object whose first key is `"$anvl"`, with the format version.

mod read;
mod source;
mod values;
mod write;

pub(crate) use read::{load, parse_structure};
pub(crate) use write::{save, structure_text};

const TAG: &str = "$anvl";
const VERSION: u64 = 1;
/// Only text columns and what is complex carry it, so an older reader opens every other file, and else asks for an update.
const LATER_VERSION: u64 = 2;

/// A record's own `$anvl`, `$$anvl`, … keys are written with one more `$`.
fn resembles_tag(key: &str) -> bool {
    key.starts_with('$') && key.trim_start_matches('$') == "anvl"
}

fn non_finite_name(x: f64) -> Option<&'static str> {
    match x {
        f64::INFINITY => Some("inf"),
        f64::NEG_INFINITY => Some("-inf"),
        _ => x.is_nan().then_some("nan"),
    }
}

fn non_finite_named(name: &str) -> Option<f64> {
    [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().find(|&x| non_finite_name(x) == Some(name))
}
