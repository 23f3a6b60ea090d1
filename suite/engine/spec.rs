//! What a caller asks of a run.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};

use super::{Criteria, Interrupt, Rule};
use crate::{
    benchmark::{Benchmark, Variant},
    compare::Rules,
    record::{Mode, Tier},
};

/// No flag raises the number of samples past this.
const MOST_SAMPLES: usize = 100_000;

/// What to measure, where and how. Each field means what the flag of `crossflop run` with its name does.
///
/// Start from [`RunSpec::new`], set the fields that you need, and give it to [`run`](crate::run).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunSpec {
    /// Benchmarks and groups of the catalog, and paths of manifests. With none, the whole catalog runs.
    pub benchmarks: Vec<String>,
    /// Devices such as `cuda:0`, APIs such as `cuda`, or `all`. With none, every real GPU and the CPU are measured.
    pub devices: Vec<String>,
    /// Axes and their values, such as `n=2^16..2^28:x4` or `type=f32,f64`.
    pub axes: Vec<String>,
    /// The tiers to run, or none for all.
    pub tiers: Vec<Tier>,
    /// The variants to run, or none for all.
    pub variants: Vec<String>,
    /// How executions are timed. With none, they are timed cold.
    pub modes: Vec<Mode>,
    /// Takes fewer samples of smaller cases, and leaves energy out.
    pub quick: bool,
    /// The seed of the catalog's inputs. With none, each run has a new one.
    pub seed: Option<u32>,
    /// Searches for each variant's best constants, or uses those that an earlier search found.
    pub tune: bool,
    /// When sampling stops.
    pub sampling: SamplingSpec,
    /// How long one call to a driver may last in a child process. With none, it is two minutes.
    pub watchdog: Option<Duration>,
    /// Where the record is saved as it grows: `.json` files, or folders that end in `/`. With none, it is not saved.
    pub outputs: Vec<PathBuf>,
    /// A folder in which to write every buffer of a manifest as `.npy`.
    pub save: Option<PathBuf>,
    /// A record or a folder of records that no row may be slower than.
    pub baseline: Option<PathBuf>,
    /// A manifest or a git revision that no manifest may be slower than.
    pub against: Option<String>,
    pub(crate) rules: Rules,
    pub(crate) is_profiled: bool,
    /// Executes each case once for an outside profiler, and times nothing.
    pub(crate) is_once: bool,
    /// Benchmarks with the caller's functions. Those cannot cross to a child, so they are measured in this process.
    pub(crate) added: Vec<Benchmark>,
    /// The caller's functions, which are further variants of each benchmark. They too run in this process.
    pub(crate) functions: Vec<Variant>,
    pub(crate) interrupt: Interrupt,
}

/// What the Python module adds to a spec, and a program in Rust has no use for.
#[derive(Default)]
pub struct Additions {
    pub benchmarks: Vec<Benchmark>,
    pub functions: Vec<Variant>,
    pub interrupt: Interrupt,
}

impl Additions {
    pub fn to(self, spec: RunSpec) -> RunSpec {
        RunSpec { added: self.benchmarks, functions: self.functions, interrupt: self.interrupt, ..spec }
    }
}

impl RunSpec {
    /// A run of these benchmarks, groups or manifests, with every default.
    pub fn new(benchmarks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { benchmarks: benchmarks.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// When sampling stops. A field that is `None` has its default, which depends on [`RunSpec::quick`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SamplingSpec {
    /// The rule that decides when there are enough samples.
    pub stop: Rule,
    /// The fewest samples, even past the time-out. It is from 1 to 100,000.
    pub min_samples: Option<usize>,
    /// The least time to sample for.
    pub min_time: Option<Duration>,
    /// The spread that is good enough, as a fraction of the median.
    pub max_noise: Option<f64>,
    /// Sampling stops after this long, whatever the rule says.
    pub timeout: Option<Duration>,
}

impl SamplingSpec {
    pub(super) fn criteria(&self, is_quick: bool) -> Result<Criteria> {
        let usual = if is_quick { Criteria::QUICK } else { Criteria::FULL };
        let timeout = self.timeout.unwrap_or(usual.timeout.saturating_add(self.min_time.unwrap_or_default()));
        let least_time = self.min_time.unwrap_or(usual.least_time.min(timeout));
        let least_samples = self.min_samples.unwrap_or(usual.least_samples);
        let noise = self.max_noise.unwrap_or(usual.noise);
        ensure!(least_time <= timeout, "--min-time is longer than --timeout");
        ensure!((1..=MOST_SAMPLES).contains(&least_samples), "--min-samples is from 1 to {MOST_SAMPLES}");
        ensure!(noise > 0.0 && noise <= 1.0, "--max-noise is above 0, and at most the median itself");
        let asks_for_more = self.min_samples.is_some() || self.min_time.is_some() || self.timeout.is_some();
        let most_samples = if asks_for_more { MOST_SAMPLES } else { usual.most_samples };
        Ok(Criteria { rule: self.stop, least_samples, least_time, noise, timeout, most_samples })
    }
}
