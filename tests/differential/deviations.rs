//! Where a driver, or naga's code for it, departs from WGSL. Every other device is held to the rule.
//!
//! An excuse must not outlive its fault, so a case fails if it passes where the fault is known to show.

use std::sync::Arc;

use crate::case::{Case, Verdict};

struct Deviation {
    /// Part of the name of each driver that may have the fault.
    driver: &'static str,
    /// Part of the name of those that always show it. `None` if that depends on the CPU, the GPU or chance.
    always_on: Option<&'static str>,
    /// Part of the cases' names.
    case: &'static str,
    /// Parts of the expressions that may be wrong.
    expressions: &'static [&'static str],
    reason: &'static str,
}

const SPIR_V: &str = "vulkan:";
const LAVAPIPE: &str = "llvmpipe";
const OLD_LAVAPIPE: &str = "llvmpipe Mesa 22.";

/// `tests/forward/`, which runs the HIP translation on an NVIDIA GPU.
const FORWARDED: Deviation = Deviation {
    driver: "behind a test library",
    always_on: None,
    case: "",
    expressions: &["subgroup"],
    reason: "the HIP translation counts on lanes to rejoin after a loop, as AMD's do and NVIDIA's need not",
};

const DEVIATIONS: &[Deviation] = &[
    Deviation { case: "subgroups_work_after_a_loop_of_uneven_length", ..FORWARDED },
    Deviation { case: "subgroups_work_after_a_fight_over_an_atomic", ..FORWARDED },
    Deviation {
        driver: SPIR_V,
        always_on: Some(SPIR_V),
        case: "conversions_",
        expressions: &["i16 to u32", "i16 to u64", "i32 to u64", "u16 to i32", "u16 to i64", "u32 to i64"],
        reason: "naga's SPIR-V widens an integer by the sign of the new type, unlike naga's own constants",
    },
    Deviation {
        driver: SPIR_V,
        // A GPU may saturate by itself.
        always_on: Some(OLD_LAVAPIPE),
        case: "conversions_",
        expressions: &["f16 to i16"],
        reason: "naga clamps to the range of f16, and not to that of i16",
    },
    Deviation {
        driver: SPIR_V,
        always_on: Some(OLD_LAVAPIPE),
        case: "packing_",
        expressions: &["snorm(a) /* ties */"],
        reason: "SPIR-V's packing may round a tie either way, and WGSL's rounds it up",
    },
    Deviation {
        driver: SPIR_V,
        always_on: None,
        case: "operators_",
        expressions: &["/* past 16 bits */", "/* past 64 bits */"],
        reason: "naga's SPIR-V does not take a shift's count modulo the width, and not every GPU does",
    },
    Deviation {
        driver: "metal:",
        always_on: Some("metal:"),
        case: "past_the_end",
        expressions: &[""],
        reason: "wgpu clamps the index there, which WGSL allows",
    },
    Deviation {
        driver: OLD_LAVAPIPE,
        always_on: Some(OLD_LAVAPIPE),
        case: "partial_subgroup",
        expressions: &["num_subgroups"],
        reason: "the driver does not count a partial subgroup",
    },
    Deviation {
        driver: LAVAPIPE,
        always_on: Some(LAVAPIPE),
        case: "300_else_ifs",
        expressions: &["sum"],
        reason: "the driver ignores conditions that are nested more than 80 deep",
    },
];

/// Without AVX-512, eight lanes of 64 bits fit no register, and Mesa 22's code for that is faulty. `.ci/run` gives these
/// cases to a newer lavapipe too.
const WITHOUT_AVX512: &[Deviation] = &[Deviation {
    driver: OLD_LAVAPIPE,
    always_on: None,
    case: "_in_f64",
    expressions: &["round(a)", "trunc(a)", "a % b"],
    reason: "without AVX-512 the driver rounds an f64 wrongly",
}];

