use super::Body::{Calling, Host};
use super::builtins;
use crate::fault::{Fault, bail, fault};
use crate::format::Spec;
use crate::interp::{Args, Interp};
use crate::ops::{self, written};
use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::{Placement, Value, widest};
use crate::{Detail, Diagnostic, Kind, Output, Shown};
use anvl_syntax::ast::BinaryOp::{Add, BitAnd, BitOr, Eq, Le, Mul, Sub};
use std::env::VarError;

builtins! {
    "print(…values, sep=\" \", end=\"\\n\")" "Writes the values on a line, or shows a picture. In compiled code it acts at run time."
        "print(\"sum\", sum([1, 2]))" => "sum 3", Host(print);
    "show(value, id=none)" "Displays a value at once, as a cell's result would be, in place of what was shown under the same `id`."
        "show([1, 2], id=\"state\")" => "i32[2] [1, 2]", Host(show);
    "assert(condition, message=none)" "Fails with the message unless the condition is true." "assert(1 < 2, \"order\"); \"fine\"" => "\"fine\"",
        Host(|tracer, a| require(tracer, &a["condition"], Kind::Assert, a.given("message").unwrap_or(&"assertion failed".into())));
    "assert_close(a, b, rtol=1e-5, atol=1e-6)" "Fails unless `abs(a - b) <= atol + rtol * abs(b)` throughout, trees included. Two NaNs count as close."
        "assert_close([0.1] + 0.2, 0.3); \"fine\"" => "\"fine\"",
        Calling(assert_close);
    "clock()" "Seconds since the session began, once all work so far is done." "clock() >= 0" => "true",
        Host(|tracer, _| {
            tracer.on_host("`clock`")?;
            Ok(Value::Float(tracer.executor().age().as_secs_f64()))
        });
    "args()" "A tuple of the strings that follow the script's name on the command line." "args()" => "()",
        Host(|tracer, _| Ok(Value::tuple(tracer.executor().invocation().arguments.iter().map(String::as_str))?));
    "env(name, default=none)" "An environment variable, or `default` if it is not set." "env(\"NO_SUCH_VARIABLE\", \"unset\")" => "\"unset\"",
        Host(|tracer, a| match std::env::var(&*a.text(tracer, "name")?) {
            Ok(text) => Ok(text.into()),
            Err(VarError::NotPresent) => Ok(a["default"].clone()),
            Err(VarError::NotUnicode(_)) => bail!(Value, "the environment variable {} is not UTF-8 text", a["name"].brief()),
        });
    "exit(status=0)" "Ends the program with this status. In a notebook it is an error." "if len(args()) > 9 { exit(2) }; \"went on\"" => "\"went on\"",
        Host(|tracer, a| {
            tracer.on_host("`exit`")?;
            let status = tracer.known_int(&a["status"], &a.role("status"))?;
            let status = status.try_into().map_err(|_| fault!(Value, "an exit status is from 0 to 255, not {status}"))?;
            Err(tracer.executor_mut().exit(status).into())
        });
}

fn print(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    tracer.flush()?;
    let (separator, end) = (Value::Str(args.text(tracer, "sep")?), Value::Str(args.text(tracer, "end")?));
    let (mut pieces, mut pictures) = (Vec::new(), Vec::new());
    for value in args["values"].parts() {
        match value {
            Value::Picture(picture) => {
                tracer.on_host("showing a picture")?;
                pictures.push((**picture).clone());
            }
            _ => pieces.extend([separator.clone(), written(tracer, value, None)?]),
        }
    }
    if !pieces.is_empty() || pictures.is_empty() {
        match ops::joined(pieces.into_iter().skip(1).chain([end]).collect())? {
            line if tracer.is_tracing() => tracer.report(&line, None)?,
            line => tracer.executor().say(Output::Text(line.text(None)?)),
        }
    }
    for picture in pictures {
        tracer.count_picture_drawn();
        tracer.executor().say(Output::Value { value: Shown::Picture(picture), id: None });
    }
    Ok(Value::None)
}

fn show(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    let value = tracer.settle(args["value"].clone())?;
    tracer.on_host("`show`")?;
    let id = match args.given("id") {
        Some(Value::Int(number)) => Some(number.to_string()),
        Some(_) => Some(args.text(tracer, "id")?.to_string()),
        None => None,
    };
    let value = value.presented(Detail::Screen)?;
    if value.has_picture() {
        tracer.count_picture_drawn();
    }
    tracer.executor().say(Output::Value { value, id });
    Ok(Value::None)
}

