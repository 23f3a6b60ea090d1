//! One job on its way from set-up to its last check.

use std::{
    thread,
    time::{Duration, Instant},
};

use crossflop_backends::{Activity, Error, Run, Sensors};

use super::{
    calls::{Calls, MOST_EXPIRIES},
    energy,
    loaded_case::LoadedCase,
    samples::{Sample, SampleFilter},
    session::{Session, batch_size},
    telemetry::Waits,
    warming,
};
use crate::{
    benchmark::{Benchmark, Stop, Timed},
    engine::{Interrupt, stopping::Ending},
    record::{Clock, Energy, Mode, Profile, Telemetry},
    statistics,
};

/// A sample that does not count is taken again, this many times at most.
const RETAKES: usize = 8;

pub(super) struct Measurement {
    pub case: LoadedCase,
    /// Only a variant that is a function has this.
    pub calls: Option<Calls>,
    interrupt: Interrupt,
    /// The flushes and the executions of one sample.
    pub run: Run,
    pub samples: Vec<Sample>,
    /// Which samples count. The warm-up decides this at first, and then the samples do.
    pub filter: SampleFilter,
    pub ending: Ending,
    pub telemetry: Option<Telemetry>,
    pub profile: Option<Profile>,
    /// The evidence, in words, that something else used the GPU.
    pub other_users: Option<String>,
    /// The share of their time that a CPU's threads waited for a processor.
    pub waited: Option<f64>,
    waits_before: Option<Waits>,
    ecc_before: Option<[u64; 2]>,
}

impl Measurement {
    pub fn new(case: LoadedCase, interrupt: Interrupt) -> Self {
        Self {
            run: Run::timed((case.job.mode == Mode::Cold).into(), 1),
            case,
            calls: None,
            interrupt,
            samples: Vec::new(),
            filter: SampleFilter { clock: Clock::Host, keeps_throttled: true },
            ending: Ending::Caller,
            telemetry: None,
            profile: None,
            other_users: None,
            waited: None,
            waits_before: None,
            ecc_before: None,
        }
    }

    pub fn load(&mut self, benchmark: &Benchmark) -> Result<(), Error> {
        self.case.allocate(benchmark)?;
        let function = benchmark.variant(&self.case.job.variant)?.function.as_ref();
        let (calls, steps) = function.map(|it| Calls::new(it, benchmark, &mut self.case)).transpose()?.unzip();
        self.calls = calls;
        self.case.load(benchmark, steps.unwrap_or_default())
    }

    /// The clock's resolution, in seconds for one execution. 0 if it is not known.
    pub fn tick(&self) -> f64 {
        let timer = self.case.session.timer.filter(|timer| timer.clock == self.filter.clock);
        timer.map_or(0.0, |timer| timer.resolution / f64::from(self.run.executions))
    }

    /// The seconds of one execution, in each sample that counts.
    pub fn times(&self) -> Vec<f64> {
        let runs = self.samples.iter().filter_map(|sample| self.filter.seconds(sample));
        runs.map(|seconds| seconds / f64::from(self.run.executions)).collect()
    }

    /// One timed and checked run, on the inputs that are in place.
    fn execute(&mut self) -> Result<Sample, Stop> {
        if self.interrupt.is_raised() {
            return Err(Error::Failed(Interrupt::REASON.into()).into());
        }
        match &mut self.calls {
            Some(calls) => calls.call(&mut self.case, self.run),
            None => self.case.checked(self.run.executions, |session| session.execute(self.run)),
        }
    }

    fn take(&mut self) -> Result<Sample, Stop> {
        self.calls.iter_mut().try_for_each(|calls| calls.renew_inputs(&mut self.case))?;
        self.case.session.wake(self.run)?;
        let sample = self.execute()?;
        if self.case.problem.draws_most_power
            && self.case.job.mode != Mode::Batch
            && self.case.session.device.kind.is_gpu()
        {
            thread::sleep(warming::rest(sample.time(Clock::Device)));
        }
        Ok(sample)
    }

