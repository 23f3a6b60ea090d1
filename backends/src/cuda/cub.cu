// CUB's routines behind one C signature. A macro asks for each part, so that they can be compiled
// side by side.
//
// With no workspace, a routine only says how many bytes of one it needs.

#define NVTX_DISABLE

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

#define ROUTINE(name, In, Out) \
  EXPORT int name(void* workspace, size_t* bytes, const In* in, Out* out, int n, cudaStream_t stream)

#ifdef WITH_REDUCE
#include <cub/device/device_reduce.cuh>

ROUTINE(crossflop_sum_f32, float, float) { return cub::DeviceReduce::Sum(workspace, *bytes, in, out, n, stream); }
ROUTINE(crossflop_sum_f64, double, double) { return cub::DeviceReduce::Sum(workspace, *bytes, in, out, n, stream); }

// CUB reports a runtime that cannot start as an invalid device. This gives the cause.
EXPORT int crossflop_start() { return cudaFree(nullptr); }
EXPORT const char* crossflop_error_text(int error) { return cudaGetErrorString(cudaError_t(error)); }
#endif

#ifdef WITH_SCAN
#include <cub/device/device_scan.cuh>

ROUTINE(crossflop_scan, unsigned, unsigned) {
  return cub::DeviceScan::InclusiveSum(workspace, *bytes, in, out, n, stream);
}
#endif

#ifdef WITH_SORT
#include <cub/device/device_radix_sort.cuh>

ROUTINE(crossflop_sort, unsigned, unsigned) {
  return cub::DeviceRadixSort::SortKeys(workspace, *bytes, in, out, n, 0, 32, stream);
}
#endif

#ifdef WITH_HISTOGRAM
#include <cub/device/device_histogram.cuh>

ROUTINE(crossflop_histogram, unsigned char, unsigned) {
  return cub::DeviceHistogram::HistogramEven(workspace, *bytes, in, out, 257, 0, 256, n, stream);
}
#endif
