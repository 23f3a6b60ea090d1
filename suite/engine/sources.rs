//! Finds benchmarks by name or by file. This is the only part of the engine that knows where they come from.

use std::{borrow::Cow, path::Path};

use anyhow::{Result, bail, ensure};
use crossflop_backends::Error;

use super::{Job, RunSpec};
use crate::{
    benchmark::{Benchmark, Problem, Variant, unknown},
    files::{UsageError, has_extension},
    manifest,
};
pub use crate::{
    catalog::{GOALS, benchmarks as catalog, highlights, transfer_sweep},
    manifest::{Bench, load, load_copy, write_starter},
};

impl RunSpec {
    /// Adds a manifest that has Rust functions. The whole run then stays in this process, with no watchdog.
    pub fn add(&mut self, bench: Bench) -> Result<(), UsageError> {
        self.added.push(bench.load().map_err(|error| UsageError(error.to_string()))?);
        Ok(())
    }
}

pub(super) fn is_file(name: &str) -> bool {
    has_extension(name, "toml")
}

fn named(catalog: &[Benchmark], name: &str) -> Result<Vec<Benchmark>> {
    if is_file(name) {
        return Ok(vec![load(Path::new(name))?]);
    }
    let is_shader = has_extension(name, "wgsl");
    ensure!(!is_shader, "a shader runs by way of a manifest, which `crossflop init` writes for {name}");
    let group = |benchmark: &Benchmark| benchmark.group.map(|group| group.name());
    let is_named = |it: &&Benchmark| group(it).into_iter().chain([&*it.name]).any(|it| it.eq_ignore_ascii_case(name));
    let found: Vec<_> = catalog.iter().filter(is_named).cloned().collect();
    let known = catalog.iter().map(|it| &*it.name).chain(catalog.iter().filter_map(group));
    ensure!(!found.is_empty(), unknown("benchmark or group", name, known));
    Ok(found)
}

/// The benchmarks of a run, each once and in the order in which they were named. With no name it is the whole catalog.
pub(super) fn of_run(catalog: &[Benchmark], spec: &RunSpec) -> Result<Vec<Benchmark>> {
    let listed = spec.benchmarks.iter().map(|name| named(catalog, name)).collect::<Result<Vec<_>>>()?;
    let mut all: Vec<Benchmark> = Vec::new();
    for (at, benchmark) in spec.added.iter().cloned().chain(listed.into_iter().flatten()).enumerate() {
        match all.iter().find(|other| other.name == benchmark.name) {
            // Two added benchmarks with one text can still differ in their functions.
            Some(other) if other.definition == benchmark.definition && at >= spec.added.len() => {}
            Some(other) => bail!("two benchmarks are named {}: give a manifest another `name`", other.name),
            None => all.push(benchmark),
        }
    }
    ensure!(!all.is_empty() || spec.functions.is_empty(), "name the benchmark that the functions are variants of");
    if all.is_empty() {
        return Ok(catalog.into());
    }
    all.into_iter().map(|benchmark| with_functions(benchmark, &spec.functions)).collect()
}

fn with_functions(mut benchmark: Benchmark, functions: &[Variant]) -> Result<Benchmark> {
    for function in functions {
        let name = &benchmark.name;
        let why = match benchmark.definition {
            Some(_) => "a manifest's inputs are the same in every call. `bench` takes a problem of your own",
            None => "one could skip the work that it counts. `crossflop list` shows which benchmarks take one",
        };
        ensure!(benchmark.takes_functions, "{name} takes no function as a variant, since {why}");
        let is_taken = benchmark.variants.iter().any(|it| it.name.eq_ignore_ascii_case(&function.name));
        ensure!(!is_taken, "{name} already has a variant `{}`: give the function another name", function.name);
        benchmark.variants.push(function.clone());
    }
    Ok(benchmark)
}

/// A job's benchmark. One that this process does not know is made from the job's own snapshot of its files.
pub(super) fn of_job<'a>(known: &'a [Benchmark], job: &Job) -> Result<Cow<'a, Benchmark>, Error> {
    match (known.iter().find(|it| it.name == job.benchmark && it.definition == job.definition), &job.definition) {
        (Some(benchmark), _) => Ok(Cow::Borrowed(benchmark)),
        (None, Some(definition)) => manifest::restore(definition).map(Cow::Owned),
        (None, None) => Err(Error::Failed(format!("there is no benchmark for {job}"))),
    }
}

pub(super) fn problem(known: &[Benchmark], job: &Job) -> Result<Problem, Error> {
    let benchmark = of_job(known, job)?;
    benchmark.problem(&benchmark.case(&job.params, job.seed)?, &job.variant)
}
