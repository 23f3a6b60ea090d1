//! Which files are records, and what is said of those that are not.

use std::fs::File;

use serde_json::{Value, json};

use super::{ENDINGS, Workspace, lists::csv, record, row, triad};

fn edited(pointer: &str, value: Value) -> Vec<u8> {
    let mut record = triad();
    *record.pointer_mut(pointer).unwrap() = value;
    record.to_string().into()
}

#[test]
fn a_file_that_is_no_record_is_named_with_the_cause_and_nothing_is_replaced() {
    let (whole, device) = (serde_json::to_vec_pretty(&triad()).unwrap(), &triad()["devices"][0]);
    let utf16 = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let workspace = Workspace::of(&[triad()]);
    workspace.put("r.csv", "older");
    for (contents, cause) in [
        (Vec::new(), "it is empty"),
        (whole[..whole.len() / 2].into(), "cut short"),
        (whole[..whole.len() - 1].into(), "cut short"),
        (b"{\"host\": \"\xc3".into(), "cut short"),
        (b"Function MBytes/sec".into(), "not a crossflop record"),
        (b"{\"meta\": {}, \"benchmarks\": []}".into(), "not a crossflop record"),
        (b"[]".into(), "not a crossflop record"),
        (b"[1]".into(), "not a crossflop record"),
        ("[".repeat(100_000).into(), "not a crossflop record"),
        ([&whole[..], &whole].concat(), "trailing characters"),
        (b"{\"format\": 1, \"results\": [NaN]}".into(), "not valid JSON: expected value at line 1"),
        (utf16, "save it as UTF-8"),
        (edited("/format", json!(2)), "format 2, and this crossflop reads format 1: a newer"),
        (b"{\"results\": 5, \"format\": 2}".into(), "format 2"),
        (b"{\"format\": 1}".into(), "missing field `tool`"),
        (edited("/results/0/status", json!("great")), "`great`"),
        (edited("/results/0/throughput/unit", json!("GB/s")), "`GB/s`"),
        (edited("/results/0/throughput/value", json!(null)), "null"),
        (edited("/results/0/throughput/value", json!(-1)), "not above zero"),
        (edited("/results/0/time/median", json!(0)), "not above zero"),
        (edited("/results/0/params/n", json!([1])), "expected a number"),
        (edited("/results/0/status", json!("wrong")), "it has a throughput"),
        (edited("/results/0/device", json!("cuda:7")), "cuda:7"),
        (edited("/devices", json!([device, device])), "two of its devices"),
    ] {
        workspace.put("in/bad.json", contents);
        workspace.refuses("report in -o r.csv -o new.md", &["bad.json", cause]);
    }
    workspace.refuses("report in --format csv", &["bad.json"]);
    assert_eq!((workspace.text("r.csv"), workspace.path("").read_dir().unwrap().count()), ("older".into(), 2));
}

#[test]
fn a_missing_path_and_a_file_over_the_limit_are_refused() {
    let workspace = Workspace::of(&[triad()]);
    workspace.refuses("report in nowhere -o r.md", &["cannot read nowhere"]);
    File::create(workspace.path("huge.json")).unwrap().set_len((256 << 20) + 1).unwrap();
    workspace.refuses("report huge.json -o r.md", &["huge.json", "256 MiB"]);
}

#[test]
fn a_record_reads_the_same_however_it_was_saved_and_whatever_a_later_version_adds() {
    let workspace = Workspace::of(&[triad()]);
    let reports = || {
        workspace.run(&format!("report in -o r.{}", ENDINGS.join(" -o r."))).exits(0);
        ENDINGS.map(|ending| workspace.text(&format!("r.{ending}")))
    };
    let clean = reports();
    let mut later = triad();
    later["weather"] = json!({ "rain": [true, null] });
    later["devices"][0]["kind"] = json!("quantum");
    later["devices"][0]["timer"] = json!({ "clock": "atomic", "resolution": 1e-9, "floor": 1e-6 });
    later["devices"][0]["fans"] = json!(3);
    later["results"][0]["time"]["clock"] = json!("atomic");
    later["results"][0]["throughput"]["mood"] = json!("good");
    later["results"][0]["peer"] = json!(null);
    let windows = format!("\u{feff}{:#}\n\n", triad()).replace('\n', "\r\n");
    for text in [later.to_string(), windows, triad().to_string().replace("268435456", "268435456.0")] {
        workspace.put("in/0000.json", &text);
        assert_eq!(reports(), clean, "{text}");
    }
}

#[test]
fn unknown_tiers_modes_and_apis_are_in_every_format() {
    let mut novel = row("triad", "sycl:0", 3e12);
    (novel["tier"], novel["mode"], novel["params"]) =
        (json!("heroic"), json!("tepid"), json!({ "a": -0.5, "b": true }));
    let workspace = Workspace::of(&[record("node", "Card", &[novel])]);
    for format in ["html", "markdown", "csv", "junit", "bencher", "github-bigger", "github-smaller"] {
        let text = workspace.report(format);
        assert!(["sycl", "tepid", "a=-0.5", "b=true"].iter().all(|word| text.contains(word)), "{text}");
    }
}

#[test]
fn folders_are_searched_to_any_depth_and_no_record_is_read_twice() {
    let workspace = Workspace::of(&[]);
    for name in ["in/b/deep/C.JSON", "in/a.json", "in/d.json/e.json", "loose.txt"] {
        workspace.put(name, triad().to_string());
    }
    for name in ["in/notes.txt", "in/.partial.json", "in/.git/a.json", "in/r.Bencher.json", "in/b/r.smaller.json"] {
        workspace.put(name, "no record");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(workspace.path("in"), workspace.path("in/b/loop")).unwrap();
    let lines = csv(&workspace.run("report in in/b/../a.json loose.txt in/b --format csv").exits(0).stdout);
    let files: Vec<_> = lines.iter().map(|line| line["file"].replace('\\', "/")).collect();
    assert_eq!(files, ["in/a.json", "in/b/deep/C.JSON", "in/d.json/e.json", "loose.txt"]);
}
