//! Prints a comparison's verdicts, and writes them to the files that were named.

use std::path::{Path, PathBuf};

use super::console::{fail, print, tell};
use crate::{
    compare::Comparison,
    engine::{Exit, UsageError},
    files::{Output, read_text},
    record,
    report::verdicts::{self, Format},
};

/// The files for the verdicts, which have been seen to take them.
pub(super) struct VerdictFiles(Vec<(Format, Output)>);

impl VerdictFiles {
    /// `places` are where the records are read from, and `inputs` their files.
    pub fn probe(paths: &[PathBuf], places: &[&Path], inputs: &[PathBuf]) -> Result<Self, UsageError> {
        let probe = |path: &PathBuf| {
            let refuse = |why: &str| UsageError(format!("cannot write the verdicts in {}: {why}", path.display()));
            let format = Format::of(path).ok_or_else(|| refuse("name a file that ends in .md, .xml or .json"))?;
            format.require()?;
            let output = Output::probe(path, inputs)?;
            if record::would_read(places, path) {
                return Err(refuse("the next comparison would take it for a record of that folder"));
            }
            let old =
                read_text(path, 256 << 20).ok().and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
            if old.is_some_and(|old| old.get("passed").and(old.get("chips")).is_none()) {
                return Err(refuse("that file holds other JSON, which would be lost"));
            }
            Ok((format, output))
        };
        paths.iter().map(probe).collect::<Result<_, _>>().map(Self)
    }

    fn write(&self, comparison: &Comparison) -> Exit {
        let write = |(format, output): &(Format, Output)| {
            output.write(|file| format.write(comparison, file)).map_err(UsageError::from)
        };
        self.0.iter().map(|it| write(it).map_or_else(fail, |()| Exit::Fine)).fold(Exit::Fine, Exit::min)
    }

    /// Prints the verdicts and writes them. `lead` comes before them on stdout.
    pub fn announce(&self, comparison: &Comparison, lead: &str) -> Exit {
        let exit = self.write(comparison).min(print(&format!("{lead}{}", verdicts::terminal(comparison))));
        comparison.gaps().for_each(|gap| tell(format_args!("error: {}", gap.replace(char::is_control, " "))));
        exit.min(Exit::of_verdicts(comparison))
    }
}
