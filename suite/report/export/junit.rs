//! JUnit's XML, in which CI servers see rows and verdicts as tests. The XML is well formed whatever their text.

use std::{borrow::Cow, collections::HashMap, io, path::Path};

use itertools::{Itertools, chain};
use quick_xml::{Writer, events::BytesText};
use strum::{AsRefStr, EnumCount};

use super::entry::{Entry, entries};
use crate::{
    compare::{Comparison, Judgement, Verdict},
    files::public,
    record::{Record, Status},
    report::{
        Report,
        words::{credit, verdicts},
    },
};

/// Each outcome but `Passed` is written as an element of its name.
#[derive(Clone, Copy, PartialEq, EnumCount, AsRefStr)]
#[strum(serialize_all = "lowercase")]
enum Outcome {
    Passed,
    /// The test ran, and its result is not acceptable.
    Failure,
    /// The test could not run to its end.
    Error,
    Skipped,
}

/// The number of cases with each outcome.
type Counts = [usize; Outcome::COUNT];

/// Replaces the characters that XML 1.0 has no way to write, not even by number.
fn legal(text: &str) -> String {
    let is_illegal = |c| matches!(c, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}

fn attributes(name: &str, counts: Counts) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    let [_, failures, errors, skipped] = counts;
    let counts = [("tests", counts.iter().sum()), ("failures", failures), ("errors", errors), ("skipped", skipped)];
    chain([("name", legal(name).into())], counts.map(|(key, count)| (key, count.to_string().into())))
}

/// Numbers repeated names, since a server drops a test that has the name of an earlier one.
fn unique(uses: &mut HashMap<String, usize>, name: String) -> String {
    match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
        1 => name,
        count => unique(uses, format!("{name} #{count}")),
    }
}

struct Case {
    name: String,
    outcome: Outcome,
    /// Why the test did not pass. A test that passed has none written.
    message: String,
    seconds: Option<f64>,
    output: String,
}

impl Case {
    fn error(name: &str, message: &str) -> Self {
        Self { name: name.into(), outcome: Outcome::Error, message: message.into(), seconds: None, output: "".into() }
    }

    fn of_row(entry: Entry, names: &mut HashMap<String, usize>) -> Self {
        let (row, measured) = (entry.row, entry.measured());
        let figures = chain!(
            measured.and_then(|row| row.throughput).map(|it| format!("throughput: {} {}", it.value, it.unit.symbol())),
            measured.and_then(|row| row.latency).map(|seconds| format!("latency: {seconds} s")),
            entry.time().and_then(|time| time.spread).map(|spread| format!("spread: {spread}")),
        );
        Self {
            name: unique(names, row.name(entry.device.api())),
            outcome: match row.status {
                Status::Ok | Status::Unchecked => Outcome::Passed,
                Status::Skipped => Outcome::Skipped,
                Status::Wrong => Outcome::Failure,
                Status::Failed => Outcome::Error,
            },
            message: row.reason.as_deref().unwrap_or(row.status.name()).into(),
            seconds: entry.time().map(|time| time.median),
            output: figures.chain(entry.caveats()).join("\n"),
        }
    }

    /// Just what fails the gate fails here.
    fn of_verdict(row: &Judgement) -> Self {
        let [verdict, name, rest @ ..] = verdicts::cells(row);
        let told = verdicts::HEADINGS[2..].iter().zip(rest).filter(|(_, cell)| !cell.is_empty());
        let output = told.fold(verdict, |all, (heading, cell)| format!("{all}, {heading} {cell}"));
        let outcome = match row.verdict {
            Verdict::Failed => Outcome::Error,
            _ if row.fails => Outcome::Failure,
            Verdict::Noisy | Verdict::Missing => Outcome::Skipped,
            _ => Outcome::Passed,
        };
        Self { name, outcome, message: output.clone(), seconds: None, output }
    }

