//! A picture's arguments as columns of numbers on the host.

use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::ops::strings_of;
use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::{Placement, TAKE_A_PART, Value};
use anvl_dtype::{DType, Shape, shape_text};
use anvl_picture::{Column, Places};

/// Bars, ticks and levels are each placed by themselves, so their memory grows with their number.
const MAX_PLACES: usize = 100_000;

pub(super) fn data(tracer: &mut Tracer, args: &Args, name: &str) -> Result<(Shape, Column)> {
    column_of(tracer, &args[name], &args.role(name))
}

pub(super) fn column_of(tracer: &mut Tracer, value: &Value, role: &str) -> Result<(Shape, Column)> {
    tracer.on_host("a picture")?;
    if value.one_or_many().iter().any(Value::is_complex) {
        return Err(fault!(Type, "{role} is complex, and a picture shows real values").hint(TAKE_A_PART).into());
    }
    if let Value::Array(array) = value
        && let Some(buffer) = array.buffer()
    {
        let claim = tracer.executor_mut().claim(buffer.device(), buffer.ty().bytes())?;
        let copy = buffer.to_host_unless(|| tracer.executor().is_interrupted())?;
        return Ok((copy.ty.shape.clone(), Column::new(copy, claim)));
    }
    let array = match value.as_tuple().map(|items| tracer.stack_on_host(items, DType::F64)).transpose()? {
        Some(Some(array)) => array,
        Some(None) => {
            let stacked = tracer.make_array(value, DType::F64, &Placement::Unplaced)?;
            return column_of(tracer, &stacked, role);
        }
        None => tracer.fetch(value, role)?,
    };
    Ok((array.ty.shape.clone(), Column::new(array, ())))
}

/// Arguments that are vectors of one length. A single column counts as a vector.
pub(super) fn vectors(tracer: &mut Tracer, args: &Args, names: &[&str]) -> Result<Vec<Column>> {
    let all = names.iter().map(|name| data(tracer, args, name)).collect::<Result<Vec<_>>>()?;
    if all.iter().any(|(shape, values)| !matches!(shape[..], [_] | [_, 1]) || values.len() != all[0].1.len()) {
        let shapes: Vec<String> = names
            .iter()
            .zip(&all)
            .map(|(name, (shape, _))| format!("`{name}` has shape {}", shape_text(shape)))
            .collect();
        bail!(Shape, "`{}` needs vectors of one length, but {}", args.name(), shapes.join(" and "));
    }
    Ok(all.into_iter().map(|(_, values)| values).collect())
}

pub(super) fn number(tracer: &mut Tracer, args: &Args, name: &str) -> Result<Option<f64>> {
    args.given(name).map(|value| Ok(tracer.known(value, &args.role(name))?.as_f64())).transpose()
}

/// The strings of a text column or of a tuple of strings.
pub(super) fn names(tracer: &mut Tracer, value: &Value) -> Result<Option<Vec<String>>> {
    if !value.one_or_many().first().is_some_and(Value::is_text) {
        return Ok(None);
    }
    Ok(Some(strings_of(tracer, value)?.iter().map(|name| name.to_string()).collect()))
}

/// Names or numbers along the x axis, and how many.
pub(super) fn places(tracer: &mut Tracer, args: &Args, name: &str) -> Result<(usize, Places)> {
    let (count, places) = match names(tracer, &args[name])? {
        Some(names) => (names.len(), Places::Names(names.into())),
        None => vectors(tracer, args, &[name]).map(|mut all| (all[0].len(), Places::Numbers(all.remove(0))))?,
    };
    ensure_few(count, &args.role(name))?;
    Ok((count, places))
}

pub(super) fn ensure_few(count: usize, role: &str) -> Result<()> {
    if count > MAX_PLACES {
        bail!(Value, "{role} has {count} entries, and a picture has room for {MAX_PLACES}");
    }
    Ok(())
}
