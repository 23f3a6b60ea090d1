//! Clocks, modes, warm-up and stopping, on a made-up card whose true times are known.

use crossflop::internal::record::{Clock, Row, Time};

use crate::standin::{COPY, COPY_SECONDS, Card, assert_close, warnings};

fn time(row: &Row) -> &Time {
    row.time.as_ref().unwrap()
}

/// The card adds 5 µs to a launch that is not held back, and hangs on a first launch that is. It also adds a third to
/// a kernel that finds the cache dirty.
#[test]
fn a_cold_time_has_no_cache_hits_and_no_launch_latency_and_a_first_launch_does_not_deadlock() {
    let Some(card) = Card::with("") else { return };
    let (table, rows) = card.run(&format!("{COPY} --variant driver"));
    assert_eq!(rows.len(), 2);
    for row in &rows {
        time(row).samples.iter().for_each(|&sample| assert_close(sample, COPY_SECONDS));
        assert_eq!((time(row).clock, time(row).stop.as_deref()), (Some(Clock::Device), Some("noise")));
        assert!(time(row).host.unwrap() > time(row).median && row.warnings.is_empty(), "{row:?}");
        let interval = time(row).interval.unwrap();
        assert!(interval.low < COPY_SECONDS && COPY_SECONDS < interval.high && interval.confidence >= 0.95);
        assert_close(row.ceiling.unwrap().percent, 100.0 / 1.28);
    }
    assert!(table.contains("1000 78%"), "{table}");
}

#[test]
fn a_batch_has_warm_caches_and_a_figure_above_the_ceiling_is_flagged() {
    let Some(card) = Card::with("") else { return };
    let (table, rows) = card.run(&format!("{COPY} --mode batch"));
    assert_close(time(&rows[0]).median, COPY_SECONDS / 4.0);
    assert!(time(&rows[0]).executions.unwrap() > 1);
    assert_eq!(warnings(&rows[0]), ["above-ceiling"]);
    assert!(table.contains("!4000 312%") && table.contains("a cache served it"), "{table}");
}

#[test]
fn an_unknown_chip_has_no_ceiling() {
    let Some(card) = Card::with("unknown-chip") else { return };
    let (table, rows) = card.run(&format!("{COPY} --quick"));
    assert!(rows[0].ceiling.is_none() && card.record().devices[0].ceilings.is_none() && !table.contains('%'));
}

/// The card is lost after 2 s in one submission, and hangs with over 1,000 launches held back.
#[test]
fn a_batch_is_bounded_in_time_and_in_launches() {
    let Some(card) = Card::with("") else { return };
    let (_, rows) = card.run(&format!("{COPY} -a n=1,2^23 --mode batch --quick"));
    let executions: Vec<_> = rows.iter().map(|row| time(row).executions.unwrap()).collect();
    assert!(executions[1] <= 256 && executions[2] == 1, "{executions:?}");
}

#[test]
fn zero_reversed_and_wrapped_stamps_are_dropped_and_counted() {
    let Some(card) = Card::with("bad-stamps") else { return };
    let (_, rows) = card.run(COPY);
    time(&rows[0]).samples.iter().for_each(|&sample| assert_close(sample, COPY_SECONDS));
    assert!(time(&rows[0]).clock == Some(Clock::Device) && time(&rows[0]).dropped.unwrap() >= 3);
}

#[test]
fn a_clock_that_stands_still_or_flatters_gives_way_to_the_hosts_and_the_table_says_so() {
    for quirk in ["no-stamps", "slow-clock"] {
        let Some(card) = Card::with(quirk) else { return };
        let (table, rows) = card.run("copy -d cuda --variant ptx -a n=2^20 -a type=f32 --quick");
        assert_eq!(time(&rows[0]).clock, Some(Clock::Host));
        assert!(time(&rows[0]).median >= 64.0 * COPY_SECONDS && table.contains("* By the host's clock"), "{table}");
    }
}

