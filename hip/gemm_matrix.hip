// `gemm` on the matrix units: f16, and on CDNA also f32 in full precision. It needs matrix.h, panel.h, gemm.h
// and gemm_matrix.h. The last two say where the speed comes from.

GEMM(gemm_f16, _Float16, OnMatrixUnits<F16>)
#ifdef HAS_MFMA
GEMM(gemm_f32, float, OnMatrixUnits<F32>)
#endif
