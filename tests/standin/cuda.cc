// The driver. Work is done on the host as it is enqueued, and the wait lasts for its made-up time.
//
// With EMULATES_WARPS it runs CUDA C, on the emulator in `warps/`, and of PTX only `hold` and `digest`.
#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include "standin.h"
#include "warps/image.h"
#include "warps/warps.h"

using namespace std::chrono;

Card card;

struct CUevent_st { uint64_t stamp; };
struct CUmod_st { std::string arch, source; };
struct CUfunc_st {
    std::string name;
    bool is_loaded;
    const warps::Kernel* kernel = nullptr;
    int shared_bytes = 48 << 10;
};

namespace {

constexpr uint64_t TICK = 32, LAUNCH_LATENCY = 160 * TICK, SHORTEST = 64 * TICK;
constexpr size_t FLUSH = 64 << 20, DIGEST_SUMS = 1024;

int most_shared_bytes() { return (has("ampere") ? 163 : 227) << 10; }

size_t memory() { return size_t(has("large") ? 80 : 4) << 30; }

// A card that only loads kernels refuses their data, so that a case of any size ends at once.
CUresult taking_data() { return has("loads-only") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS; }

uint64_t now, submitted, launches;
std::optional<steady_clock::time_point> busy_since;
volatile uint32_t* hold;
bool is_cold;
// The buffer that was last written to flush the cache, and whether the cache still has lines of it to write back.
CUdeviceptr flushed;
bool is_dirty;
CUresult fault = CUDA_SUCCESS;

[[noreturn]] void hang() { for (;;) pause(); }

bool is_held() { return hold && *hold == 0; }

void advance(uint64_t nanoseconds) {
    if (!busy_since) busy_since = steady_clock::now(), submitted = now;
    now += nanoseconds / TICK * TICK + (is_held() ? 0 : LAUNCH_LATENCY);
}

void run(Step step, double slowness = 1) {
    if (is_held() && ++launches > 1000) hang();
    advance(0);
    step.was_cold = is_cold;
    step.start = now;
    now += std::max<uint64_t>(SHORTEST, slowness * (step.read + step.written) / (is_cold ? (is_dirty ? 0.75 : 1) : 4)) / TICK * TICK;
    step.end = now;
    is_cold = false;
    if (card.observer) card.observer(step);
}

double slowness() {
    static std::minstd_rand random;
    const uint64_t nth = card.kernels++;
    const bool is_throttled = has("hot") || (has("power-blips") && nth % 8 == 7);
    card.megahertz = Card::TOP_MEGAHERTZ / (is_throttled ? 2 : 1);
    if (has("slow-start") && nth < 10) return 1 << (10 - nth);
    if (has("drifting")) return 1 + 0.01 * nth;
    return has("noisy") ? 0.9 + random() % 1000 * 0.0002 : is_throttled ? 2 : 1;
}

// A context is its device's ordinal plus one, and a stream is its context.
thread_local uintptr_t current;
std::mutex copying;
bool reaches[2][2];

// By its start: a block's end, and the context that it lives in, or 0 if it is locked host memory.
std::map<uintptr_t, std::pair<uintptr_t, uintptr_t>> blocks;

void* allocate(size_t bytes, uintptr_t context) {
    const auto start = uintptr_t(aligned_alloc(256, (bytes + 255) / 256 * 256));
    return blocks[start] = {start + bytes, context}, (void*)start;
}

bool lies_in(uintptr_t context, uintptr_t start, size_t bytes) {
    auto block = blocks.upper_bound(start);
    return block != blocks.begin() && start + bytes <= (--block)->second.first && block->second.second == context;
}

// Memory is reached through the default stream or another of its own context, while that is current.
bool is_at_hand(CUdeviceptr at, size_t bytes, CUstream stream) {
    return bytes == 0 || ((!stream || uintptr_t(stream) == current) && lies_in(current, at, bytes));
}

// Pageable memory is staged in the calling thread, which waits for the stream.
CUresult cross(const char* way, void* to, const void* from, const void* host, size_t bytes) {
    const std::lock_guard lock(copying);
    const bool is_pinned = lies_in(0, uintptr_t(host), bytes);
    if (!is_pinned && is_held()) hang();
    if (has("copies")) note(std::string(way) + (is_pinned ? " pinned " : " pageable ") + std::to_string(bytes));
    return memcpy(to, from, bytes), fault;
}

template <class T> T argument(void** arguments, int at) {
    T value;
    memcpy(&value, arguments[at], sizeof value);
    return value;
}

// Reading the flushed buffer cleans the cache. Any other is hashed, in a way of this driver's own.
void digest(void** arguments) {
    const auto words = argument<const uint32_t*>(arguments, 1);
    if (CUdeviceptr(words) == flushed) return void(is_dirty = false);
    for (uint32_t at = 0, count = argument<uint32_t>(arguments, 2); at < count; at++)
        argument<uint32_t*>(arguments, 0)[at % 256] += words[at] * (2 * at + 1);
}

}  // namespace

