use crate::{DType, Kind};
use half::{bf16, f16};

/// One element of any dtype, widened without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    /// Only for values above `i64::MAX`.
    Big(u64),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Scalar {
    pub fn from_u64(value: u64) -> Scalar {
        i64::try_from(value).map_or(Scalar::Big(value), Scalar::Int)
    }

    pub fn kind(self) -> Kind {
        match self {
            Scalar::Bool(_) => Kind::Bool,
            Scalar::Int(_) | Scalar::Big(_) => Kind::Int,
            Scalar::Float(_) => Kind::Float,
            Scalar::Complex(..) => Kind::Complex,
        }
    }

    /// Real and imaginary.
    pub fn parts(self) -> [f64; 2] {
        if let Scalar::Complex(re, im) = self { [re, im] } else { [self.as_f64(), 0.0] }
    }

    /// Of a complex number, the real part.
    pub fn as_f64(self) -> f64 {
        match self {
            Scalar::Bool(b) => f64::from(b),
            Scalar::Int(i) => i as f64,
            Scalar::Big(u) => u as f64,
            Scalar::Float(x) | Scalar::Complex(x, _) => x,
        }
    }

    /// Floats truncate and saturate, NaN giving 0.
    pub fn as_i128(self) -> i128 {
        match self {
            Scalar::Bool(b) => b.into(),
            Scalar::Int(i) => i.into(),
            Scalar::Big(u) => u.into(),
            Scalar::Float(x) | Scalar::Complex(x, _) => x as i128,
        }
    }

    /// Whether `dtype` holds this value, but for rounding or a dropped fraction.
    pub fn fits(self, dtype: DType) -> bool {
        let x = self.as_f64();
        match dtype.kind() {
            Kind::Bool => true,
            Kind::Complex => self.parts().into_iter().all(|part| Scalar::Float(part).fits(dtype.real())),
            _ if self.kind() == Kind::Complex => false,
            Kind::Int => x.is_finite() && (dtype.int_range().0..=dtype.int_range().1).contains(&self.as_i128()),
            Kind::Float => !x.is_finite() || x.abs() < dtype.overflow_threshold(),
        }
    }

    /// The bit pattern at a real `dtype`, converted as XLA would: integers wrap, floats truncate and saturate.
    pub fn to_bits(self, dtype: DType) -> u64 {
        match dtype {
            DType::Bool => u64::from(self.parts() != [0.0; 2]),
            DType::F16 => f16::from_f64(self.as_f64()).to_bits().into(),
            DType::BF16 => bf16::from_f64(self.as_f64()).to_bits().into(),
            DType::F32 => match self {
                // By way of f64 it would be rounded twice.
                Scalar::Int(i) => (i as f32).to_bits().into(),
                _ => (self.as_f64() as f32).to_bits().into(),
            },
            DType::F64 => self.as_f64().to_bits(),
            DType::C64 | DType::C128 => unreachable!("a complex number is two words"),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 | DType::U8 | DType::U16 | DType::U32 | DType::U64 => {
                let (least, greatest) = dtype.int_range();
                let whole = self.as_i128();
                let whole = match self.kind() {
                    Kind::Bool | Kind::Int => whole,
                    Kind::Float | Kind::Complex => whole.clamp(least, greatest),
                };
                whole as u64 & (u64::MAX >> (64 - 8 * dtype.size()))
            }
        }
    }

    pub fn from_bits(bits: u64, dtype: DType) -> Scalar {
        let spare = 64 - 8 * dtype.real().size();
        match dtype {
            DType::Bool => Scalar::Bool(bits != 0),
            DType::F16 => Scalar::Float(f16::from_bits(bits as u16).to_f64()),
            DType::BF16 => Scalar::Float(bf16::from_bits(bits as u16).to_f64()),
            DType::F32 => Scalar::Float(f32::from_bits(bits as u32).into()),
            DType::F64 => Scalar::Float(f64::from_bits(bits)),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => Scalar::Int((bits << spare) as i64 >> spare),
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => Scalar::from_u64(bits),
            DType::C64 | DType::C128 => unreachable!("a complex number is two words"),
        }
    }

    /// Reads one little-endian element from the start of `bytes`.
    pub fn read(bytes: &[u8], dtype: DType) -> Scalar {
        if dtype.is_complex() {
            let [re, im] = [0, dtype.size() / 2].map(|start| Scalar::read(&bytes[start..], dtype.real()).as_f64());
            return Scalar::Complex(re, im);
        }
        let mut word = [0; 8];
        word[..dtype.size()].copy_from_slice(&bytes[..dtype.size()]);
        Scalar::from_bits(u64::from_le_bytes(word), dtype)
    }

    /// Writes it at the start of `bytes`.
    #[inline]
    pub fn write(self, bytes: &mut [u8], dtype: DType) {
        let mut put = |start: usize, part: Scalar, dtype: DType| {
            bytes[start..][..dtype.size()].copy_from_slice(&part.to_bits(dtype).to_le_bytes()[..dtype.size()]);
        };
        put(0, self, dtype.real());
        if dtype.is_complex() {
            put(dtype.size() / 2, self.parts()[1].into(), dtype.real());
        }
    }

    /// As an array of `dtype` would hold it.
    pub fn at(self, dtype: DType) -> Scalar {
        if !dtype.is_complex() {
            return Scalar::from_bits(self.to_bits(dtype), dtype);
        }
        let [re, im] = self.parts().map(|part| Scalar::Float(part).at(dtype.real()).as_f64());
        Scalar::Complex(re, im)
    }
}

impl From<f64> for Scalar {
    fn from(x: f64) -> Scalar {
        Scalar::Float(x)
    }
}

impl From<i64> for Scalar {
    fn from(i: i64) -> Scalar {
        Scalar::Int(i)
    }
}

impl From<i32> for Scalar {
    fn from(i: i32) -> Scalar {
        Scalar::Int(i.into())
    }
}

impl From<usize> for Scalar {
    fn from(n: usize) -> Scalar {
        Scalar::from_u64(n as u64)
    }
}

impl From<bool> for Scalar {
    fn from(b: bool) -> Scalar {
        Scalar::Bool(b)
    }
}
