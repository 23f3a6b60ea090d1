//! The terminal: results go to stdout, and messages and the progress bar to stderr.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::{Error, Result, anyhow};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{
    engine::{Event, Exit, Listener},
    report::plain_table,
};

/// Writes a line on stderr. If that is closed, there is nobody to tell.
pub fn tell(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// Tells of a mistake in the command or its files, and gives the exit status. clap's error may be the help.
pub fn fail(error: impl Into<Error>) -> Exit {
    match error.into().downcast::<clap::Error>() {
        Ok(message) => {
            message.print().ok();
            if message.use_stderr() { Exit::Usage } else { Exit::Fine }
        }
        Err(error) => {
            tell(format_args!("error: {error}"));
            Exit::Usage
        }
    }
}

/// Writes results on stdout. A reader that has left, as `head` does, is no error.
pub(super) fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Exit {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => fail(anyhow!("cannot write to stdout: {error}")),
        _ => Exit::Fine,
    }
}

pub(super) fn print_json(value: &impl serde::Serialize) -> Exit {
    serde_json::to_string_pretty(value).map_or_else(fail, |text| print(&(text + "\n")))
}

pub(super) fn tell_saves(saves: impl IntoIterator<Item = Result<String>>) -> Exit {
    saves.into_iter().filter_map(|save| save.map(tell).err()).map(fail).fold(Exit::Fine, Exit::min)
}

pub(super) fn table<const N: usize>(header: [&str; N], lines: impl Iterator<Item = [String; N]>) -> String {
    plain_table(header, lines, N)
}

/// Shows the engine's events. Only a terminal gets the bar, which is drawn between jobs and never during one.
#[derive(Clone)]
pub struct Console(ProgressBar);

impl Default for Console {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
        Self(ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }
}

impl Console {
    /// Removes the bar for good, so that results can be printed.
    pub fn clear(&self) {
        self.0.finish_and_clear();
        self.0.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl Listener for Console {
    fn notify(&self, event: Event) {
        match event {
            Event::Queued(tasks) => self.0.inc_length(tasks as u64),
            Event::Started(work) => {
                self.0.set_message(work.to_owned());
                self.0.force_draw();
            }
            Event::Finished => self.0.inc(1),
            Event::Message(level, text) if self.0.length() == Some(0) => tell(format_args!("{level}: {text}")),
            Event::Message(level, text) => self.0.suspend(|| tell(format_args!("{level}: {text}"))),
            Event::Row(..) => {}
        }
    }
}
