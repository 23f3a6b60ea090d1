// Where `wgmma` finds an operand in shared memory, by the PTX ISA's "Matrix Descriptor Format" and canonical layouts.
//
// An operand has lines of 16 elements along k: the rows of A, or the columns of B. It is read in chunks of 16 bytes.
#pragma once

#include "threads.h"

namespace warps {

struct Descriptor {
    // In bytes. `width` is the swizzle's, and 16 if there is none.
    unsigned start, leading, stride, width;

    explicit Descriptor(Word bits)
        : start((bits & 0x3fff) * 16), leading((bits >> 16 & 0x3fff) * 16), stride((bits >> 32 & 0x3fff) * 16),
          width(bits >> 62 ? 256 >> (bits >> 62) : 16) {
        if (bits & 0x3fffc000c000c000) fail("the descriptor %#llx has a base offset, or reserved bits", bits);
        if (width > 16 && start % (8 * width) >= width)
            fail("the descriptor %#llx starts within its swizzle's pattern, and has no base offset", bits);
    }

    // The swizzle works on the bits of the whole address.
    unsigned swizzled(unsigned address) const { return address ^ (address >> 7 & (width / 16 - 1)) << 4; }

    // K-major: the chunk with the elements from `k` on, of one line.
    unsigned along_k(unsigned line, unsigned k) const {
        return swizzled(start + line / 8 * stride + line % 8 * width + (width == 16 ? k / 8 * leading : 2 * k));
    }

    // MN-major: the chunk with element `k` of the eight lines from `line` on.
    unsigned across_k(unsigned line, unsigned k) const {
        const unsigned to_next_lines = width == 16 ? stride : leading, to_next_eight = width == 16 ? leading : stride;
        const unsigned first = start + 2 * line / width * to_next_lines + 2 * line % width;
        return swizzled(first + k / 8 * to_next_eight + k % 8 * width);
    }
};

}  // namespace warps
