//! Sends each command to the code that carries it out.

use std::ffi::OsString;

use clap::Parser;

use super::{
    arguments::{Arguments, Command},
    compare, devices, fail, import, list, report, run, scorecard, tools,
};
use crate::{
    benchmark::Benchmark,
    engine::{self, Exit},
};

/// The `crossflop` command. The arguments begin with the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> Exit {
    main_with(&engine::catalog(), arguments)
}

/// The command over another catalog, in which a test may have planted a fault.
pub fn main_with(catalog: &[Benchmark], arguments: impl IntoIterator<Item = OsString>) -> Exit {
    if engine::process::serve_if_child(catalog) {
        return Exit::Fine;
    }
    let outcome = match Arguments::try_parse_from(arguments).map(|arguments| arguments.command) {
        Ok(Command::Devices { json, watchdog }) => Ok(devices::show(json, watchdog.limit)),
        Ok(Command::List { json }) => Ok(list::show(catalog, json)),
        Ok(Command::Run(arguments)) => run::run(catalog, &arguments, &arguments.spec()),
        Ok(Command::Profile(arguments)) => run::profile(catalog, &arguments),
        Ok(Command::Transfer(arguments)) => run::transfer(catalog, &arguments),
        Ok(Command::Build { arguments, archs }) => tools::build(catalog, &arguments, &archs),
        Ok(Command::Arch { apis, watchdog }) => tools::arch(&apis, watchdog.limit),
        Ok(Command::Import(arguments)) => import::save(catalog, &arguments),
        Ok(Command::Compare(arguments)) => compare::compare(&arguments),
        Ok(Command::Report(arguments)) => report::write(&arguments),
        Ok(Command::Scorecard { record }) => scorecard::show(&record),
        Ok(Command::Init { shader }) => tools::init(&shader),
        Ok(Command::Translate(arguments)) => tools::translate(&arguments),
        Err(message) => Ok(message.into()),
    };
    outcome.unwrap_or_else(fail)
}
