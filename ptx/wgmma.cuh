// Hopper's `wgmma`: a warpgroup adds the product of 64 rows of A and N columns of B, 32 bytes deep, to sums in f32.
//
// A warp has 16 of the rows. Of each 8 columns, a lane has four sums: two neighbours in row `lane / 4`, from column
// `lane % 4 * 2`, and the two that are 8 rows below.

#pragma once

#include "half.cuh"
#include "hopper.cuh"

struct Fp8;

// Which way an operand's rows in shared memory run. Only 16-bit types can have theirs across k.
enum class Rows { ALONG_K, ACROSS_K };

// An operand in shared memory, as the copy engine leaves it: in panels whose rows have 128 bytes.
template <Rows ROWS> struct Operand {
  // In units of 16 bytes: the start, and the way to the next panel.
  unsigned low;

  __device__ __forceinline__ explicit Operand(unsigned start, unsigned panel_bytes = 16)
      : low((start & 0x3ffff) / 16 | panel_bytes / 16 << 16) {}

  // The operand that starts so many units later. The compiler would add them anew between any two products, if it
  // could.
  __device__ __forceinline__ Operand moved(unsigned units) const {
    Operand later = *this;
    asm("add.u32 %0, %1, %2;" : "=r"(later.low) : "r"(low), "r"(units));
    return later;
  }

  // The descriptor of the part that is `step` times 32 bytes deep. Its upper half has the way to the next 8 rows, and
  // the swizzle.
  __device__ __forceinline__ unsigned long long at(int step) const {
    return low + step * (ROWS == Rows::ALONG_K ? 32 : 16 * 128) / 16 | 1024ull / 16 << 32 | 1ull << 62;
  }
};

// How the instruction spells a type, and its last options: two signs, and whether A and B have their rows across k.
template <typename T, Rows A, Rows B> struct Spelling {
  static constexpr char OF_F16[] = "k16.f32.f16.f16", OF_BF16[] = "k16.f32.bf16.bf16";
  static constexpr const char *TYPES = __is_same(T, F16) ? OF_F16 : OF_BF16;
  static constexpr char FROM_SHARED[] = {'1', ',', '1', ',', '0' + char(A), ',', '0' + char(B), 0};
  static constexpr char FROM_REGISTERS[] = {'1', ',', '1', ',', '0' + char(B), 0};
};

template <> struct Spelling<Fp8, Rows::ALONG_K, Rows::ALONG_K> {
  static constexpr char TYPES[] = "k32.f32.e4m3.e4m3", FROM_SHARED[] = "1,1";
};

// An instruction is either as wide as it is written, or is narrowed by the host to the constant `last_width`. The sums
// that it then loses are left as they were.
struct Fixed {
  static constexpr char MARK[] = "";
};

struct Narrowed {
  static constexpr char MARK[] = " // constant last_width";
};

// Inline PTX numbers its operands, so each width has its own list of sums.
#define NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_64 NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_96 NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_128 NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_160 NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_192 NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_224 NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define NAMES_256 NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define FOUR(c, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3])
#define SIXTEEN(c, i) FOUR(c, i), FOUR(c, i + 4), FOUR(c, i + 8), FOUR(c, i + 12)
#define SUMS_32(c) SIXTEEN(c, 0)
#define SUMS_64(c) SUMS_32(c), SIXTEEN(c, 16)
#define SUMS_96(c) SUMS_64(c), SIXTEEN(c, 32)
#define SUMS_128(c) SUMS_96(c), SIXTEEN(c, 48)
#define SUMS_160(c) SUMS_128(c), SIXTEEN(c, 64)
#define SUMS_192(c) SUMS_160(c), SIXTEEN(c, 80)
#define SUMS_224(c) SUMS_192(c), SIXTEEN(c, 96)
#define SUMS_256(c) SUMS_224(c), SIXTEEN(c, 112)

// A is a descriptor or four registers, and B a descriptor. `set` replaces the sums, whose registers are thus free until
// then. `add` does so too unless `adds`.
template <int N, typename Spelt, typename Width = Fixed> struct Product;

// The arguments after N are the numbers of the operands that follow the sums.
#define WIDTH(N, I0, I1, I2, I3, I4, I5, I6, I7)                                                                       \
  template <typename Spelt, typename Width> struct Product<N, Spelt, Width> {                                          \
    static __device__ __forceinline__ void set(float *d, unsigned long long a, unsigned long long b) {                 \
      asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "%" #I2 " {" NAMES_##N "}, %" #I0 ", %" #I1 ", 0, %" #I3     \
                   ";%" #I4                                                                                            \
                   : SUMS_##N("=f")                                                                                    \
                   : "l"(a), "l"(b), "C"(Spelt::TYPES), "C"(Spelt::FROM_SHARED), "C"(Width::MARK));                    \
    }                                                                                                                  \
    static __device__ __forceinline__ void add(float *d, unsigned long long a, unsigned long long b, bool adds) {      \
      asm volatile("{ .reg .pred adds; setp.ne.s32 adds, %" #I2 ", 0; wgmma.mma_async.sync.aligned.m64n" #N "%" #I3    \
                   " {" NAMES_##N "}, %" #I0 ", %" #I1 ", adds, %" #I4 "; }%" #I5                                      \
                   : SUMS_##N("+f")                                                                                    \
                   : "l"(a), "l"(b), "r"(int(adds)), "C"(Spelt::TYPES), "C"(Spelt::FROM_SHARED), "C"(Width::MARK));    \
    }                                                                                                                  \
    static __device__ __forceinline__ void add(float *d, const unsigned *a, unsigned long long b, bool adds) {         \
      asm volatile("{ .reg .pred adds; setp.ne.s32 adds, %" #I5 ", 0; wgmma.mma_async.sync.aligned.m64n" #N "%" #I6    \
                   " {" NAMES_##N "}, {%" #I0 ", %" #I1 ", %" #I2 ", %" #I3 "}, %" #I4 ", adds, %" #I7 "; }"           \
                   : SUMS_##N("+f")                                                                                    \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int(adds)), "C"(Spelt::TYPES),            \
                     "C"(Spelt::FROM_REGISTERS));                                                                      \
    }                                                                                                                  \
  };
WIDTH(64, 32, 33, 34, 35, 36, 37, 38, 39)
WIDTH(96, 48, 49, 50, 51, 52, 53, 54, 55)
WIDTH(128, 64, 65, 66, 67, 68, 69, 70, 71)
WIDTH(192, 96, 97, 98, 99, 100, 101, 102, 103)
WIDTH(256, 128, 129, 130, 131, 132, 133, 134, 135)
#undef WIDTH

// Products run in batches, while the warpgroup goes on. One begins here, once the registers that it uses are ready.
__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
__device__ __forceinline__ void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// Waits for all batches but the last RUNNING.
template <int RUNNING> __device__ __forceinline__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(RUNNING) : "memory");
}

// Keeps the compiler from moving any use of these registers past this point, in either direction.
template <int COUNT> __device__ __forceinline__ void pin(float *sums) {
#pragma unroll
  for (int i = 0; i < COUNT; i++) asm volatile("" : "+f"(sums[i]) : : "memory");
}
