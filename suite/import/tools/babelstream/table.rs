//! A table of BabelStream's results, in text or in CSV.

use super::csv::Columns;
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
    /// Only CSV has the shape in each line.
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
    pub fn headed_by(line: Line) -> Option<Result<Self, Cause>> {
        let text = line.text.to_lowercase();
        let (unit, columns) = if text.contains("_per_sec") {
            let columns = Columns::headed_by(&text, "function")?;
            (columns.name_ending("_per_sec").map_or(text, Into::into), Some(columns))
        } else {
            let words: Vec<_> = text.split_whitespace().collect();
            let ["function", unit, "min", "(sec)", "max", "average"] = words[..] else { return None };
            (unit.into(), None)
        };
        let unit = ByteUnit::named(&unit).map_err(|cause| line.fault(cause));
        Some(unit.map(|unit| Self { unit, columns, runtime: None }))
    }

    /// Gives `None` for a line that is not one of the table's.
    pub fn row(&mut self, line: Line) -> Result<Option<Kernel>, Cause> {
        let kernel = match &mut self.columns {
            Some(columns) => Self::csv_row(line, columns, self.unit),
            None => self.text_row(line),
        };
        kernel.map_err(|cause| line.fault(cause))
    }

    fn csv_row(line: Line, columns: &mut Columns, unit: ByteUnit) -> Result<Option<Kernel>, Cause> {
        let cells = columns.split(line.text);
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
        let shape = Shape {
            executions: Some(value("num_times")?),
            elements: Some(value("n_elements")?),
            element_bytes: Some(value("sizeof")?),
        };
        Ok(Some(Kernel { line: line.number, index, bandwidth: unit.bytes(value("_per_sec")?), unit, times, shape }))
    }

    fn text_row(&mut self, line: Line) -> Result<Option<Kernel>, Cause> {
        let found = |index, value, unit: ByteUnit, times| Kernel {
            line: line.number,
            index,
            bandwidth: unit.bytes(value),
            unit,
            times,
            shape: Shape::default(),
        };
        if let Some(seconds) = after(line.text, "Runtime (seconds):") {
            self.runtime = Some(number(seconds)?);
            return Ok(None);
        }
        if let Some((unit, value)) = after(line.text, "Bandwidth (").and_then(|rest| rest.split_once("):")) {
            let (unit, value, runtime) = (ByteUnit::named(unit)?, number(value.trim())?, self.runtime.take());
            return Ok(kernel("triad")
                .zip(runtime)
                .map(|(index, total)| found(index, value, unit, Times::Total(total))));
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