CUresult cuInit(unsigned) {
    if (has("crash-listing")) fputs("a driver's last words\n", stderr), abort();
    if (has("hang-listing")) hang();
    if (has("no-gpu")) return CUDA_ERROR_NO_DEVICE;
    if (has("mismatch")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    if (has("chatty")) printf("a driver's chatter, with no line end"), fflush(stdout);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = 13000, CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return *text = "made up", CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult status, const char** name) {
    *name = status == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int room, CUdevice) { return snprintf(name, room, "Stand-in"), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return *bytes = memory(), CUDA_SUCCESS; }
CUresult cuMemGetInfo(size_t* free, size_t* total) { return *free = *total = memory(), CUDA_SUCCESS; }

#ifndef LACKS_A_SYMBOL
CUresult cuDeviceGetCount(int* count) {
    return *count = has("twins") ? 2 : access("fallen", F_OK) != 0, CUDA_SUCCESS;
}
#endif

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = has("unknown-chip") ? 77 : has("ampere") || (has("unlike") && device == 1) ? 8 : 9;
        break;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: *value = 0xfafe; break;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: *value = has("one-chip") ? 0 : device; break;
    // These two make a ceiling of 1.28 GB/s.
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = 10'000; break;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = 512; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: *value = 65'535; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = most_shared_bytes(); break;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: *value = has("integrated"); break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = has("large") ? 50 << 20 : 0; break;
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    note("open");
    if (has("hang-opening")) hang();
    card.is_open = true;
    return *context = CUcontext(uintptr_t(device + 1)), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return fault; }
CUresult cuCtxSetCurrent(CUcontext context) { return current = uintptr_t(context), CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return *context = CUcontext(current), CUDA_SUCCESS; }
CUresult cuCtxSetLimit(CUlimit, size_t bytes) { return note("stack " + std::to_string(bytes)), fault; }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return *stream = CUstream(current), fault; }
CUresult cuStreamDestroy(CUstream) { return fault; }

CUresult cuStreamSynchronize(CUstream) {
    if (is_held()) hang();
    if (busy_since) {
        // A desktop resets a GPU that does not answer.
        if (now - submitted > 2'000'000'000) fault = CUDA_ERROR_LAUNCH_TIMEOUT;
        std::this_thread::sleep_until(*busy_since + nanoseconds(now - submitted));
    }
    busy_since.reset(), hold = nullptr, launches = 0;
    return fault;
}

CUresult cuCtxSynchronize() { return cuStreamSynchronize(nullptr); }

// All streams are one here, so each is in order with every other. A driver from before CUDA 12.5 lacks these.
#ifndef BEFORE_12_5
CUresult cuCtxRecordEvent(CUcontext, CUevent) { return fault; }
CUresult cuCtxWaitEvent(CUcontext, CUevent) { return fault; }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return fault; }
#endif

CUresult cuMemAlloc(CUdeviceptr* at, size_t bytes) { return *at = CUdeviceptr(allocate(bytes, current)), fault; }
CUresult cuMemFree(CUdeviceptr at) { return blocks.erase(at), free((void*)at), fault; }

