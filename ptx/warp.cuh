// Sums over the 32 lanes of a warp, all of which have to take part.

constexpr unsigned ALL = ~0u;

template <typename T> __device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int apart = 16; apart > 0; apart /= 2) value += __shfl_xor_sync(ALL, value, apart);
  return value;
}

// Up to and including the lane. The shuffle's own predicate says whether there was a lane to read.
__device__ __forceinline__ unsigned warp_scan(unsigned value) {
#pragma unroll
  for (int apart = 1; apart < 32; apart *= 2)
    asm volatile("{ .reg .pred has; .reg .u32 below; shfl.sync.up.b32 below|has, %0, %1, 0, -1;"
                 " @has add.u32 %0, %0, below; }"
                 : "+r"(value)
                 : "r"(apart));
  return value;
}
