//! The sentences that text and HTML share.

use crate::escape::one_line;
use crate::units::{count_text, rate_text, time_text};
use anvl_eval::{Activity, Compile, Doing, Turns, size_text};
use std::time::Duration;

pub const DEFERRED_INTERRUPT: &str =
    "the running call has consumed a variable, so it will finish first; a second interrupt stops it";

const MAX_NOTES: usize = 8;

/// A line for each compile that is named, or that gathers an array.
pub(crate) fn compile_notes(compiles: &[Compile]) -> Vec<String> {
    let named = compiles.iter().filter(|compile| compile.name.is_some() || compile.gathers);
    let named: Vec<_> = named.map(|compile| (compile.name.as_deref().unwrap_or("a statement "), compile)).collect();
    let (listed, rest) = named.split_at(if named.len() > MAX_NOTES { MAX_NOTES - 1 } else { named.len() });
    let note = |(name, compile): &(&str, &Compile)| {
        let call = one_line(name, 60) + &one_line(&compile.signature, 160);
        let what = if compile.from_disk { format!("loaded {call} from disk") } else { format!("compiled {call}") };
        format!("{what} in {}: {}", time_text(compile.elapsed), one_line(&compile.reason, 240))
    };
    let others = (!rest.is_empty()).then(|| {
        let elapsed = rest.iter().map(|(_, compile)| compile.elapsed).sum();
        format!("and {} more in {}", count_text(rest.len() as u64), time_text(elapsed))
    });
    listed.iter().map(note).chain(others).collect()
}

pub(crate) struct Progress {
    /// From 0 to 1, where the end is known.
    pub share: Option<f64>,
    pub doing: String,
    /// What follows that, from its comma on.
    pub figures: String,
}

pub(crate) fn progress(Activity { doing, elapsed, turns }: &Activity) -> Progress {
    let (doing, amount) = match doing {
        Doing::Compiling(None) => ("compiling".into(), time_text(*elapsed)),
        Doing::Compiling(Some(name)) => (format!("compiling {}", one_line(name, 52)), time_text(*elapsed)),
        Doing::Running(what) => (format!("running {}", one_line(what, 52)), time_text(*elapsed)),
        Doing::Installing { bytes } => ("fetching the plugin".into(), size_text(*bytes as usize)),
    };
    let share = turns.map(|Turns { done, total, .. }| (done as f64 / total.max(1) as f64).min(1.0));
    Progress { share, doing, figures: format!(", {amount}{}", turns.map(pace).unwrap_or_default()) }
}

fn pace(Turns { done, total, elapsed }: Turns) -> String {
    let rate = done as f64 / elapsed.as_secs_f64().max(1e-9);
    let outlook = Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate)
        .map(|left| format!(", {}, {} left", rate_text(rate), time_text(left.max(Duration::from_millis(100)))));
    format!(" · {}/{}{}", count_text(done), count_text(total), outlook.unwrap_or_default())
}
