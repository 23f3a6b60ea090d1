// Hopper's `wgmma`, and the fence that lets it see what threads have written.
//
// A product's operands have to be final at its issue, and stay so until the wait that covers it. It can therefore be
// worked out at its issue. Its sums are held back until that wait, and each register has a placeholder meanwhile: a
// signalling NaN that names the product and the sum. A placeholder survives being copied, as a register does once the
// compiler has inlined a function, and any arithmetic spoils it. After the wait, it becomes the sum where the product
// left it, and wherever it passes through inline PTX, even an empty statement.
#pragma once

#include <cstdio>

#include "descriptor.h"
#include "matrices.h"

namespace warps::wgmma {

constexpr unsigned WARPS = 4, KEPT_PRODUCTS = 1 << 10, SERIALS = 1 << 14, MOST_SUMS = 128;
constexpr uint32_t PLACEHOLDER = 0x7fa00000;

struct Product {
    // It is the warp's nth, after so many commits.
    unsigned nth, group;
    // The sums of each lane in turn.
    std::vector<float> sums;
    std::vector<unsigned> chunks;

    unsigned sums_per_lane() const { return sums.size() / LANES; }
};

struct Queue {
    Product products[KEPT_PRODUCTS];
    // The counts of products, of commits, and of all the instructions that the warpgroup runs together.
    unsigned started, ended, commits, instructions;
    // Whether there was a `wgmma.fence` since the last wait.
    bool is_fenced;
};

// What the four warps have to agree on.
struct Issue {
    const Instruction* instruction;
    Word a, b;
};

inline Queue queues[MOST_WARPS];
inline std::vector<Issue> issues[MOST_WARPS / WARPS];
// For each thread: its last `fence.proxy.async`, and the last one that a barrier has followed.
inline Time fenced[MOST_THREADS], published[MOST_THREADS];
// For each thread, the variables that were given a placeholder.
inline std::vector<uint32_t*> holders[MOST_THREADS];

inline void reset() {
    for (Queue& it : queues) it.started = it.ended = it.commits = it.instructions = 0, it.is_fenced = false;
    for (auto& it : issues) it.clear();
    for (unsigned at = 0; at < thread_count(); at++) fenced[at] = published[at] = 0, holders[at].clear();
}

// No warp can be ahead of the others of its warpgroup when all are at a barrier.
inline void at_barrier() {
    std::copy_n(fenced, thread_count(), published);
    for (unsigned warp = 0; warp < MOST_WARPS; warp++)
        if (queues[warp].instructions != issues[warp / WARPS].size())
            fail("warp %u has left out a wgmma instruction that others of its warpgroup ran", warp);
}

inline void at_end() {
    for (const Queue& it : queues)
        if (it.ended != it.started) fail("a wgmma was never waited for");
}

// The product that a placeholder names, or null for any other value.
inline const Product* product_of(Word value) {
    if (value / MOST_SUMS / SERIALS != PLACEHOLDER / MOST_SUMS / SERIALS) return nullptr;
    const Queue& queue = queues[warp_number()];
    const Product& it = queue.products[value / MOST_SUMS % KEPT_PRODUCTS];
    const bool is_named = it.nth < queue.started && it.nth % SERIALS == value / MOST_SUMS % SERIALS;
    return is_named && value % MOST_SUMS < it.sums_per_lane() ? &it : nullptr;
}

inline bool is_running(const Product* product) { return product && product->nth >= queues[warp_number()].ended; }

// The value of a register of the running thread, once any wait has had its effect.
inline Word settled(Word value) {
    const Product* it = product_of(value);
    return it && !is_running(it) ? of_single(it->sums[thread->lane * it->sums_per_lane() + value % MOST_SUMS]) : value;
}

inline Queue& issue(const Warp& warp, Word a = 0, Word b = 0) {
    Queue& queue = queues[warp_number()];
    auto& all = issues[warp_number() / WARPS];
    if (queue.instructions == all.size()) all.push_back({&warp[0].instruction, a, b});
    const Issue& first = all[queue.instructions++];
    if (first.instruction != &warp[0].instruction) fail("another warp of the warpgroup ran another wgmma instruction");
    if (first.a != a || first.b != b)
        fail("the warps of a warpgroup disagree on descriptors: A is %#llx and %#llx, and B %#llx and %#llx",
             first.a, a, first.b, b);
    return queue;
}

inline Word uniform(const Warp& warp, unsigned operand) {
    for (unsigned lane = 1; lane < LANES; lane++)
        if (warp[lane](operand) != warp[0](operand))
            fail("the lanes of a warp disagree on operand %u of a wgmma", operand);
    return warp[0](operand);
}

inline Access chunk_at(unsigned address) {
    return {"a wgmma", Accessor(SEVERAL_LANES + warp_number()), address, 16, 16};
}

inline const uint16_t* hold_chunk(Product& product, unsigned address) {
    const Access access = chunk_at(address);
    access.read();
    for (History& byte : access) {
        if (byte.written && published[byte.writer] <= byte.written)
            access.refuse(byte, "reads a write with no fence.proxy.async between it and a barrier", byte.writer);
        byte.products++;
    }
    product.chunks.push_back(address);
    return reinterpret_cast<const uint16_t*>(shared + address);
}

inline void gather(Product& product, Descriptor descriptor, bool is_across_k, unsigned count, float (*lines)[16]) {
    for (unsigned chunk = 0; chunk < 2 * count; chunk++) {
        const unsigned line = is_across_k ? chunk / 16 * 8 : chunk / 2, k = is_across_k ? chunk % 16 : chunk % 2 * 8;
        const unsigned address = is_across_k ? descriptor.across_k(line, k) : descriptor.along_k(line, k);
        const uint16_t* eight = hold_chunk(product, address);
        for (unsigned e = 0; e < 8; e++) (is_across_k ? lines[line + e][k] : lines[line][k + e]) = half(eight[e]);
    }
}

// The N of an instruction's name, or 0 if that is not a product which is known here.
inline unsigned width(const Instruction& instruction) {
    unsigned n = 0, end = 0;
    sscanf(instruction.name.c_str(), "wgmma.mma_async.sync.aligned.m64n%uk16.f32.f16.f16%n", &n, (int*)&end);
    return end == instruction.name.size() && n % 8 == 0 && n <= 2 * MOST_SUMS ? n : 0;
}

// The operands are the sums, A, B, whether to add, the signs of A and B, and whether those in memory lie across k.
inline void multiply(const Warp& warp) {
    const unsigned n = width(warp[0].instruction), count = n / 2;
    const bool is_a_in_memory = warp[0].parts(1) == 1;
    is_a_in_memory ? warp[0].expect({count, 1, 1, 1, 1, 1, 1, 1}) : warp[0].expect({count, 4, 1, 1, 1, 1, 1});
    const Word a = is_a_in_memory ? uniform(warp, 1) : 0, b = uniform(warp, 2), adds = uniform(warp, 3);
    const float sign = int(warp[0](4)) * int(warp[0](5));
    Queue& queue = issue(warp, a, b);
    if (queue.started - queue.ended == KEPT_PRODUCTS) fail("too many wgmmas are running");

    static Product next;
    next.nth = queue.started, next.group = queue.commits, next.chunks.clear(), next.sums.resize(LANES * count);
    float rows[WARPS][16][16], columns[2 * MOST_SUMS][16];
    auto& own_rows = rows[warp_number() % WARPS];
    if (is_a_in_memory) gather(next, Descriptor(a), warp[0](6), 16 * WARPS, reinterpret_cast<float (*)[16]>(rows));
    else matrices::gather_left(warp, 1, own_rows);
    gather(next, Descriptor(b), warp[0](6 + is_a_in_memory), n, columns);

    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned e = 0; e < count; e++) {
            Word& held = warp[lane](0, e);
            const Product* earlier = product_of(held);
            if (earlier && (earlier->sums_per_lane() != count || held % MOST_SUMS != e))
                fail("a wgmma takes the sums of a running one, in another shape");
            if (!queue.is_fenced && (!earlier || !is_a_in_memory)) fail("a wgmma takes registers with no wgmma.fence");
            const float before = !adds ? 0 : earlier ? earlier->sums[lane * count + e] : single(held);
            const unsigned row = matrices::row_of_sum(lane, e), column = matrices::column_of_sum(lane, e);
            next.sums[lane * count + e] = before + sign * matrices::dot(own_rows[row], columns[column]);
            held = PLACEHOLDER + next.nth % SERIALS * MOST_SUMS + e;
        }
    }
    std::swap(next, queue.products[queue.started++ % KEPT_PRODUCTS]);
}

