// A small kernel with every kind of wait, in which the tests plant faults. It makes a product of 64 × 8 × 32.
// The buffers hold each step of 16 in depth as `wgmma` wants it with no swizzle: in squares of 8 lines by 16 bytes.

struct alignas(16) Chunk {
  unsigned words[4];
};

extern "C" __global__ void sound(float *out, const Chunk *a, const Chunk *b) {
  __shared__ Chunk left alignas(128) [128];
  __shared__ Chunk right alignas(128) [16];
  __shared__ float staged[512];
  const unsigned t = threadIdx.x, to = __cvta_generic_to_shared(left), other = __cvta_generic_to_shared(right);
  const unsigned long long squares = 128 / 16 << 16 | 256ull / 16 << 32;
  float s[4] = {};
  for (unsigned step = 0; step < 2; step++) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 : : "r"(to + 16 * t), "l"(a + 128 * step + t), "r"(16));
    if (t < 16) right[t] = b[16 * step + t];
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group 0;");
    asm volatile("fence.proxy.async.shared::cta;");
    __syncthreads(); // Filled.
    asm volatile("wgmma.fence.sync.aligned;");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                 : "l"(squares + to / 16), "l"(squares + other / 16));
    asm volatile("wgmma.commit_group.sync.aligned;");
    asm volatile("wgmma.wait_group.sync.aligned 0;");
    __syncthreads(); // Emptied.
  }
  for (unsigned e = 0; e < 4; e++) staged[(t / 32 * 16 + e / 2 * 8 + t % 32 / 4) * 8 + t % 4 * 2 + e % 2] = s[e];
  __syncthreads(); // Staged.
  for (unsigned at = t; at < 512; at += 128) out[at] = staged[at];
}
