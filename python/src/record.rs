//! Records and verdicts, which Python holds as they are and asks for their texts.

use std::path::{Path, PathBuf};

use clap::Parser;
use crossflop::internal::{
    cli,
    compare::{self as judge, Comparison, Pool, Rules},
    engine::{Exit, highlights},
    record,
    report::{self, Format},
};
use pyo3::prelude::*;

use crate::errors::bad_usage;

#[pyclass(frozen, module = "crossflop._native")]
pub struct Record {
    record: record::Record,
    /// What reports and verdicts call it.
    name: PathBuf,
    #[pyo3(get)]
    ok: bool,
}

impl Record {
    pub fn of_run(record: record::Record, exit: Exit) -> Self {
        Self { record, name: "this run".into(), ok: exit == Exit::Fine }
    }
}

#[pymethods]
impl Record {
    fn json(&self) -> PyResult<String> {
        serde_json::to_string(&self.record).map_err(bad_usage)
    }

    fn table(&self) -> String {
        if self.record.results.is_empty() { String::new() } else { report::table(&self.record, &highlights()) }
    }

    fn html(&self) -> PyResult<String> {
        let (mut report, mut page) = (report::start(Format::Html, highlights()).map_err(bad_usage)?, Vec::new());
        report.add(&self.name, &self.record);
        report.write(&mut page)?;
        String::from_utf8(page).map_err(bad_usage)
    }

    fn save(&self, path: PathBuf) -> PyResult<PathBuf> {
        cli::save(&self.record, &self.name, &path).map_err(bad_usage)
    }
}

#[pyfunction]
pub fn load(path: PathBuf) -> PyResult<Record> {
    let record = record::read(&path).map_err(bad_usage)?;
    Ok(Record { ok: Exit::of_record(&record) == Exit::Fine, record, name: path })
}

#[pyclass(frozen, get_all, module = "crossflop._native")]
pub struct Verdicts {
    ok: bool,
    json: String,
    text: String,
}

impl Verdicts {
    pub fn of(comparison: &Comparison) -> PyResult<Self> {
        let gaps = comparison.gaps().map(|gap| format!("error: {}\n", gap.replace(char::is_control, " ")));
        Ok(Self {
            ok: Exit::of_verdicts(comparison) == Exit::Fine,
            json: serde_json::to_string(comparison).map_err(bad_usage)?,
            text: report::verdicts::terminal(comparison) + &gaps.collect::<String>(),
        })
    }
}

/// One side of a comparison.
#[derive(FromPyObject)]
pub enum Side {
    Path(PathBuf),
    Records(Vec<Py<Record>>),
}

impl Side {
    fn files(&self) -> PyResult<Vec<PathBuf>> {
        if let Self::Path(path) = self { record::files(&[path]).map_err(bad_usage) } else { Ok(Vec::new()) }
    }

    fn pool(&self, read: impl FnOnce(&Path) -> Result<Pool, crossflop::UsageError>) -> PyResult<Pool> {
        let records = match self {
            Self::Path(path) => return read(path).map_err(bad_usage),
            Self::Records(records) => records,
        };
        let mut pool = Pool::default();
        records.iter().map(Py::get).for_each(|it| pool.add(&it.name.to_string_lossy(), &it.record));
        Ok(pool)
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    rules: Rules,
    #[arg(long)]
    across_models: bool,
}

#[pyfunction]
pub fn compare(base: Side, new: Side, words: Vec<String>) -> PyResult<Verdicts> {
    let Flags { rules, across_models } = Flags::try_parse_from(words).map_err(bad_usage)?;
    let (base_files, new_files) = (base.files()?, new.files()?);
    let mut base = base.pool(|path| Pool::of_baselines(path, &base_files, &new_files))?;
    let mut new = new.pool(|_| Pool::read(&new_files, |_| true))?;
    if across_models {
        judge::make_alike(&mut base, &mut new).map_err(bad_usage)?;
    }
    Verdicts::of(&judge::compare(&base, &new, &Rules { across_models, ..rules }))
}
