//! What the noise between runs is taken to be.

use serde_json::{Value, json};

use super::{card, edited, verdict};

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
