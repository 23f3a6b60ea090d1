//! Writes suites of cases as XML 1.0 that is well formed whatever their text.

use std::{borrow::Cow, io};

use quick_xml::{
    Writer,
    events::{BytesStart, BytesText, Event, attributes::Attribute},
};
use strum::{EnumCount, IntoStaticStr};

/// Each outcome but `Passed` is written as an element of its name.
#[derive(Clone, Copy, PartialEq, EnumCount, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Outcome {
    Passed,
    /// The test ran, and its result is not acceptable.
    Failure,
    /// The test could not run to its end.
    Error,
    Skipped,
}

pub(super) struct Case {
    pub name: String,
    pub outcome: Outcome,
    /// Why the test did not pass. It is not written for one that did.
    pub message: String,
    pub seconds: Option<f64>,
    pub output: String,
}

impl Case {
    pub fn error(name: &str, message: &str) -> Self {
        Self { name: name.into(), outcome: Outcome::Error, message: message.into(), seconds: None, output: "".into() }
    }
}

/// The number of cases with each outcome.
type Counts = [usize; Outcome::COUNT];

fn counted_tag(element: &'static str, name: &str, counts: Counts) -> BytesStart<'static> {
    let [_, failures, errors, skipped] = counts;
    let counts = [("tests", counts.iter().sum()), ("failures", failures), ("errors", errors), ("skipped", skipped)];
    let counts = counts.map(|(key, count)| attribute(key, &count.to_string()));
    BytesStart::new(element).with_attributes([attribute("name", name)]).with_attributes(counts)
}

/// Replaces the characters that XML 1.0 has no way to write, not even by number.
fn legal(text: &str) -> String {
    let is_illegal = |c| matches!(c, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}

fn attribute(key: &'static str, value: &str) -> Attribute<'static> {
    (key, Cow::from(legal(value))).into()
}

fn write_case(xml: &mut Writer<Vec<u8>>, class: &str, case: &Case) -> io::Result<()> {
    let element = xml
        .create_element("testcase")
        .with_attributes([attribute("classname", class), attribute("name", &case.name)])
        .with_attributes(case.seconds.map(|seconds| attribute("time", &seconds.to_string())));
    let contents = |xml: &mut Writer<_>| {
        // Some servers show only the attribute, and others only the text.
        if case.outcome != Outcome::Passed {
            let element = xml.create_element(<&str>::from(case.outcome));
            let element = element.with_attribute(attribute("message", &case.message));
            element.write_text_content(BytesText::new(&legal(&case.message)))?;
        }
        if !case.output.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&legal(&case.output)))?;
        }
        Ok(())
    };
    element.write_inner_content(contents).map(drop)
}

/// A document. Its head has the counts of all its suites, so they are kept, as XML, until it is written.
#[derive(Default)]
pub(super) struct Junit {
    suites: Vec<Vec<u8>>,
    counts: Counts,
}

impl Junit {
    /// `name` is each case's `classname` too. GitLab drops a case that has the class and the name of an earlier one.
    pub fn add_suite(&mut self, name: &str, properties: &[(&str, String)], cases: &[Case]) -> io::Result<()> {
        let mut counts = Counts::default();
        for case in cases {
            counts[case.outcome as usize] += 1;
            self.counts[case.outcome as usize] += 1;
        }
        let (mut xml, tag) = (Writer::new_with_indent(Vec::new(), ' ', 1), counted_tag("testsuite", name, counts));
        xml.write_event(Event::Start(tag.borrow()))?;
        if !properties.is_empty() {
            xml.create_element("properties").write_inner_content(|xml| {
                properties.iter().try_for_each(|(name, value)| {
                    let attributes = [attribute("name", name), attribute("value", value)];
                    xml.create_element("property").with_attributes(attributes).write_empty().map(drop)
                })
            })?;
        }
        cases.iter().try_for_each(|case| write_case(&mut xml, name, case))?;
        xml.write_event(Event::End(tag.to_end()))?;
        self.suites.push(xml.into_inner());
        Ok(())
    }

    pub fn write(&self, name: &str, mut out: impl io::Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        Writer::new(&mut out).write_event(Event::Start(counted_tag("testsuites", name, self.counts)))?;
        for suite in &self.suites {
            writeln!(out)?;
            out.write_all(suite)?;
        }
        writeln!(out, "\n</testsuites>")
    }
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
        (0..2).for_each(|_| junit.add_suite(raw, &[("p", raw.into())], &cases).unwrap());
        junit.write(raw, &mut bytes).unwrap();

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
