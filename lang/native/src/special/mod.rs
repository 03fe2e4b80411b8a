//! Special functions of f64, one element at a time. Outside its domain each gives NaN, as SciPy's does.

mod incomplete;
mod inverse;

use crate::batch::{side_by_side, threads_for};
use crate::buffers::{Outcome, elements, wrong_count};
use crate::{Input, Output, Special};
use anvl_dtype::DType;

/// Those of `x` beyond the function's arity are not read.
pub fn value(function: Special, [a, b, c]: [f64; 3]) -> f64 {
    match function {
        Special::Gamma if a < 0.0 && a.fract() == 0.0 => f64::NAN,
        Special::Gamma => pxfm::f_tgamma(a),
        Special::BetaLn => incomplete::log_beta(a, b),
        Special::Erfcx => pxfm::f_erfcx(a),
        Special::ErfcInv => pxfm::f_erfcinv(a),
        Special::I0e => pxfm::f_i0e(a),
        Special::I1e => pxfm::f_i1e(a),
        Special::GammaInc(tail) => incomplete::gamma(a, b).of(tail),
        Special::GammaIncInv(tail) => inverse::gamma(a, b, tail),
        Special::BetaInc(tail) => incomplete::beta(a, b, c, 1.0 - c).of(tail),
        Special::BetaIncInv(tail) => inverse::beta(a, b, c, tail),
    }
}

/// Its operands and its result have one shape.
pub(crate) fn each(inputs: &[Input], outputs: &mut [Output], function: Special) -> Outcome {
    const NANOSECONDS: usize = 100;
    let ([y], true) = (outputs, inputs.len() == function.arity()) else { return Err(wrong_count()) };
    y.require(DType::F64, &[], y.shape)?;
    inputs.iter().try_for_each(|x| x.require(DType::F64, &[], y.shape))?;
    let y = elements::<f64>(y.bytes);
    let operands = [0, 1, 2].map(|index| inputs[index.min(inputs.len() - 1)].member::<f64>(0, y.len()));
    let share = y.len().div_ceil(threads_for(y.len().saturating_mul(NANOSECONDS))).max(1);
    side_by_side(y.chunks_mut(share).enumerate(), |(part, y)| {
        for (at, y) in (part * share..).zip(y) {
            *y = value(function, operands.map(|x| x[at]));
        }
    });
    Ok(())
}
