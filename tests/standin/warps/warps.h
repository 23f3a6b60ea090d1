// Runs CUDA C with inline PTX on the CPU, and checks it as a sanitizer would. `library.cc` says what it checks.
#pragma once

#include <string>
#include <vector>

#include "../grid.h"

#pragma GCC visibility push(default)

namespace warps {

struct Buffer {
    const char* start;
    size_t bytes;
};

struct Launch {
    wavefront::Size grid, block;
    unsigned shared_bytes;
    // `arguments[i]` points at the bytes of argument i.
    void** arguments;
    // All the global memory that there is.
    std::vector<Buffer> buffers;
    // Every other block takes its warps backwards. This says whether the first does.
    bool starts_backwards = false;
};

struct Kernel;

// Compiles with g++, for a GPU such as `sm_90a`. Gives null if that fails, and then the compiler's words in `log`.
const Kernel* compile(const std::string& source, const std::string& entry, const std::string& arch, std::string& log);

// Gives what the kernel did wrong and where, or nothing.
std::string run(const Kernel& kernel, const Launch& launch);

}  // namespace warps

#pragma GCC visibility pop
