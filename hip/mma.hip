// Adds A · B to a 64 × 64 block of C for each workgroup, `iterations` times over and at least once.
// A is one of `panels` row-major matrices of 64 × 32, and B is column-major, 32 × 64.
// It needs matrix.h.
//
// Where the speed comes from: a wavefront keeps its rows of the block, and all their factors, in
// registers. The loop holds nothing but matrix instructions, in eight chains with MFMA and four with
// WMMA, which hide each other's latency.

constexpr unsigned THREADS = 128, BLOCK = 64, DEPTH = 32;
constexpr unsigned ACROSS = BLOCK / SIDE, DOWN = ACROSS / (THREADS / LANES);

template <typename Instruction, int SCALE, typename Sum, typename T>
DEVICE void accumulate(Sum *c, const T *a, const T *b, unsigned panels, unsigned iterations) {
  using Factor = typename Instruction::Factor;
  constexpr unsigned PART = sizeof(Factor) / sizeof(T), STEPS = DEPTH / (PARTS * PART);
  const unsigned top = threadIdx.x / LANES * DOWN * SIDE, line = threadIdx.x % SIDE;
  a += (blockIdx.x % panels * BLOCK + top) * DEPTH;
  Factor rows[STEPS][DOWN], columns[STEPS][ACROSS];
#pragma unroll
  for (unsigned step = 0; step < STEPS; step++) {
    const unsigned own = line * DEPTH + (step * PARTS + own_part()) * PART;
#pragma unroll
    for (unsigned i = 0; i < DOWN; i++) rows[step][i] = load<Factor>(a + i * SIDE * DEPTH + own);
#pragma unroll
    for (unsigned j = 0; j < ACROSS; j++) columns[step][j] = load<Factor>(b + j * SIDE * DEPTH + own);
  }
  typename Instruction::Sums sums[DOWN][ACROSS] = {};
  await_loads();
#pragma unroll 1
  do {
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++)
#pragma unroll
      for (unsigned i = 0; i < DOWN; i++)
#pragma unroll
        for (unsigned j = 0; j < ACROSS; j++)
          sums[i][j] = Instruction::multiply_add(rows[step][i], columns[step][j], sums[i][j]);
  } while (--iterations > 0);
  c += (u64(blockIdx.x) * BLOCK + top) * BLOCK;
#pragma unroll
  for (unsigned i = 0; i < DOWN; i++)
#pragma unroll
    for (unsigned r = 0; r < HELD; r++)
#pragma unroll
      for (unsigned j = 0; j < ACROSS; j++)
        c[(i * SIDE + row_held(r)) * BLOCK + j * SIDE + line] = SCALE * sums[i][j][r];
}

#define KERNEL(NAME, I, SCALE)                                                                                         \
  extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                             \
      NAME(I::Sum *c, const I::Element *a, const I::Element *b, unsigned panels, unsigned iterations) {                \
    accumulate<I, SCALE>(c, a, b, panels, iterations);                                                                 \
  }

KERNEL(mma_f16, F16, 1)
KERNEL(mma_bf16, Bf16, 1)
KERNEL(mma_i8, I8, 1)
#ifdef IS_CDNA3
KERNEL(mma_tf32, Xf32, 1)
// The bias of CDNA3's fp8 is one more than that of the inputs' E4M3, so it reads each as half its value.
KERNEL(mma_fp8, Fnuz, 4)
#endif
