//! What NVML's readings do to a row, on a made-up card.

use crossflop::internal::record::{EccErrors, Status};

use crate::standin::{COPY, COPY_SECONDS, Card, assert_close, warnings};

#[test]
fn a_row_has_the_clocks_the_heat_the_power_and_the_work_of_a_joule() {
    let Some(card) = Card::with("") else { return };
    let (table, rows) = card.run(COPY);
    let sensors = rows[0].telemetry.unwrap();
    assert_eq!([sensors.clock, sensors.memory_clock, sensors.celsius], [2e9, 1e7, 61.0].map(Some));
    // The driver's own average, of 150.5 W, lags and takes in other rows.
    assert_eq!(sensors.watts, sensors.energy.map(|energy| energy.watts));
    assert_eq!(card.run(&format!("{COPY} --quick")).1[0].telemetry.unwrap().watts, None);
    assert_eq!(sensors.ecc_errors, Some(EccErrors { corrected: 0, uncorrected: 0 }));
    // Each end of the reading can fall inside a batch.
    let share = sensors.energy.unwrap().work_per_joule.unwrap() / (131_072.0 / 0.008);
    assert!((share - 1.0).abs() < 0.1, "{share}");
    assert!(table.contains("Sensors: 2000 MHz, 61 °C, "), "{table}");
}

#[test]
fn without_nvml_there_is_still_a_figure() {
    let Some(card) = Card::with("no-nvml") else { return };
    let (_, rows) = card.run(COPY);
    assert!(rows[0].throughput.is_some() && rows[0].telemetry.is_none());
}

#[test]
fn an_occasional_throttled_sample_is_retaken() {
    let Some(card) = Card::with("power-blips") else { return };
    let (_, rows) = card.run(&format!("{COPY} --min-samples 40"));
    let time = rows[0].time.as_ref().unwrap();
    time.samples.iter().for_each(|&sample| assert_close(sample, COPY_SECONDS));
    assert!(time.samples.len() >= 40 && time.retaken.unwrap() >= 5 && rows[0].warnings.is_empty(), "{:?}", rows[0]);
}

#[test]
fn a_clock_that_is_always_throttled_still_gives_a_figure_and_it_is_flagged() {
    let Some(card) = Card::with("hot") else { return };
    let (table, rows) = card.run(COPY);
    assert_close(rows[0].time.as_ref().unwrap().median, 2.0 * COPY_SECONDS);
    assert_eq!(warnings(&rows[0]), ["throttled"]);
    assert!(table.contains("!500.0") && table.contains("because of heat"), "{table}");
}

#[test]
fn other_users_of_the_gpu_are_named_and_our_own_process_is_not_one() {
    for (quirks, sign) in [
        ("shared", Some("(process 1)")),
        ("shared container", Some("(process 1)")),
        ("busy", Some("80% busy")),
        ("container", None),
    ] {
        let Some(card) = Card::with(quirks) else { return };
        let (table, rows) = card.run(&format!("{COPY} --quick"));
        assert_eq!(warnings(&rows[0]), sign.map(|_| "shared").as_slice(), "{quirks}");
        assert!(table.contains(sign.unwrap_or_default()), "{table}");
    }
}

#[test]
fn a_corrected_memory_error_is_a_warning_and_an_uncorrected_one_fails_the_row() {
    let Some(card) = Card::with("corrected") else { return };
    let (_, rows) = card.run(&format!("{COPY} -a type=f64 --quick"));
    assert_eq!((warnings(&rows[0]), warnings(&rows[1])), (vec!["ecc"], vec![]));

    let Some(card) = Card::with("uncorrected") else { return };
    card.crossflop(&format!("run {COPY} --quick -o r.json")).exits(3);
    let row = &card.record().results[0];
    assert_eq!((row.status, row.throughput), (Status::Failed, None));
    assert_eq!(row.telemetry.unwrap().ecc_errors, Some(EccErrors { corrected: 0, uncorrected: 2 }));
}
