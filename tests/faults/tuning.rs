//! `run --tune`, on a variant whose one constant says how long it sleeps.

use std::{env, fs, path::Path, process::Command, rc::Rc, sync::Arc, thread, time::Duration};

use crossflop::internal::{
    benchmark::Benchmark,
    catalog,
    record::{Row, Status, Value},
};
use crossflop_backends::{Call, Error, Step};
use libtest_mimic::Trial;
use tempfile::tempdir;

use crate::{
    PLANTED,
    common::{self, Outcome, read_record, sample},
    trial::trial,
};

pub const ORDER: &str = "tunable";
/// This variable changes the variant's source, as a new release would.
const EDITED: &str = "CROSSFLOP_PLANTED_EDIT";

/// `mul` sleeps for PAUSE ms. At 0 it is the fastest and wrong, and at 2 it is refused.
pub fn catalog() -> Vec<Benchmark> {
    let mut catalog = catalog::benchmarks();
    let mul = catalog.iter_mut().find(|benchmark| benchmark.name == "mul").unwrap();
    let variant = mul.variants.iter_mut().find(|variant| variant.name == "simd").unwrap();
    let sound = Rc::clone(&variant.steps);
    variant.tunables = &[("PAUSE", &[0, 1, 2, 60])];
    variant.sources.extend(env::var_os(EDITED).map(|_| "edited".into()));
    variant.steps = Rc::new(move |case, plan| match plan.constant("PAUSE", 60) {
        0 => Ok(vec![Step::Zero(plan.span("out")?)]),
        2 => Err(Error::Unsupported("it makes no sense".into())),
        pause => {
            let function =
                Arc::new(move |_: &[&[u8]], _: &mut [&mut [u8]]| thread::sleep(Duration::from_millis(pause)));
            let sleep = Step::Call(Call { inputs: Vec::new(), outputs: Vec::new(), function });
            Ok([sound(case, plan)?, vec![sleep]].concat())
        }
    });
    catalog
}

fn run(folder: &Path, flags: &str, is_edited: bool) -> (String, Row) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, ORDER).env("CROSSFLOP_CACHE", folder.join("cache")).envs(is_edited.then_some((EDITED, "1")));
    let arguments = format!("run mul -d cpu --tier tuned -a n=99 -a type=f32 --mode warm --quick -o r.json {flags}");
    let table = Outcome::of(&mut command, folder, &arguments).exits(0).stdout;
    (table, read_record(folder.join("r.json")).results.remove(0))
}

fn the_best_right_candidate_is_found_and_remembered_and_only_used_when_asked_for() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let is_remembered = |row: &Row| row.tuning.as_ref().unwrap().remembered;
    let (table, first) = run(folder, "--tune", false);
    assert_eq!((first.status, &first.constants["PAUSE"]), (Status::Ok, &Value::Integer(1)));
    assert_eq!((first.tuning.as_ref().unwrap().candidates, is_remembered(&first)), (2, false));
    assert!(table.contains("PAUSE=1") && table.contains("the candidate PAUSE=0 was left out as WRONG"), "{table}");

    let second = run(folder, "--tune", false).1;
    assert!(is_remembered(&second) && second.constants == first.constants);
    let plain = run(folder, "", false).1;
    assert_eq!((plain.tuning, &plain.constants["PAUSE"]), (None, &Value::Integer(60)));

    // A cached result holds for one text of the kernel, and only if it names a candidate.
    let entry = fs::read_dir(folder.join("cache/tuned")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&entry).unwrap();
    assert!(!is_remembered(&run(folder, "--tune", true).1));
    for damaged in [&text[..text.len() / 2], &text.replace("\"PAUSE\": 1", "\"PAUSE\": 7")] {
        fs::write(&entry, damaged).unwrap();
        let again = run(folder, "--tune", false).1;
        assert!(!is_remembered(&again) && again.constants == first.constants);
    }
}

/// Cases, and how many candidates each has at least. All but the first include shapes that only a GPU gets untuned.
const SEARCHES: [(&str, &str, usize); 4] = [
    ("triad", "triad -a n=4099 -a type=f32", 3),
    ("transpose_of_vectors", "transpose -a n=132", 8),
    ("transpose_of_scalars", "transpose -a n=131", 8),
    ("fma", "fma -a n=4099 -a type=f16 -a iterations=35", 15),
];

fn a_shader_is_right_with_each_candidate(case: &str, candidates: usize) {
    let (folder, Some(device)) = (tempdir().unwrap(), common::device(common::WGPU)) else { return };
    let mut command = Command::new(env!("CARGO_BIN_EXE_crossflop"));
    command.env("CROSSFLOP_CACHE", folder.path());
    let arguments = format!("run {case} -d {} --tune --quick -o r.json", device.id);
    Outcome::of(&mut command, folder.path(), &arguments).exits(0);
    let row = read_record(folder.path().join("r.json")).results.remove(0);
    assert!(row.tuning.as_ref().unwrap().candidates >= candidates, "{row:?}");
    assert!(row.warnings.iter().all(|warning| warning.kind != "tuning"), "{row:?}");
}

fn a_cache_that_cannot_be_written_is_refused_before_the_search() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_crossflop"));
    command.env("CROSSFLOP_CACHE", folder.path().join("file"));
    let outcome = Outcome::of(&mut command, folder.path(), "run mul -d cpu --tune").exits(2);
    assert!(outcome.stderr.contains("CROSSFLOP_CACHE") && outcome.stdout.is_empty(), "{outcome:?}");
}

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial(
            "tuning::finds_and_remembers",
            the_best_right_candidate_is_found_and_remembered_and_only_used_when_asked_for,
        ),
        trial(
            "tuning::refuses_a_cache_that_cannot_be_written",
            a_cache_that_cannot_be_written_is_refused_before_the_search,
        ),
    ];
    for (position, (name, case, candidates)) in SEARCHES.into_iter().enumerate() {
        let test = move || a_shader_is_right_with_each_candidate(case, candidates);
        let test = trial(format!("tuning::{name}_is_right_with_each_candidate"), test);
        trials.push(test.with_ignored_flag(position >= 2 && !sample::is_exhaustive()));
    }
    trials
}
