//! The record's format, its schema, and the table that is made from it.

use std::{env, fs, rc::Rc};

use crossflop::internal::{
    benchmark::{Axis, Fill, Tensor},
    catalog,
    engine::{
        Event, Job, Run,
        measure::{DeviceConfig, Runner},
    },
    record::{Record, Seed, Status},
    report,
};
use crossflop_backends::{Api, discover};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{crossflop, files};

const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/record.schema.json");

fn read_json(path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Reads a record as a command does.
fn read_record(path: impl AsRef<std::path::Path>) -> Record {
    crossflop::internal::record::read(path.as_ref()).unwrap()
}

fn is_valid(record: &Value) -> bool {
    jsonschema::options().should_validate_formats(true).build(&read_json(SCHEMA)).unwrap().is_valid(record)
}

/// Whether `read` has every field and item of `saved`, with the same value. Reading may add fields.
fn includes(read: &Value, saved: &Value) -> bool {
    match (read, saved) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| includes(&read[key], value)),
        (Value::Array(read), Value::Array(saved)) => {
            read.len() == saved.len() && read.iter().zip(saved).all(|(read, saved)| includes(read, saved))
        }
        _ => read == saved,
    }
}

/// Findings are derived anew on reading, so they alone may differ.
fn assert_keeps(record: &Record, saved: &Value) {
    let read = serde_json::to_value(record).unwrap();
    for (key, value) in saved.as_object().unwrap().iter().filter(|(key, _)| *key != "findings") {
        assert!(includes(&read[key], value), "{key}");
    }
}

fn row(benchmark: &str, device: &str, tier: &str, value: f64) -> Value {
    json!({ "benchmark": benchmark, "params": { "n": 1 << 28, "type": "f32" }, "device": device, "tier": tier,
        "variant": tier, "mode": "cold", "status": "ok", "time": { "median": 0.001, "samples": [0.001] },
        "throughput": { "value": value, "unit": "B/s" } })
}

/// With only the fields that every record has.
fn bare(rows: &[Value]) -> Value {
    let device = |id, chip| json!({ "id": id, "name": "Card", "model": "Card", "chip": chip });
    json!({ "format": 1, "tool": { "version": "0.1.0" }, "host": { "name": "node" }, "started": "2026-01-02T03:04:05Z",
        "complete": true, "devices": [device("vulkan:0", "a"), device("cuda:0", "a"), device("cuda:1", "b")], "results": rows })
}

