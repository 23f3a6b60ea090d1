//! The command `transfer`: on two of PoCL's devices, and on a pair of the made-up NVIDIA cards.

use std::process::Command;

use crossflop::internal::record::{Clock, Link, Row, Status};
use crossflop_backends::Api;
use tempfile::tempdir;

use crate::{
    common::{Outcome, device, read_record},
    standin::Card,
};

const BRIEFLY: &str = "--quick --min-samples 2 --timeout 0 -o r.json";

fn route(row: &Row) -> String {
    row.params["route"].to_string()
}

/// The words of the lines under a title.
fn table(text: &str, title: &str) -> Vec<Vec<String>> {
    let lines = text.lines().skip_while(|line| !line.starts_with(title)).skip(2).take_while(|line| !line.is_empty());
    lines.map(|line| line.split_whitespace().map(Into::into).collect()).collect()
}

#[test]
fn two_devices_fill_the_matrices_and_each_route_counts_its_bytes_as_printed() {
    match device(Api::OpenCl) {
        Some(device) if device.driver.starts_with("Portable Computing Language") => {}
        Some(device) if device.kind.is_gpu() => {
            return crate::common::say_skipped("PoCL is not the only OpenCL driver");
        }
        _ => return crate::common::lacking("PoCL"),
    }
    let (folder, mut command) = (tempdir().unwrap(), Command::new(env!("CARGO_BIN_EXE_crossflop")));
    let arguments = format!("transfer -d opencl -a n=1,100003 {BRIEFLY}");
    let text = Outcome::of(command.env("POCL_DEVICES", "pthread pthread"), folder.path(), &arguments).exits(0).stdout;
    let rows = read_record(folder.path().join("r.json")).results;
    assert_eq!(rows.len(), 2 * 9 * 2);
    for row in &rows {
        let (route, n) = (route(row), row.params["n"].to_string().parse::<f64>().unwrap());
        let (time, bytes) =
            (row.time.as_ref().unwrap(), if route.contains("duplex") || route == "within" { 2.0 * n } else { n });
        assert_eq!((row.status, row.work["bytes"]), (Status::Ok, bytes), "{row:?}");
        let figures = if n > 1.0 { (Some(bytes / time.median), None) } else { (None, Some(time.median)) };
        assert_eq!((row.throughput.map(|it| it.value), row.latency), figures, "{row:?}");
        assert!(time.clock == Some(Clock::Host) || route == "within" && n > 1.0, "{row:?}");
        let other = if row.device == "opencl:0" { "opencl:1" } else { "opencl:0" };
        assert_eq!(row.peer.as_deref(), route.starts_with("peer").then_some(other));
    }
    assert!(text.contains("counts its n bytes once, and 2n if duplex"), "{text}");

    let matrix = table(&text, "GB/s one way");
    assert_eq!(matrix.iter().map(Vec::len).collect::<Vec<_>>(), [3, 4, 4], "{text}");
    let cells = [
        (0, 2, "opencl:1", "upload"),
        (1, 1, "opencl:0", "download"),
        (1, 2, "opencl:0", "within"),
        (2, 2, "opencl:1", "peer"),
    ];
    for (line, column, device, name) in cells {
        let speed = rows.iter().filter(|row| row.device == device && route(row) == name).find_map(|row| row.throughput);
        let shown: f64 = matrix[line][column].trim_start_matches(['~', '!', '*']).parse().unwrap();
        assert!((shown * 1e9 / speed.unwrap().value - 1.0).abs() < 1e-3, "{name}: {text}");
    }
}

#[test]
fn each_route_gives_the_driver_the_memory_that_it_names_and_none_waits_behind_the_hold() {
    let Some(card) = Card::with("copies") else { return };
    for (route, copies) in [
        ("upload", &["up pinned"][..]),
        ("download", &["down pinned"]),
        ("duplex", &["down pinned", "up pinned"]),
        ("upload-pageable", &["up pageable"]),
        ("download-pageable", &["down pageable"]),
        ("duplex-pageable", &["down pageable", "up pageable"]),
    ] {
        let before = card.log().len();
        card.crossflop(&format!("transfer -d cuda -a n=99999 -a route={route} {BRIEFLY}")).exits(0);
        let log = card.log();
        let seen: std::collections::BTreeSet<_> =
            log[before..].iter().filter_map(|line| line.strip_suffix(" 99999")).collect();
        assert!(seen.iter().eq(copies), "{route}: {seen:?}");
    }
}