    /// Lets a library find its fastest kernel, checks the first execution, and runs until the times have settled. A
    /// batch grows meanwhile.
    pub fn warm_up(&mut self) -> Result<(), Stop> {
        if let Some(monitor) = &self.case.session.monitor {
            (self.ecc_before, self.other_users) = (monitor.sensors.ecc_errors(), monitor.other_users());
        }
        // The search needs the real inputs and the flush, and the outputs that it leaves are poisoned below.
        self.case.session.load_flush(self.run.flushes)?;
        self.case.session.backend.call().search(self.run)?;
        self.execute()?;
        self.case.session.wake(self.run)?;
        let (begun, mut samples, mut times, mut fastest) = (Instant::now(), Vec::new(), Vec::new(), Duration::MAX);
        let is_gpu = self.case.session.device.kind.is_gpu();
        let limits = warming::limits(self.case.job.has_short_warm_up, is_gpu);
        // It takes so many calls to learn whether a function lets the device be held.
        let least = if self.calls.is_some() { MOST_EXPIRIES } else { 0 };
        while times.len() < least || !warming::is_warm(limits, &times, begun.elapsed()) {
            let sample = self.take()?;
            times.push(sample.time(Clock::Device) / self.run.executions);
            samples.push(sample);
            if self.case.job.mode == Mode::Batch {
                // The fastest run sets the size, so that one delay on the host cannot.
                fastest = fastest.min(sample.timing.host / self.run.executions);
                self.run.executions = batch_size(fastest, self.case.session.steps.len());
            }
        }
        self.filter = SampleFilter::of(&samples);
        self.waits_before = if is_gpu { None } else { Waits::now() };
        Ok(())
    }

    /// The time of one execution, for a caller with a stopping rule of its own.
    pub fn sample(&mut self) -> Result<Duration, Stop> {
        let mut last = Duration::ZERO;
        for _ in 0..RETAKES {
            let sample = self.take()?;
            self.samples.push(sample);
            last = sample.time(self.filter.clock) / self.run.executions;
            if self.filter.seconds(&sample).is_some() {
                return Ok(last);
            }
        }
        self.filter = SampleFilter::of(&self.samples);
        Ok(last)
    }

    pub fn sample_enough(&mut self) -> Result<(), Stop> {
        let criteria = self.case.job.criteria;
        let begun = Instant::now();
        let mut judged = 0;
        loop {
            let sample = self.take()?;
            self.samples.push(sample);
            // Judging sorts the samples, so a long series is judged only as it grows by a 32nd.
            let taken = self.samples.len();
            let is_due = taken == criteria.most_samples || begun.elapsed() >= criteria.timeout;
            if taken < criteria.least_samples || taken <= judged + judged / 32 && !is_due {
                continue;
            }
            (judged, self.filter) = (taken, SampleFilter::of(&self.samples));
            let times = self.times();
            let is_hopeless = times.is_empty() && taken >= criteria.most_samples;
            let verdict = criteria.verdict(&times, self.tick(), begun.elapsed());
            if let Some(ending) = verdict.or(is_hopeless.then_some(Ending::Limit)) {
                self.ending = ending;
                return Ok(());
            }
        }
    }

    /// Measures energy under back-to-back executions. Between cold samples the GPU idles and flushes, which is not the
    /// kernel's energy.
    fn energy(&mut self, sensors: &dyn Sensors) -> Result<Option<Energy>, Stop> {
        let (case, executions) = (&mut self.case, self.run.executions);
        let is_wanted = case.job.is_metered && case.problem.repeats_alike && case.problem.timed == Timed::Execution;
        let each = self.samples.iter().map(|it| it.timing.host.saturating_sub(it.timing.held) / executions).min();
        let Some(each) = each.filter(|_| is_wanted) else { return Ok(None) };
        let work = case.problem.work.first().map(|work| work.amount());
        let batch = batch_size(each, case.session.steps.len());
        let run = Run { hold: false, timestamps: false, ..Run::timed(0, batch) };
        let measured = energy::measure(sensors, || case.session.backend.call().run(run).map(|_| batch))?;
        // The card is at its hottest now, which is when a weak one errs.
        case.checked(1, |session| session.execute(Run::timed(0, 1)))?;
        Ok(measured.map(|(joules, watts)| Energy { joules, watts, work_per_joule: work.map(|work| work / joules) }))
    }

