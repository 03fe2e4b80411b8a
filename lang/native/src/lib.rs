//! CPU kernels for what XLA does slowly or not at all. Safe code on slices; the runtime hands it XLA's buffers.
//!
//! Arrays are row-major, with any number of leading batch axes. A kernel's comment gives its operands and results.

mod batch;
mod buffers;
pub mod chain;
mod compress;
mod cumulate;
mod fft;
mod linalg;
pub mod math;
mod order;
mod real;
mod roll;
mod softmax;
pub mod special;
mod transpose;
mod workspace;

pub use anvl_routine::{Factorisation, Fold, Function, Kernel, Special, Tail, Triangle};
pub use batch::{sharing_cores, side_by_side, start_threads, threads_for, vectorised};
pub use compress::count_true;
pub use workspace::workspace_bytes;

use anvl_dtype::DType;

pub struct Input<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub bytes: &'a [u8],
}

/// Its bytes hold leftovers, so a kernel writes all of them.
pub struct Output<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub bytes: &'a mut [u8],
}

/// Fills `outputs`, whose shapes also choose among a kernel's forms, such as a thin or a complete QR.
/// Buffers of a number, type, size or alignment that the kernel does not take are refused.
pub fn run(kernel: Kernel, inputs: &[Input], outputs: &mut [Output]) -> Result<(), String> {
    workspace::ensure_room(kernel, inputs, outputs)?;
    match kernel {
        Kernel::Cholesky => linalg::cholesky(inputs, outputs),
        Kernel::SolveTriangular(triangle) => linalg::solve_triangular(inputs, outputs, triangle),
        Kernel::Lu => linalg::lu(inputs, outputs),
        Kernel::Qr => linalg::qr(inputs, outputs),
        Kernel::Svd => linalg::svd(inputs, outputs),
        Kernel::Eigh => linalg::eigh(inputs, outputs),
        Kernel::MatMul { transposed: [false, transposed] } if inputs.last().is_some_and(|b| b.dtype.size() == 2) => {
            linalg::matmul_in_panels(inputs, outputs, transposed)
        }
        Kernel::MatMul { transposed } => linalg::matmul(inputs, outputs, transposed),
        Kernel::Conv => linalg::conv(inputs, outputs),
        Kernel::ConvWeights => linalg::conv_weights(inputs, outputs),
        Kernel::ConvInput => linalg::conv_input(inputs, outputs),
        Kernel::Compress => compress::compress(inputs, outputs),
        Kernel::Transpose => transpose::transpose(inputs, outputs),
        Kernel::Roll => roll::roll(inputs, outputs),
        Kernel::Each(function) => math::each(inputs, outputs, function),
        Kernel::Softmax { logarithm } => softmax::softmax(inputs, outputs, logarithm),
        Kernel::Sort => order::sort(inputs, outputs),
        Kernel::Argsort => order::argsort(inputs, outputs),
        Kernel::Search { is_right } => order::search(inputs, outputs, is_right),
        Kernel::TopK => order::top_k(inputs, outputs),
        Kernel::Cumulate { fold, reverse } => cumulate::cumulate(inputs, outputs, fold, reverse),
        Kernel::Fft { inverse } => fft::fft(inputs, outputs, inverse),
        Kernel::Eig => linalg::eig(inputs, outputs),
        Kernel::Complex(factorisation) => linalg::complex(inputs, outputs, factorisation),
        Kernel::Special(function) => special::each(inputs, outputs, function),
    }
}
