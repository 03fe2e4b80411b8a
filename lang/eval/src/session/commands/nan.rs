//! `:nan`.

use super::expressions::expression;
use crate::exec::{Cause, Finding};
use crate::format::number_text;
use crate::session::Session;
use crate::stop::Result;
use crate::value::Value;
use crate::wording::listed;
use crate::{Location, Part};
use anvl_dtype::{DType, HostArray, Scalar};
use anvl_ir::ops::{Binary, Op};
use anvl_ir::transform::Mode;
use anvl_syntax::ast::Command;

pub(super) fn run(Session { interp, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    let expr = expression(command)?;
    let (globals, settings) = (interp.globals().clone(), interp.tracer().settings());
    interp.set_rehearsal(true);
    interp.executor_mut().begin_search();
    let value = interp.evaluate(expr).and_then(|value| {
        let value = interp.tracer().settle(value)?;
        interp.tracer().flush()?;
        Ok(value)
    });
    let finding = interp.executor_mut().end_search(value.as_ref().unwrap_or(&Value::None));
    interp.set_rehearsal(false);
    interp.tracer().restore(settings);
    *interp.globals_mut() = globals;
    value?;
    Ok(match finding? {
        Finding::AllFinite => vec![Part::Paragraph("The value holds no NaN and no infinity.".into())],
        Finding::Stored(number) => {
            let number = number_text(Scalar::Float(number), DType::F64);
            vec![Part::Paragraph(format!("The value holds {number}, which was there before any operation."))]
        }
        Finding::Made(cause, element) => explanation(&cause, element),
    })
}

fn named(at: &Location) -> String {
    format!("`{}` ({}, line {})", at.first_words(), at.source.name, at.source.position(at.span.start).0)
}

fn element_text(array: &HostArray, element: usize) -> String {
    number_text(array.get(element), array.ty.dtype)
}

fn explanation(cause: &Cause, element: usize) -> Vec<Part> {
    let (value, ty) = (element_text(&cause.result, element), &cause.result.ty);
    let subject = cause.place.as_ref().map_or("An operation".into(), |place| named(&place.at));
    let verb = if cause.operands.is_empty() { "is given" } else { "makes" };
    let pass = match cause.derivative {
        None => "the forward pass",
        Some(Mode::Forward) => "its forward-mode derivative",
        Some(Mode::Reverse) => "the backward pass",
    };
    let mut lines = Vec::new();
    if let Some(place) = &cause.place {
        lines.push(("source", line_of(&place.at)));
        lines.extend(
            place.turns.iter().map(|(header, turn)| ("turn", format!("{turn}, counted from 0, of {}", named(header)))),
        );
    }
    if ty.rank() > 0 {
        let index = |axis: usize| element / ty.shape[axis + 1..].iter().product::<usize>() % ty.shape[axis];
        lines.push(("element", format!("[{}] of {ty}", listed((0..ty.rank()).map(index)))));
    }
    if !cause.operands.is_empty() {
        lines.push(("operands", operands_text(cause, element)));
    }
    let lines: Vec<String> = lines.iter().map(|(title, text)| format!("{title:<8}  {text}")).collect();
    vec![Part::Paragraph(format!("{subject} {verb} {value} in {pass}.")), Part::Code(lines.join("\n"))]
}

fn line_of(at: &Location) -> String {
    const MOST_CHARS: usize = 200;
    let line = at.source.text.lines().nth(at.source.position(at.span.start).0 - 1).unwrap_or_default();
    line.trim().chars().take(MOST_CHARS).collect()
}

fn operands_text(cause: &Cause, element: usize) -> String {
    let elements = || cause.operands.iter().map(|operand| element_text(operand, element)).collect::<Vec<_>>();
    let name = |op: &dyn std::fmt::Debug| format!("{op:?}").to_lowercase();
    match &cause.op {
        Some(Op::Binary(Binary::Add)) => elements().join(" + "),
        Some(Op::Binary(Binary::Sub)) => elements().join(" - "),
        Some(Op::Binary(Binary::Mul)) => elements().join(" * "),
        Some(Op::Binary(Binary::Div)) => elements().join(" / "),
        Some(Op::Binary(op)) => format!("{}({})", name(op), listed(elements())),
        Some(Op::Unary(op)) => format!("{}({})", name(op), listed(elements())),
        Some(Op::Convert(to)) => format!("{}({})", to.0, listed(elements())),
        Some(Op::Select(_)) => format!("where({})", listed(elements())),
        None | Some(Op::MulAdd(_)) => listed(elements()),
        Some(_) => cause.operands.iter().map(range_text).collect::<Vec<_>>().join("; "),
    }
}

/// For an operand of which many elements reach one of the result.
fn range_text(operand: &HostArray) -> String {
    let order = |a: &Scalar, b: &Scalar| a.as_f64().total_cmp(&b.as_f64());
    let ends = operand.scalars().min_by(order).zip(operand.scalars().max_by(order));
    let text = |end| number_text(end, operand.ty.dtype);
    operand.ty.to_string()
        + &ends.map_or(String::new(), |(least, most)| format!(" from {} to {}", text(least), text(most)))
}
