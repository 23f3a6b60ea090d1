//! The tests that run on devices: each case against its expected values, and each random program across all devices.

use std::{env, fmt::Write, sync::Arc};

use crossflop_backends::Error;
use libtest_mimic::{Completion, Failed, Trial};

use crate::{
    case::Case,
    common::{self, sample},
    deviations,
    driver::Driver,
    matrices, random,
};

/// A CPU's compilers take longer over each of these than over a hundred others, since they emulate f16.
const SLOW_ON_A_CPU: [&str; 2] = ["matrices_of_3_columns_are_exact_in_f16", "matrices_of_4_columns_are_exact_in_f16"];

/// Each of the generator's four kinds of program comes twice in so many.
const SAMPLED_PROGRAMS: usize = 8;

/// Only wgpu may refuse a case: what another API lacks, the translator has to emulate.
fn may_refuse(driver: &Driver, case: &Case) -> bool {
    let has_no_excuse = common::requires_drivers() && deviations::has_every_feature(&driver.name());
    driver.device.id.api == common::WGPU && (!has_no_excuse || deviations::lacks_spir_v(&driver.name(), case.name()))
}

fn gives_what_wgsl_defines(driver: &Driver, case: &Case) -> Result<Completion, Failed> {
    let name = driver.name();
    if let Some(reason) = deviations::crash(&name, case.name()) {
        return Ok(Completion::ignored_with(reason));
    }
    let outcome = driver.run(&case.program);
    if let Some(culprit) = driver.lost_in.get().filter(|culprit| outcome.is_err() && *culprit != case.name()) {
        return Ok(Completion::ignored_with(format!("the device was lost in {culprit}: skip that, and run again")));
    }
    let outputs = match outcome {
        Ok(outputs) => outputs,
        Err(Error::Unsupported(why)) if may_refuse(driver, case) => {
            return Ok(Completion::ignored_with(why.lines().next().unwrap_or_default()));
        }
        Err(error) => return Err(format!("on {name}: {error}").into()),
    };
    let verdict = case.judge(&outputs);
    assert!(verdict.compared > 0 || !verdict.wrong.is_empty(), "the case compares nothing");
    let mut report: String =
        deviations::expired(&name, case.name(), &verdict).into_iter().map(|it| it + "\n").collect();
    if deviations::lacks_spir_v(&name, case.name()) {
        writeln!(report, "naga has SPIR-V for the case, so drop it from the list in deviations.rs")?;
    }
    for (expression, wrong) in &verdict.wrong {
        if let Some(reason) = deviations::excuse(&name, case.name(), expression) {
            eprintln!("EXCUSED in {} on {}: `{expression}`: {reason}", case.name(), driver.device.id);
        } else {
            writeln!(report, "`{expression}` is wrong {} times", wrong.len())?;
            wrong.iter().take(3).try_for_each(|how| writeln!(report, "    {how}"))?;
        }
    }
    if report.is_empty() { Ok(Completion::Completed) } else { Err(format!("on {name}:\n{report}").into()) }
}

/// The harness tells why tests failed only at the end, which a driver that crashes never reaches.
fn reporting_at_once(name: String, test: impl FnOnce() -> Result<Completion, Failed> + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), move || {
        test().map_err(|failure| {
            eprintln!("FAILED: {name}: {}", failure.message().unwrap_or_default());
            Failed::without_message()
        })
    })
}

fn of_case(driver: &Arc<Driver>, case: Arc<Case>) -> Trial {
    let (name, driver) = (format!("{}::{}", driver.device.id.api, case.name()), Arc::clone(driver));
    reporting_at_once(name, move || gives_what_wgsl_defines(&driver, &case))
}

/// Cases of one family differ only in a type or an address space, which ends their names.
fn family(case: &Case) -> &str {
    let ends = ["_in_", "_of_", "_for_", "_with_"].into_iter().filter_map(|word| case.name().find(word));
    &case.name()[..ends.min().unwrap_or(case.name().len())]
}

/// A real GPU runs every case, and so does wgpu, which compiles fast. The other devices share out each family, and a
/// case that has no family goes to them all.
fn is_sampled(drivers: &[Arc<Driver>], driver: &Driver, cases: &[Arc<Case>], case: &Case) -> bool {
    let sharing = drivers.iter().map(|it| &it.device).filter(|it| !it.kind.is_gpu() && it.id.api != common::WGPU);
    let Some(target) = sharing.clone().position(|it| it.id == driver.device.id) else { return true };
    let kin: Vec<_> = cases.iter().filter(|it| family(it) == family(case)).collect();
    let position = kin.iter().position(|it| it.name() == case.name()).unwrap();
    let targets = sharing.count().min(kin.len());
    sample::includes(position, target % targets, targets)
        && (sample::is_exhaustive() || !SLOW_ON_A_CPU.contains(&case.name()))
}

/// The devices on which the translator emulates cooperative matrices share out half of their cases.
fn of_matrices(drivers: &[Arc<Driver>], driver: &Arc<Driver>) -> Vec<Trial> {
    let (api, emulates) = (driver.device.id.api, |it: &Driver| matrices::are_emulated_on(&it.device));
    let Some(side) = driver.device.matrix_side.or(emulates(driver).then_some(16)) else {
        let is_required = common::requires_matrices() && api == common::WGPU;
        assert!(!is_required, "{} has no cooperative matrices, and CROSSFLOP_REQUIRE_MATRICES is set", driver.name());
        return Vec::new();
    };
    let sharing: Vec<_> = drivers.iter().filter(|it| emulates(it) && !it.device.kind.is_gpu()).collect();
    let target = sharing.iter().position(|it| it.device.id == driver.device.id);
    let trial = |(position, case): (usize, Case)| {
        let is_sampled = target.is_none_or(|target| sample::includes(position, target, 2 * sharing.len()));
        of_case(driver, case.into()).with_ignored_flag(!is_sampled)
    };
    matrices::cases(side as usize, api != common::WGPU).into_iter().enumerate().map(trial).collect()
}

/// Devices take turns in the list, so that the harness's threads do not all wait for the same one.
pub fn trials(drivers: &[Arc<Driver>], cases: &[Arc<Case>]) -> Vec<Trial> {
    let mut trials = Vec::new();
    for case in cases {
        for driver in drivers {
            trials.push(of_case(driver, Arc::clone(case)).with_ignored_flag(!is_sampled(drivers, driver, cases, case)));
        }
    }
    trials.extend(drivers.iter().flat_map(|driver| of_matrices(drivers, driver)));
    if drivers.len() < 2 {
        common::lacking("a second device, to compare random programs on");
        return trials;
    }
    let wants_all = sample::is_exhaustive() || env::var_os("CROSSFLOP_PROGRAMS").is_some();
    for (position, seed) in random::seeds().enumerate() {
        let drivers = drivers.to_vec();
        let test = move || random::agrees_everywhere(&drivers, seed).map(|()| Completion::Completed);
        let test = reporting_at_once(format!("random::backends_agree_on_program_{seed}"), test);
        trials.push(test.with_ignored_flag(!wants_all && position >= SAMPLED_PROGRAMS));
    }
    trials
}