    fn write(&self, xml: &mut Writer<Vec<u8>>, class: &str) -> io::Result<()> {
        let time = self.seconds.map(|seconds| ("time", Cow::from(seconds.to_string())));
        let case = xml.create_element("testcase").with_attributes([("classname", class), ("name", &self.name)]);
        case.with_attributes(time).write_inner_content(|xml| {
            if self.outcome != Outcome::Passed {
                // Some servers show only the attribute, and others only the text.
                let element = xml.create_element(self.outcome.as_ref()).with_attribute(("message", &*self.message));
                element.write_text_content(BytesText::new(&self.message))?;
            }
            if !self.output.is_empty() {
                xml.create_element("system-out").write_text_content(BytesText::new(&self.output))?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// A document. Its head has the counts of all its suites, so they are kept, as XML, until it is written.
#[derive(Default)]
pub struct Junit {
    suites: String,
    names: HashMap<String, usize>,
    counts: Counts,
}

impl Junit {
    /// `name` is each case's `classname` too. GitLab drops a case that has the class and the name of an earlier one.
    fn add_suite(&mut self, name: &str, properties: &[(&str, String)], cases: &[Case]) {
        let mut counts = Counts::default();
        for case in cases {
            counts[case.outcome as usize] += 1;
            self.counts[case.outcome as usize] += 1;
        }
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 1);
        let property = |xml: &mut Writer<_>, (name, value): &(&str, String)| {
            xml.create_element("property").with_attributes([("name", *name), ("value", value)]).write_empty().map(drop)
        };
        let suite = xml.create_element("testsuite").with_attributes(attributes(name, counts));
        let written = suite.write_inner_content(|xml| {
            if !properties.is_empty() {
                let list = xml.create_element("properties");
                list.write_inner_content(|xml| properties.iter().try_for_each(|it| property(xml, it)))?;
            }
            cases.iter().try_for_each(|case| case.write(xml, name))
        });
        written.expect("a vector takes any bytes");
        self.suites.extend(["\n", &legal(&String::from_utf8_lossy(xml.get_ref()))]);
    }

    fn write_as(&self, name: &str, out: &mut dyn io::Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        let mut xml = Writer::new(out);
        let all = xml.create_element("testsuites").with_attributes(attributes(name, self.counts));
        all.write_inner_content(|xml| writeln!(xml.get_mut(), "{}", self.suites))?;
        writeln!(xml.get_mut())
    }
}

impl Report for Junit {
    fn add(&mut self, path: &Path, record: &Record) {
        let (owner, origin) = match &record.imported {
            Some(imported) => (format!("{}'s method", imported.tool), ("credit", credit(imported))),
            None => (record.host.name.clone(), ("started", record.started.clone())),
        };
        let of_record = [("file", public(&path.to_string_lossy()).into_owned()), origin];
        // The finished rows of such a run may all be right, and must not pass for the whole.
        if !record.complete {
            let case = Case::error("complete", "the run is incomplete: it was cut short, or a named device was absent");
            let name = unique(&mut self.names, owner.clone());
            self.add_suite(&name, &of_record, &[case]);
        }
        for device in &record.devices {
            let mut names = HashMap::new();
            let rows = entries(record).filter(|entry| entry.device.id == device.id);
            let cases = rows.map(|entry| Case::of_row(entry, &mut names)).collect_vec();
            if !cases.is_empty() {
                let name = unique(&mut self.names, format!("{owner} {} ({})", device.id, device.model));
                let driver = device.driver.clone().map(|driver| ("driver", driver));
                let properties = chain!(of_record.clone(), [("chip", device.chip.clone())], driver).collect_vec();
                self.add_suite(&name, &properties, &cases);
            }
        }
    }

    fn write(self: Box<Self>, out: &mut dyn io::Write) -> io::Result<()> {
        self.write_as("crossflop", out)
    }
}

pub fn verdicts(comparison: &Comparison, out: &mut dyn io::Write) -> io::Result<()> {
    let mut junit = Junit::default();
    let gaps = comparison.gaps().map(|gap| Case::error(&gap, &gap)).collect_vec();
    if !gaps.is_empty() {
        junit.add_suite("gaps", &[], &gaps);
    }
    for chip in &comparison.chips {
        let notes = verdicts::remarks(chip).map(|remark| ("note", remark)).collect_vec();
        junit.add_suite(&verdicts::title(chip), &notes, &chip.rows.iter().map(Case::of_verdict).collect_vec());
    }
    junit.write_as("crossflop compare", out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_and_the_counts_parse_back() {
        let (raw, read) =
            ("<a b=\"c\">&]]>'\r\n\t\0\u{1b}\u{ffff}é", "<a b=\"c\">&]]>'\r\n\t\u{fffd}\u{fffd}\u{fffd}é");
        let cases = [Outcome::Failure, Outcome::Error, Outcome::Error, Outcome::Skipped, Outcome::Passed]
            .map(|outcome| Case { outcome, seconds: Some(1.5e-9), output: raw.into(), ..Case::error(raw, raw) });
        let (mut junit, mut bytes) = (Junit::default(), Vec::new());
        (0..2).for_each(|_| junit.add_suite(raw, &[("p", raw.into())], &cases));
        junit.write_as(raw, &mut bytes).unwrap();

        let xml = roxmltree::Document::parse(str::from_utf8(&bytes).unwrap()).unwrap();
        let first = |tag| xml.descendants().find(|node| node.has_tag_name(tag)).unwrap();
        let counts = |tag| ["tests", "failures", "errors", "skipped"].map(|key| first(tag).attribute(key).unwrap());
        assert_eq!([counts("testsuites"), counts("testsuite")], [["10", "2", "4", "2"], ["5", "1", "2", "1"]]);
        for (tag, key) in [("testcase", "name"), ("testcase", "classname"), ("error", "message"), ("property", "value")]
        {
            assert_eq!(first(tag).attribute(key), Some(read));
        }
        assert_eq!([first("failure").text(), first("system-out").text()], [Some(read); 2]);
        assert_eq!(first("testcase").attribute("time"), Some("0.0000000015"));
    }
}
