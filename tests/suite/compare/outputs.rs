//! The files that `compare -o` writes.

use pulldown_cmark::{Event, Options, Parser};
use serde_json::json;

use super::{card, edited, judged, workspace};
use crate::formats::{HOSTILE, record, row, without_figure};

#[test]
fn just_what_fails_the_gate_fails_in_junit() {
    let rows = |speed: f64| ["a", "b", "c", "d"].map(|name| row(name, "cuda:0", 3e12 * speed));
    let new = [rows(1.0)[0].clone(), rows(0.5)[1].clone(), rows(0.5)[2].clone(), without_figure("d", "failed", "lost")];
    let workspace = workspace(&[record("a", "Card", &rows(1.0))], &[record("a", "Card", &new)]);
    workspace.run("compare in new --allow c -o v.xml").exits(3);
    let text = workspace.text("v.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let named = |tag: &str| -> Vec<_> {
        let found = document.descendants().filter(|node| node.has_tag_name(tag));
        found.map(|node| &node.parent().unwrap().attribute("name").unwrap()[..1]).collect()
    };
    assert_eq!([named("failure"), named("error")], [["b"], ["d"]]);
    assert_eq!(document.descendants().filter(|node| node.has_tag_name("testcase")).count(), 4);
}

#[test]
fn names_stay_text() {
    for name in HOSTILE {
        let of = |rate| record(name, name, &[row(name, "cuda:0", rate)]);
        let workspace = workspace(&[of(3e12)], &[of(2e12)]);
        workspace.run("compare in new -o v.md -o v.xml").exits(1);
        roxmltree::Document::parse(&workspace.text("v.xml")).unwrap();
        let (markdown, mut shown) = (workspace.text("v.md"), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Text(text) | Event::Code(text) => shown += &text,
                Event::Html(_) | Event::InlineHtml(_) => panic!("{markdown}"),
                _ => {}
            }
        }
        let visible = shown.replace(['\u{200b}', '\u{2060}'], "");
        assert!(visible.contains(&format!("SLOWER{}/cuda", name.replace('\n', " "))), "{markdown}");
    }
}

#[test]
fn verdicts_replace_no_record_and_pass_for_none() {
    let workspace = workspace(&[card("a", 1.0)], &[card("a", 1.0)]);
    workspace.refuses("compare in new -o in/0000.json", &["one of the inputs"]);
    workspace.refuses("compare in new -o new/v.json", &["take it for a record"]);
    workspace.refuses("compare in new -o v.txt", &[".md, .xml or .json"]);
    assert_eq!(workspace.text("in/0000.json"), card("a", 1.0).to_string());
}

#[test]
fn extreme_figures_give_numbers() {
    let at = |rate: f64| edited(card("a", 1.0), |it| it["results"][0]["throughput"]["value"] = json!(rate));
    let verdicts = judged(&[at(1e300)], &[at(1e-300)], "", 1);
    assert!(verdicts["chips"][0]["rows"][0]["change"].is_f64());
}

#[test]
fn the_schema_in_docs_is_that_of_the_types_and_takes_the_verdicts() {
    const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/verdicts.schema.json");
    let settings = schemars::generate::SchemaSettings::default().for_serialize();
    let schema = settings.into_generator().into_root_schema_for::<crossflop::internal::compare::Comparison>();
    if std::env::var_os("CROSSFLOP_UPDATE_SCHEMA").is_some() {
        std::fs::write(SCHEMA, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    let saved: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(SCHEMA).unwrap()).unwrap();
    assert_eq!(schema.as_value(), &saved, "run this test with CROSSFLOP_UPDATE_SCHEMA=1");
    assert!(jsonschema::is_valid(&saved, &judged(&[card("a", 1.0)], &[card("b", 0.5)], "", 1)));
}
