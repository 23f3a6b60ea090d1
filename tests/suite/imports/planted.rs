//! The checks of imports find each violation that is planted in a small workspace, and nothing in a sound one.

use std::{collections::BTreeMap, fs};

use tempfile::tempdir;

use super::{cycles, resolve, rooms};

const SOUND: &[(&str, &str)] = &[
    ("Cargo.toml", "[dependencies]\ncrossflop-backends = '1'\n[dev-dependencies]\ncrossflop-wgsl = '1'\n"),
    ("wgsl/Cargo.toml", "[dependencies]\nnaga = '1'\n"),
    ("wgsl/src/lib.rs", "pub struct Shader;"),
    ("backends/src/lib.rs", "pub use crossflop_wgsl::Shader; pub struct Plan;"),
    ("suite/main.rs", "fn main() { crossflop::internal::cli::main() }"),
    ("suite/benches/catalog.rs", "use crossflop::run;"),
    (
        "suite/lib.rs",
        "mod catalog; mod cli; mod engine; mod files; mod manifest; mod record; mod report;
         pub use engine::run; pub mod internal { pub mod cli { pub use crate::cli::*; } }",
    ),
    ("suite/files.rs", "pub fn save() {}"),
    ("suite/record/mod.rs", "mod read; mod row; pub use {read::read, row::Row}; pub struct Record(u8);"),
    ("suite/record/read.rs", "use super::{Record, Row}; pub fn read() { crate::files::save() }"),
    ("suite/record/row.rs", "pub struct Row;"),
    ("suite/catalog.rs", "use crossflop_backends::{Plan, Shader}; pub fn benchmarks() {}"),
    ("suite/manifest.rs", "pub struct Manifest;"),
    ("suite/engine/mod.rs", "mod sources; pub use sources::*; pub fn run() { sources::all() }"),
    ("suite/engine/sources.rs", "use crate::{catalog, manifest::Manifest}; pub fn all() { catalog::benchmarks() }"),
    ("suite/report/mod.rs", "mod html; mod numbers;"),
    ("suite/report/numbers.rs", "pub fn round() {}"),
    ("suite/report/html/mod.rs", "mod chart; pub mod style;"),
    ("suite/report/html/chart.rs", "use crate::report::numbers::round;"),
    ("suite/report/html/style.rs", "pub const RED: u8 = 0;"),
    ("suite/cli.rs", "use crate::{engine, record::Row}; pub fn main() { engine::run() }"),
];

/// What all the checks find in [`SOUND`], once each text is added to its file.
fn violations(additions: &[(&str, &str)]) -> String {
    let mut files = BTreeMap::<_, String>::new();
    SOUND.iter().chain(additions).for_each(|(file, text)| *files.entry(file).or_default() += text);
    let folder = tempdir().unwrap();
    for (file, text) in files {
        let file = folder.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
    }
    let dependencies = resolve::dependencies(folder.path(), &rooms::CRATES);
    let checks = [rooms::among_rooms, cycles::among_files, cycles::among_folders];
    let found = [rooms::among_crates(folder.path()), checks.map(|check| check(&dependencies)).concat()];
    found.concat().join("\n").replace('\\', "/")
}

#[track_caller]
fn assert_found(additions: &[(&str, &str)], expected: &str) {
    let found = violations(additions);
    assert!(found.contains(expected), "{additions:?} gave: {found}");
}

#[test]
fn a_sound_workspace_passes_whatever_its_comments_strings_variables_and_tests_say() {
    let harmless = r#"
        /// See [`crate::engine::run`].
        fn open(read: u8, file: File) { file.read(read); let _ = "crate::engine::run"; }
        #[cfg(test)] mod tests { use crate::engine::run; }"#;
    assert_eq!(violations(&[("suite/record/mod.rs", harmless)]), "");
}

#[test]
fn a_forbidden_import_is_found_however_it_is_spelt() {
    for text in [
        "use crate::engine::run;",
        "use crate::engine;",
        "use crate::engine::*;",
        "use crate::{record::Row, engine::{self as motor}};",
        "use super::super::engine::run as go;",
        "use crate::run;",
        "pub use crate::engine::run;",
        "fn f() { use crate::{engine::run}; }",
        "fn f() { crate::engine::run() }",
        "fn f() { html! { p { (crate::engine::run()) } } }",
        "mod inner { use super::super::super::engine::run; }",
    ] {
        assert_found(&[("suite/report/numbers.rs", text)], "suite/report/numbers.rs may not use engine");
    }
}

#[test]
fn each_kind_of_rule_is_held() {
    for (file, text, other) in [
        ("suite/record/row.rs", "use crossflop_backends::Plan;", "use backends"),
        ("suite/cli.rs", "use crossflop_backends::Shader;", "use backends"),
        ("suite/cli.rs", "use crate::catalog::benchmarks;", "use catalog"),
        ("suite/catalog.rs", "use crate::manifest::Manifest;", "use manifest"),
        ("suite/catalog.rs", "use crossflop_wgsl::Shader;", "use wgsl"),
        ("suite/engine/mod.rs", "use crate::manifest::Manifest;", "use manifest"),
        ("suite/files.rs", "use crate::record::Row;", "use record"),
        ("suite/benches/catalog.rs", "use crossflop_backends::Plan;", "use backends"),
        ("wgsl/Cargo.toml", "gpu = { package = 'wgpu', version = '1' }", "depend on wgpu"),
        ("wgsl/Cargo.toml", "[target.'cfg(unix)'.dependencies]\ncudarc = '1'", "depend on cudarc"),
        ("Cargo.toml", "[dependencies.crossflop-wgsl]", "depend on crossflop-wgsl"),
    ] {
        assert_found(&[(file, text)], &format!("{file} may not {other}"));
    }
    assert_found(&[("suite/lib.rs", "mod misc;"), ("suite/misc.rs", "use crate::files::save;")], "misc is no room");
}

#[test]
fn only_the_file_that_knows_the_sources_of_benchmarks_may_pass_one_on() {
    let (reexport, user) = ("pub use crate::catalog::benchmarks;", ("suite/cli.rs", "use crate::engine::benchmarks;"));
    assert_found(&[("suite/engine/mod.rs", reexport), user], "suite/cli.rs may not use catalog");
    assert_eq!(violations(&[("suite/engine/sources.rs", reexport), user]), "");
}

#[test]
fn a_cycle_is_found_through_reexports() {
    let (row, parent) = ("suite/record/row.rs", "suite/record/mod.rs");
    assert_found(&[(row, "use crate::record::read;")], "suite/record/row.rs uses suite/record/read.rs");
    assert_found(&[(parent, "fn open() { read() }")], "suite/record/mod.rs uses suite/record/read.rs");
    assert_found(&[(parent, "struct Rows(Vec<Row>);"), (row, "use super::*; fn f(_: Record) {}")], "a cycle among 2");
    assert_found(&[(parent, "struct Rows(Row);"), (row, "use super::read::read;")], "a cycle among 3");
}

#[test]
fn a_cycle_with_a_folder_is_found_where_no_files_form_one() {
    let additions = [("suite/report/numbers.rs", "use super::html::style::RED;")];
    assert_found(&additions, "suite/report/numbers.rs uses suite/report/html (");
}
