//! Which of clpeak's metrics measure a problem of the catalog. One that is not known to stays clpeak's own.

use crate::{
    import::{
        draft::{Problem, params},
        text::slug,
    },
    record::{Params, Value},
};

pub(super) const LATENCY: &str = "kernel_launch_latency";

/// Version 2's name for the one launch latency of version 1: from the enqueue to the kernel's start.
pub(super) const DISPATCH: &str = "dispatch";

/// Each test of multiply-adds, the scalar that names its metrics, and our type.
const PEAKS: [(&str, &str, &str); 4] = [
    ("half_precision_compute", "half", "f16"),
    ("single_precision_compute", "float", "f32"),
    ("double_precision_compute", "double", "f64"),
    ("integer_compute", "int", "i32"),
];

/// What a dense matrix metric begins with. Sparse ones have other names, and count the zeros that they skip.
const MATRIX_UNITS: [&str; 6] = ["wmma_", "rocwmma_", "mfma_", "coopmat_", "simdgroup_", "joint_matrix_"];

/// Whether a metric is of `scalar`, or of a vector of it: `float4`.
pub(super) fn is_vector_of(metric: &str, scalar: &str) -> bool {
    metric.strip_prefix(scalar).is_some_and(|width| ["", "2", "4", "8", "16"].contains(&width))
}

/// The type of a metric of multiply-adds, and what tells it from others. A test of the CPU has its instruction set
/// after its name. `ST` is one thread, so only `MT` is the device's peak.
fn fma(test: &str, metric: &str) -> Option<(&'static str, String)> {
    PEAKS.into_iter().find_map(|(name, scalar, ty)| match test.strip_prefix(name)? {
        "" if metric.is_empty() || is_vector_of(metric, scalar) => Some((ty, metric.into())),
        isa if metric.strip_suffix(" MT") == Some(scalar) => Some((ty, slug(&format!("{isa} {metric}"), "-"))),
        _ => None,
    })
}

/// The type of a matrix metric that sums in 32 bits, as ours does: f16 sums are twice as fast on some cards.
fn mma(test: &str, metric: &str) -> Option<&'static str> {
    let is_mma_sync = test.contains("mma") && matches!(metric, "fp8_e4m3" | "fp8_e5m2" | "int8_k32");
    match MATRIX_UNITS.iter().find_map(|unit| metric.strip_prefix(unit)).or(is_mma_sync.then_some(metric))? {
        "fp16" => Some("f16"),
        "bf16" => Some("bf16"),
        "tf32" => Some("tf32"),
        "fp8" | "fp8_e4m3" | "fp8_e5m2" => Some("fp8"),
        "int8" | "int8_k32" => Some("i8"),
        _ => None,
    }
}

/// Only f32 counts, since the libraries' f16 rows may sum in f16. A log has no tags, and so other names.
fn is_gemm(test: &str, metric: &str) -> bool {
    let is_library =
        ["cublas-fp", "rocblas-fp", "onemkl-fp", "mps-gemm-fp"].contains(&test) || test.ends_with("gemm_peak");
    is_library && metric == "fp32" || test.starts_with("accelerate_gemm") && metric.starts_with("sgemm")
}

/// Our benchmark, its params, and what tells this metric from others of that problem.
fn ours(test: &str, metric: &str) -> Option<(&'static str, Params, String)> {
    let typed = |ty: &str| params([("type", ty.into())]);
    let route = |route: &str| params([("route", route.into()), ("type", "u8".into())]);
    if let Some((ty, detail)) = fma(test, metric) {
        return Some(("fma", typed(ty), detail));
    }
    if is_gemm(test, metric) {
        return Some(("gemm", typed("f32"), slug(&format!("{test} {metric}"), "-")));
    }
    let (benchmark, params) = match (test, metric) {
        // The kernel sums the floats that it reads, and counts only those.
        ("global_memory_bandwidth", _) if is_vector_of(metric, "float") => ("reduce", typed("f32")),
        // OpenCL's transfers are not here: their buffer is in host memory, so they need not cross the link.
        ("transfer_bandwidth", "h2d" | "h2d_pinned") => ("transfer", route("upload")),
        ("transfer_bandwidth", "d2h" | "d2h_pinned") => ("transfer", route("download")),
        (LATENCY, "roundtrip") => {
            ("launch", params([("cost", "latency".into()), ("n", Value::Integer(1)), ("type", "u32".into())]))
        }
        _ => ("mma", typed(mma(test, metric)?)),
    };
    Some((benchmark, params, metric.into()))
}

/// The row's benchmark, params and variant.
pub(super) fn identify(test: &str, metric: &str) -> (Problem, Params, String) {
    match ours(test, metric) {
        Some((benchmark, params, detail)) if detail.is_empty() => (Problem::Ours(benchmark), params, "clpeak".into()),
        Some((benchmark, params, detail)) => (Problem::Ours(benchmark), params, format!("clpeak-{detail}")),
        None if metric.is_empty() => (Problem::Theirs(test.into()), Params::new(), "clpeak".into()),
        // Such metrics may be different problems, as L1 and DRAM are, so none is a variant of another.
        None => (Problem::Theirs(test.into()), params([("metric", metric.into())]), "clpeak".into()),
    }
}
