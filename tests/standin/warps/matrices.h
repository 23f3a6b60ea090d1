// The instructions with which one warp moves and multiplies matrices: `ldmatrix`, `stmatrix` and `mma.sync`.
//
// A matrix is made of squares of 8 × 8. Of each, lane l has two neighbours: in row l / 4, from column l % 4 * 2.
#pragma once

#include "instruction.h"
#include "memory.h"

namespace warps::matrices {

// Lane 8 s + r gives the address of row r of square s.
template <bool IS_STORE> void transfer(const Warp& warp) {
    const Instruction& instruction = warp[0].instruction;
    const unsigned squares = instruction.has(".x4") ? 4 : instruction.has(".x2") ? 2 : 1;
    const unsigned values = IS_STORE, address = !IS_STORE;
    const bool is_transposed = instruction.has(".trans");
    warp[0].expect({IS_STORE ? 1 : squares, IS_STORE ? squares : 1});
    char* rows[LANES];
    for (unsigned lane = 0; lane < 8 * squares; lane++) {
        const char* what = IS_STORE ? "an stmatrix" : "an ldmatrix";
        const Access access(what, SEVERAL_LANES + warp_number(), uint32_t(warp[lane].address(address)), 16, 16);
        IS_STORE ? access.write() : access.read();
        for (History& byte : access) byte.writer = IS_STORE ? warp_number() * LANES + lane : byte.writer;
        rows[lane] = shared + access.address;
    }
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned square = 0; square < squares; square++) {
            Word& pair = warp[lane](values, square);
            if (!IS_STORE) pair = 0;
            for (unsigned which = 0; which < 2; which++) {
                unsigned row = lane / 4, column = lane % 4 * 2 + which;
                if (is_transposed) std::swap(row, column);
                uint16_t& element = reinterpret_cast<uint16_t*>(rows[8 * square + row])[column];
                if (IS_STORE) element = pair >> 16 * which;
                else pair |= Word(element) << 16 * which;
            }
        }
    }
}

// The 16 × 16 of A that four registers of each lane hold. Its squares go down first.
inline void gather_left(const Warp& warp, unsigned operand, float (&a)[16][16]) {
    for (unsigned lane = 0; lane < LANES; lane++)
        for (unsigned e = 0; e < 8; e++)
            a[e / 2 % 2 * 8 + lane / 4][e / 4 * 8 + lane % 4 * 2 + e % 2] =
                half(warp[lane](operand, e / 2) >> e % 2 * 16);
}

// Where a lane's sum `e` lies, among 16 rows.
inline unsigned row_of_sum(unsigned lane, unsigned e) { return e / 2 % 2 * 8 + lane / 4; }
inline unsigned column_of_sum(unsigned lane, unsigned e) { return e / 4 * 8 + lane % 4 * 2 + e % 2; }

inline float dot(const float (&row)[16], const float (&column)[16]) {
    float parts[4] = {};
    for (unsigned k = 0; k < 16; k += 4)
        for (unsigned j = 0; j < 4; j++) parts[j] += row[k + j] * column[k + j];
    return parts[0] + parts[1] + parts[2] + parts[3];
}

inline void multiply_add(const Warp& warp) {
    warp[0].expect({4, 4, 2, 4});
    float a[16][16], columns[8][16];
    gather_left(warp, 1, a);
    for (unsigned lane = 0; lane < LANES; lane++)
        for (unsigned e = 0; e < 4; e++)
            columns[lane / 4][e / 2 * 8 + lane % 4 * 2 + e % 2] = half(warp[lane](2, e / 2) >> e % 2 * 16);
    for (unsigned lane = 0; lane < LANES; lane++) {
        float sums[4];
        for (unsigned e = 0; e < 4; e++)
            sums[e] = single(warp[lane](3, e)) + dot(a[row_of_sum(lane, e)], columns[column_of_sum(lane, e)]);
        for (unsigned e = 0; e < 4; e++) warp[lane](0, e) = of_single(sums[e]);
    }
}

inline Action find(const Instruction& instruction) {
    if (instruction.name == "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32") return together<multiply_add>;
    for (const char* squares : {".x1", ".x2", ".x4"}) {
        for (const char* order : {"", ".trans"}) {
            const std::string rest = std::string("matrix.sync.aligned.m8n8") + squares + order + ".shared.b16";
            if (instruction.name == "ld" + rest) return together<transfer<false>>;
            if (instruction.name == "st" + rest && kernel->arch.rfind("sm_8", 0) != 0) return together<transfer<true>>;
        }
    }
    return nullptr;
}

}  // namespace warps::matrices
