//! Tries a guessed manifest, and mends it as far as trying can tell.

use std::{
    fs::File,
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use crossflop_backends::{Error, Result};

use super::{template::Starter, values::Guess};
use crate::{
    benchmark::Benchmark,
    manifest::{Bundle, Custom, benchmark::from_bundle, files::read_source, posed::Posed, reference::Hooks},
    record::Row,
};

/// No further value is tried after this long.
const MOST_MENDING: Duration = Duration::from_secs(30);
/// The size grows while one execution can be expected to take less than this on the CPU.
const LONGEST_SECONDS: f64 = 0.1;
/// A kernel that changes this part of its outputs is taken to do its work.
const ENOUGH_CHANGED: f64 = 0.5;

/// Measures a benchmark's first case, and gives its row and the contents of its compared outputs. It fails as
/// unsupported if no device here takes the shader.
type Measure<'a> = &'a dyn Fn(Benchmark) -> Result<(Row, Vec<Vec<u8>>)>;

/// Why a manifest that was written may not measure anything.
pub struct Trouble {
    pub text: String,
    /// Whether the shader refuses the manifest outright.
    pub is_refused: bool,
}

enum Outcome {
    /// `changed` is the largest part of any output that the kernel changed into numbers.
    Worked {
        seconds: f64,
        changed: f64,
    },
    Failed(String),
    /// No device here takes the shader.
    Untried(String),
}

impl Outcome {
    fn changed(&self) -> f64 {
        if let Self::Worked { changed, .. } = self { *changed } else { 0.0 }
    }
}

struct Trials<'a> {
    /// Where the manifest will be.
    path: &'a Path,
    measure: Measure<'a>,
}

impl Trials<'_> {
    /// An error is a mistake in the manifest.
    fn run(&self, text: &str) -> Result<Outcome> {
        let bundle = Bundle::new(&self.path.to_string_lossy(), text);
        let (row, outputs) = match (self.measure)(from_bundle(bundle.clone(), Hooks::default())?) {
            Err(Error::Unsupported(why)) => return Ok(Outcome::Untried(why)),
            measured => measured?,
        };
        let Some(time) = row.time else { return Ok(Outcome::Failed(row.reason.unwrap_or_default())) };
        let (posed, mut changed) = (Posed::new(&Custom::load(bundle, Hooks::default())?, &row.params, 0)?, 0.0_f64);
        for (&at, after) in posed.compared.iter().zip(&outputs) {
            let shape = &posed.buffers[at].shape;
            changed = changed.max(shape.changes(&posed.initial(at)?, after).to_numbers as f64 / shape.numbers() as f64);
        }
        Ok(Outcome::Worked { seconds: time.median, changed })
    }
}

/// Changes one value at a time, and keeps each change that makes the kernel do clearly more.
fn mend(trials: &Trials, starter: &Starter, mut guess: Guess, mut outcome: Outcome) -> (Guess, Outcome) {
    let (begun, alternatives) = (Instant::now(), starter.write(&guess).1);
    let changed = |guess: &Guess, changes: &[&(String, String)]| {
        let mut guess = guess.clone();
        guess.changed.extend(changes.iter().map(|&change| change.clone()));
        guess
    };
    // Two bounds that are both too small show nothing when only one is raised, so they are also raised together.
    let sizes: Vec<_> = alternatives.iter().filter(|(_, value)| value.starts_with("\"n")).collect();
    let singles = alternatives.iter().map(|change| vec![change]);
    for changes in singles.chain((sizes.len() > 1).then_some(sizes)) {
        if outcome.changed() >= ENOUGH_CHANGED || begun.elapsed() > MOST_MENDING {
            break;
        }
        let other = changed(&guess, &changes);
        if let Ok(result) = trials.run(&starter.write(&other).0)
            && result.changed() > 2.0 * outcome.changed()
        {
            (guess, outcome) = (other, result);
        }
    }
    (guess, outcome)
}

/// The largest size that still works, and is quick. Each step is taken to cost at least as much more as the last did.
fn grow(trials: &Trials, starter: &Starter, mut guess: Guess, mut seconds: f64) -> Guess {
    let mut growth = 2.0;
    for n in starter.sizes().into_iter().skip(1) {
        let larger = Guess { n: Some(n), ..guess.clone() };
        match (seconds * growth < LONGEST_SECONDS).then(|| trials.run(&starter.write(&larger).0)) {
            Some(Ok(Outcome::Worked { seconds: longer, .. })) => {
                (guess, growth, seconds) = (larger, (longer / seconds).clamp(2.0, 16.0), longer);
            }
            _ => break,
        }
    }
    guess
}

/// The manifest's text, and any trouble with it.
fn tried(starter: &Starter, trials: &Trials) -> (String, Option<Trouble>) {
    let first = Guess { n: starter.sizes().first().copied(), ..Guess::default() };
    let doubt = |text| Some(Trouble { text, is_refused: false });
    let (text, alternatives) = starter.write(&first);
    let (guess, outcome) = match trials.run(&text) {
        // A guess can be one that the shader forbids, as with a `const_assert` on an override.
        Err(why) => return (text, Some(Trouble { text: format!("the shader refuses it: {why}"), is_refused: true })),
        Ok(Outcome::Untried(why)) => {
            return (text, doubt(format!("it could not be tried here, so n is small: {why}")));
        }
        Ok(outcome) => mend(trials, starter, first, outcome),
    };
    let mut names: Vec<_> = alternatives.into_iter().map(|(name, _)| format!("`{name}`")).collect();
    names.dedup();
    let fill_in =
        format!("Fill in the grid and the lengths{}", names.iter().map(|name| format!(", {name}")).collect::<String>());
    match outcome {
        Outcome::Worked { seconds, .. } if seconds > 10.0 * LONGEST_SECONDS => {
            (starter.write(&guess).0, doubt(format!("one execution takes {seconds:.0} s on the CPU. {fill_in}")))
        }
        Outcome::Worked { seconds, .. } => (starter.write(&grow(trials, starter, guess, seconds)).0, None),
        Outcome::Failed(why) | Outcome::Untried(why) => {
            (text, doubt(format!("no guess made it work: {why}. {fill_in}")))
        }
    }
}

/// Writes a manifest for the shader at `path`, which must not exist.
pub fn write_starter(shader: &Path, path: &Path, measure: Measure) -> Result<Option<Trouble>> {
    let starter = Starter::new(&read_source(shader)?)?;
    if path.exists() {
        return Err(Error::Invalid(format!("{} exists: move it away first", path.display())));
    }
    let (text, trouble) = tried(&starter, &Trials { path, measure });
    let unwritable = |error| Error::Invalid(format!("cannot write {}: {error}", path.display()));
    if let Err(error) = File::create_new(path).map_err(unwritable)?.write_all(text.as_bytes()) {
        std::fs::remove_file(path).ok();
        return Err(unwritable(error));
    }
    Ok(trouble)
}
