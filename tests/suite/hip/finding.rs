//! Which ROCm is used, and what is said of its GPUs.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use crossflop::internal::record::Status;

use super::{Card, amd, assert_all, real_rocm};
use crate::common::{self, Outcome};

const TRIAD: &str = "triad -d hip --variant wgsl -a n=1009 -a type=f32";

#[test]
fn arch_prints_a_bare_name_for_each_gpu_in_device_order_and_nothing_for_none() {
    for (gpus, lines) in [("gfx942 gfx1100", "gfx942\ngfx1100\n"), ("gfx90a gfx90a", "gfx90a\ngfx90a\n"), ("", "")] {
        let Some(card) = Card::of(gpus) else { return };
        let said = card.crossflop("arch").exits(0);
        assert_eq!([&*said.stdout, &*said.stderr], [lines, ""]);
    }
}

#[test]
fn a_runtime_that_fails_is_too_old_or_does_not_load_is_an_error_of_arch() {
    let Some(card) = Card::of("gfx942") else { return };
    let refusal = |card: &Card, reason: &str| {
        let said = card.crossflop("arch").exits(3);
        assert!(said.stdout.is_empty() && said.stderr.contains(reason), "{said:?}");
    };
    let card = Card { quirks: "failing", ..card };
    refusal(&card, "HIP did not start: made up (3)");
    let card = Card { quirks: "", root: amd::root("5.6.0").unwrap(), ..card };
    refusal(&card, "HIP is 5.6.0. Install ROCm 5.7");
    let card = Card { root: card.folder.path().into(), ..card };
    fs::create_dir(card.root.join("lib"))
        .and_then(|()| fs::write(card.root.join("lib/libamdhip64.so.6"), "cut"))
        .unwrap();
    refusal(&card, "cannot load libamdhip64");
}

#[test]
fn the_real_runtime_with_no_gpu_gives_a_reason_and_a_remedy_and_no_architecture() {
    let Some(card) = real_rocm() else { return };
    if Path::new("/dev/kfd").exists() {
        return common::say_skipped("this machine has an AMD GPU");
    }
    let said = card.crossflop("arch").exits(0);
    assert_eq!(said.stdout + &said.stderr, "");
    let listing = card.crossflop("devices").exits(0).stdout;
    assert!(listing.contains("HIP finds no GPU") && listing.contains("/dev/kfd"), "{listing}");
}

#[test]
fn a_device_has_its_address_its_infinity_cache_and_no_ceiling() {
    let Some(card) = Card::of("gfx942 gfx90a") else { return };
    let card = Card { quirks: "verbose", ..card };
    card.run("copy -d hip --variant driver -a n=1009 -a type=f32");
    let facts = card.record().devices.into_iter().filter(|it| it.id.starts_with("hip"));
    let facts: Vec<_> =
        facts.map(|it| (it.chip, it.arch.unwrap(), it.cache_bytes.unwrap() >> 20, it.ceilings)).collect();
    let expected = [("fafe:c0:00.0", "gfx942", 256), ("fafe:bf:00.0", "gfx90a", 4)];
    assert_eq!(facts, expected.map(|(chip, arch, mib)| (chip.into(), arch.into(), mib, None)));
    assert!(card.take_log().contains(&format!("flush {}", 512 << 20)));

    let cases = card.crossflop("run copy -d hip:0 --variant driver -a type=f32 --quick --dry-run").exits(0).stdout;
    assert!(cases.contains("2^27"), "an array is twice the cache even in a quick run:\n{cases}");
}

/// A command for which the system's loader would find the install `rival`.
fn beside(card: &Card, rival: &Path) -> Command {
    let (mut command, folder) = (card.command(), card.folder.path().join("path"));
    fs::create_dir_all(&folder).unwrap();
    for stem in ["libamdhip64", "libhiprtc"] {
        symlink(rival.join(format!("lib/{stem}.so.6.3.1")), folder.join(format!("{stem}.so.6"))).ok();
    }
    symlink(rival.join("lib/librocblas.so.4.3"), folder.join("librocblas.so.4")).ok();
    command.env("LD_LIBRARY_PATH", folder);
    command
}

