//! What the page says of the real records in results/. The expected values come from those records' JSON.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{common::Outcome, files};

const RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/results");

const SECTIONS: [&str; 13] = [
    "summary",
    "benchmarks",
    "tiers",
    "portability",
    "roofline",
    "layers",
    "tokens",
    "sweeps",
    "transfers",
    "energy",
    "samples",
    "figures",
    "sources",
];

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&fs::read_to_string(Path::new(RESULTS).join(path)).unwrap()).unwrap()
}

fn page_of(record: &Value) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("r.json"), record.to_string()).unwrap();
    Outcome::of(&mut crate::command(), folder.path(), "report r.json -o page.html").exits(0);
    fs::read_to_string(folder.path().join("page.html")).unwrap()
}

/// The words of one section, with a single space wherever the markup has tags or spaces.
fn words(page: &str, id: &str) -> String {
    let (_, rest) = page.split_once(&format!("<section id=\"{id}\"")).unwrap_or_else(|| panic!("there is no {id}"));
    let texts = rest.split("</section>").next().unwrap().split('<').map(|part| part.split_once('>').unwrap().1);
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn rows(record: &Value) -> impl Iterator<Item = &Value> + Clone {
    record["results"].as_array().unwrap().iter()
}

#[test]
fn the_page_of_a_full_run_has_every_row_and_leads_with_the_fastest() {
    let record = read_json("h100.json");
    let page = page_of(&record);
    assert_eq!(page.matches("<tr id=\"f").count(), rows(&record).count());

    let (summary, right) = (words(&page, "summary"), rows(&record).filter(|row| row["status"] == "ok").count());
    assert!(summary.contains(&format!("{right} of {} measurements", rows(&record).count())), "{summary}");
    let best = |benchmark: &str, ty: Option<&str>| {
        let of_case = |row: &&Value| row["benchmark"] == benchmark && ty.is_none_or(|ty| row["params"]["type"] == ty);
        rows(&record).filter(of_case).filter_map(|row| row["throughput"]["value"].as_f64()).fold(0.0, f64::max)
    };
    for (title, figure) in [
        ("Memory bandwidth", format!("{:.0} GB/s", best("triad", None) / 1e9)),
        ("Arithmetic, 64-bit", format!("{:.2} TFLOP/s", best("fma", Some("f64")) / 1e12)),
        ("Matrix product, 16-bit", format!("{:.1} TFLOP/s", best("gemm", Some("f16")) / 1e12)),
    ] {
        let panel = summary.split_once(title).unwrap().1.split("IQR").next().unwrap();
        assert!(panel.contains("H100") && panel.contains(&figure), "{title} should be {figure}: {panel}");
    }

    // Triad does 2 FLOP for 12 bytes, and the stencil 8 for 8.
    let roofline = words(&page, "roofline");
    for placed in ["triad f32 0.167 FLOP/B", "stencil f32 1 FLOP/B", "scan u32 bytes only"] {
        assert!(roofline.contains(placed), "{placed}: {roofline}");
    }
    // The card has two levels of cache, and the record sweeps two benchmarks under three APIs.
    let sweeps = words(&page, "sweeps");
    assert_eq!([" L1 ", " L2 ", " L3 "].map(|level| sweeps.matches(level).count()), [6, 6, 0]);
}

/// Only the highlights, which the command passes in, go by name: the headlines, and that m counts the tokens of `linear`.
#[test]
fn benchmarks_of_unknown_names_get_the_same_charts_from_their_kinds_and_work() {
    let known = crossflop::internal::record::read(&Path::new(RESULTS).join("h100.json")).unwrap();
    let mut renamed = known.clone();
    let names = renamed.results.iter_mut().map(|row| &mut row.benchmark);
    let names = names.chain(renamed.benchmarks.iter_mut().map(|it| &mut it.name));
    names.filter(|name| *name != "linear").for_each(|name| name.insert(0, 'Ω'));
    let [known, renamed] = [known, renamed].map(|record| page_of(&serde_json::to_value(record).unwrap()));
    for id in ["benchmarks", "tiers", "portability", "sweeps", "transfers", "energy", "figures"] {
        assert!(words(&known, id) == words(&renamed, id).replace('Ω', ""), "{id}");
    }
    // A longer name may find no room in the chart, so only the shares beside it are compared.
    let shares = |page| words(page, "roofline").split_once("Share of the roof").unwrap().1.replace('Ω', "");
    assert_eq!(shares(&known), shares(&renamed));
}

#[test]
fn the_saved_page_has_every_section_and_is_of_the_present_records() {
    let page = fs::read_to_string(Path::new(RESULTS).join("report.html")).unwrap();
    assert!(SECTIONS.into_iter().all(|id| words(&page, id).len() > 100));
    let (sources, paths) = (words(&page, "sources"), [files("results", "json"), files("results/published", "json")]);
    let records: Vec<_> = paths.concat().into_iter().map(|path| (read_json(&path), path)).collect();
    assert!(sources.contains(&format!(" {} records ", records.len())), "run results/render");
    for (record, path) in records {
        let listed = format!("{} {} ", path.file_name().unwrap().display(), rows(&record).count());
        let is_present = record["imported"].is_object() || sources.contains(record["started"].as_str().unwrap());
        assert!(sources.contains(&listed) && is_present, "{listed}is out of date in the page: run results/render");
    }
}
