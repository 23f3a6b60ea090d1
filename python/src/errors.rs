//! What becomes of Python's exceptions during a run: most are a row's reason, and Ctrl-C ends the run.

use std::{fmt::Display, sync::Arc};

use crossflop_backends::Error;
use parking_lot::Mutex;
use pyo3::{
    create_exception,
    exceptions::{PyException, PySystemExit, PyValueError},
    prelude::*,
};

create_exception!(crossflop._native, Unsupported, PyException);

pub fn bad_usage(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// An exception's type, its message and where it was raised, on one line.
pub fn describe(py: Python, error: &PyErr) -> String {
    let words = py.import("crossflop._errors").and_then(|it| it.call_method1("describe", (error,))?.extract());
    words.unwrap_or_else(|_| error.to_string())
}

/// The first exception that has to end the run, whichever Python code it came up in.
#[derive(Clone, Default)]
pub struct Ending(Arc<Mutex<Option<PyErr>>>);

impl Ending {
    pub fn set(&self, error: PyErr) {
        self.0.lock().get_or_insert(error);
    }

    pub fn take(&self) -> Option<PyErr> {
        self.0.lock().take()
    }

    /// Lets Python handle any signal that has come, and says whether the run has to end.
    pub fn has_come(&self) -> bool {
        Python::attach(|py| py.check_signals()).unwrap_or_else(|error| self.set(error));
        self.0.lock().is_some()
    }

    /// The error of a row in which `who` raised an exception. A function may not end the program with `sys.exit`.
    pub fn row_error(&self, py: Python, who: &str, error: PyErr) -> Error {
        if error.is_instance_of::<Unsupported>(py) {
            return Error::Unsupported(error.value(py).to_string());
        }
        if !error.is_instance_of::<PyException>(py) && !error.is_instance_of::<PySystemExit>(py) {
            self.set(error.clone_ref(py));
        }
        Error::Invalid(format!("{who} raised {}", describe(py, &error)))
    }
}
