//! Checks that a value can play some part, with errors in the user's terms.

use super::{Value, widest};
use crate::fault::{Result, bail, fault};
use crate::format::{Spec, number_text};
use anvl_dtype::{DType, Kind, MAX_AXES, Scalar};

pub(crate) const TAKE_A_PART: &str = "`real`, `imag`, `abs` and `angle` give real values";

pub(crate) fn ensure_rank(rank: usize) -> Result<()> {
    if rank > MAX_AXES { bail!(Shape, "an array of {rank} axes is over the limit of {MAX_AXES}") } else { Ok(()) }
}

pub(crate) fn ensure_fit(number: Scalar, dtype: DType) -> Result<()> {
    if number.fits(dtype) {
        return Ok(());
    }
    if number.kind() == Kind::Complex && !dtype.is_complex() {
        return Err(fault!(Type, "{} is complex, and cannot become {dtype}", number_text(number, DType::C128))
            .hint(TAKE_A_PART));
    }
    let wide = widest(dtype.kind());
    let hint = (number.fits(wide) && dtype != wide).then(|| format!("ask for a wider dtype, as in `{wide}(x)`"));
    Err(fault!(Value, "{}", does_not_fit(number, dtype)).maybe_hint(hint))
}

pub(crate) fn does_not_fit(number: Scalar, dtype: DType) -> String {
    format!("{} does not fit in {dtype}", number_text(number, DType::F64))
}

impl Value {
    /// Its type decides whether a format suits it.
    pub fn ensure_suits(&self, spec: Spec) -> Result<()> {
        let kind = if let Value::Reported(array) = self {
            Some(array.ty.dtype.kind())
        } else {
            self.ty().map(|ty| ty.dtype.kind())
        };
        match spec.style() {
            Some(style @ ('d' | 'x' | 'b')) if kind >= Some(Kind::Float) => {
                bail!(Type, "the format `{style}` is for integers, not {}", self.describe())
            }
            Some(style) if style != 's' && self.is_text() => {
                bail!(Type, "the format `{style}` is for numbers, not a string")
            }
            _ => Ok(()),
        }
    }

    /// Checks that it is an integer number, or an integer array with no axes.
    pub fn ensure_integer(&self, role: &str) -> Result<()> {
        match self.ty() {
            Some(ty) if ty.rank() == 0 && ty.dtype.is_int() => Ok(()),
            ty => {
                let hint = ty
                    .filter(|ty| ty.rank() == 0 && ty.dtype.is_float())
                    .map(|_| "`//` divides integers, and `int(x)` converts".into());
                Err(fault!(Type, "{role} must be an integer, not {}", self.describe()).maybe_hint(hint))
            }
        }
    }

    pub fn ensure_one_bool(&self) -> Result<()> {
        let hint = match self.ty().map(|ty| (ty.dtype.kind(), ty.count())) {
            Some((Kind::Bool, 1)) => return Ok(()),
            Some((Kind::Bool, _)) => {
                "`any(c)` and `all(c)` give one bool; `&`, `|`, `~` and `where` work on each element"
            }
            Some(_) => "compare it with something, as in `x != 0`",
            None => "compare it with something, as in `x != none`",
        };
        Err(fault!(Type, "a condition must be one bool, not {}", self.describe()).hint(hint))
    }
}
