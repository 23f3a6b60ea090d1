// HIP's runtime, forwarded to CUDA's driver. The two number their errors alike.
#include <cuda.h>

#include <cstdio>
#include <mutex>

#include "../standin/hip_api.h"

namespace {

hipError_t hip(CUresult status) { return hipError_t(status); }

// Null if the device cannot be opened.
CUcontext context(int device) {
    static std::mutex mutex;
    static CUcontext retained[64];
    const std::lock_guard lock(mutex);
    if (unsigned(device) >= 64) return nullptr;
    if (!retained[device]) cuDevicePrimaryCtxRetain(retained + device, device);
    return retained[device];
}

int attribute(int which, int device) {
    int value = 0;
    return cuDeviceGetAttribute(&value, CUdevice_attribute(which), device), value;
}

}  // namespace

hipError_t hipInit(unsigned flags) { return hip(cuInit(flags)); }
hipError_t hipRuntimeGetVersion(int* version) { return *version = 60'000'000, hipSuccess; }
hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipGetDeviceCount(int* count) { return hip(cuDeviceGetCount(count)); }

const char* hipGetErrorName(hipError_t error) {
    const char* name = nullptr;
    return cuGetErrorName(CUresult(error), &name), name;
}

hipError_t hipGetDeviceProperties(Properties* it, int device) {
    char name[200];
    if (const CUresult status = cuDeviceGetName(name, sizeof name, device)) return hip(status);
    *it = {};
    snprintf(it->name, sizeof it->name, "%s behind a test library", name);
    // The catalog gives the kernels for WMMA to any gfx11, and `prelude.h` emulates that instruction.
    snprintf(it->gcnArchName, sizeof it->gcnArchName, "gfx11_on_sm_%d%d",
             attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
             attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    it->sharedMemPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, device);
    it->maxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device);
    it->multiProcessorCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    it->l2CacheSize = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
    it->integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED, device);
    for (int k = 0; k < 3; k++) {
        it->maxThreadsDim[k] = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + k, device);
        it->maxGridSize[k] = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + k, device);
    }
    return hip(cuDeviceTotalMem(&it->totalGlobalMem, device));
}

// With its address, the device would be taken for the chip that CUDA lists, and get that one's plain model name.
hipError_t hipDeviceGetPCIBusId(char*, int, int) { return hipErrorNotSupported; }

hipError_t hipSetDevice(int device) { return context(device) ? hip(cuCtxSetCurrent(context(device))) : hipErrorInvalidDevice; }
hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) { return hip(cuDeviceCanAccessPeer(can, device, peer)); }
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) { return hip(cuCtxEnablePeerAccess(context(peer), flags)); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return hip(cuStreamCreate((CUstream*)stream, flags & hipStreamNonBlocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
}

hipError_t hipDeviceSynchronize() { return hip(cuCtxSynchronize()); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return hip(cuStreamSynchronize(CUstream(stream))); }
hipError_t hipStreamDestroy(hipStream_t stream) { return hip(cuStreamDestroy(CUstream(stream))); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) { return hip(cuMemGetInfo(free, total)); }
hipError_t hipMalloc(void** at, size_t bytes) { return hip(cuMemAlloc((CUdeviceptr*)at, bytes)); }
hipError_t hipFree(void* at) { return hip(cuMemFree(CUdeviceptr(at))); }
hipError_t hipHostFree(void* at) { return hip(cuMemFreeHost(at)); }

hipError_t hipHostMalloc(void** at, size_t bytes, unsigned flags) {
    const unsigned portable = flags & hipHostMallocPortable ? CU_MEMHOSTALLOC_PORTABLE : 0;
    return hip(cuMemHostAlloc(at, bytes, portable | (flags & hipHostMallocMapped ? CU_MEMHOSTALLOC_DEVICEMAP : 0)));
}

hipError_t hipHostGetDevicePointer(void** at, void* host, unsigned flags) {
    return hip(cuMemHostGetDevicePointer((CUdeviceptr*)at, host, flags));
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    switch (kind) {
    case hipMemcpyHostToDevice: return hip(cuMemcpyHtoDAsync(CUdeviceptr(to), from, bytes, CUstream(stream)));
    case hipMemcpyDeviceToHost: return hip(cuMemcpyDtoHAsync(to, CUdeviceptr(from), bytes, CUstream(stream)));
    case hipMemcpyDeviceToDevice: return hip(cuMemcpyDtoDAsync(CUdeviceptr(to), CUdeviceptr(from), bytes, CUstream(stream)));
    default: return hipErrorInvalidMemcpyDirection;
    }
}

hipError_t hipMemcpyPeerAsync(void* to, int receiver, const void* from, int sender, size_t bytes, hipStream_t stream) {
    return hip(cuMemcpyPeerAsync(CUdeviceptr(to), context(receiver), CUdeviceptr(from), context(sender), bytes, CUstream(stream)));
}

hipError_t hipMemsetD8Async(hipDeviceptr_t at, unsigned char value, size_t count, hipStream_t stream) {
    return hip(cuMemsetD8Async(CUdeviceptr(at), value, count, CUstream(stream)));
}

hipError_t hipMemsetD32Async(hipDeviceptr_t at, int value, size_t count, hipStream_t stream) {
    return hip(cuMemsetD32Async(CUdeviceptr(at), value, count, CUstream(stream)));
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) { return hip(cuModuleLoadData((CUmodule*)module, image)); }
hipError_t hipModuleUnload(hipModule_t module) { return hip(cuModuleUnload(CUmodule(module))); }

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    return hip(cuModuleGetFunction((CUfunction*)function, CUmodule(module), name));
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t function) {
    static_assert(int(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    static_assert(int(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    return hip(cuFuncGetAttribute(value, CUfunction_attribute(which), CUfunction(function)));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                 unsigned y, unsigned z, unsigned shared_bytes, hipStream_t stream, void** arguments,
                                 void** extra) {
    return hip(cuLaunchKernel(CUfunction(function), grid_x, grid_y, grid_z, x, y, z, shared_bytes, CUstream(stream), arguments, extra));
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return hip(cuEventCreate((CUevent*)event, CU_EVENT_DEFAULT)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return hip(cuEventRecord(CUevent(event), CUstream(stream))); }
hipError_t hipEventDestroy(hipEvent_t event) { return hip(cuEventDestroy(CUevent(event))); }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
    return hip(cuEventElapsedTime(milliseconds, CUevent(start), CUevent(end)));
}
