//! Passes on what a child writes to stderr, and keeps the end of it. A runtime or a compiler that ends the process
//! says why only there.

use std::{
    io::{self, Read, Write},
    process::ChildStderr,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

/// How long to keep reading after the child has ended. A process that the child started may hold the pipe open.
const DRAINING: Duration = Duration::from_millis(300);
const MOST_LINES: usize = 3;
const MOST_CHARACTERS: usize = 200;

pub(super) struct Stderr(Receiver<Vec<u8>>);

impl Stderr {
    pub fn relay(mut from: ChildStderr) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = from.read(&mut bytes) {
                io::stderr().write_all(&bytes[..count]).ok();
                sender.send(bytes[..count].to_vec()).ok();
            }
        });
        Self(receiver)
    }

    /// Forgets what has been said so far.
    pub fn clear(&self) {
        self.0.try_iter().for_each(drop);
    }

    /// The last few lines that a child wrote before it ended.
    pub fn last_lines(&self) -> Option<String> {
        let deadline = Instant::now() + DRAINING;
        let said = std::iter::from_fn(|| self.0.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok());
        let said = said.flatten().collect::<Vec<_>>();
        let said = String::from_utf8_lossy(&said);
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines: Vec<String> = lines.map(|line| line.chars().take(MOST_CHARACTERS).collect()).collect();
        Some(lines[lines.len().saturating_sub(MOST_LINES)..].join(" / ")).filter(|words| !words.is_empty())
    }
}
