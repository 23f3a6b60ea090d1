//! GNU C, for a processor with no workgroups of its own; and the same under OpenMP's or OpenACC's directives.

use super::{Atomics, Dialect, Offload};

pub static C: Dialect = Dialect {
    name: "C",
    preamble: "#include <stdbool.h>\n",
    macros: MACROS,
    long: "long long",
    enable_f64: "",
    kernel: |_| "void".into(),
    function: "static inline __attribute__((always_inline))",
    table: "static const",
    storage_pointer: "",
    workgroup_pointer: "",
    workgroup_variable: "",
    has_dynamic_memory: false,
    restrict: "restrict",
    native_vectors: false,
    aligned: |bytes| format!("__attribute__((aligned({bytes})))"),
    aggregate: |name, members| format!("(({name}){{{members}}})"),
    hides_constant_lists: false,
    math_prefix: "__builtin_",
    f32_suffix: "f",
    // C lets no compiler drop a `for (;;)`. C++ does.
    loop_guard: None,
    opaque: None,
    local_id: [""; 3],
    workgroup_id: ["group_x", "group_y", "group_z"],
    workgroup_count: ["groups_x", "groups_y", "groups_z"],
    workgroup_barrier: "",
    storage_barrier: "",
    has_ptx: false,
    workgroup_address: "",
    bits_of_float: ["float_bits", "double_bits"],
    float_of_bits: ["float_with", "double_with"],
    leading_zeros: ["word_zeros", "long_zeros"],
    count_ones: ["__builtin_popcount", "__builtin_popcountll"],
    reverse_bits: None,
    // By integer steps and selections, which every target has and which vectorise.
    widen_f16: "const u32 rest = (a & 0x7fffu) << 13;\n\
        const u32 tiny = float_bits(float_with(rest + 0x38800000u) - 0x1p-14f);\n\
        const u32 size = rest < 0x00800000u ? tiny : rest < 0x0f800000u ? rest + 0x38000000u : rest | 0x7f800000u;\n\
        return float_with((a & 0x8000u) << 16 | size);",
    narrow_to_f16: "const u32 bits = float_bits(a), rest = bits & 0x7fffffffu;\n\
        const u32 tiny = float_bits(float_with(rest) + 0.5f) - 0x3f000000u;\n\
        const u32 normal = (rest - 0x37fff001u + (rest >> 13 & 1u)) >> 13;\n\
        const u32 huge = rest > 0x7f800000u ? 0x7e00u : 0x7c00u;\n\
        return (bits >> 16 & 0x8000u) | (rest < 0x38800000u ? tiny : rest < 0x47800000u ? normal : huge);",
    atomics: Atomics {
        enable_wide: "",
        prefix: ["atomic_"; 2],
        unshared_prefix: Some("unshared_"),
        names: ["add", "and", "or", "xor", "min", "max", "exchange", "replace"],
        qualifier: "",
        adds_floats: false,
        has_loads: true,
    },
    subgroups: None,
    is_looped: true,
    offload: None,
    vector_bytes: 32,
};

impl Dialect {
    /// [`C`], for a processor whose vector registers have 16, 32 or 64 bytes. The source is right on any processor.
    pub fn c_for_vectors(bytes: u32) -> &'static Self {
        static NARROW: Dialect = Dialect { vector_bytes: 16, ..C };
        static WIDE: Dialect = Dialect { vector_bytes: 64, ..C };
        match bytes {
            ..32 => &NARROW,
            32..64 => &C,
            _ => &WIDE,
        }
    }
}

/// GCC's PTX has no volatile load, so a plain one could come from a stale cache.
const OFFLOADED: Dialect = Dialect { atomics: Atomics { unshared_prefix: None, has_loads: false, ..C.atomics }, ..C };

/// A thread runs a workgroup. Under GCC that is a warp, whose lanes take the `simd` loops. A whole team for each would
/// meet in its runtime's barriers.
///
/// On NVIDIA's GPUs, GCC's runtime calls the device's `malloc` for each `parallel` and each `thread_limit` on `teams`,
/// one team after another. A launch with arguments also frees the threads' stacks, if there are over 1,024. With
/// `ONE_THREAD_TEAMS` the region has none of the three, and gets as many teams as the GPU holds, of which `teams` work.
pub static OPENMP: Dialect = Dialect {
    name: "C with OpenMP",
    offload: Some(Offload {
        region: Some(|arguments| {
            format!(
                "#pragma omp target update device(device) to({arguments})\n\
                 #ifdef ONE_THREAD_TEAMS\n\
                 #pragma omp target device(device) thread_limit(1)\n\
                 #pragma omp teams\n\
                 #else\n\
                 #pragma omp target teams device(device) num_teams((teams + 7u) / 8u) thread_limit(8)\n\
                 #endif"
            )
        }),
        teams: |_, _, _| {
            "#ifdef ONE_THREAD_TEAMS\n\
             if (teams > __builtin_omp_get_num_teams()) teams = __builtin_omp_get_num_teams();\n\
             #pragma omp distribute\n\
             #else\n\
             #pragma omp distribute parallel for\n\
             #endif"
                .into()
        },
        phase: "#pragma omp simd",
        outlines_phases: true,
        most_lanes_with_atomics: Some(32),
        table: |name| format!("#pragma omp declare target({name})\n"),
    }),
    ..OFFLOADED
};

