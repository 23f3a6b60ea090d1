// The made-up AMD card's rocBLAS: each routine as BLAS defines it, on column-major matrices.
#include "rocblas.h"

#include <cstdio>

struct Session {
    void* stream;
    PointerMode mode;
};

namespace {

template <class T> T at(const T* matrix, Operation operation, int pitch, long row, long column) {
    return operation == Operation::none ? matrix[row + column * pitch] : matrix[column + row * pitch];
}

// Work on the null stream would not be timed, and a result on the host would make the host wait.
Status admit(Handle handle, PointerMode mode) {
    return !handle->stream ? Status::invalid_handle : handle->mode != mode ? Status::invalid_pointer : Status::success;
}

// With a factor of 0, the term is not read.
template <class T> T plus(double sum, T beta, const T& term) { return beta == 0 ? sum : sum + beta * term; }

template <class T> Status dot(Handle handle, long n, const T* x, int incx, const T* y, int incy, T* result) {
    long double sum = 0;
    for (long i = 0; i < n; i++) sum += (long double)x[i * incx] * y[i * incy];
    return *result = sum, admit(handle, PointerMode::device);
}

}  // namespace

Status rocblas_get_version_string(char* text, size_t room) { return snprintf(text, room, "4.3.0.made-up"), Status::success; }
Status rocblas_create_handle(Handle* handle) { return *handle = new Session{}, Status::success; }
Status rocblas_destroy_handle(Handle handle) { return delete handle, Status::success; }
Status rocblas_set_stream(Handle handle, void* stream) { return handle->stream = stream, Status::success; }
Status rocblas_set_pointer_mode(Handle handle, PointerMode mode) { return handle->mode = mode, Status::success; }

Status rocblas_sdot(Handle handle, int n, const float* x, int incx, const float* y, int incy, float* result) {
    return dot(handle, n, x, incx, y, incy, result);
}

Status rocblas_ddot(Handle handle, int n, const double* x, int incx, const double* y, int incy, double* result) {
    return dot(handle, n, x, incx, y, incy, result);
}

Status rocblas_sgemv(Handle handle, Operation trans, int m, int n, const float* alpha, const float* a, int lda,
                     const float* x, int incx, const float* beta, float* y, int incy) {
    const long rows = trans == Operation::none ? m : n, columns = m + n - rows;
    for (long i = 0; i < rows; i++) {
        double sum = 0;
        for (long j = 0; j < columns; j++) sum += at(a, trans, lda, i, j) * x[j * incx];
        y[i * incy] = plus(*alpha * sum, *beta, y[i * incy]);
    }
    return admit(handle, PointerMode::host);
}

Status rocblas_sgeam(Handle handle, Operation trans_a, Operation trans_b, int m, int n, const float* alpha,
                     const float* a, int lda, const float* beta, const float* b, int ldb, float* c, int ldc) {
    if ((c == a && trans_a != Operation::none) || (c == b && trans_b != Operation::none)) return Status::invalid_size;
    for (long j = 0; j < n; j++)
        for (long i = 0; i < m; i++)
            c[i + j * ldc] = plus(*alpha * at(a, trans_a, lda, i, j), *beta, at(b, trans_b, ldb, i, j));
    return admit(handle, PointerMode::host);
}

Status rocblas_dgemm(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const double* alpha,
                     const double* a, int lda, const double* b, int ldb, const double* beta, double* c, int ldc) {
    for (long j = 0; j < n; j++)
        for (long i = 0; i < m; i++) {
            double sum = 0;
            for (long l = 0; l < k; l++) sum += at(a, trans_a, lda, i, l) * at(b, trans_b, ldb, l, j);
            c[i + j * ldc] = plus(*alpha * sum, *beta, c[i + j * ldc]);
        }
    return admit(handle, PointerMode::host);
}

Status rocblas_gemm_ex(Handle handle, Operation trans_a, Operation trans_b, int m, int n, int k, const void* alpha,
                       const void* a, Datatype a_type, int lda, const void* b, Datatype b_type, int ldb,
                       const void* beta, const void* c, Datatype c_type, int ldc, void* d, Datatype d_type, int ldd,
                       Datatype compute_type, int algorithm, int32_t solution, uint32_t flags) {
    const bool sums_in_f32 = c_type == Datatype::f32 && d_type == c_type && compute_type == c_type;
    if (a_type != b_type || !sums_in_f32 || algorithm || solution || flags) return Status::not_implemented;
    const auto multiply = [&](const auto* a, const auto* b) {
        for (long j = 0; j < n; j++)
            for (long i = 0; i < m; i++) {
                double sum = 0;
                for (long l = 0; l < k; l++) sum += double(at(a, trans_a, lda, i, l)) * double(at(b, trans_b, ldb, l, j));
                ((float*)d)[i + j * ldd] = plus(*(float*)alpha * sum, *(float*)beta, ((float*)c)[i + j * ldc]);
            }
        return admit(handle, PointerMode::host);
    };
    if (a_type == Datatype::f16) return multiply((_Float16*)a, (_Float16*)b);
    return a_type == Datatype::f32 ? multiply((float*)a, (float*)b) : Status::not_implemented;
}
