//! `cargo bench`: the catalog under criterion.

mod harness;

fn main() -> std::process::ExitCode {
    harness::main(&crossflop::internal::engine::catalog()).into()
}
