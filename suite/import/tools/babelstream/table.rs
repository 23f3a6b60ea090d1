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
        let prefix = name.trim_start_matches("max_").split_once('b').map(|(prefix, _)| prefix.as_bytes());
        let step = |letter| b"kmgt".iter().zip(1..).find(|(known, _)| *known == letter).map(|(_, step)| step);
        let unit = match prefix {
            Some([letter]) => step(letter).map(|step| Self::PowerOfTen(3 * step)),
            Some([letter, b'i']) => step(letter).map(|step| Self::PowerOfTwo(10 * step)),
            _ => None,
        };
        unit.ok_or_else(|| format!("{} is no unit of BabelStream's", quoted(text)))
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

/// One line of results.
pub(super) struct Kernel {
    pub line: usize,
    /// Its index in [`KERNELS`].
    pub index: usize,
    /// The bandwidth in B/s.
    pub bandwidth: f64,
    /// The unit that the bandwidth was printed in.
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
    /// A table in text has no columns.
    columns: Option<Columns>,
    /// In text, `--triad-only` prints this line and then one with the bandwidth.
    runtime: Option<f64>,
}

fn kernel(name: &str) -> Option<usize> {
    KERNELS.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))
}

impl Table {
    pub fn headed_by(line: &str) -> Option<Result<Self, Cause>> {
        let text = line.to_lowercase();
        let (unit, columns) = if text.contains("_per_sec") {
            let columns = Columns::headed_by(&text, "function")?;
            (columns.name_ending("_per_sec").map_or(text, Into::into), Some(columns))
        } else {
            let words: Vec<_> = text.split_whitespace().collect();
            let ["function", unit, "min", "(sec)", "max", "average"] = words[..] else { return None };
            (unit.into(), None)
        };
        Some(ByteUnit::named(&unit).map(|unit| Self { unit, columns, runtime: None }))
    }

    /// Gives `None` for a line that is not one of the table's. A line of text has the `shape` of its run.
    pub fn row(&mut self, line: Line, shape: Shape) -> Result<Option<Kernel>, Cause> {
        match &self.columns {
            Some(columns) => Self::csv_row(line, columns, self.unit),
            None => self.text_row(line, shape),
        }
    }

    fn csv_row(line: Line, columns: &Columns, unit: ByteUnit) -> Result<Option<Kernel>, Cause> {
        let cells = cells(line.text, columns.separator);
        let value = |name| columns.number(&cells, name);
        let Some(index) = columns.cell(&cells, "function").and_then(kernel) else {
            let is_result = value("_per_sec").is_ok() && value("runtime").is_ok();
            return if is_result { Err(unknown_kernel(line)) } else { Ok(None) };
        };
        let times = if columns.name_ending("runtime") == Some("runtime") {
            Times::Total(value("runtime")?)
        } else {
            Times::Each { min: value("min_runtime")?, max: value("max_runtime")?, mean: value("avg_runtime")? }
        };
        let counts = [value("num_times")?, value("n_elements")?, value("sizeof")?];
        let [executions, elements, element_bytes] = counts.map(Some);
        let shape = Shape { executions, elements, element_bytes };
        Ok(Some(Kernel { line: line.number, index, bandwidth: unit.bytes(value("_per_sec")?), unit, times, shape }))
    }

    fn text_row(&mut self, line: Line, shape: Shape) -> Result<Option<Kernel>, Cause> {
        let found = |index, value, unit: ByteUnit, times| {
            let bandwidth = unit.bytes(value);
            Kernel { line: line.number, index, bandwidth, unit, times, shape }
        };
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

/// The columns of CSV, as BabelStream wrote them or as a spreadsheet saved them again.
struct Columns {
    separator: char,
    names: Vec<String>,
}

fn cells(line: &str, separator: char) -> Vec<String> {
    let mut reader = ReaderBuilder::new().delimiter(separator as u8).from_reader(line.as_bytes());
    reader.headers().into_iter().flatten().map(|cell| cell.trim().into()).collect()
}

impl Columns {
    /// Reads a header with the separator that gives it a column of this name, if any does.
    fn headed_by(header: &str, name: &str) -> Option<Self> {
        let mut readings = SEPARATORS.into_iter().map(|separator| Self { separator, names: cells(header, separator) });
        readings.find(|columns| columns.names.iter().any(|it| it == name))
    }

    /// A column is known by the end of its name, since a unit may begin it.
    fn name_ending(&self, end: &str) -> Option<&str> {
        self.names.iter().find(|name| name.ends_with(end)).map(String::as_str)
    }

    fn cell<'a>(&self, cells: &'a [String], end: &str) -> Option<&'a str> {
        let (_, cell) = self.names.iter().zip(cells).find(|(name, _)| name.ends_with(end))?;
        Some(cell.as_str()).filter(|cell| !cell.is_empty())
    }

    fn number(&self, cells: &[String], end: &str) -> Result<f64, Cause> {
        match self.cell(cells, end) {
            // Where the comma is no separator it is the decimal mark. A run's arithmetic is checked afterwards.
            Some(cell) if self.separator != ',' => number(&cell.replace(',', ".")),
            Some(cell) => number(cell),
            None => Err(format!("it has no `{}`, or is cut short", self.name_ending(end).unwrap_or(end))),
        }
    }
}

/// A line of prose as it was before a spreadsheet quoted it and filled its row with empty cells.
pub(super) fn unpadded(line: &str) -> String {
    let line = line.trim_end_matches(SEPARATORS);
    if line.starts_with('"') { cells(line, ',').join(",") } else { line.into() }
}
