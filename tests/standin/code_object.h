// What the made-up AMD card's hiprtc makes and its runtime loads: this, and then a shared library for the host.
#pragma once

#include <cstddef>

struct CodeObject {
    char arch[32];
    size_t library_bytes;
};

// The library has a `wavefront::Kernel` for each kernel, under its name with this in front.
#define KERNEL_PREFIX "kernel_"
