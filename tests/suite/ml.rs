//! The cases of the group `ml`, what its rows record, and its reference on the device.

use std::rc::Rc;

use crossflop::{
    RunSpec,
    internal::{
        benchmark::{AxisValues, Problem},
        catalog,
        engine::{
            Event, Run,
            measure::{DeviceConfig, Runner},
        },
        record::{Mode, Row, Status, Unit, Value},
    },
};
use crossflop_backends::{Api, Ceilings, discover};
use tempfile::tempdir;

use crate::{
    common::{lacking, read_record},
    crossflop,
};

/// The cases on a large GPU, each as the values of its axes in alphabetical order.
fn cases(name: &str, axes: &[&str]) -> Vec<String> {
    let benchmark = catalog::benchmarks().into_iter().find(|it| it.name == name).unwrap();
    let axes: Vec<_> = axes.iter().map(ToString::to_string).collect();
    let cases = benchmark.cases(&AxisValues::parse(benchmark.axes.iter(), &axes).unwrap(), None).unwrap();
    cases.iter().map(|params| params.values().map(Value::plain).collect::<Vec<_>>().join(" ")).collect()
}

fn skipped_rows(arguments: &str) -> Vec<Row> {
    let folder = tempdir().unwrap();
    crossflop(&folder, &format!("run {arguments} -d cpu -o r.json")).exits(4);
    read_record(folder.path().join("r.json")).results
}

#[test]
fn named_axes_are_crossed_and_the_others_keep_each_default_shapes_values() {
    let counts = ["linear", "attention", "decode", "rmsnorm"].map(|name| cases(name, &[]).len());
    assert_eq!(counts, [10 * 3 + 3, 8 * 2, 2 * 2, 2]);
    assert_eq!(cases("linear", &["type=INT4"]).len(), 10);
    let expected = ["4096 7 9 f16", "4096 7 9 fp8", "8192 7 9 f16", "8192 7 9 fp8"];
    assert_eq!(cases("linear", &["m=7", "n=9", "type=f16,fp8"])[..4], expected);
    let expected = ["1 true 16 99 f16 128", "1 true 32 99 f16 64"];
    assert_eq!(cases("attention", &["batch=1", "n=99", "causal=true", "type=f16"]), expected);
}

#[test]
fn a_bare_run_has_one_case_of_each_and_only_a_named_benchmark_has_its_energy_measured() {
    let jobs = |names: &[&str]| {
        let mut spec = RunSpec::new(names.iter().copied());
        spec.devices = vec!["cpu".into()];
        let jobs = Run::prepare(&catalog::benchmarks(), &spec, &|_: Event| {}).unwrap().jobs;
        let layers =
            jobs.into_iter().filter(|job| ["linear", "attention", "decode", "rmsnorm"].contains(&&*job.benchmark));
        layers.map(|job| (job.benchmark, job.is_metered)).collect::<Vec<_>>()
    };
    assert_eq!(jobs(&[]), ["linear", "attention", "decode", "rmsnorm"].map(|name| (name.into(), false)));
    let named = jobs(&["ml", "Decode"]);
    assert!(named.len() > 4 && named.iter().all(|(name, is_metered)| *is_metered == (name == "decode")));
}

#[test]
fn a_shape_that_makes_no_sense_is_skipped_with_the_cause() {
    for (arguments, cause) in [
        ("linear -a k=192 -a type=int4", "a multiple of 128"),
        ("linear -a m=2^63 -a n=2^63", "below 2^31"),
        ("attention -a batch=2^40 -a heads=2^40", "below 2^31"),
        ("decode -a heads=12 -a kv_heads=8", "a multiple of kv_heads"),
        ("decode -a n=18446744073709551615", "below 2^31"),
        ("rmsnorm -a n=2^30", "2^40 elements"),
    ] {
        let rows = skipped_rows(arguments);
        let gives_the_cause = |row: &Row| row.status == Status::Skipped && row.reason.as_ref().unwrap().contains(cause);
        assert!(!rows.is_empty() && rows.iter().all(gives_the_cause), "{rows:?}");
    }
}

#[test]
fn each_problem_counts_its_flop_and_bytes_and_one_token_is_held_against_the_memory() {
    let chip =
        Ceilings { bandwidth: Some(1e12), matrix_f16: Some(1e14), matrix_fp8: Some(2e14), ..Ceilings::default() };
    let of = |name: &str, axes: &str| {
        let benchmark = catalog::benchmarks().into_iter().find(|it| it.name == name).unwrap();
        let axes: Vec<_> = axes.split(' ').map(Into::into).collect();
        let params =
            benchmark.cases(&AxisValues::parse(benchmark.axes.iter(), &axes).unwrap(), None).unwrap().remove(0);
        let problem = benchmark.problem(&benchmark.case(&params, Default::default()).unwrap(), "").unwrap();
        ([0, 1].map(|at| problem.work[at].amount()), problem.work[0].unit().unwrap(), (problem.ceiling)(&chip).unwrap())
    };
    let bytes = f64::from(2 * 256 + 10 * 128 + 2 * 10 * 2 + 2 * 10);
    assert_eq!(of("linear", "m=1 n=10 k=256 type=int4"), ([5120.0, bytes], Unit::Flops, 1e12 * 5120.0 / bytes));
    assert_eq!(of("linear", "m=1000 n=1000 k=1000 type=fp8"), ([2e9, 4e6 + 8.0], Unit::Flops, 2e14));
    assert_eq!(of("attention", "batch=2 heads=5 n=1000 width=64 causal=true"), ([1.28e9, 5.12e6], Unit::Flops, 1e14));
    assert_eq!(of("decode", "batch=1 heads=6 kv_heads=2 n=100 width=10"), ([8240.0, 24e3], Unit::Bytes, 1e12));
    assert_eq!(of("rmsnorm", "n=10 length=100"), ([4200.0, 4000.0], Unit::Bytes, 1e12));
}

/// One slab holds 2^23 results. The check first computes one for itself, so that the host cannot stand in unseen.
#[test]
fn a_reference_that_the_device_computes_in_two_slabs_is_right() {
    let (mut catalog, devices) = (catalog::benchmarks(), discover(&[Api::Cpu]).devices);
    if devices[0].compiler.is_none() {
        return lacking("a C compiler");
    }
    let linear = catalog.iter_mut().find(|it| it.name == "linear").unwrap();
    let sound = Rc::clone(&linear.make_problem);
    linear.make_problem = Rc::new(move |case, variant| {
        let Problem { tensors, work, check, .. } = sound(case, variant)?;
        Ok(Problem::new(tensors, work, move |outputs| {
            assert!(outputs.compute(check.computation().unwrap())?.len() < 8203 * 1031);
            check.judge(outputs)
        }))
    });
    let mut spec = RunSpec::new(["linear"]);
    (spec.devices, spec.modes) = (vec!["cpu".into()], vec![Mode::Warm]);
    spec.axes = ["m=8203", "n=1031", "k=5", "type=bf16"].map(Into::into).into();
    let job = Run::prepare(&catalog, &spec, &|_: Event| {}).unwrap().jobs.remove(0);
    let config = DeviceConfig::of(job.device, &devices).unwrap();
    let row = Runner::open(catalog.into(), &config, Rc::new(|| {})).unwrap().launch(&job);
    assert_eq!(row.status, Status::Ok, "{row:?}");
}
