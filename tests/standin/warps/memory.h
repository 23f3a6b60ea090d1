// Shared memory, with a record of who last touched each byte, and the checks on every load and store.
//
// Two accesses race if they are by different threads, one writes, and no barrier lies between them. For lanes of one
// warp, any operation that they do together counts as a barrier. So a race shows in whichever order the warps run.
#pragma once

#include <algorithm>
#include <cstring>

#include "threads.h"

namespace warps {

// As on a real card, the system has the first KiB. A descriptor can reach 256 KiB.
constexpr unsigned FIRST_ADDRESS = 1024, ADDRESSES = 256 << 10, MOST_DECLARED_BYTES = 48 << 10;
// Bytes of this are a NaN in every type of float.
constexpr int GARBAGE = 0xff;

// A thread's number, `SEVERAL_LANES` plus a warp's number, or `SEVERAL_WARPS`.
using Accessor = uint16_t;
constexpr Accessor SEVERAL_LANES = MOST_THREADS, SEVERAL_WARPS = 2 * MOST_THREADS;

struct History {
    Time written, read;
    Accessor writer, reader;
    // The `wgmma`s that read the byte and have not been waited for, counted once for each warp.
    uint16_t products;
    // Whether `writer` has started a `cp.async` to the byte, and has not waited for it.
    bool is_awaited;
};

struct Variable {
    const char* name;
    unsigned start, bytes;
};

alignas(1024) inline char shared[ADDRESSES];
inline History histories[ADDRESSES];
// In the order of their addresses. The first is the dynamic memory.
inline std::vector<Variable> variables;

inline void reset(const Variable& variable) {
    memset(shared + variable.start, GARBAGE, variable.bytes);
    std::fill_n(histories + variable.start, variable.bytes, History{});
}

void* dynamic_memory() { return shared + FIRST_ADDRESS; }

// A variable gets the alignment that it asks for and no more, and a gap before it.
void* declared_memory(const char* name, unsigned bytes, unsigned alignment) {
    unsigned total = bytes;
    for (size_t at = 1; at < variables.size(); total += variables[at++].bytes)
        if (variables[at].name == name) return shared + variables[at].start;
    const unsigned free = variables.back().start + variables.back().bytes + 64;
    const unsigned start = (free + 2 * alignment - 1) / (2 * alignment) * (2 * alignment) + alignment;
    if (total > MOST_DECLARED_BYTES || start + bytes > ADDRESSES) fail("`%s` does not fit in shared memory", name);
    reset(variables.emplace_back(Variable{name, start, bytes}));
    return shared + start;
}

inline bool is_shared(const void* pointer) { return uintptr_t(pointer) - uintptr_t(shared) < ADDRESSES; }

unsigned shared_address(const void* pointer) {
    if (!is_shared(pointer)) fail("%p is not in shared memory", pointer);
    return static_cast<const char*>(pointer) - shared;
}

inline const Variable& variable_at(const char* access, Word address, unsigned bytes, unsigned alignment) {
    if (address % alignment) fail("%s at the shared address %#llx is not aligned to %u", access, address, alignment);
    for (const Variable& it : variables)
        if (address >= it.start && address + bytes <= it.start + it.bytes) return it;
    fail("%s of %u bytes at the shared address %#llx is outside every variable", access, bytes, address);
}

inline void check_global(const char* access, const void* pointer, unsigned bytes, unsigned alignment) {
    const char* at = static_cast<const char*>(pointer);
    if (uintptr_t(at) % alignment) fail("%s at the global address %p is not aligned to %u", access, at, alignment);
    const Buffer* nearest = nullptr;
    for (const Buffer& it : launch->buffers) {
        if (at >= it.start && at + bytes <= it.start + it.bytes) return;
        if (at >= it.start && (!nearest || it.start > nearest->start)) nearest = &it;
    }
    if (bytes == 0) return;
    if (!nearest) fail("%s at the global address %p is outside every buffer", access, at);
    fail("%s of %u bytes is outside every buffer: at byte %td of one with %zu", access, bytes, at - nearest->start,
         nearest->bytes);
}

inline unsigned warp_of(Accessor it) { return it < SEVERAL_LANES ? it / LANES : it - SEVERAL_LANES; }

// Whether an earlier access is sure to be over before one that `accessor` makes now.
inline bool is_ordered(Accessor earlier, Time then, Accessor accessor) {
    if (then < last_barrier || earlier == accessor) return true;
    return warp_of(earlier) == warp_of(accessor) && then < last_meeting[warp_of(accessor)];
}

// One access to bytes of shared memory, by a thread or by a whole warp.
struct Access {
    const char* what;
    Accessor accessor;
    unsigned address, bytes;
    const Variable& variable;

