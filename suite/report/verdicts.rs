//! A comparison's verdicts: printed in a terminal, or saved in a file.

use std::{io, path::Path};

use super::{
    Unavailable,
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

pub fn terminal(comparison: &Comparison) -> String {
    let mut text = String::new();
    for chip in &comparison.chips {
        text += &format!("{}: {}\n", harmless(title(chip)), tally(&chip.rows));
        text.extend(remarks(chip).map(|remark| format!("  {}\n", harmless(remark))));
        let lines = listed(chip, comparison).into_iter().map(|row| cells(row).map(harmless));
        if lines.len() > 0 {
            text += &(columns(HEADINGS, lines, (2, 0), NUMBERS) + "\n");
        }
    }
    if comparison.counts.contains_key(&Verdict::Noisy) && comparison.base_records < 5 {
        text += "A folder of five or more baselines tells more of the noise between runs.\n";
    }
    text + &summary(comparison) + "\n"
}

pub type Writer = fn(&Comparison, &mut dyn io::Write) -> io::Result<()>;

pub fn writer(path: &Path) -> Result<Option<Writer>, Unavailable> {
    match ["json", "md", "xml"].into_iter().find(|extension| has_extension(path, extension)) {
        None => Ok(None),
        Some("json") => Ok(Some(|comparison, out| Ok(serde_json::to_writer_pretty(out, comparison)?))),
        #[cfg(feature = "reports")]
        Some("md") => Ok(Some(super::export::markdown::verdicts)),
        #[cfg(feature = "reports")]
        Some("xml") => Ok(Some(super::export::junit::verdicts)),
        Some(_) => Err(Unavailable("writing verdicts as Markdown or JUnit")),
    }
}
