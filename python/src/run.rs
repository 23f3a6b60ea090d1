//! One run, on the caller's thread. Other Python threads go on meanwhile.

use std::{ffi::OsString, rc::Rc};

use clap::Parser;
use crossflop::internal::{
    benchmark::Variant,
    cli::RunArguments,
    engine::{Additions, Event, Interrupt, Outcome, Run, catalog},
};
use pyo3::{exceptions::PyKeyboardInterrupt, prelude::*};

use crate::{
    errors::{Ending, bad_usage},
    function::{self, PythonFunction},
    problem::Problem,
    record::{Record, Verdicts},
};

fn tell(progress: &Bound<PyAny>, event: Event) -> PyResult<()> {
    match event {
        Event::Queued(tasks) => progress.call_method1("queued", (tasks,)),
        Event::Started(work) => progress.call_method1("started", (work,)),
        Event::Finished => progress.call_method0("finished"),
        Event::Message(level, text) => progress.call_method1("say", (format!("{level}: {text}"),)),
        _ => return Ok(()),
    }
    .map(drop)
}

fn measure(
    arguments: &RunArguments,
    variants: Vec<function::Variant>,
    problem: Option<Problem>,
    progress: &Py<PyAny>,
    ending: &Ending,
) -> PyResult<(Outcome, Option<Verdicts>)> {
    let function = |variant: function::Variant| {
        Variant::of_function(&variant.name.clone(), Rc::new(PythonFunction { variant, ending: ending.clone() }))
    };
    let (polled, shown) = (ending.clone(), Python::attach(|py| progress.clone_ref(py)));
    let is_raised = move || {
        Python::attach(|py| shown.call_method0(py, "show").map(drop)).unwrap_or_else(|error| polled.set(error));
        polled.has_come()
    };
    let additions = Additions {
        benchmarks: problem.into_iter().map(|it| it.load(ending)).collect::<Result<_, _>>().map_err(bad_usage)?,
        functions: variants.into_iter().map(function).collect(),
        interrupt: Interrupt::when(is_raised),
    };
    let mut spec = additions.to(arguments.spec());
    spec.outputs.clone_from(&arguments.outputs);
    let listener =
        |event: Event| Python::attach(|py| tell(progress.bind(py), event)).unwrap_or_else(|it| ending.set(it));
    let mut run = Run::prepare(&catalog(), &spec, &listener).map_err(bad_usage)?;
    let verdicts = run.measure();
    Ok((run.finish(verdicts.as_ref()), verdicts.as_ref().map(Verdicts::of).transpose()?))
}

/// `words` are a command line of `crossflop run`, so that each option has that flag's limits and meaning.
#[pyfunction]
pub fn run(
    py: Python,
    words: Vec<OsString>,
    variants: Vec<function::Variant>,
    problem: Option<Problem>,
    progress: Py<PyAny>,
) -> PyResult<(Record, Option<Verdicts>, Vec<String>)> {
    let (arguments, ending) = (RunArguments::try_parse_from(words).map_err(bad_usage)?, Ending::default());
    let measured = py.detach(|| measure(&arguments, variants, problem, &progress, &ending));
    // Ctrl-C leaves a record, once the run has begun. Any other exception of a signal's handler is the caller's.
    if let Some(error) = ending.take().filter(|it| measured.is_err() || !it.is_instance_of::<PyKeyboardInterrupt>(py)) {
        return Err(error);
    }
    let (Outcome { record, exit, error, saved, .. }, verdicts) = measured?;
    let errors = saved.into_iter().filter_map(|saved| Some(saved.err()?.to_string())).chain(error).collect();
    Ok((Record::of_run(record, exit), verdicts, errors))
}
