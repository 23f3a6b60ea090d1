//! The plans of `mma`.

use crossflop_backends::{Argument, Language, Result, Step};

use super::{BLOCK, HALF, ITERATIONS, PANELS};
use crate::catalog::{
    Axis, Case, Element, PlanBuilder, Variant,
    hip::{self, Units},
    matrices, ptx,
    variant::Native,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("mma");
const BY_WARPS: &str = ptx::text!("generated/mma");
const FP8_BY_WARPS: &str = ptx::text!("generated/mma_fp8");
const FROM_VOLTA_ON: &str = ptx::text!("generated/mma_volta");
const BY_WARPGROUPS: &str = ptx::text!("generated/mma_warpgroup");
const HIP: &str = hip::text!("matrix.h", "mma.hip");
const ARRAYS: [&str; 3] = ["c", "a", "b"];

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (iterations, side) = (case.count(ITERATIONS)?, matrices::side(plan));
    let shader = matrices::shader(SHADER, plan).set("WG", matrices::workgroup_size(plan, 4));
    // One subgroup may have to do every part.
    let passes = (BLOCK / (2 * side)).pow(2) * HALF / side;
    let pass = Pass::new(shader, passes * (iterations + 4))
        .arrays(&ARRAYS)
        .count("n * 4096", case.n().saturating_mul(BLOCK * BLOCK))
        .count("n", case.n())
        .count("panels", PANELS)
        .count(ITERATIONS, iterations);
    Ok(vec![pass.dispatch(plan, wgsl::rows(case.n()))?])
}

fn native(language: Language, source: &'static str, case: &Case, plan: &dyn PlanBuilder) -> Result<Vec<Step>> {
    let values = vec![Argument::value(PANELS as u32), Argument::value(case.count(ITERATIONS)? as u32)];
    let kernel =
        Native { source, entry: format!("mma_{}", case.element().name()), threads: 128, arrays: &ARRAYS, values };
    Ok(vec![kernel.launch(language, plan, [case.n(), 1])?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable)
            .taking(|params| Axis::element(params) == Element::F16)
            .tuning(&[("WG", &[64, 128, 256])]),
        Variant::ptx(&[BY_WARPS, FP8_BY_WARPS], |case, plan| {
            native(Language::Ptx, if case.element() == Element::Fp8 { FP8_BY_WARPS } else { BY_WARPS }, case, plan)
        }),
        Variant::ptx(&[FROM_VOLTA_ON], |case, plan| native(Language::Ptx, FROM_VOLTA_ON, case, plan))
            .named("ptx-wmma")
            .taking(|params| Axis::element(params) == Element::F16),
        Variant::ptx(&[BY_WARPGROUPS], |case, plan| native(Language::Ptx, BY_WARPGROUPS, case, plan))
            .named("ptx-wgmma"),
        Units::Mfma.variant(HIP, |case, plan| native(Language::Hip, HIP, case, plan)),
        Units::Wmma.variant(HIP, |case, plan| native(Language::Hip, HIP, case, plan)),
    ]
}