    /// Looks for stray writes once more, and reads the sensors.
    pub fn conclude(&mut self) -> Result<(), Stop> {
        self.waited = match self.calls {
            // Between a function's calls, the threads of its array library spin and compete with those of the check.
            Some(_) => statistics::median(
                self.samples.iter().filter_map(|it| Some(it.timing.waited?.div_duration_f64(it.timing.host))),
            ),
            None => self.waits_before.take().and_then(|before| Waits::now()?.since(&before)),
        };
        if self.samples.is_empty() {
            let only = self.take()?;
            self.samples.push(only);
        }
        self.case.check_for_stray_writes()?;
        if self.ending == Ending::Caller {
            self.filter = SampleFilter::of(&self.samples);
        }
        let Some(monitor) = self.case.session.monitor.clone() else { return Ok(()) };
        self.other_users = self.other_users.take().or_else(|| monitor.other_users());
        let telemetry = self.telemetry.insert(monitor.read(&self.samples, self.ecc_before));
        if let Some(errors) = telemetry.ecc_errors.filter(|errors| errors.uncorrected > 0) {
            let why = format!("the GPU's memory had uncorrected ECC errors: {}", errors.uncorrected);
            return Err(Error::Lost(why).into());
        }
        let energy = self.energy(&*monitor.sensors)?;
        self.telemetry = self.telemetry.map(|it| Telemetry { energy, watts: energy.map(|energy| energy.watts), ..it });
        Ok(())
    }

    /// Profiles the case once its timing is over, in passes of its own, and checks what those leave.
    pub fn take_profile(&mut self) -> Result<(), Stop> {
        const TRACES: usize = 7;
        let (run, flushes) = (self.run, self.run.flushes);
        let ready = |session: &mut Session| session.wake(run).and_then(|()| session.load_flush(flushes));
        let trace = |session: &mut Session| ready(session).and_then(|()| session.backend.call().trace(flushes));
        let mut traces: Vec<_> = self.case.checked(1, |session| (0..TRACES).map(|_| trace(session)).collect())?;
        // The trace that is kept is the one whose steps took the median time.
        let seconds = |steps: &Vec<Activity>| steps.iter().map(|step| step.seconds).sum::<f64>();
        traces.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        let mut steps = traces.swap_remove(TRACES / 2);

        let kernels: Vec<_> = steps.iter_mut().filter(|step| step.resources.is_some()).collect();
        let counted = match kernels.len() {
            0 => Err(Error::Unsupported("only kernels have them".into()).into()),
            count => {
                self.case.checked(1, |on| ready(on).and_then(|()| on.backend.call().read_counters(flushes, count)))
            }
        };
        let no_counters = match counted {
            Ok(counters) => {
                kernels.into_iter().zip(counters).for_each(|(kernel, counters)| kernel.counters = Some(counters));
                None
            }
            Err(Stop::Device(Error::Unsupported(why))) => Some(why),
            Err(stop) => return Err(stop),
        };
        self.profile = Some(Profile { steps: steps.into_iter().map(Into::into).collect(), no_counters });
        Ok(())
    }

    /// Executes the plan once on each other set of inputs that the case has, untimed. The timed inputs are then gone.
    pub fn check_other_inputs(&mut self) -> Result<(), Stop> {
        let run = Run { restore: true, ..Run::once() };
        while self.case.change_inputs()? {
            let checked = match self.calls {
                Some(_) => self.execute().map(drop),
                None => self.case.checked(1, |session| session.backend.call().run(run)).map(drop),
            };
            checked.map_err(|stop| match stop {
                Stop::Wrong(why) => Stop::Wrong(format!("after its inputs changed: {why}")),
                other => other,
            })?;
        }
        Ok(())
    }
}
