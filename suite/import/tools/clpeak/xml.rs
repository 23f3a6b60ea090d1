//! Reads clpeak's XML. Version 1 names each element after its test or metric; version 2 has the names in attributes.

use roxmltree::{Document, Error, Node};

use super::metric::{DISPATCH, LATENCY, Reading, Test, add_device};
use crate::import::{
    draft::Draft,
    text::{Cause, FOREIGN, number, quoted},
};

fn children<'a, 'input>(parent: Node<'a, 'input>, name: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.has_tag_name(name))
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attribute(name).unwrap_or_default()
}

fn content<'a>(node: Node<'a, '_>) -> &'a str {
    node.text().unwrap_or_default().trim()
}

fn value(node: Node) -> Result<Reading, Cause> {
    let line = || node.document().text_pos_at(node.range().start).row;
    number(content(node)).map(Reading::Value).map_err(|cause| format!("line {}: {cause}", line()))
}

/// After an error, version 1 leaves the test's element open, so later tests and devices lie within it.
fn read_version_1(root: Node, draft: &mut Draft) -> Result<(), Cause> {
    let mut listing = 0;
    for node in root.descendants() {
        let name = node.tag_name().name();
        if name == "platform" {
            listing += 1;
        } else if name == "device" {
            add_device(draft, "", listing.to_string(), attribute(node, "name"), node.attribute("driver_version"));
        } else if let Some(unit) = node.attribute("unit").filter(|_| !draft.devices.is_empty()) {
            let test = Test { name: name.into(), unit: unit.into() };
            let is_metric =
                |child: &Node| child.is_element() && !child.has_attribute("unit") && !child.has_attribute("name");
            let metrics: Vec<_> = node.children().filter(is_metric).collect();
            if name == LATENCY && !content(node).is_empty() {
                test.add(draft, DISPATCH, value(node)?)?;
            } else if metrics.is_empty() {
                test.add(draft, "", Reading::Failed("clpeak began the test, and gives no figure".into()))?;
            }
            for metric in metrics {
                test.add(draft, metric.tag_name().name(), value(metric)?)?;
            }
        }
    }
    Ok(())
}

fn read_version_2(root: Node, draft: &mut Draft) -> Result<(), Cause> {
    for run in children(root, "run") {
        let [backend, platform, name] = ["backend", "platform", "device"].map(|name| attribute(run, name));
        add_device(draft, backend, format!("{backend} {platform}"), name, run.attribute("driver"));
        for node in children(run, "category").flat_map(|category| children(category, "test")) {
            for metric in children(node, "metric") {
                let reading = match metric.attribute("status") {
                    None | Some("ok") => value(metric)?,
                    Some(status) => Reading::lacking(status, attribute(metric, "reason")),
                };
                // A metric's own unit would overrule its test's.
                let unit = metric.attribute("unit").unwrap_or(attribute(node, "unit")).to_lowercase();
                Test { name: attribute(node, "name").into(), unit }.add(draft, attribute(metric, "name"), reading)?;
            }
        }
    }
    Ok(())
}

pub fn read(text: &str, draft: &mut Draft) -> Result<(), Cause> {
    let document = Document::parse(text).map_err(|error| match error {
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => "it is cut short".into(),
        _ if !text.contains("</clpeak>") => "it is cut short".into(),
        other => format!("it is not valid XML: {other}"),
    })?;
    let root = document.root_element();
    if !root.has_tag_name("clpeak") {
        return Err(FOREIGN.into());
    }
    draft.tool = "clpeak";
    draft.version = root.attribute("clpeak_version").map(Into::into);
    draft.os = root.attribute("os").map(Into::into);
    match root.attribute("format_version") {
        None | Some("1") => read_version_1(root, draft),
        Some("2") => read_version_2(root, draft),
        Some(other) => Err(format!("it has clpeak's format {}, and this crossflop reads 1 and 2", quoted(other))),
    }
}
