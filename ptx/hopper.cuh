// What sm_90 has for keeping its matrix units fed: barriers in shared memory, and the copy engine (TMA).

#pragma once

__device__ __forceinline__ unsigned address(const void *shared) { return __cvta_generic_to_shared(shared); }

// The number of the thread's warp. After a shuffle, the assembler knows that all lanes have the same value.
__device__ __forceinline__ int warp_number() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// The lane's number, read anew. The compiler would otherwise keep addresses that are seldom used in scarce registers.
__device__ __forceinline__ unsigned lane_afresh() {
  unsigned lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  __builtin_assume(lane < 32);
  return lane;
}

// True in one lane of a whole warp. The assembler then knows that the copy engine gets its orders from one thread.
__device__ __forceinline__ bool is_elected() {
  unsigned is_one;
  asm volatile("{ .reg .pred one; elect.sync _|one, -1; selp.u32 %0, 1, 0, one; }" : "=r"(is_one));
  return is_one;
}

// A barrier goes through phases. One ends when `count` threads have arrived and all expected bytes have come.
struct Barrier {
  unsigned long long state;

  __device__ __forceinline__ void start(int count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(address(this)), "r"(count) : "memory");
  }

  __device__ __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(address(this)) : "memory");
  }

  // Arrives at the barrier that has this address in a block of the cluster.
  __device__ __forceinline__ void arrive_in(int block) {
    asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                 " mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                 :
                 : "r"(address(this)), "r"(block)
                 : "memory");
  }

  __device__ __forceinline__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(address(this)), "r"(bytes)
                 : "memory");
  }

  // Waits for the end of a phase of this parity. A new barrier counts as having ended an odd one.
  __device__ __forceinline__ void await(unsigned parity) {
    asm volatile("{ .reg .pred done; AGAIN:"
                 " mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }"
                 :
                 : "r"(address(this)), "r"(parity)
                 : "memory");
  }
};

// Lets the copy engine, and the cluster's other blocks, see the barriers that this thread has started.
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
}

__device__ __forceinline__ void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" : : : "memory"); }
__device__ __forceinline__ void await_cluster() { asm volatile("barrier.cluster.wait;" : : : "memory"); }

// A place in a ring of buffers, and the parity of the lap that it is on.
struct Ring {
  unsigned stage = 0, parity = 0;

  __device__ __forceinline__ void advance(int stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
};

// The two barriers of a buffer that a producer fills and consumers read.
struct Handover {
  Barrier filled, emptied;

  __device__ __forceinline__ void await_filled(Ring ring) { filled.await(ring.parity); }
  __device__ __forceinline__ void await_emptied(Ring ring) { emptied.await(ring.parity ^ 1); }
};

// How long the L2 keeps a line that the copy engine has read.
// `createpolicy` has no spelling of the first: what it makes of `evict_normal` is slower.
enum class Eviction : unsigned long long { NORMAL = 0x1000000000000000, FIRST = 0x12f0000000000000 };

#define FETCH "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"

// A row-major matrix, of which the copy engine fetches boxes whose rows have 128 bytes. It swizzles them as `wgmma`
// expects, and gives zeroes for what lies past an edge.
struct alignas(64) TensorMap {
  char opaque[128];

  __device__ __forceinline__ void prefetch() const { asm volatile("prefetch.tensormap [%0];" : : "l"(this)); }

  __device__ __forceinline__ void fetch(unsigned to, int row, int column, Barrier &filled, Eviction eviction) const {
    asm volatile(FETCH ".L2::cache_hint [%0], [%1, {%2, %3}], [%4], %5;"
                 :
                 : "r"(to), "l"(this), "r"(column), "r"(row), "r"(address(&filled)), "l"((unsigned long long)eviction)
                 : "memory");
  }

  // The box goes to the same address, and counts at the same barrier, in both blocks of a cluster.
  __device__ __forceinline__ void fetch_for_pair(unsigned to, int row, int column, Barrier &filled,
                                                 Eviction eviction) const {
    asm volatile(FETCH ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3}], [%4], 3, %5;"
                 :
                 : "r"(to), "l"(this), "r"(column), "r"(row), "r"(address(&filled)), "l"((unsigned long long)eviction)
                 : "memory");
  }
};

// A warpgroup that only copies gives registers to those that multiply.
template <int REGISTERS> __device__ __forceinline__ void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(REGISTERS));
}

template <int REGISTERS> __device__ __forceinline__ void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(REGISTERS));
}
