//! Every way in which a bad run could slip through the gate.

use serde_json::{Value, json};

use super::{card, edited, judged, verdict, workspace};
use crate::formats::{record, row, without_figure};

fn ending(status: &str) -> Value {
    edited(card("a", 1.0), |record| record["results"][0] = without_figure("triad", status, "a reason"))
}

#[test]
fn a_lost_figure_is_a_regression_and_a_fault_is_worse() {
    let (base, gone) = ([card("a", 1.0)], record("a", "Card", &[row("copy", "cuda:0", 2e12)]));
    assert_eq!(verdict(&base, ending("skipped"), "", 1), "missing");
    assert_eq!(verdict(&base, gone, "", 1), "missing");
    for fault in ["wrong", "failed"] {
        assert_eq!(verdict(&base, ending(fault), "--allow *", 3), fault);
        assert_eq!(verdict(&[ending(fault)], ending(fault), "", 3), fault);
        assert_eq!(verdict(&[ending(fault)], card("a", 1.0), "", 0), "new");
    }
    assert_eq!(judged(&[ending("skipped")], &[ending("skipped")], "", 0)["counts"], json!({ "same": 1 }));
}

#[test]
fn a_good_run_of_a_chip_does_not_hide_its_wrong_one() {
    judged(&[card("a", 1.0)], &[card("a", 1.0), ending("wrong"), card("a", 1.0)], "", 3);
}

#[test]
fn a_model_that_has_vanished_is_missed() {
    let base = [card("a", 1.0), record("b", "Other", &[row("triad", "cuda:0", 1e12)])];
    assert_eq!(judged(&base, &[card("a", 1.0)], "", 1)["counts"], json!({ "missing": 1, "same": 2 }));
}

#[test]
fn an_incomplete_or_empty_side_never_passes() {
    let (base, cut) = ([card("a", 1.0)], |record| edited(record, |it| it["complete"] = json!(false)));
    judged(&base, &[cut(card("a", 1.0))], "--allow *", 4);
    judged(&base, &[cut(card("a", 0.5))], "", 4);
    judged(&base, &[cut(ending("wrong"))], "", 3);
    judged(&base, &[], "--allow *", 4);
    judged(&base, &[record("a", "Card", &[])], "--allow *", 4);
    judged(&[], &base, "", 4);
    judged(&[cut(card("a", 1.0))], &base, "", 0);
}

#[test]
fn only_the_rows_that_a_pattern_names_are_allowed() {
    let base = [card("a", 1.0)];
    assert_eq!(verdict(&base, card("a", 0.5), "--allow gemm --allow TRIAD/cuda", 0), "slower");
    assert_eq!(verdict(&base, ending("skipped"), "--allow triad", 0), "missing");
    assert_eq!(verdict(&base, card("a", 0.5), "--allow triad/vulkan --allow copy --allow tri", 1), "slower");
}

#[test]
fn a_record_does_not_vouch_for_itself_from_among_the_baselines() {
    workspace(&[card("a", 1.0), card("a", 0.5)], &[]).run("compare in in/0001.json").exits(1);
    workspace(&[card("a", 1.0)], &[]).run("compare in/0000.json in/0000.json --strict").exits(0);
}

#[test]
fn a_bad_file_on_either_side_is_named_with_its_cause() {
    let whole = card("a", 1.0).to_string();
    for (text, cause) in
        [(&whole[..200], "cut short"), (r#"{"benchmarks":[]}"#, "not a crossflop record"), (r#"{"format":2}"#, "newer")]
    {
        let workspace = workspace(&[card("a", 1.0)], &[]);
        workspace.put("bad.json", text);
        workspace.refuses("compare in bad.json", &["bad.json", cause]);
        workspace.refuses("compare bad.json in", &["bad.json", cause]);
        workspace.refuses("run triad -d cpu --baseline bad.json", &["bad.json", cause]);
    }
    workspace(&[], &[]).refuses("compare in nowhere", &["nowhere"]);
}

#[test]
fn a_row_that_is_no_longer_checked_fails() {
    let unchecked = edited(card("a", 2.0), |record| record["results"][0]["status"] = json!("unchecked"));
    assert_eq!(verdict(&[card("a", 1.0)], unchecked.clone(), "", 1), "missing");
    assert_eq!(verdict(&[card("a", 1.0)], unchecked.clone(), "--allow triad", 0), "missing");
    assert_eq!(verdict(&[unchecked], card("a", 2.0), "", 0), "same");
}

#[test]
fn a_manifest_is_not_compared_with_its_namesake_in_the_catalog() {
    let own = edited(card("a", 3.0), |record| record["results"][0]["manifest"] = json!("triad.toml"));
    assert_eq!(judged(&[card("a", 1.0)], &[own], "", 1)["counts"], json!({ "missing": 1, "new": 1, "same": 1 }));
}
