//! Batched linear algebra in `f32` and `f64`. A matrix that cannot be factorised gives NaN in its own results.

mod cholesky;
mod complex;
mod conv;
mod eigh;
mod lu;
mod matmul;
mod matrix;
mod panels;
mod qr;
mod svd;
mod triangular;
mod verify;

pub use complex::{complex, eig};
pub use panels::run as matmul_in_panels;

use crate::buffers::{Outcome, unsupported, wrong_count};
use crate::{Input, Output, Triangle};
use anvl_dtype::DType;

/// Rows of `name(parameter) = module::function`. Each calls the function at the dtype of the first operand.
macro_rules! kernels {
    ($($name:ident($($parameter:ident: $Type:ty)?) = $module:ident::$run:ident;)*) => {$(
        pub fn $name(inputs: &[Input], outputs: &mut [Output] $(, $parameter: $Type)?) -> Outcome {
            match inputs.first().ok_or_else(wrong_count)?.dtype {
                DType::F32 => $module::$run::<f32>(inputs, outputs $(, $parameter)?),
                DType::F64 => $module::$run::<f64>(inputs, outputs $(, $parameter)?),
                dtype => Err(unsupported(dtype)),
            }
        }
    )*};
}

kernels! {
    cholesky() = cholesky::run;
    solve_triangular(triangle: Triangle) = triangular::run;
    lu() = lu::run;
    qr() = qr::run;
    svd() = svd::run;
    eigh() = eigh::run;
    matmul(transposed: [bool; 2]) = matmul::run;
    conv() = conv::run;
    conv_weights() = conv::weights;
    conv_input() = conv::input;
}
