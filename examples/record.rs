//! Measures memory bandwidth on every device here, and reads the record: `cargo run --release --example record`.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this program's output is its purpose")]

use std::process::ExitCode;

use crossflop::{Event, RunSpec, UsageError};

fn main() -> Result<ExitCode, UsageError> {
    // Each driver then runs in a copy of this program, so that its crash costs only one row.
    if crossflop::serve_if_child() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut spec = RunSpec::new(["triad"]);
    spec.quick = true;
    let outcome = crossflop::run_with(&spec, &|event: Event| {
        if let Event::Message(level, text) = event {
            eprintln!("{level}: {text}");
        }
    })?;
    for row in &outcome.record.results {
        match row.throughput {
            Some(throughput) => println!("{} {}: {:.1} GB/s", row.device, row.variant, throughput.value / 1e9),
            None => println!("{} {}: {}", row.device, row.variant, row.reason.as_deref().unwrap_or_default()),
        }
    }
    Ok(outcome.exit.into())
}
