// Results in shared memory, on their way from the registers of `wgmma` to whole lines of global memory.

#pragma once

#include "hopper.cuh"

// The 16-byte parts of a row are permuted, so that neither its writers nor its readers have bank conflicts.
template <typename Element, int ROWS, int COLUMNS> struct Staging {
  Element elements[ROWS][COLUMNS];

  template <typename T> __device__ __forceinline__ T &at(unsigned row, unsigned column) {
    return *reinterpret_cast<T *>(&elements[row][column ^ row % 8 * (16 / sizeof(Element))]);
  }

  // A warp writes 16 × 16 elements of 16 bits, from the four pairs that each lane has.
  __device__ __forceinline__ void write(unsigned lane, int top, int left, const unsigned *pairs) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address(&at<Element>(top + lane % 16, left + lane / 16 * 8))), "r"(pairs[0]), "r"(pairs[1]),
                   "r"(pairs[2]), "r"(pairs[3])
                 : "memory");
  }

  __device__ __forceinline__ void write_transposed(unsigned lane, int top, int left, const unsigned *pairs) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address(&at<Element>(top + lane % 16, left + lane / 16 * 8))), "r"(pairs[0]), "r"(pairs[2]),
                   "r"(pairs[1]), "r"(pairs[3])
                 : "memory");
  }

  // THREADS threads copy so many rows and columns to a matrix, a Unit at a time.
  template <typename Unit, int THREADS>
  __device__ __forceinline__ void copy_as(Element *to, unsigned pitch, int rows, int columns, unsigned thread) {
    constexpr unsigned STEP = sizeof(Unit) / sizeof(Element), PER_ROW = COLUMNS / STEP, BATCH = 4;
    static_assert(ROWS * PER_ROW % (THREADS * BATCH) == 0, "a batch reads nothing past the end");
#pragma unroll 1
    for (int first = 0; first < rows * int(PER_ROW); first += THREADS * BATCH) {
      __builtin_assume(first % (THREADS * BATCH) == 0 && thread < THREADS);
      Unit units[BATCH];
#pragma unroll
      for (unsigned i = 0, item = first | thread; i < BATCH; i++, item += THREADS)
        units[i] = at<Unit>(item / PER_ROW, item % PER_ROW * STEP);
#pragma unroll
      for (unsigned i = 0, item = first | thread; i < BATCH; i++, item += THREADS) {
        const int row = item / PER_ROW, column = item % PER_ROW * STEP;
        // A plain assignment would be split into stores of 4 bytes.
        Unit *const there = reinterpret_cast<Unit *>(to + size_t(unsigned(row)) * pitch + column);
        if (row < rows && column < columns) __stwb(there, units[i]);
      }
    }
  }

  template <int THREADS>
  __device__ __forceinline__ void copy(Element *to, unsigned pitch, int rows, int columns, unsigned thread) {
    if (pitch * sizeof(Element) % 16 == 0) copy_as<uint4, THREADS>(to, pitch, rows, columns, thread);
    else copy_as<Element, THREADS>(to, pitch, rows, columns, thread);
  }
};
