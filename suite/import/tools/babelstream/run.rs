//! One run of BabelStream: what it says of itself, and the rows that it gives.

use itertools::{Itertools, chain};

use super::table::{ByteUnit, KERNELS, Kernel, Shape, Times};
use crate::{
    import::{
        draft::lacking,
        text::{Cause, after, is_figure, number, quoted, slug},
    },
    record::{Params, Row, SIZE_AXIS, Source, Statistic, Status, TYPE_AXIS, Throughput, Unit, Value},
};

/// The number of kernels, from Copy to Dot, that run unless an option says otherwise.
const CLASSIC: usize = 5;

/// Half the last digit of a time in text, and of a bandwidth.
const ROUNDING: [f64; 2] = [5e-6, 5e-4];

/// An array's bytes, as printed to a tenth of a unit.
#[derive(Clone, Copy)]
struct Rounded {
    bytes: f64,
    within: f64,
}

#[derive(Default)]
pub(super) struct Run {
    pub line: usize,
    pub version: Option<String>,
    pub failure: Option<String>,
    pub kernels: Vec<Kernel>,
    pub shape: Shape,
    pub device: String,
    /// Only CUDA prints the device's number, which tells twin cards apart.
    pub number: String,
    pub driver: Option<String>,
    /// The API, if a line names it with the device.
    api: Option<String>,
    implementation: String,
    /// Managed or paged memory, where it is not the device's own.
    memory: Option<String>,
    runs_several: bool,
    is_back_to_back: bool,
    array: Option<Rounded>,
}

/// The API, the number and the name, from `Using HIP device NAME` or `CUDA Device 0: "NAME" …`.
pub(super) fn device(line: &str) -> Option<(&str, &str, &str)> {
    if let Some((number, rest)) = after(line, "CUDA Device").and_then(|rest| rest.split_once(':')) {
        return Some(("CUDA", number, rest.split('"').nth(1)?));
    }
    let (api, rest) = after(line, "Using ")?.split_once(' ')?;
    Some((api, "", after(rest, "device")?))
}

impl Run {
    pub fn read_heading(&mut self, line: &str) -> Result<(), Cause> {
        if let Some((api, number, name)) = device(line) {
            (self.api, self.number, self.device) = (Some(slug(api, "-")), number.into(), name.into());
        } else if let Some(driver) = after(line, "Driver:").or(after(line, "CUDA Driver:")) {
            self.driver = Some(driver.into());
        } else if let Some(name) = after(line, "Implementation:") {
            self.implementation = slug(name, "-");
        } else if let Some(memory) = after(line, "Memory:").or(after(line, "Memory Allocation:")) {
            self.memory = Some(slug(memory, "-")).filter(|memory| ["managed", "pagefault"].contains(&&**memory));
        } else if self.version.is_none() {
            // The rest is printed only under a banner, so before one it is the job's own text.
        } else if let Some(precision) = after(line, "Precision:") {
            self.shape.element_bytes = Some(match &*precision.to_lowercase() {
                "float" | "real32" => 4.0,
                "double" | "real64" => 8.0,
                _ => return Err(format!("{} is no precision that this crossflop knows", quoted(precision))),
            });
        } else if let Some(count) = after(line, "Number of elements:") {
            self.shape.elements = Some(number(count)?);
        } else if let Some(size) = after(line, "Array size:") {
            let (value, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
            let (value, unit) = (number(value.trim())?, ByteUnit::named(unit)?);
            self.array = Some(Rounded { bytes: unit.bytes(value), within: unit.bytes(0.05) });
        } else if let Some(plan) = after(line, "Running ").map(str::to_lowercase) {
            let words: Vec<_> = plan.split_whitespace().collect();
            self.shape.executions = words.windows(2).find(|it| it[1] == "times").and_then(|it| it[0].parse().ok());
            (self.runs_several, self.is_back_to_back) = (words.contains(&"kernels"), words.contains(&"isolated"));
        }
        Ok(())
    }

    /// The API is the first word alone, since `SYCL 2020` is an implementation on `sycl`.
    pub fn api(&self) -> String {
        let named = self.api.as_ref().unwrap_or(&self.implementation);
        named.split('-').next().filter(|api| !api.is_empty()).unwrap_or("unknown").into()
    }

    fn params(&self, shape: Shape) -> Params {
        // Text may give only a rounded size. Where a power of two would print so, it is by far the likeliest.
        let from_size = self.array.filter(|array| array.bytes >= 20.0 * array.within).zip(shape.element_bytes);
        let from_size = from_size.map(|(Rounded { bytes, within }, each)| {
            let power = (bytes / each).log2().round().exp2();
            if (power * each - bytes).abs() <= within { power } else { (bytes / each).round() }
        });
        let n = shape.elements.or(from_size).map(|n| (SIZE_AXIS.into(), Value::Integer(n as u64)));
        let ty = shape.element_bytes.map(|bytes| (TYPE_AXIS.into(), Value::Text(format!("f{}", bytes * 8.0))));
        n.into_iter().chain(ty).collect()
    }

    /// The figures must agree with each other, or a unit, a digit or a count of bytes is not what it seems.
    fn check(&self, kernel: &Kernel) -> Result<(), &'static str> {
        let Shape { executions, elements, element_bytes } = kernel.shape;
        let exact = elements.zip(element_bytes).map(|(n, each)| Rounded { bytes: n * each, within: 0.0 });
        let (seconds, executions) = match kernel.times {
            Times::Each { min, max, mean } if min <= mean && mean <= max => (min, Some(1.0)),
            Times::Each { .. } => return Err("its average is not between its least and greatest times"),
            Times::Total(seconds) => (seconds, executions),
        };
        let Some((array, executions)) = exact.or(self.array).zip(executions) else { return Ok(()) };
        let bytes = |side: f64| {
            let [time, rate] = ROUNDING.map(|rounding| side * rounding);
            kernel.unit.bytes(kernel.printed + rate) * (seconds + time) / (KERNELS[kernel.index].1 * executions)
        };
        let agrees =
            bytes(-1.0) <= 1.01 * (array.bytes + array.within) && bytes(1.0) >= 0.99 * (array.bytes - array.within);
        if agrees { Ok(()) } else { Err("its bandwidth is not its bytes over its time") }
    }