#[test]
fn the_schema_in_docs_is_that_of_the_types() {
    let schema = schemars::schema_for!(Record);
    if env::var_os("CROSSFLOP_UPDATE_SCHEMA").is_some() {
        fs::write(SCHEMA, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    assert_eq!(schema.as_value(), &read_json(SCHEMA), "run this test with CROSSFLOP_UPDATE_SCHEMA=1");
}

#[test]
fn a_bare_record_and_one_with_unknown_fields_tiers_modes_and_apis_are_read() {
    let mut record = bare(&[row("triad", "cuda:0", "portable", 3e12), row("triad", "sycl:0", "heroic", 3e12)]);
    record["results"][1]["mode"] = json!("lukewarm");
    record["results"][1]["params"] = json!({ "ratio": -0.5, "sorted": true });
    record["results"][1]["joules"] = json!(4);
    record["weather"] = json!({ "rain": true });
    assert!(is_valid(&record));
    assert_eq!(serde_json::from_value::<Record>(record).unwrap().results[1].tier, "heroic");
}

#[test]
fn the_schema_refuses_a_figure_for_a_wrong_answer_and_other_breaches() {
    for (pointer, value) in [
        ("/results/0/status", json!("wrong")),
        ("/results/0/time/median", json!(0)),
        ("/results/0/throughput/unit", json!("GB/s")),
        ("/started", json!("yesterday")),
        ("/format", json!(2)),
    ] {
        let mut record = bare(&[row("triad", "cuda:0", "portable", 3e12)]);
        record["results"][0]["reason"] = json!("any");
        assert!(is_valid(&record));
        *record.pointer_mut(pointer).unwrap() = value;
        assert!(!is_valid(&record), "{pointer}");
    }
}

#[test]
fn a_new_record_and_those_in_results_are_valid_and_open_whole() {
    let folder = tempdir().unwrap();
    crossflop(&folder, "run copy -d all -a n=9,2^50 --quick -o r.json").exits(0);
    for path in ["results", "results/sizes", "results/portable", "results/python"]
        .map(|folder| files(folder, "json"))
        .concat()
        .into_iter()
        .chain([folder.path().join("r.json")])
    {
        let (saved, record) = (read_json(&path), read_record(&path));
        assert!(is_valid(&saved), "{}", path.display());
        assert_keeps(&record, &saved);
        assert!(record.tool.compiler.is_some() && record.devices.iter().all(|device| device.driver.is_some()));
    }
}

#[test]
fn a_job_that_has_been_through_json_gives_its_row() {
    let (catalog, devices) = (catalog::benchmarks(), discover(&[Api::Cpu]).devices);
    let mut spec = crossflop::RunSpec::new(["add"]);
    (spec.devices, spec.axes, spec.variants, spec.quick) =
        (vec!["cpu".into()], vec!["n=5".into()], vec!["simd".into()], true);
    let jobs = Run::prepare(&catalog, &spec, &|_: Event| {}).unwrap().jobs;
    let mut job: Job = serde_json::from_value(json!(jobs[1])).unwrap();
    let config = DeviceConfig::of(job.device, &devices).unwrap();
    let mut runner = Runner::open(catalog.into(), &config, Rc::new(|| {})).unwrap();
    let row = runner.run(&job);
    assert_eq!(
        (row.status, json!(row.params), row.defaults),
        (Status::Ok, json!({ "n": 5, "type": "f64" }), vec!["type".into()])
    );
    job.params.remove("type");
    assert_eq!(runner.run(&job).status, Status::Failed);
}

#[test]
fn the_table_sets_a_chips_apis_and_tiers_side_by_side() {
    let mut rows = [
        row("triad", "vulkan:0", "portable", 1.5e12),
        row("triad", "cuda:0", "portable", 2.4e12),
        row("triad", "cuda:0", "tuned", 3e12),
        row("dot", "vulkan:0", "portable", 9e12),
        row("dot", "cuda:0", "portable", 2e12),
        row("triad", "cuda:1", "portable", 4.25e7),
    ];
    rows.iter_mut().for_each(|row| row["kind"] = json!("stream"));
    rows[0]["time"] = json!({ "median": 0.001, "spread": 0.2, "clock": "host" });
    rows[3]
        .as_object_mut()
        .unwrap()
        .extend([("status".into(), json!("wrong")), ("reason".into(), json!("the sum is 0, not 5"))]);
    rows[3].as_object_mut().unwrap().remove("throughput");
    insta::assert_snapshot!(report::table(&serde_json::from_value(bare(&rows)).unwrap(), &Default::default()));
}

#[test]
fn the_records_of_a_released_version_open_with_every_field() {
    for path in files("tests/released/41cadc8", "json") {
        let (saved, record) = (read_json(&path), read_record(&path));
        let is_of_release = saved["tool"]["commit"].as_str().is_some_and(|commit| commit.starts_with("41cadc8"));
        assert!(is_valid(&saved) && (is_of_release || record.imported.is_some()), "{}", path.display());
        assert_keeps(&record, &saved);
    }
}

fn released(name: &str) -> Value {
    read_json(format!("{}/tests/released/41cadc8/{name}.json", env!("CARGO_MANIFEST_DIR")))
}

fn reread(saved: &Value) -> Record {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("r.json"), saved.to_string()).unwrap();
    read_record(folder.path().join("r.json"))
}

#[test]
fn a_record_in_the_first_releases_form_reads_as_a_new_one_does() {
    let folder = tempdir().unwrap();
    for cases in ["triad dot stencil gemm nbody -a n=32", "fft latency fma -a n=1024"] {
        crossflop(&folder, &format!("run {cases} -d cpu --tier tuned --tier library --quick -o r.json")).exits(0);
        let mut saved = read_json(folder.path().join("r.json"));
        let new: Record = serde_json::from_value(saved.clone()).unwrap();
        assert!(new.quick == Some(true) && new.results.iter().all(|row| row.kind.is_some()));
        assert!(new.results.iter().any(|row| row.work.len() == 2));

        saved.as_object_mut().unwrap().retain(|key, _| key != "benchmarks" && key != "quick");
        for row in saved["results"].as_array_mut().unwrap() {
            let added = if row["throughput"]["unit"] == "B/s" { "flops" } else { "bytes" };
            let row = row.as_object_mut().unwrap();
            row.remove("kind");
            row.get_mut("work").and_then(|work| work.as_object_mut()?.remove(added));
        }
        let old = reread(&saved);
        assert_eq!((old.quick, &old.results), (new.quick, &new.results));
        for benchmark in &new.benchmarks {
            let read = old.benchmark(&benchmark.name).unwrap();
            assert_eq!(
                (read.group, read.warm, &read.size_axes),
                (benchmark.group, benchmark.warm, &benchmark.size_axes)
            );
        }
    }
}

#[test]
fn reading_gives_no_kind_to_a_manifest_or_to_a_row_of_a_later_version() {
    let mut rows = [row("triad", "cuda:0", "portable", 3e12), row("dot", "cuda:0", "portable", 3e12)];
    (rows[0]["manifest"], rows[1]["kind"]) = (json!("triad.toml"), json!("telepathy"));
    let mut saved = bare(&rows);
    saved["benchmarks"] = json!([{ "name": "dot", "group": "parlour tricks", "summary": "later" }]);
    let record = reread(&saved);
    assert!(record.results.iter().all(|row| row.kind.is_none()));
    assert_eq!(record.benchmark("dot").unwrap().summary, "later");
    assert_eq!(record.benchmark_label(&record.results[0]), "triad (manifest)");
}

#[test]
fn findings_come_from_the_rows_whatever_the_file_says() {
    let mut saved = released("sweeps");
    let (written, derived) = (saved["findings"].as_array().unwrap().len(), reread(&saved).findings);
    assert!(written > 0 && derived.len() == written, "{derived:?}");
    saved["findings"][0]["name"] = json!("L9");
    assert_eq!(reread(&saved).findings, derived);
    saved["results"] = json!([]);
    assert_eq!(reread(&saved).findings, []);
}

/// The saved records have every other field of that release. These need hardware or trouble that their runs lacked.
#[test]
fn the_rarer_fields_of_a_released_version_are_kept_too() {
    for (file, object, key, value) in [
        ("sweeps", "/tool", "debug", json!(true)),
        ("sweeps", "/devices/0", "numa_node", json!(1)),
        ("sweeps", "/devices/0/topology", "numa_node", json!(1)),
        ("sweeps", "/devices/0/topology/link", "narrowed_to", json!(8)),
        ("sweeps", "/results/0", "peer", json!("vulkan:0")),
        ("sweeps", "/results/0/time", "dropped", json!(2)),
        ("sweeps", "/results/0/time", "retaken", json!(3)),
        ("sweeps", "/findings/0", "exceeded_at", json!(4096)),
        ("manifests", "/results/0", "invalid", json!(true)),
        ("profile", "/results/0/profile", "no_counters", json!("no permission")),
        ("imported", "/results/0/source", "figures", json!({ "float2": 1.5 })),
    ] {
        let mut saved = released(file);
        saved.pointer_mut(object).unwrap()[key] = value;
        let record: Record = serde_json::from_value(saved.clone()).unwrap();
        assert_eq!(serde_json::to_value(&record).unwrap(), saved, "{key}");
    }
}

#[test]
fn each_run_has_a_seed_of_its_own_which_makes_the_same_inputs_again() {
    let folder = tempdir().unwrap();
    let run = |flags: &str| {
        crossflop(&folder, &format!("run triad -d cpu --tier tuned -a n=3 --mode warm --quick {flags} -o r.json"))
            .exits(0);
        let record = read_record(folder.path().join("r.json"));
        (record.seed.unwrap().0, record.results[0].accuracy.unwrap())
    };
    let (first, second) = (run(""), run(""));
    assert_ne!(first.0, second.0);
    assert_eq!(run(&format!("--seed {}", first.0)), first);
    assert!(first.1.error <= first.1.allowed && first.1.allowed == 16.0 * f64::from(f32::EPSILON));
}

#[test]
fn every_benchmarks_inputs_depend_on_the_seed() {
    for benchmark in catalog::benchmarks() {
        let first = |axis: &Axis| axis.defaults.first().cloned().unwrap_or(crossflop::Value::Integer(1024));
        let params = benchmark.axes.iter().map(|axis| (axis.name.clone(), first(axis))).collect();
        let start = |tensor: &Tensor| {
            let Fill::InParts(make) = &tensor.contents()?.fill else { return None };
            let mut words = vec![0_u64; 8];
            make(0, bytemuck::cast_slice_mut(&mut words));
            Some(words)
        };
        let inputs = |seed| {
            let problem = benchmark.problem(&benchmark.case(&params, Seed(seed)).unwrap(), "").unwrap();
            problem.tensors.iter().map(start).collect::<Vec<_>>()
        };
        assert!(inputs(1) == inputs(1) && inputs(1) != inputs(2), "{}", benchmark.name);
    }
}