pub(super) fn require(tracer: &mut Tracer, condition: &Value, kind: Kind, message: &Value) -> Result<Value> {
    condition.ensure_one_bool()?;
    let holds = ops::as_number(tracer, condition)?;
    if matches!(holds, Value::Bool(true)) {
        return Ok(Value::None);
    }
    let message = written(tracer, message, None)?;
    let error =
        Diagnostic::new(kind, if message.is_computed() { message.text(None)? } else { "assertion failed".into() });
    if !message.is_computed() {
        tracer.report(&message, Some(&holds))?;
    } else if holds.scalar().is_some() {
        return Err(Fault::Error(error).into());
    }
    tracer.raise_unless(&holds, error)?;
    Ok(Value::None)
}

fn assert_close(interp: &mut Interp, args: &Args) -> Result<Value> {
    // All the comparisons come first, so that they make one executable.
    let (mut pairs, mut excesses) = (Vec::new(), Vec::new());
    ops::through_trees(interp.tracer(), &args.values[..2], &mut |_, pair| {
        pairs.push([pair[0].clone(), pair[1].clone()]);
        Ok(Value::None)
    })?;
    for [a, b] in &pairs {
        excesses.extend(excess(interp, args, a, b)?);
    }
    let verdicts = excesses
        .iter()
        .map(|worst| ops::binary(interp.tracer(), Eq, worst, &Value::Int(0)))
        .collect::<Result<Vec<_>>>()?;
    for (worst, holds) in excesses.iter().zip(verdicts) {
        let amount = written(interp.tracer(), worst, Some(Spec::parse(".3g")?))?;
        let message = ops::joined(vec!["the values are not close: they differ by up to ".into(), amount])?;
        require(interp.tracer(), &holds, Kind::Assert, &message)?;
    }
    Ok(Value::None)
}

/// The greatest difference that is not within the tolerances, or zero. `None` if there are no numbers to compare.
fn excess(interp: &mut Interp, args: &Args, a: &Value, b: &Value) -> Result<Option<Value>> {
    match a.ty().zip(b.ty()) {
        None if a.is_same(b) => return Ok(None),
        None => bail!(Assert, "{} is not {}", a.brief(), b.brief()),
        Some((x, y)) if x.shape != y.shape && x.rank().min(y.rank()) > 0 => {
            bail!(Assert, "the shapes differ: {} and {}", a.describe(), b.describe())
        }
        Some((x, y)) if x.count().min(y.count()) == 0 => return Ok(None),
        Some(_) => {}
    }
    // In f64, so that neither unsigned integers nor narrow floats spoil the difference.
    let kind = if a.is_complex() || b.is_complex() { anvl_dtype::Kind::Complex } else { anvl_dtype::Kind::Float };
    let mut widened = |x: &Value| match x.number_kind() {
        Some(_) => ops::number_as(interp.tracer(), x, kind),
        None => interp.tracer().converted(x, Some(widest(kind)), &Placement::Unplaced),
    };
    let (a, b) = (widened(a)?, widened(b)?);
    let gap = ops::binary(interp.tracer(), Sub, &a, &b).and_then(|gap| interp.use_builtin("abs", [&gap]))?;
    let relative =
        interp.use_builtin("abs", [&b]).and_then(|size| ops::binary(interp.tracer(), Mul, &size, &args["rtol"]))?;
    let allowed = ops::binary(interp.tracer(), Add, &relative, &args["atol"])?;
    let within = [ops::binary(interp.tracer(), Le, &gap, &allowed)?, interp.use_builtin("isfinite", [&gap])?];
    let both_nan = [interp.use_builtin("isnan", [&a])?, interp.use_builtin("isnan", [&b])?];
    let mut close = ops::binary(interp.tracer(), Eq, &a, &b)?;
    for [first, second] in [within, both_nan] {
        close = ops::binary(interp.tracer(), BitAnd, &first, &second)
            .and_then(|both| ops::binary(interp.tracer(), BitOr, &close, &both))?;
    }
    let gaps = interp.use_builtin("where", [&close, &Value::Int(0), &gap])?;
    Ok(Some(if gaps.number_kind().is_some() { gaps } else { interp.use_builtin("max", [&gaps])? }))
}