#[test]
fn either_variable_picks_one_of_two_roots_and_the_record_has_the_files_that_were_loaded() {
    let Some(card) = Card::of("gfx942") else { return };
    let (new, old, none) = (&*card.root, &*amd::root("5.7.1").unwrap(), Path::new(""));
    let of_new = ["libamdhip64.so.6.3.1 6.3.1", "libhiprtc.so.6.3.1 6.3.1", "librocblas.so.4.3 4.3.0.made-up"];
    // The old install has its hiprtc inside the runtime, and no rocBLAS.
    let of_old = ["libamdhip64.so.5.7.1 5.7.1"];
    for (home, path, chosen, files) in
        [(old, none, old, &of_old[..]), (none, old, old, &of_old), (none, none, new, &of_new)]
    {
        let arguments =
            "run dot -d hip --variant wgsl --variant rocblas -a n=9 -a type=f32 --quick --timeout 0 -o r.json";
        Outcome::of(beside(&card, new).env("ROCM_HOME", home).env("ROCM_PATH", path), card.folder.path(), arguments)
            .exits(0);
        let mut record = card.record();
        assert_all(&record.results[..1], 1, Status::Ok, "");
        match chosen == new {
            true => assert_all(&record.results[1..], 1, Status::Ok, ""),
            false => assert_all(&record.results[1..], 1, Status::Skipped, &format!("not found in {}", old.display())),
        }
        record.devices.retain(|it| it.id == "hip:0");
        let libraries = record.devices.remove(0).software.libraries.into_iter();
        let loaded: Vec<_> =
            libraries.map(|it| format!("{} {}", common::expanded(&it.path).display(), it.version.unwrap())).collect();
        let folder = chosen.canonicalize().unwrap();
        assert_eq!(loaded, files.iter().map(|file| format!("{}/lib/{file}", folder.display())).collect::<Vec<_>>());
    }
}

#[test]
fn a_wrong_root_is_an_error_though_a_sound_one_is_on_the_library_path() {
    let Some(card) = Card::of("gfx942") else { return };
    for arguments in ["arch", &format!("run {TRIAD}"), "build triad -d hip --arch gfx942"] {
        let (mut command, folder) = (beside(&card, &card.root), card.folder.path());
        let said = Outcome::of(command.env("ROCM_HOME", folder), folder, arguments).exits(2);
        assert!(said.stdout.is_empty() && said.stderr.contains("which holds no ROCm"), "{said:?}");
    }
}

#[test]
fn what_a_node_with_no_gpu_builds_runs_behind_the_hold_on_one_with_no_hiprtc() {
    let Some(login) = Card::of("") else { return };
    let both = "triad -d hip -a n=1009 -a type=f32";
    login.crossflop(&format!("build {both} --arch gfx942")).exits(0);

    let node = |gpu| Card { root: amd::root("6.2.0").unwrap(), quirks: "verbose", ..Card::of(gpu).unwrap() };
    let [same, other] = ["gfx942", "gfx90a"].map(node);
    for node in [&same, &other] {
        symlink(login.folder.path().join("cache"), node.folder.path().join("cache")).unwrap();
    }
    assert_all(&same.run(both), 2, Status::Ok, "");
    assert!(same.take_log().iter().any(|line| line == "stamp behind the hold"));
    let device = same.record().devices.into_iter().find(|it| it.id == "hip:0").unwrap();
    assert!(device.compiler.is_none() && device.software.built_by[0].path.ends_with("libhiprtc.so.6.3.1"));

    other.crossflop(&format!("run {TRIAD} -o r.json")).exits(4);
    assert_all(&other.record().results, 1, Status::Skipped, "crossflop build -d hip --arch gfx90a");
    assert_all(&other.run("copy -d hip --variant driver -a n=9 -a type=f32"), 1, Status::Ok, "");
    assert!(other.crossflop("devices").exits(0).stdout.contains("times include launch latency"));
}
