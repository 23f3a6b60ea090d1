//! Where a driver, or naga's code for it, departs from WGSL. Every other device is held to the rule.

use crate::driver::Driver;

struct Deviation {
    /// Part of [`Driver::name`].
    driver: &'static str,
    /// Parts of the cases' names.
    cases: &'static [&'static str],
    /// Parts of the expressions that may be wrong. With none, the cases are not run at all.
    expressions: &'static [&'static str],
    reason: &'static str,
}

const SPIR_V: &str = "vulkan:";
const OLD_LAVAPIPE: &str = "llvmpipe Mesa 22.";

const DEVIATIONS: &[Deviation] = &[
    Deviation {
        driver: SPIR_V,
        cases: &["moved_in_i16", "moved_in_u16", "moved_in_i64", "moved_in_u64"],
        expressions: &[],
        reason: "Vulkan counts bits only in 32-bit integers, and naga's SPIR-V writer panics on others",
    },
    Deviation {
        driver: SPIR_V,
        cases: &["pointer_arguments_may_point_into_a_variable"],
        expressions: &[],
        reason: "naga's SPIR-V writer panics on a pointer argument to a part of a variable",
    },
    Deviation {
        driver: SPIR_V,
        cases: &["conversions_"],
        expressions: &["i16 to u32", "i16 to u64", "i32 to u64", "u16 to i32", "u16 to i64", "u32 to i64"],
        reason: "naga's SPIR-V widens an integer by the sign of the new type, unlike naga's own constants",
    },
    Deviation {
        driver: SPIR_V,
        cases: &["conversions_"],
        expressions: &["f16 to i16"],
        reason: "naga clamps to the range of f16, and not to that of i16",
    },
    Deviation {
        driver: SPIR_V,
        cases: &["packing_"],
        expressions: &["snorm(a) /* ties */"],
        reason: "SPIR-V's packing may round a tie either way, and WGSL's rounds it up",
    },
    Deviation {
        driver: OLD_LAVAPIPE,
        cases: &["partial_subgroup"],
        expressions: &["num_subgroups"],
        reason: "it does not count a partial subgroup",
    },
    Deviation {
        driver: "llvmpipe",
        cases: &["300_else_ifs"],
        expressions: &[],
        reason: "it ignores conditions that are nested more than 80 deep",
    },
];

fn known(driver: &Driver, case: &str) -> impl Iterator<Item = &'static Deviation> {
    let applies = move |known: &&Deviation| {
        driver.name().contains(known.driver) && known.cases.iter().any(|part| case.contains(part))
    };
    DEVIATIONS.iter().filter(applies)
}

/// Why this driver cannot run the case, if it cannot.
pub fn bar(driver: &Driver, case: &str) -> Option<&'static str> {
    known(driver, case).find(|known| known.expressions.is_empty()).map(|known| known.reason)
}

/// Why this driver may get the expression wrong, if it may.
pub fn excuse(driver: &Driver, case: &str, expression: &str) -> Option<&'static str> {
    let names_it = |known: &&Deviation| known.expressions.iter().any(|part| expression.contains(part));
    known(driver, case).find(names_it).map(|known| known.reason)
}
