//! What holds whatever the tool.

use std::fs::{self, File};

use serde_json::json;
use tempfile::tempdir;

use super::{
    babelstream::{CSV, TEXT},
    clpeak::{FIRST_LOG, SECOND_XML},
    imported, imported_with, nvbench, of_devices, refused, refused_with, rows, sound,
};
use crate::{crossflop, files};

#[test]
fn a_record_claims_no_host_or_date_and_carries_its_credit() {
    let (record, _) = imported_with(TEXT, "--credit A&B");
    assert_eq!((&record["host"], &record["started"]), (&json!({ "name": "unknown" }), &json!("1970-01-01T00:00:00Z")));
    assert_eq!(record["imported"]["credit"], "A&B");
}

#[test]
fn a_file_gives_the_same_record_however_it_was_saved() {
    for text in [TEXT, CSV, FIRST_LOG, SECOND_XML, &nvbench::sample()] {
        let clean = imported(text);
        let unindented = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replace('\n', " \n\n"), unindented] {
            assert_eq!(imported(&saved), clean, "{saved}");
        }
    }
}

#[test]
fn model_names_the_devices_that_lack_a_name_or_the_one_that_it_is_given_for() {
    let models = |text: &str, flags| {
        let (record, outcome) = imported_with(text, flags);
        (of_devices(&record, "chip").join(", "), outcome.stderr.contains("give it with --model"))
    };
    let nameless = TEXT.replace("Card One", "");
    assert_eq!(models(&nameless, ""), ("Unnamed device in job.out #0".into(), true));
    assert_eq!(models(&nameless, "--model =1+1"), ("=1+1 #0".into(), false));
    assert_eq!(models(&TEXT.replace("One", "One (RADV X)"), ""), ("Card One #0".into(), false));
    assert_eq!(models(TEXT, "--model <script>"), ("<script> #0".into(), false));

    let mixed = SECOND_XML.replacen("Card One", "gfx900:xnack-", 1);
    assert_eq!(models(&mixed, ""), ("gfx900 #0, Card One #0".into(), true));
    assert_eq!(models(&mixed, "--model CPU:0=a|b --model Big"), ("Big #0, a|b #0".into(), false));
    refused_with(SECOND_XML, "--model Big", "as DEVICE=NAME: it has hip:0 `Card One`, cpu:0");
    refused_with(TEXT, "--model cuda:0=Big", "--model names `cuda:0`, and it has hip:0");
    refused_with(TEXT, "--model Big --model Small", "given twice");
}

#[test]
fn a_devices_name_cannot_steer_the_terminal() {
    let (record, outcome) = imported_with(&TEXT.replace("Card One", "A\u{1b}[2JB"), "");
    assert_eq!(of_devices(&record, "name"), ["A\u{1b}[2JB"]);
    assert_eq!(outcome.stdout, "hip:0  A [2JB: 5 unchecked\n");
}

#[test]
fn foreign_files_are_refused() {
    refused(" \n", "it is empty");
    for foreign in
        ["BabelStream is a benchmark\nDevice: none\n", "<html/>", "a,b\n1,2\n", r#"{"context":{},"benchmarks":[]}"#]
    {
        refused(foreign, "not a result of BabelStream");
    }
    refused(&imported(TEXT).to_string(), "a crossflop record already");
    refused(&[TEXT, FIRST_LOG].concat(), "both BabelStream and clpeak");
    refused_with(b"\xff\xfeB\0", "", "UTF-8");
}

#[test]
fn the_limits_hold_and_the_input_is_never_replaced() {
    let folder = tempdir().unwrap();
    File::create(folder.path().join("big.log")).unwrap().set_len((128 << 20) + 1).unwrap();
    assert!(crossflop(&folder, "import big.log -o r.json").exits(2).stderr.contains("128 MiB"));
    refused(&FIRST_LOG.replace("int4  : 30.50\n", &"int : 1\n".repeat(100_000)), "the limit is 100000 rows");

    fs::write(folder.path().join("in.json"), nvbench::sample()).unwrap();
    assert!(crossflop(&folder, "import in.json -o ./in.json").exits(2).stderr.contains("would replace in.json"));
    assert_eq!(fs::read_to_string(folder.path().join("in.json")).unwrap(), nvbench::sample());
    assert!(crossflop(&folder, "import absent.log -o new/").exits(2).stderr.contains("absent.log"));
    assert!(crossflop(&folder, "import in.json -o r.csv").exits(2).stderr.contains("r.csv"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn published_records_are_sound_and_credited_in_the_manual_too() {
    let manual = include_str!("../../../docs/import.md");
    for path in files("results/published", "json") {
        let record = sound(&path);
        let (credit, file) =
            (record["imported"]["credit"].as_str().unwrap(), record["imported"]["file"].as_str().unwrap());
        assert!(credit.contains(file) && manual.contains(file), "{}", path.display());
        assert!(rows(&record).all(|row| row["status"] == "unchecked"));
    }
}
