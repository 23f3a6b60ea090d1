// rocBLAS, forwarded to cuBLAS.
#include "../standin/rocblas.h"

#include <library_types.h>

#include <cstdio>

// cuBLAS's header too comes only with the whole library. Each enum is an int.
extern "C" {
int cublasCreate_v2(Handle*);
int cublasDestroy_v2(Handle);
int cublasSetStream_v2(Handle, void*);
int cublasSetPointerMode_v2(Handle, int);
int cublasSdot_v2(Handle, int, const float*, int, const float*, int, float*);
int cublasDdot_v2(Handle, int, const double*, int, const double*, int, double*);
int cublasSgemv_v2(Handle, int, int, int, const float*, const float*, int, const float*, int, const float*, float*, int);
int cublasSgeam(Handle, int, int, int, int, const float*, const float*, int, const float*, const float*, int, float*, int);
int cublasDgemm_v2(Handle, int, int, int, int, int, const double*, const double*, int, const double*, int, const double*, double*, int);
int cublasGemmEx(Handle, int, int, int, int, int, const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                 const void*, void*, cudaDataType, int, int, int);
}

namespace {

constexpr int COMPUTE_32F = 68, ANY_ALGORITHM = -1;

Status roc(int status) { return status ? Status::internal_error : Status::success; }
int cu(Operation operation) { return operation == Operation::transpose; }
cudaDataType cu(Datatype type) { return type == Datatype::f16 ? CUDA_R_16F : CUDA_R_32F; }

}  // namespace

Status rocblas_get_version_string(char* text, size_t room) { return snprintf(text, room, "cuBLAS behind a test library"), Status::success; }
Status rocblas_create_handle(Handle* handle) { return roc(cublasCreate_v2(handle)); }
Status rocblas_destroy_handle(Handle handle) { return roc(cublasDestroy_v2(handle)); }
Status rocblas_set_stream(Handle handle, void* stream) { return roc(cublasSetStream_v2(handle, stream)); }
Status rocblas_set_pointer_mode(Handle handle, PointerMode mode) { return roc(cublasSetPointerMode_v2(handle, mode == PointerMode::device)); }

Status rocblas_sdot(Handle handle, int n, const float* x, int incx, const float* y, int incy, float* result) {
    return roc(cublasSdot_v2(handle, n, x, incx, y, incy, result));
}

Status rocblas_ddot(Handle handle, int n, const double* x, int incx, const double* y, int incy, double* result) {
    return roc(cublasDdot_v2(handle, n, x, incx, y, incy, result));
}

Status rocblas_sgemv(Handle handle, Operation trans, int m, int n, const float* alpha, const float* a, int lda,
                     const float* x, int incx, const float* beta, float* y, int incy) {
    return roc(cublasSgemv_v2(handle, cu(trans), m, n, alpha, a, lda, x, incx, beta, y, incy));
}

Status rocblas_sgeam(Handle handle, Operation trans_a, Operation trans_b, int m, int n, const float* alpha,
                     const float* a, int lda, const float* beta, const float* b, int ldb, float* c, int ldc) {
    return roc(cublasSgeam(handle, cu(trans_a), cu(trans_b), m, n, alpha, a, lda, beta, b, ldb, c, ldc));
}

Status rocblas_dgemm(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const double* alpha,
                     const double* a, int lda, const double* b, int ldb, const double* beta, double* c, int ldc) {
    return roc(cublasDgemm_v2(handle, cu(trans_a), cu(trans_b), m, n, k, alpha, a, lda, b, ldb, beta, c, ldc));
}

// cuBLAS writes its result over C.
Status rocblas_gemm_ex(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const void* alpha,
                       const void* a, Datatype a_type, int lda, const void* b, Datatype b_type, int ldb,
                       const void* beta, const void* c, Datatype c_type, int ldc, void* d, Datatype d_type, int ldd,
                       Datatype compute_type, int, int32_t, uint32_t) {
    if (c != d || c_type != d_type || ldc != ldd || compute_type != Datatype::f32) return Status::not_implemented;
    return roc(cublasGemmEx(handle, cu(trans_a), cu(trans_b), m, n, k, alpha, a, cu(a_type), lda, b, cu(b_type), ldb, beta,
                            d, cu(d_type), ldd, COMPUTE_32F, ANY_ALGORITHM));
}
