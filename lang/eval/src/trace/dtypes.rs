//! The dtype at which values meet.

use super::Tracer;
use crate::fault::{Result, bail, fault};
use crate::value::Value;
use anvl_dtype::{DType, Kind};

/// The dtypes that numbers take when they meet no array.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct DefaultDtypes {
    pub float: DType,
    pub int: DType,
}

impl Default for DefaultDtypes {
    fn default() -> DefaultDtypes {
        DefaultDtypes { float: DType::F32, int: DType::I32 }
    }
}

impl DefaultDtypes {
    pub fn of(&self, kind: Kind) -> DType {
        match kind {
            Kind::Bool => DType::Bool,
            Kind::Int => self.int,
            Kind::Float => self.float,
            Kind::Complex => self.float.complex(),
        }
    }
}

/// The dtypes of arrays, which are strong, and the kinds of numbers and literals, which are weak.
#[derive(Default)]
struct Meeting {
    strong: Option<DType>,
    weak: Option<Kind>,
}

impl Meeting {
    fn add(&mut self, value: &Value) -> Result<()> {
        match (value, self.strong) {
            // The items of a long `range` need no type built for each.
            (Value::Int(_), _) => self.weak = self.weak.max(Some(Kind::Int)),
            (Value::Array(array), Some(so_far)) => {
                let dtype = array.ty().dtype;
                let error = || {
                    fault!(Type, "no integer type holds both {so_far} and {dtype}")
                        .hint("convert one of them, as in `i64(x)`")
                };
                self.strong = Some(so_far.promote(dtype).ok_or_else(error)?);
            }
            (Value::Array(array), None) => self.strong = Some(array.ty().dtype),
            _ if value.is_text_column() => {
                bail!(Type, "numbers are needed here, not the text column {}", value.describe())
            }
            _ if let Some(items) = value.as_tuple() => items.iter().try_for_each(|item| self.add(item))?,
            // An empty literal has nothing to say.
            _ if value.is_literal() && value.parts().is_empty() => {}
            _ if let Some(ty) = value.ty() => self.weak = self.weak.max(Some(ty.dtype.kind())),
            _ => bail!(Type, "an array or a number is needed here, not {}", value.describe()),
        }
        Ok(())
    }
}

impl Tracer {
    /// The dtype at which `values` meet, numbers with nothing to meet taking the defaults.
    pub fn array_dtype(&self, values: &[Value]) -> Result<DType> {
        let mut meeting = Meeting::default();
        values.iter().try_for_each(|value| meeting.add(value))?;
        if let (Some(float), Some(Kind::Complex)) = (meeting.strong.filter(|strong| strong.is_float()), meeting.weak) {
            return Ok(float.complex());
        }
        let strong = meeting.strong.filter(|strong| meeting.weak <= Some(strong.kind()));
        Ok(strong.unwrap_or_else(|| self.defaults.of(meeting.weak.unwrap_or(Kind::Float))))
    }
}
