//! Errors and warnings, drawn by the renderer that rustc uses.

use super::Look;
use super::excerpt::{Mark, excerpt};
use crate::escape::{one_line, printable};
use crate::units::count_text;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Renderer};
use anvl_eval::{Diagnostic, Kind, Location};
use std::sync::Arc;

const MAX_MESSAGE_BYTES: usize = 8000;
const MAX_LABELS: usize = 8;
/// Room for the line numbers and for some code to the left of a label.
const LABEL_MARGIN: usize = 20;
const INNER_CALLS: usize = 3;
const OUTER_CALLS: usize = 2;

pub fn error(error: &Diagnostic, look: Look) -> String {
    render(Level::ERROR, "error", error, look)
}

pub fn warning(warning: &Diagnostic, look: Look) -> String {
    render(Level::WARNING, "warning", warning, look)
}

fn render(level: Level<'_>, level_name: &str, diagnostic: &Diagnostic, look: Look) -> String {
    let prose = |text: &str, margin| {
        let head = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
        look.message(&printable(head), "", margin) + if head.len() < text.len() { "…" } else { "" }
    };
    let kind = diagnostic.kind.name();
    let message = prose(&diagnostic.message, level_name.len() + kind.len() + "[]: ".len());
    let help = diagnostic.hint.as_ref().map(|hint| Level::HELP.message(prose(hint, "1000 = help: ".len())));
    let ours = (diagnostic.kind == Kind::Internal && help.is_none())
        .then(|| Level::NOTE.message("this is a bug in anvl-repl"));
    let group = Group::with_title(level.primary_title(message).id(kind))
        .elements(quotations(diagnostic, look))
        .elements(call_chain(&diagnostic.calls))
        .elements(help.into_iter().chain(ours));
    let renderer = if look.color { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(look.width.max(40)).render(&[group]) + "\n"
}

/// The offending code with its labels, an excerpt for each source.
fn quotations(diagnostic: &Diagnostic, look: Look) -> Vec<Element<'_>> {
    let mut marks: Vec<_> =
        diagnostic.at.iter().map(|at| Mark { at, kind: AnnotationKind::Primary, label: None }).collect();
    for (at, label) in diagnostic.labels.iter().take(MAX_LABELS) {
        let label = Some(one_line(label, if look.wrap { look.width.max(40) - LABEL_MARGIN } else { 160 }));
        match marks.iter_mut().find(|mark| mark.label.is_none() && mark.at.is_same(at)) {
            Some(mark) => mark.label = label,
            None => marks.push(Mark { at, kind: AnnotationKind::Context, label }),
        }
    }
    let mut elements = Vec::new();
    while let Some(source) = marks.first().map(|mark| &mark.at.source) {
        let together: Vec<_> = marks.extract_if(.., |mark| Arc::ptr_eq(&mark.at.source, source)).collect();
        elements.extend(excerpt(&together));
    }
    elements
}

/// Repeats of one call are counted, and a long chain keeps only its two ends.
fn call_chain(calls: &[(String, Location)]) -> Vec<Element<'_>> {
    let runs: Vec<_> = calls.chunk_by(|a, b| a.0 == b.0 && a.1.is_same(&b.1)).collect();
    let hidden = match runs.len() {
        length if length > INNER_CALLS + OUTER_CALLS + 1 => INNER_CALLS..length - OUTER_CALLS,
        _ => 0..0,
    };
    let mut elements = Vec::new();
    for (index, run) in runs.iter().enumerate().filter(|(index, _)| !hidden.contains(index)) {
        let (name, at) = &run[0];
        let mut label = format!("in this call of `{}`", one_line(name, 60));
        if run.len() > 1 {
            label += &format!(", {} deep", count_text(run.len() as u64));
        }
        if index == hidden.end && !hidden.is_empty() {
            let count: usize = runs[hidden.clone()].iter().map(|run| run.len()).sum();
            label += &format!(", through {} more calls", count_text(count as u64));
        }
        elements.extend(excerpt(&[Mark { at, kind: AnnotationKind::Context, label: Some(label) }]));
    }
    elements
}
