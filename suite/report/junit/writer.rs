//! Writes suites of cases as XML 1.0 that is well formed whatever their text.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use quick_xml::{
    Writer,
    events::{BytesStart, BytesText, Event, attributes::Attribute},
};

/// With its message.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    /// It ran, and its result is not acceptable.
    Failure(String),
    /// It could not run to its end.
    Error(String),
    Skipped(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub name: String,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    /// It may be empty.
    pub output: String,
}

/// Its name is each case's `classname` too. GitLab drops a case that has the class and the name of an earlier one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suite {
    pub name: String,
    pub properties: Vec<(&'static str, String)>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
}

impl Counts {
    fn with(mut self, case: &Case) -> Self {
        self.tests += 1;
        match case.outcome {
            Outcome::Passed => {}
            Outcome::Failure(_) => self.failures += 1,
            Outcome::Error(_) => self.errors += 1,
            Outcome::Skipped(_) => self.skipped += 1,
        }
        self
    }

    fn tag(self, element: &'static str, name: &str) -> BytesStart<'static> {
        let counts =
            [("tests", self.tests), ("failures", self.failures), ("errors", self.errors), ("skipped", self.skipped)];
        let counts = counts.map(|(key, count)| attribute(key, &count.to_string()));
        BytesStart::new(element).with_attributes([attribute("name", name)]).with_attributes(counts)
    }
}

/// XML 1.0 has no way to write these characters, not even by number.
fn legal(text: &str) -> Cow<'_, str> {
    let is_illegal = |c| matches!(c, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    if text.contains(is_illegal) { text.replace(is_illegal, "\u{fffd}").into() } else { text.into() }
}

fn attribute(key: &'static str, value: &str) -> Attribute<'static> {
    (key, Cow::from(legal(value).into_owned())).into()
}

fn write_case(xml: &mut Writer<impl Write>, class: &str, case: &Case) -> io::Result<()> {
    let verdict = match &case.outcome {
        Outcome::Passed => None,
        Outcome::Failure(message) => Some(("failure", message)),
        Outcome::Error(message) => Some(("error", message)),
        Outcome::Skipped(message) => Some(("skipped", message)),
    };
    let element = xml
        .create_element("testcase")
        .with_attributes([attribute("classname", class), attribute("name", &case.name)])
        .with_attributes(case.seconds.map(|seconds| attribute("time", &seconds.to_string())));
    let contents = |xml: &mut Writer<_>| {
        // Some servers show only the attribute, and others only the text.
        if let Some((element, message)) = verdict {
            let element = xml.create_element(element).with_attribute(attribute("message", message));
            element.write_text_content(BytesText::new(&legal(message)))?;
        }
        if !case.output.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&legal(&case.output)))?;
        }
        Ok(())
    };
    element.write_inner_content(contents).map(drop)
}

/// A document. Its head has the counts of all its suites, so they are kept, as XML, until it is written.
#[derive(Debug, Default)]
pub struct Junit {
    suites: Vec<Vec<u8>>,
    counts: Counts,
}

impl Junit {
    pub fn add(&mut self, suite: &Suite) -> io::Result<()> {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 1);
        let tag = suite.cases.iter().fold(Counts::default(), Counts::with).tag("testsuite", &suite.name);
        xml.write_event(Event::Start(tag.borrow()))?;
        if !suite.properties.is_empty() {
            xml.create_element("properties").write_inner_content(|xml| {
                suite.properties.iter().try_for_each(|(name, value)| {
                    let attributes = [attribute("name", name), attribute("value", value)];
                    xml.create_element("property").with_attributes(attributes).write_empty().map(drop)
                })
            })?;
        }
        suite.cases.iter().try_for_each(|case| write_case(&mut xml, &suite.name, case))?;
        xml.write_event(Event::End(tag.to_end()))?;
        self.suites.push(xml.into_inner());
        self.counts = suite.cases.iter().fold(self.counts, Counts::with);
        Ok(())
    }

    pub fn write(&self, name: &str, mut out: impl Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        Writer::new(&mut out).write_event(Event::Start(self.counts.tag("testsuites", name)))?;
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
        let outcomes = [Outcome::Failure, Outcome::Error, Outcome::Error, Outcome::Skipped, |_| Outcome::Passed];
        let case = |outcome: fn(String) -> Outcome| Case {
            name: raw.into(),
            outcome: outcome(raw.into()),
            seconds: Some(1.5e-9),
            output: raw.into(),
        };
        let suite = Suite { name: raw.into(), properties: vec![("p", raw.into())], cases: outcomes.map(case).into() };
        let (mut junit, mut bytes) = (Junit::default(), Vec::new());
        junit.add(&suite).and_then(|()| junit.add(&suite)).and_then(|()| junit.write(raw, &mut bytes)).unwrap();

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