pub static OPENACC: Dialect = Dialect {
    name: "C with OpenACC",
    offload: Some(Offload {
        region: None,
        teams: |pointers, values, invocations| {
            format!(
                "#pragma acc parallel loop gang num_gangs(teams) vector_length({}) \
                 deviceptr({pointers}) firstprivate({values})",
                invocations.min(256).next_multiple_of(32)
            )
        },
        phase: "#pragma acc loop vector",
        outlines_phases: false,
        most_lanes_with_atomics: None,
        table: |name| format!("#pragma acc declare copyin({name})\n"),
    }),
    ..OFFLOADED
};

/// C's own `fmin` and `fmax` are calls on x86, which would keep a loop from being vectorised.
///
/// No argument has a name that a macro declares. An argument with a comma between braces is in parentheses.
const MACROS: &str = r"
#define min(a, b) ({ const u32 lhs = (a), rhs = (b); lhs < rhs ? lhs : rhs; })
#define fminf(a, b) ({ const float lhs = (a), rhs = (b); (lhs < rhs) | (rhs != rhs) ? lhs : rhs; })
#define fmaxf(a, b) ({ const float lhs = (a), rhs = (b); (lhs > rhs) | (rhs != rhs) ? lhs : rhs; })
#define fmin(a, b) ({ const double lhs = (a), rhs = (b); (lhs < rhs) | (rhs != rhs) ? lhs : rhs; })
#define fmax(a, b) ({ const double lhs = (a), rhs = (b); (lhs > rhs) | (rhs != rhs) ? lhs : rhs; })
#define rsqrtf(a) (1.0f / __builtin_sqrtf(a))
#define rsqrt(a) (1.0 / __builtin_sqrt(a))
#define float_bits(a) ((union { float from; u32 to; }){a}).to
#define float_with(a) ((union { u32 from; float to; }){a}).to
#define double_bits(a) ((union { double from; long long to; }){a}).to
#define double_with(a) ((union { u64 from; double to; }){a}).to
#define word_zeros(a) ({ const u32 word = (a); word ? __builtin_clz(word) : 32; })
#define long_zeros(a) ({ const u64 word = (a); word ? __builtin_clzll(word) : 64; })
#define atomic_add(p, a) __atomic_fetch_add(p, a, __ATOMIC_RELAXED)
#define atomic_and(p, a) __atomic_fetch_and(p, a, __ATOMIC_RELAXED)
#define atomic_or(p, a) __atomic_fetch_or(p, a, __ATOMIC_RELAXED)
#define atomic_xor(p, a) __atomic_fetch_xor(p, a, __ATOMIC_RELAXED)
#define atomic_exchange(p, a) __atomic_exchange_n(p, a, __ATOMIC_RELAXED)
#define atomic_min(p, a) atomic_if(p, a, <)
#define atomic_max(p, a) atomic_if(p, a, >)
#define atomic_if(p, a, beats) ({ __auto_type cell = (p); __typeof__(*cell) given = (a), held = __atomic_fetch_or(cell, 0, 0); \
    while (given beats held && !__atomic_compare_exchange_n(cell, &held, given, 0, 0, 0)); held; })
#define atomic_replace(p, b, a) ({ __auto_type cell = (p); __typeof__(*cell) held = (b); \
    __atomic_compare_exchange_n(cell, &held, a, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED); held; })
#define unshared_add(p, a) unshared(p, a, held + given)
#define unshared_and(p, a) unshared(p, a, held & given)
#define unshared_or(p, a) unshared(p, a, held | given)
#define unshared_xor(p, a) unshared(p, a, held ^ given)
#define unshared_exchange(p, a) unshared(p, a, given)
#define unshared_min(p, a) unshared(p, a, given < held ? given : held)
#define unshared_max(p, a) unshared(p, a, given > held ? given : held)
#define unshared_replace(p, b, a) unshared(p, a, held == (b) ? given : held)
#define unshared(p, a, next) ({ __auto_type cell = (p); __typeof__(*cell) given = (a), held = *cell; *cell = next; held; })
";
