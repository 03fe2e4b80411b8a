//! `:rust`: variables go to the helper process and come back.

use super::misuse;
use crate::fault::{self, Fault, bail, fault};
use crate::interp::Interp;
use crate::session::Session;
use crate::stop::Result;
use crate::value::{Placement, Value};
use crate::{Output, Part};
use anvl_rust_client::{Datum, Failure, Observer, RustCell};
use anvl_syntax::ast::{Command, Name};
use anvl_syntax::{KEYWORDS, Span, Symbol, is_name};

struct Watcher<'a> {
    interp: &'a mut Interp,
    refusal: Option<Fault>,
}

impl Observer for Watcher<'_> {
    fn print(&mut self, text: &str) {
        self.interp.executor().say(Output::Text(text.into()));
    }

    fn interrupted(&mut self) -> bool {
        self.interp.executor().is_interrupted()
    }

    fn reserve(&mut self, total_bytes: usize) -> bool {
        if total_bytes > 0
            && let Ok(device) = self.interp.executor_mut().default_device()
        {
            self.refusal = self.interp.executor_mut().ensure_room(&device, total_bytes).err();
        }
        self.refusal.is_none()
    }
}

/// The names after `-i`, and after `-o`.
fn names(command: &Command) -> Result<[Vec<String>; 2]> {
    let (mut names, mut words) = ([Vec::new(), Vec::new()], command.text.split_whitespace());
    while let Some(flag) = words.next() {
        let side = ["-i", "-o"].iter().position(|known| *known == flag).ok_or_else(|| misuse(command))?;
        for name in words.next().ok_or_else(|| misuse(command))?.split(',').map(String::from) {
            if !is_name(&name) || KEYWORDS.contains(&&*name) {
                bail!(Value, "`{name}` cannot be a variable's name");
            }
            if !names[side].contains(&name) {
                names[side].push(name);
            }
        }
    }
    Ok(names)
}

fn datum(interp: &mut Interp, name: Name) -> Result<Datum> {
    Ok(match interp.read(&name)? {
        Value::Bool(value) => Datum::Bool(value),
        Value::Int(value) => Datum::Int(value),
        Value::Float(value) => Datum::Float(value),
        Value::Complex(re, im) => Datum::Complex(re, im),
        array @ Value::Array(_) => Datum::Array(interp.tracer().fetch(&array, "an input")?),
        other => {
            bail!(Type, "only numbers and arrays go into a Rust cell, and `{}` is {}", name.symbol, other.describe())
        }
    })
}

/// The character at a line and column of `code`, which starts at byte `start`.
fn span_at(code: &str, start: usize, (line, column): (usize, usize)) -> Span {
    let line_start: usize = code.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let (offset, found) =
        code[line_start..].char_indices().nth(column.saturating_sub(1)).unwrap_or((code.len() - line_start, '\0'));
    Span::new(start + line_start + offset, (start + line_start + offset + found.len_utf8()).min(start + code.len()))
}

pub(super) fn run(Session { interp, rust, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let ([inputs, outputs], source, span) =
        (names(command)?, interp.tracer().position().source().clone(), command.rust_code.unwrap_or_default());
    let first_line_end = Span::new(span.start.saturating_sub(1) as usize, span.start as usize);
    let variable = |name: &str| Name::global(Symbol::new(name), source.owner.module(), first_line_end);
    let inputs =
        inputs.into_iter().map(|name| Ok((name.clone(), datum(interp, variable(&name))?))).collect::<Result<_>>()?;
    let code = source.slice(span);
    let mut watcher = Watcher { interp, refusal: None };
    let outcome = rust.run(RustCell { code, inputs, outputs: &outputs }, &mut watcher);
    let refusal = watcher.refusal;
    let results = outcome.map_err(|failure| match failure {
        Failure::Missing(message) => fault!(Io, "{message}"),
        Failure::Compile { message, at: Some(at) } => {
            interp.locate(fault!(Syntax, "{message}"), span_at(code, span.start as usize, at))
        }
        Failure::Compile { message, at: None } => fault!(Syntax, "{message}"),
        Failure::Run(message) => fault!(Value, "{message}"),
        Failure::Interrupted => Fault::interrupted(),
        Failure::Refused => {
            refusal.unwrap_or_else(|| fault!(Memory, "the outputs of this Rust cell do not fit in memory"))
        }
    })?;
    let value = |datum| match datum {
        Datum::Bool(value) => Ok(Value::Bool(value)),
        Datum::Int(value) => Ok(Value::Int(value)),
        Datum::Float(value) => Ok(Value::Float(value)),
        Datum::Complex(re, im) => Ok(Value::Complex(re, im)),
        Datum::Array(array) => interp.tracer().uploaded(array, &Placement::Unplaced),
    };
    let values = results.into_iter().map(value).collect::<fault::Result<Vec<_>>>()?;
    outputs.iter().zip(values).try_for_each(|(name, value)| interp.write(&variable(name), value))?;
    Ok(Vec::new())
}
