//! Tells what each line of clpeak's log says. Indentation is not used, since pasting a log loses it.

use super::{metric::Reading, problems::is_vector_of};
use crate::import::text::{Cause, after, number, quoted, slug};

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

pub(super) enum LineKind<'a> {
    Backend(&'a str),
    Platform,
    /// A device's backend, if this line gives one, and its name.
    Device(&'a str, &'a str),
    Driver(&'a str),
    /// A test's name, as in the XML, and its unit.
    Title(String, String),
    /// Version 1's launch latency, which is a title and its metric in one line.
    Latency(&'a str),
    /// A metric, or under a device, a property.
    Pair(&'a str, &'a str),
    /// What version 1 prints in place of the test of this name.
    Unsupported(&'static str),
    /// Version 2's reason for a whole test.
    Lacking(Reading),
    /// Version 1 gives up the rest of a test after an error.
    Abandoned,
    BuildLog,
    Other,
}

fn xml_name(text: &str) -> String {
    let name = slug(text, "_");
    NAMES.iter().find(|(printed, _)| *printed == name).map_or(name, |(_, tag)| (*tag).into())
}

/// Version 2 prints the XML's names. Version 1 has labels of its own for transfers.
pub(super) fn metric_name(test: &str, label: &str) -> String {
    if test == "transfer_bandwidth" { xml_name(label) } else { label.into() }
}

/// Reads a title such as `Global memory bandwidth (GBPS)`. Some versions print the unit twice.
fn title(line: &str) -> Option<LineKind<'_>> {
    let (name, unit) = line.strip_suffix(')')?.rsplit_once(" (")?;
    let is_unit = !unit.is_empty() && unit.chars().all(|c| c.is_ascii_alphabetic() || "/%".contains(c));
    let name = name.strip_suffix(&format!(" ({unit})")).unwrap_or(name);
    is_unit.then(|| LineKind::Title(xml_name(name), unit.to_lowercase()))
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
        ["build", "log"] => LineKind::BuildLog,
        // A metric has a space before its colon, and a driver's messages and `--verbose` have none.
        _ if label.ends_with(char::is_whitespace) || is_vector => LineKind::Pair(label.trim(), value),
        _ => return None,
    })
}

pub(super) fn classify(line: &str) -> LineKind<'_> {
    if let Some(reading) = lacking(line) {
        LineKind::Lacking(reading)
    } else if let Some(kind) = line.split_once(':').and_then(|(label, value)| pair(label, value.trim())) {
        kind
    } else if after(line, "No half precision support").is_some() {
        LineKind::Unsupported("half_precision_compute")
    } else if after(line, "No double precision support").is_some() {
        LineKind::Unsupported("double_precision_compute")
    } else if line.to_lowercase().ends_with("tests skipped") {
        LineKind::Abandoned
    } else if line.ends_with("! Skipped") {
        LineKind::Lacking(Reading::Skipped(line.into()))
    } else {
        title(line).unwrap_or(LineKind::Other)
    }
}

/// What follows a metric's colon: its value, or why it has none.
pub(super) fn reading(text: &str) -> Result<Reading, Cause> {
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
