//! The front end for another crate's `cargo bench`. All that is `pub` here is public.

use std::{collections::BTreeMap, env, ffi::OsString, path::Path, process::ExitCode, rc::Rc};

use clap::Parser;

use super::{Exit, RunArguments, Usage, print, run};
use crate::custom::{Bundle, Case, Custom, Element, Failure, Hook, Hooks};

/// A manifest, with Rust functions for some of its inputs and expected outputs.
///
/// Nothing is read until it is given to [`bench()`], which reports any mistake.
#[must_use]
pub struct Bench {
    path: String,
    /// `None` if it is in the file.
    manifest: Option<String>,
    sources: BTreeMap<String, String>,
    hooks: Hooks,
}

impl Bench {
    /// The manifest in this file. Under `cargo bench`, a relative path starts at the package's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, manifest: None, sources: BTreeMap::new(), hooks: Hooks::default() }
    }

    /// This manifest, as if it were in the file `NAME.toml`.
    pub fn from_text(name: &str, manifest: &str) -> Self {
        Self { manifest: Some(manifest.into()), ..Self::from_file(format!("{name}.toml")) }
    }

    /// The text of a shader or a native kernel that the manifest names, so that no file is read for it.
    pub fn source(mut self, file: &str, text: &str) -> Self {
        self.sources.insert(file.into(), text.into());
        self
    }

    /// Makes a buffer's first contents, in place of its `init`. It has to give the same each time.
    pub fn init<T: Element>(mut self, buffer: &str, make: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static) -> Self {
        self.hooks.init.insert(buffer.into(), Hook::new(make));
        self
    }

    /// Works out what a buffer should hold afterwards, in place of its `expect`. Its `tolerance` applies.
    pub fn expect<T: Element>(
        mut self,
        buffer: &str,
        reference: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static,
    ) -> Self {
        self.hooks.expect.insert(buffer.into(), Hook::new(reference));
        self
    }

    fn load(self) -> Result<Rc<Custom>, Usage> {
        let bundle =
            self.manifest.map_or_else(|| Bundle::read(&self.path), |text| Ok(Bundle::new(&self.path, &text)))?;
        Ok(Rc::new(Custom::load(Bundle { sources: self.sources, ..bundle }, self.hooks)?))
    }
}

/// Measures the benchmarks in this process, prints a table, and saves a record.
#[derive(Parser)]
#[command(mut_arg("benchmarks", |it| it.value_name("FILTER").help("Only the benchmarks whose names contain this")))]
#[command(mut_arg("limit", |flag| flag.hide(true)))]
struct BenchArguments {
    #[command(flatten)]
    run: RunArguments,

    /// Print the benchmarks' names, and run nothing
    #[arg(long)]
    list: bool,

    /// `cargo bench` adds this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn measure(benches: impl IntoIterator<Item = Bench>, arguments: BenchArguments) -> Result<Exit, Usage> {
    let mut resident = benches.into_iter().map(Bench::load).collect::<Result<Vec<_>, _>>()?;
    let filters = &arguments.run.benchmarks;
    resident.retain(|custom| filters.is_empty() || filters.iter().any(|filter| custom.name.contains(filter)));
    // cargo gives a filter to every bench target, so one that matches nothing here is no error.
    if arguments.list || resident.is_empty() && !filters.is_empty() {
        return Ok(print(&resident.iter().map(|custom| format!("{}: benchmark\n", custom.name)).collect::<String>()));
    }
    run::run(&[], &RunArguments { benchmarks: Vec::new(), resident, ..arguments.run })
}

/// The `main` of a bench target that has `harness = false`. The command line takes the flags of
/// `crossflop run`, and the exit status is that command's.
///
/// It all runs in this process, so there is no watchdog, and a driver's crash ends the program.
pub fn bench(benches: impl IntoIterator<Item = Bench>) -> ExitCode {
    bench_with(benches, env::args_os().skip(1))
}

/// As [`bench()`], with these flags in place of the command line's.
pub fn bench_with(
    benches: impl IntoIterator<Item = Bench>,
    flags: impl IntoIterator<Item = impl Into<OsString>>,
) -> ExitCode {
    let words = [OsString::from("cargo bench --")].into_iter().chain(flags.into_iter().map(Into::into));
    let parsed = BenchArguments::try_parse_from(words);
    parsed
        .map_or_else(Exit::from, |arguments| measure(benches, arguments).unwrap_or_else(|usage| usage.report()))
        .into()
}
