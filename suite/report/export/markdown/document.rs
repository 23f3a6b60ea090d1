//! Lays out paragraphs and tables in a document that GitHub always takes.

use crate::report::words::counted;

/// A comment may have 65,536 characters, and a job's summary 1 MiB. This leaves room for a workflow's own lines.
const MOST_BYTES: usize = 60_000;

/// The room that is kept for the lines that say what was left out.
const RESERVED: usize = 200;

/// A column's heading, and its alignment.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
}

/// What is added first has the first claim on the room, and what finds none is counted. All that is added is
/// Markdown, so users' text goes through [`super::escaped`] first.
#[derive(Debug, Default)]
pub struct Document {
    text: String,
    footer: String,
    /// The number of paragraphs, and of lines of tables, that found no room at all.
    left_out: usize,
}

/// The lines of a table, each with its cells. Those that find no room are never made.
pub trait Lines: ExactSizeIterator<Item: AsRef<[String]>> {}

impl<T: ExactSizeIterator<Item: AsRef<[String]>>> Lines for T {}

fn table_line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    cells.flat_map(|cell| ["| ", cell, " "]).chain(["|\n"]).collect()
}

impl Document {
    /// The footer has its room from the start, for what must not be lost, such as the meaning of a mark.
    pub fn with_footer(footer: &str) -> Self {
        Self { footer: format!("{footer}\n"), ..Self::default() }
    }

    /// The bytes that are still free.
    pub fn room(&self) -> usize {
        MOST_BYTES.saturating_sub(self.text.len() + self.footer.len() + RESERVED)
    }

    /// Adds a paragraph, a heading or a list, if it fits.
    pub fn paragraph(&mut self, markdown: &str) {
        if markdown.len() + 2 <= self.room() {
            self.text.extend([markdown, "\n\n"]);
        } else {
            self.left_out += 1;
        }
    }

    /// Adds the paragraph `title`, and as many of the first lines as fit in `most_bytes`. With no lines it adds nothing.
    pub fn table(&mut self, title: &str, columns: &[Column], lines: impl Lines, most_bytes: usize) {
        self.framed([title, ""], columns, lines, most_bytes);
    }

    /// Adds a table that the reader opens with a click.
    pub fn folded_table(&mut self, title: &str, columns: &[Column], lines: impl Lines, most_bytes: usize) {
        let opening = format!("{title}\n\n<details><summary>{}</summary>", counted(lines.len(), "line"));
        self.framed([&opening, "</details>\n\n"], columns, lines, most_bytes);
    }

    /// Adds a table between two pieces of Markdown.
    fn framed(&mut self, [opening, closing]: [&str; 2], columns: &[Column], lines: impl Lines, most_bytes: usize) {
        let headings = columns.iter().map(|(Column::Left(heading) | Column::Right(heading))| *heading);
        let rules = columns.iter().map(|column| if matches!(column, Column::Left(_)) { "---" } else { "--:" });
        let mut table = format!("{opening}\n\n{}{}", table_line(headings), table_line(rules));
        let (room, all, mut shown) = (self.room().min(most_bytes), lines.len(), 0);
        for line in lines.map(|cells| table_line(cells.as_ref().iter().map(String::as_str))) {
            if table.len() + line.len() >= room {
                break;
            }
            table += &line;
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

    const COLUMNS: [Column; 2] = [Column::Left("name"), Column::Right("GB/s")];

    #[test]
    fn a_table_has_its_title_and_an_empty_one_is_not_there() {
        let mut document = Document::with_footer("End.");
        document.table("## None", &COLUMNS, Vec::<Vec<String>>::new().iter(), usize::MAX);
        document.table("## One", &COLUMNS, [["triad".into(), "3".into()]].iter(), usize::MAX);
        assert_eq!(document.finish(), "## One\n\n| name | GB/s |\n| --- | --: |\n| triad | 3 |\n\nEnd.\n");
    }

    #[test]
    fn every_line_is_shown_or_counted_within_the_limit() {
        let mut document = Document::with_footer("End.");
        for most_bytes in [1000, usize::MAX, usize::MAX, usize::MAX] {
            document.table("## T", &COLUMNS, (0..10_000).map(|at| ["row".into(), format!("{at}")]), most_bytes);
        }
        let text = document.finish();
        let counts = text.split("lack of room: ").skip(1).map(|rest| rest.split([' ', '.']).next().unwrap());
        let counts: Vec<usize> = counts.map(|count| count.parse().unwrap()).collect();
        assert_eq!((counts.len(), counts.iter().sum::<usize>() + text.matches("| row |").count()), (3, 40_000));
        assert!((59_000..=60_000).contains(&text.len()) && text.ends_with("End.\n"), "{}", text.len());
    }
}
