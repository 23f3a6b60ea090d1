//! The `crossflop` command.

use std::process::ExitCode;

use crossflop::internal::{catalog, cli};

fn main() -> ExitCode {
    cli::main(&catalog::benchmarks(), std::env::args_os()).into()
}
