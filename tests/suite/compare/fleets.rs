//! Many chips against one baseline.

use serde_json::json;

use super::{card, edited, judged, workspace};
use crate::formats::{record, row};

#[test]
fn one_slow_card_among_many_fails_and_is_named_first() {
    let fleet: Vec<_> = (1..=9).map(|at| card(&format!("gpu{at}"), if at == 7 { 0.85 } else { 1.0 })).collect();
    let verdicts = judged(&[card("golden", 1.0)], &fleet, "", 1);
    assert_eq!(verdicts["counts"], json!({ "slower": 1, "same": 17 }));
    assert_eq!(verdicts["chips"][0]["host"], "gpu7");
}

#[test]
fn twin_cards_of_one_record_are_judged_apart() {
    let twins = record("a", "Card", &[row("triad", "cuda:0", 3e12), row("triad", "cuda:1", 2e12)]);
    let verdicts = judged(&[record("b", "Card", &[row("triad", "cuda:0", 3e12)])], &[twins], "", 1);
    assert_eq!(verdicts["counts"], json!({ "slower": 1, "same": 1 }));
    assert_eq!(verdicts["chips"][0]["chip"], "cuda:1");
}

#[test]
fn a_card_that_left_no_record_is_named() {
    let second = |host| edited(card(host, 1.0), |it| it["devices"][0]["chip"] = json!("second"));
    let fleet = [card("gpu01.lab", 1.0), second("gpu01.lab"), card("gpu02", 1.0), card("gpu02", 1.0)];
    let workspace = workspace(&[card("golden", 1.0)], &fleet);
    workspace.run("compare in new --expect gpu01=2 --expect gpu02=1").exits(0);
    let said = workspace.run("compare in new --expect gpu[01-03]=2").exits(4).stderr;
    assert!(said.contains("gpu02 has records of 1 of its 2 GPUs") && said.contains("gpu03 left no record"), "{said}");
    assert!(!said.contains("gpu01"), "{said}");
}

#[test]
fn a_host_s_cpu_does_not_stand_in_for_its_gpu() {
    let cpu = |host| record(host, "Processor", &[row("triad", "cpu:0", 1e10)]);
    judged(&[card("golden", 1.0), cpu("golden")], &[card("a", 1.0), cpu("b")], "--expect a,b=1", 4);
}
