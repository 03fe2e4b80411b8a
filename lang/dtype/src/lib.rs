//! Element types, array types and arrays in host memory: the vocabulary that every other crate shares.

mod dtype;
mod host;
mod scalar;
mod ty;

pub use dtype::{DType, Kind};
pub use host::{AlignedBytes, HostArray, WORTH_ASKING, can_allocate};
pub use scalar::Scalar;
pub use ty::{MAX_AXES, Shape, Type, shape_text};
