//! A table of BabelStream's results, in text or in CSV.

use csv::ReaderBuilder;

use crate::import::text::{Cause, Line, after, number, quoted, shifted};

/// The kernels in the order in which they are printed, each with the number of arrays that it reads or writes.
pub(super) const KERNELS: [(&str, f64); 6] =
    [("copy", 2.0), ("mul", 2.0), ("add", 3.0), ("triad", 3.0), ("dot", 2.0), ("nstream", 4.0)];

#[derive(Clone, Copy)]
pub(super) enum ByteUnit {
    PowerOfTen(i32),
    PowerOfTwo(i32),
}

impl ByteUnit {
    /// Reads `MB`, `MiBytes/sec`, `max_gbytes_per_sec` and the like.
    pub fn named(text: &str) -> Result<Self, Cause> {
        let name = text.to_lowercase();
        let (prefix, _) = name.trim_start_matches("max_").split_once('b').unwrap_or_default();
        let step = match prefix.strip_suffix('i').unwrap_or(prefix) {
            "k" => 1,
            "m" => 2,
            "g" => 3,
            "t" => 4,
            _ => return Err(format!("{} is no unit of BabelStream's", quoted(text))),
        };
        Ok(if prefix.ends_with('i') { Self::PowerOfTwo(10 * step) } else { Self::PowerOfTen(3 * step) })
    }

    pub fn bytes(self, value: f64) -> f64 {
        match self {
            Self::PowerOfTen(power) => shifted(value, power),
            Self::PowerOfTwo(power) => value * 2_f64.powi(power),
        }
    }
}

pub(super) enum Times {
    /// The times of single executions. The bandwidth comes from the least.
    Each { min: f64, max: f64, mean: f64 },
    /// The time of all executions together, from `--triad-only`.
    Total(f64),
}

pub(super) struct Kernel {
    pub line: usize,
    /// Its index in [`KERNELS`].
    pub index: usize,
    /// The bandwidth as it was printed, in `unit` a second.
    pub printed: f64,
    pub unit: ByteUnit,
    pub times: Times,
    pub shape: Shape,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub executions: Option<f64>,
    pub elements: Option<f64>,
    pub element_bytes: Option<f64>,
}

pub(super) struct Table {
    unit: ByteUnit,
    /// The separator of CSV, as BabelStream wrote it or as a spreadsheet saved it again. Text has none.
    separator: Option<char>,
    header: Vec<String>,
    /// In text, `--triad-only` prints this line and then one with the bandwidth.
    runtime: Option<f64>,
}

fn kernel(name: &str) -> Option<usize> {
    KERNELS.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))
}

impl Table {
    pub fn headed_by(line: &str) -> Option<Result<Self, Cause>> {
        let text = line.to_lowercase();
        let (unit, separator, header) = if text.contains("_per_sec") {
            let separator = SEPARATORS.into_iter().find(|&it| cells(&text, it).contains(&"function".into()))?;
            let header = cells(&text, separator);
            let unit = header.iter().find(|name| name.ends_with("_per_sec")).unwrap_or(&text);
            (ByteUnit::named(unit), Some(separator), header)
        } else {
            let words: Vec<_> = text.split_whitespace().collect();
            let ["function", unit, "min", "(sec)", "max", "average"] = words[..] else { return None };
            (ByteUnit::named(unit), None, Vec::new())
        };
        Some(unit.map(|unit| Self { unit, separator, header, runtime: None }))
    }

