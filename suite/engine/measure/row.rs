//! Makes a job's row: its figures, and what a reader should know before trusting them.

use std::path::Path;

use crossflop_backends::Error;
use itertools::Itertools;

use super::{
    calls::Calls,
    measurement::Measurement,
    samples::{self, Sample},
    telemetry::CROWDED,
};
use crate::{
    benchmark::{Stop, Timed},
    engine::{Job, stopping::Ending},
    record::{Ceiling, Clock, Concern, Interval, Mode, Row, Status, Throughput, Time, Warning, Work},
    statistics::{self, Sorted},
};

/// A ceiling comes from a clock that the driver rounds, so a kernel that reaches it can seem to pass it by a hair.
const CEILING_PERCENT: f64 = 100.2;

/// A time of fewer ticks than this is off by more than 2.5% from rounding alone.
const FEW_TICKS: f64 = 20.0;

/// A user's files are named from their own folder, so that a published record does not tell where that lies.
fn without_the_folder(file: Option<&Path>, reason: String) -> String {
    match file.and_then(Path::parent).filter(|folder| folder.is_absolute() && folder.file_name().is_some()) {
        Some(folder) => reason.replace(&*folder.join("").to_string_lossy(), ""),
        None => reason,
    }
}

/// A job's row with no figures. Its status is `ok` unless something stopped the job.
pub fn unmeasured(job: &Job, stop: Option<Stop>) -> Row {
    let file = job.definition.as_ref().map(|definition| &*definition.path);
    Row {
        benchmark: job.benchmark.clone(),
        manifest: file.map(|file| file.file_name().unwrap_or_default().to_string_lossy().into_owned()),
        settings: job.settings.clone(),
        kind: job.kind,
        params: job.params.clone(),
        defaults: job.defaults.clone(),
        device: job.device.to_string(),
        peer: (!job.peers.is_empty()).then(|| job.peers.iter().join(",")),
        tier: job.tier.name().into(),
        variant: job.variant.clone(),
        mode: job.mode.name().into(),
        checks: job.checks.map(Into::into),
        revision: job.revision.clone(),
        status: match stop {
            None => Status::Ok,
            Some(Stop::Wrong(_)) => Status::Wrong,
            Some(Stop::Device(Error::Unsupported(_))) => Status::Skipped,
            Some(Stop::Device(_)) => Status::Failed,
        },
        invalid: matches!(stop, Some(Stop::Device(Error::Invalid(_)))),
        reason: stop.map(|stop| without_the_folder(file, stop.to_string())),
        ..Row::default()
    }
}

fn time(measurement: &Measurement) -> Option<Time> {
    let samples = measurement.times();
    let filter = measurement.filter;
    let executions = measurement.run.executions;
    let sorted = Sorted::new(&samples)?;
    let ([low, high], confidence) = sorted.median_interval(measurement.tick());
    let on_the_host = |sample: &Sample| {
        let held = if filter.clock == Clock::Device { sample.timing.held } else { std::time::Duration::ZERO };
        filter.seconds(sample).map(|_| sample.timing.host.saturating_sub(held).as_secs_f64() / f64::from(executions))
    };
    let dropped =
        measurement.samples.iter().filter(|sample| samples::read(filter.clock, &sample.timing).is_none()).count();
    let some = |count: usize| (count > 0).then_some(count);
    Some(Time {
        median: sorted.median(),
        spread: Some(sorted.spread()),
        interval: Some(Interval { low, high, confidence }),
        clock: Some(filter.clock),
        round_trip: measurement.case.problem.timed != Timed::Execution,
        host: statistics::median(measurement.samples.iter().filter_map(on_the_host)),
        stop: Some(measurement.ending.to_string()),
        executions: (measurement.case.job.mode == Mode::Batch).then_some(executions),
        dropped: some(dropped),
        retaken: some(measurement.samples.len() - dropped - samples.len()),
        waited: measurement.waited,
        measurements: Vec::new(),
        samples,
    })
}

