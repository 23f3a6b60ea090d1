// The launch that is running, its threads, and how the lanes of a warp meet.
#pragma once

#include <cstdint>

#include "calls.h"
#include "warps.h"

namespace warps {

constexpr unsigned LANES = 32, MOST_THREADS = 1024, MOST_WARPS = MOST_THREADS / LANES;

struct Kernel {
    void (*body)(void** arguments);
    std::string source, arch, library;
    // Where the library lies in memory.
    const char *start, *end;
};

inline const Kernel* kernel;
inline const Launch* launch;
inline wavefront::Thread* thread;
inline const wavefront::Scheduler* scheduler;

// Ends the launch, and says where the running thread is.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

inline unsigned thread_count() { return launch->block.x * launch->block.y * launch->block.z; }

inline unsigned thread_number() {
    return thread->index.x + launch->block.x * (thread->index.y + launch->block.y * thread->index.z);
}

inline unsigned warp_number() { return thread_number() / LANES; }

// A count that goes up at each event which orders accesses: a barrier, a meeting of a warp's lanes, and a fence.
using Time = uint32_t;
inline Time now, last_barrier, last_meeting[MOST_WARPS];

// The words that lanes brought to one operation.
struct Meeting {
    const wavefront::Meeting& all;

    unsigned present() const { return all.present; }
    Word operator[](unsigned lane) const { return *reinterpret_cast<const Word*>(all.offers[lane]); }
    // The first lane goes on first, so it can do the work of all.
    bool is_led_here() const { return thread->lane == unsigned(__builtin_ctz(present())); }
};

// `frame` is that of the function which the kernel called. All of `lanes` have to come.
inline Meeting meet(const void* frame, unsigned lanes, Word offer) {
    const Meeting meeting = {scheduler->meet(frame, &offer, sizeof offer)};
    if (lanes & ~meeting.present()) fail("the lanes %#x meet here, and %#x have to", meeting.present(), lanes);
    if (lanes && meeting.is_led_here()) last_meeting[warp_number()] = ++now;
    return meeting;
}

Size thread_index() { return thread->index; }
Size block_index() { return thread->workgroup; }
Size block_size() { return thread->workgroup_size; }
Size grid_size() { return thread->grid_size; }
unsigned lane() { return thread->lane; }

void enter(const void* frame) { thread->root = frame; }

void read_argument(void* to, void** arguments, unsigned index, unsigned bytes) {
    __builtin_memcpy(to, arguments[index], bytes);
}

InLoop::InLoop(const void* frame) : Loop{frame, __builtin_return_address(0), 0, thread->loop} { thread->loop = this; }
InLoop::~InLoop() { thread->loop = outer; }

void wait_for_block() { scheduler->wait_for_workgroup(); }
unsigned active_lanes() { return meet(__builtin_frame_address(0), 0, 0).present(); }
void wait_for_lanes(unsigned lanes) { meet(__builtin_frame_address(0), lanes, 0); }

unsigned ballot(unsigned lanes, bool vote) {
    const Meeting votes = meet(__builtin_frame_address(0), lanes, vote);
    unsigned ayes = 0;
    for (unsigned lane = 0; lane < LANES; lane++) ayes |= (lanes >> lane & 1 && votes[lane]) << lane;
    return ayes;
}

// What a lane that is not there gives is undefined, so it is a NaN.
Word shuffle(unsigned lanes, Word value, unsigned from) {
    const Meeting values = meet(__builtin_frame_address(0), lanes, value);
    return lanes >> from % LANES & 1 ? values[from % LANES] : ~0ull;
}

}  // namespace warps
