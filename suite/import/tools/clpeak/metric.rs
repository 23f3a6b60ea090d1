//! Turns a metric of one of clpeak's tests into an entry, whichever form of file it came from.

use super::problems;
use crate::{
    import::{
        devices::FileDevice,
        draft::{Entry, Outcome},
        text::{is_figure, quoted, shifted, slug},
    },
    record::{Source, Statistic, Throughput, Unit},
};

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

/// A test on one device, under the name and the unit that the XML gives it.
#[derive(Clone)]
pub(super) struct Test {
    pub device: usize,
    pub name: String,
    pub unit: String,
}

/// What clpeak printed for a metric.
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

pub(super) fn device(backend: &str, name: &str, listing: String) -> FileDevice {
    let api = match &*slug(backend, "") {
        "" => "opencl".into(),
        "rocm" => "hip".into(),
        "oneapi" => "sycl".into(),
        other => other.to_owned(),
    };
    FileDevice { is_cpu: api == "cpu", api, name: name.trim().into(), listing, ..FileDevice::default() }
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
                Outcome::Rate(Throughput { value, unit: Unit::Operations }, None, source)
            }
            Some(unit) => Outcome::Rate(Throughput { value, unit }, None, source),
            None => Outcome::Latency(value, source),
        }
    }

    /// `metric` is empty for what is kind of the whole test.
    pub fn entry(&self, metric: &str, reading: Reading) -> Entry {
        let outcome = match reading {
            Reading::Value(value) => self.measured(metric, value),
            Reading::Skipped(why) => Outcome::Skipped(why),
            Reading::Failed(why) => Outcome::Failed(why),
        };
        let (problem, params, variant) = problems::identify(&self.name, metric);
        Entry { device: self.device, problem, params, variant, mode: "mean", outcome }
    }
}
