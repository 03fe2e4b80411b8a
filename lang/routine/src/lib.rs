//! What compiled code can ask of the host. `anvl-ir` writes these calls, `anvl-runtime` receives them, and
//! `anvl-native` runs the kernels; they share these types, so that none of them depends on another for a meaning.

pub mod figures;
pub mod fits;
pub mod random;
mod spelling;

pub use spelling::{STAGED_TARGET, Spelling, TARGET};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// Passes on the token, or fails if there has been an interrupt.
    Poll,
    /// Polls, and tells how many turns of a loop are done, and of how many. Once they all are, the loop has ended.
    Progress,
    /// Either of those on one device of a set, where a call that failed would leave the others waiting for it. It gives an
    /// i32 that is 1 if the run should stop.
    Vote,
    /// Passes on the token, and sends the operands after it to the host's site of this number.
    Report {
        site: usize,
    },
    /// Gives memory as it is, for an array whose entries are each written before they are read.
    Reserve,
    /// Runs the module's host function of this number, on the operands after the token.
    Island {
        number: usize,
    },
    Kernel(Kernel),
    /// The same on one device of a set, with the token first. A failure is kept for the next vote.
    Guarded(Kernel),
    /// Does the executable's collective of this number with the other ranks.
    Exchange {
        number: usize,
    },
}

impl Routine {
    pub fn has_side_effect(self) -> bool {
        match self {
            // Or XLA would take two reservations for one.
            Routine::Poll | Routine::Progress | Routine::Report { .. } | Routine::Reserve => true,
            Routine::Vote | Routine::Exchange { .. } => true,
            Routine::Island { .. } | Routine::Kernel(_) | Routine::Guarded(_) => false,
        }
    }
}

/// A CPU kernel. Its function in `anvl-native` gives its operands and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Cholesky,
    SolveTriangular(Triangle),
    Lu,
    Qr,
    Svd,
    Eigh,
    /// Which of the two operands are stored transposed.
    MatMul {
        transposed: [bool; 2],
    },
    Conv,
    ConvWeights,
    ConvInput,
    Compress,
    Transpose,
    Roll,
    /// A function of each element.
    Each(Function),
    Softmax {
        logarithm: bool,
    },
    Sort,
    Argsort,
    Search {
        is_right: bool,
    },
    TopK,
    Cumulate {
        fold: Fold,
        reverse: bool,
    },
    Fft {
        inverse: bool,
    },
    Eig,
    /// Of complex matrices.
    Complex(Factorisation),
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factorisation {
    Cholesky,
    SolveLower,
    Lu,
    Qr,
    Svd,
    Eigh,
    Eig,
}

/// A function of f64 that StableHLO lacks. The incomplete ones are regularised, and take `x` or a probability last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    Gamma,
    BetaLn,
    /// `exp(x * x) * erfc(x)`
    Erfcx,
    ErfcInv,
    I0e,
    I1e,
    GammaInc(Tail),
    GammaIncInv(Tail),
    BetaInc(Tail),
    BetaIncInv(Tail),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tail {
    Lower,
    Upper,
}

impl Special {
    pub fn arity(self) -> usize {
        match self {
            Special::Gamma | Special::Erfcx | Special::ErfcInv | Special::I0e | Special::I1e => 1,
            Special::BetaLn | Special::GammaInc(_) | Special::GammaIncInv(_) => 2,
            Special::BetaInc(_) | Special::BetaIncInv(_) => 3,
        }
    }
}

/// How a triangular solve reads its matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Triangle {
    /// Which triangle is stored, before any transposition.
    pub lower: bool,
    pub transposed: bool,
    pub unit_diagonal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Sin,
    Cos,
    Tan,
    Cbrt,
    Sinh,
    Cosh,
    Erfc,
    ErfInv,
    /// For normal draws.
    ErfInvOfSome,
    Lgamma,
    Digamma,
    /// Of the order and the argument.
    Polygamma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
}
