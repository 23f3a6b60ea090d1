//! Where a driver, or naga's code for it, departs from WGSL. Every other device is held to the rule.

use crate::driver::Driver;

struct Deviation {
    /// Part of [`Driver::name`].
    driver: &'static str,
    /// Part of the cases' names.
    case: &'static str,
    /// Parts of the expressions that may be wrong.
    expressions: &'static [&'static str],
    reason: &'static str,
}

const SPIR_V: &str = "vulkan:";
const OLD_LAVAPIPE: &str = "llvmpipe Mesa 22.";

/// `tests/forward/`, which runs the HIP translation on an NVIDIA GPU.
const FORWARDED: Deviation = Deviation {
    driver: "behind a test library",
    case: "",
    expressions: &["subgroup"],
    reason: "the HIP translation counts on lanes to rejoin after a loop, as AMD's do and NVIDIA's need not",
};

const DEVIATIONS: &[Deviation] = &[
    Deviation { case: "subgroups_work_after_a_loop_of_uneven_length", ..FORWARDED },
    Deviation { case: "subgroups_work_after_a_fight_over_an_atomic", ..FORWARDED },
    Deviation {
        driver: SPIR_V,
        case: "conversions_",
        expressions: &["i16 to u32", "i16 to u64", "i32 to u64", "u16 to i32", "u16 to i64", "u32 to i64"],
        reason: "naga's SPIR-V widens an integer by the sign of the new type, unlike naga's own constants",
    },
    Deviation {
        driver: SPIR_V,
        case: "conversions_",
        expressions: &["f16 to i16"],
        reason: "naga clamps to the range of f16, and not to that of i16",
    },
    Deviation {
        driver: SPIR_V,
        case: "packing_",
        expressions: &["snorm(a) /* ties */"],
        reason: "SPIR-V's packing may round a tie either way, and WGSL's rounds it up",
    },
    Deviation {
        driver: SPIR_V,
        case: "operators_",
        expressions: &["/* past 16 bits */", "/* past 64 bits */"],
        reason: "naga's SPIR-V does not take a shift's count modulo the width, and not every GPU does",
    },
    Deviation {
        driver: "metal:",
        case: "past_the_end",
        expressions: &[""],
        reason: "wgpu clamps the index there, which WGSL allows",
    },
    Deviation {
        driver: OLD_LAVAPIPE,
        case: "partial_subgroup",
        expressions: &["num_subgroups"],
        reason: "it does not count a partial subgroup",
    },
    Deviation {
        driver: "llvmpipe",
        case: "300_else_ifs",
        expressions: &["sum"],
        reason: "it ignores conditions that are nested more than 80 deep",
    },
];

/// Eight lanes of 64 bits then fit no register, and Mesa 22's code for that is faulty. `.ci/run` gives these cases to a
/// newer lavapipe too.
fn is_old_lavapipe_without_avx512(driver: &Driver) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_avx512 = is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx512 = false;
    driver.name().contains(OLD_LAVAPIPE) && !has_avx512
}

const WITHOUT_AVX512: &[Deviation] = &[Deviation {
    driver: OLD_LAVAPIPE,
    case: "_in_f64",
    expressions: &["round(a)", "trunc(a)", "a % b"],
    reason: "without AVX-512 it rounds an f64 wrongly",
}];

/// Why this driver must not be given this case, if it would end the process.
pub fn crash(driver: &Driver, case: &str) -> Option<&'static str> {
    let is_wide = case.starts_with("subgroups_compute_in_") && case.ends_with("64");
    (is_wide && is_old_lavapipe_without_avx512(driver)).then_some("without AVX-512, this lavapipe crashes compiling it")
}

/// Why this driver may get the expression of this case wrong, if it may.
pub fn excuse(driver: &Driver, case: &str, expression: &str) -> Option<&'static str> {
    let applies = |known: &&Deviation| {
        driver.name().contains(known.driver)
            && case.contains(known.case)
            && known.expressions.iter().any(|part| expression.contains(part))
    };
    let more = if is_old_lavapipe_without_avx512(driver) { WITHOUT_AVX512 } else { &[] };
    DEVIATIONS.iter().chain(more).find(applies).map(|known| known.reason)
}
