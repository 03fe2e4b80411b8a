//! How a module's text names a routine. Nothing else knows these names.

use crate::{Factorisation, Fold, Function, Kernel, Routine, Special, Tail, Triangle};
use std::fmt;

/// The custom-call target that serves every routine.
pub const TARGET: &str = "anvl_host";
/// The same for arrays that the host cannot read in place.
pub const STAGED_TARGET: &str = "anvl_staged";

/// Each row serves as a pattern and as a value, so a kernel without a row does not compile.
macro_rules! kernel_names {
    ($($name:literal => $Variant:ident $(($($items:tt)*))? $({$($fields:tt)*})?,)*) => {
        impl Kernel {
            /// Every kernel, with every choice of its fields.
            pub const ALL: &[Kernel] = &[$(Kernel::$Variant $(($($items)*))? $({$($fields)*})?),*];

            fn name(self) -> &'static [u8] {
                match self {
                    $(Kernel::$Variant $(($($items)*))? $({$($fields)*})? => $name,)*
                }
            }

            fn from_name(name: &[u8]) -> Option<Kernel> {
                match name {
                    $($name => Some(Kernel::$Variant $(($($items)*))? $({$($fields)*})?),)*
                    _ => None,
                }
            }
        }
    };
}

kernel_names! {
    b"cholesky" => Cholesky,
    b"lu" => Lu,
    b"qr" => Qr,
    b"svd" => Svd,
    b"eigh" => Eigh,
    b"conv" => Conv,
    b"conv_weights" => ConvWeights,
    b"conv_input" => ConvInput,
    b"compress" => Compress,
    b"transpose" => Transpose,
    b"roll" => Roll,
    b"sort" => Sort,
    b"argsort" => Argsort,
    b"search_left" => Search { is_right: false },
    b"search_right" => Search { is_right: true },
    b"top_k" => TopK,
    b"sin" => Each(Function::Sin),
    b"cos" => Each(Function::Cos),
    b"tan" => Each(Function::Tan),
    b"cbrt" => Each(Function::Cbrt),
    b"sinh" => Each(Function::Sinh),
    b"cosh" => Each(Function::Cosh),
    b"erfc" => Each(Function::Erfc),
    b"erfinv" => Each(Function::ErfInv),
    b"erfinv_of_some" => Each(Function::ErfInvOfSome),
    b"lgamma" => Each(Function::Lgamma),
    b"digamma" => Each(Function::Digamma),
    b"polygamma" => Each(Function::Polygamma),
    b"fft" => Fft { inverse: false },
    b"inverse_fft" => Fft { inverse: true },
    b"eig" => Eig,
    b"complex_cholesky" => Complex(Factorisation::Cholesky),
    b"complex_solve_lower" => Complex(Factorisation::SolveLower),
    b"complex_lu" => Complex(Factorisation::Lu),
    b"complex_qr" => Complex(Factorisation::Qr),
    b"complex_svd" => Complex(Factorisation::Svd),
    b"complex_eigh" => Complex(Factorisation::Eigh),
    b"complex_eig" => Complex(Factorisation::Eig),
    b"gamma" => Special(Special::Gamma),
    b"betaln" => Special(Special::BetaLn),
    b"erfcx" => Special(Special::Erfcx),
    b"erfcinv" => Special(Special::ErfcInv),
    b"i0e" => Special(Special::I0e),
    b"i1e" => Special(Special::I1e),
    b"gammainc" => Special(Special::GammaInc(Tail::Lower)),
    b"gammaincc" => Special(Special::GammaInc(Tail::Upper)),
    b"gammaincinv" => Special(Special::GammaIncInv(Tail::Lower)),
    b"gammainccinv" => Special(Special::GammaIncInv(Tail::Upper)),
    b"betainc" => Special(Special::BetaInc(Tail::Lower)),
    b"betaincc" => Special(Special::BetaInc(Tail::Upper)),
    b"betaincinv" => Special(Special::BetaIncInv(Tail::Lower)),
    b"betainccinv" => Special(Special::BetaIncInv(Tail::Upper)),
    b"softmax" => Softmax { logarithm: false },
    b"log_softmax" => Softmax { logarithm: true },
    b"matmul" => MatMul { transposed: [false, false] },
    b"matmul_a_transposed" => MatMul { transposed: [true, false] },
    b"matmul_b_transposed" => MatMul { transposed: [false, true] },
    b"matmul_both_transposed" => MatMul { transposed: [true, true] },
    b"solve_lower" => SolveTriangular(Triangle { lower: true, transposed: false, unit_diagonal: false }),
    b"solve_unit_lower" => SolveTriangular(Triangle { lower: true, transposed: false, unit_diagonal: true }),
    b"solve_lower_transposed" => SolveTriangular(Triangle { lower: true, transposed: true, unit_diagonal: false }),
    b"solve_unit_lower_transposed" => SolveTriangular(Triangle { lower: true, transposed: true, unit_diagonal: true }),
    b"solve_upper" => SolveTriangular(Triangle { lower: false, transposed: false, unit_diagonal: false }),
    b"solve_unit_upper" => SolveTriangular(Triangle { lower: false, transposed: false, unit_diagonal: true }),
    b"solve_upper_transposed" => SolveTriangular(Triangle { lower: false, transposed: true, unit_diagonal: false }),
    b"solve_unit_upper_transposed" => SolveTriangular(Triangle { lower: false, transposed: true, unit_diagonal: true }),
    b"cumulate_sum" => Cumulate { fold: Fold::Sum, reverse: false },
    b"cumulate_sum_reverse" => Cumulate { fold: Fold::Sum, reverse: true },
    b"cumulate_product" => Cumulate { fold: Fold::Product, reverse: false },
    b"cumulate_product_reverse" => Cumulate { fold: Fold::Product, reverse: true },
    b"cumulate_max" => Cumulate { fold: Fold::Max, reverse: false },
    b"cumulate_max_reverse" => Cumulate { fold: Fold::Max, reverse: true },
    b"cumulate_min" => Cumulate { fold: Fold::Min, reverse: false },
    b"cumulate_min_reverse" => Cumulate { fold: Fold::Min, reverse: true },
}

