//! Makes a job's row: its figures, and what a reader should know before trusting them.

use crossflop_backends::{Ceilings, Error, Float};

use super::{
    Job, Trial,
    rig::Rig,
    series::Sample,
    statistics::{self, Sorted},
    stopping::Ending,
};
use crate::{
    catalog::{Benchmark, Params, Stop, Variant, Work},
    record::{Ceiling, Clock, Concern, Mode, Row, Status, Throughput, Time, Unit, Warning},
};

/// A time of fewer ticks than this is off by more than 2.5% from rounding alone.
const FEW_TICKS: f64 = 20.0;

/// The row of a job that gave no figure, or of one that has no need of any if there is no `stop`.
pub fn unmeasured(catalog: &[Benchmark], job: &Job, stop: Option<Stop>) -> Row {
    let variant = job.find(catalog).map(|(_, variant)| variant);
    Row {
        benchmark: job.benchmark.clone(),
        params: job.params.clone(),
        defaults: job.defaults.clone(),
        device: job.device.to_string(),
        tier: variant.map_or("unknown", |variant| variant.tier.name()).into(),
        variant: job.variant.clone(),
        mode: job.mode.name().into(),
        checks: job.checks,
        constants: Params::new(),
        revision: variant.and_then(Variant::revision),
        status: match stop {
            None => Status::Ok,
            Some(Stop::Wrong(_)) => Status::Wrong,
            Some(Stop::Device(Error::Unsupported(_))) => Status::Skipped,
            Some(Stop::Device(_)) => Status::Failed,
        },
        reason: stop.map(|stop| stop.to_string()),
        time: None,
        throughput: None,
        ceiling: None,
        telemetry: None,
        profile: None,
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
        interval: Some(sorted.interval(trial.tick())),
        clock: Some(sieve.clock),
        host: statistics::median(&trial.samples.iter().filter_map(on_the_host).collect::<Vec<_>>()),
        stop: Some(trial.ending.name().into()),
        executions: (trial.job.mode == Mode::Batch).then_some(executions),
        dropped: some(dropped),
        retaken: some(trial.samples.len() - dropped - samples.len()),
        samples,
    })
}

fn ceiling(ceilings: Ceilings, work: Work, float: Float) -> Option<f64> {
    match (work, float) {
        (Work::Bytes(_), _) => ceilings.bandwidth,
        (Work::Flops(_), Float::F32) => ceilings.f32,
        (Work::Flops(_), Float::F64) => ceilings.f64,
    }
}

fn throttling(trial: &Trial) -> Option<String> {
    let slow: Vec<_> = trial.samples.iter().filter(|sample| sample.throttled().is_some()).collect();
    let slowest = slow.iter().min_by_key(|sample| sample.pace.map(|pace| pace.hertz as u64))?;
    let (cause, top) = (slowest.throttled()?, slowest.pace?.top_hertz / 1e6);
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
            row.ceiling.filter(|ceiling| ceiling.percent > 100.0).map(|_| match is_bandwidth {
                true => "the figure is above the memory's ceiling, so a cache served it: try a larger n".into(),
                false => "the figure is above the chip's arithmetic ceiling: do not trust it".into(),
            }),
        ),
        (Concern::Throttled, throttling(trial)),
        (Concern::Shared, trial.company.as_ref().map(|sign| format!("something else is using the GPU ({sign})"))),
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
    let (time, work) = (time(trial)?, rig.problem.work());
    let unit = match work {
        Work::Bytes(_) => Unit::Bytes,
        Work::Flops(_) => Unit::Flops,
    };
    let throughput = Throughput { value: work.amount() / time.median, unit };
    let ceiling = rig.session.device.ceilings.and_then(|ceilings| ceiling(ceilings, work, rig.case.float));
    let ceiling = ceiling.map(|value| Ceiling { value, percent: 100.0 * throughput.value / value });
    let row = Row { throughput: Some(throughput), ceiling, profile: trial.profile.clone(), ..bare };
    Some(Row { warnings: warnings(trial, &row, &time), time: Some(time), ..row })
}

pub(super) fn row(catalog: &[Benchmark], trial: &Trial) -> Row {
    let bare = |stop| Row {
        constants: trial.rig.as_ref().map(|rig| rig.constants.clone()).unwrap_or_default(),
        telemetry: trial.telemetry,
        ..unmeasured(catalog, &trial.job, stop)
    };
    match (&trial.stop, &trial.rig) {
        (None, Some(rig)) => measured(trial, rig, bare(None))
            .unwrap_or_else(|| bare(Some(Error::Failed("it is too short for any clock".into()).into()))),
        (stop, _) => bare(stop.clone()),
    }
}
