// Gives each thread of a workgroup a fiber, and decides which runs next.
//
// A wavefront runs alone until all of it is at a barrier, and every other workgroup takes its
// wavefronts backwards, so a missing barrier gives a wrong answer. A lane runs alone until it needs
// the others. When none can go on, those that are least far through the program meet, which is how
// a GPU's lanes come together again after a branch.

#include "grid.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <vector>

namespace wavefront {
namespace {

constexpr unsigned MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16;

// What `__builtin_setjmp` saves. Unlike `swapcontext`, it makes no system call.
using Registers = void* [5];

struct Fiber {
    Thread thread;
    enum { READY, AT_MEETING, AT_BARRIER, ENDED } state;
    // From the outside in: each call's return address, and each loop's start and passes.
    std::vector<uintptr_t> position;
    const void* offer;
    unsigned offer_bytes;
    bool has_stack;
    Registers registers;
};

Fiber fibers[MOST_THREADS], *running;
Registers home, way_out;
Meeting meeting;
const Kernel* kernel;
void** arguments;
const Observer* observer;
const char* fault;

[[gnu::noipa]] void jump(Registers to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void leave(Registers from, Registers to) {
    if (!__builtin_setjmp(from)) jump(to);
}

void pause(decltype(Fiber::state) state) {
    running->state = state;
    leave(running->registers, home);
}

void serve() {
    for (;;) {
        kernel->body(arguments);
        pause(Fiber::ENDED);
    }
}

[[gnu::noipa]] void start() {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    context.uc_stack.ss_size = STACK_BYTES;
    mprotect(context.uc_stack.ss_sp, GUARD_BYTES, PROT_NONE);
    makecontext(&context, serve, 0);
    running->has_stack = true;
    setcontext(&context);
}

[[gnu::noipa]] void resume(Fiber& fiber) {
    running = &fiber;
    *kernel->thread = &fiber.thread;
    if (fiber.has_stack) return leave(home, fiber.registers);
    if (!__builtin_setjmp(home)) start();
}

// Without optimisation, code lies in the order of its source, and each frame links to its caller's.
void locate(const void* frame) {
    auto& position = running->position;
    position.clear();
    for (const Loop* loop = running->thread.loop; frame != running->thread.root;) {
        const auto* record = static_cast<const void* const*>(frame);
        frame = record[0];
        position.push_back(uintptr_t(record[1]));
        for (; loop && loop->frame == frame; loop = loop->outer) {
            position.push_back(loop->passes);
            position.push_back(uintptr_t(loop->start));
        }
    }
    std::reverse(position.begin(), position.end());
}

const Scheduler SCHEDULER = {
    [](const void* frame, const void* offer, unsigned bytes) -> const Meeting& {
        locate(frame);
        running->offer = offer, running->offer_bytes = bytes;
        pause(Fiber::AT_MEETING);
        return meeting;
    },
    [] { pause(Fiber::AT_BARRIER); },
    [](const char* what) { fault = what; },
};

// Whether any lanes were waiting to meet.
bool convene(Fiber* lanes, unsigned count) {
    const Fiber* last = nullptr;
    for (Fiber* it = lanes; it < lanes + count; it++)
        if (it->state == Fiber::AT_MEETING && (!last || it->position < last->position)) last = it;
    meeting.present = 0;
    for (unsigned lane = 0; lane < count; lane++) {
        Fiber& it = lanes[lane];
        if (it.state != Fiber::AT_MEETING || it.position != last->position) continue;
        memcpy(meeting.offers[lane], it.offer, it.offer_bytes);
        meeting.present |= 1ull << lane;
        it.state = Fiber::READY;
    }
    return last;
}

void run_to_barrier(Fiber* lanes, unsigned count) {
    do {
        for (Fiber* it = lanes; it < lanes + count; it++)
            if (it->state == Fiber::READY) resume(*it);
    } while (convene(lanes, count));
}

void run_workgroup(unsigned threads, bool is_backwards) {
    const unsigned size = kernel->wavefront_size, wavefronts = (threads + size - 1) / size;
    for (bool goes_on = true; goes_on;) {
        for (unsigned turn = 0; turn < wavefronts; turn++) {
            const unsigned first = (is_backwards ? wavefronts - 1 - turn : turn) * size;
            run_to_barrier(fibers + first, std::min(size, threads - first));
        }
        if (observer) observer->workgroup_rests();
        goes_on = false;
        for (Fiber* it = fibers; it < fibers + threads; it++)
            if (it->state == Fiber::AT_BARRIER) it->state = Fiber::READY, goes_on = true;
    }
}

uint64_t volume(Size size) { return uint64_t(size.x) * size.y * size.z; }

Size place(uint64_t index, Size in) {
    return {unsigned(index % in.x), unsigned(index / in.x % in.y), unsigned(index / in.x / in.y)};
}

[[gnu::noipa]] void run_workgroups(Size grid, unsigned threads) {
    for (uint64_t index = 0; index < volume(grid) && !fault; index++) {
        const Size workgroup = place(index, grid);
        for (Fiber* it = fibers; it < fibers + threads; it++)
            it->thread.workgroup = workgroup, it->state = Fiber::READY;
        if (observer) observer->workgroup_begins();
        run_workgroup(threads, (index + (observer && observer->starts_backwards)) % 2);
        if (observer) observer->workgroup_ends();
    }
}

// The threads of a launch that was stopped are in the middle of its kernel, so they start anew.
[[gnu::noipa]] void run_until_stopped(Size grid, unsigned threads) {
    if (!__builtin_setjmp(way_out)) return run_workgroups(grid, threads);
    for (Fiber& it : fibers) it.has_stack = false;
}

}  // namespace

void stop(const char* what) {
    fault = what;
    jump(way_out);
    __builtin_unreachable();
}

const char* run(const Kernel& launched, Size grid, Size block, void** values, const Observer* watching) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (volume(block) > MOST_THREADS) return "a workgroup has more than 1024 threads";
    const unsigned threads = volume(block);
    kernel = &launched, arguments = values, observer = watching, fault = nullptr;
    *kernel->scheduler = &SCHEDULER;
    for (unsigned at = 0; at < threads; at++)
        fibers[at].thread = {place(at, block), {}, block, grid, at % kernel->wavefront_size, nullptr, nullptr};
    run_until_stopped(grid, threads);
    return fault;
}

}  // namespace wavefront