    /// The start of a kernel's row: its figures, or why it has none.
    fn outcome(&self, kernel: &Kernel, statistic: Statistic) -> Result<Row, Cause> {
        let bandwidth = kernel.unit.bytes(kernel.printed);
        if !is_figure(bandwidth) {
            return Ok(lacking(Status::Failed, format!("BabelStream printed a bandwidth of {bandwidth}")));
        }
        self.check(kernel).map_err(|flaw| format!("line {} is damaged or cut short: {flaw}", kernel.line))?;
        let Shape { executions, elements, element_bytes } = kernel.shape;
        let mut figures = match kernel.times {
            Times::Each { min, max, mean } => vec![("min_runtime", min), ("max_runtime", max), ("avg_runtime", mean)],
            Times::Total(seconds) => vec![("runtime", seconds)],
        };
        figures.extend(executions.map(|count| ("num_times", count)));
        figures.extend(self.array.map(|array| ("array_size", array.bytes)));
        let figures = figures.into_iter().filter(|it| it.1.is_finite()).map(|it| (it.0.into(), it.1)).collect();
        let bytes = elements.zip(element_bytes).map(|(n, each)| KERNELS[kernel.index].1 * n * each);
        let work = bytes.into_iter().filter(|&bytes| is_figure(bytes)).map(|bytes| ("bytes".into(), bytes)).collect();
        let throughput = Some(Throughput { value: bandwidth, unit: Unit::Bytes });
        Ok(Row { throughput, work, source: Some(Source { statistic, figures }), ..Row::default() })
    }

    /// Whether the table stops part of the way through the classic kernels. A lone Copy may be `--only Copy`.
    fn is_cut_short(&self) -> bool {
        let is_start = self.kernels.iter().enumerate().all(|(at, kernel)| kernel.index == at);
        is_start && self.kernels.len() < CLASSIC && (self.kernels.len() != 1 || self.runs_several)
    }

    pub fn rows(&self) -> Result<Vec<Row>, Cause> {
        let implementation = Some(&*self.implementation).filter(|it| !it.is_empty() && *it != self.api());
        let variant = chain!(["babelstream"], implementation, self.memory.as_deref()).join("-");
        let named = |benchmark: &str, shape, mode: &str, outcome| {
            let (params, variant) = (self.params(shape), variant.clone());
            Row { benchmark: benchmark.into(), params, variant, mode: mode.into(), ..outcome }
        };
        let wrong = self.failure.as_ref().map(|why| lacking(Status::Wrong, format!("BabelStream's own check: {why}")));
        // Later versions stop at a failure, and print no table.
        if let (Some(wrong), []) = (&wrong, &self.kernels[..]) {
            return Ok(vec![named("babelstream", self.shape, "best", wrong.clone())]);
        }
        if self.is_cut_short() {
            let missing = KERNELS[self.kernels.len()].0;
            return Err(format!("it is cut short: the run at line {} ends before its {missing}", self.line));
        }
        let row = |kernel: &Kernel| {
            let is_batch = self.is_back_to_back || matches!(kernel.times, Times::Total(_));
            let (mode, statistic) = if is_batch { ("batch", Statistic::Mean) } else { ("best", Statistic::Best) };
            let outcome = wrong.clone().map_or_else(|| self.outcome(kernel, statistic), Ok)?;
            Ok(named(KERNELS[kernel.index].0, kernel.shape, mode, outcome))
        };
        self.kernels.iter().map(row).collect()
    }
}
