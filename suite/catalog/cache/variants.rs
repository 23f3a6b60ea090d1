//! The plans of `cache`. They have nothing to tune: other constants would change which loads hit, and
//! a search would pick those that flatter.

use crossflop_backends::{Result, Shader, Step};

use super::{ROW, RUN, Stream, simd};
use crate::catalog::{
    Case, Element, Phase, PlanBuilder, Variant,
    variant::call,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("cache");

/// The step that sums a stream into the named array.
type Reader = fn(Stream, &'static str, &dyn PlanBuilder) -> Result<Step>;

/// A single pass primes the caches. Its sums go elsewhere, so that they cannot pass for the timed ones.
fn primed(case: &Case, plan: &mut dyn PlanBuilder, read: Reader) -> Result<Vec<Step>> {
    let stream = Stream::of(case)?;
    let pass = Stream { runs: stream.len.div_ceil(RUN), ..stream };
    plan.scratch("primed", Element::U32, pass.runs)?;
    plan.untimed(Phase::BeforeSample, vec![read(pass, "primed", plan)?]);
    Ok(vec![read(stream, "sums", plan)?])
}

fn portable(stream: Stream, sums: &'static str, plan: &dyn PlanBuilder) -> Result<Step> {
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1), RUN / ROW + 32).bind("sums", sums).arrays(&["a"]);
    let pass = pass.count("vectors", stream.len / 4).count("runs", stream.runs).count("step", ROW % stream.len / 4);
    pass.dispatch(plan, wgsl::rows(stream.runs))
}

fn tuned(stream: Stream, sums: &'static str, plan: &dyn PlanBuilder) -> Result<Step> {
    call(plan, &["a"], &[sums], simd::kernel(stream.runs))
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], |case, plan| primed(case, plan, portable)),
        Variant::simd(include_str!("simd.rs"), |case, plan| primed(case, plan, tuned)),
    ]
}
