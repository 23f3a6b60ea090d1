//! The command line: parses arguments into calls of the engine, and prints. Nothing else prints.

mod arguments;
mod commands;
mod compare;
mod console;
mod devices;
mod import;
mod library;
mod list;
mod presenter;
mod report;
mod report_files;
mod run;
mod run_arguments;
mod scorecard;
mod tools;
mod value_enums;
mod verdict_files;

pub use commands::{main, main_with};
pub use console::{Console, fail, tell};
pub use library::{bench, bench_with};
pub use presenter::Presenter;
pub use run_arguments::RunArguments;
