// What the kernels of `gemm` and `linear` share: C = A · B, where a workgroup has a tile of C, and takes A
// and B through the LDS in slices. It needs panel.h.
//
// Where the speed comes from:
// - The next slice is on its way into registers while this one is multiplied. With that as the
//   second buffer a slice takes 24 KiB of LDS, and two workgroups share a compute unit.
// - The LDS holds runs of 16 bytes, laid out so that lanes which go together meet in no bank.
// - The slice at the matrices' far end, which may be short, goes first, so the loop tests no bounds.
// - Workgroups that run at the same time, and on the same die, have tiles that lie together in C,
//   and so share what their L2 has of A and B.

constexpr unsigned RUNS_IN_A_SLICE = 6 * THREADS;

// A workgroup's part of a C that has m rows and n columns.
template <unsigned ROWS, unsigned COLUMNS> struct Tile {
  // A slice is LAYERS runs deep, so a smaller tile has as many loads in flight as a larger one.
  static constexpr unsigned HEIGHT = ROWS, WIDTH = COLUMNS, LAYERS = RUNS_IN_A_SLICE / (HEIGHT + WIDTH);
  // A span is the neighbouring columns that a thread stores together.
  static constexpr unsigned SPAN = LEAST<4, WIDTH / 32>, SPANS = WIDTH / SPAN;
  static_assert(LAYERS * (HEIGHT + WIDTH) == RUNS_IN_A_SLICE && HEIGHT * LAYERS % THREADS == 0);
  unsigned m, n, top, left;

  // MI300 deals workgroups out to its eight dies in turn. Each die gets a stretch of the tiles,
  // which are numbered down the columns of one band after another.
  DEVICE Tile(unsigned m, unsigned n) : m(m), n(n) {
    constexpr unsigned DIES = 8, BAND = 8;
    const unsigned die = blockIdx.x % DIES, spare = gridDim.x % DIES;
    const unsigned index = die * (gridDim.x / DIES) + min(die, spare) + blockIdx.x / DIES;
    const unsigned down = (m + HEIGHT - 1) / HEIGHT, across = (n + WIDTH - 1) / WIDTH;
    const unsigned above = index / (BAND * across) * BAND, rows = min(down - above, BAND);
    top = (above + (index - above * across) % rows) * HEIGHT;
    left = (index - above * across) / rows * WIDTH;
  }

  // An `Output` has C's `elements`, and can make an `element` of a sum.
  template <typename Output> DEVICE void store(Output c, unsigned row, unsigned span, Vector<float, SPAN> sums) const {
    const unsigned column = left + SPAN * span;
    if (top + row >= m) return;
    auto *to = c.elements + (u64(top + row) * n + column);
    Vector<decltype(c.element(0)), SPAN> elements;
#pragma unroll
    for (unsigned k = 0; k < SPAN; k++) elements[k] = c.element(sums[k]);
    if (column + SPAN <= n) return (void)__builtin_memcpy(to, &elements, sizeof elements);
#pragma unroll
    for (unsigned k = 0; k + 1 < SPAN; k++)
      if (column + k < n) to[k] = elements[k];
  }
};

template <typename T, typename Tile> struct Slice {
  static constexpr unsigned DEPTH = Tile::LAYERS * RUN<T>;
  Panel<T, Tile::HEIGHT, Tile::LAYERS> a;
  // Line j * SPANS + s is column j of span s, unless the product says otherwise.
  Panel<T, Tile::WIDTH, Tile::LAYERS> b;
};

// A row-major matrix from some row on, whose rows lie along the depth. It gives a run as it is in memory,
// which is `Packed`, and can `unpack` that into the type T that is multiplied.
template <typename T, typename Stored = T> struct Matrix {
  using Element = T;
  using Packed = Vector<Stored, RUN<T>>;
  const Stored *elements;
  unsigned depth;

  DEVICE Matrix(const Stored *all, unsigned first, unsigned depth) : elements(all + u64(first) * depth), depth(depth) {}

  DEVICE Packed fetch(unsigned row, unsigned at) const { return load_at<Packed>(elements, row * depth + at); }

  // What lies past the row's end is zero.
  DEVICE Packed fetch_last(unsigned row, unsigned at) const {
    Packed run;
#pragma unroll
    for (unsigned k = 0; k < RUN<T>; k++) {
      const Stored element = load_at<Stored>(elements, row * depth + min(at + k, depth - 1));
      run[k] = at + k < depth ? element : Stored(0);
    }
    return run;
  }

  static DEVICE Packed unpack(Packed run) { return run; }
};

