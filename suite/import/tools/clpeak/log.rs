//! Reads clpeak's log. It tells what each line says, and follows the lines from device to device and from test to test.

use super::metric::{DISPATCH, LATENCY, Reading, Test, UNITS, add_device, is_vector_of};
use crate::import::{
    draft::Draft,
    text::{Cause, Line, after, bracketed_end, each_line, lines, number, quoted, slug},
};

/// The titles and labels that are not their XML names in other letters.
const NAMES: [(&str, &str); 13] = [
    ("half_precision_compute_fp16xfp16_fp16", "half_precision_compute"),
    ("mixed_precision_compute_fp16xfp16_fp32", "mixed_precision_compute"),
    ("bf16_compute_bf16xbf16_fp32", "bfloat16_compute"),
    ("integer_compute_int32", "integer_compute"),
    ("integer_compute_fast_24bit", "integer_compute_fast"),
    ("integer_char_8bit_compute", "integer_compute_char"),
    ("integer_short_16bit_compute", "integer_compute_short"),
    ("int8_dot_product_compute", "integer_compute_int8_dp"),
    ("dram_bandwidth", "global_memory_bandwidth"),
    ("enqueuewritebuffer_non_blocking", "enqueuewritebuffer_nonblocking"),
    ("enqueuereadbuffer_non_blocking", "enqueuereadbuffer_nonblocking"),
    ("enqueuemapbuffer_for_read", "enqueuemapbuffer"),
    ("enqueueunmap_after_write", "enqueueunmap"),
];

const NEWER: &str = "a unit follows the figure, so the log is of a newer clpeak than this crossflop reads";
const NOT_COMPILED: &str = "clpeak's kernels did not compile";

