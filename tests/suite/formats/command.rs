//! Which files `report` and `run` write, and how they end.

use super::{ENDINGS, Workspace, lists::csv, record, triad, troubled};
use crate::{
    command,
    common::{Outcome, read_record},
};

const RUN: &str = "run mul -d cpu --tier tuned -a n=9 -a type=f32 --quick";

#[test]
fn an_ending_and_a_formats_name_give_the_same_report_under_any_locale() {
    let workspace = Workspace::of(&[troubled()]);
    let names = ["html", "markdown", "csv", "junit", "bencher", "github-bigger", "github-smaller"];
    let arguments = format!("report in -o R.{}", ENDINGS.join(" -o R.").to_uppercase().replace("-O", "-o"));
    let outcome = Outcome::of(command().env("LC_ALL", "de_DE.UTF-8"), workspace.0.path(), &arguments).exits(0);
    assert!(outcome.stdout.is_empty());
    for warning in ["wrong or failed: 2 of 5 results", "incomplete: 1 of 1 records"] {
        assert!(outcome.stderr.contains(warning), "{outcome:?}");
    }
    for (ending, name) in ENDINGS.into_iter().zip(names) {
        workspace.run(&format!("report in --format {name} -o other.md")).exits(0);
        let by_ending = workspace.text(&format!("R.{}", ending.to_uppercase()));
        assert_eq!([workspace.text("other.md"), workspace.report(name)], [by_ending.clone(), by_ending]);
    }
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_any_is() {
    let workspace = Workspace::of(&[triad()]);
    workspace.put("record.csv", triad().to_string());
    for (flags, cause) in [
        ("", "--output"),
        ("-o r.md -o r.txt", "format of r.txt"),
        ("-o r.md -o r.json", ".bencher.json"),
        ("-o r.md -o nowhere/r.csv", "does not exist"),
        ("--format csv -o in", "not a folder"),
        ("--format pdf -o r.pdf", "markdown"),
        ("--format csv -o r.md -o r.csv", "one file"),
        ("--format bencher -o in/../in/0000.json", "one of the inputs"),
        ("record.csv -o r.md -o record.csv", "one of the inputs"),
        ("--format bencher -o in/new.json", "taken for a record"),
    ] {
        workspace.refuses(&format!("report in {flags}"), &[cause]);
    }
    assert_eq!([workspace.path(""), workspace.path("in")].map(|folder| folder.read_dir().unwrap().count()), [2, 1]);
    assert_eq!(
        [workspace.text("in/0000.json"), workspace.text("record.csv")],
        [triad().to_string(), triad().to_string()]
    );
}

/// A limit of no bytes on any file fails each write, as a full disk does.
#[test]
#[cfg(unix)]
fn on_a_full_disk_the_older_report_stays() {
    let workspace = Workspace::of(&[triad()]);
    workspace.put("r.csv", "older");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"trap "" XFSZ; ulimit -f 0; exec "$0" "$@""#, env!("CARGO_BIN_EXE_crossflop")]);
    assert!(
        Outcome::of(&mut shell, workspace.0.path(), "report in -o r.csv")
            .exits(2)
            .stderr
            .contains("cannot write r.csv")
    );
    assert_eq!((workspace.text("r.csv"), workspace.path("").read_dir().unwrap().count()), ("older".into(), 2));
}

#[test]
fn reports_may_lie_among_their_records() {
    let workspace = Workspace::of(&[triad()]);
    let before = workspace.report("csv");
    workspace.run(&format!("report in -o in/r.{}", ENDINGS.join(" -o in/r."))).exits(0);
    assert_eq!(workspace.report("csv"), before);
}

#[test]
fn with_no_record_or_no_result_nothing_is_written() {
    for (records, lacked) in [(vec![], "no record"), (vec![record("node", "Card", &[])], "no result")] {
        let workspace = Workspace::of(&records);
        assert!(workspace.run("report in -o r.xml").exits(4).stderr.contains(lacked));
        assert!(!workspace.path("r.xml").exists());
    }
}

#[test]
fn a_run_writes_the_reports_that_its_record_gives_and_keeps_the_record() {
    let workspace = Workspace::of(&[]);
    workspace.run(&format!("{RUN} -o run.{}", ENDINGS.join(" -o run."))).exits(0);
    workspace.run(&format!("report results/local/ -o r.{}", ENDINGS.join(" -o r."))).exits(0);
    for ending in ENDINGS {
        assert_eq!(workspace.text(&format!("run.{ending}")), workspace.text(&format!("r.{ending}")));
    }
    let line = csv(&workspace.text("run.csv")).remove(0);
    let saved = read_record(workspace.path(&line["file"])).results.remove(0);
    assert_eq!(line["throughput"].parse(), Ok(saved.throughput.unwrap().value));
}

#[test]
fn a_run_that_fails_still_replaces_its_report() {
    let workspace = Workspace::of(&[]);
    workspace.put("tests", "older");
    workspace.run(&format!("{RUN} -d cpu:9 -o in/ -o tests --format junit")).exits(4);
    assert!(workspace.text("tests").contains("the run is incomplete") && workspace.text("tests").contains("mul/cpu/"));
    assert!(!workspace.path("results").exists() && workspace.path("in").read_dir().unwrap().count() == 1);
}

#[test]
fn a_run_tries_its_reports_before_it_measures() {
    let workspace = Workspace::of(&[]);
    for (flags, cause) in [
        ("-o in/ -o nowhere/r.md", "does not exist"),
        ("--format csv", "--output"),
        ("-o in/ --format csv", "names 0"),
        ("-o r.json -o b.json --format bencher", "names 2"),
        ("-o in/ -o in/b.json --format bencher", "taken for a record"),
    ] {
        workspace.refuses(&format!("{RUN} {flags}"), &[cause]);
    }
    workspace.put("my.wgsl", "@compute @workgroup_size(1) fn main() {}");
    workspace.put("my.toml", "shader = 'my.wgsl'\ndispatch = [{ workgroups = 1 }]");
    for input in ["my.toml", "my.wgsl"] {
        workspace.refuses(&format!("run my.toml -d cpu -o in/ --format csv -o {input}"), &["one of the inputs"]);
    }
    assert_eq!(workspace.path("in").read_dir().unwrap().count(), 0);
}
