//! Lays out paragraphs and tables in a document that GitHub always takes.

use std::{fmt::Display, ops::Range};

use itertools::Itertools;

use crate::report::words::{counted, joined};

/// A comment may have 65,536 characters, and a job's summary 1 MiB. This leaves room for a workflow's own lines.
const MOST_BYTES: usize = 60_000;

/// The room that is kept for the lines that say what was left out.
const RESERVED: usize = 200;

/// A table, with the Markdown before it and after it.
pub struct Table {
    title: String,
    head: String,
    pub lines: Vec<String>,
    closing: &'static str,
}

fn table_line(cells: impl IntoIterator<Item: Display>) -> String {
    format!("| {} |\n", cells.into_iter().format(" | "))
}

impl Table {
    /// The columns of `numbers` are aligned right.
    pub fn new(
        title: &str,
        headings: &[&str],
        numbers: Range<usize>,
        lines: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let rules = (0..headings.len()).map(|at| if numbers.contains(&at) { "--:" } else { "---" });
        let head = table_line(headings) + &table_line(rules);
        Self { title: title.into(), head, lines: lines.map(table_line).collect(), closing: "" }
    }

    /// The same table, which the reader opens with a click. The `preview` shows while it is closed.
    pub fn folded(self, preview: &str) -> Self {
        let summary = format!("<details><summary>{}</summary>", counted(self.lines.len(), "line"));
        Self { title: joined([&self.title, preview, &summary], "\n\n"), closing: "</details>\n\n", ..self }
    }

    /// The room that it needs to be shown whole.
    pub fn bytes(&self) -> usize {
        self.title.len() + self.head.len() + self.lines.iter().map(String::len).sum::<usize>() + RESERVED
    }
}

/// What is added first has the first claim on the room, and what finds none is counted. All that is added is
/// Markdown, so users' text goes through [`super::escaped`] first.
#[derive(Debug, Default)]
pub struct Document {
    text: String,
    footer: String,
    /// The number of paragraphs, and of lines of tables, that found no room at all.
    left_out: usize,
    is_unlimited: bool,
}

impl Document {
    /// The footer has its room from the start, for what must not be lost, such as the meaning of a mark.
    pub fn with_footer(footer: &str) -> Self {
        Self { footer: format!("{footer}\n"), ..Self::default() }
    }

    /// A document that is not bound for GitHub, and so leaves nothing out.
    pub fn without_limit(footer: &str) -> Self {
        Self { is_unlimited: true, ..Self::with_footer(footer) }
    }

    pub fn room(&self) -> usize {
        let limit = if self.is_unlimited { usize::MAX } else { MOST_BYTES };
        limit.saturating_sub(self.text.len() + self.footer.len() + RESERVED)
    }

    pub fn paragraph(&mut self, markdown: &str) {
        if markdown.len() + 2 <= self.room() {
            self.text.extend([markdown, "\n\n"]);
        } else {
            self.left_out += 1;
        }
    }

    /// Adds as many of a table's first lines as fit in `most_bytes`. With no lines it adds nothing.
    pub fn table(&mut self, Table { title, head, lines, closing }: Table, most_bytes: usize) {
        let mut table = format!("{title}\n\n{head}");
        let (room, all, mut shown) = (self.room().min(most_bytes), lines.len(), 0);
        while shown < all && table.len() + lines[shown].len() < room {
            table += &lines[shown];
            shown += 1;
        }
        if shown == 0 {
            self.left_out += all;
            return;
        }
        self.text += &format!("{table}\n{closing}");
        if shown < all {
            self.text += &format!("_Left out for lack of room: {} of these {all} lines._\n\n", all - shown);
        }
    }

    pub fn finish(mut self) -> String {
        if self.left_out > 0 {
            self.text += &format!("_Further lines left out for lack of room: {}._\n\n", self.left_out);
        }
        format!("{}\n", (self.text + &self.footer).trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(title: &str, figures: Range<u32>) -> Table {
        Table::new(title, &["name", "GB/s"], 1..2, figures.map(|figure| vec!["row".into(), figure.to_string()]))
    }

    #[test]
    fn a_table_has_its_title_and_an_empty_one_is_not_there() {
        let mut document = Document::with_footer("End.");
        document.table(table("## None", 0..0), usize::MAX);
        document.table(table("## One", 3..4), usize::MAX);
        assert_eq!(document.finish(), "## One\n\n| name | GB/s |\n| --- | --: |\n| row | 3 |\n\nEnd.\n");
    }

    #[test]
    fn every_line_is_shown_or_counted_within_the_limit() {
        let mut document = Document::with_footer("End.");
        for most_bytes in [1000, usize::MAX, usize::MAX, usize::MAX] {
            document.table(table("## T", 0..10_000), most_bytes);
        }
        let text = document.finish();
        let counts = text.split("lack of room: ").skip(1).map(|rest| rest.split([' ', '.']).next().unwrap());
        let counts: Vec<usize> = counts.map(|count| count.parse().unwrap()).collect();
        assert_eq!((counts.len(), counts.iter().sum::<usize>() + text.matches("| row |").count()), (3, 40_000));
        assert!((59_000..=60_000).contains(&text.len()) && text.ends_with("End.\n"), "{}", text.len());
    }
}
