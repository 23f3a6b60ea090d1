// `attention` on the matrix units. A workgroup has 128 queries of one head, and takes that head's keys and
// values through the LDS in blocks of 64. It needs matrix.h and panel.h.
//
// Where the speed comes from:
// - The softmax is online and in f32, so no score reaches memory.
// - Both products are transposed: K · Qᵀ, and then Vᵀ · Pᵀ. All that a lane holds then belongs to its own queries,
//   and a maximum takes one or two shuffles. V's rows are fetched in the order in which the lanes hold the
//   scores, so those are the next factors as they lie. WMMA's halves only have to swap theirs.
// - The queries stay in registers. The values are on their way from memory while the keys are multiplied, and the
//   next keys while the values are.
// - Only the blocks on the diagonal or at the end are masked, and those beyond the diagonal are left out.
// - Heads go in bands of eight, so that each of MI300's dies has one head in its L2. The last queries of a band,
//   which see the most keys, go first.

constexpr unsigned QUERIES = 128, KEYS = 64, BAND = 8;
// A wavefront has this many groups of lanes, and this many times 16 queries.
constexpr unsigned GROUPS = LANES / SIDE, ACROSS = QUERIES / (THREADS / LANES) / SIDE;
// The score of a key that a query does not see.
constexpr float MASKED = -1e30f;

// The built-in leaves out the steps for subnormal results. Older compilers lack it.
DEVICE float two_to_the(float power) {
#if __clang_major__ >= 18
  return __builtin_amdgcn_exp2f(power);
#else
  return exp2f(power);
#endif
}

// How far the key of a lane's score e lies beyond that of its first.
DEVICE int key_held(unsigned e) { return e / HELD * SIDE + row_held(e % HELD, 0); }

// Reads from the row `near + own + further` of a head, or from its last row if that is sooner. The sum is arranged
// so that the compiler keeps no register for each constant `further`.
template <typename V, unsigned WIDTH, typename T>
DEVICE V load_row(const T *head, unsigned n, unsigned near, unsigned own, int further, unsigned column) {
  const int room = n - 1 - near - own;
  return load_at<V>(head + u64(near) * WIDTH, own * WIDTH + column + min(further, room) * WIDTH);
}

// A thread's part of the block of keys from `near` on, between memory and the LDS.
template <typename T, unsigned WIDTH> struct Keys {
  static constexpr unsigned LAYERS = WIDTH / RUN<T>, APART = THREADS / LAYERS, COUNT = KEYS / APART;
  using Block = Panel<T, KEYS, LAYERS>;
  const unsigned layer = threadIdx.x % LAYERS, row = threadIdx.x / LAYERS;
  Run<T> runs[COUNT];

  DEVICE Keys(const T *k, unsigned near, unsigned n) {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) runs[r] = load_row<Run<T>, WIDTH>(k, n, near, row, r * APART, layer * RUN<T>);
  }

  DEVICE void stash(Block &block) const {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) block.at(layer, row, r * APART) = runs[r];
  }
};

// The same for the values, which are transposed. A thread has one layer of a span of neighbouring columns.
template <typename T, unsigned WIDTH> struct Values {
  static constexpr unsigned LAYERS = KEYS / RUN<T>, SPANS = THREADS / LAYERS, SPAN = WIDTH / SPANS;
  // Line j * SPANS + s is column j of span s.
  using Block = Panel<T, WIDTH, LAYERS>;
  const unsigned layer = threadIdx.x / SPANS, span = threadIdx.x % SPANS;
  Vector<T, SPAN> rows[RUN<T>];

  // Each group of lanes makes one layer of a step's weights, from the next eight scores that it holds.
  DEVICE Values(const T *v, unsigned near, unsigned n) {
    const unsigned first = layer / GROUPS * GROUPS * RUN<T> + row_held(0, layer % GROUPS);
#pragma unroll
    for (unsigned e = 0; e < RUN<T>; e++)
      rows[e] = load_row<Vector<T, SPAN>, WIDTH>(v, n, near, first, key_held(e), span * SPAN);
  }

  DEVICE void stash(Block &block) const {
#pragma unroll
    for (unsigned j = 0; j < SPAN; j++) block.at(layer, span, j * SPANS) = column_of<T>(rows, j);
  }
};

