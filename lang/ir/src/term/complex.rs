//! The parts of complex values. Each of these takes real ones too.

use super::Term;
use crate::ops::{Join, Part};

impl<'g> Term<'g> {
    pub fn is_complex(self) -> bool {
        self.dtype().is_complex()
    }

    /// Of two f32 or two f64.
    pub fn with_imag(self, imag: Term<'g>) -> Term<'g> {
        self.builder.apply(Join, &Term::aligned([self, imag]))
    }

    pub fn real(self) -> Term<'g> {
        if self.is_complex() { self.apply(Part::Real) } else { self }
    }

    pub fn imag(self) -> Term<'g> {
        if self.is_complex() { self.apply(Part::Imag) } else { self.zeros_like() }
    }

    /// Changes each part by itself.
    pub fn map_parts(self, change: impl Fn(Term<'g>) -> Term<'g>) -> Term<'g> {
        if self.is_complex() { change(self.real()).with_imag(change(self.imag())) } else { change(self) }
    }

    pub fn conj(self) -> Term<'g> {
        if self.is_complex() { self.real().with_imag(-self.imag()) } else { self }
    }

    /// The conjugate transpose of each matrix.
    pub fn h(self) -> Term<'g> {
        self.conj().t()
    }

    /// The square of the absolute value.
    pub fn abs_squared(self) -> Term<'g> {
        if self.is_complex() { self.real().square() + self.imag().square() } else { self.square() }
    }
}
