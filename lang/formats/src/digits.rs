use anvl_dtype::{DType, Scalar};
use std::io::{self, Write};

/// Writes an element with the fewest digits that read back to it at `dtype`. A bool is 0 or 1.
pub(crate) fn write_number(out: &mut impl Write, element: Scalar, dtype: DType) -> io::Result<()> {
    match element {
        Scalar::Float(x) if x.is_nan() => out.write_all(b"nan"),
        Scalar::Float(x) if dtype != DType::F64 => {
            // Readers go through f64, and rounding twice can land on the neighbouring f32.
            let short = format!("{:?}", x as f32);
            let survives = short.parse::<f64>().is_ok_and(|read| read as f32 == x as f32);
            if survives { out.write_all(short.as_bytes()) } else { write!(out, "{x:?}") }
        }
        Scalar::Float(x) => write!(out, "{x:?}"),
        Scalar::Complex(..) => unreachable!("a complex number is written as its parts"),
        Scalar::Bool(_) | Scalar::Int(_) | Scalar::Big(_) => write!(out, "{}", element.as_i128()),
    }
}
