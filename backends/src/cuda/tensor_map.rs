//! Describes a matrix to the copy engine (TMA) of sm_90 and later.

use std::ptr::without_provenance_mut;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{
    self, CUtensorMapDataType as DataType, CUtensorMapFloatOOBfill as Fill, CUtensorMapInterleave as Interleave,
    CUtensorMapL2promotion as Promotion, CUtensorMapSwizzle as Swizzle,
};

use crate::{Element, Error, Result, TensorMap, streams::Address};

/// The bytes of the kernel's argument for the matrix at `start`.
pub(super) fn encode(map: &TensorMap, start: Address, explain: impl Fn(DriverError) -> Error) -> Result<Vec<u8>> {
    let &TensorMap { span, element, columns, box_rows } = map;
    let (data_type, element_bytes) = match element {
        Element::F16 => (DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2),
        Element::F32 => (DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4),
        Element::F64 => (DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8),
        _ => return Err(Error::Unsupported(format!("crossflop has no tensor maps of {element}"))),
    };
    let pitch = columns * u64::from(element_bytes);
    if pitch == 0 || !pitch.is_multiple_of(16) {
        return Err(Error::Unsupported(format!("the copy engine has no rows of {pitch} bytes, only multiples of 16")));
    }
    let (sides, box_sides) = ([columns, span.bytes / pitch], [128 / element_bytes, box_rows]);
    let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
    // SAFETY: each array has an entry for both dimensions, but for the pitch, which the first has none of.
    // The matrix lies within the span, and the driver does not read it here. Every CUDA 12 driver has the symbol.
    let status = unsafe {
        sys::cuTensorMapEncodeTiled(
            &raw mut encoded,
            data_type,
            2,
            without_provenance_mut(start),
            sides.as_ptr(),
            &raw const pitch,
            box_sides.as_ptr(),
            [1, 1].as_ptr(),
            Interleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
            Promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            Fill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    };
    status.result().map(|()| bytemuck::bytes_of(&encoded.opaque).to_vec()).map_err(explain)
}
