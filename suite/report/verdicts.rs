//! A comparison's verdicts: printed in a terminal, or saved in a file.

use std::{io, path::Path};

use super::{
    Unavailable, export,
    format::require,
    terminal::columns,
    words::verdicts::{HEADINGS, NUMBERS, cells, listed, remarks, summary, tally, title},
};
use crate::{
    compare::{Comparison, Verdict},
    files::has_extension,
};

/// A record may come from anywhere, and its text must not steer the terminal.
fn harmless(text: String) -> String {
    text.replace(char::is_control, " ")
}

/// The verdicts as `compare` prints them.
pub fn terminal(comparison: &Comparison) -> String {
    let mut text = String::new();
    for chip in &comparison.chips {
        text += &format!("{}: {}\n", harmless(title(chip)), tally(&chip.rows));
        text.extend(remarks(chip).map(|remark| format!("  {}\n", harmless(remark))));
        let lines = listed(chip, comparison).into_iter().map(|row| cells(row).map(harmless));
        if lines.len() > 0 {
            text += &(columns(HEADINGS, lines, (2, 0), |index| NUMBERS.contains(&index)) + "\n");
        }
    }
    if comparison.counts.contains_key(&Verdict::Noisy) && comparison.base_records < 5 {
        text += "A folder of five or more baselines tells more of the noise between runs.\n";
    }
    text + &summary(comparison) + "\n"
}

/// The formats in which verdicts can be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Junit,
    Json,
}

impl Format {
    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        let formats = [("md", Self::Markdown), ("xml", Self::Junit), ("json", Self::Json)];
        formats.into_iter().find(|(extension, _)| has_extension(path, extension)).map(|(_, format)| format)
    }

    /// Fails if this build leaves the format out.
    pub fn require(self) -> Result<(), Unavailable> {
        if self == Self::Json { Ok(()) } else { require("writing verdicts as Markdown or JUnit") }
    }

    pub fn write(self, comparison: &Comparison, out: impl io::Write) -> io::Result<()> {
        match self {
            Self::Markdown => export::verdicts_as_markdown(comparison, out),
            Self::Junit => export::verdicts_as_junit(comparison, out),
            Self::Json => Ok(serde_json::to_writer_pretty(out, comparison)?),
        }
    }
}
