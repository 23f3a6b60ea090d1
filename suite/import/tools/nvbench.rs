//! Reads nvbench's JSON, in its format 1. Each state gives a row for each way in which it was timed.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{
    import::{
        draft::{Draft, lacking},
        text::{Cause, is_figure, number, quoted},
    },
    record::{
        Ceilings, Clock, DeviceEntry, DeviceKind, Params, Row, Source, Statistic, Status, Throughput, Time, Unit, Value,
    },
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

/// nvbench's ways of timing: how the tags of each one's summaries begin, and our mode.
const METHODS: [(&str, &str); 3] = [("nv/cold/", "cold"), ("nv/batch/", "batch"), ("nv/cpu_only/", CPU_MODE)];
const CPU_MODE: &str = "warm";
const CPU: &str = "cpu:0";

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

fn timed(prefix: &str, mode: &str, figures: BTreeMap<String, f64>) -> Row {
    let (clock, processor) = if mode == CPU_MODE { (Clock::Host, "cpu") } else { (Clock::Device, "gpu") };
    let get = |tag: &str| figures.get(&format!("{prefix}{tag}")).copied().filter(|&value| is_figure(value));
    let time = |statistic: &str| get(&format!("time/{processor}/{statistic}"));
    let Some(mean) = time("mean") else {
        return Row { mode: mode.into(), ..lacking(Status::Failed, "nvbench gives no time above zero") };
    };
    let rates = [("bw/global/bytes_per_second", Unit::Bytes), ("bw/item_rate", Unit::Items)];
    let throughput = rates.into_iter().find_map(|(tag, unit)| Some(Throughput { value: get(tag)?, unit }));
    let median = time("median");
    let spread = time("iqr/relative").or(time("ir/relative"));
    let time = Some(Time { median: median.unwrap_or(mean), spread, clock: Some(clock), ..Time::default() });
    // nvbench's rates are over the mean, even where it has a median.
    let statistic = if throughput.is_none() && median.is_some() { Statistic::Median } else { Statistic::Mean };
    Row { mode: mode.into(), time, throughput, source: Some(Source { statistic, figures }), ..Row::default() }
}

impl State {
    fn figures(&self) -> Result<BTreeMap<String, f64>, Cause> {
        let mut figures = BTreeMap::new();
        for summary in self.summaries.iter().flatten() {
            let value = summary.data.iter().flatten().find(|datum| datum.name == "value");
            let value = value.map(Named::number).transpose()?.flatten();
            figures.extend(value.filter(|value| value.is_finite()).map(|value| (summary.tag.clone(), value)));
        }
        Ok(figures)
    }

    fn rows(&self) -> Result<Vec<Row>, Cause> {
        let untimed = |status, why: &str| Ok(vec![Row { mode: "cold".into(), ..lacking(status, why) }]);
        if self.is_skipped {
            let why = self.skip_reason.as_deref().unwrap_or("nvbench gives no reason");
            // nvbench skips a state that threw, too.
            return untimed(if why.starts_with("Unexpected error") { Status::Failed } else { Status::Skipped }, why);
        }
        let mut rest = self.figures()?;
        let mut take = |prefix| rest.extract_if(.., |tag, _| tag.starts_with(prefix)).collect::<BTreeMap<_, _>>();
        let mut methods = METHODS.map(|(prefix, mode)| (prefix, mode, take(prefix))).to_vec();
        methods.retain(|(.., figures)| !figures.is_empty());
        // The benchmark's own summaries, and CUPTI's, go with its first row.
        let Some((.., first)) = methods.first_mut() else { return untimed(Status::Skipped, "nvbench did not time it") };
        first.append(&mut rest);
        Ok(methods.into_iter().map(|(prefix, mode, figures)| timed(prefix, mode, figures)).collect())
    }
}

/// A GPU's id keeps nvbench's number for it.
fn entry(device: Device) -> DeviceEntry {
    let bandwidth = device.global_memory_bus_bandwidth.filter(|&peak| is_figure(peak));
    DeviceEntry {
        id: format!("cuda:{}", device.id),
        name: device.name,
        arch: device.sm_version.map(|version| format!("sm_{}", version / 10)),
        memory_bytes: device.global_memory_size,
        cache_bytes: device.l2_cache_size,
        ceilings: bandwidth.map(|_| Ceilings { bandwidth, ..Ceilings::default() }),
        ..DeviceEntry::default()
    }
}

pub(super) fn read(root: Json, draft: &mut Draft) -> Result<(), Cause> {
    match root.pointer("/meta/version/json/major") {
        Some(major) if *major == 1 => {}
        Some(other) => return Err(format!("it has nvbench's format {other}, and this crossflop reads format 1")),
        None => return Err("it has no `meta.version`: nvbench's JSON from before format 1 is not read".into()),
    }
    draft.tool = "nvbench";
    draft.version = root.pointer("/meta/version/nvbench/string").and_then(Json::as_str).map(Into::into);
    let file: File = serde_json::from_value(root).map_err(|error| format!("nvbench's JSON is damaged: {error}"))?;

    draft.devices.push(DeviceEntry { id: CPU.into(), kind: Some(DeviceKind::Cpu), ..DeviceEntry::default() });
    let mut gpus = HashSet::new();
    draft.devices.extend(file.devices.into_iter().flatten().filter(|gpu| gpus.insert(gpu.id)).map(entry));
    for Benchmark { name, states } in file.benchmarks.into_iter().flatten() {
        for (state, number) in states.into_iter().flatten().zip(1..) {
            let placed = |cause: Cause| format!("state {number} of {}: {cause}", quoted(&name));
            if let Some(id) = state.device.filter(|id| !gpus.contains(id)) {
                return Err(placed(format!("there is no device {id}")));
            }
            let params: Params = state.axis_values.iter().flatten().map(Named::axis).try_collect().map_err(placed)?;
            for row in state.rows().map_err(placed)? {
                let device =
                    state.device.filter(|_| row.mode != CPU_MODE).map_or(CPU.into(), |id| format!("cuda:{id}"));
                let benchmark = draft.foreign_name(&name);
                draft.add(Row { benchmark, params: params.clone(), device, variant: "nvbench".into(), ..row })?;
            }
        }
    }
    Ok(())
}
