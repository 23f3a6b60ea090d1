// The part of rocBLAS's interface that crossflop uses, as its documentation has it. Its own header comes only
// with the whole library, which is too large to fetch for a test.
#pragma once

#include <cstddef>
#include <cstdint>

enum class Status { success, invalid_handle, not_implemented, invalid_pointer, invalid_size, memory_error, internal_error };
enum class Operation { none = 111, transpose };
enum class Datatype { f16 = 150, f32 };
enum class PointerMode { host, device };
using Handle = struct Session*;

extern "C" {
Status rocblas_get_version_string(char* text, size_t room);
Status rocblas_create_handle(Handle* handle);
Status rocblas_destroy_handle(Handle handle);
Status rocblas_set_stream(Handle handle, void* stream);
Status rocblas_set_pointer_mode(Handle handle, PointerMode mode);
Status rocblas_sdot(Handle handle, int n, const float* x, int incx, const float* y, int incy, float* result);
Status rocblas_ddot(Handle handle, int n, const double* x, int incx, const double* y, int incy, double* result);
Status rocblas_sgemv(Handle handle, Operation trans, int m, int n, const float* alpha, const float* a, int lda,
                     const float* x, int incx, const float* beta, float* y, int incy);
Status rocblas_sgeam(Handle handle, Operation trans_a, Operation trans_b, int m, int n, const float* alpha,
                     const float* a, int lda, const float* beta, const float* b, int ldb, float* c, int ldc);
Status rocblas_dgemm(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const double* alpha,
                     const double* a, int lda, const double* b, int ldb, const double* beta, double* c, int ldc);
Status rocblas_gemm_ex(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const void* alpha,
                       const void* a, Datatype a_type, int lda, const void* b, Datatype b_type, int ldb,
                       const void* beta, const void* c, Datatype c_type, int ldc, void* d, Datatype d_type, int ldd,
                       Datatype compute_type, int algorithm, int32_t solution, uint32_t flags);
}
