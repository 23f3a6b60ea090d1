//! `init`: a first manifest, beside its shader. It is tried on the CPU, and mended as far as trying can tell.

mod trial;

use std::{
    fs::File,
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use trial::{Outcome, Trials};

use super::{Exit, Usage, tell};
use crate::custom::{Guess, Starter, read_source};

/// No further value is tried after this long.
const MOST_MENDING: Duration = Duration::from_secs(30);
/// The size grows while one execution can be expected to take less than this on the CPU.
const LONGEST_SECONDS: f64 = 0.1;
/// A kernel that changes this part of its outputs is taken to do its work.
const ENOUGH_CHANGED: f64 = 0.5;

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

/// The manifest's text, and any trouble with it: the exit status, and what to say.
fn tried(starter: &Starter, path: &Path) -> Result<(String, Option<(Exit, String)>), Usage> {
    let (trials, first) = (Trials::new(path)?, Guess { n: starter.sizes().first().copied(), ..Guess::default() });
    let (text, alternatives) = starter.write(&first);
    let (guess, outcome) = match trials.run(&text) {
        // A guess can be one that the shader forbids, as with a `const_assert` on an override.
        Err(Usage(why)) => return Ok((text, Some((Exit::Usage, format!("the shader refuses it: {why}"))))),
        Ok(Outcome::Untried(why)) => {
            return Ok((text, Some((Exit::Fine, format!("it could not be tried here, so n is small: {why}")))));
        }
        Ok(outcome) => mend(&trials, starter, first, outcome),
    };
    let mut names: Vec<_> = alternatives.into_iter().map(|(name, _)| format!("`{name}`")).collect();
    names.dedup();
    let fill_in =
        format!("Fill in the grid and the lengths{}", names.iter().map(|name| format!(", {name}")).collect::<String>());
    Ok(match outcome {
        Outcome::Worked { seconds, .. } if seconds > 10.0 * LONGEST_SECONDS => (
            starter.write(&guess).0,
            Some((Exit::Fine, format!("one execution takes {seconds:.0} s on the CPU. {fill_in}"))),
        ),
        Outcome::Worked { seconds, .. } => (starter.write(&grow(&trials, starter, guess, seconds)).0, None),
        Outcome::Failed(why) | Outcome::Untried(why) => {
            (text, Some((Exit::Fine, format!("no guess made it work: {why}. {fill_in}"))))
        }
    })
}

pub(super) fn write(shader: &Path) -> Result<Exit, Usage> {
    let (starter, path) = (Starter::new(&read_source(shader)?)?, shader.with_extension("toml"));
    if path.exists() {
        return Err(Usage(format!("{} exists: move it away first", path.display())));
    }
    let (text, trouble) = tried(&starter, &path)?;
    let unwritable = |error| Usage(format!("cannot write {}: {error}", path.display()));
    if let Err(error) = File::create_new(&path).map_err(unwritable)?.write_all(text.as_bytes()) {
        std::fs::remove_file(&path).ok();
        return Err(unwritable(error));
    }
    match &trouble {
        Some((_, trouble)) => tell(format_args!("warning: wrote {}, but {trouble}", path.display())),
        None => tell(format_args!(
            "Wrote {}, and saw the kernel work with it. Its sizes and values are guesses: read it, and then give it to `crossflop run`.",
            path.display()
        )),
    }
    Ok(trouble.map_or(Exit::Fine, |(exit, _)| exit))
}