fn warnings(measurement: &Measurement, time: &Time, too_fast: Option<String>) -> Vec<Warning> {
    let Measurement { case, samples, filter, .. } = measurement;
    let mut warnings = Vec::new();
    let mut warn =
        |concern: Concern, text: &str| warnings.push(Warning { kind: concern.as_ref().into(), text: text.into() });
    if let Some(text) = too_fast {
        warn(Concern::AboveCeiling, &text);
    }
    let first_slow = samples.iter().find(|sample| sample.throttled().is_some());
    if let Some(clock) = first_slow.and_then(|sample| sample.core_clock).filter(|_| filter.keeps_throttled) {
        let cause = samples.iter().filter_map(Sample::throttled).sorted().dedup().join(" and ");
        let top = clock.max_hertz / 1e6;
        let text = format!("the GPU ran below its {top} MHz in over a quarter of the samples, because of {cause}");
        warn(Concern::Throttled, &text);
    }
    if let Some(sign) = &measurement.other_users {
        warn(Concern::Shared, &format!("something else is using the GPU ({sign})"));
    }
    if time.waited.is_some_and(|share| share > CROWDED) {
        warn(Concern::Shared, "something else is using the CPU: the kernel's threads had to wait for it");
    }
    let tick = measurement.tick();
    if let Some(change) = statistics::drift(&time.samples, case.job.criteria.tolerance(time.median, tick)) {
        let way = if change > 0.0 { "rising" } else { "falling" };
        let flag = if measurement.ending == Ending::Caller { "--measurement-time" } else { "--timeout" };
        warn(Concern::Drifting, &format!("the times were still {way}: try a longer {flag}"));
    }
    if time.median < FEW_TICKS * tick {
        let text = format!("the time is under {FEW_TICKS} ticks of the clock: try a larger n, or --mode batch");
        warn(Concern::Coarse, &text);
    }
    if measurement.telemetry.and_then(|it| it.ecc_errors).is_some_and(|errors| errors.corrected > 0) {
        warn(Concern::Ecc, "the GPU's memory had ECC errors, which it corrected");
    }
    measurement.calls.iter().flat_map(Calls::overheads).for_each(|text| warn(Concern::Overhead, text));
    warnings
}

/// The row of a job that has stopped, or that was executed and checked and not timed.
pub(super) fn without_figures(Measurement { case, telemetry, .. }: &Measurement, stop: Option<Stop>) -> Row {
    let row = unmeasured(&case.job, stop);
    let status = if row.status == Status::Ok && !case.problem.has_reference { Status::Unchecked } else { row.status };
    Row { status, constants: case.constants.clone(), telemetry: *telemetry, ..row }
}

pub(super) fn with_figures(measurement: &Measurement) -> Row {
    let Some(time) = time(measurement) else {
        return without_figures(measurement, Some(Error::Failed("it is too short for any clock".into()).into()));
    };
    let case = &measurement.case;
    let (all_work, device) = (&case.problem.work, &case.session.device);
    let miscount = case.problem.check.miscount(device, case.session.steps.len(), time.median);
    let first = all_work.first().filter(|_| !miscount.as_ref().is_some_and(|miscount| miscount.is_impossible));
    let throughput = first.and_then(|work| Some(Throughput { value: work.amount() / time.median, unit: work.unit()? }));
    let latency = first.filter(|work| matches!(work, Work::Hops(_))).map(|hops| time.median / hops.amount());
    let ceiling = throughput.zip(device.ceilings).and_then(|(throughput, chip)| {
        let value = (case.problem.ceiling)(&chip)?;
        Some(Ceiling { value, percent: 100.0 * throughput.value / value })
    });
    let work = all_work.iter().map(|work| (work.name().to_owned(), work.amount())).collect();
    let above_ceiling = ceiling.filter(|it| it.percent > CEILING_PERCENT).map(|_| case.problem.above_ceiling_warning);
    let warnings = warnings(measurement, &time, miscount.map(|it| it.text).or(above_ceiling.map(Into::into)));
    let (time, accuracy, profile) = (Some(time), case.accuracy, measurement.profile.clone());
    Row { time, throughput, latency, work, ceiling, accuracy, profile, warnings, ..without_figures(measurement, None) }
}
