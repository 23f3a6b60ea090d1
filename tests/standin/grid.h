// Runs a HIP kernel's grid on the CPU. `wavefront.h` is the kernel's side of this, and `grid.cc` the host's.
#pragma once

namespace wavefront {

struct Size {
    unsigned x, y, z;
};

// A `for` statement that a thread is inside.
struct Loop {
    const void *frame, *start;
    unsigned long passes;
    Loop* outer;
};

// What a kernel can see of the thread that is running.
struct Thread {
    Size index, workgroup, workgroup_size, grid_size;
    unsigned lane;
    // The innermost loop, and the outermost frame.
    Loop* loop;
    const void* root;
};

// What the lanes that reached an operation together brought to it. It lasts until they next wait.
struct Meeting {
    static constexpr unsigned MOST_BYTES = 128;
    unsigned long long present;
    alignas(16) char offers[64][MOST_BYTES];
};

struct Scheduler {
    // `frame` is the caller's.
    const Meeting& (*meet)(const void* frame, const void* offer, unsigned bytes);
    void (*wait_for_workgroup)();
    // Notes what the kernel did wrong, and returns.
    void (*fail)(const char* fault);
};

struct Kernel {
    void (*body)(void** arguments);
    unsigned wavefront_size;
    // The library's own variables, which `run` sets.
    Thread** thread;
    const Scheduler** scheduler;
    unsigned parameters;
    const unsigned *sizes, *alignments;
};

// What a checker of kernels is told, while no thread runs.
struct Observer {
    void (*workgroup_begins)();
    // Every thread is at a barrier, or has ended.
    void (*workgroup_rests)();
    void (*workgroup_ends)();
    // Whether the first workgroup takes its wavefronts backwards, and the second forwards.
    bool starts_backwards;
};

// Runs one workgroup after another. `arguments[i]` points at the bytes of argument i, with any
// alignment. Gives null, or what the kernel did wrong.
const char* run(const Kernel& kernel, Size grid, Size block, void** arguments, const Observer* observer = nullptr);

// Ends the launch at once, from a thread or from the observer. `run` gives the fault.
[[noreturn]] void stop(const char* fault);

}  // namespace wavefront
