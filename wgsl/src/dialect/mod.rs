//! A table for each target: what it has, which decides the passes, and how it spells that.

mod c;
mod cuda;
mod opencl;

use naga::Scalar;

pub use c::{C, OPENACC, OPENMP};
pub use cuda::{CUDA, HIP};
pub use opencl::{OPENCL, OPENCL_NVIDIA};

/// A table of spellings. A new C-like target is one more of these, which says where it differs from [`C`].
///
/// Where there is a pair, the first is for 32 bits and the second for 64.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub name: &'static str,
    pub(crate) preamble: &'static str,
    /// What the other targets have built in: a `#define` for each function. Only those that are used are printed.
    pub(crate) macros: &'static str,
    /// The signed integer of 64 bits.
    pub(crate) long: &'static str,
    /// Precedes the first use of `double`.
    pub(crate) enable_f64: &'static str,
    /// What precedes a kernel's name, given its workgroup size.
    pub(crate) kernel: fn([u32; 3]) -> String,
    /// Qualifies a helper function.
    pub(crate) function: &'static str,
    /// Qualifies a constant outside any function.
    pub(crate) table: &'static str,
    /// Qualifies a pointer to a buffer.
    pub(crate) storage_pointer: &'static str,
    pub(crate) workgroup_pointer: &'static str,
    pub(crate) workgroup_variable: &'static str,
    /// Whether a launch can give a kernel more workgroup memory than it can declare. Only such a target has `wgmma`.
    pub(crate) has_dynamic_memory: bool,
    pub(crate) restrict: &'static str,
    /// Whether `float2`, `float4` and their kin are built in, with WGSL's alignment. If not, they are structs.
    pub(crate) native_vectors: bool,
    pub(crate) aligned: fn(u32) -> String,
    /// A struct value, from its type and its members' values.
    pub(crate) aggregate: fn(&str, &str) -> String,
    /// Whether an array's value is put together in a function, where its elements are no constants.
    /// NVIDIA's OpenCL keeps a list of constants in global memory, and may then read it as private.
    pub(crate) hides_constant_lists: bool,
    /// Begins the name of a math function that is not among the macros.
    pub(crate) math_prefix: &'static str,
    /// Ends the name of a math function on `float`: `fmaf`.
    pub(crate) f32_suffix: &'static str,
    /// An expression that keeps a compiler from dropping a loop that never ends.
    pub(crate) loop_guard: Option<&'static str>,
    /// The body of `u32 (u32 a)`, which gives `a` and hides that. AMD's compiler turns tests of one
    /// length against many constants into a nest of branches, and then takes minutes over it.
    pub(crate) opaque: Option<&'static str>,
    /// Empty where a workgroup is loops, whose counter gives the id.
    pub(crate) local_id: [&'static str; 3],
    pub(crate) workgroup_id: [&'static str; 3],
    pub(crate) workgroup_count: [&'static str; 3],
    pub(crate) workgroup_barrier: &'static str,
    pub(crate) storage_barrier: &'static str,
    /// Whether PTX can be written inline. If not, f16 goes through `f32`, with the same results.
    pub(crate) has_ptx: bool,
    /// Precedes a pointer to workgroup memory in parentheses, to give the integer that PTX takes for it.
    pub(crate) workgroup_address: &'static str,
    pub(crate) bits_of_float: [&'static str; 2],
    pub(crate) float_of_bits: [&'static str; 2],
    pub(crate) leading_zeros: [&'static str; 2],
    pub(crate) count_ones: [&'static str; 2],
    pub(crate) reverse_bits: Option<[&'static str; 2]>,
    /// The body of `f32 (f16 a)`. An `f16` is held as its 16 bits, since no target has such a type without a header or
    /// an extension.
    pub(crate) widen_f16: &'static str,
    /// The body of `f16 (f32 a)`, which rounds to even.
    pub(crate) narrow_to_f16: &'static str,
    pub(crate) atomics: Atomics,
    /// `None` if subgroups are emulated through memory.
    pub(crate) subgroups: Option<Subgroups>,
    /// Whether the target has no workgroups, so that each becomes loops over its invocations.
    pub(crate) is_looped: bool,
    /// The directives that share out those loops. Without them, one thread runs a whole workgroup.
    pub(crate) offload: Option<Offload>,
    /// The width of that thread's vector registers.
    pub(crate) vector_bytes: u32,
}

impl Dialect {
    /// The integer with a bit for each invocation of a subgroup.
    pub(crate) fn lane_mask(&self) -> Scalar {
        self.subgroups.map_or(Scalar::U32, |native| native.lanes)
    }

    /// `None` if cooperative matrices are emulated.
    pub(crate) fn matrix_units(&self) -> Option<MatrixUnits> {
        self.subgroups.map(|native| native.matrix_units)
    }

    pub(crate) fn math_function(&self, name: &str, scalar: Scalar) -> String {
        let name = format!("{name}{}", if scalar == Scalar::F32 { self.f32_suffix } else { "" });
        let is_macro = self.macros.contains(&format!("#define {name}("));
        format!("{}{name}", if is_macro { "" } else { self.math_prefix })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Offload {
    /// Precedes the block that the device runs, if the arguments reach it through a variable on the device and not with
    /// the launch. Takes that variable's name.
    pub region: Option<fn(&str) -> String>,
    /// Precedes the loop over the workgroups that run at once. Takes a list of the device's
    /// pointers, one of the values, and the invocations of a workgroup.
    pub teams: fn(&str, &str, u32) -> String,
    /// Precedes a loop over the invocations.
    pub phase: &'static str,
    /// Whether the body of each such loop is a function. GCC puts the arrays of a `simd` loop's
    /// lanes in one frame for the whole warp, and gives only a function that they call a frame for each.
    pub outlines_phases: bool,
    /// The most invocations in one such loop, if the shader has atomics. The first lane to leave GCC's `simd` loop
    /// tells the whole warp that it is over, and a lane that is a round behind then loses its atomics or traps.
    pub most_lanes_with_atomics: Option<u32>,
    /// Follows a constant or a static variable of this name, to give the device a copy.
    pub table: fn(&str) -> String,
}

#[derive(Clone, Copy)]
pub(crate) struct Atomics {
    /// Precedes the first use of one of 64 bits.
    pub enable_wide: &'static str,
    pub prefix: [&'static str; 2],
    /// The prefix in workgroup memory, if one thread runs the whole workgroup.
    pub unshared_prefix: Option<&'static str>,
    /// Add, and, or, xor, min, max, exchange, and compare-exchange.
    pub names: [&'static str; 8],
    /// Qualifies what the pointer points to.
    pub qualifier: &'static str,
    pub adds_floats: bool,
    /// Whether a volatile load or store is atomic among workgroups.
    pub has_loads: bool,
}

/// Bodies of functions. `lanes` is an integer with a bit for each invocation of the subgroup.
#[derive(Clone, Copy)]
pub(crate) struct Subgroups {
    pub size: &'static str,
    pub lanes: Scalar,
    /// `u32 ()`: this invocation's place in its subgroup.
    pub lane: &'static str,
    /// `lanes ()`: the invocations that are here together.
    pub active: &'static str,
    /// `lanes (lanes active, bool a)`.
    pub ballot: &'static str,
    /// `u32 (lanes active, u32 a, u32 from)`.
    pub shuffle: &'static str,
    /// `void (lanes active)`.
    pub barrier: &'static str,
    /// Whether invocations that a branch has parted may go on apart after it.
    pub may_stay_apart: bool,
    pub matrix_units: MatrixUnits,
}

/// Whose instructions multiply the matrices that a subgroup holds together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatrixUnits {
    Nvidia,
    Amd,
}
