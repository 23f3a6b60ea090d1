// What the `gemm` kernels share: C = A · B for row-major matrices of side n, up to 32,768. A
// workgroup has a tile of 128 × 256, and takes A and B through the LDS in slices 64 bytes deep.
//
// Where the speed comes from:
// - The next slice is on its way into registers while this one is multiplied. With that as the
//   second buffer a slice takes 24 KiB of LDS, and two workgroups share a compute unit.
// - The LDS holds runs of 16 bytes, laid out so that lanes which go together meet in no bank.
// - The slice at the matrices' far end, which may be short, goes first, so the loop tests no bounds.
// - Workgroups that run at the same time, and on the same die, have tiles that lie together in C,
//   and so share what their L2 has of A and B.

constexpr unsigned THREADS = 256, HEIGHT = 128, WIDTH = 256;
// A slice is this many runs deep, and a row of it has this many quads of B's columns.
constexpr unsigned LAYERS = 4, QUADS = WIDTH / 4;

template <typename T> struct Slice {
  static constexpr unsigned DEPTH = LAYERS * RUN<T>;
  Run<T> of_a[LAYERS][HEIGHT];
  // Four runs hold a quad's part of a layer. The kernel says which holds what.
  Run<T> of_b[LAYERS][4][QUADS];

  // The XOR takes the four lanes that write one row to different banks, and keeps readers apart too.
  DEVICE Run<T> &a(unsigned layer, unsigned row) { return of_a[layer][row ^ 2 * layer]; }
};

struct Tile {
  float *c;
  unsigned n, top, left;

  // MI300 deals workgroups out to its eight dies in turn. Each die gets a stretch of the tiles,
  // which are numbered down the columns of one band after another.
  DEVICE Tile(float *c, unsigned n) : c(c), n(n) {
    constexpr unsigned DIES = 8, BAND = 8;
    const unsigned die = blockIdx.x % DIES, spare = gridDim.x % DIES;
    const unsigned index = die * (gridDim.x / DIES) + (die < spare ? die : spare) + blockIdx.x / DIES;
    const unsigned down = (n + HEIGHT - 1) / HEIGHT, across = (n + WIDTH - 1) / WIDTH;
    const unsigned above = index / (BAND * across) * BAND, rows = down - above < BAND ? down - above : BAND;
    top = (above + (index - above * across) % rows) * HEIGHT;
    left = (index - above * across) / rows * WIDTH;
  }

  DEVICE void store(unsigned row, unsigned quad, Run<float> sums) const {
    const unsigned column = left + 4 * quad;
    if (top + row >= n) return;
    float *to = c + ((top + row) * n + column);
    if (column + 4 <= n) return (void)__builtin_memcpy(to, &sums, sizeof sums);
#pragma unroll
    for (unsigned k = 0; k < 3; k++)
      if (column + k < n) to[k] = sums[k];
  }
};

// A thread's part of a slice, between memory and the LDS: a run from each of two rows of A, and a
// quad's part of a layer of B. Past the edges of C it takes other elements, whose sums nobody stores.
template <typename T> struct Share {
  static constexpr unsigned ROWS = HEIGHT * LAYERS / THREADS;
  const unsigned n, a_layer = threadIdx.x % LAYERS, b_layer = threadIdx.x / QUADS, quad = threadIdx.x % QUADS;
  unsigned a_rows[ROWS], b_column;
  Run<T> of_a[ROWS];
  Vector<T, 4> of_b[RUN<T>];

  static DEVICE unsigned row(unsigned r) { return threadIdx.x / LAYERS + r * (HEIGHT / ROWS); }
  DEVICE unsigned inside(unsigned index) const { return index < n ? index : n - 1; }

  DEVICE explicit Share(const Tile &tile) : n(tile.n) {
#pragma unroll
    for (unsigned r = 0; r < ROWS; r++) a_rows[r] = inside(tile.top + row(r));
    b_column = inside(tile.left + 4 * quad);
  }

  // A scalar address and a lane's 32-bit offset in bytes make one instruction.
  template <typename V> static DEVICE V at(const T *common, unsigned own) {
    return load<V>(reinterpret_cast<const char *>(common) + own * unsigned(sizeof(T)));
  }

  // Not for the last slice, since a quad may reach into the next row.
  DEVICE void fetch(const T *a, const T *b, unsigned near) {
#pragma unroll
    for (unsigned r = 0; r < ROWS; r++) of_a[r] = at<Run<T>>(a, a_rows[r] * n + near + a_layer * RUN<T>);
#pragma unroll
    for (int k = 0; k < RUN<T>; k++) of_b[k] = at<Vector<T, 4>>(b, (near + b_layer * RUN<T> + k) * n + b_column);
  }

  DEVICE void fetch_last(const T *a, const T *b, unsigned near) {
#pragma unroll
    for (int k = 0; k < RUN<T>; k++) {
      const unsigned in_a = near + a_layer * RUN<T> + k, in_b = near + b_layer * RUN<T> + k;
#pragma unroll
      for (unsigned r = 0; r < ROWS; r++) {
        const T element = at<T>(a, a_rows[r] * n + inside(in_a));
        of_a[r][k] = in_a < n ? element : T(0);
      }
#pragma unroll
      for (unsigned j = 0; j < 4; j++) {
        const T element = at<T>(b, inside(in_b) * n + inside(b_column + j));
        of_b[k][j] = in_b < n ? element : T(0);
      }
    }
  }

  template <typename Product> DEVICE void stash(Slice<T> &slice) const {
#pragma unroll
    for (unsigned r = 0; r < ROWS; r++) slice.a(a_layer, row(r)) = of_a[r];
#pragma unroll
    for (unsigned j = 0; j < 4; j++) slice.of_b[b_layer][j][quad] = Product::run_of_quad(of_b, j);
  }
};

// A `Product` holds a thread's sums. It can `add` a slice's products to them, and `store` them.
template <typename Product, typename T> DEVICE void multiply(const T *a, const T *b, float *c, unsigned n) {
  constexpr unsigned DEPTH = Slice<T>::DEPTH;
  __shared__ Slice<T> slice;
  const Tile tile(c, n);
  const unsigned last = (n - 1) / DEPTH * DEPTH;
  Product product;
  Share<T> share(tile);
  share.fetch_last(a, b, last);
  share.template stash<Product>(slice);
#pragma unroll 1
  for (unsigned near = 0; near < last; near += DEPTH) {
    __syncthreads();
    share.fetch(a, b, near);
    // Or the compiler saves registers by putting the loads after the products.
    __builtin_amdgcn_sched_barrier(0);
    product.add(slice);
    __builtin_amdgcn_sched_barrier(0);
    __syncthreads();
    share.template stash<Product>(slice);
  }
  __syncthreads();
  product.add(slice);
  product.store(tile);
}

// The bounds ask for room for two wavefronts on a SIMD.
#define KERNEL(NAME, T, PRODUCT)                                                                                       \
  extern "C" __global__ void __launch_bounds__(THREADS, 2) NAME(const T *a, const T *b, float *c, unsigned n) {        \
    multiply<PRODUCT>(a, b, c, n);                                                                                     \
  }
