// What libgomp's plugin needs of the driver beyond cuda.cc. The card takes any code, runs none, and reads back zeroes.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "standin.h"

namespace {

constexpr int INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500, NOT_SUPPORTED = 801;
constexpr int WARP_SIZE = 10, MULTIPROCESSORS = 16, THREADS_IN_EACH = 39, REGISTERS_IN_EACH = 82;

thread_local long context;
// All the PTX that has been linked.
std::string linked;

}  // namespace

#define SUCCEEDS(name) int name() { return 0; }
#define IS_NOT_CALLED(name) int name() { return NOT_SUPPORTED; }

extern "C" {

int cuCtxSetCurrent(long);

int cuDeviceGetAttribute(int* value, int which, int device) {
    switch (which) {
    case WARP_SIZE: return *value = 32, 0;
    case MULTIPROCESSORS: return *value = 2, 0;
    case THREADS_IN_EACH: return *value = 2048, 0;
    case REGISTERS_IN_EACH: return *value = 65'536, 0;
    }
    return ((int (*)(int*, int, int))dlsym(RTLD_NEXT, "cuDeviceGetAttribute"))(value, which, device);
}

int cuCtxCreate_v2(long* made, unsigned, int device) {
    *made = context = device + 1;
    return cuCtxSetCurrent(has("shuffled") ? 2 - device : context);
}

int cuCtxGetCurrent(long* current) { return *current = context, 0; }
int cuCtxGetDevice(int* device) { return *device = context - 1, context ? 0 : INVALID_CONTEXT; }
// The options 3 and 5 are the linker's logs, which libgomp prints after a failure.
int cuLinkCreate(unsigned count, const int* options, char** values, void*) {
  for (unsigned at = 0; at < count; at++)
    if (options[at] == 3 || options[at] == 5) *values[at] = 0;
  return 0;
}
int cuLinkComplete(void*, const char** image, size_t*) { return *image = ".version", has("bad-link") * INVALID_PTX; }
int cuFuncGetAttribute(int* value, int which, void*) { return *value = which == 0 ? 1024 : 32, 0; }
int cuLinkAddData(void*, int, const char* code) { return linked += code, 0; }
// libgomp holds a variable's size to the host's. GCC declares one as `.uBITS NAME[COUNT]`.
int cuModuleGetGlobal_v2(void** at, size_t* bytes, void*, const char* name) {
    const size_t end = linked.rfind(std::string(" ") + name + "[");
    unsigned bits, count;
    if (end == linked.npos) return NOT_FOUND;
    sscanf(&linked[linked.rfind(".u", end)], ".u%u %*[^[][%u]", &bits, &count);
    *bytes = bits / 8 * count;
    return *at = malloc(*bytes), 0;
}
int cuMemGetAddressRange_v2(void** start, size_t* bytes, void* at) { return *start = at, *bytes = size_t(1) << 40, 0; }
int cuMemcpyDtoH_v2(void* to, void*, size_t bytes) { return memset(to, 0, bytes), 0; }

SUCCEEDS(cuCtxDestroy_v2) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuLaunchKernel) SUCCEEDS(cuMemcpyHtoD_v2)
SUCCEEDS(cuLinkDestroy)

IS_NOT_CALLED(cuCtxPopCurrent_v2) IS_NOT_CALLED(cuCtxPushCurrent_v2) IS_NOT_CALLED(cuEventElapsedTime)
IS_NOT_CALLED(cuEventQuery) IS_NOT_CALLED(cuEventSynchronize) IS_NOT_CALLED(cuMemAllocHost_v2) IS_NOT_CALLED(cuMemcpy)
IS_NOT_CALLED(cuModuleLoad) IS_NOT_CALLED(cuStreamAddCallback) IS_NOT_CALLED(cuStreamQuery)
IS_NOT_CALLED(cuStreamWaitEvent)
}
