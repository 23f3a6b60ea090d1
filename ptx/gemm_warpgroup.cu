// C = A · B on Hopper's matrix units, for square, row-major matrices: A and B in f16, C in f32.
// `ptx/generate` makes gemm_warpgroup.ptx from this file, for sm_90a in PTX 8.0.
//
// Where the speed comes from:
// - One thread has the copy engine (TMA) fill a ring of slices, and two warpgroups do nothing but
//   multiply them with `wgmma`. The engine pads the edges with zeroes, and clips what it stores.
// - Two blocks form a cluster, one above the other. Each fetches half of their B for both.
// - A block stays on its multiprocessor and takes tile after tile, so the ring never runs dry.
// - Most of a finished tile moves to spare registers, and leaves while the next is multiplied.

constexpr int HEIGHT = 128, WIDTH = 256, DEPTH = 64, STAGES = 4, PAIR = 2;
// The clusters go down so many rows before they move across, so that those at work share A and B in the L2.
constexpr int BAND = 8;
constexpr int CONSUMERS = HEIGHT / 64, THREADS = 128 * (CONSUMERS + 1);
// The engine's swizzle takes rows of 128 bytes. So B comes in panels, and a warp's 16 rows of C leave in pieces.
constexpr int PANELS = WIDTH / 64, PIECES = WIDTH / 32;
// The pieces that wait in registers.
constexpr int HELD = 5;

struct alignas(64) TensorMap {
  char opaque[128];
};

struct Shared {
  struct {
    unsigned short a[HEIGHT][DEPTH], b[PANELS][DEPTH][64];
  } stages[STAGES];
  float2 pieces[4 * CONSUMERS][2][16][16];
  unsigned long long filled[STAGES], emptied[STAGES];
};
static_assert(sizeof(Shared) == 229440, "the launch asks for this much");

__device__ __forceinline__ unsigned address(const void *shared) { return __cvta_generic_to_shared(shared); }

__device__ __forceinline__ void await(unsigned long long &barrier, unsigned parity) {
  asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }"
               :
               : "r"(address(&barrier)), "r"(parity)
               : "memory");
}

__device__ __forceinline__ void meet_the_pair() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" : : : "memory");
}

struct Ring {
  unsigned stage = 0, parity = 0;

  __device__ void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

// Goes over a block's tiles. The lower one of a pair may lie wholly past the edge.
struct Tiles {
  int down, across, next = blockIdx.x / PAIR, top, left;

  __device__ Tiles(int n) : down((n - 1) / (PAIR * HEIGHT) + 1), across((n - 1) / WIDTH + 1) {}

  __device__ bool advance() {
    if (next >= down * across) return false;
    const int first = next / (BAND * across) * BAND, rows = min(BAND, down - first), within = next - first * across;
    top = ((first + within % rows) * PAIR + blockIdx.x % PAIR) * HEIGHT, left = within / rows * WIDTH;
    next += gridDim.x / PAIR;
    return true;
  }
};

#define FETCH "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"

__device__ __forceinline__ void produce(Shared &shared, const TensorMap &a, const TensorMap &b, int n) {
  Ring ring;
  for (Tiles tiles(n); tiles.advance();) {
    for (int k = 0; k < n; k += DEPTH, ring.advance()) {
      auto &stage = shared.stages[ring.stage];
      const unsigned filled = address(&shared.filled[ring.stage]);
      await(shared.emptied[ring.stage], ring.parity ^ 1);
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                   :
                   : "r"(filled), "n"(sizeof stage)
                   : "memory");
      asm volatile(FETCH " [%0], [%1, {%2, %3}], [%4];"
                   :
                   : "r"(address(stage.a)), "l"(&a), "r"(k), "r"(tiles.top), "r"(filled)
                   : "memory");
#pragma unroll
      for (int i = 0; i < PANELS; i += PAIR) {
        const int panel = i + blockIdx.x % PAIR;
        asm volatile(FETCH ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
                     :
                     : "r"(address(stage.b[panel])), "l"(&b), "r"(tiles.left + 64 * panel), "r"(k), "r"(filled),
                       "h"((unsigned short)0b11)
                     : "memory");
      }
    }
  }
}

// In units of 16 bytes: the start, the way to the next panel, and the way to the next 8 rows. Then the swizzle.
__device__ __forceinline__ unsigned long long describe(const void *start, unsigned long long panel_bytes) {
  return (address(start) & 0x3ffff) / 16 | panel_bytes / 16 << 16 | 1024ull / 16 << 32 | 1ull << 62;
}

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(d) FOUR(d, 0), FOUR(d, 4), FOUR(d, 8), FOUR(d, 12)
#define TEN(t) "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "

