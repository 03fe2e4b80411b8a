//! Factorisations that read one triangle have the derivative of a function of symmetric matrices. That is not theirs
//! where the other triangle says something else, so differentiating one there fails a check.

use super::{Check, Fold};
use crate::Term;
use crate::transform::Batching;
use anvl_dtype::DType;

/// The check's site, and the dtype whose rounding the two triangles may differ by. Only a derivative runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symmetry {
    pub check: Check,
    pub precision: DType,
}

impl Symmetry {
    /// The culprit is the offending row times the matrix's size, plus the column.
    pub(super) fn require(self, a: Term) {
        let [row, column] = [2, 1].map(|back| a.builder.iota(a.ty().with_dtype(DType::I64), a.rank() - back));
        a.builder.push(self.check, &[!Symmetry::differences(a, self.precision), row * a.dim(-1) + column]);
    }

    /// Whether each element is clearly not the conjugate of its mirror image.
    pub fn differences(a: Term, precision: DType) -> Term {
        // An f64 matrix may have been computed in f32, and errors of rounding grow in an inverse.
        let tolerance = precision.epsilon().sqrt().max(1e-3);
        let (a, axes) = (a.stop_gradient(), [a.rank() - 2, a.rank() - 1]);
        let sizes = a.is_finite().select(a.abs(), 0);
        // Each pair is held against its own row and column, so that a large entry elsewhere does not excuse it.
        let reach = sizes.maximum(sizes.t()).reduce_keeping(Fold::Max, &axes[1..]).sqrt();
        (a - a.h()).abs().gt(reach * reach.t() * tolerance)
    }
}

/// The matrices of a batch. Those of inactive elements, which must not fail, become the identity.
pub(super) fn active_matrices<'g>(at: &Batching<'_, 'g>) -> Term<'g> {
    let a = at.batched(0);
    at.active.map_or(a, |active| active.broadcast_leading(&a.shape()).select(a, a.eye_like()))
}
