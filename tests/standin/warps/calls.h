// What a kernel on the emulated warps calls. `prelude.h` spells CUDA with these, and `library.cc` has them.
#pragma once

#include "../grid.h"

#pragma GCC visibility push(default)

namespace warps {

using Word = unsigned long long;
using wavefront::Size;

Size thread_index(), block_index(), block_size(), grid_size();

// Notes the kernel's outermost frame, and copies out one of its arguments.
void enter(const void* frame);
void read_argument(void* to, void** arguments, unsigned index, unsigned bytes);

// Counts a loop's passes, so that a lane which has gone round again waits for those that have not.
struct InLoop : wavefront::Loop {
    explicit InLoop(const void* frame);
    ~InLoop();
};

// Interprets inline PTX. Each constraint ends in a space. An output follows as its address, and an input as a `Word`.
void execute(const char* text, const char* constraints, ...);

// The address of a `__shared__` variable. Its name tells it apart by its own address.
void* declared_memory(const char* name, unsigned bytes, unsigned alignment);
void* dynamic_memory();
unsigned shared_address(const void* pointer);
void check_atomic(const void* at, unsigned bytes);

void wait_for_block();
unsigned lane(), active_lanes();
void wait_for_lanes(unsigned lanes);
unsigned ballot(unsigned lanes, bool vote);
Word shuffle(unsigned lanes, Word value, unsigned from);

}  // namespace warps

#pragma GCC visibility pop
