// `fma` in the types that every card has. fma.cuh has the kernel.
// `ptx/generate` makes fma.ptx from this file, for sm_50 in PTX 4.0.

#include "fma.cuh"

using F32 = Single<float, 7, 128>;
using F64 = Single<double, 7, 128>;
// The bits are those of i32, and the overflow is defined.
using I32 = Single<unsigned, 7, 64>;

KERNEL(fma_f32, F32)
KERNEL(fma_f64, F64)
KERNEL(fma_i32, I32)
