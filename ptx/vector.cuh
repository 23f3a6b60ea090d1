// Neighbours in a row of f32, which move in one instruction.

template <int LANES> struct alignas(4 * LANES) Vector {
  float at[LANES];
};

// Two entries for a template: one for rows that are whole vectors of four, and one for any rows.
#define KERNELS(NAME, BOUNDS, PARAMETERS, ARGUMENTS)                                                                   \
  namespace by_vectors {                                                                                               \
  constexpr int LANES = 4;                                                                                             \
  extern "C" __global__ void __launch_bounds__(BOUNDS) NAME##_by_vectors PARAMETERS { NAME<LANES> ARGUMENTS; }         \
  }                                                                                                                    \
  namespace by_elements {                                                                                              \
  constexpr int LANES = 1;                                                                                             \
  extern "C" __global__ void __launch_bounds__(BOUNDS) NAME##_by_elements PARAMETERS { NAME<LANES> ARGUMENTS; }        \
  }
