//! The Markdown report, as a reader sees it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::{HOSTILE, Workspace, h100, imported, record, row, rows, troubled, without_figure};

/// A heading, and the cells of each line of the table under it, its head first.
type Section = (String, Vec<Vec<String>>);

/// Any markup that the report does not mean to have fails the test.
fn sections(markdown: &str) -> Vec<Section> {
    assert!(markdown.len() <= 65_536, "{} bytes", markdown.len());
    let (mut sections, mut text) = (Vec::<Section>::new(), String::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(part) => text += &part.replace('\u{2060}', ""),
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
            Event::End(TagEnd::Heading(_)) => sections.push((text.clone(), Vec::new())),
            Event::Start(Tag::TableHead | Tag::TableRow) => sections.last_mut().unwrap().1.push(Vec::new()),
            Event::End(TagEnd::TableCell) => sections.last_mut().unwrap().1.last_mut().unwrap().push(text.clone()),
            Event::Html(html) if html.starts_with("<details><summary>") || &*html == "</details>\n" => {}
            Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::HtmlBlock | Tag::Strong | Tag::Emphasis)
            | Event::End(_) => {}
            Event::Start(Tag::List(None) | Tag::Item) => {}
            other => panic!("{other:?} in {markdown}"),
        }
    }
    assert_eq!(markdown.matches("<details>").count(), markdown.matches("</details>").count());
    sections
}

fn factor(unit: &str) -> f64 {
    let prefixes =
        [('n', 1e-9), ('µ', 1e-6), ('m', 1e-3), ('k', 1e3), ('M', 1e6), ('G', 1e9), ('T', 1e12), ('P', 1e15)];
    prefixes.into_iter().find(|(prefix, _)| unit.starts_with(*prefix)).map_or(1.0, |(_, factor)| factor)
}

#[test]
fn each_figure_of_a_real_record_is_on_its_line_under_its_api_to_four_digits() {
    let record = h100();
    let sections = sections(&Workspace::of(std::slice::from_ref(&record)).report("markdown"));
    let mut cells = Vec::new();
    for (_, table) in sections.iter().filter(|(_, table)| table.first().is_some_and(|head| head[0] == "benchmark")) {
        for (line, column) in table[1..].iter().flat_map(|line| (4..line.len()).map(move |column| (line, column))) {
            let number = line[column].trim_start_matches(['!', '*']).split(' ').next().unwrap().parse::<f64>();
            cells.extend(number.map(|number| ([&line[0], &line[2], &table[0][column]], number * factor(&line[3]))));
        }
    }
    for row in rows(&record).iter().filter(|row| row["status"] == "ok") {
        let figure =
            [&row["throughput"]["value"], &row["latency"], &row["time"]["median"]].into_iter().find_map(Value::as_f64);
        let names = ["benchmark", "variant", "device"].map(|key| row[key].as_str().unwrap().split(':').next().unwrap());
        let found = cells.iter().position(|(of, value)| *of == names && (value / figure.unwrap() - 1.0).abs() <= 5e-4);
        cells.remove(found.unwrap_or_else(|| panic!("no cell has {row}")));
    }
    assert_eq!(cells, []);
}

#[test]
fn a_long_table_is_folded_under_a_headline_that_no_cache_served() {
    let sized = |n: u64| {
        let mut row = row("triad", "cuda:0", if n == 40 { 3e12 } else { 9e12 });
        (row["params"]["n"], row["defaults"]) = (json!(n), if n == 40 { json!(["n"]) } else { json!([]) });
        row
    };
    let markdown =
        Workspace::of(&[record("node", "Card", &(1..=40).map(sized).collect::<Vec<_>>())]).report("markdown");
    let open = "### Card\n\n- triad f32 at its best, in GB/s: 3000 by wgsl on cuda\n\n<details><summary>40 lines";
    assert!(markdown.contains(open), "{markdown}");
}

#[test]
fn faults_come_first_and_imported_figures_stand_apart() {
    let mut second = troubled();
    (second["host"]["name"], second["complete"]) = (json!("other"), json!(true));
    second["results"][3] = row("dot", "cuda:0", 2.5e12);
    second["results"][0]["warnings"] = json!([{ "kind": "throttled", "text": "the clock fell" }]);
    insta::assert_snapshot!(Workspace::of(&[imported(), troubled(), second]).report("markdown"));
}

#[test]
fn users_text_is_only_text() {
    let records =
        HOSTILE.map(|name| record(name, name, &[row(name, "cuda:0", 1e12), without_figure("dot", "wrong", name)]));
    let markdown = Workspace::of(&records).report("markdown");
    assert!(["<script>", "@octocat", "http://"].iter().all(|text| !markdown.contains(text)), "{markdown}");
    let sections = sections(&markdown);
    for (at, name) in HOSTILE.map(|name| name.replace('\n', " ")).iter().enumerate() {
        let (fault, (model, figures)) = (&sections[1].1[1 + at], &sections[2 + at]);
        assert_eq!([&fault[2], &fault[4], model, &figures[1][0]], [name; 4]);
        assert_eq!((&fault[3], &*figures[1][4]), (&format!("{name} (cuda:0)"), "1000"));
    }
}

#[test]
fn in_a_large_fleet_the_wrong_and_the_slow_are_named_and_what_is_left_out_is_counted() {
    let names: Vec<_> = (0..400).map(|at| format!("kernel-{}-{at}", "x".repeat(100))).collect();
    let node = |at: usize| {
        let row = |(number, name): (usize, &String)| match (at, number) {
            (1, _) => without_figure(name, "failed", "the device was lost"),
            (5, 399) => without_figure(name, "failed", "a rare crash"),
            (3, 398) => row(name, "cuda:0", 2.1e12),
            _ => row(name, "cuda:0", 3e12),
        };
        record(&format!("node{at}"), "Card", &names.iter().enumerate().map(row).collect::<Vec<_>>())
    };
    let markdown = Workspace::of(&(0..8).map(node).collect::<Vec<_>>()).report("markdown");
    let [_, (_, faults), (_, slow), (_, figures)] = &sections(&markdown)[..] else { panic!("{markdown}") };
    assert!(faults.iter().any(|line| line[3].contains("node5")), "{faults:?}");
    assert_eq!(
        (slow.len(), &*slow[1][0], &slow[1][5..7]),
        (2, "node3", &["2100 GB/s".to_owned(), "3000 GB/s".into()][..])
    );
    for table in [faults, figures] {
        assert!(markdown.contains(&format!("room: {} of these 400 lines", 401 - table.len())), "{markdown}");
    }
}
