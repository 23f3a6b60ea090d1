//! The command line. Nothing else prints: results go to stdout, and all else to stderr.

mod arguments;
mod axes;
mod campaign;
mod devices;
mod jobs;
mod ledger;
mod list;
mod run;
mod sampling;
mod select;
mod values;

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

use crate::{catalog::Benchmark, isolate};

/// The exit status. Where several apply, the one that comes first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Bad usage or input.
    Usage,
    /// A wrong answer, or a device fault.
    Fault,
    /// A named device is absent, or nothing ran.
    Absent,
    Fine,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Usage => 2,
            Exit::Fault => 3,
            Exit::Absent => 4,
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

impl Usage {
    /// `name` is none of `known`: offers those that are nearest, or else all.
    fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), other);
        let mut near: Vec<_> = known.iter().copied().filter(|other| likeness(other) > 0.75).collect();
        near.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        let offer = if near.is_empty() {
            format!("Choose from: {}", known.join(", "))
        } else {
            format!("Did you mean {}?", near.join(" or "))
        };
        Self(format!("there is no {what} `{}`. {offer}", name.escape_debug()))
    }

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
fn print(text: &str) -> Exit {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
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
    match Arguments::try_parse_from(arguments) {
        Ok(Arguments { command: Command::Devices { json, watchdog } }) => devices::show(json, watchdog.limit),
        Ok(Arguments { command: Command::List { json } }) => list::show(catalog, json),
        Ok(Arguments { command: Command::Run(arguments) }) => {
            run::run(catalog, &arguments).unwrap_or_else(|usage| usage.report())
        }
        Ok(Arguments { command: Command::Profile(arguments) }) => {
            run::profile(catalog, *arguments).unwrap_or_else(|usage| usage.report())
        }
        Err(message) => message.into(),
    }
}