// A thread's part of a panel of such a matrix, between memory and the LDS. Past the edges of C it takes other
// rows, whose sums nobody stores.
template <typename Source, unsigned LINES, unsigned LAYERS, unsigned SPAN = 1> struct Rows {
  using T = typename Source::Element;
  static constexpr unsigned APART = THREADS / LAYERS, COUNT = LINES / APART, SPANS = LINES / SPAN;
  const Source source;
  const unsigned layer = threadIdx.x % LAYERS;
  unsigned rows[COUNT];
  typename Source::Packed runs[COUNT];

  static DEVICE unsigned line(unsigned r) { return threadIdx.x / LAYERS + r * APART; }

  DEVICE Rows(Source source, unsigned rows_left) : source(source) {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) rows[r] = min(line(r) % SPANS * SPAN + line(r) / SPANS, rows_left - 1);
  }

  DEVICE void fetch(unsigned near) {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) runs[r] = source.fetch(rows[r], near + layer * RUN<T>);
  }

  DEVICE void fetch_last(unsigned near) {
    if (source.depth - near == LAYERS * RUN<T>) return fetch(near);
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) runs[r] = source.fetch_last(rows[r], near + layer * RUN<T>);
  }

  DEVICE void stash(Panel<T, LINES, LAYERS> &panel) const {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) panel.at(layer, line(0), r * APART) = Source::unpack(runs[r]);
  }
};

// A `Product` holds a thread's sums. It can `add` a slice's products to them, and `store` them.
template <typename Product, typename Tile, typename A, typename B, typename Output>
DEVICE void multiply(const Tile &tile, A a, B b, Output c, unsigned depth) {
  __shared__ Slice<typename A::T, Tile> slice;
  constexpr unsigned DEPTH = decltype(slice)::DEPTH;
  const unsigned last = (depth - 1) / DEPTH * DEPTH;
  Product product;
  a.fetch_last(last), b.fetch_last(last);
  a.stash(slice.a), b.stash(slice.b);
#pragma unroll 1
  for (unsigned near = 0; near < last; near += DEPTH) {
    __syncthreads();
    a.fetch(near), b.fetch(near);
    // Or the compiler saves registers by putting the loads after the products.
    __builtin_amdgcn_sched_barrier(0);
    product.add(slice);
    __builtin_amdgcn_sched_barrier(0);
    __syncthreads();
    a.stash(slice.a), b.stash(slice.b);
  }
  __syncthreads();
  product.add(slice);
  product.store(tile, c);
}

// The rest is for `gemm`, whose matrices are row-major and of side n, up to 32,768.
using GemmTile = Tile<128, 256>;

// A thread's part of B's panel, which is a span's part of a layer. The product says which line holds what.
template <typename T, typename Product> struct Columns {
  static constexpr unsigned SPAN = GemmTile::SPAN, SPANS = GemmTile::SPANS;
  const T *b;
  const unsigned n, layer = threadIdx.x / SPANS, span = threadIdx.x % SPANS, column;
  Vector<T, SPAN> rows[RUN<T>];

  DEVICE Columns(const T *b, const GemmTile &tile) : b(b), n(tile.n), column(min(tile.left + SPAN * span, n - 1)) {}

  // Not for the last slice, since a span may reach into the next row.
  DEVICE void fetch(unsigned near) {
#pragma unroll
    for (int k = 0; k < RUN<T>; k++) rows[k] = load_at<Vector<T, SPAN>>(b, (near + layer * RUN<T> + k) * n + column);
  }

  DEVICE void fetch_last(unsigned near) {
#pragma unroll
    for (int k = 0; k < RUN<T>; k++)
#pragma unroll
      for (unsigned j = 0; j < SPAN; j++) {
        const unsigned row = near + layer * RUN<T> + k;
        const T element = load_at<T>(b, min(row, n - 1) * n + min(column + j, n - 1));
        rows[k][j] = row < n ? element : T(0);
      }
  }

  DEVICE void stash(Panel<T, GemmTile::WIDTH, GemmTile::LAYERS> &panel) const {
#pragma unroll
    for (unsigned j = 0; j < SPAN; j++) panel.at(layer, span, j * SPANS) = Product::run_of_span(rows, j);
  }
};

struct Unrounded {
  float *elements;
  static DEVICE float element(float sum) { return sum; }
};

template <typename Product, typename T> DEVICE void gemm(const T *a, const T *b, float *c, unsigned n) {
  const GemmTile tile(n, n);
  const Rows<Matrix<T>, GemmTile::HEIGHT, GemmTile::LAYERS> rows({a, tile.top, n}, n - tile.top);
  multiply<Product>(tile, rows, Columns<T, Product>(b, tile), Unrounded{c}, n);
}

#define GEMM(NAME, T, PRODUCT)                                                                                         \
  extern "C" ENTRY NAME(const T *a, const T *b, float *c, unsigned n) { gemm<PRODUCT>(a, b, c, n); }
