// The forward Fourier transform of each LENGTH of the n complex points of a, not normalised.
// `ptx/generate` makes fft.ptx from this file, for sm_50 in PTX 6.0.
//
// It is Stockham's algorithm, as in shaders/fft.wgsl: a thread keeps 16 points in registers, so each
// is read from memory once and written once. A pass's roots are fetched before its points change
// hands. A block is one warp, or the team of threads that does one transform, so it waits for no other
// transform. Teams that share a warp pass their points through shared memory on the way in and out,
// so that the warp reads and writes neighbouring points.

using Complex = float2;

__device__ __forceinline__ Complex operator+(Complex p, Complex q) { return {p.x + q.x, p.y + q.y}; }
__device__ __forceinline__ Complex operator-(Complex p, Complex q) { return {p.x - q.x, p.y - q.y}; }
__device__ __forceinline__ Complex operator*(Complex p, Complex q) {
  return {p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x};
}

// Clockwise, by less than half a turn.
__device__ __forceinline__ Complex turned(Complex p, int sixteenths) {
  constexpr float COSINES[] = {1, 0.92387953f, 0.70710678f, 0.38268343f, 0};
  if (sixteenths >= 4) p = {p.y, -p.x}, sixteenths -= 4;
  return sixteenths == 0 ? p : p * Complex{COSINES[sixteenths], -COSINES[4 - sixteenths]};
}

// Does 16 / RADIX transforms, whose points are interleaved.
template <int RADIX> __device__ __forceinline__ void butterflies(Complex (&v)[16]) {
  constexpr int TRANSFORMS = 16 / RADIX;
#pragma unroll
  for (int apart = 8; apart >= TRANSFORMS; apart /= 2)
#pragma unroll
    for (int m = 0; m < 16; m++) {
      if (m & apart) continue;
      const Complex difference = v[m] - v[m + apart];
      v[m] = v[m] + v[m + apart];
      v[m + apart] = turned(difference, m % apart / TRANSFORMS * TRANSFORMS * (8 / apart));
    }
}

// Which result of its transform that leaves in v[m]: the bits of m, reversed.
template <int RADIX> __device__ constexpr int frequency(int m) {
  return (m / 8 | (m / 2 & 2) | (m * 2 & 4) | (m * 8 & 8)) % RADIX;
}

template <int LENGTH> constexpr int THREADS = LENGTH > 512 ? LENGTH / 16 : 32;

// `roots` has exp(-2πik / LENGTH), for k below LENGTH / 4.
template <int LENGTH>
__device__ __forceinline__ void transform(Complex *__restrict__ out, const Complex *__restrict__ a,
                                          const Complex *__restrict__ roots, long long n) {
  // The first pass has whatever radix the others' 16 leave over.
  constexpr int TEAM = LENGTH / 16, FIRST = LENGTH > 256 ? LENGTH / 256 : LENGTH > 16 ? LENGTH / 16 : 16;
  constexpr int BLOCK = THREADS<LENGTH>;
  constexpr bool SHARES_WARP = TEAM < BLOCK;
  // A spare point after each 16 spreads the strided stores over the banks.
  __shared__ Complex exchange[17 * BLOCK];
  const unsigned t = threadIdx.x, member = t % TEAM, home = t / TEAM * LENGTH;
  auto of_block = [&](unsigned point) -> Complex & { return exchange[point + point / 16]; };
  auto slot = [&](unsigned point) -> Complex & { return of_block(home + point); };

  // A team past the end transforms zeroes, and stores nothing.
  const long long first = (long long)blockIdx.x * 16 * BLOCK + t;
  const int left = min(n - first, 16ll * BLOCK);
  auto has = [&](int m) { return !SHARES_WARP || m * BLOCK < left; };
  Complex v[16];
#pragma unroll
  for (int m = 0; m < 16; m++) v[m] = has(m) ? a[first + m * BLOCK] : Complex{};
  if (SHARES_WARP) {
#pragma unroll
    for (int m = 0; m < 16; m++) of_block(t + m * BLOCK) = v[m];
    __syncthreads();
#pragma unroll
    for (int m = 0; m < 16; m++) v[m] = slot(member + m * TEAM);
  }
  butterflies<FIRST>(v);

  // `done` is the length of the transforms that are complete.
#pragma unroll
  for (int done = FIRST; done < LENGTH; done *= 16) {
    const unsigned k = member % done * (TEAM / done);
    const Complex w1 = roots[k], w4 = roots[4 * k];
    if (done > FIRST || SHARES_WARP) __syncthreads();
#pragma unroll
    for (int m = 0; m < 16; m++) {
      if (done == FIRST) slot((member + m % (16 / FIRST) * TEAM) * FIRST + frequency<FIRST>(m)) = v[m];
      else slot(member / FIRST * done + frequency<16>(m) * FIRST + member % FIRST) = v[m];
    }
    __syncthreads();
    Complex w[16] = {{}, w1, w1 * w1, w1 * w1 * w1, w4};
    v[0] = slot(member);
#pragma unroll
    for (int m = 1; m < 16; m++) {
      if (m > 4) w[m] = m % 4 ? w[m / 4 * 4] * w[m % 4] : w[m - 4] * w4;
      v[m] = slot(member + m * TEAM) * w[m];
    }
    butterflies<16>(v);
  }

  if (SHARES_WARP) {
    __syncthreads();
#pragma unroll
    for (int m = 0; m < 16; m++) slot(member + frequency<16>(m) * TEAM) = v[m];
    __syncthreads();
  }
#pragma unroll
  for (int m = 0; m < 16; m++)
    if (has(m)) out[first + m * BLOCK] = SHARES_WARP ? of_block(t + m * BLOCK) : v[frequency<16>(m)];
}

#define KERNEL(LENGTH)                                                                                                 \
  extern "C" __global__ void __launch_bounds__(THREADS<LENGTH>) fft_##LENGTH(                                          \
      Complex *__restrict__ out, const Complex *__restrict__ a, const Complex *__restrict__ roots, long long n) {      \
    transform<LENGTH>(out, a, roots, n);                                                                               \
  }

KERNEL(16) KERNEL(32) KERNEL(64) KERNEL(128) KERNEL(256) KERNEL(512) KERNEL(1024) KERNEL(2048) KERNEL(4096)
