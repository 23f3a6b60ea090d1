//! The command line. Nothing else prints: results go to stdout, and all else to stderr.

mod against;
mod arch;
mod arguments;
mod axes;
mod build;
mod campaign;
mod compare;
mod devices;
mod gate;
mod import;
mod init;
mod jobs;
mod jury;
mod ledger;
mod library;
mod list;
mod outputs;
mod own;
mod precedents;
mod report;
mod run;
mod sampling;
mod scorecard;
mod second_look;
mod select;
mod subject;
mod targets;
mod transfer;
mod translate;

use std::{
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

pub use arguments::RunArguments;
use arguments::{Arguments, Command};
pub use campaign::{Campaign, Underway};
use clap::Parser;
pub use library::{Bench, bench, bench_with};
pub use second_look::{PAUSES, SecondLook};

use crate::{catalog::Benchmark, files::WriteError, isolate, record::ReadError};

/// The exit status. Where several apply, the one that comes first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Bad usage or input.
    Usage,
    /// A wrong answer, or a device fault.
    Fault,
    /// A named device is absent, or nothing ran.
    Absent,
    /// A row is slower, or had a figure and has none.
    Regression,
    Fine,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Usage => 2,
            Exit::Fault => 3,
            Exit::Absent => 4,
            Exit::Regression => 1,
            Exit::Fine => 0,
        })
    }
}

/// Prints the message, which may be the help that was asked for.
impl From<clap::Error> for Exit {
    fn from(message: clap::Error) -> Self {
        message.print().ok();
        if message.use_stderr() { Self::Usage } else { Self::Fine }
    }
}

/// What is wrong with the command, in words for its author.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Usage(String);

impl From<crossflop_backends::Error> for Usage {
    fn from(error: crossflop_backends::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<crossflop_backends::ShaderError> for Usage {
    fn from(error: crossflop_backends::ShaderError) -> Self {
        Self(error.to_string())
    }
}

impl From<crate::report::Unavailable> for Usage {
    fn from(error: crate::report::Unavailable) -> Self {
        Self(error.to_string())
    }
}

impl From<ReadError> for Usage {
    fn from(error: ReadError) -> Self {
        Self(error.to_string())
    }
}

impl From<WriteError> for Usage {
    fn from(error: WriteError) -> Self {
        Self(error.to_string())
    }
}

impl Usage {
    pub fn report(&self) -> Exit {
        tell(format_args!("error: {self}"));
        Exit::Usage
    }
}

/// A line on stderr. If that is closed there is nobody to tell.
pub fn tell(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// Results, on stdout. A reader that has left, as `head` does, is no error.
fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Exit {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Usage(format!("cannot write to stdout: {error}")).report()
        }
        _ => Exit::Fine,
    }
}

fn print_json(value: &impl serde::Serialize) -> Exit {
    serde_json::to_string_pretty(value)
        .map_or_else(|error| Usage(error.to_string()).report(), |text| print(&(text + "\n")))
}

/// `arguments` begin with the program's name.
pub fn main(catalog: &[Benchmark], arguments: impl IntoIterator<Item = OsString>) -> Exit {
    if isolate::serve_if_child(catalog) {
        return Exit::Fine;
    }
    let outcome = match Arguments::try_parse_from(arguments).map(|arguments| arguments.command) {
        Ok(Command::Devices { json, watchdog }) => Ok(devices::show(json, watchdog.limit)),
        Ok(Command::List { json }) => Ok(list::show(catalog, json)),
        Ok(Command::Run(arguments)) => run::run(catalog, &arguments),
        Ok(Command::Profile(arguments)) => run::profile(catalog, *arguments),
        Ok(Command::Transfer(arguments)) => transfer::sweep(catalog, *arguments),
        Ok(Command::Build { arguments, archs }) => build::build(catalog, &arguments, &archs),
        Ok(Command::Arch { apis, watchdog }) => arch::show(&apis, watchdog.limit),
        Ok(Command::Import(arguments)) => import::save(catalog, &arguments),
        Ok(Command::Compare(arguments)) => compare::compare(&arguments),
        Ok(Command::Report(arguments)) => report::write(&arguments),
        Ok(Command::Scorecard { record }) => scorecard::show(&record),
        Ok(Command::Init { shader }) => init::write(&shader),
        Ok(Command::Translate(arguments)) => translate::show(&arguments),
        Err(message) => Ok(message.into()),
    };
    outcome.unwrap_or_else(|usage| usage.report())
}
