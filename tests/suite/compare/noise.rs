//! What the noise between runs is taken to be.

use serde_json::{Value, json};

use super::{card, edited, judged, named, verdict, workspace};
use crate::formats::{record, row};

fn runs(speeds: &[f64]) -> Vec<Value> {
    speeds.iter().map(|&speed| card("a", speed)).collect()
}

#[test]
fn a_folder_of_baselines_teaches_the_noise_between_runs() {
    let (steady, wild) = (runs(&[1.0, 1.001, 0.999, 1.0, 1.002]), runs(&[1.0, 1.1, 0.9, 1.06, 0.93]));
    assert_eq!(verdict(&steady, card("a", 0.9), "", 1), "slower");
    assert_eq!(verdict(&wild, card("a", 0.9), "", 0), "noisy");
    assert_eq!(verdict(&wild, card("a", 0.9), "--strict", 1), "noisy");
    assert_eq!(verdict(&wild, card("a", 0.9), "--strict --allow triad", 0), "noisy");
    assert_eq!(verdict(&wild, card("a", 0.3), "", 1), "slower");
}

#[test]
fn scattered_samples_are_too_noisy_to_tell() {
    let scattered = |speed: f64| {
        let samples = [0.7, 0.8, 1.0, 1.2, 1.4].map(|it| it * 1e-3 / speed);
        edited(card("a", speed), |record| record["results"][0]["time"]["samples"] = json!(samples))
    };
    assert_eq!(verdict(&[scattered(1.0)], scattered(0.9), "", 0), "noisy");
    assert_eq!(verdict(&[scattered(1.0)], scattered(1.01), "--strict", 1), "noisy");
}

#[test]
fn a_kernel_with_two_speeds_is_not_slower_for_having_its_median_at_the_other() {
    let sampled = |usual: f64, odd: f64| {
        let samples = [vec![usual * 1e-3; 12], vec![odd * 1e-3]].concat();
        edited(card("a", 1.0 / usual), |record| record["results"][0]["time"]["samples"] = json!(samples))
    };
    assert_eq!(verdict(&[sampled(1.0, 1.12)], sampled(1.12, 1.12), "", 0), "noisy");
    assert_eq!(verdict(&[sampled(1.0, 1.0)], sampled(1.12, 1.0), "", 0), "noisy");
    assert_eq!(verdict(&[sampled(1.12, 1.12)], sampled(1.0, 1.12), "", 0), "noisy");
    // One stalled sample in the baseline excuses nothing.
    assert_eq!(verdict(&[sampled(1.0, 3.0)], sampled(1.12, 1.12), "", 1), "slower");
}

#[test]
fn time_that_others_took_is_no_slowdown() {
    let waiting = |share: f64| edited(card("a", 0.6), |record| record["results"][0]["time"]["waited"] = json!(share));
    assert_eq!(verdict(&runs(&[1.0]), waiting(0.4), "", 0), "noisy");
    assert_eq!(verdict(&runs(&[1.0]), waiting(0.01), "", 1), "slower");
}

#[test]
fn a_kernel_that_was_made_faster_is_held_to_its_new_speed() {
    let revised = |day: u32, revision: &str, speed| {
        edited(card("a", speed), |record| {
            record["started"] = json!(format!("2026-01-0{day}T00:00:00Z"));
            record["results"][0]["revision"] = json!(revision);
        })
    };
    let base = [revised(4, "new", 1.5), revised(1, "old", 1.0), revised(2, "old", 1.0), revised(3, "old", 1.0)];
    assert_eq!(verdict(&base, revised(5, "old", 1.0), "", 1), "slower");
}

fn warned(record: Value, kind: &str) -> Value {
    edited(record, |record| {
        let rows = record["results"].as_array_mut().unwrap();
        rows.iter_mut().for_each(|row| row["warnings"] = json!([{ "kind": kind, "text": "" }]));
    })
}

#[test]
fn a_row_that_takes_several_times_as_long_fails_however_noisy_it_is() {
    for slowness in [3.0, 4.6, 45.0] {
        let scattered = edited(card("a", 1.0 / slowness), |record| {
            let time = &mut record["results"][0]["time"];
            time["samples"] = json!([1.1e-3, 1.3e-3, slowness * 1e-3, slowness * 2e-3, slowness * 3e-3]);
            time["waited"] = json!(0.9);
        });
        assert_eq!(verdict(&runs(&[1.0, 0.5, 1.7]), scattered, "", 1), "slower");
        assert_eq!(verdict(&runs(&[1.0]), warned(card("a", 1.0 / slowness), "shared"), "", 1), "slower");
    }
}

#[test]
fn one_bad_baseline_hides_no_slowdown() {
    for bad in [warned(card("a", 0.5), "shared"), warned(card("a", 0.7), "throttled"), card("a", 0.7), card("a", 1.4)] {
        for good in [&[1.0, 1.002, 0.999][..], &[1.0, 1.001, 0.998, 1.0, 1.002, 0.999, 1.0]] {
            let base = [runs(good), vec![bad.clone()]].concat();
            assert_eq!(verdict(&base, card("a", 0.8), "", 1), "slower");
            assert_eq!(verdict(&base, card("a", 1.0), "", 0), "same");
        }
    }
    assert_eq!(verdict(&[card("a", 1.0), warned(card("a", 0.5), "shared")], card("a", 0.8), "", 1), "slower");
    let on_a_cpu = |speed: f64, is_debug: bool| {
        edited(record("a", "Cpu", &[row("triad", "cpu:0", 3e10 * speed)]), |it| it["tool"]["debug"] = json!(is_debug))
    };
    assert_eq!(verdict(&[on_a_cpu(1.0, false), on_a_cpu(0.1, true)], on_a_cpu(0.5, false), "", 1), "slower");
    // A kernel that is mostly at the power limit is held to that speed.
    let limited = warned(card("a", 0.9), "throttled");
    assert_eq!(verdict(&[limited.clone(), limited.clone(), card("a", 1.0), limited.clone()], limited, "", 0), "same");
}

#[test]
fn a_gate_states_the_least_slowdown_that_it_could_catch_and_does_not_pass_if_that_is_over_twofold() {
    let base = runs(&[1.0]);
    let said = workspace(&base, &base).run("compare in new").exits(0).stdout;
    assert!(said.contains("smallest slowdown that it could have caught is 5.0%"), "{said}");

    let waiting = |speed| edited(card("a", speed), |record| record["results"][0]["time"]["waited"] = json!(0.2));
    let least = named(&judged(&base, &[waiting(1.0)], "", 0), "triad")["detectable"].as_f64().unwrap();
    assert_eq!(verdict(&base, waiting(1.01 / (1.0 + least)), "", 0), "noisy");
    assert_eq!(verdict(&base, waiting(0.99 / (1.0 + least)), "", 1), "slower");

    let shared = warned(card("b", 0.5), "shared");
    assert_eq!(judged(&base, std::slice::from_ref(&shared), "", 4)["inconclusive"], true);
    judged(&[warned(card("a", 1.0), "shared")], &base, "", 4);
    judged(&base, &[card("a", 1.0), card("c", 1.0), shared.clone()], "", 4);
    judged(&base, &[card("a", 0.5), shared.clone()], "", 1);
    judged(&base, &[shared], "--allow *", 0);
}
