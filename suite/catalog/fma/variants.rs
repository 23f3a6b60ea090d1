//! The plans of `fma`.

use crossflop_backends::{Argument, Language, Result, Step};

use super::{ITERATIONS, factor, simd};
use crate::catalog::{
    Case, Site, Type, Variant, hip,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("fma");
const MODULE: &str = include_str!("../../../ptx/fma.ptx");
const HALF_MODULE: &str = include_str!("../../../ptx/fma_half.ptx");
const HIP: &str = hip::text!("fma.hip");
const ARRAYS: [&str; 4] = ["x_out", "y_out", "x", "y"];

/// In every GPU kernel, the chains of a thread. In HIP, and in the PTX for f16, each is two pairs.
const CHAINS: u64 = 8;

/// e and -e, each `lanes` times over. A kernel that had to negate or repeat one would be slower.
fn factors(ty: Type, lanes: u64) -> [Vec<u8>; 2] {
    [1.0, -1.0].map(|sign| ty.encode(sign * factor(ty)).repeat(lanes as usize))
}

/// The turns in one pass of the shader's main loop.
fn unrolling(ty: Type, site: &dyn Site) -> u64 {
    let device = site.device();
    let shipped = match (ty, device.kind.is_gpu() && !device.id.api.runs_c()) {
        // PoCL and GCC take a minute to compile as many conversions as an unrolled loop has.
        (Type::F16, false) => 1,
        // Two lanes share an instruction, so it takes twice the turns to outweigh a branch.
        (Type::F16, _) => 64,
        _ => 32,
    };
    site.constant("UNROLL", shipped)
}

fn portable(case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let (iterations, unroll) = (case.count(ITERATIONS)?, unrolling(case.ty, site));
    let shader = wgsl::typed(SHADER, case, site).set("UNROLL", unroll);
    let shader = if case.ty == Type::I32 { shader.set("IS_INTEGER", true).set("F", "f32") } else { shader };
    let [e, minus_e] = factors(case.ty, 2);
    let pass = Pass::new(shader, iterations / unroll + unroll + 2)
        .arrays(&ARRAYS)
        .count("n", case.n)
        .count(ITERATIONS, iterations)
        .uniform("e", e)
        .uniform("minus_e", minus_e);
    Ok(vec![pass.dispatch(site, wgsl::rows(case.n.div_ceil(CHAINS * wgsl::workgroup_size(site))))?])
}

fn native(language: Language, case: &Case, site: &dyn Site) -> Result<Vec<Step>> {
    const THREADS: u32 = 256;
    let (source, lanes) = match (language, case.ty) {
        (Language::Hip, _) => (HIP, 2),
        (_, Type::F16) => (HALF_MODULE, 2),
        _ => (MODULE, 1),
    };
    let [e, minus_e] = factors(case.ty, lanes).map(Argument::Value);
    let values = vec![e, minus_e, Argument::value(case.count(ITERATIONS)? as u32), Argument::value(case.n)];
    let kernel = Native { source, entry: format!("fma_{}", case.ty.name()), threads: THREADS, arrays: &ARRAYS, values };
    Ok(vec![kernel.launch(language, site, [case.n.div_ceil(CHAINS * lanes * u64::from(THREADS)), 1])?])
}

fn tuned(case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let (e, iterations) = (factor(case.ty), case.count(ITERATIONS)?);
    let function = match case.ty {
        Type::F64 => simd::kernel(e, iterations),
        Type::I32 => simd::kernel(e as i32, iterations),
        _ => simd::kernel(e as f32, iterations),
    };
    Ok(vec![call(site, &ARRAYS[2..], &ARRAYS[..2], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP, ("UNROLL", &[16, 32, 64])]),
        Variant::ptx(&[MODULE, HALF_MODULE], |case, site| native(Language::Ptx, case, site)),
        Variant::hip(HIP, |case, site| native(Language::Hip, case, site)),
        Variant::simd(include_str!("simd.rs"), tuned).taking(|params| Type::of(params) != Type::F16),
    ]
}