// What a lane holds of its queries. Index j is which of them.
template <typename Instruction, unsigned WIDTH> struct Queries {
  using T = typename Instruction::Element;
  using Own = Runs<Instruction>;
  using Sums = typename Instruction::Sums;
  using Scores = Sums[KEYS / SIDE][ACROSS];
  static constexpr unsigned STEP = Own::LAYERS_IN_A_STEP * RUN<T>;
  // log₂ e / √WIDTH.
  static constexpr float SCALE = 1.44269504f * (WIDTH == 64 ? 0.125f : 0.0883883476f);

  const unsigned top;
  Own factors[WIDTH / STEP][ACROSS];
  Sums sums[WIDTH / SIDE][ACROSS] = {};
  // A maximum is of all the scores so far, and a total only of this lane's weights.
  float maxima[ACROSS], totals[ACROSS] = {};

  DEVICE unsigned query(unsigned j) const {
    return top + (threadIdx.x / LANES * ACROSS + j) * SIDE + threadIdx.x % SIDE;
  }

  DEVICE Queries(const T *q, unsigned top, unsigned n) : top(top) {
#pragma unroll
    for (unsigned j = 0; j < ACROSS; j++) {
      const T *row = q + u64(min(query(j), n - 1)) * WIDTH;
#pragma unroll
      for (unsigned step = 0; step < WIDTH / STEP; step++)
        factors[step][j] = load<Own>(row + Own::layer(step, 0) * RUN<T>);
      maxima[j] = MASKED;
    }
  }

  // Adds one step of the product of a panel's lines and b. A few lines' factors are read at a time, or the
  // compiler would make each read just before its use, and wait for it.
  template <unsigned DOWN, typename Lines>
  static DEVICE void add_step(Sums (&to)[DOWN][ACROSS], Lines &panel, unsigned step, const Own *b) {
    constexpr unsigned AT_ONCE = 4 / Own::COUNT;
#pragma unroll
    for (unsigned first = 0; first < DOWN; first += AT_ONCE) {
      Own a[AT_ONCE];
#pragma unroll
      for (unsigned i = 0; i < AT_ONCE; i++) a[i].read(panel, step, (first + i) * SIDE);
      __builtin_amdgcn_sched_barrier(0);
#pragma unroll
      for (unsigned f = 0; f < Own::FACTORS; f++)
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++)
#pragma unroll
          for (unsigned j = 0; j < ACROSS; j++)
            to[first + i][j] = Instruction::multiply_add(a[i].factor(f), b[j].factor(f), to[first + i][j]);
    }
  }

  DEVICE void mask(Scores &scores, unsigned near, unsigned n, bool is_causal) const {
#pragma unroll
    for (unsigned j = 0; j < ACROSS; j++) {
      // This counts from the lane's first key, so that each score is tested against a constant.
      const int last = (is_causal ? min(query(j), n - 1) : n - 1) - (near + row_held(0));
#pragma unroll
      for (unsigned e = 0; e < KEYS / GROUPS; e++)
        if (key_held(e) > last) scores[e / HELD][j][e % HELD] = MASKED;
    }
  }

  // Turns scores into weights, and scales what the earlier blocks gave to the new maximum. Each query sees the
  // first key, so the maximum is never that of masked scores alone.
  DEVICE void softmax(Scores &scores, unsigned j) {
    float maximum = maxima[j];
#pragma unroll
    for (unsigned e = 0; e < KEYS / GROUPS; e++) maximum = fmaxf(maximum, scores[e / HELD][j][e % HELD]);
#pragma unroll
    for (unsigned apart = SIDE; apart < LANES; apart *= 2) maximum = fmaxf(maximum, __shfl_xor(maximum, apart));
    const float decay = two_to_the((maxima[j] - maximum) * SCALE);
    maxima[j] = maximum, totals[j] *= decay;
#pragma unroll
    for (unsigned i = 0; i < WIDTH / SIDE; i++) sums[i][j] = sums[i][j] * decay;
#pragma unroll
    for (unsigned e = 0; e < KEYS / GROUPS; e++) {
      const float weight = two_to_the(fmaf(scores[e / HELD][j][e % HELD], SCALE, -maximum * SCALE));
      scores[e / HELD][j][e % HELD] = weight, totals[j] += weight;
    }
  }

  static DEVICE Own factors_of(const Scores &weights, unsigned step, unsigned j) {
    Run<T> own;
#pragma unroll
    for (unsigned e = 0; e < RUN<T>; e++) own[e] = rounded<T>(weights[(step * RUN<T> + e) / HELD][j][e % HELD]);
    if constexpr (Own::COUNT == 1) return load<Own>(&own);
    else {
      const auto words = load<Vector<unsigned, 4>>(&own);
      unsigned halves[2][4];
#pragma unroll
      for (unsigned w = 0; w < 4; w++) {
        const unsigned other = __shfl_xor(words[w], SIDE);
        halves[0][w] = own_group() == 0 ? words[w] : other, halves[1][w] = own_group() == 0 ? other : words[w];
      }
      return load<Own>(halves);
    }
  }

  DEVICE void weigh(Scores &scores, typename Keys<T, WIDTH>::Block &keys, unsigned near, unsigned n, bool is_causal) {
#pragma unroll
    for (unsigned step = 0; step < WIDTH / STEP; step++) add_step(scores, keys, step, factors[step]);
    if (near + KEYS > (is_causal ? top : n)) mask(scores, near, n, is_causal);
#pragma unroll
    for (unsigned j = 0; j < ACROSS; j++) softmax(scores, j);
  }

  DEVICE void add(const Scores &weights, typename Values<T, WIDTH>::Block &values) {
#pragma unroll
    for (unsigned step = 0; step < KEYS / STEP; step++) {
      Own b[ACROSS];
#pragma unroll
      for (unsigned j = 0; j < ACROSS; j++) b[j] = factors_of(weights, step, j);
      add_step(sums, values, step, b);
    }
  }

  DEVICE void store(T *out, unsigned n, unsigned j) const {
    constexpr unsigned SPAN = Values<T, WIDTH>::SPAN, SPANS = Values<T, WIDTH>::SPANS;
    float total = totals[j];
#pragma unroll
    for (unsigned apart = SIDE; apart < LANES; apart *= 2) total += __shfl_xor(total, apart);
    if (query(j) >= n) return;
    const float inverse = 1 / total;
    T *row = out + u64(query(j)) * WIDTH;
#pragma unroll
    for (unsigned i = 0; i < SPANS / SIDE; i++)
#pragma unroll
      for (unsigned r = 0; r < HELD; r++) {
        Vector<T, SPAN> span;
#pragma unroll
        for (unsigned k = 0; k < SPAN; k++) span[k] = rounded<T>(sums[k * SPANS / SIDE + i][j][r] * inverse);
        __builtin_memcpy(row + (i * SIDE + row_held(r)) * SPAN, &span, sizeof span);
      }
  }
};

