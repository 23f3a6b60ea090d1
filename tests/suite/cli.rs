//! The commands, their messages and their exit statuses.

use crossflop::internal::record::{Status, Unit};
use serde_json::Value;
use tempfile::tempdir;

use crate::{
    common::{Outcome, read_record},
    crossflop, driverless,
};

fn without_drivers(folder: &tempfile::TempDir, arguments: &str) -> Outcome {
    Outcome::of(&mut driverless(folder.path()), folder.path(), arguments)
}

#[test]
fn bad_usage_exits_2_names_the_nearest_and_leaves_nothing_behind() {
    let folder = tempdir().unwrap();
    for (arguments, hint) in [
        ("run traid", "Did you mean triad?"),
        ("run zzz", "mul, add, triad"),
        ("run -a typ=f32", "Did you mean type?"),
        ("run triad -a iterations=8", "n, type, checks"),
        ("run gemv -a type=f64", "f32"),
        ("run -d cdua:0", "Did you mean cuda"),
        ("run -d cuda:first", "Did you mean cuda:0?"),
        ("run --tier tunned", "tuned"),
        ("run --quik", "--quick"),
        ("device", "devices"),
        ("run --variant wgls", "Did you mean wgsl?"),
        ("run mul --variant cublas", "wgsl, ptx, hip, simd"),
        ("run --mode hot", "cold, warm, batch"),
        ("run algoritms", "Did you mean algorithms?"),
        ("run --once --tune", "--tune"),
        ("run --stop never", "noise, entropy"),
        ("run --min-samples 0", "--min-samples"),
        ("run --min-samples 100001", "--min-samples"),
        ("run --min-time nan", "--min-time"),
        ("run --min-time 5 --timeout 1", "--min-time is longer than --timeout"),
        ("run --max-noise 0", "--max-noise"),
        ("run --timeout 1e30", "--timeout"),
        ("run --watchdog 0", "--watchdog"),
        ("run --once -o r.json", "--output"),
        ("run --once --min-samples 3", "--min-samples"),
        ("profile traid", "Did you mean triad?"),
        ("profile -d vulkan", "run --once"),
        ("profile --mode batch", "--mode"),
    ] {
        let outcome = crossflop(&folder, arguments).exits(2);
        assert!(outcome.stderr.contains(hint) && outcome.stdout.is_empty(), "{arguments}: {outcome:?}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn too_many_cases_are_refused_at_once() {
    let outcome = crossflop(tempdir().unwrap(), "run fma -d cpu -a n=1..1000:+1 -a iterations=1..1000:+1").exits(2);
    assert!(outcome.stderr.contains("more than 20000"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux's drivers can be hidden")]
fn with_no_driver_devices_says_how_to_get_one_and_run_measures_the_cpu() {
    let folder = tempdir().unwrap();
    let survey: Value = serde_json::from_str(&without_drivers(&folder, "devices --json").exits(0).stdout).unwrap();
    assert_eq!(survey["devices"].as_array().unwrap().iter().map(|device| &device["id"]).collect::<Vec<_>>(), ["cpu:0"]);
    for api in ["vulkan", "cuda", "opencl"] {
        let absence = survey["absent"].as_array().unwrap().iter().find(|absence| absence["api"] == api).unwrap();
        assert!(absence["reason"].is_string() && absence["remedy"].is_string(), "{absence}");
    }
    assert!(without_drivers(&folder, "run mul -a n=9 --quick").exits(0).stderr.contains("no GPU was found"));
    assert!(without_drivers(&folder, "run mul -d cuda").exits(4).stderr.contains("cuda is absent"));
    assert!(without_drivers(&folder, "profile mul").exits(4).stderr.contains("cuda is absent"));
}

#[test]
fn emulators_run_only_when_named() {
    let folder = tempdir().unwrap();
    crossflop(&folder, "run mul -a n=9 -a type=f32 --quick -o r.json").exits(0);
    let devices = read_record(folder.path().join("r.json")).devices;
    assert!(devices.iter().filter(|device| device.chip == "cpu").map(|device| &device.id).eq(["cpu:0"]));
}

#[test]
fn an_absent_device_exits_4_and_the_record_of_the_others_is_incomplete() {
    let folder = tempdir().unwrap();
    let outcome = crossflop(&folder, "run mul -d cpu:7 -d cpu:0 --tier tuned -a n=9 --quick -o r.json").exits(4);
    assert!(outcome.stderr.contains("cpu:7 is absent: there is only cpu:0"));
    let record = read_record(folder.path().join("r.json"));
    assert!(!record.complete && record.results.len() == 2);
}

#[test]
fn a_run_with_no_figure_exits_4() {
    assert!(
        crossflop(tempdir().unwrap(), "run mul -d cpu --tier library").exits(4).stderr.contains("no variant matches")
    );
    assert!(
        crossflop(tempdir().unwrap(), "run mul -d cpu -a n=2^50").exits(4).stderr.contains("every case was skipped")
    );
}

#[test]
fn names_in_any_case_or_given_twice_run_once() {
    let folder = tempdir().unwrap();
    crossflop(&folder, "run Mul mul -d CPU -d cpu:0 -a n=9,9 -a Type=F64 --tier Tuned --quick -o r.json").exits(0);
    assert_eq!(read_record(folder.path().join("r.json")).results.len(), 1);
}

#[test]
fn a_dry_run_prints_the_crossed_cases_and_saves_nothing() {
    let folder = tempdir().unwrap();
    let arguments = "run copy -d cpu --variant MEMCPY -a n=2^40..2^42:x4 -a type=f64 --mode cold,batch --dry-run";
    let text = crossflop(&folder, arguments).exits(0).stdout;
    let lines: Vec<_> =
        text.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let cases = ["n=2^40,type=f64", "n=2^40,type=f64,mode=batch", "n=2^42,type=f64", "n=2^42,type=f64,mode=batch"];
    assert_eq!(lines, cases.map(|case| format!("copy cpu:0 library memcpy {case}")));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn throughput_is_the_stated_work_over_the_median() {
    let folder = tempdir().unwrap();
    let outcome =
        crossflop(&folder, "run -d cpu --tier tuned -a n=100 -a type=f32 -a iterations=7 --quick -o r.json").exits(0);
    let rows = read_record(folder.path().join("r.json")).results;
    let bytes =
        [("copy", 800), ("mul", 800), ("add", 1200), ("triad", 1200), ("nstream", 1600), ("dot", 800), ("reduce", 400)];
    let work = bytes
        .map(|(name, work)| (name, work, Unit::Bytes))
        .into_iter()
        .chain([("fma", 2800, Unit::Flops), ("gemm", 2_000_000, Unit::Flops)]);
    assert_eq!(rows.len(), 9);
    for (row, (name, work, unit)) in rows.iter().zip(work) {
        let (time, throughput) = (row.time.as_ref().unwrap(), row.throughput.unwrap());
        assert_eq!((row.benchmark.as_str(), row.status, throughput.unit), (name, Status::Ok, unit));
        assert_eq!((throughput.value * time.median).round(), f64::from(work), "{name}");
    }
    assert!(outcome.stdout.contains("Each byte read and each byte written counts once"));
}

#[test]
fn every_benchmark_is_listed_in_its_group_with_a_portable_variant() {
    let list: Value = serde_json::from_str(&crossflop(".", "list --json").exits(0).stdout).unwrap();
    let text = crossflop(".", "list").exits(0).stdout;
    for benchmark in list["benchmarks"].as_array().unwrap() {
        let names = ["group", "name"].map(|field| benchmark[field].as_str().unwrap());
        assert!(benchmark["variants"][0]["tier"] == "portable" || names[1] == "transfer", "{benchmark}");
        assert!(text.lines().any(|line| line.split_whitespace().take(2).eq(names)), "{text}");
    }
}

#[test]
fn a_group_stands_for_its_benchmarks_and_each_runs_once() {
    let table = crossflop(".", "run dot Bandwidth -d cpu --tier tuned -a type=f32 --dry-run").exits(0).stdout;
    let names: Vec<_> = table.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(names, ["dot", "copy", "mul", "add", "triad", "nstream", "reduce"]);
}

#[test]
fn a_case_with_no_default_size_asks_for_one() {
    let outcome = crossflop(".", "run gather -d cpu -a order=random -a stride=2 --dry-run").exits(4);
    assert!(outcome.stderr.contains("gather is left out, since that case has no default size"), "{outcome:?}");
}

#[test]
fn a_quick_run_has_f64_bandwidths_only_if_the_type_or_a_size_is_named() {
    let has_f64 = |flags| crossflop(".", &format!("run {flags} -d cpu --dry-run")).exits(0).stdout.contains("type=f64");
    let runs = ["triad --quick", "triad", "triad --quick -a type=f64", "triad --quick -a n=9", "fma --quick"];
    assert_eq!(runs.map(has_f64), [false, true, true, true, true]);
}
