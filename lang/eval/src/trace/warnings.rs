//! The warnings of the running cell. Loops and traces that start again reach the same code many times, so repeats are
//! left out.

use super::Tracer;
use crate::{Diagnostic, Kind};

const MOST_WARNINGS: usize = 100;

impl Tracer {
    /// Warns at the current position, unless `warning` has its own. A place gets one warning of each kind in a cell.
    pub fn warn(&mut self, warning: Diagnostic) {
        self.warn_unless(warning, |earlier, new| earlier.kind == new.kind);
    }

    /// As [`Tracer::warn`], where one place may have several things to say, such as one for each parameter or file.
    pub fn warn_once_per_message(&mut self, warning: Diagnostic) {
        self.warn_unless(warning, |earlier, new| earlier.kind == new.kind && earlier.message == new.message);
    }

    /// Whether [`Tracer::warn`] would leave one out, so that a loop need not word it at every turn.
    pub fn has_warned_here(&self, kind: Kind) -> bool {
        let here = self.position.location(self.position.span());
        self.warnings.len() == MOST_WARNINGS
            || self
                .warnings
                .iter()
                .any(|earlier| earlier.kind == kind && earlier.at.as_ref().is_some_and(|at| at.is_same(&here)))
    }

    /// How many have been shown or saved, which tells whether a call that gives one has done anything with it.
    pub fn pictures_drawn(&self) -> usize {
        self.pictures_drawn
    }

    pub fn count_picture_drawn(&mut self) {
        self.pictures_drawn += 1;
    }

    fn warn_unless(&mut self, mut warning: Diagnostic, repeats: fn(&Diagnostic, &Diagnostic) -> bool) {
        self.position.locate_here(&mut warning);
        let is_repeat = |earlier: &Diagnostic| earlier.is_at_place_of(&warning) && repeats(earlier, &warning);
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.iter().any(is_repeat) {
            self.warnings.push(warning);
        }
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.executor.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        std::mem::take(&mut self.warnings)
    }
}
