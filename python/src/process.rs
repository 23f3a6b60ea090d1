//! What the binary's `main` does otherwise: the command, serving as a child, and starting children.

use std::{ffi::OsString, path::PathBuf};

use crossflop::internal::{cli, engine};
use pyo3::prelude::*;

use crate::errors::bad_usage;

#[pyfunction]
pub fn configure(packages: Vec<PathBuf>, child: Vec<OsString>) {
    crossflop_backends::set_python_packages(&packages);
    if let Some((program, arguments)) = child.split_first() {
        engine::process::set_child_command(program.clone(), arguments.into());
    }
}

#[pyfunction]
pub fn serve(py: Python) {
    py.detach(|| engine::process::serve(&engine::catalog()));
}

#[pyfunction]
pub fn command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| cli::command(&engine::catalog(), words).status())
}

#[pyfunction]
pub fn devices(py: Python) -> PyResult<String> {
    let inventory = py.detach(|| engine::all_devices(None));
    engine::admit_toolchains(inventory.absent.iter()).map_err(bad_usage)?;
    serde_json::to_string(&inventory.devices).map_err(bad_usage)
}
