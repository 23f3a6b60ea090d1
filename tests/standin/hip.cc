// The runtime of made-up AMD cards, one for each architecture in STANDIN_GPUS. It is compiled against HIP's own
// headers, and takes its version from its file's name.
//
// Memory is the host's. Work is really done, as it is enqueued, and its times are the host's.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <iterator>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include "quirks.h"
#include "code_object.h"
#include "grid.h"
#include "hip_api.h"

using std::string, std::to_string;
using Clock = std::chrono::steady_clock;

struct ihipStream_t { int device; };
struct ihipEvent_t { int device; Clock::time_point stamp; };
struct ihipModule_t { int device; void* library; };
struct ihipModuleSymbol_t { int device; bool is_hold; const wavefront::Kernel* kernel; };

namespace {

constexpr size_t MEMORY = size_t(8) << 30, FLUSH = 64 << 20;
// The buffer of a flush that has been written, and is still to be read.
void* flushed;
// The owners of host memory.
constexpr int PAGEABLE = -1, PINNED = -2, COHERENT = -3;

const std::vector<string> gpus = [] {
    std::istringstream names(variable("STANDIN_GPUS"));
    return std::vector<string>(std::istream_iterator<string>(names), {});
}();

thread_local int current;
std::recursive_mutex mutex;
bool reaches[8][8];
const volatile unsigned* hold;
hipError_t fault = hipSuccess;

// By its start: a block's end, and its device.
std::map<const void*, std::pair<const void*, int>> blocks;

hipError_t allocate(void** at, size_t bytes, int owner) {
    if (bytes > MEMORY || posix_memalign(at, 4096, bytes)) return hipErrorOutOfMemory;
    return blocks[*at] = {(char*)*at + bytes, owner}, fault;
}

int owner(const void* at, size_t bytes) {
    const std::lock_guard lock(mutex);
    auto block = blocks.upper_bound(at);
    return block != blocks.begin() && (char*)at + bytes <= (--block)->second.first ? block->second.second : PAGEABLE;
}

// Memory is reached through a stream of its own device, while that is current.
bool is_at_hand(const void* at, size_t bytes, hipStream_t stream) {
    return stream->device == current && (bytes == 0 || owner(at, bytes) == current);
}

bool is_held() { return hold && *hold == 0; }

hipError_t copy(void* to, const void* from, size_t bytes, const string& route) {
    const std::lock_guard lock(mutex);
    if (has("verbose")) note(route + " " + to_string(bytes));
    return memcpy(to, from, bytes), fault;
}

}  // namespace

hipError_t hipInit(unsigned) { return has("failing") ? hipErrorNotInitialized : gpus.empty() ? hipErrorNoDevice : hipSuccess; }
hipError_t hipGetDeviceCount(int* count) { return *count = gpus.size(), hipSuccess; }
hipError_t hipGetLastError() { return fault; }
const char* hipGetErrorName(hipError_t) { return "made up"; }

hipError_t hipRuntimeGetVersion(int* version) {
    Dl_info library;
    dladdr(&fault, &library);
    char* file = realpath(library.dli_fname, nullptr);
    int major = 0, minor = 0, patch = 0;
    sscanf(strrchr(file, '/'), "/libamdhip64.so.%d.%d.%d", &major, &minor, &patch);
    return free(file), *version = (major * 100 + minor) * 100'000 + patch, hipSuccess;
}

hipError_t hipGetDeviceProperties(Properties* it, int device) {
    const bool is_cdna = gpus.at(device)[3] == '9';
    *it = {};
    snprintf(it->name, sizeof it->name, "Stand-in %s", gpus[device].c_str());
    snprintf(it->gcnArchName, sizeof it->gcnArchName, "%s%s", gpus[device].c_str(), is_cdna ? ":sramecc+:xnack-" : "");
    it->totalGlobalMem = MEMORY, it->sharedMemPerBlock = 64 << 10, it->l2CacheSize = 4 << 20;
    it->maxThreadsPerBlock = 1024, it->warpSize = is_cdna ? 64 : 32;
    std::fill_n(it->maxThreadsDim, 3, 1024), std::fill_n(it->maxGridSize, 3, INT32_MAX);
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* text, int room, int device) {
    return snprintf(text, room, "FAFE:%02X:00.0", 0xC0 - device), hipSuccess;
}

hipError_t hipSetDevice(int device) { return size_t(current = device) < gpus.size() ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipDeviceCanAccessPeer(int* can, int, int) { return *can = !has("apart"), fault; }

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned) {
    if (has("apart")) return hipErrorInvalidDevice;
    return std::exchange(reaches[current][peer], true) ? hipErrorPeerAccessAlreadyEnabled : fault;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) { return *stream = new ihipStream_t{current}, fault; }
