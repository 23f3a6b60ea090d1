//! OpenCL C 1.2, which needs no extension for f16 or subgroups; and NVIDIA's, which has neither
//! extension but takes inline PTX.

use super::{Atomics, C, CUDA, Dialect, Subgroups, cuda::WARPS};

pub static OPENCL: Dialect = Dialect {
    name: "OpenCL C",
    preamble: "",
    macros: "",
    long: "long",
    enable_f64: "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    kernel: |[x, y, z]| format!("__kernel __attribute__((reqd_work_group_size({x}, {y}, {z}))) void"),
    table: "__constant",
    storage_pointer: "__global ",
    workgroup_pointer: "__local ",
    workgroup_variable: "__local ",
    native_vectors: true,
    hides_constant_lists: true,
    math_prefix: "",
    f32_suffix: "",
    local_id: ["(u32)get_local_id(0)", "(u32)get_local_id(1)", "(u32)get_local_id(2)"],
    workgroup_id: ["(u32)get_group_id(0)", "(u32)get_group_id(1)", "(u32)get_group_id(2)"],
    workgroup_count: ["(u32)get_num_groups(0)", "(u32)get_num_groups(1)", "(u32)get_num_groups(2)"],
    workgroup_barrier: "barrier(CLK_LOCAL_MEM_FENCE);",
    storage_barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    workgroup_address: "(size_t)",
    bits_of_float: ["as_uint", "as_ulong"],
    float_of_bits: ["as_float", "as_double"],
    leading_zeros: ["clz"; 2],
    count_ones: ["popcount"; 2],
    widen_f16: "return vload_half(0, (const half*)&a);",
    narrow_to_f16: "f16 b; vstore_half_rte(a, 0, (half*)&b); return b;",
    atomics: Atomics {
        enable_wide: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n\
            #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n",
        prefix: ["atomic_", "atom_"],
        unshared_prefix: None,
        names: ["add", "and", "or", "xor", "min", "max", "xchg", "cmpxchg"],
        qualifier: "volatile ",
        adds_floats: false,
        has_loads: false,
    },
    is_looped: false,
    ..C
};

pub static OPENCL_NVIDIA: Dialect = Dialect {
    has_ptx: true,
    widen_f16: CUDA.widen_f16,
    narrow_to_f16: CUDA.narrow_to_f16,
    atomics: Atomics { has_loads: true, ..OPENCL.atomics },
    subgroups: Some(Subgroups {
        active: r#"u32 b; asm volatile("activemask.b32 %0;" : "=r"(b)); return b;"#,
        ballot: r#"u32 b;
asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }" : "=r"(b) : "r"((u32)a), "r"(active));
return b;"#,
        shuffle: r#"u32 b; asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, %3;" : "=r"(b) : "r"(a), "r"(from), "r"(active)); return b;"#,
        barrier: r#"asm volatile("bar.warp.sync %0;" : : "r"(active) : "memory");"#,
        ..WARPS
    }),
    ..OPENCL
};
