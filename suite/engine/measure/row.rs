//! Makes a job's row: its figures, and what a reader should know before trusting them.

use std::path::Path;

use crossflop_backends::Error;
use itertools::Itertools;

use super::{Measurement, cpu_waits::CROWDED, loaded_case::LoadedCase, samples::Sample};
use crate::{
    benchmark::{Miscount, Stop, Timed},
    engine::{Job, stopping::Ending},
    record::{Ceiling, Clock, Concern, Interval, Mode, Row, Status, Throughput, Time, Unit, Warning, Work},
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
    let (samples, filter, executions) = (measurement.times(), measurement.filter, measurement.kind.executions());
    let sorted = Sorted::new(&samples)?;
    let on_the_host = |sample: &Sample| {
        let held = if filter.clock == Clock::Device { sample.timing.held } else { std::time::Duration::ZERO };
        filter.seconds(sample).map(|_| sample.timing.host.saturating_sub(held).as_secs_f64() / f64::from(executions))
    };
    let dropped = measurement.samples.iter().filter(|sample| filter.is_unsound(sample)).count();
    let some = |count: usize| (count > 0).then_some(count);
    Some(Time {
        median: sorted.median(),
        spread: Some(sorted.spread()),
        interval: Some(Interval::of(&sorted, measurement.tick())),
        clock: Some(filter.clock),
        round_trip: measurement.case.as_ref().is_some_and(|case| case.problem.timed() != Timed::Execution),
        host: statistics::median(measurement.samples.iter().filter_map(on_the_host)),
        stop: Some(measurement.ending.to_string()),
        executions: (measurement.job.mode == Mode::Batch).then_some(executions),
        dropped: some(dropped),
        retaken: some(measurement.samples.len() - dropped - samples.len()),
        waited: measurement.waited,
        measurements: Vec::new(),
        samples,
    })
}

fn throttling(measurement: &Measurement) -> Option<String> {
    let slow: Vec<_> = measurement.samples.iter().filter(|sample| sample.throttled().is_some()).collect();
    let mut causes: Vec<_> = slow.iter().filter_map(|sample| sample.throttled()).collect();
    causes.sort_unstable();
    causes.dedup();
    let (cause, top) = (causes.join(" and "), slow.first()?.core_clock?.max_hertz / 1e6);
    measurement
        .filter
        .keeps_throttled
        .then(|| format!("the GPU ran below its {top} MHz in over a quarter of the samples, because of {cause}"))
}

fn above_ceiling(row: &Row, case: &LoadedCase) -> Option<String> {
    let text = match row.throughput?.unit {
        Unit::Bytes => case.problem.above_ceiling_warning(),
        _ => "the figure is above the chip's arithmetic ceiling: do not trust it",
    };
    (row.ceiling?.percent > CEILING_PERCENT).then(|| text.into())
}

fn warnings(measurement: &Measurement, row: &Row, time: &Time, above_ceiling: Option<String>) -> Vec<Warning> {
    let tolerance = measurement.job.criteria.tolerance(time.median, measurement.tick());
    let ecc_errors = row.telemetry.and_then(|telemetry| telemetry.ecc_errors);
    let concerns = [
        (Concern::AboveCeiling, above_ceiling),
        (Concern::Throttled, throttling(measurement)),
        (
            Concern::Shared,
            measurement.other_users.as_ref().map(|sign| format!("something else is using the GPU ({sign})")),
        ),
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
                let flag = if measurement.ending == Ending::Caller { "--measurement-time" } else { "--timeout" };
                format!("the times were still {way}: try a longer {flag}")
            }),
        ),
        (
            Concern::Coarse,
            (time.median < FEW_TICKS * measurement.tick())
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

fn with_figures(measurement: &Measurement, case: &LoadedCase, bare: Row) -> Option<Row> {
    let (time, all_work, device) = (time(measurement)?, case.problem.work(), &case.session.device);
    let miscount = case.problem.miscount(device, case.steps, time.median);
    let first = all_work.first().filter(|_| !miscount.as_ref().is_some_and(|miscount| miscount.is_impossible));
    let throughput = first.and_then(|work| Some(Throughput { value: work.amount() / time.median, unit: work.unit()? }));
    let latency = first.filter(|work| matches!(work, Work::Hops(_))).map(|hops| time.median / hops.amount());
    let ceiling = throughput.zip(device.ceilings).and_then(|(throughput, chip)| {
        let value = case.problem.ceiling(&chip)?;
        Some(Ceiling { value, percent: 100.0 * throughput.value / value })
    });
    let work = all_work.iter().map(|work| (work.name().to_owned(), work.amount())).collect();
    let (accuracy, profile) = (case.accuracy, measurement.profile.clone());
    let row = Row { throughput, latency, work, ceiling, accuracy, profile, ..bare };
    let too_fast = miscount.map(|Miscount { text, .. }| text).or_else(|| above_ceiling(&row, case));
    Some(Row { warnings: warnings(measurement, &row, &time, too_fast), time: Some(time), ..row })
}

fn bare(measurement: &Measurement, stop: Option<Stop>) -> Row {
    let (row, case) = (unmeasured(&measurement.job, stop), measurement.case.as_ref());
    let is_unchecked = row.status == Status::Ok && case.is_some_and(|case| !case.problem.has_reference());
    Row {
        status: if is_unchecked { Status::Unchecked } else { row.status },
        constants: case.map(|case| case.constants.clone()).unwrap_or_default(),
        telemetry: measurement.telemetry,
        ..row
    }
}

/// The row of a job that was executed and checked, and not timed.
pub(super) fn without_figures(measurement: &Measurement) -> Row {
    bare(measurement, measurement.stop.clone())
}

pub(super) fn of(measurement: &Measurement) -> Row {
    let too_short = || bare(measurement, Some(Error::Failed("it is too short for any clock".into()).into()));
    match (&measurement.stop, &measurement.case) {
        (None, Some(case)) => with_figures(measurement, case, bare(measurement, None)).unwrap_or_else(too_short),
        _ => without_figures(measurement),
    }
}
