//! `init`: tries a shader's guessed manifest, and improves it as far as trying can tell.

use std::{
    fs::File,
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use crossflop_backends::{Error, MOST_SOURCE_BYTES, Result, Shader};
use itertools::Itertools;

use super::{
    benchmark::benchmark,
    hooks::Hooks,
    instance::Instance,
    loaded::LoadedManifest,
    template::{Guess, Template},
};
use crate::{
    benchmark::{Benchmark, Definition},
    files::read_text,
    record::Row,
};

const SEARCH_TIME: Duration = Duration::from_secs(30);
/// The size grows while one execution can be expected to take less than this on the CPU.
const LONGEST_SECONDS: f64 = 0.1;
/// A kernel that changes this part of its outputs is taken to do its work.
const ENOUGH_CHANGED: f64 = 0.5;

/// Measures a benchmark's first case, and gives its row and the contents of its compared outputs. The error is
/// `Unsupported` if no device here takes the shader.
type Measure<'a> = &'a dyn Fn(Benchmark) -> Result<(Row, Vec<Vec<u8>>)>;

struct Trial {
    /// The time of one execution, or why the row has no figure.
    seconds: Result<f64, String>,
    /// The largest part of any output that the kernel changed into numbers.
    changed: f64,
}

struct Search<'a> {
    template: Template,
    path: &'a Path,
    measure: Measure<'a>,
}

impl Search<'_> {
    /// Measures the manifest for a guess. Any error but `Unsupported` is a mistake in that manifest.
    fn trial(&self, guess: &Guess) -> Result<Trial> {
        let files = Definition::new(self.path, &self.template.write(guess).0);
        let manifest = LoadedManifest::new(files, Hooks::default())?;
        let (row, outputs) = (self.measure)(benchmark(manifest.clone()))?;
        let seconds = row.time.map(|time| time.median).ok_or(row.reason.unwrap_or_default());
        let outputs = if seconds.is_ok() { outputs } else { Vec::new() };
        let (instance, mut changed) = (Instance::new(&manifest, &row.params, &row.variant)?, 0.0_f64);
        for (buffer, after) in instance.buffers.iter().filter(|buffer| buffer.is_compared()).zip(&outputs) {
            let count = buffer.shape.changes(&instance.initial(buffer)?, after).unwrap_or(0);
            changed = changed.max(count as f64 / buffer.shape.numbers() as f64);
        }
        Ok(Trial { seconds, changed })
    }

    /// Changes one value at a time, and keeps each change that makes the kernel do clearly more.
    fn improve_values(&self, mut guess: Guess, mut best: Trial) -> (Guess, Trial) {
        let (begun, alternatives) = (Instant::now(), self.template.write(&guess).1);
        // Two bounds that are both too small show nothing when only one is raised, so they are also raised together.
        let sizes: Vec<_> = alternatives.iter().filter(|(_, value)| value.starts_with("\"n")).cloned().collect();
        for changes in alternatives.chunks(1).chain((sizes.len() > 1).then_some(&sizes[..])) {
            if best.changed >= ENOUGH_CHANGED || begun.elapsed() > SEARCH_TIME {
                break;
            }
            let mut other = guess.clone();
            other.changed.extend(changes.iter().cloned());
            if let Some(trial) = self.trial(&other).ok().filter(|trial| trial.changed > 2.0 * best.changed) {
                (guess, best) = (other, trial);
            }
        }
        (guess, best)
    }

    /// Finds the largest size that works and is quick. Each step up is taken to slow the kernel as the last did.
    fn raise_size(&self, mut guess: Guess, mut seconds: f64) -> Guess {
        let mut growth = 2.0;
        for &n in self.template.sizes.iter().skip(1) {
            let larger = Guess { n: Some(n), ..guess.clone() };
            let trial = (seconds * growth < LONGEST_SECONDS).then(|| self.trial(&larger));
            let Some(Ok(Trial { seconds: Ok(longer), .. })) = trial else { break };
            (guess, growth, seconds) = (larger, (longer / seconds).clamp(2.0, 16.0), longer);
        }
        guess
    }

    fn run(&self) -> (Guess, Option<Error>) {
        let first = Guess { n: self.template.sizes.first().copied(), ..Guess::default() };
        let doubt = |text| Some(Error::Failed(text));
        let (guess, trial) = match self.trial(&first) {
            Err(Error::Unsupported(why)) => {
                return (first, doubt(format!("it could not be tried here, so n is small: {why}")));
            }
            // A guess can be one that the shader forbids, as with a `const_assert` on an override.
            Err(why) => return (first, Some(Error::Invalid(format!("the shader refuses it: {why}")))),
            Ok(trial) => self.improve_values(first.clone(), trial),
        };
        let mut names = self.template.write(&first).1.into_iter().map(|(name, _)| format!(", `{name}`")).dedup();
        let advice = format!("Fill in the grid and the lengths{}", names.join(""));
        match trial.seconds {
            Ok(seconds) if seconds > 10.0 * LONGEST_SECONDS => {
                (guess, doubt(format!("one execution takes {seconds:.0} s on the CPU. {advice}")))
            }
            Ok(seconds) => (self.raise_size(guess, seconds), None),
            Err(why) => (first, doubt(format!("no guess made it work: {why}. {advice}"))),
        }
    }
}

/// Writes a first manifest for a shader. `path` is where the manifest goes, and must not exist.
/// Gives the reason, if any, why that manifest may not measure anything: `Invalid` if the shader refuses it outright.
pub fn write_starter(shader: &Path, path: &Path, measure: Measure) -> Result<Option<Error>> {
    let text = read_text(shader, MOST_SOURCE_BYTES).map_err(Error::Invalid)?;
    let search = Search { template: Template::new(Shader::new(shader.to_string_lossy(), text))?, path, measure };
    if path.exists() {
        return Err(Error::Invalid(format!("{} exists: move it away first", path.display())));
    }
    let (guess, trouble) = search.run();
    let unwritable = |error| Error::Invalid(format!("cannot write {}: {error}", path.display()));
    let (text, _) = search.template.write(&guess);
    let written = File::create_new(path).map_err(unwritable)?.write_all(text.as_bytes());
    if written.is_err() {
        std::fs::remove_file(path).ok();
    }
    written.map(|()| trouble).map_err(unwritable)
}
