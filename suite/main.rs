//! The `crossflop` command.

fn main() -> std::process::ExitCode {
    crossflop::internal::cli::main().into()
}