/// The two attributes of a call to [`TARGET`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling<'a> {
    /// Bytes, so that a call in a hot loop does not check them for UTF-8.
    pub routine: &'a [u8],
    /// The number of a report, an island or an exchange; 1 for a guarded kernel; else zero.
    pub site: i64,
}

/// As an MLIR dictionary.
impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{routine = \"{}\", site = {} : i64}}", self.routine.escape_ascii(), self.site)
    }
}

impl Routine {
    pub fn spelling(self) -> Spelling<'static> {
        match self {
            Routine::Poll => Spelling { routine: b"poll", site: 0 },
            Routine::Progress => Spelling { routine: b"progress", site: 0 },
            Routine::Reserve => Spelling { routine: b"reserve", site: 0 },
            Routine::Report { site } => Spelling { routine: b"report", site: site as i64 },
            Routine::Island { number } => Spelling { routine: b"island", site: number as i64 },
            Routine::Kernel(kernel) => Spelling { routine: kernel.name(), site: 0 },
            Routine::Guarded(kernel) => Spelling { routine: kernel.name(), site: 1 },
            Routine::Vote => Spelling { routine: b"vote", site: 0 },
            Routine::Exchange { number } => Spelling { routine: b"exchange", site: number as i64 },
        }
    }

    #[inline]
    pub fn from_spelling(spelling: Spelling) -> Option<Routine> {
        match spelling.routine {
            b"poll" => Some(Routine::Poll),
            b"progress" => Some(Routine::Progress),
            b"reserve" => Some(Routine::Reserve),
            b"report" => Some(Routine::Report { site: spelling.site.try_into().ok()? }),
            b"island" => Some(Routine::Island { number: spelling.site.try_into().ok()? }),
            b"vote" => Some(Routine::Vote),
            b"exchange" => Some(Routine::Exchange { number: spelling.site.try_into().ok()? }),
            name => Kernel::from_name(name).map(if spelling.site == 0 { Routine::Kernel } else { Routine::Guarded }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_routine_is_read_back_as_it_was_written() {
        let others = [
            Routine::Poll,
            Routine::Progress,
            Routine::Reserve,
            Routine::Report { site: 0 },
            Routine::Report { site: 70_000 },
            Routine::Island { number: 3 },
            Routine::Vote,
            Routine::Guarded(Kernel::Lu),
            Routine::Exchange { number: 2 },
        ];
        for routine in Kernel::ALL.iter().copied().map(Routine::Kernel).chain(others) {
            assert_eq!(Routine::from_spelling(routine.spelling()), Some(routine));
        }
    }

    #[test]
    fn what_no_routine_spells_is_refused() {
        for (routine, site) in [("", 0), ("cumulate", 0), ("report", -1)] {
            assert_eq!(Routine::from_spelling(Spelling { routine: routine.as_bytes(), site }), None);
        }
    }
}
