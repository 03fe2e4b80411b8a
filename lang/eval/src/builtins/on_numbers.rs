//! Special functions of plain numbers, by the kernels that serve arrays.

use anvl_native::math;

fn of_one(kernel: fn(&[f64], &mut [f64]), x: f64) -> f64 {
    let mut y = [0.0];
    kernel(&[x], &mut y);
    y[0]
}

fn of_two(kernel: fn(&[f64], &[f64], &mut [f64]), a: f64, b: f64) -> f64 {
    let mut y = [0.0];
    kernel(&[a], &[b], &mut y);
    y[0]
}

pub(super) fn erfinv(x: f64) -> f64 {
    of_one(math::erfinv, x)
}

pub(super) fn lgamma(x: f64) -> f64 {
    of_one(math::lgamma, x)
}

pub(super) fn digamma(x: f64) -> f64 {
    of_one(math::digamma, x)
}

pub(super) fn polygamma(n: f64, x: f64) -> f64 {
    of_two(math::polygamma, n, x)
}

pub(super) fn logaddexp(a: f64, b: f64) -> f64 {
    of_two(math::logaddexp, a, b)
}
