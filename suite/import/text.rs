//! Lines, words and numbers, as the readers of printed output need them.

/// Why a file cannot be imported, in words that follow its name.
pub(super) type Cause = String;

pub(super) const FOREIGN: &str =
    "it is not a result of BabelStream (text or CSV), clpeak (log or XML) or nvbench (JSON)";

/// A line that is not blank, without the space around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    /// The text of the line before.
    pub before: &'a str,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let numbered = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let filled = numbered.map(|(text, number)| (text.trim(), number)).filter(|(text, _)| !text.is_empty());
    filled.scan("", |before, (text, number)| Some(Line { number, text, before: std::mem::replace(before, text) }))
}

/// Gives each line to `take`, and names the line in any cause that it returns.
pub(super) fn each_line<'a>(text: &'a str, mut take: impl FnMut(Line<'a>) -> Result<(), Cause>) -> Result<(), Cause> {
    lines(text).try_for_each(|line| take(line).map_err(|cause| format!("line {}: {cause}", line.number)))
}

/// What follows `prefix`, in either letter case.
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then(|| rest.trim())
}

/// The two parts of `START (END)`.
pub(super) fn bracketed_end(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.rsplit_once(" (")
}

/// A text's letters and digits in lower case, with `between` for each run of anything else.
pub(super) fn slug(text: &str, between: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(between).to_lowercase()
}

/// A piece of the file for a message: short, and with no control characters for a terminal to obey.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(80).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}`")
}

/// The number may be infinite or NaN, as a tool prints for a time of zero.
pub(super) fn number(text: &str) -> Result<f64, Cause> {
    text.parse().map_err(|_| format!("{} is not a number", quoted(text)))
}

/// Multiplies `value` by 10 to the `power` by moving the decimal point, so that 946.6e9 has no stray last digits.
pub(super) fn shifted(value: f64, power: i32) -> f64 {
    format!("{value}e{power}").parse().unwrap_or(value)
}

/// Whether a value can be a time or a rate.
pub(super) fn is_figure(value: f64) -> bool {
    value.is_finite() && value > 0.0
}