// `heads` counts those of the whole batch.
template <typename Instruction, unsigned WIDTH, typename T>
DEVICE void attention(const T *q, const T *k, const T *v, T *out, unsigned heads, unsigned n, bool is_causal) {
  __shared__ typename Keys<T, WIDTH>::Block keys;
  __shared__ typename Values<T, WIDTH>::Block values;
  const unsigned tiles = (n + QUERIES - 1) / QUERIES, before = blockIdx.x / (BAND * tiles) * BAND;
  const unsigned in_band = blockIdx.x - before * tiles, band = min(heads - before, BAND);
  const unsigned top = (tiles - 1 - in_band / band) * QUERIES, end = is_causal ? min(top + QUERIES, n) : n;
  const u64 head = u64(before + in_band % band) * n * WIDTH;

  Queries<Instruction, WIDTH> queries(q + head, top, n);
  Keys<T, WIDTH>(k + head, 0, n).stash(keys);
  await_loads();
#pragma unroll 1
  for (unsigned near = 0; near < end; near += KEYS) {
    typename decltype(queries)::Scores scores = {};
    __syncthreads();
    const Values<T, WIDTH> these(v + head, near, n);
    queries.weigh(scores, keys, near, n, is_causal);
    // Or the compiler waits for the loads before the work that they should overlap.
    __builtin_amdgcn_sched_barrier(0);
    these.stash(values);
    __syncthreads();
    // Nobody reads the keys that the last pass fetches.
    const Keys<T, WIDTH> next(k + head, min(near + KEYS, n - 1), n);
    queries.add(scores, values);
    __builtin_amdgcn_sched_barrier(0);
    next.stash(keys);
  }
#pragma unroll
  for (unsigned j = 0; j < ACROSS; j++) queries.store(out + head, n, j);
}

template <unsigned WIDTH>
ENTRY attention_f16(const _Float16 *q, const _Float16 *k, const _Float16 *v, _Float16 *out, unsigned heads, unsigned n,
                    unsigned is_causal) {
  attention<F16, WIDTH>(q, k, v, out, heads, n, is_causal);
}

template <unsigned WIDTH>
ENTRY attention_bf16(const short *q, const short *k, const short *v, short *out, unsigned heads, unsigned n,
                     unsigned is_causal) {
  attention<Bf16, WIDTH>(q, k, v, out, heads, n, is_causal);
}
