//! The catalog on the made-up cards.

use std::{collections::BTreeSet, process::Command};

use crossflop::internal::record::{Clock, Status};

use super::{Card, amd, assert_all};

#[test]
fn shaders_that_use_subgroups_barriers_and_atomics_are_right_in_wavefronts_of_64_and_of_32() {
    let Some(card) = Card::of("gfx942 gfx1100") else { return };
    let rows = card.run("sort scan reduce histogram -d hip --tier portable -a n=5237 --mode warm");
    assert!(["hip:0", "hip:1"].iter().all(|id| rows.iter().any(|row| row.device == *id && row.benchmark == "sort")));
    assert_all(&rows, rows.len().max(8), Status::Ok, "");
}

#[test]
fn rocblas_gets_row_major_operands_in_the_order_that_blas_wants() {
    let Some(card) = Card::of("gfx90a") else { return };
    let rows = card.run("dot gemm gemv transpose -d hip --variant rocblas -a n=37");
    assert_all(&rows, 7, Status::Ok, "");
    assert!(rows.iter().all(|row| row.tier == "library"));
}

#[test]
fn every_sample_but_a_plans_first_is_stamped_behind_the_hold() {
    let Some(card) = Card::of("gfx1100") else { return };
    let card = Card { quirks: "verbose", ..card };
    let rows = card.run("copy -d hip --variant wgsl -a n=100003 -a type=f32");
    let time = rows[0].time.as_ref().unwrap();
    let stamps: Vec<_> = card.take_log().into_iter().filter(|line| line.starts_with("stamp")).collect();
    assert_eq!(time.clock, Some(Clock::Device));
    assert!(stamps.iter().rev().take(2 * time.samples.len()).all(|line| line == "stamp behind the hold"), "{stamps:?}");
}

#[test]
fn each_route_gives_the_runtime_the_memory_that_it_names() {
    let routes = "upload,download,upload-pageable,download-pageable,duplex,duplex-pageable,within,peer,peer-duplex";
    for (quirks, way) in [("verbose", "directly"), ("verbose apart", "by the host")] {
        let Some(card) = Card::of("gfx942 gfx942") else { return };
        let card = Card { quirks, ..card };
        let briefly = "--quick --min-samples 2 --timeout 0 --mode warm -o r.json";
        card.crossflop(&format!("transfer -d hip -a n=99999 -a route={routes} {briefly}")).exits(0);
        assert_all(&card.record().results, 2 * 9, Status::Ok, "");
        let log = card.take_log();
        let seen: BTreeSet<_> = log.iter().filter_map(|line| line.strip_suffix(" 99999")).collect();
        let (there, back) = (format!("from 0 {way}"), format!("from 1 {way}"));
        assert_eq!(seen, ["up pinned", "down pinned", "up pageable", "down pageable", "within", &there, &back].into());
    }
}

#[test]
fn a_kernel_that_loses_the_device_fails_its_row_and_the_run_goes_on() {
    let Some(card) = Card::of("gfx942") else { return };
    let card = Card { quirks: "lost", ..card };
    card.crossflop("run copy -d hip --variant wgsl --variant driver -a n=9 -a type=f32 --quick -o r.json").exits(3);
    let rows = card.record().results;
    assert_all(&rows[..1], 1, Status::Failed, "made up (700)");
    assert_all(&rows[1..], 1, Status::Ok, "");
}

#[test]
fn the_libraries_that_forward_to_cuda_build_and_have_every_function_of_the_made_up_ones() {
    let Some((hip, card)) = amd::headers().zip(Card::of("")) else { return };
    let Some(cuda) = crate::standin::toolkit() else { return crate::common::lacking("CUDA's toolkit") };
    let mut build = Command::new("bash");
    build.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forward/build")).args([
        card.folder.path(),
        &hip,
        &cuda.join("include"),
    ]);
    assert!(build.status().unwrap().success());
    let functions = |root: &std::path::Path| {
        let files = root.join("lib").read_dir().unwrap().map(|file| file.unwrap().path());
        let listing = Command::new("nm").args(["-D", "--defined-only", "-j"]).args(files).output().unwrap().stdout;
        let names = String::from_utf8(listing).unwrap();
        names
            .lines()
            .filter(|it| it.starts_with("hip") || it.starts_with("rocblas"))
            .map(String::from)
            .collect::<BTreeSet<_>>()
    };
    assert!(functions(&card.root).contains("hipInit"));
    assert_eq!(functions(card.folder.path()), functions(&card.root));
}
