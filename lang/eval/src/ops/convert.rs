//! Numbers from arrays of one element, and from numbers of another kind.

use super::broadcasting;
use crate::fault::bail;
use crate::stop::Result;
use crate::trace::{Facts, Interval, Tracer};
use crate::value::{Value, widest};
use anvl_dtype::{DType, Kind};
use std::slice::from_ref;

/// The number in an array of one element.
pub(crate) fn as_number(tracer: &mut Tracer, value: &Value) -> Result<Value> {
    match value {
        _ if value.is_literal() => Ok(value.parts()[0].clone()),
        Value::Array(array) if tracer.is_tracing() => {
            let (facts, dtype) = (Facts::from(tracer.origins(from_ref(value))), widest(array.ty().dtype.kind()));
            tracer.operate(from_ref(value), |op| {
                let number = op.own_term(value)?.reshape(&[]);
                if number.dtype() == DType::U64 {
                    op.check(number.le(i64::MAX), number, crate::Kind::Value, |bits| too_large(bits as u64));
                }
                Ok(op.number(number.convert(dtype), facts.clone()))
            })
        }
        Value::Array(_) => match tracer.fetch(value, "this number")?.get(0) {
            anvl_dtype::Scalar::Big(big) => bail!(Value, "{}", too_large(big)),
            number => Ok(number.into()),
        },
        _ => Ok(value.clone()),
    }
}

/// A number as one of another kind.
pub(crate) fn number_as(tracer: &mut Tracer, number: &Value, kind: Kind) -> Result<Value> {
    let dtype = widest(kind);
    match tracer.host_array(number, dtype)? {
        Some(known) => Ok(known.get(0).into()),
        None => broadcasting(tracer, std::slice::from_ref(number), Interval::default(), |op| op.term(number, dtype)),
    }
}

fn too_large(number: u64) -> String {
    format!("{number} does not fit in a number, which is an i64")
}
