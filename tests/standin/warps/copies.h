// `cp.async`. A copy's destination is garbage from its issue, and gets its bytes when the same thread waits for it.
#pragma once

#include "instruction.h"
#include "memory.h"

namespace warps::copies {

struct Copy {
    unsigned to, bytes, source_bytes;
    const char* from;
    // What the source had at the issue, and then zeroes.
    char data[16];
    // The thread's commits before it.
    unsigned group;
};

struct Queue {
    std::vector<Copy> running;
    unsigned commits;
};

inline Queue queues[MOST_THREADS];

inline void reset() {
    for (unsigned at = 0; at < thread_count(); at++) queues[at].running.clear(), queues[at].commits = 0;
}

inline void start(const Step& step) {
    Queue& queue = queues[thread_number()];
    const unsigned bytes = step(2), source_bytes = step.operands() > 3 ? step(3) : bytes;
    const bool is_allowed = bytes == 16 || ((bytes == 4 || bytes == 8) && step.instruction.has(".ca."));
    if (!is_allowed || source_bytes > bytes)
        fail("`%s` cannot copy %u bytes of %u", step.instruction.name.c_str(), source_bytes, bytes);
    Copy copy = {unsigned(step.address(0)), bytes, source_bytes, (const char*)step.address(1), {}, queue.commits};
    check_global("a cp.async", copy.from, source_bytes, bytes);
    const Access access("a cp.async", thread_number(), copy.to, bytes, bytes);
    access.write();
    for (History& byte : access) byte.is_awaited = true;
    memset(shared + copy.to, GARBAGE, bytes);
    if (source_bytes) memcpy(copy.data, copy.from, source_bytes);
    queue.running.push_back(copy);
}

inline void commit(const Step&) { queues[thread_number()].commits++; }

inline void wait_for_all_but(unsigned groups) {
    auto& [running, commits] = queues[thread_number()];
    auto copy = running.begin();
    for (; copy != running.end() && copy->group + groups < commits; ++copy) {
        if (copy->source_bytes && memcmp(copy->data, copy->from, copy->source_bytes))
            fail("the source of a cp.async changed before the wait for it");
        memcpy(shared + copy->to, copy->data, copy->bytes);
        for (History& byte : Access("a cp.async", thread_number(), copy->to, copy->bytes, 1))
            byte.is_awaited = false, byte.written = now;
    }
    running.erase(running.begin(), copy);
}

inline Action find(const Instruction& instruction) {
    for (const char* level : {"ca", "cg"})
        for (const char* space : {".shared.global", ".shared::cta.global"})
            for (const char* prefetch : {"", ".L2::64B", ".L2::128B", ".L2::256B"})
                if (instruction.name == std::string("cp.async.") + level + space + prefetch) return start;
    if (instruction.name == "cp.async.commit_group") return commit;
    if (instruction.name == "cp.async.wait_group") return [](const Step& step) { wait_for_all_but(step(0)); };
    if (instruction.name == "cp.async.wait_all") return [](const Step& step) { commit(step), wait_for_all_but(0); };
    return nullptr;
}

}  // namespace warps::copies
