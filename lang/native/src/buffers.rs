//! Checks on a kernel's operands and results, after which slicing them cannot fail.

use crate::{Input, Output};
use anvl_dtype::{DType, Type};
use bytemuck::Pod;

pub type Outcome = Result<(), String>;

/// A shape's batch axes and its last `N` axes.
pub fn split_shape<const N: usize>(shape: &[usize]) -> Result<(&[usize], [usize; N]), String> {
    let (batch, last) = shape.split_last_chunk().ok_or_else(|| format!("expected at least {N} axes, not {shape:?}"))?;
    Ok((batch, *last))
}

pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &n| count.saturating_mul(n))
}

pub fn wrong_count() -> String {
    "wrong number of operands or results".to_string()
}

pub fn unsupported(dtype: DType) -> String {
    format!("no kernel for {dtype}")
}

fn check(found: &Input, dtype: DType, batch: &[usize], last: &[usize]) -> Outcome {
    if found.dtype != dtype || found.shape.split_at_checked(batch.len()) != Some((batch, last)) {
        let expected = Type::new(dtype, &[batch, last].concat());
        return Err(format!("expected {expected}, not {}", Type::new(found.dtype, found.shape)));
    }
    let aligned = found.bytes.is_empty() || found.bytes.as_ptr().addr().is_multiple_of(dtype.size());
    if !aligned || found.bytes.len() != count(found.shape).saturating_mul(dtype.size()) {
        return Err(format!("the buffer of {} is misaligned or of the wrong size", Type::new(dtype, found.shape)));
    }
    Ok(())
}

impl Input<'_> {
    pub(crate) fn require(&self, dtype: DType, batch: &[usize], last: &[usize]) -> Outcome {
        check(self, dtype, batch, last)
    }

    /// The batch member at `index`, where each has `len` elements.
    pub(crate) fn member<T: Pod>(&self, index: usize, len: usize) -> &[T] {
        let size = len * size_of::<T>();
        if size == 0 { &[] } else { bytemuck::cast_slice(&self.bytes[index * size..][..size]) }
    }
}

impl Output<'_> {
    /// To check it with what checks an operand.
    pub(crate) fn as_input(&self) -> Input<'_> {
        Input { dtype: self.dtype, shape: self.shape, bytes: self.bytes }
    }

    pub(crate) fn require(&self, dtype: DType, batch: &[usize], last: &[usize]) -> Outcome {
        check(&self.as_input(), dtype, batch, last)
    }
}

/// A kernel's only operand and only result, which are of one type.
pub fn alike<'a, 'b>(
    inputs: &'a [Input<'a>],
    outputs: &'a mut [Output<'b>],
) -> Result<(&'a Input<'a>, &'a mut Output<'b>), String> {
    let ([x], [y]) = (inputs, outputs) else { return Err(wrong_count()) };
    x.require(y.dtype, &[], y.shape)?;
    y.require(x.dtype, &[], x.shape)?;
    Ok((x, y))
}

/// An empty buffer may have any address, which `bytemuck` would refuse.
pub fn elements<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(bytes) }
}
