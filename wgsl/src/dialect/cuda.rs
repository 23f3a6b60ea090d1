//! CUDA C, and HIP, which is CUDA C with a few other spellings. Neither needs more than its runtime compiler has.

use naga::Scalar;

use super::{Atomics, C, Dialect, MatrixUnits, Subgroups};

pub(super) const WARPS: Subgroups = Subgroups {
    size: "32u",
    lanes: Scalar::U32,
    lane: r#"u32 lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane;"#,
    active: "return __activemask();",
    ballot: "return __ballot_sync(active, a);",
    shuffle: "return __shfl_sync(active, a, from);",
    barrier: "__syncwarp(active);",
    may_stay_apart: true,
    matrix_units: MatrixUnits::Nvidia,
};

pub static CUDA: Dialect = Dialect {
    name: "CUDA C",
    preamble: "",
    macros: "",
    kernel: |[x, y, z]| {
        format!("extern \"C\" __global__ void __launch_bounds__({})", x.saturating_mul(y).saturating_mul(z))
    },
    function: "static __device__ __forceinline__",
    table: "static __device__ const",
    workgroup_variable: "__shared__ ",
    has_dynamic_memory: true,
    restrict: "__restrict__",
    aligned: |bytes| format!("alignas({bytes})"),
    aggregate: |name, members| format!("{name}{{{members}}}"),
    math_prefix: "",
    loop_guard: Some(r#"asm volatile("")"#),
    local_id: ["threadIdx.x", "threadIdx.y", "threadIdx.z"],
    workgroup_id: ["blockIdx.x", "blockIdx.y", "blockIdx.z"],
    workgroup_count: ["gridDim.x", "gridDim.y", "gridDim.z"],
    workgroup_barrier: "__syncthreads();",
    storage_barrier: "__syncthreads();",
    has_ptx: true,
    workgroup_address: "__cvta_generic_to_shared",
    bits_of_float: ["__float_as_uint", "__double_as_longlong"],
    float_of_bits: ["__uint_as_float", "__longlong_as_double"],
    leading_zeros: ["__clz", "__clzll"],
    count_ones: ["__popc", "__popcll"],
    reverse_bits: Some(["__brev", "__brevll"]),
    widen_f16: r#"f32 b; asm("cvt.f32.f16 %0, %1;" : "=f"(b) : "h"(a)); return b;"#,
    narrow_to_f16: r#"f16 b; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(b) : "f"(a)); return b;"#,
    atomics: Atomics {
        prefix: ["atomic"; 2],
        unshared_prefix: None,
        names: ["Add", "And", "Or", "Xor", "Min", "Max", "Exch", "CAS"],
        adds_floats: true,
        ..C.atomics
    },
    subgroups: Some(WARPS),
    is_looped: false,
    ..C
};

pub static HIP: Dialect = Dialect {
    name: "HIP",
    preamble: "#ifndef __HIPCC_RTC__\n#include <hip/hip_runtime.h>\n#endif\n",
    has_dynamic_memory: false,
    opaque: Some(r#"asm volatile("" : "+v"(a)); return a;"#),
    has_ptx: false,
    widen_f16: "return (f32)__builtin_bit_cast(_Float16, a);",
    narrow_to_f16: "return __builtin_bit_cast(f16, (_Float16)a);",
    subgroups: Some(Subgroups {
        size: "(u32)warpSize",
        lanes: Scalar::U64,
        lane: "return __lane_id();",
        // Without the mask, the compiler works on the upper half of a wavefront of 32 as well.
        active: "return __ballot(1) & ~0ull >> (64 - warpSize);",
        ballot: "return __ballot(a) & ~0ull >> (64 - warpSize);",
        shuffle: "return __shfl(a, (int)from);",
        barrier: r#"__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront"); __builtin_amdgcn_wave_barrier();"#,
        may_stay_apart: false,
        matrix_units: MatrixUnits::Amd,
    }),
    ..CUDA
};