hipError_t hipStreamDestroy(hipStream_t stream) { return delete stream, fault; }
hipError_t hipDeviceSynchronize() { return is_held() ? hipErrorLaunchTimeOut : (hold = nullptr, fault); }
hipError_t hipStreamSynchronize(hipStream_t) { return is_held() ? hipErrorLaunchTimeOut : (hold = nullptr, fault); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) { return *free = *total = MEMORY, fault; }
hipError_t hipMalloc(void** at, size_t bytes) { return allocate(at, bytes, current); }
hipError_t hipFree(void* at) { return blocks.erase(at), free(at), fault; }
hipError_t hipHostFree(void* at) { return hipFree(at); }
hipError_t hipHostGetDevicePointer(void** at, void* host, unsigned) { return *at = host, fault; }

hipError_t hipHostMalloc(void** at, size_t bytes, unsigned flags) {
    return allocate(at, bytes, flags & hipHostMallocCoherent ? COHERENT : PINNED);
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    const bool is_up = kind == hipMemcpyHostToDevice, is_down = kind == hipMemcpyDeviceToHost;
    if (!(is_up || is_at_hand(from, bytes, stream)) || !(is_down || is_at_hand(to, bytes, stream))) return hipErrorInvalidValue;
    if (!is_up && !is_down) return copy(to, from, bytes, "within");
    const int host = owner(is_up ? from : to, bytes);
    if (host >= 0) return hipErrorInvalidValue;
    // Pageable memory is staged in the calling thread, which waits for the stream.
    if (host == PAGEABLE && is_held()) return hipErrorLaunchTimeOut;
    return copy(to, from, bytes, string(is_up ? "up" : "down") + (host == PAGEABLE ? " pageable" : " pinned"));
}

hipError_t hipMemcpyPeerAsync(void* to, int receiver, const void* from, int sender, size_t bytes, hipStream_t stream) {
    if (sender != current || !is_at_hand(from, bytes, stream) || owner(to, bytes) != receiver) return hipErrorInvalidValue;
    return copy(to, from, bytes, "from " + to_string(sender) + (reaches[sender][receiver] ? " directly" : " by the host"));
}

hipError_t hipMemsetD8Async(hipDeviceptr_t at, unsigned char value, size_t bytes, hipStream_t stream) {
    if (!is_at_hand(at, bytes, stream)) return hipErrorInvalidValue;
    if (bytes < FLUSH) memset(at, value, bytes);
    else if (flushed = at; has("verbose")) note("flush " + to_string(bytes));
    return fault;
}

hipError_t hipMemsetD32Async(hipDeviceptr_t at, int value, size_t words, hipStream_t stream) {
    return is_at_hand(at, 4 * words, stream) ? (std::fill_n((int*)at, words, value), fault) : hipErrorInvalidValue;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    const auto* head = (const CodeObject*)image;
    if (head->arch != gpus[current]) return hipErrorNoBinaryForGpu;
    // The file stays open, or the loader would take the next one of that name for this one.
    const int file = memfd_create("kernel", MFD_CLOEXEC);
    if (write(file, head + 1, head->library_bytes) < 0) return hipErrorOutOfMemory;
    void* library = dlopen(("/proc/self/fd/" + to_string(file)).c_str(), RTLD_NOW);
    return library ? (*module = new ihipModule_t{current, library}, fault) : hipErrorInvalidImage;
}

hipError_t hipModuleUnload(hipModule_t module) { return dlclose(module->library), delete module, fault; }

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    const auto* kernel = (wavefront::Kernel*)dlsym(module->library, (KERNEL_PREFIX + string(name)).c_str());
    if (!kernel) return hipErrorNotFound;
    return *function = new ihipModuleSymbol_t{module->device, name == string("hold"), kernel}, fault;
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t) {
    return *value = which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0, fault;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                 unsigned y, unsigned z, unsigned, hipStream_t stream, void** arguments, void**) {
    if (function->device != current || stream->device != current) return hipErrorInvalidHandle;
    if (function->is_hold) {
        memcpy(&hold, arguments[0], sizeof hold);
        return owner((void*)hold, sizeof *hold) == COHERENT ? fault : hipErrorInvalidValue;
    }
    // Emulated lanes would take minutes to read it, and nothing looks at what they make of it.
    if (void* buffer = std::exchange(flushed, nullptr); buffer && memcmp(arguments[1], &buffer, sizeof buffer) == 0) return fault;
    if (const char* why = wavefront::run(*function->kernel, {grid_x, grid_y, grid_z}, {x, y, z}, arguments)) {
        fprintf(stderr, "%s\n", why);
        fault = hipErrorLaunchFailure;
    }
    if (has("lost")) fault = hipErrorIllegalAddress;
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return *event = new ihipEvent_t{current, {}}, fault; }
hipError_t hipEventDestroy(hipEvent_t event) { return delete event, fault; }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    if (event->device != stream->device) return hipErrorInvalidHandle;
    if (has("verbose")) note(is_held() ? "stamp behind the hold" : "stamp");
    return event->stamp = Clock::now(), fault;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
    return *milliseconds = std::chrono::duration<float, std::milli>(end->stamp - start->stamp).count(), fault;
}
