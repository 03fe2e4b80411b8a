use crate::DType;
use smallvec::SmallVec;
use std::fmt;

pub const MAX_AXES: usize = 32;

pub type Shape = SmallVec<[usize; 4]>;

/// The dtype and shape of an array.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: DType,
    pub shape: Shape,
}

/// The derived one would clone the shape element by element, and types are cloned at every operation.
impl Clone for Type {
    #[inline]
    fn clone(&self) -> Type {
        Type::new(self.dtype, &self.shape)
    }
}

impl Type {
    #[inline]
    pub fn new(dtype: DType, shape: &[usize]) -> Type {
        Type { dtype, shape: Shape::from_slice(shape) }
    }

    pub fn scalar(dtype: DType) -> Type {
        Type { dtype, shape: Shape::new() }
    }

    pub fn with_dtype(&self, dtype: DType) -> Type {
        Type::new(dtype, &self.shape)
    }

    /// As devices and kernels see it: a complex array is a real one with a last axis for the two parts.
    pub fn packed(&self) -> Type {
        let mut ty = self.with_dtype(self.dtype.real());
        ty.shape.extend(self.dtype.is_complex().then_some(2));
        ty
    }

    /// What each of so many devices holds when they split it along `axis`. The last parts are padded to the same length,
    /// and an array with no elements is not split.
    pub fn part(&self, axis: Option<usize>, devices: usize) -> Type {
        let mut ty = self.clone();
        if let Some(axis) = axis.filter(|_| self.count() > 0) {
            ty.shape[axis] = ty.shape[axis].div_ceil(devices);
        }
        ty
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements; saturates, so that an absurd shape can still be measured and refused.
    pub fn count(&self) -> usize {
        self.shape.iter().fold(1, |count, &n| count.saturating_mul(n))
    }

    pub fn bytes(&self) -> usize {
        self.count().saturating_mul(self.dtype.size())
    }
}

fn joined(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
}

/// A shape as the language writes it: `(2, 3)`, `(4,)`.
pub fn shape_text(shape: &[usize]) -> String {
    format!("({}{})", joined(shape), if shape.len() == 1 { "," } else { "" })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.dtype, joined(&self.shape))
    }
}
