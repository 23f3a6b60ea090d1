//! CSV and JUnit, which have every row.

use std::collections::{HashMap, HashSet};

use csv_core::{ReadFieldResult, Reader};
use roxmltree::{Document, Node};
use serde_json::json;

use super::{HOSTILE, Workspace, h100, imported, record, row, rows, triad, troubled, without_figure};

/// Each line's cells, by their columns' names.
pub fn csv(text: &str) -> Vec<HashMap<String, String>> {
    let (mut reader, mut rest, mut cell) = (Reader::new(), text.as_bytes(), vec![0; text.len()]);
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    while let (ReadFieldResult::Field { record_end }, read, written) = reader.read_field(rest, &mut cell) {
        line.push(String::from_utf8(cell[..written].into()).unwrap());
        lines.extend(record_end.then(|| std::mem::take(&mut line)));
        rest = &rest[read..];
    }
    assert!(rest.is_empty() && lines.iter().all(|line| line.len() == lines[0].len()), "{text}");
    lines[1..].iter().map(|line| lines[0].iter().cloned().zip(line.iter().cloned()).collect()).collect()
}

fn tagged<'a>(xml: &'a Document, tag: &str) -> Vec<Node<'a, 'a>> {
    xml.descendants().filter(|node| node.has_tag_name(tag)).collect()
}

#[test]
fn csv_has_every_figure_of_a_real_record_to_the_last_bit() {
    let record = h100();
    let lines = csv(&Workspace::of(std::slice::from_ref(&record)).report("csv"));
    assert_eq!(lines.len(), rows(&record).len());
    for (line, row) in lines.iter().zip(rows(&record)) {
        for column in ["benchmark", "device", "tier", "variant", "mode", "checks", "status", "reason", "revision"] {
            assert_eq!(line[column], row[column].as_str().unwrap_or(""));
        }
        assert_eq!(line["unit"], row["throughput"]["unit"].as_str().unwrap_or(""));
        for (column, pointer) in [
            ("n", "/params/n"),
            ("throughput", "/throughput/value"),
            ("latency", "/latency"),
            ("time", "/time/median"),
            ("time_low", "/time/interval/low"),
            ("time_high", "/time/interval/high"),
            ("spread", "/time/spread"),
            ("ceiling", "/ceiling/value"),
            ("watts", "/telemetry/energy/watts"),
            ("work_per_joule", "/telemetry/energy/work_per_joule"),
        ] {
            assert_eq!(line[column].parse().ok(), row.pointer(pointer).and_then(|it| it.as_f64()), "{column}: {row}");
        }
    }
}

#[test]
fn csv_has_each_rows_status_and_source_and_no_time_for_a_wrong_answer() {
    let lines = csv(&Workspace::of(&[troubled(), imported()]).report("csv"));
    let brief = |line: &HashMap<String, String>| {
        ["host", "complete", "source", "credit", "status", "time", "statistic", "reason"]
            .map(|column| &*line[column])
            .join(";")
    };
    let expected = [
        "node;false;crossflop;;ok;0.001;median;",
        "node;false;crossflop;;unchecked;0.0015;median;",
        "node;false;crossflop;;skipped;;;no matrix units",
        "node;false;crossflop;;wrong;;;the sum is 0",
        "node;false;crossflop;;failed;;;the device was lost",
        ";true;BabelStream;BabelStream's method, from A Lab;unchecked;0.003;best;",
    ];
    assert_eq!(lines.iter().map(brief).collect::<Vec<_>>(), expected);
}

#[test]
fn no_cell_of_csv_is_a_formula() {
    let names = [&HOSTILE[..], &["+1", "-1", " =1", "\t1", "\r1"]].concat();
    let records: Vec<_> =
        names.iter().map(|name| record(name, name, &[without_figure(name, "failed", name)])).collect();
    for (line, name) in csv(&Workspace::of(&records).report("csv")).iter().zip(names) {
        let is_formula = ["=1+1", "@octocat", "+1", "-1", " =1", "\t1", "\r1"].contains(&name);
        let expected = format!("{}{name}", if is_formula { "'" } else { "" });
        assert_eq!(["host", "name", "model", "benchmark", "reason"].map(|column| &line[column]), [&expected; 5]);
    }
}

#[test]
fn junit_has_every_row_of_a_real_record_with_its_figures() {
    let record = h100();
    let text = Workspace::of(std::slice::from_ref(&record)).report("junit");
    let xml = Document::parse(&text).unwrap();
    let found = tagged(&xml, "testcase").into_iter().filter_map(|case| {
        let output = case.children().find(|node| node.has_tag_name("system-out"))?.text()?;
        let rate = output.strip_prefix("throughput: ").map(|rest| rest.split(' ').next().unwrap().parse().unwrap());
        Some(json!([case.attribute("time")?.parse::<f64>().unwrap(), rate as Option<f64>]).to_string())
    });
    let timed = rows(&record).iter().filter(|row| row["status"] == "ok");
    let expected = timed.map(|row| json!([row["time"]["median"], row["throughput"]["value"]]).to_string());
    let [mut found, mut expected] = [found.collect::<Vec<_>>(), expected.collect()];
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert_eq!(xml.root_element().attribute("tests"), Some(&*rows(&record).len().to_string()));
}

#[test]
fn junit_fails_what_is_wrong_failed_or_incomplete_and_credits_what_was_imported() {
    let text = Workspace::of(&[troubled(), imported()]).report("junit");
    let xml = Document::parse(&text).unwrap();
    let cases =
        |tag| tagged(&xml, tag).iter().map(|it| it.parent().unwrap().attribute("name").unwrap()).collect::<Vec<_>>();
    assert_eq!(cases("failure"), ["dot/cuda/wgsl/n=2^28,type=f32"]);
    assert_eq!(cases("error"), ["complete", "scan/cuda/wgsl/n=2^28,type=f32"]);
    assert_eq!(cases("skipped"), ["mma/cuda/wgsl/n=2^28,type=f32"]);
    assert_eq!(tagged(&xml, "failure")[0].attribute("message"), Some("the sum is 0"));
    let outputs: Vec<_> = tagged(&xml, "system-out").iter().map(|output| output.text().unwrap()).collect();
    assert_eq!(outputs.iter().map(|output| output.contains("unchecked")).collect::<Vec<_>>(), [false, true, true]);
    assert!(outputs[2].contains("BabelStream's method, from A Lab") && !text.contains("7777"));
}

#[test]
fn no_two_tests_have_one_name_and_any_name_parses_back() {
    let twice = record("node", "Card", &[row("triad", "cuda:0", 1e12), row("triad", "cuda:0", 2e12)]);
    let hostile = record("a\0", "b\u{1b}", &HOSTILE.map(|name| row(name, "cuda:0", 1e12)));
    let text = Workspace::of(&[triad(), triad(), twice, hostile]).report("junit");
    let xml = Document::parse(&text).unwrap();
    let cases = tagged(&xml, "testcase");
    let names: HashSet<_> =
        cases.iter().map(|it| ["classname", "name"].map(|key| it.attribute(key).unwrap())).collect();
    assert_eq!(names.len(), 4 + HOSTILE.len());
    assert!(HOSTILE.iter().all(|name| names.iter().any(|[_, found]| found.starts_with(name))));
}
