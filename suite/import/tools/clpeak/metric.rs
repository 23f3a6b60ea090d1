//! Turns a metric of one of clpeak's tests into a row, whichever form of file it came from. The row takes a name from
//! the catalog only if the metric is known to measure that problem.

use crate::{
    import::{
        draft::{Draft, lacking},
        text::{Cause, is_figure, quoted, shifted, slug},
    },
    record::{DeviceEntry, DeviceKind, Params, Row, Source, Statistic, Status, Throughput, Time, Unit, Value},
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

fn params<const N: usize>(values: [(&str, Value); N]) -> Params {
    values.into_iter().map(|(axis, value)| (axis.to_owned(), value)).collect()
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

/// Each of clpeak's units: its name, what it is a rate of (or else it is a time), and its power of ten.
pub(super) const UNITS: [(&str, Option<Unit>, i32); 11] = [
    ("gflops", Some(Unit::Flops), 9),
    ("tflops", Some(Unit::Flops), 12),
    ("gops", Some(Unit::Operations), 9),
    ("giops", Some(Unit::Operations), 9),
    ("tops", Some(Unit::Operations), 12),
    ("tiops", Some(Unit::Operations), 12),
    ("gbps", Some(Unit::Bytes), 9),
    ("gtexels", Some(Unit::Items), 9),
    ("ms", None, -3),
    ("us", None, -6),
    ("ns", None, -9),
];

/// A test on the latest device, under the name and the unit that the XML gives it.
pub(super) struct Test {
    pub name: String,
    pub unit: String,
}

pub(super) enum Reading {
    Value(f64),
    Skipped(String),
    Failed(String),
}

impl Reading {
    /// Reads version 2's word for a metric that has no value.
    pub fn lacking(status: &str, reason: &str) -> Self {
        let reason = if reason.is_empty() { format!("clpeak says {status}") } else { reason.into() };
        if matches!(status, "unsupported" | "skipped") { Self::Skipped(reason) } else { Self::Failed(reason) }
    }
}

/// Version 1 names no backend, since it has only OpenCL.
pub(super) fn add_device(draft: &mut Draft, backend: &str, listing: String, name: &str, driver: Option<&str>) {
    let backend = slug(backend, "");
    let api = match &*backend {
        "" => "opencl",
        "rocm" => "hip",
        "oneapi" => "sycl",
        other => other,
    };
    let (kind, driver) = ((api == "cpu").then_some(DeviceKind::Cpu), driver.map(Into::into));
    draft.add_device(api, listing, DeviceEntry { name: name.trim().into(), kind, driver, ..DeviceEntry::default() });
}

impl Test {
    fn measured(&self, metric: &str, value: f64) -> Row {
        let printed = format!("clpeak printed {value} {}", quoted(&self.unit));
        let skipped = |why| lacking(Status::Skipped, format!("{printed}, {why}"));
        if matches!(metric, "enqueuemapbuffer" | "enqueueunmap") {
            return skipped("which is no bandwidth: mapping need not move any data");
        }
        let Some(&(_, unit, power)) = UNITS.iter().find(|(name, ..)| *name == self.unit) else {
            return skipped("in a unit that this crossflop does not know");
        };
        let value = shifted(value, power);
        let row = Row { source: Some(Source { statistic: Statistic::Mean, figures: [].into() }), ..Row::default() };
        // Version 1's XML says gflops of integers too.
        let is_of_integers = unit == Some(Unit::Flops) && self.name.starts_with("integer_");
        match unit {
            _ if !is_figure(value) => lacking(Status::Failed, printed),
            _ if is_of_integers => Row { throughput: Some(Throughput { value, unit: Unit::Operations }), ..row },
            Some(unit) => Row { throughput: Some(Throughput { value, unit }), ..row },
            None => Row { time: Some(Time { median: value, ..Time::default() }), latency: Some(value), ..row },
        }
    }

    /// Adds a metric's row. `metric` is empty for what is said of the whole test.
    pub fn add(&self, draft: &mut Draft, metric: &str, reading: Reading) -> Result<(), Cause> {
        let device = draft.devices.last().ok_or("a test comes before any `Device:` line")?.id.clone();
        let outcome = match reading {
            Reading::Value(value) => self.measured(metric, value),
            Reading::Skipped(why) => lacking(Status::Skipped, why),
            Reading::Failed(why) => lacking(Status::Failed, why),
        };
        let (benchmark, params, detail) = match ours(&self.name, metric) {
            Some((benchmark, params, detail)) => (benchmark.into(), params, detail),
            None if metric.is_empty() => (draft.foreign_name(&self.name), Params::new(), String::new()),
            // Such metrics may be different problems, as L1 and DRAM are, so none is a variant of another.
            None => (draft.foreign_name(&self.name), params([("metric", metric.into())]), String::new()),
        };
        let variant = if detail.is_empty() { "clpeak".into() } else { format!("clpeak-{detail}") };
        draft.add(Row { benchmark, params, device, variant, mode: "mean".into(), ..outcome })
    }
}
