use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
}

/// Ordered as promotion orders them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Int,
    Float,
    Complex,
}

use DType::*;

impl DType {
    pub const ALL: [DType; 15] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128];

    pub fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            U8 => "ui8",
            U16 => "ui16",
            U32 => "ui32",
            U64 => "ui64",
            F16 => "f16",
            BF16 => "bf16",
            F32 => "f32",
            F64 => "f64",
            C64 => "c64",
            C128 => "c128",
        }
    }

    pub fn from_name(name: &str) -> Option<DType> {
        match name {
            "u8" => Some(U8),
            "u16" => Some(U16),
            "u32" => Some(U32),
            "u64" => Some(U64),
            _ => DType::ALL.into_iter().find(|dtype| dtype.name() == name),
        }
    }

    /// Bytes for one element.
    pub fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | BF16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | C64 => 8,
            C128 => 16,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Bool => Kind::Bool,
            I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => Kind::Int,
            F16 | BF16 | F32 | F64 => Kind::Float,
            C64 | C128 => Kind::Complex,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub fn is_complex(self) -> bool {
        matches!(self, C64 | C128)
    }

    /// Float or complex.
    pub fn is_inexact(self) -> bool {
        self.kind() >= Kind::Float
    }

    /// That of the parts of a complex type. Any other is its own.
    pub fn real(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            _ => self,
        }
    }

    /// The complex type that holds a float or complex one.
    pub fn complex(self) -> DType {
        if self.real() == F64 { C128 } else { C64 }
    }

    pub fn is_int(self) -> bool {
        self.kind() == Kind::Int
    }

    pub fn is_signed_int(self) -> bool {
        match self {
            I8 | I16 | I32 | I64 => true,
            Bool | U8 | U16 | U32 | U64 | F16 | BF16 | F32 | F64 | C64 | C128 => false,
        }
    }

    pub fn is_unsigned_int(self) -> bool {
        self.is_int() && !self.is_signed_int()
    }

    pub fn int_of_size(bytes: usize, signed: bool) -> Option<DType> {
        DType::ALL.into_iter().find(|d| d.is_int() && d.size() == bytes && d.is_signed_int() == signed)
    }

    /// The least and greatest value of a bool or integer type. A float type gives those of the signed type of its size.
    pub fn int_range(self) -> (i128, i128) {
        let bits = 8 * self.real().size();
        match self {
            Bool => (0, 1),
            U8 | U16 | U32 | U64 => (0, (1 << bits) - 1),
            I8 | I16 | I32 | I64 | F16 | BF16 | F32 | F64 | C64 | C128 => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        }
    }

    /// The least magnitude that rounds to infinity in a float type.
    pub fn overflow_threshold(self) -> f64 {
        match self {
            F16 => 65520.0,
            BF16 => 2f64.powi(128) - 2f64.powi(119),
            F32 | C64 => 2f64.powi(128) - 2f64.powi(103),
            F64 | C128 | Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => f64::INFINITY,
        }
    }

    /// The gap between 1 and the next value of a float type. Bools and integers give f64's.
    pub fn epsilon(self) -> f64 {
        match self {
            F16 => 2f64.powi(-10),
            BF16 => 2f64.powi(-7),
            F32 | C64 => f32::EPSILON.into(),
            F64 | C128 | Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => f64::EPSILON,
        }
    }

    /// The type at which two arrays meet; `None` for `ui64` with a signed type.
    pub fn promote(self, other: DType) -> Option<DType> {
        if self == other {
            return Some(self);
        }
        if self.is_complex() || other.is_complex() {
            return Some(self.complex().max(other.complex()));
        }
        if self.kind() != other.kind() {
            return Some(if self.kind() > other.kind() { self } else { other });
        }
        let wider = if self.size() >= other.size() { self } else { other };
        match self.kind() {
            Kind::Bool | Kind::Complex => Some(wider),
            Kind::Float => Some(if self.size() == other.size() { F32 } else { wider }),
            Kind::Int if self.is_signed_int() == other.is_signed_int() => Some(wider),
            Kind::Int => {
                let (signed, unsigned) = if self.is_signed_int() { (self, other) } else { (other, self) };
                DType::int_of_size(signed.size().max(2 * unsigned.size()), true)
            }
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_meet_at_the_smallest_type_that_holds_both() {
        let ints = || DType::ALL.into_iter().filter(|d| d.is_int());
        let holds = |a: DType, b: DType| a.int_range().0 <= b.int_range().0 && a.int_range().1 >= b.int_range().1;
        for a in ints() {
            for b in ints() {
                let smallest = ints().filter(|&c| holds(c, a) && holds(c, b)).min_by_key(|c| c.size());
                assert_eq!(a.promote(b), smallest, "{a} with {b}");
            }
        }
    }

    #[test]
    fn floats_win_and_the_two_halves_meet_at_f32() {
        assert_eq!(I64.promote(F16), Some(F16));
        assert_eq!(F16.promote(BF16), Some(F32));
        assert_eq!(Bool.promote(U8), Some(U8));
    }
}
