//! Finds vendors' toolkits, calls their libraries and programs, and remembers which ones this process has used.

mod bindings;
mod library;
mod pip;
mod roots;
mod software;

use std::process::{Command, Stdio};

pub(crate) use bindings::{Handle, Owned, Statuses, Text, functions, text};
pub(crate) use library::{Library, LibrarySpec, why_unloadable};
pub use pip::set_python_packages;
pub(crate) use roots::Toolkit;
pub use software::{Component, loaded_libraries, used_compilers};
pub(crate) use software::{lock, note_compiler};

/// The line of a compiler's log that says the most.
fn main_message(log: &str) -> &str {
    const SIGNS: [&str; 5] = ["error", "fatal", "unresolved", "undefined", "cannot"];
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_telling = |line: &&str| SIGNS.iter().any(|sign| line.contains(sign));
    lines.clone().find(is_telling).or(lines.next()).unwrap_or("no message")
}

/// What a command prints, or else one line on why it failed.
pub(crate) fn output(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).env("LC_ALL", "C").output().map_err(|error| error.to_string())?;
    let [printed, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(printed) } else { Err(main_message(&(log + &printed)).into()) }
}
