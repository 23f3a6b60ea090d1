// A made-up NVIDIA card, behind stand-ins for its driver, NVML, CUPTI and an NVTX profiler. They are
// compiled against NVIDIA's own headers, so they check crossflop's side of each interface.
//
// The card's times are worked out and not measured: memory moves 1 GB/s when cold, and 4 GB/s when warm.
#pragma once

#include <cstdint>

#include "quirks.h"

struct Step {
    enum { KERNEL, COPY, FILL } kind;
    const char* name;
    unsigned blocks, threads;
    uint64_t read, written;
    bool was_cold = false;
    uint64_t start = 0, end = 0;
};

struct Card {
    static constexpr unsigned TOP_MEGAHERTZ = 2000;
    // The clock at which the last kernel ran.
    unsigned megahertz = TOP_MEGAHERTZ;
    uint64_t kernels = 0;
    bool is_open = false;
    // Set by the profiler, for good.
    void (*observer)(const Step&) = nullptr;
};

extern Card card;
