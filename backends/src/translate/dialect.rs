//! How each target spells what the writer has to say.

/// A table of spellings. A new C-like target is one more of these.
pub struct Dialect {
    pub name: &'static str,
    /// Begins the source, and defines `u32`.
    pub(super) preamble: &'static str,
    /// Follows the preamble if the kernel uses `double`.
    pub(super) enable_f64: &'static str,
    /// What precedes the kernel's name, given its workgroup size.
    pub(super) kernel: fn([u32; 3]) -> String,
    /// Qualifies a helper function.
    pub(super) function: &'static str,
    /// Qualifies a pointer to a storage buffer.
    pub(super) storage_pointer: &'static str,
    pub(super) workgroup_pointer: &'static str,
    pub(super) workgroup_variable: &'static str,
    pub(super) restrict: &'static str,
    /// Whether `float4` and its kin are built in with WGSL's alignment. If not, they are structs.
    pub(super) native_vectors: bool,
    /// Gives a struct this alignment.
    pub(super) aligned: fn(u32) -> String,
    /// A struct value, from its type and its members' values.
    pub(super) aggregate: fn(&str, &str) -> String,
    /// What stands for the members of a struct value that is all zero.
    pub(super) zeroes: &'static str,
    /// Ends the name of a math function on `float`: `fmaf`.
    pub(super) f32_suffix: &'static str,
    pub(super) local_id: [&'static str; 3],
    pub(super) workgroup_id: [&'static str; 3],
    pub(super) workgroup_count: [&'static str; 3],
    pub(super) workgroup_barrier: &'static str,
    pub(super) storage_barrier: &'static str,
}

pub static CUDA: Dialect = Dialect {
    name: "CUDA C",
    preamble: "typedef unsigned int u32;\n",
    enable_f64: "",
    kernel: |[x, y, z]| format!("extern \"C\" __global__ void __launch_bounds__({})", x * y * z),
    function: "static __device__ __forceinline__",
    storage_pointer: "",
    workgroup_pointer: "",
    workgroup_variable: "__shared__ ",
    restrict: "__restrict__",
    native_vectors: false,
    aligned: |bytes| format!("alignas({bytes})"),
    aggregate: |name, members| format!("{name}{{{members}}}"),
    zeroes: "",
    f32_suffix: "f",
    local_id: ["threadIdx.x", "threadIdx.y", "threadIdx.z"],
    workgroup_id: ["blockIdx.x", "blockIdx.y", "blockIdx.z"],
    workgroup_count: ["gridDim.x", "gridDim.y", "gridDim.z"],
    workgroup_barrier: "__syncthreads();",
    storage_barrier: "__syncthreads();",
};

pub static OPENCL: Dialect = Dialect {
    name: "OpenCL C",
    preamble: "typedef uint u32;\n",
    enable_f64: "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    kernel: |[x, y, z]| format!("__kernel __attribute__((reqd_work_group_size({x}, {y}, {z}))) void"),
    function: "static inline __attribute__((always_inline))",
    storage_pointer: "__global ",
    workgroup_pointer: "__local ",
    workgroup_variable: "__local ",
    restrict: "restrict",
    native_vectors: true,
    aligned: |bytes| format!("__attribute__((aligned({bytes})))"),
    aggregate: |name, members| format!("(({name}){{{members}}})"),
    zeroes: "0",
    f32_suffix: "",
    local_id: ["(u32)get_local_id(0)", "(u32)get_local_id(1)", "(u32)get_local_id(2)"],
    workgroup_id: ["(u32)get_group_id(0)", "(u32)get_group_id(1)", "(u32)get_group_id(2)"],
    workgroup_count: ["(u32)get_num_groups(0)", "(u32)get_num_groups(1)", "(u32)get_num_groups(2)"],
    workgroup_barrier: "barrier(CLK_LOCAL_MEM_FENCE);",
    storage_barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
};