inline void end_products(const Warp& warp) {
    Queue& queue = issue(warp);
    for (queue.is_fenced = false; queue.ended < queue.started; queue.ended++) {
        const Product& product = queue.products[queue.ended % KEPT_PRODUCTS];
        if (product.group + warp[0](0) >= queue.commits) break;
        for (const unsigned address : product.chunks) {
            const Access access = chunk_at(address);
            access.read();
            for (History& byte : access) byte.products--;
        }
    }
}

// A variable below the call's frame belonged to a function that has returned.
inline void wait(const Step& step) {
    together<end_products>(step);
    auto& own = holders[thread_number()];
    const auto is_done = [&](uint32_t* it) { return it < step.frame || !product_of(*it = settled(*it)); };
    own.erase(std::remove_if(own.begin(), own.end(), is_done), own.end());
}

inline void fence(const Warp& warp) { issue(warp).is_fenced = true; }
inline void commit(const Warp& warp) { issue(warp).commits++; }

inline Action find(const Instruction& instruction) {
    if (kernel->arch != "sm_90a") return nullptr;
    if (instruction.name == "fence.proxy.async.shared::cta" || instruction.name == "fence.proxy.async")
        return [](const Step&) { fenced[thread_number()] = ++now; };
    if (instruction.name == "wgmma.fence.sync.aligned") return together<fence>;
    if (instruction.name == "wgmma.commit_group.sync.aligned") return together<commit>;
    if (instruction.name == "wgmma.wait_group.sync.aligned") return wait;
    return width(instruction) ? together<multiply> : nullptr;
}

}  // namespace warps::wgmma
