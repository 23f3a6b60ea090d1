//! The native part of the Python module, `crossflop._native`. `crossflop/_native.pyi` describes what it exports.
//!
//! It turns Python's arguments into a `RunSpec`, and Python's functions and arrays into the engine's.

mod array;
mod dlpack;
mod errors;
mod function;
mod layout;
mod problem;
mod process;
mod record;
mod run;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        array::Array,
        errors::Unsupported,
        layout::Layout,
        process::{command, configure, devices, serve},
        record::{Record, Verdicts, compare, load},
        run::run,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