#[test]
fn the_first_case_is_warmed_up_until_it_is_as_fast_as_the_next() {
    let Some(card) = Card::with("slow-start") else { return };
    let (_, rows) = card.run(COPY);
    time(&rows[0]).samples.iter().for_each(|&sample| assert_close(sample, COPY_SECONDS));
}

#[test]
fn steady_noise_stops_early_under_either_rule_and_the_record_says_why() {
    for (flags, stop) in [("", "steady"), ("--stop entropy", "entropy"), ("--max-noise 50%", "noise")] {
        let Some(card) = Card::with("noisy") else { return };
        let (table, rows) = card.run(&format!("{COPY} --timeout 100 {flags}"));
        assert_eq!(time(&rows[0]).stop.as_deref(), Some(stop));
        assert!(table.contains("~ The middle half"), "{table}");
    }
}

#[test]
fn a_card_that_keeps_slowing_is_sampled_to_the_end_and_flagged() {
    let Some(card) = Card::with("drifting") else { return };
    let (table, rows) = card.run(&format!("{COPY} --min-samples 40 --timeout 0 --max-noise 3"));
    assert_eq!((time(&rows[0]).stop.as_deref(), warnings(&rows[0])), (Some("timeout"), vec!["drifting"]));
    assert!(table.contains("still rising: try a longer --timeout"), "{table}");
}

#[test]
fn the_least_samples_are_taken_past_the_time_out_and_the_flags_are_recorded() {
    let Some(card) = Card::with("noisy") else { return };
    let (_, rows) = card.run(&format!("{COPY} --min-samples 9 --timeout 0 --max-noise 3 --stop Entropy"));
    assert_eq!((time(&rows[0]).samples.len(), time(&rows[0]).stop.as_deref()), (9, Some("timeout")));
    let recorded = serde_json::to_string(&card.record().sampling).unwrap();
    assert_eq!(recorded, r#"{"rule":"entropy","min_samples":9,"min_time":0.0,"max_noise":0.03,"timeout":0.0}"#);
}

#[test]
fn the_timer_is_calibrated_once_before_any_case_even_if_the_device_is_opened_again() {
    let Some(card) = Card::with("lost verbose") else { return };
    card.crossflop(&format!("run {COPY} -a type=f64 --quick -o r.json")).exits(3);
    let mut log = card.log();
    log.retain(|line| line != "flush");
    log.dedup();
    assert_eq!(log, ["open", "clear", "copy_f32", "open", "copy_f64"]);
    let timer = card.record().devices[0].timer.unwrap();
    assert_eq!((timer.resolution, timer.floor), (32e-9, 2048e-9));
}

/// The card has 50 MiB of cache.
#[test]
fn a_kernel_starts_with_as_much_to_write_back_as_it_will_leave_only_where_that_would_lift_its_figure() {
    let Some(card) = Card::with("large verbose") else { return };
    let dirty = |case: &str| {
        card.run(&format!("{case} -d cuda --variant ptx -a type=f32 --quick --min-samples 1"));
        card.log().into_iter().find(|line| line.starts_with("dirty"))
    };
    assert_eq!([dirty("reduce -a n=2^24"), dirty("copy -a n=2^21")], [None, None]);
    assert_eq!(dirty("copy -a n=13107200"), Some(format!("dirty {}", 25 << 20)));
}

/// The larger output is hashed on the card, and the smaller on the host.
#[test]
fn one_execution_that_errs_or_does_nothing_among_many_makes_the_row_wrong() {
    for (quirk, n) in [("errs-once", "2^14"), ("errs-once", "2^18"), ("idles-once", "2^18")] {
        let Some(card) = Card::with(quirk) else { return };
        let run = format!("run copy -d cuda --variant ptx -a n={n} -a type=f32 --quick --min-samples 60 -o r.json");
        assert!(card.crossflop(&run).exits(3).stdout.contains("after others had passed: out["));
    }
}
