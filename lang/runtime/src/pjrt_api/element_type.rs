//! XLA's numbers for the dtypes.

use anvl_dtype::DType;
use pjrt_sys::*;

/// A complex array is packed, so it has that of its parts.
pub(super) fn element_type(dtype: DType) -> PJRT_Buffer_Type {
    match dtype {
        DType::Bool => PJRT_Buffer_Type_PJRT_Buffer_Type_PRED,
        DType::I8 => PJRT_Buffer_Type_PJRT_Buffer_Type_S8,
        DType::I16 => PJRT_Buffer_Type_PJRT_Buffer_Type_S16,
        DType::I32 => PJRT_Buffer_Type_PJRT_Buffer_Type_S32,
        DType::I64 => PJRT_Buffer_Type_PJRT_Buffer_Type_S64,
        DType::U8 => PJRT_Buffer_Type_PJRT_Buffer_Type_U8,
        DType::U16 => PJRT_Buffer_Type_PJRT_Buffer_Type_U16,
        DType::U32 => PJRT_Buffer_Type_PJRT_Buffer_Type_U32,
        DType::U64 => PJRT_Buffer_Type_PJRT_Buffer_Type_U64,
        DType::F16 => PJRT_Buffer_Type_PJRT_Buffer_Type_F16,
        DType::BF16 => PJRT_Buffer_Type_PJRT_Buffer_Type_BF16,
        DType::F32 | DType::C64 => PJRT_Buffer_Type_PJRT_Buffer_Type_F32,
        DType::F64 | DType::C128 => PJRT_Buffer_Type_PJRT_Buffer_Type_F64,
    }
}

/// `None` for a type that XLA has and we lack.
pub(super) fn dtype_of(number: PJRT_Buffer_Type) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| element_type(dtype) == number)
}

/// HLO and the foreign function interface have PJRT's numbers, but for bf16.
pub fn dtype_of_foreign(number: u32) -> Option<DType> {
    const BF16: u32 = 16;
    if number == BF16 { Some(DType::BF16) } else { dtype_of(number).filter(|&dtype| dtype != DType::BF16) }
}
