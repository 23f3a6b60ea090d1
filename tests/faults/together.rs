//! Jobs that run together start sampling together, and none stops while another is still being measured.

use std::{
    env,
    fs::{self, OpenOptions},
    io::Write,
    process::{Command, ExitCode},
    rc::Rc,
    sync::Arc,
    thread,
    time::Duration,
};

use crossflop::{
    Event, Mode, RunSpec, Status,
    internal::{
        benchmark::Benchmark,
        catalog,
        engine::{Run, process},
    },
};
use crossflop_backends::{Api, Call, Step, discover};
use libtest_mimic::Trial;

use crate::{PLANTED, common::Outcome, trial::trial};

pub const ORDER: &str = "together";

/// Each execution of `mul` adds its n, which is one digit, to this file.
const LOG: &str = "executions";

/// The job with n=2 takes a second to set up.
fn logging_catalog() -> Vec<Benchmark> {
    let mut catalog = catalog::benchmarks();
    let mul = catalog.iter_mut().find(|benchmark| benchmark.name == "mul").unwrap();
    let variant = mul.variants.iter_mut().find(|variant| variant.name == "simd").unwrap();
    let sound = Rc::clone(&variant.steps);
    variant.steps = Rc::new(move |case, plan| {
        let digit = case.n().to_string();
        thread::sleep(Duration::from_secs(case.n() - 1));
        let function = Arc::new(move |_: &[&[u8]], _: &mut [&mut [u8]]| {
            OpenOptions::new().create(true).append(true).open(LOG).unwrap().write_all(digit.as_bytes()).unwrap();
            thread::sleep(Duration::from_millis(2));
        });
        Ok([sound(case, plan)?, vec![Step::Call(Call { inputs: Vec::new(), outputs: Vec::new(), function })]].concat())
    });
    catalog
}

/// Runs both jobs, of which the first needs 1 sample and the second 300, and a third that is skipped.
pub fn main() -> ExitCode {
    let catalog = logging_catalog();
    if process::serve_if_child(&catalog) {
        return ExitCode::SUCCESS;
    }
    let mut spec = RunSpec::new(["mul"]);
    (spec.devices, spec.variants) = (vec!["cpu".into()], vec!["simd".into()]);
    (spec.axes, spec.modes, spec.quick) = (vec!["n=1,2,2^50".into(), "type=f32".into()], vec![Mode::Warm], true);
    (spec.sampling.min_samples, spec.sampling.timeout) = (Some(1), Some(Duration::ZERO));
    let mut jobs = Run::prepare(&catalog, &spec, &|_: Event| {}).unwrap().jobs;
    jobs[1].criteria.least_samples = 300;
    let rows = process::run_together(&jobs, &discover(&[Api::Cpu]).devices, Duration::from_secs(60));
    assert_eq!(rows.iter().map(|row| row.status).collect::<Vec<_>>(), [Status::Ok, Status::Ok, Status::Skipped]);

    // Alone, the first job would be over before the second began. Each ends with one execution on other inputs.
    let (log, samples) = (fs::read_to_string(LOG).unwrap(), rows[0].time.as_ref().unwrap().samples.len());
    let since_the_second_began = &log[log.find('2').unwrap()..];
    assert!(samples > 1 && since_the_second_began.matches('1').count() > samples, "{samples} samples in {log}");
    let after_the_first_ended = &log[log.rfind('1').unwrap() + 1..];
    assert!(after_the_first_ended.len() <= 1, "{log}");
    ExitCode::SUCCESS
}

pub fn trials() -> Vec<Trial> {
    let test = || {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
        Outcome::of(command.env(PLANTED, ORDER), folder.path(), "").exits(0);
    };
    vec![trial("together::jobs_start_and_stop_sampling_together", test)]
}