/// The cases for which naga can write no SPIR-V.
const WITHOUT_SPIR_V: [&str; 7] = [
    "bits_are_counted_and_moved_in_i16",
    "bits_are_counted_and_moved_in_u16",
    "bits_are_counted_and_moved_in_i64",
    "bits_are_counted_and_moved_in_u64",
    "frexp_is_exact_in_f16",
    "frexp_is_exact_in_f64",
    "pointer_arguments_may_point_into_a_variable",
];

fn is_old_lavapipe_without_avx512(driver: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_avx512 = is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx512 = false;
    driver.contains(OLD_LAVAPIPE) && !has_avx512
}

fn of(driver: &str, case: &str) -> impl Iterator<Item = &'static Deviation> {
    let more = if is_old_lavapipe_without_avx512(driver) { WITHOUT_AVX512 } else { &[] };
    DEVIATIONS.iter().chain(more).filter(move |it| driver.contains(it.driver) && case.contains(it.case))
}

/// Why this driver must not be given this case, if it would end the process.
pub fn crash(driver: &str, case: &str) -> Option<&'static str> {
    let is_wide = case.starts_with("subgroups_compute_in_") && case.ends_with("64");
    (is_wide && is_old_lavapipe_without_avx512(driver)).then_some("without AVX-512, this lavapipe crashes compiling it")
}

pub fn lacks_spir_v(driver: &str, case: &str) -> bool {
    driver.contains(SPIR_V) && WITHOUT_SPIR_V.contains(&case)
}

/// Lavapipe has every type and feature that the cases use, so it has no reason of its own to refuse one.
pub fn has_every_feature(driver: &str) -> bool {
    driver.contains(LAVAPIPE)
}

/// Why this driver may get the expression of this case wrong, if it may.
pub fn excuse(driver: &str, case: &str, expression: &str) -> Option<&'static str> {
    of(driver, case).find(|it| it.expressions.iter().any(|part| expression.contains(part))).map(|it| it.reason)
}

/// A complaint for each excuse that this driver was sure to need in this case, and did not.
pub fn expired(driver: &str, case: &str, verdict: &Verdict) -> Vec<String> {
    let is_certain = |it: &&Deviation| it.always_on.is_some_and(|name| driver.contains(name));
    let excuses =
        of(driver, case).filter(is_certain).flat_map(|it| it.expressions.iter().map(|part| (part, it.reason)));
    let has_passed = |part: &str| {
        verdict.expressions.iter().any(|it| it.contains(part)) && !verdict.wrong.keys().any(|it| it.contains(part))
    };
    let complaint =
        |(part, reason)| format!("`{part}` is right, so narrow or drop its excuse in deviations.rs: {reason}");
    excuses.filter(|(part, _)| has_passed(part)).map(complaint).collect()
}

/// An excuse that matches nothing could never expire.
pub fn each_names_a_case_and_an_expression(cases: &[Arc<Case>]) {
    for Deviation { case, expressions, .. } in DEVIATIONS.iter().chain(WITHOUT_AVX512) {
        for part in *expressions {
            let is_meant = |it: &Arc<Case>| it.name().contains(case) && it.program.source().contains(part);
            assert!(cases.iter().any(is_meant), "no case like `{case}` has `{part}`");
        }
    }
    for name in WITHOUT_SPIR_V {
        assert!(cases.iter().any(|case| case.name() == name), "no case is called {name}");
    }
}

pub fn an_excuse_expires_only_where_its_fault_is_certain() {
    let (case, mut verdict) = ("subgroups_work_in_a_partial_subgroup", Verdict::default());
    verdict.expressions.extend(["num_subgroups".into(), "a << b /* past 16 bits */".into()]);
    let old = "vulkan:0 (llvmpipe, llvmpipe Mesa 22.3.6)";
    assert_eq!(expired(old, case, &verdict).len(), 1);
    assert!(expired("vulkan:0 (llvmpipe, llvmpipe Mesa 26.2.3)", case, &verdict).is_empty());
    assert!(expired(old, "operators_wrap_and_never_trap_in_i16", &verdict).is_empty());
    verdict.fail("num_subgroups", "5, and not 6".into());
    assert!(expired(old, case, &verdict).is_empty());
}
