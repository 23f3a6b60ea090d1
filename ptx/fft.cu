// The forward Fourier transform of each LENGTH of the n complex points of a, not normalised.
// `ptx/generate` makes fft.ptx from this file, for sm_50 in PTX 6.0.
//
// It is Stockham's algorithm, as in shaders/fft.wgsl: a thread keeps 16 points in registers, so each
// is read from memory once and written once. A pass's roots are fetched before its points change
// hands, and a team that fits in a warp waits for no other warp.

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

template <int LENGTH> constexpr int THREADS = LENGTH > 1024 ? LENGTH / 16 : 64;

// `roots` has exp(-2πik / LENGTH), for k below LENGTH / 4.
template <int LENGTH>
__device__ __forceinline__ void transform(Complex *__restrict__ out, const Complex *__restrict__ a,
                                          const Complex *__restrict__ roots, long long n) {
  // The first pass has whatever radix the others' 16 leave over.
  constexpr int TEAM = LENGTH / 16, FIRST = LENGTH > 256 ? LENGTH / 256 : LENGTH > 16 ? LENGTH / 16 : 16;
  // A spare point after each 16 spreads the strided stores over the banks.
  __shared__ Complex exchange[17 * THREADS<LENGTH>];
  const unsigned member = threadIdx.x % TEAM, home = threadIdx.x / TEAM * LENGTH;
  auto slot = [&](unsigned point) -> Complex & { return exchange[home + point + (home + point) / 16]; };
  auto meet = [] { TEAM > 32 ? __syncthreads() : __syncwarp(); };

  // A team past the end repeats the last transform, and stores nothing.
  const long long start = (long long)blockIdx.x * 16 * THREADS<LENGTH> + home;
  Complex v[16];
#pragma unroll
  for (int m = 0; m < 16; m++) v[m] = a[min(start, n - LENGTH) + member + m * TEAM];
  butterflies<FIRST>(v);

  // `done` is the length of the transforms that are complete.
#pragma unroll
  for (int done = FIRST; done < LENGTH; done *= 16) {
    const unsigned k = member % done * (TEAM / done);
    const Complex w1 = roots[k], w4 = roots[4 * k];
    if (done > FIRST) meet();
#pragma unroll
    for (int m = 0; m < 16; m++) {
      if (done == FIRST) slot((member + m % (16 / FIRST) * TEAM) * FIRST + frequency<FIRST>(m)) = v[m];
      else slot(member / FIRST * done + frequency<16>(m) * FIRST + member % FIRST) = v[m];
    }
    meet();
    Complex w[16] = {{}, w1, w1 * w1, w1 * w1 * w1, w4};
    v[0] = slot(member);
#pragma unroll
    for (int m = 1; m < 16; m++) {
      if (m > 4) w[m] = m % 4 ? w[m / 4 * 4] * w[m % 4] : w[m - 4] * w4;
      v[m] = slot(member + m * TEAM) * w[m];
    }
    butterflies<16>(v);
  }

  if (start >= n) return;
#pragma unroll
  for (int m = 0; m < 16; m++) out[start + member + frequency<16>(m) * TEAM] = v[m];
}

#define KERNEL(LENGTH)                                                                                                 \
  extern "C" __global__ void __launch_bounds__(THREADS<LENGTH>) fft_##LENGTH(                                          \
      Complex *__restrict__ out, const Complex *__restrict__ a, const Complex *__restrict__ roots, long long n) {      \
    transform<LENGTH>(out, a, roots, n);                                                                               \
  }

KERNEL(16) KERNEL(32) KERNEL(64) KERNEL(128) KERNEL(256) KERNEL(512) KERNEL(1024) KERNEL(2048) KERNEL(4096)
