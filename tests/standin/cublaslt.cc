// The made-up card's cuBLASLt, for f16. It has three algorithms, and its heuristic does not put the fastest first.
// Its own header comes only with the whole library, so each enum is an int here.
#include <cuda.h>

#include <cstring>

#include "standin.h"

namespace {

constexpr int NOT_SUPPORTED = 15, R_16F = 2, TRANSA = 3, MAX_WORKSPACE_BYTES = 1, REDUCTION_SCHEME_MASK = 3, REDUCE_IN_COMPUTE_TYPE = 2;

struct Attributes { uint64_t values[32]; };
struct Layout { int type; uint64_t rows, columns; int64_t pitch; };
struct Suggestion { uint64_t algorithm[8]; size_t workspace; int status; float waves; int reserved[4]; };

// An algorithm takes as long as a copy of so many bytes, within its workspace.
constexpr size_t COPIED[] = {3 << 16, 1 << 16, 2 << 16}, FASTEST = 1;

int set(Attributes* object, int attribute, const void* value, size_t bytes) {
    return memcpy(&object->values[attribute], value, bytes), 0;
}

}  // namespace

extern "C" {
int cublasLtGetProperty(int part, int* value) { return *value = part == 0 ? 13 : 7, 0; }
int cublasLtCreate(void** handle) { return *handle = nullptr, 0; }
int cublasLtDestroy(void*) { return 0; }
int cublasLtMatmulDescCreate(void** product, int, int) { return *product = new Attributes{}, 0; }
int cublasLtMatmulDescDestroy(void* product) { return delete (Attributes*)product, 0; }
int cublasLtMatmulDescSetAttribute(void* product, int which, const void* value, size_t bytes) { return set((Attributes*)product, which, value, bytes); }
int cublasLtMatmulPreferenceCreate(void** wish) { return *wish = new Attributes{}, 0; }
int cublasLtMatmulPreferenceDestroy(void* wish) { return delete (Attributes*)wish, 0; }
int cublasLtMatmulPreferenceSetAttribute(void* wish, int which, const void* value, size_t bytes) { return set((Attributes*)wish, which, value, bytes); }
int cublasLtMatrixLayoutDestroy(void* layout) { return delete (Layout*)layout, 0; }

int cublasLtMatrixLayoutCreate(void** layout, int type, uint64_t rows, uint64_t columns, int64_t pitch) {
    return *layout = new Layout{type, rows, columns, pitch}, 0;
}

int cublasLtMatmulAlgoGetHeuristic(void*, void* product, void* a, void*, void*, void*, void* wish, int, void* into, int* count) {
    const bool sums_in_f32 = ((Attributes*)wish)->values[REDUCTION_SCHEME_MASK] == REDUCE_IN_COMPUTE_TYPE;
    if (((Layout*)a)->type != R_16F || !((Attributes*)product)->values[TRANSA] || !sums_in_f32) return NOT_SUPPORTED;
    // As the real heuristic does, this one leaves the fastest out if it is offered a large workspace.
    const bool is_roomy = ((Attributes*)wish)->values[MAX_WORKSPACE_BYTES] > 32 << 20;
    *count = 0;
    for (size_t i = 0; i < 3; i++)
        if (i != FASTEST || !is_roomy) ((Suggestion*)into)[(*count)++] = {{i}, 2 * COPIED[i], 0, 1, {}};
    return 0;
}

// D = Aᵀ · B, on column-major matrices.
int cublasLtMatmul(void*, void*, const float* alpha, const _Float16* a, void* of_a, const _Float16* b, void* of_b, const float*,
                   void*, void*, _Float16* d, void* of_d, const uint64_t* algorithm, CUdeviceptr workspace, size_t, CUstream stream) {
    const Layout &left = *(Layout*)of_a, &right = *(Layout*)of_b, &out = *(Layout*)of_d;
    const bool idles = has("fastest-idles") && *algorithm == FASTEST;
    for (uint64_t j = 0; j < out.columns && !idles; j++)
        for (uint64_t i = 0; i < out.rows; i++) {
            float sum = 0;
            for (uint64_t l = 0; l < left.rows; l++) sum += float(a[l + i * left.pitch]) * float(b[l + j * right.pitch]);
            d[i + j * out.pitch] = *alpha * sum;
        }
    return cuMemcpyDtoDAsync(workspace, workspace + COPIED[*algorithm], COPIED[*algorithm], stream);
}
}
