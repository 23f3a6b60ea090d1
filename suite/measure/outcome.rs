//! Makes a job's row: its figures, and what a reader should know before trusting them.

use std::{collections::BTreeMap, path::Path};

use crossflop_backends::Error;

use super::{Job, Trial, crowding::CROWDED, plausibility, rig::Rig, series::Sample, stopping::Ending};
use crate::{
    catalog::{Params, Stop, Timed, Work},
    record::{Ceiling, Clock, Concern, Interval, Mode, Row, Status, Throughput, Time, Unit, Warning},
    statistics::{self, Sorted},
};

/// A ceiling comes from a clock that the driver rounds, so a kernel that reaches it can seem to pass it by a hair.
const CEILING_PERCENT: f64 = 100.2;

/// A time of fewer ticks than this is off by more than 2.5% from rounding alone.
const FEW_TICKS: f64 = 20.0;

/// A manifest's files are named from its own folder, since where that lies is its owner's business.
fn without_its_folder(job: &Job, reason: String) -> String {
    let folder = job.own.as_ref().and_then(|own| Path::new(&own.bundle.path).parent());
    match folder.filter(|folder| folder.is_absolute() && folder.file_name().is_some()) {
        Some(folder) => reason.replace(&*folder.join("").to_string_lossy(), ""),
        None => reason,
    }
}

/// The row of a job that gave no figure, or of one that has no need of any if there is no `stop`.
pub fn unmeasured(job: &Job, stop: Option<Stop>) -> Row {
    let file_name = |path: &str| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
    Row {
        benchmark: job.benchmark.clone(),
        manifest: job.own.as_ref().map(|own| file_name(&own.bundle.path)),
        settings: job.own.as_ref().map(|own| own.settings.clone()).unwrap_or_default(),
        kind: job.kind,
        params: job.params.clone(),
        defaults: job.defaults.clone(),
        device: job.device.to_string(),
        peer: job.peer.map(|peer| peer.to_string()),
        tier: job.tier.name().into(),
        variant: job.variant.clone(),
        mode: job.mode.name().into(),
        checks: job.checks.map(Into::into),
        constants: Params::new(),
        tuning: None,
        revision: job.revision.clone(),
        status: match stop {
            None if job.own.as_ref().is_some_and(|own| !own.has_expectation) => Status::Unchecked,
            None => Status::Ok,
            Some(Stop::Wrong(_)) => Status::Wrong,
            Some(Stop::Device(Error::Unsupported(_))) => Status::Skipped,
            Some(Stop::Device(_)) => Status::Failed,
        },
        invalid: matches!(stop, Some(Stop::Device(Error::Invalid(_)))),
        agreeing: None,
        accuracy: None,
        work: BTreeMap::new(),
        reason: stop.map(|stop| without_its_folder(job, stop.to_string())),
        time: None,
        throughput: None,
        latency: None,
        ceiling: None,
        telemetry: None,
        profile: None,
        source: None,
        started: None,
        warnings: Vec::new(),
    }
}

fn time(trial: &Trial) -> Option<Time> {
    let (samples, sieve, executions) = (trial.times(), trial.sieve, trial.stroke.executions());
    let sorted = Sorted::new(&samples)?;
    let on_the_host = |sample: &Sample| {
        let held = if sieve.clock == Clock::Device { sample.timing.held } else { std::time::Duration::ZERO };
        sieve.seconds(sample).map(|_| sample.timing.host.saturating_sub(held).as_secs_f64() / f64::from(executions))
    };
    let dropped = trial.samples.iter().filter(|sample| sieve.is_unsound(sample)).count();
    let some = |count: usize| (count > 0).then_some(count);
    Some(Time {
        median: sorted.median(),
        spread: Some(sorted.spread()),
        interval: Some(Interval::of(&sorted, trial.tick())),
        clock: Some(sieve.clock),
        round_trip: trial.rig.as_ref().is_some_and(|rig| rig.workload.timed() != Timed::Execution),
        host: statistics::median(trial.samples.iter().filter_map(on_the_host)),
        stop: Some(trial.ending.name().into()),
        executions: (trial.job.mode == Mode::Batch).then_some(executions),
        dropped: some(dropped),
        retaken: some(trial.samples.len() - dropped - samples.len()),
        waited: trial.waited,
        measurements: Vec::new(),
        samples,
    })
}

fn throttling(trial: &Trial) -> Option<String> {
    let slow: Vec<_> = trial.samples.iter().filter(|sample| sample.throttled().is_some()).collect();
    let mut causes: Vec<_> = slow.iter().filter_map(|sample| sample.throttled()).collect();
    causes.sort_unstable();
    causes.dedup();
    let (cause, top) = (causes.join(" and "), slow.first()?.pace?.max_hertz / 1e6);
    trial
        .sieve
        .keeps_throttled
        .then(|| format!("the GPU ran below its {top} MHz in over a quarter of the samples, because of {cause}"))
}

