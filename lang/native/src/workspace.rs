//! The memory that kernels take for themselves, beside their operands and results.

use crate::buffers::count;
use crate::real::Real;
use crate::{Input, Kernel, Output};
use anvl_dtype::{DType, Type, WORTH_ASKING, can_allocate};
use faer::Par;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd_scratch};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd_scratch};

/// A close estimate of the most that `kernel` allocates at one time, given the types of its operands and results.
/// Small blocks of a fixed size are left out, and types that the kernel would refuse give any figure.
pub fn workspace_bytes(kernel: Kernel, operands: &[Type], results: &[Type]) -> usize {
    let (Some(x), Some(y)) = (operands.first(), results.first()) else { return 0 };
    if x.count() == 0 && y.count() == 0 {
        return 0;
    }
    let ([m, n], size) = (last_axes(x), x.dtype.size());
    let threads = rayon::current_num_threads;
    // Each thread works on one member of the batch at a time.
    let at_once = |axes: usize| count(&x.shape[..x.rank().saturating_sub(axes)]).min(threads());
    let is_f32 = x.dtype == DType::F32;
    match kernel {
        Kernel::Argsort => count(&[at_once(1), n, size_of::<u64>()]),
        Kernel::TopK => match last_axes(y) {
            [_, k] if n <= k.saturating_mul(32) => count(&[at_once(1), n, size_of::<u64>()]),
            // Each thread keeps 2 k keys with their indices, and all are then joined.
            [_, k] => count(&[threads(), 4, k, 2 * size]),
        },
        Kernel::Search { .. } => count(&[threads(), n, size]).min(y.bytes()),
        Kernel::Cumulate { .. } => count(&[2 * threads(), n, size_of::<u64>()]),
        Kernel::Lu => count(&[at_once(2), m, n.min(16), size]),
        Kernel::Qr => count(&[at_once(2), sum([count(&[m, n]), count(&last_axes(y)), reflectors(m, n)]), size]),
        Kernel::Eigh => count(&[at_once(2), if is_f32 { eigh::<f32>(n) } else { eigh::<f64>(n) }]),
        Kernel::Svd => {
            let u = if results.len() == 1 { 0 } else { count(&last_axes(y)) };
            count(&[at_once(2), if is_f32 { svd::<f32>(m, n, u) } else { svd::<f64>(m, n, u) }])
        }
        Kernel::MatMul { transposed: [_, true] } if last_axes(y)[0] <= 64 => {
            count(&[at_once(2), count(&last_axes(y)), size])
        }
        Kernel::Conv => operands.get(1).map_or(0, |weights| count(&[threads(), patches(weights, y), size])),
        Kernel::ConvInput => operands.get(1).map_or(0, |weights| count(&[threads(), patches(weights, x), size])),
        Kernel::ConvWeights => {
            operands.get(1).map_or(0, |output| count(&[threads(), sum([patches(y, output), y.count()]), size]))
        }
        // A plan holds twiddle factors, and for an awkward length several padded copies.
        Kernel::Fft { .. } => count(&[16, y.shape.get(1).copied().unwrap_or(0), 2 * y.dtype.size()]),
        Kernel::Eig | Kernel::Complex(_) => {
            count(&[8, x.bytes().max(y.bytes()) / count(&x.shape[..x.rank().saturating_sub(3)]).max(1)])
        }
        _ => 0,
    }
}

/// A failed allocation inside a kernel would end the process, so a large one asks for its workspace first.
pub(crate) fn ensure_room(kernel: Kernel, inputs: &[Input], outputs: &[Output]) -> Result<(), String> {
    let lengths = inputs.iter().map(|x| x.bytes.len()).chain(outputs.iter().map(|y| y.bytes.len()));
    if lengths.sum::<usize>() < WORTH_ASKING {
        return Ok(());
    }
    let operands: Vec<Type> = inputs.iter().map(|x| Type::new(x.dtype, x.shape)).collect();
    let results: Vec<Type> = outputs.iter().map(|y| Type::new(y.dtype, y.shape)).collect();
    match workspace_bytes(kernel, &operands, &results) {
        bytes if can_allocate(bytes) => Ok(()),
        bytes => Err(format!("Out of memory allocating {bytes} bytes of scratch space")),
    }
}

fn last_axes(ty: &Type) -> [usize; 2] {
    match ty.shape[..] {
        [.., rows, columns] => [rows, columns],
        _ => [1, ty.count()],
    }
}

fn sum<const N: usize>(terms: [usize; N]) -> usize {
    terms.into_iter().fold(0, usize::saturating_add)
}

/// The elements that a QR keeps for its blocks of reflectors.
fn reflectors(m: usize, n: usize) -> usize {
    count(&[recommended_block_size::<f64>(m, n), sum([m, n])])
}

/// The elements in one block of a convolution's patches.
fn patches(weights: &Type, output: &Type) -> usize {
    let after = |ty: &Type, axes: usize| count(ty.shape.get(axes..).unwrap_or_default());
    count(&[after(weights, 1), after(output, 2).min(96)])
}

/// Bytes for a scaled copy, for a second one if the vectors need straightening, and for faer.
fn eigh<T: Real>(n: usize) -> usize {
    let scratch = self_adjoint_evd_scratch::<T>(n, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    sum([count(&[2, n, n, size_of::<T>()]), scratch.size_bytes()])
}

/// Bytes for a scaled copy, for the `u` elements of the left vectors by columns, for a tall matrix's QR, and for faer.
fn svd<T: Real>(m: usize, n: usize, u: usize) -> usize {
    let (long, short) = (m.max(n), m.min(n));
    let (rows, reduction) =
        if 2 * long <= 3 * short { (long, 0) } else { (short, sum([count(&[short, short]), reflectors(long, short)])) };
    let vectors = if u == 0 { ComputeSvdVectors::No } else { ComputeSvdVectors::Thin };
    let params = SvdParams { qr_ratio_threshold: f64::INFINITY, ..<SvdParams as faer::Auto<T>>::auto() };
    let scratch = svd_scratch::<T>(rows, short, vectors, vectors, Par::Seq, params.into());
    sum([count(&[sum([count(&[m, n]), u, reduction]), size_of::<T>()]), scratch.size_bytes()])
}
