//! Reads nvbench's JSON, in its format 1. Each state gives a row for each way in which it was timed.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value as Json;

use crate::{
    import::{
        devices::FileDevice,
        draft::{Draft, Entry, Outcome, Problem},
        text::{Cause, is_figure, number, quoted},
    },
    record::{Clock, Params, Source, Statistic, Throughput, Time, Unit, Value},
};

/// nvbench writes `null` for an empty list.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
struct File {
    devices: List<Device>,
    benchmarks: List<Benchmark>,
}

#[derive(Deserialize)]
struct Device {
    id: u64,
    name: String,
    sm_version: Option<u64>,
    global_memory_size: Option<u64>,
    l2_cache_size: Option<u64>,
    global_memory_bus_bandwidth: Option<f64>,
}

#[derive(Deserialize)]
struct Benchmark {
    name: String,
    states: List<State>,
}

#[derive(Deserialize)]
struct State {
    /// A benchmark of the CPU alone has no device.
    device: Option<u64>,
    axis_values: List<Named>,
    summaries: List<Summary>,
    #[serde(default)]
    is_skipped: bool,
    skip_reason: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    tag: String,
    data: List<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    value: Json,
}

/// One of nvbench's ways of timing.
struct Method {
    /// How the tags of its summaries begin.
    prefix: &'static str,
    mode: &'static str,
    clock: Clock,
}

const METHODS: [Method; 3] = [
    Method { prefix: "nv/cold/", mode: "cold", clock: Clock::Device },
    Method { prefix: "nv/batch/", mode: "batch", clock: Clock::Device },
    Method { prefix: "nv/cpu_only/", mode: "warm", clock: Clock::Host },
];

impl Named {
    /// Numbers are written as strings, to keep all their bits.
    fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), Into::into)
    }

    fn number(&self) -> Result<Option<f64>, Cause> {
        matches!(&*self.ty, "int64" | "float64").then(|| number(&self.text())).transpose()
    }

    fn axis(&self) -> Result<(String, Value), Cause> {
        let value = match (self.text().parse(), self.number()?) {
            (Ok(count), _) if self.ty == "int64" => Value::Integer(count),
            (_, Some(number)) if number.is_finite() => Value::Number(number),
            _ => Value::Text(self.text()),
        };
        Ok((self.name.clone(), value))
    }
}

impl Method {
    fn outcome(&self, figures: BTreeMap<String, f64>) -> Outcome {
        let (prefix, clock) = (self.prefix, if self.clock == Clock::Device { "gpu" } else { "cpu" });
        let get = |tag: &str| figures.get(&format!("{prefix}{tag}")).copied().filter(|&value| is_figure(value));
        let time = |statistic: &str| get(&format!("time/{clock}/{statistic}"));
        let Some(mean) = time("mean") else {
            return Outcome::Failed("nvbench gives no time above zero".into());
        };
        let rates = [("bw/global/bytes_per_second", Unit::Bytes), ("bw/item_rate", Unit::Items)];
        let rate = rates.into_iter().find_map(|(tag, unit)| Some(Throughput { value: get(tag)?, unit }));
        let median = time("median");
        let spread = time("iqr/relative").or(time("ir/relative"));
        let timed = Time { median: median.unwrap_or(mean), spread, clock: Some(self.clock), ..Time::default() };
        // nvbench's rates are over the mean, even where it has a median.
        let statistic = if rate.is_none() && median.is_some() { Statistic::Median } else { Statistic::Mean };
        Outcome::Timed(timed.into(), rate, Source { statistic, figures })
    }
}

impl State {
    /// Each summary's number, by its tag.
    fn figures(&self) -> Result<BTreeMap<String, f64>, Cause> {
        let mut figures = BTreeMap::new();
        for summary in self.summaries.iter().flatten() {
            let value = summary.data.iter().flatten().find(|datum| datum.name == "value");
            let value = value.map(Named::number).transpose()?.flatten();
            figures.extend(value.filter(|value| value.is_finite()).map(|value| (summary.tag.clone(), value)));
        }
        Ok(figures)
    }

    /// An outcome for each way in which the state was timed, with its mode.
    fn outcomes(&self) -> Result<Vec<(&'static str, Outcome)>, Cause> {
        if self.is_skipped {
            let why = self.skip_reason.clone().unwrap_or_else(|| "nvbench gives no reason".into());
            // nvbench skips a state that threw, too.
            let outcome =
                if why.starts_with("Unexpected error") { Outcome::Failed(why) } else { Outcome::Skipped(why) };
            return Ok(vec![("cold", outcome)]);
        }
        let mut rest = self.figures()?;
        let mut timed: Vec<(_, BTreeMap<_, _>)> = (METHODS.iter())
            .map(|method| (method, rest.extract_if(.., |tag, _| tag.starts_with(method.prefix)).collect()))
            .collect();
        timed.retain(|(_, figures)| !figures.is_empty());
        // The benchmark's own summaries, and CUPTI's, go with its first row.
        match timed.first_mut() {
            Some((_, figures)) => figures.append(&mut rest),
            None => return Ok(vec![("cold", Outcome::Skipped("nvbench did not time it".into()))]),
        }
        Ok(timed.into_iter().map(|(method, figures)| (method.mode, method.outcome(figures))).collect())
    }
}

impl From<Device> for FileDevice {
    fn from(device: Device) -> Self {
        Self {
            api: "cuda".into(),
            index: Some(device.id),
            name: device.name,
            arch: device.sm_version.map(|version| format!("sm_{}", version / 10)),
            memory_bytes: device.global_memory_size,
            cache_bytes: device.l2_cache_size,
            bandwidth: device.global_memory_bus_bandwidth.filter(|&peak| is_figure(peak)),
            ..Self::default()
        }
    }
}

pub(super) fn read(root: Json) -> Result<Draft, Cause> {
    match root.pointer("/meta/version/json/major") {
        Some(major) if *major == 1 => {}
        Some(other) => return Err(format!("it has nvbench's format {other}, and this crossflop reads format 1")),
        None => return Err("it has no `meta.version`: nvbench's JSON from before format 1 is not read".into()),
    }
    let mut draft = Draft::new("nvbench");
    draft.version = root.pointer("/meta/version/nvbench/string").and_then(Json::as_str).map(Into::into);
    let file: File = serde_json::from_value(root).map_err(|error| format!("nvbench's JSON is damaged: {error}"))?;

    let cpu = draft.add_device(FileDevice { api: "cpu".into(), is_cpu: true, ..FileDevice::default() });
    let gpus: HashMap<_, _> =
        file.devices.into_iter().flatten().map(|device| (device.id, draft.add_device(device.into()))).collect();
    for Benchmark { name, states } in file.benchmarks.into_iter().flatten() {
        for (state, number) in states.into_iter().flatten().zip(1..) {
            let placed = |cause: Cause| format!("state {number} of {}: {cause}", quoted(&name));
            let gpu = |id| gpus.get(&id).copied().ok_or_else(|| placed(format!("there is no device {id}")));
            let device = state.device.map_or(Ok(cpu), gpu)?;
            let params = state.axis_values.iter().flatten().map(Named::axis).collect::<Result<Params, _>>();
            let params = params.map_err(placed)?;
            for (mode, outcome) in state.outcomes().map_err(placed)? {
                draft.add(Entry {
                    device: if mode == "warm" { cpu } else { device },
                    problem: Problem::Theirs(name.clone()),
                    params: params.clone(),
                    variant: "nvbench".into(),
                    mode,
                    outcome,
                })?;
            }
        }
    }
    Ok(draft)
}
