//! Follows the lines of clpeak's log from device to device and from test to test.

use super::{
    lines::{LineKind, classify, metric_name, reading},
    metric::{Reading, Test, UNITS, device},
    problems::{DISPATCH, LATENCY},
};
use crate::import::{
    draft::Draft,
    text::{Cause, Line, lines, quoted},
};

/// Whether a text has a device right under a platform or a backend, or one of clpeak's titles.
pub(in crate::import) fn recognises(text: &str) -> bool {
    let mut is_heading = false;
    lines(text).any(|line| {
        let kind = classify(line.text);
        let follows_heading =
            std::mem::replace(&mut is_heading, matches!(kind, LineKind::Backend(_) | LineKind::Platform));
        match kind {
            LineKind::Device(..) => follows_heading,
            LineKind::Title(name, unit) => {
                matches!((&*name, &*unit), ("global_memory_bandwidth", "gbps") | ("single_precision_compute", "gflops"))
            }
            _ => false,
        }
    })
}

#[derive(Default)]
struct Log {
    draft: Draft,
    /// The backend is empty in version 1, which has only OpenCL.
    backend: String,
    /// The line where the list of devices began.
    listing: usize,
    device: Option<usize>,
    device_has_rows: bool,
    test: Option<Test>,
    /// The test's latest metric, and whether it had a value.
    latest: Option<(String, bool)>,
}

impl Log {
    fn begin(&mut self, name: &str, unit: &str) -> Result<(), Cause> {
        let device = self.device.ok_or("a test comes before any `Device:` line")?;
        (self.test, self.latest) = (Some(Test { device, name: name.into(), unit: unit.into() }), None);
        Ok(())
    }

    fn add(&mut self, metric: &str, reading: Reading) -> Result<(), Cause> {
        let Some(test) = &self.test else { return Ok(()) };
        self.latest = Some((metric.into(), matches!(reading, Reading::Value(_))));
        self.device_has_rows = true;
        self.draft.add(test.entry(metric, reading))
    }

    /// Adds a test that takes only one line.
    fn add_whole(&mut self, name: &str, unit: &str, metric: &str, reading: Reading) -> Result<(), Cause> {
        self.begin(name, unit)?;
        self.add(metric, reading)?;
        self.test = None;
        Ok(())
    }

    fn set_driver(&mut self, text: &str) {
        // Version 1 puts the system after it: `3406.0 (Linux x64)`.
        let parts = text.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).filter(|_| self.backend.is_empty());
        if let Some(device) = self.device {
            self.draft.devices[device].driver = Some(parts.map_or(text, |(driver, _)| driver).into());
            self.draft.os = self.draft.os.take().or(parts.map(|(_, os)| os.into()));
        }
    }

    fn take(&mut self, before: &str, line: Line) -> Result<(), Cause> {
        match classify(line.text) {
            LineKind::Backend(name) => (self.backend, self.listing, self.test) = (name.into(), line.number, None),
            LineKind::Platform => (self.listing, self.test) = (line.number, None),
            LineKind::Device(backend, name) => {
                let backend = if backend.is_empty() { &self.backend } else { backend };
                let device = device(backend, name, format!("{backend} {}", self.listing));
                (self.device, self.device_has_rows, self.test) = (Some(self.draft.add_device(device)), false, None);
            }
            LineKind::Driver(text) => self.set_driver(text),
            LineKind::Title(name, unit) if UNITS.iter().any(|(known, ..)| *known == unit) => {
                self.begin(&name, &unit)?
            }
            // A unit is in capitals. Any other word in brackets ends a remark of someone else's.
            LineKind::Title(name, unit)
                if self.device.is_some() && line.text.ends_with(&format!("{})", unit.to_uppercase())) =>
            {
                self.begin(&name, &unit)?;
            }
            LineKind::Latency(text) => {
                self.add_whole(LATENCY, "us", DISPATCH, reading(text.trim_end_matches(" us"))?)?
            }
            LineKind::Pair(_, text) if text.ends_with("OPS") && text.starts_with(|c: char| c.is_ascii_digit()) => {
                return Err(
                    "a unit follows the figure, so the log is of a newer clpeak than this crossflop reads".into()
                );
            }
            LineKind::Pair(label, text) => {
                if let Some(test) = &self.test {
                    self.add(&metric_name(&test.name, label), reading(text)?)?;
                }
            }
            LineKind::Unsupported(name) => self.add_whole(name, "", "", Reading::Skipped(line.text.into()))?,
            LineKind::Lacking(reading) => self.add("", reading)?,
            LineKind::Abandoned => {
                // The error is on the line before, where it may have been a metric's already.
                if !matches!(self.latest, Some((_, false))) {
                    let error = if matches!(classify(before), LineKind::Other) { before } else { line.text };
                    self.add("", Reading::Failed(format!("clpeak printed {}", quoted(error))))?;
                }
                self.test = None;
            }
            LineKind::BuildLog => {
                self.add_whole("program_build", "", "", Reading::Failed("clpeak's kernels did not compile".into()))?
            }
            LineKind::Title(..) | LineKind::Other => {}
        }
        Ok(())
    }

    /// A log has no last line, so only a cut within a test shows. Version 1's tests end in known metrics.
    fn is_cut_short(&self, text: &str) -> bool {
        let unfinished = text.rsplit(['\n', '\r']).next().unwrap_or_default();
        let ends_within_a_line = match classify(unfinished.trim()) {
            LineKind::Pair(_, value) if value.parse::<f64>().is_ok_and(f64::is_finite) => {
                value.split_once('.').is_none_or(|(_, decimals)| decimals.len() < 2)
            }
            LineKind::Latency(value) => !value.ends_with("us"),
            // clpeak indents its titles and metrics, and a job's last words are seldom indented.
            LineKind::Other => unfinished.starts_with("  ") && !unfinished.trim().is_empty(),
            _ => false,
        };
        let is_first_version =
            self.backend.is_empty() && self.device.is_some_and(|at| self.draft.devices[at].api == "opencl");
        let ends_within_a_test = match (&self.test, &self.latest) {
            (None, _) => false,
            (Some(test), None) => UNITS.iter().any(|(known, ..)| *known == test.unit),
            (Some(_), Some((metric, _))) => {
                is_first_version && !metric.ends_with("16") && metric != "memcpy_to_mapped_ptr"
            }
        };
        !self.device_has_rows || ends_within_a_line || ends_within_a_test
    }
}

pub(in crate::import) fn read(text: &str) -> Result<Draft, Cause> {
    let (mut log, mut last) = (Log { draft: Draft::new("clpeak"), ..Log::default() }, Line { number: 0, text: "" });
    for line in lines(text) {
        log.take(last.text, line).map_err(|cause| line.fault(cause))?;
        last = line;
    }
    if log.is_cut_short(text) {
        return Err(format!("it is cut short, at line {}", last.number));
    }
    Ok(log.draft)
}
