// Matrices of 16 × 16 that a warp holds, f16 into f32, as PTX's `wmma` has them. It hides how they are
// spread over the lanes, which is why it serves every card with matrix units, from sm_70 on.

using Half = unsigned short;

struct Factor {
  unsigned at[8];
};

struct Sums {
  float at[8] = {};
};

#define EIGHT(HELD, m)                                                                                                 \
  HELD(m.at[0]), HELD(m.at[1]), HELD(m.at[2]), HELD(m.at[3]), HELD(m.at[4]), HELD(m.at[5]), HELD(m.at[6]), HELD(m.at[7])
#define FIRST_EIGHT "{%0, %1, %2, %3, %4, %5, %6, %7}"

// FORM is which factor it is, and how it lies in memory. Its lines start at multiples of 16 bytes, and it at one of 32.
#define LOAD(FORM, SPACE, factor, from, pitch)                                                                         \
  asm volatile("wmma.load." FORM ".sync.aligned.m16n16k16." #SPACE ".f16 " FIRST_EIGHT ", [%8], %9;"                   \
               : EIGHT("=r", factor)                                                                                   \
               : "l"(__cvta_generic_to_##SPACE(from)), "r"(pitch)                                                      \
               : "memory")

// LAYOUTS are those that the factors were loaded from.
#define MULTIPLY_ADD(LAYOUTS, sums, a, b)                                                                              \
  asm volatile("wmma.mma.sync.aligned." LAYOUTS ".m16n16k16.f32.f32 " FIRST_EIGHT                                      \
               ", {%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}, " FIRST_EIGHT ";"  \
               : EIGHT("+f", sums)                                                                                     \
               : EIGHT("r", a), EIGHT("r", b))

__device__ __forceinline__ void store(float *to, int pitch, const Sums &sums) {
  asm volatile("wmma.store.d.row.sync.aligned.m16n16k16.f32 [%8], " FIRST_EIGHT ", %9;"
               :
               : EIGHT("f", sums), "l"(to), "r"(pitch)
               : "memory");
}
