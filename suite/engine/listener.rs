//! How the engine tells its caller what is happening.

use std::fmt::Display;

use crate::record::Row;

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// Part of the request cannot be met. The run goes on with the rest.
    Error,
    /// Something may make a figure or a file less than was expected.
    Warning,
    /// Something was left out or done again, as it should be.
    Note,
}

/// Something that has happened in a run. No event comes while a sample is being timed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// So many more tasks are to come.
    Queued(usize),
    /// The engine is now at this work.
    Started(&'a str),
    /// One queued task is done.
    Finished,
    /// A row has this index among the record's results. A later row with the same index replaces it.
    Row(usize, &'a Row),
    /// A sentence for the user.
    Message(Level, &'a str),
}

/// Receives a run's events. Any closure that takes an [`Event`] is a listener.
pub trait Listener: Sync {
    /// Called for each event, in order.
    fn notify(&self, event: Event);
}

impl<F: Fn(Event) + Sync> Listener for F {
    fn notify(&self, event: Event) {
        self(event);
    }
}

impl dyn Listener + '_ {
    pub(crate) fn say(&self, level: Level, text: impl Display) {
        self.notify(Event::Message(level, &text.to_string()));
    }
}
