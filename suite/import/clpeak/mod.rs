//! clpeak's log and XML, in its versions 1 and 2. Each is read as tests and their metrics.

mod lines;
mod log;
mod problems;
mod xml;

pub(super) use log::{read as read_log, recognises as recognises_log};
pub(super) use xml::read as read_xml;

use super::{
    Cause,
    devices::Seen,
    draft::{Entry, Outcome},
    text::{is_figure, quoted, shifted, slug},
};
use crate::record::{Source, Statistic, Throughput, Unit};

/// Each name, what it is a rate of (or else it is a time), and its power of ten.
const UNITS: [(&str, Option<Unit>, i32); 11] = [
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

const LATENCY: &str = "kernel_launch_latency";

/// Version 1's one launch latency is what version 2 calls so: from the enqueue to the kernel's start.
const DISPATCH: &str = "dispatch";

pub(super) fn other_form(form: &str) -> Cause {
    format!("it is clpeak's {form}, which is not read: give clpeak's log or its XML")
}

/// Names are those of the XML.
#[derive(Clone)]
struct Test {
    device: usize,
    name: String,
    unit: String,
}

enum Reading {
    Value(f64),
    Skipped(String),
    Failed(String),
}

impl Reading {
    /// From version 2's word for a metric that has no value.
    fn lacking(status: &str, reason: &str) -> Self {
        let reason = if reason.is_empty() { format!("clpeak says {status}") } else { reason.into() };
        if matches!(status, "unsupported" | "skipped") { Self::Skipped(reason) } else { Self::Failed(reason) }
    }
}

fn device(backend: &str, name: &str, listing: String) -> Seen {
    let api = match &*slug(backend, "") {
        "" => "opencl".into(),
        "rocm" => "hip".into(),
        "oneapi" => "sycl".into(),
        other => other.to_owned(),
    };
    Seen { is_cpu: api == "cpu", api, name: name.trim().into(), listing, ..Seen::default() }
}

impl Test {
    fn measured(&self, metric: &str, value: f64) -> Outcome {
        let printed = format!("clpeak printed {value} {}", quoted(&self.unit));
        if matches!(metric, "enqueuemapbuffer" | "enqueueunmap") {
            return Outcome::Skipped(format!("{printed}, which is no bandwidth: mapping need not move any data"));
        }
        let Some(&(_, unit, power)) = UNITS.iter().find(|(name, ..)| *name == self.unit) else {
            return Outcome::Skipped(format!("{printed}, in a unit that this crossflop does not know"));
        };
        let (value, source) = (shifted(value, power), Source { statistic: Statistic::Mean, figures: [].into() });
        match unit {
            _ if !is_figure(value) => Outcome::Failed(printed),
            // Version 1's XML says gflops of integers too.
            Some(Unit::Flops) if self.name.starts_with("integer_") => {
                Outcome::Rate(Throughput { value, unit: Unit::Operations }, source)
            }
            Some(unit) => Outcome::Rate(Throughput { value, unit }, source),
            None => Outcome::Latency(value, source),
        }
    }

    /// `metric` is empty for what is said of the whole test.
    fn entry(&self, metric: &str, reading: Reading) -> Entry {
        let outcome = match reading {
            Reading::Value(value) => self.measured(metric, value),
            Reading::Skipped(why) => Outcome::Skipped(why),
            Reading::Failed(why) => Outcome::Failed(why),
        };
        let (problem, params, variant) = problems::identify(&self.name, metric);
        Entry { device: self.device, problem, params, variant, mode: "mean", outcome }
    }
}