/// What a line says. Indentation is not used, since pasting a log loses it.
enum LineKind<'a> {
    Backend(&'a str),
    Platform,
    /// A device's backend, if this line gives one, and its name.
    Device(&'a str, &'a str),
    Driver(&'a str),
    Title(Test),
    /// Version 1's launch latency, which is a title and its metric in one line.
    Latency(&'a str),
    /// A metric, or under a device, a property.
    Pair(&'a str, &'a str),
    /// What version 1 prints in place of the test of this name.
    InPlaceOf(&'static str, Reading),
    /// Version 2's reason for a whole test.
    Lacking(Reading),
    /// Version 1 gives up the rest of a test after an error.
    Abandoned,
    Other,
}

fn xml_name(text: &str) -> String {
    let name = slug(text, "_");
    NAMES.iter().find(|(printed, _)| *printed == name).map_or(name, |(_, tag)| (*tag).into())
}

/// Reads a title such as `Global memory bandwidth (GBPS)`. Some versions print the unit twice.
fn title(line: &str) -> Option<LineKind<'_>> {
    let (name, unit) = bracketed_end(line)?;
    let is_a_word = !unit.is_empty() && unit.chars().all(|c| c.is_ascii_alphabetic() || "/%".contains(c));
    let name = name.strip_suffix(&format!(" ({unit})")).unwrap_or(name);
    is_a_word.then(|| LineKind::Title(Test { name: xml_name(name), unit: unit.to_lowercase() }))
}

/// Reads a status with its reason, such as `[unsupported] why`.
fn lacking(text: &str) -> Option<Reading> {
    let (status, reason) = text.strip_prefix('[')?.split_once(']')?;
    ["unsupported", "skipped", "error", "unknown"].contains(&status).then(|| Reading::lacking(status, reason.trim()))
}

fn pair<'a>(label: &'a str, value: &'a str) -> Option<LineKind<'a>> {
    let key = label.trim().to_lowercase();
    let words: Vec<_> = key.split_whitespace().filter(|word| word.parse::<u64>().is_err()).collect();
    let is_vector = ["half", "float", "double", "int", "char", "short"].iter().any(|scalar| is_vector_of(&key, scalar));
    Some(match words[..] {
        ["backend"] => LineKind::Backend(value),
        ["platform"] => LineKind::Platform,
        ["device"] => LineKind::Device("", value),
        ["vulkan" | "cuda" | "metal" | "rocm" | "opencl", "device"] => {
            LineKind::Device(label.split(' ').next()?, value)
        }
        ["driver", "version"] => LineKind::Driver(value),
        ["kernel", "launch", "latency"] => LineKind::Latency(value),
        ["build", "log"] => LineKind::InPlaceOf("program_build", Reading::Failed(NOT_COMPILED.into())),
        // A metric has a space before its colon, and a driver's messages and `--verbose` have none.
        _ if label.ends_with(char::is_whitespace) || is_vector => LineKind::Pair(label.trim(), value),
        _ => return None,
    })
}

fn classify(line: &str) -> LineKind<'_> {
    if let Some(reading) = lacking(line) {
        LineKind::Lacking(reading)
    } else if let Some(kind) = line.split_once(':').and_then(|(label, value)| pair(label, value.trim())) {
        kind
    } else if after(line, "No half precision support").is_some() {
        LineKind::InPlaceOf("half_precision_compute", Reading::Skipped(line.into()))
    } else if after(line, "No double precision support").is_some() {
        LineKind::InPlaceOf("double_precision_compute", Reading::Skipped(line.into()))
    } else if line.to_lowercase().ends_with("tests skipped") {
        LineKind::Abandoned
    } else if line.ends_with("! Skipped") {
        LineKind::Lacking(Reading::Skipped(line.into()))
    } else {
        title(line).unwrap_or(LineKind::Other)
    }
}

/// What follows a metric's colon: its value, or why it has none.
fn reading(text: &str) -> Result<Reading, Cause> {
    // `--compare` adds `(was …)`, and a map that copies nothing, `(zero-copy)`.
    let value = text.split_once('(').map_or(text, |(value, _)| value).trim();
    match (lacking(text), number(value)) {
        (Some(reading), _) => Ok(reading),
        (_, Ok(value)) => Ok(Reading::Value(value)),
        _ if text.is_empty() => Err("it is cut short".into()),
        (_, Err(cause)) if text.starts_with(|c: char| c.is_ascii_digit()) => Err(cause),
        _ if text.contains("unsupported") || text.ends_with("Skipped") => Ok(Reading::Skipped(text.into())),
        _ => Ok(Reading::Failed(format!("clpeak printed {}", quoted(text)))),
    }
}

fn is_unit(word: &str) -> bool {
    UNITS.iter().any(|(known, ..)| *known == word)
}

pub fn recognises(text: &str) -> bool {
    lines(text).any(|line| match classify(line.text) {
        LineKind::Device(..) => matches!(classify(line.before), LineKind::Backend(_) | LineKind::Platform),
        LineKind::Title(Test { name, unit }) => {
            matches!((&*name, &*unit), ("global_memory_bandwidth", "gbps") | ("single_precision_compute", "gflops"))
        }
        _ => false,
    })
}

#[derive(Default)]
struct Log {
    /// The backend is empty in version 1, which has only OpenCL.
    backend: String,
    /// The line where the list of devices began.
    listing: usize,
    test: Option<Test>,
    /// The test's latest metric, and whether it had a value.
    latest: Option<(String, bool)>,
}

impl Log {
    fn add(&mut self, draft: &mut Draft, metric: &str, reading: Reading) -> Result<(), Cause> {
        self.latest = Some((metric.into(), matches!(reading, Reading::Value(_))));
        self.test.as_ref().map_or(Ok(()), |test| test.add(draft, metric, reading))
    }

    fn take(&mut self, draft: &mut Draft, line: Line) -> Result<(), Cause> {
        match classify(line.text) {
            LineKind::Backend(name) => (self.backend, self.listing, self.test) = (name.into(), line.number, None),
            LineKind::Platform => (self.listing, self.test) = (line.number, None),
            LineKind::Device(backend, name) => {
                let backend = if backend.is_empty() { &self.backend } else { backend };
                add_device(draft, backend, format!("{backend} {}", self.listing), name, None);
                self.test = None;
            }
            LineKind::Driver(text) => {
                // Version 1 puts the system after it: `3406.0 (Linux x64)`.
                let parts = bracketed_end(text).filter(|_| self.backend.is_empty());
                let Some(device) = draft.devices.last_mut() else { return Ok(()) };
                device.driver = Some(parts.map_or(text, |(driver, _)| driver).into());
                draft.os = draft.os.take().or(parts.map(|(_, os)| os.into()));
            }
            LineKind::Title(test) => {
                // A unit is in capitals. Any other word in brackets ends a remark of someone else's.
                let is_in_capitals = line.text.ends_with(&format!("{})", test.unit.to_uppercase()));
                if is_unit(&test.unit) || !draft.devices.is_empty() && is_in_capitals {
                    (self.test, self.latest) = (Some(test), None);
                }
            }
            LineKind::Latency(text) => {
                self.test = None;
                let reading = reading(text.trim_end_matches(" us"))?;
                Test { name: LATENCY.into(), unit: "us".into() }.add(draft, DISPATCH, reading)?;
            }
            LineKind::InPlaceOf(name, reading) => {
                self.test = None;
                Test { name: name.into(), unit: String::new() }.add(draft, "", reading)?;
            }
            LineKind::Pair(_, text) if text.ends_with("OPS") && text.starts_with(|c: char| c.is_ascii_digit()) => {
                return Err(NEWER.into());
            }
            LineKind::Pair(label, text) => match self.test.as_ref().map(|test| &*test.name) {
                // Version 2 prints the XML's names. Version 1 has labels of its own for transfers.
                Some("transfer_bandwidth") => self.add(draft, &xml_name(label), reading(text)?)?,
                Some(_) => self.add(draft, label, reading(text)?)?,
                None => {}
            },
            LineKind::Lacking(reading) => self.add(draft, "", reading)?,
            LineKind::Abandoned => {
                // The error is on the line before, where it may have been a metric's already.
                if !matches!(self.latest, Some((_, false))) {
                    let error = if matches!(classify(line.before), LineKind::Other) { line.before } else { line.text };
                    self.add(draft, "", Reading::Failed(format!("clpeak printed {}", quoted(error))))?;
                }
                self.test = None;
            }
            LineKind::Other => {}
        }
        Ok(())
    }

    /// A log has no last line, so only a cut within a test shows. Version 1's tests end in known metrics.
    fn is_cut_short(&self, draft: &Draft, text: &str) -> bool {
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
        let Some(device) = draft.devices.last() else { return true };
        let is_first_version = self.backend.is_empty() && device.api() == "opencl";
        let ends_within_a_test = self.test.as_ref().is_some_and(|test| match &self.latest {
            None => is_unit(&test.unit),
            Some((metric, _)) => is_first_version && !metric.ends_with("16") && metric != "memcpy_to_mapped_ptr",
        });
        draft.rows.last().is_none_or(|row| row.device != device.id) || ends_within_a_line || ends_within_a_test
    }
}

pub fn read(text: &str, draft: &mut Draft) -> Result<(), Cause> {
    draft.tool = "clpeak";
    let mut log = Log::default();
    each_line(text, |line| log.take(draft, line))?;
    if log.is_cut_short(draft, text) {
        return Err(format!("it is cut short, at line {}", lines(text).last().unwrap_or_default().number));
    }
    Ok(())
}