fn warnings(trial: &Trial, row: &Row, time: &Time) -> Vec<Warning> {
    let is_bandwidth = row.throughput.is_some_and(|throughput| throughput.unit == Unit::Bytes);
    let tolerance = trial.job.criteria.tolerance(time.median, trial.tick());
    let ecc_errors = row.telemetry.and_then(|telemetry| telemetry.ecc_errors);
    let concerns = [
        (
            Concern::AboveCeiling,
            row.ceiling.filter(|ceiling| ceiling.percent > CEILING_PERCENT).map(|_| match is_bandwidth {
                true if row.manifest.is_some() => {
                    "the figure is above the memory's ceiling: a cache served it, or [work] counts too many bytes"
                        .into()
                }
                true if trial.rig.as_ref().is_some_and(|rig| rig.workload.timed() == Timed::RoundTrip) => {
                    "the figure is above the link's ceiling, so the bytes took another way".into()
                }
                true => "the figure is above the memory's ceiling, so a cache served it: try a larger n".into(),
                false => "the figure is above the chip's arithmetic ceiling: do not trust it".into(),
            }),
        ),
        (Concern::Throttled, throttling(trial)),
        (Concern::Shared, trial.company.as_ref().map(|sign| format!("something else is using the GPU ({sign})"))),
        (
            Concern::Shared,
            time.waited
                .filter(|&share| share > CROWDED)
                .map(|_| "something else is using the CPU: the kernel's threads had to wait for it".into()),
        ),
        (
            Concern::Drifting,
            statistics::drift(&time.samples, tolerance).map(|change| {
                let way = if change > 0.0 { "rising" } else { "falling" };
                let flag = if trial.ending == Ending::Caller { "--measurement-time" } else { "--timeout" };
                format!("the times were still {way}: try a longer {flag}")
            }),
        ),
        (
            Concern::Coarse,
            (time.median < FEW_TICKS * trial.tick())
                .then(|| format!("the time is under {FEW_TICKS} ticks of the clock: try a larger n, or --mode batch")),
        ),
        (
            Concern::Ecc,
            ecc_errors
                .filter(|errors| errors.corrected > 0)
                .map(|_| "the GPU's memory had ECC errors, which it corrected".into()),
        ),
    ];
    concerns
        .into_iter()
        .filter_map(|(concern, text)| Some(Warning { kind: concern.name().into(), text: text? }))
        .collect()
}

fn measured(trial: &Trial, rig: &Rig, bare: Row) -> Option<Row> {
    let (time, all_work) = (time(trial)?, rig.workload.work());
    let rate = |work: &Work| {
        let unit = match work {
            Work::Bytes(_) => Unit::Bytes,
            Work::Flops(_) => Unit::Flops,
            Work::Operations(_) => Unit::Operations,
            Work::Items(_) => Unit::Items,
            Work::Hops(_) => return None,
        };
        Some(Throughput { value: work.amount() / time.median, unit })
    };
    let is_impossible = |work: &Work| {
        bare.manifest.is_some()
            && plausibility::most_per_second(&rig.session.device, *work)
                .is_some_and(|most| work.amount() / time.median > most)
    };
    let impossible = all_work.iter().find(|work| is_impossible(work));
    let throughput = all_work.first().and_then(rate).filter(|_| impossible.is_none());
    let latency = all_work.first().filter(|work| matches!(work, Work::Hops(_))).map(|hops| time.median / hops.amount());
    let ceiling = throughput.zip(rig.session.device.ceilings).and_then(|(throughput, chip)| {
        let value = rig.workload.ceiling(&chip)?;
        Some(Ceiling { value, percent: 100.0 * throughput.value / value })
    });
    let work = all_work.iter().map(|work| (work.name().to_owned(), work.amount())).collect();
    let row =
        Row { throughput, latency, work, ceiling, accuracy: rig.accuracy, profile: trial.profile.clone(), ..bare };
    let miscount = match impossible {
        Some(work) => Some(format!(
            "[work] counts more {} than this device could do in that time, so there is no throughput",
            work.name()
        )),
        None => rig.workload.overcounts().then(|| "[work] counts more bytes than the timed steps' buffers hold".into()),
    };
    let mut warnings = warnings(trial, &row, &time);
    if let Some(text) = miscount {
        warnings.retain(|warning| warning.kind != Concern::AboveCeiling.name());
        warnings.insert(0, Warning { kind: Concern::AboveCeiling.name().into(), text });
    }
    Some(Row { warnings, time: Some(time), ..row })
}

pub(super) fn row(trial: &Trial) -> Row {
    let bare = |stop| Row {
        constants: trial.rig.as_ref().map(|rig| rig.constants.clone()).unwrap_or_default(),
        telemetry: trial.telemetry,
        ..unmeasured(&trial.job, stop)
    };
    match (&trial.stop, &trial.rig) {
        (None, Some(rig)) => measured(trial, rig, bare(None))
            .unwrap_or_else(|| bare(Some(Error::Failed("it is too short for any clock".into()).into()))),
        (stop, _) => bare(stop.clone()),
    }
}
