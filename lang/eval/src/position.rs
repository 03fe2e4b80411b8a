//! Where in the source the running code is, so that errors can point at it.

use crate::fault::MayBeFault;
use crate::{Diagnostic, Location};
use anvl_syntax::ast::Function;
use anvl_syntax::{Owner, Source, Span, Symbol};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) struct Position {
    /// The text that top-level code is from.
    source: Arc<Source>,
    span: Span,
    /// The functions that are under way, outermost first, and where each was called.
    calls: Vec<(Rc<Function>, Span)>,
    /// The loops that are under way with a known turn: how many calls each is inside, its header, and the turn.
    turns: Vec<(usize, Span, usize)>,
}

/// Where an operation was traced.
#[derive(Clone)]
pub(crate) struct Place {
    pub at: Location,
    /// The header of each loop around it, outermost first, and its turn.
    pub turns: Vec<(Location, usize)>,
}

pub(crate) fn function_name(code: &Function) -> String {
    code.name.map_or("lambda", Symbol::as_str).into()
}

fn is_library(code: &Function) -> bool {
    matches!(code.source.owner, Owner::Library(_))
}

impl Default for Position {
    fn default() -> Position {
        Position { source: Source::cell(0, ""), span: Span::default(), calls: Vec::new(), turns: Vec::new() }
    }
}

impl Position {
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn move_to(&mut self, span: Span) {
        self.span = span;
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn replace_source(&mut self, source: Arc<Source>) -> Arc<Source> {
        std::mem::replace(&mut self.source, source)
    }

    pub fn enter(&mut self, code: Rc<Function>) {
        self.calls.push((code, self.span));
    }

    /// Goes back to where the innermost function was called.
    pub fn leave(&mut self) {
        if let Some((_, called_at)) = self.calls.pop() {
            self.span = called_at;
        }
    }

    pub fn leave_all(&mut self) {
        self.calls.clear();
        self.turns.clear();
    }

    pub fn enter_turn(&mut self, header: Span, number: usize) {
        self.turns.push((self.calls.len(), header, number));
    }

    pub fn leave_turn(&mut self) {
        self.turns.pop();
    }

    /// The length of `call_chain`.
    pub fn call_depth(&self) -> usize {
        self.calls.iter().filter(|(code, _)| !is_library(code)).count()
    }

    pub fn is_in_library(&self) -> bool {
        self.calls.last().is_some_and(|(code, _)| is_library(code))
    }

    /// A place in the library is given as the call that the user wrote.
    fn location_within(&self, calls: usize, mut span: Span) -> Location {
        for (code, called_at) in self.calls[..calls].iter().rev() {
            if !is_library(code) {
                return Location { source: code.source.clone(), span };
            }
            span = *called_at;
        }
        Location { source: self.source.clone(), span }
    }

    /// In the code that is running.
    pub fn location(&self, span: Span) -> Location {
        self.location_within(self.calls.len(), span)
    }

    pub fn place(&self) -> Place {
        let turn = |&(calls, header, number): &(usize, Span, usize)| (self.location_within(calls, header), number);
        Place { at: self.location(self.span), turns: self.turns.iter().map(turn).collect() }
    }

    /// The calls of the user's functions that are under way, innermost first.
    pub fn call_chain(&self) -> impl Iterator<Item = (String, Location)> {
        let calls = self.calls.iter().enumerate().rev().filter(|(_, (code, _))| !is_library(code));
        calls.map(|(depth, (code, called_at))| (function_name(code), self.location_within(depth, *called_at)))
    }

    /// Points `error` at `span`, unless it already points at something inside.
    pub fn locate_diagnostic(&self, error: &mut Diagnostic, span: Span) {
        if error.at.is_none() {
            error.at = Some(self.location(span));
            error.calls = self.call_chain().collect();
        }
    }

    pub fn locate_here(&self, error: &mut Diagnostic) {
        self.locate_diagnostic(error, self.span);
    }

    #[cold]
    pub fn locate<E: MayBeFault>(&self, mut stop: E, span: Span) -> E {
        if let Some(error) = stop.diagnostic() {
            self.locate_diagnostic(error, span);
        }
        stop
    }
}