#[test]
fn peers_copy_directly_where_they_can_and_the_topology_says_so() {
    for (quirks, way, access) in [("twins copies", "directly", "cuda:1"), ("twins copies apart", "by the host", "none")]
    {
        let Some(card) = Card::with(quirks) else { return };
        let text =
            card.crossflop(&format!("transfer -d cuda -a n=99999 -a route=peer,peer-duplex {BRIEFLY}")).exits(0).stdout;
        let rows = card.record().results;
        assert!(
            rows.len() == 4 && rows.iter().all(|row| row.status == Status::Ok && row.ceiling.is_none()),
            "{rows:?}"
        );
        assert!(card.log().iter().filter(|line| line.starts_with("from ")).all(|line| line.ends_with(way)));
        assert!(card.log().contains(&format!("from 1 {way}")));
        assert_eq!(table(&text, "Topology")[0], ["cuda:0", "fafe:00:00.0", "unknown", "unknown", access]);
    }
}

#[test]
fn a_driver_that_drops_a_byte_between_peers_is_wrong_and_the_rest_run() {
    let Some(card) = Card::with("twins short-copies") else { return };
    card.crossflop(&format!("transfer -d cuda -a n=1 -a route=peer,upload {BRIEFLY}")).exits(3);
    let statuses: Vec<_> = card.record().results.iter().map(|row| row.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Wrong, Status::Ok, Status::Wrong]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_links_ceiling_is_its_own_and_only_where_it_is_known() {
    let each_way = 16e9 * 16.0 / 8.0 * 128.0 / 130.0;
    for (quirks, link) in [("linked", Some(each_way)), ("", None)] {
        let Some(card) = Card::with(quirks) else { return };
        let text = card
            .crossflop(&format!("transfer -d cuda -a n=99999 -a route=upload,duplex,within {BRIEFLY}"))
            .exits(0)
            .stdout;
        let record = card.record();
        let ceilings: Vec<_> = record.results.iter().map(|row| row.ceiling.map(|it| it.value.round())).collect();
        assert_eq!(ceilings, [link.map(f64::round), link.map(|link| (2.0 * link).round()), Some(1.28e9)]);
        let known = link.map(|_| Link { speed: 16e9, width: 16, narrowed_to: Some(8) });
        assert_eq!(record.devices[0].topology.as_ref().unwrap().link, known);
        assert_eq!(text.contains("PCIe 16 GT/s x16, now x8"), link.is_some(), "{text}");
    }
}

#[test]
fn a_lone_device_is_swept_from_one_byte_and_has_a_row_for_a_peer_only_if_asked() {
    let Some(card) = Card::with("") else { return };
    let cases = card.crossflop("transfer -d cuda --dry-run").exits(0).stdout;
    assert!(
        cases.contains("n=1,route=within") && cases.contains("n=2^29,route=duplex") && !cases.contains("peer"),
        "{cases}"
    );
    assert_eq!(card.crossflop("run transfer -d cuda --dry-run").exits(0).stdout.lines().count(), 1 + 7);
    let text = card.crossflop(&format!("transfer -d cuda -a n=4 -a route=peer {BRIEFLY}")).exits(4).stdout;
    assert!(text.contains("needs a second device"), "{text}");
    card.crossflop("transfer triad").exits(2);
}

#[test]
fn a_batch_of_small_copies_is_not_passed_off_as_a_latency() {
    let (folder, Some(device)) = (tempdir().unwrap(), device(crate::common::WGPU)) else {
        return;
    };
    let arguments = format!("transfer -d {} -a route=upload -a n=4,8192 --mode batch --quick -o r.json", device.id);
    crate::crossflop(&folder, &arguments).exits(0);
    let rows = read_record(folder.path().join("r.json")).results;
    assert_eq!(rows.iter().map(|row| row.status).collect::<Vec<_>>(), [Status::Skipped, Status::Ok]);
}
