// How the kernels that multiply matrices keep a part of one in the LDS, and what they need to get it there.

constexpr unsigned THREADS = 256;

// The bounds ask for room for two wavefronts on a SIMD.
#define ENTRY __global__ void __launch_bounds__(THREADS, 2)

template <unsigned A, unsigned B> constexpr unsigned LEAST = A < B ? A : B;

// A line is a row or a column that lies along the depth of a product, and a layer is one run of each line.
template <typename T, unsigned LINES, unsigned LAYERS> struct Panel {
  Run<T> runs[LAYERS][LINES];

  // The XOR takes the lanes that write one line to different banks, and keeps readers apart too. `further` counts
  // more lines, in a multiple of 8. The XOR leaves that alone, so a constant there costs no register.
  DEVICE Run<T> &at(unsigned layer, unsigned line, unsigned further) {
    return (runs[layer] + (line ^ layer * (8 / LEAST<LAYERS, 8>) % 8))[further];
  }
};

// A scalar address and a lane's 32-bit offset in bytes make one instruction.
template <typename V, typename T> DEVICE V load_at(const T *common, unsigned own) {
  return load<V>(reinterpret_cast<const char *>(common) + own * unsigned(sizeof(T)));
}

// Column j of as many short rows as a run is long.
template <typename T, typename Row> DEVICE Run<T> column_of(const Row *rows, unsigned j) {
  Run<T> column;
#pragma unroll
  for (int k = 0; k < RUN<T>; k++) column[k] = rows[k][j];
  return column;
}