    Access(const char* what, Accessor accessor, Word address, unsigned bytes, unsigned alignment)
        : what(what), accessor(accessor), address(address), bytes(bytes),
          variable(variable_at(what, address, bytes, alignment)) {}

    History* begin() const { return histories + address; }
    History* end() const { return begin() + bytes; }

    [[noreturn]] void refuse(const History& byte, const char* why, Accessor other) const {
        const size_t offset = &byte - histories - variable.start;
        const std::string who = other == SEVERAL_WARPS ? "several warps"
                                : other >= SEVERAL_LANES ? "warp " + std::to_string(warp_of(other))
                                                         : "thread " + std::to_string(other);
        fail("%s at byte %zu of `%s` %s, by %s", what, offset, variable.name, why, who.c_str());
    }

    void check_last_write(const History& byte) const {
        if (byte.is_awaited) refuse(byte, "meets a cp.async that has not been waited for", byte.writer);
        if (!is_ordered(byte.writer, byte.written, accessor)) refuse(byte, "races with a write", byte.writer);
    }

    void read() const {
        for (History& byte : *this) {
            check_last_write(byte);
            const bool is_alone = is_ordered(byte.reader, byte.read, accessor);
            const bool is_one_warp = warp_of(byte.reader) == warp_of(accessor);
            byte.reader = is_alone ? accessor : is_one_warp ? SEVERAL_LANES + warp_of(accessor) : SEVERAL_WARPS;
            byte.read = now;
        }
    }

    void write() const {
        for (History& byte : *this) {
            check_last_write(byte);
            if (byte.products) refuse(byte, "changes what a running wgmma reads, as last read", byte.reader);
            if (!is_ordered(byte.reader, byte.read, accessor)) refuse(byte, "races with a read", byte.reader);
            byte.writer = accessor, byte.written = now;
        }
    }
};

void check_atomic(const void* at, unsigned bytes) {
    if (is_shared(at)) variable_at("an atomic", shared_address(at), bytes, bytes);
    else check_global("an atomic", at, bytes, bytes);
}

[[gnu::noinline]] inline void check_memory(const char* at, unsigned bytes, unsigned alignment, bool is_store) {
    const char* what = is_store ? "a store" : "a load";
    if (is_shared(at)) {
        const Access access(what, thread_number(), at - shared, bytes, alignment);
        return is_store ? access.write() : access.read();
    }
    if (at < kernel->start || at >= kernel->end) check_global(what, at, bytes, alignment);
}

// Most accesses are to the thread's own stack.
[[gnu::always_inline]] inline void check(const char* at, unsigned bytes, unsigned alignment, bool is_store) {
    if (thread && (at < __builtin_frame_address(0) || at > thread->root)) check_memory(at, bytes, alignment, is_store);
}

}  // namespace warps

// With `-fsanitize=kernel-address`, g++ calls these before each load and store.
#pragma GCC visibility push(default)
#define WARPS_HOOKS(BYTES)                                                                         \
    extern "C" void __asan_load##BYTES##_noabort(void* at) { warps::check((char*)at, BYTES, BYTES, false); } \
    extern "C" void __asan_store##BYTES##_noabort(void* at) { warps::check((char*)at, BYTES, BYTES, true); }
WARPS_HOOKS(1) WARPS_HOOKS(2) WARPS_HOOKS(4) WARPS_HOOKS(8) WARPS_HOOKS(16)
extern "C" void __asan_loadN_noabort(void* at, size_t bytes) { warps::check((char*)at, bytes, 1, false); }
extern "C" void __asan_storeN_noabort(void* at, size_t bytes) { warps::check((char*)at, bytes, 1, true); }
extern "C" void __asan_handle_no_return() {}
extern "C" void __asan_before_dynamic_init(const char*) {}
extern "C" void __asan_after_dynamic_init() {}
#pragma GCC visibility pop