CUresult cuPointerGetAttribute(void* ordinal, CUpointer_attribute, CUdeviceptr at) {
    return *(int*)ordinal = blocks.at(at).second - 1, fault;
}

CUresult cuMemFreeHost(void* at) { return cuMemFree(CUdeviceptr(at)); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* at, void* host, unsigned) { return *at = CUdeviceptr(host), fault; }

CUresult cuMemHostAlloc(void** at, size_t bytes, unsigned flags) {
    if (flags != CU_MEMHOSTALLOC_DEVICEMAP && taking_data()) return taking_data();
    return *at = allocate(bytes, 0), fault;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return is_at_hand(to, bytes, stream) ? cross("up", (void*)to, from, from, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return is_at_hand(from, bytes, stream) ? cross("down", to, (void*)from, to, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice, CUdevice) { return *can = !has("apart"), fault; }

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
    if (has("apart")) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    const bool did = std::exchange(reaches[current - 1][uintptr_t(peer) - 1], true);
    return did ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : fault;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext receiver, CUdeviceptr from, CUcontext sender, size_t bytes,
                           CUstream stream) {
    const bool is_sound = uintptr_t(sender) == current && is_at_hand(from, bytes, stream) && receiver != sender;
    if (!is_sound || !lies_in(uintptr_t(receiver), to, bytes)) return CUDA_ERROR_INVALID_VALUE;
    const bool is_direct = reaches[current - 1][uintptr_t(receiver) - 1];
    if (has("copies")) note("from " + std::to_string(current - 1) + (is_direct ? " directly" : " by the host"));
    return memcpy((void*)to, (void*)from, bytes - has("short-copies")), fault;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (!is_at_hand(to, bytes, stream) || !is_at_hand(from, bytes, stream)) return CUDA_ERROR_INVALID_VALUE;
    run({Step::COPY, nullptr, 0, 0, bytes, bytes});
    return memcpy((void*)to, (void*)from, bytes), fault;
}

CUresult cuMemsetD8Async(CUdeviceptr at, unsigned char value, size_t bytes, CUstream) {
    static unsigned fills;
    if (bytes >= FLUSH) {
        if (has("verbose")) note("flush");
        run({Step::FILL, nullptr, 0, 0, 0, 200'000});
        return flushed = at, is_cold = is_dirty = true, fault;
    }
    if (at == flushed && has("verbose")) note("dirty " + std::to_string(bytes));
    if (at == flushed) return is_dirty = true, fault;
    if (bytes == DIGEST_SUMS) return memset((void*)at, value, bytes), fault;
    note("clear");
    run({Step::FILL, nullptr, 0, 0, 0, bytes});
    now += fills++ % 3 == 0 ? TICK : 0;
    return memset((void*)at, value, bytes), fault;
}

CUresult cuMemsetD32Async(CUdeviceptr at, unsigned value, size_t words, CUstream stream) {
    if (taking_data()) return taking_data();
    if (!is_at_hand(at, 4 * words, stream)) return CUDA_ERROR_INVALID_VALUE;
    return std::fill_n((unsigned*)at, words, value), fault;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    if (const char* text = (const char*)image; strncmp(text, SOURCE_MARK, strlen(SOURCE_MARK)) == 0)
        return *module = new CUmod_st{{text + strlen(SOURCE_MARK), strchr(text, '\n')}, strchr(text, '\n') + 1}, fault;
    const bool is_code = memcmp(image, "\177ELF", 4) == 0 || strstr((const char*)image, ".version");
    return *module = nullptr, is_code ? fault : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CUresult cuModuleUnload(CUmodule module) { return delete module, fault; }

CUresult cuModuleGetFunction(CUfunction* function, [[maybe_unused]] CUmodule module, const char* name) {
    *function = new CUfunc_st{name, false};
#ifdef EMULATES_WARPS
    if (!module) return strcmp(name, "hold") && strcmp(name, "digest") ? CUDA_ERROR_NO_BINARY_FOR_GPU : fault;
    std::string log;
    (*function)->kernel = warps::compile(module->source, name, module->arch, log);
    if (!(*function)->kernel) return fputs(log.c_str(), stderr), CUDA_ERROR_INVALID_SOURCE;
#endif
    return fault;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > most_shared_bytes())
        return CUDA_ERROR_INVALID_VALUE;
    return function->shared_bytes = value, fault;
}

// The card knows `hold` and `digest`, and the PTX kernels of `copy`, of `scan`, and of `reduce` in f32.
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                        unsigned z, unsigned shared_bytes, CUstream, void** arguments, void**) {
    const unsigned blocks = grid_x * grid_y * grid_z, threads = x * y * z;
    if (shared_bytes > unsigned(function->shared_bytes)) return CUDA_ERROR_INVALID_VALUE;
    const std::string& name = function->name;
    // A first launch loads the kernel, which waits for all that is running.
    if (!function->is_loaded && is_held()) hang();
    function->is_loaded = true;
    if (name == "hold") return advance(0), hold = argument<uint32_t*>(arguments, 0), fault;

    if (name == "digest") return digest(arguments), fault;

    if (has("verbose")) note(name);
#ifdef EMULATES_WARPS
    warps::Launch launch = {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, arguments, {}};
    for (const auto& [start, block] : ::blocks) launch.buffers.push_back({(const char*)start, block.first - start});
    if (const std::string why = fault ? "" : warps::run(*function->kernel, launch); !why.empty())
        fprintf(stderr, "%s\n", why.c_str()), fault = CUDA_ERROR_LAUNCH_FAILED;
    return run({Step::KERNEL, name.c_str(), blocks, threads, 0, 0}), CUDA_SUCCESS;
#endif
    if (name == "copy_f32" && (has("lost") || has("falls"))) {
        if (has("falls")) std::ofstream("fallen").put('\n');
        fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        return CUDA_SUCCESS;
    }
    float *out = argument<float*>(arguments, 0), *in = argument<float*>(arguments, 1);
    const bool has_scratch = name == "reduce_f32" || name == "scan";
    const uint64_t n = argument<uint64_t>(arguments, 2 + has_scratch), bytes = n * (name == "copy_f64" ? 8 : 4);
    if (name == "reduce_f32") {
        *out = std::accumulate(in, in + n, 0.0);
        run({Step::KERNEL, name.c_str(), blocks, threads, bytes, 0}, slowness());
    } else if (name == "scan") {
        std::partial_sum((unsigned*)in, (unsigned*)in + n, (unsigned*)out);
        run({Step::KERNEL, name.c_str(), blocks, threads, bytes, bytes}, slowness());
    } else {
        const bool idles = (card.observer && has("wrong-when-profiled")) || (has("idles-once") && card.kernels == 30);
        if (!idles) memcpy(out, in, bytes);
        if (has("errs-once") && card.kernels == 30) out[n / 2] += 1;
        run({Step::KERNEL, name.c_str(), blocks, threads, bytes, bytes}, slowness());
    }
    return fault;
}

CUresult cuEventCreate(CUevent* event, unsigned) { return *event = new CUevent_st{}, fault; }
CUresult cuEventDestroy(CUevent event) { return delete event, fault; }

CUresult cuEventRecord(CUevent event, CUstream) {
    if (card.observer) note("timed under the profiler");
    advance(0);
    return event->stamp = now, fault;
}

// This function has no `_v2`, as in CUDA 12.0.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    static unsigned readings;
    const float zero_reversed_wrapped[] = {0, -0.1, 4.3e6};
    *milliseconds = (end->stamp - start->stamp) / 1e6;
    if (has("slow-clock")) *milliseconds /= 100;
    if (has("no-stamps")) *milliseconds = 0;
    if (has("bad-stamps") && ++readings % 4 == 0) *milliseconds = zero_reversed_wrapped[readings % 3];
    return fault;
}