    /// Gives `None` for a line that is not one of the table's. A line of text has the `shape` of its run.
    pub fn row(&mut self, line: Line, shape: Shape) -> Result<Option<Kernel>, Cause> {
        let Some(separator) = self.separator else { return self.text_row(line, shape) };
        let cells = cells(line.text, separator);
        // A column is known by the end of its name, since a unit may begin it.
        let column = |end: &str| self.header.iter().position(|name| name.ends_with(end));
        let name = |end: &'static str| column(end).map_or(end, |at| self.header[at].as_str());
        let cell = |end| cells.get(column(end)?).filter(|cell| !cell.is_empty());
        let value = |end| match cell(end) {
            // Where the comma is no separator it is the decimal mark. A run's arithmetic is checked afterwards.
            Some(cell) if separator != ',' => number(&cell.replace(',', ".")),
            Some(cell) => number(cell),
            None => Err(format!("it has no `{}`, or is cut short", name(end))),
        };
        let Some(index) = cell("function").and_then(|name| kernel(name)) else {
            let is_result = value("_per_sec").is_ok() && value("runtime").is_ok();
            return if is_result { Err(unknown_kernel(line)) } else { Ok(None) };
        };
        let times = if name("runtime") == "runtime" {
            Times::Total(value("runtime")?)
        } else {
            Times::Each { min: value("min_runtime")?, max: value("max_runtime")?, mean: value("avg_runtime")? }
        };
        let counts = [value("num_times")?, value("n_elements")?, value("sizeof")?];
        let [executions, elements, element_bytes] = counts.map(Some);
        let shape = Shape { executions, elements, element_bytes };
        Ok(Some(Kernel { line: line.number, index, printed: value("_per_sec")?, unit: self.unit, times, shape }))
    }

    fn text_row(&mut self, line: Line, shape: Shape) -> Result<Option<Kernel>, Cause> {
        let found = |index, printed, unit, times| Kernel { line: line.number, index, printed, unit, times, shape };
        if let Some(seconds) = after(line.text, "Runtime (seconds):") {
            self.runtime = Some(number(seconds)?);
            return Ok(None);
        }
        if let Some((unit, value)) = after(line.text, "Bandwidth (").and_then(|rest| rest.split_once("):")) {
            let (unit, value, runtime) = (ByteUnit::named(unit)?, number(value.trim())?, self.runtime.take());
            return Ok(runtime.and_then(|total| Some(found(kernel("triad")?, value, unit, Times::Total(total)))));
        }
        let mut words: Vec<_> = line.text.split_whitespace().collect();
        let name = words.remove(0);
        // From 10 TB/s, the bandwidth and its three decimals fill the column, and run into the next.
        let joined = words.first().filter(|word| word.matches('.').count() == 2);
        if let Some((bandwidth, min)) = joined.and_then(|word| word.split_at_checked(word.find('.')? + 4)) {
            words.splice(..1, [bandwidth, min]);
        }
        let values: Result<Vec<_>, _> = words.iter().map(|word| number(word)).collect();
        match (kernel(name), values.as_deref()) {
            (Some(index), Ok(&[bandwidth, min, max, mean])) => {
                Ok(Some(found(index, bandwidth, self.unit, Times::Each { min, max, mean })))
            }
            (Some(_), Ok(_)) => Err("it is cut short, or does not have the table's four figures".into()),
            (Some(_), Err(cause)) if words[0].starts_with(|c: char| c.is_ascii_digit()) => Err(cause.clone()),
            (None, Ok([_, _, _, _])) if name.chars().all(char::is_alphabetic) => Err(unknown_kernel(line)),
            _ => Ok(None),
        }
    }
}

fn unknown_kernel(line: Line) -> Cause {
    format!("{} is no kernel that this crossflop knows", quoted(line.text))
}

const SEPARATORS: [char; 3] = [',', ';', '\t'];

fn cells(line: &str, separator: char) -> Vec<String> {
    let mut reader = ReaderBuilder::new().delimiter(separator as u8).from_reader(line.as_bytes());
    reader.headers().into_iter().flatten().map(|cell| cell.trim().into()).collect()
}

/// A line of prose as it was before a spreadsheet quoted it and filled its row with empty cells.
pub(super) fn unpadded(line: &str) -> String {
    let line = line.trim_end_matches(SEPARATORS);
    if line.starts_with('"') { cells(line, ',').join(",") } else { line.into() }
}
