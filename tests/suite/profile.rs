//! `profile`, and `run --once` under a profiler, on a made-up card.

use crossflop::internal::record::Status;

use crate::standin::{COPY, Card, assert_close};

fn profile(card: &Card, arguments: &str) -> String {
    card.crossflop(&format!("profile {arguments} --quick -o r.json")).exits(0).stdout
}

#[test]
fn a_profile_has_each_step_and_its_counters_and_no_job_is_timed_under_the_profiler() {
    let Some(card) = Card::with("") else { return };
    // Every third fill takes a tick longer, which the median of five samples leaves out.
    let text = profile(&card, "copy scan --variant ptx,driver -a n=2^16 -a type=f32,u32 --min-samples 5");
    insta::assert_snapshot!(text.split_once("arithmetic rate.\n\n").unwrap().1);
    assert!(card.log().iter().all(|line| line == "open" || line == "clear"), "{:?}", card.log());
    for row in card.record().results {
        assert_close(row.profile.unwrap().steps.iter().map(|step| step.seconds).sum(), row.time.unwrap().median);
    }
}

#[test]
fn the_real_cupti_knows_every_metric_on_each_family_of_chips_and_a_chip_may_lack_some() {
    for (chip, has_dram) in [("TU102", true), ("GA100", true), ("AD102", true), ("GB202", true), ("GA10B", false)] {
        let Some(card) = Card::with(chip) else { return };
        profile(&card, COPY);
        let counters = card.record().results.remove(0).profile.unwrap().steps.remove(0).counters.unwrap();
        assert_eq!(
            [counters.dram_read_bytes, counters.dram_write_bytes].map(|it| it.is_some()),
            [has_dram; 2],
            "{chip}"
        );
        assert_eq!(counters.busy_percent.len(), 9 + usize::from(has_dram), "{chip}");
    }
}

#[test]
fn without_privilege_it_gives_the_trace_and_says_how_to_get_the_rest() {
    let Some(card) = Card::with("unprivileged") else { return };
    let text = profile(&card, COPY);
    assert!(text.contains("registers") && text.contains("131.1 µs traced") && !text.contains("DRAM"), "{text}");
    assert!(text.contains("NVreg_RestrictProfilingToAdminUsers=0"), "{text}");
}

#[test]
fn where_cupti_is_missing_or_cannot_trace_nothing_ran() {
    let Some(card) = Card::with("no-tracing") else { return };
    let arguments = format!("profile {COPY} --quick");
    assert!(card.crossflop(&arguments).exits(4).stdout.contains("MULTIPLE_SUBSCRIBERS"));
    let system = std::process::Command::new("/sbin/ldconfig").arg("-p").output().unwrap().stdout;
    if !String::from_utf8_lossy(&system).contains("libcupti") && !std::path::Path::new("/usr/local/cuda").exists() {
        assert!(card.outcome(&mut card.command(&["cuda"]), &arguments).exits(4).stdout.contains("CUPTI was not found"));
    }
}

#[test]
fn the_profiled_executions_are_checked_too() {
    let Some(card) = Card::with("wrong-when-profiled") else { return };
    card.crossflop(&format!("profile {COPY} --quick -o r.json")).exits(3);
    let row = &card.record().results[0];
    assert_eq!((row.status, &row.profile, row.throughput), (Status::Wrong, &None, None));
}

#[test]
fn once_launches_each_case_once_and_alone_in_its_range_under_nvtx_and_roctx() {
    for is_nvtx in [true, false] {
        let Some(card) = Card::with("verbose") else { return };
        let mut command = card.command(if is_nvtx { &["cuda"] } else { &["cuda", "roctx"] });
        command.envs(is_nvtx.then(|| ("NVTX_INJECTION64_PATH", card.library("roctx/libroctx64.so"))));
        let outcome = card.outcome(&mut command, &format!("run {COPY} -a type=f64 --once")).exits(0);
        let [f32, f64] = ["f32", "f64"].map(|float| format!("copy cuda:0 ptx n=16384 type={float}"));
        let expected = format!("open;flush;push {f32};copy_f32;pop;flush;push {f64};copy_f64;pop");
        assert_eq!(card.log().join(";"), expected);
        assert!(outcome.stdout.contains(&format!("{f64}  ok")) && !outcome.stderr.contains("Saved"), "{outcome:?}");
    }
}