// The last option says that B's rows run across.
__device__ __forceinline__ void multiply(float (&d)[PIECES][16], unsigned long long a, unsigned long long b, int adds) {
  asm volatile("{ .reg .pred adds; setp.ne.s32 adds, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
               TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
               "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, adds, 1, 1, 0, 1; }"
               : SIXTEEN(d[0]), SIXTEEN(d[1]), SIXTEEN(d[2]), SIXTEEN(d[3]), SIXTEEN(d[4]), SIXTEEN(d[5]),
                 SIXTEEN(d[6]), SIXTEEN(d[7])
               : "l"(a), "l"(b), "r"(adds));
}

// A warp has two places for a piece, so it waits only for the last but one to have left.
__device__ __forceinline__ void store(Shared &shared, const TensorMap &c, const float (&sums)[16], int piece, int top,
                                      int left) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  auto &rows = shared.pieces[warp][piece % 2];
  asm volatile("cp.async.bulk.wait_group.read 1;" : : : "memory");
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 8; i++)
    rows[lane / 4 + i % 2 * 8][(i / 2 * 4 + lane % 4) ^ lane / 4 * 2] = {sums[2 * i], sums[2 * i + 1]};
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
  __syncwarp();
  if (lane == 0)
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 " cp.async.bulk.commit_group;"
                 :
                 : "l"(&c), "r"(left + 32 * piece), "r"(top + 16 * warp), "r"(address(rows))
                 : "memory");
}

__device__ __forceinline__ void consume(Shared &shared, const TensorMap &c, int n) {
  // After a shuffle, the assembler knows that a whole warp has the same value.
  const int own_top = __shfl_sync(~0u, threadIdx.x / 128 * 64, 0);
  float sums[PIECES][16] = {}, held[HELD][16] = {};
  int held_top = -1, held_left = 0;
  Ring ring;
  unsigned last_stage = 0;
  // Both blocks write to a stage, so both are told.
  auto release = [&] {
    if (threadIdx.x % 128 < PAIR)
      asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                   " mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                   :
                   : "r"(address(&shared.emptied[last_stage])), "r"(threadIdx.x % 128)
                   : "memory");
  };
  auto multiply_slice = [&](bool is_first) {
    auto &stage = shared.stages[ring.stage];
    await(shared.filled[ring.stage], ring.parity);
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
    const unsigned long long a = describe(stage.a[own_top], 16), b = describe(stage.b, sizeof stage.b[0]);
    // A step is 32 bytes along the rows of A, and 16 rows down B.
#pragma unroll
    for (int step = 0; step < DEPTH / 16; step++) multiply(sums, a + step * 2, b + step * 128, step > 0 || !is_first);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" : : : "memory");
    if (!is_first) release();
    last_stage = ring.stage;
    ring.advance();
  };
  auto store_held = [&](int i) {
    if (held_top >= 0) store(shared, c, held[i], PIECES - HELD + i, held_top, held_left);
  };

  for (Tiles tiles(n); tiles.advance();) {
    int k = 0;
#pragma unroll
    for (int i = 0; i < HELD; i++) {
#pragma unroll 1
      for (; k < (i + 1) * n / (2 * HELD); k += DEPTH) multiply_slice(k == 0);
      store_held(i);
    }
#pragma unroll 1
    for (; k < n; k += DEPTH) multiply_slice(k == 0);
    asm volatile("wgmma.wait_group.sync.aligned 0;" : : : "memory");
    release();

    // Keeps the compiler from reading the sums before that wait.
#pragma unroll
    for (int i = 0; i < PIECES; i++) asm volatile("" : SIXTEEN(sums[i]) : : "memory");
#pragma unroll
    for (int i = 0; i < PIECES - HELD; i++) store(shared, c, sums[i], i, tiles.top, tiles.left);
#pragma unroll
    for (int i = 0; i < HELD * 16; i++) held[i / 16][i % 16] = sums[PIECES - HELD + i / 16][i % 16];
    held_top = tiles.top, held_left = tiles.left;
  }
#pragma unroll
  for (int i = 0; i < HELD; i++) store_held(i);
  asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
}

// The maps' boxes are the slice of A, a panel of B and a piece of C.
extern "C" __global__ void __launch_bounds__(THREADS, 1) __cluster_dims__(PAIR, 1, 1)
    gemm_f16(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
             const __grid_constant__ TensorMap c, int n) {
  extern __shared__ __align__(1024) char bytes[];
  Shared &shared = *reinterpret_cast<Shared *>(bytes);
  if (threadIdx.x < STAGES)
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
                 :
                 : "r"(address(&shared.filled[threadIdx.x])), "r"(address(&shared.emptied[threadIdx.x])),
                   "n"(PAIR * CONSUMERS));
  meet_the_pair();
  // Neither block may end while the other can still arrive at its barriers.
  if (threadIdx.x >= 128 * CONSUMERS) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 128 * CONSUMERS) produce(shared, a, b, n);
    __syncwarp();
    meet_the_pair();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(shared, c, n);
    meet_the_pair();
  }
}
