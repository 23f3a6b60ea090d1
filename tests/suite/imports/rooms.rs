//! Which part of the project may use which. `docs/architecture.md` gives the reasons.

use std::{collections::BTreeMap, fs, path::Path};

use super::resolve::Dependency;

/// Each crate's name, and its first file.
pub const CRATES: [(&str, &str); 5] = [
    ("crossflop", "suite/lib.rs"),
    ("crossflop_backends", "backends/src/lib.rs"),
    ("crossflop_wgsl", "wgsl/src/lib.rs"),
    ("the command", "suite/main.rs"),
    ("the bench", "suite/benches/catalog.rs"),
];

/// A room is a crate, or a folder of `suite/`. Beside these, each room of `suite/` may use [`HELPERS`].
const MAY_USE: &[(&str, &[&str])] = &[
    ("wgsl", &[]),
    ("backends", &["wgsl"]),
    ("record", &[]),
    ("benchmark", &["backends", "record"]),
    ("catalog", &["benchmark", "backends", "record"]),
    ("manifest", &["benchmark", "backends", "record"]),
    ("function", &["benchmark", "backends", "record"]),
    ("engine", &["benchmark", "backends", "record", "compare"]),
    ("compare", &["record"]),
    ("import", &["record"]),
    ("report", &["record", "compare"]),
    ("cli", &["engine", "report", "import", "record", "compare", "benchmark"]),
    ("benches", &["cli", "engine", "record", "benchmark"]),
    ("main", &["cli"]),
];

/// Rooms that use no other.
const HELPERS: [&str; 2] = ["files", "statistics"];

/// The rooms that benchmarks come from, and the one file outside them that may tell them apart.
const SOURCES: [&str; 2] = ["catalog", "manifest"];
const KNOWS_THE_SOURCES: &str = "suite/engine/sources.rs";

/// The library's root, which exports from every room.
const ROOT: &str = "lib";

/// The start of the name of each crate that loads a driver.
const DRIVERS: [&str; 8] = ["crossflop-backends", "wgpu", "ash", "cudarc", "ocl", "cl-sys", "nvml", "libloading"];

fn room(file: &Path) -> &str {
    let first = file.strip_prefix("suite").unwrap_or(file).iter().next().unwrap();
    first.to_str().unwrap().trim_end_matches(".rs")
}

/// A room may re-export what it may use, so a path counts against the first other room that it enters. The
/// sources of benchmarks can be passed on only by the one file that knows them.
fn violation(Dependency { from, route, .. }: &Dependency) -> Option<String> {
    let own = room(from);
    let listed = MAY_USE.iter().find(|it| it.0 == own).map(|it| it.1);
    let Some(allowed) = listed.or(HELPERS.contains(&own).then_some(&[])) else {
        return (own != ROOT).then(|| format!("{own} is no room of the table in tests/suite/imports/rooms.rs"));
    };
    let others = route.iter().map(|file| room(file)).filter(|&it| it != own && it != ROOT);
    let is_forbidden = |&(at, other): &(usize, &str)| match SOURCES.contains(&other) {
        true => !route.iter().chain([from]).any(|file| file == Path::new(KNOWS_THE_SOURCES)),
        false => at == 0 && !allowed.contains(&other) && (!HELPERS.contains(&other) || listed.is_none()),
    };
    let (_, other) = others.enumerate().find(is_forbidden)?;
    Some(format!("{} may not use {other}", from.display()))
}

/// The names of the packages that a crate needs outside its tests, on any system.
fn packages(workspace: &Path, manifest: &str) -> Vec<String> {
    let manifest: toml::Table = fs::read_to_string(workspace.join(manifest)).unwrap().parse().unwrap();
    let systems = manifest.get("target").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
    let tables = systems.map(|system| system.get("dependencies")).chain([manifest.get("dependencies")]).flatten();
    let name = |(key, value): (&String, &toml::Value)| {
        value.get("package").and_then(toml::Value::as_str).unwrap_or(key).to_owned()
    };
    tables.flat_map(|table| table.as_table().unwrap()).map(name).collect()
}

pub fn among_crates(workspace: &Path) -> Vec<String> {
    let rules = [("wgsl/Cargo.toml", &DRIVERS[..]), ("Cargo.toml", &["crossflop-wgsl"])];
    let broken = |(manifest, forbidden): (&'static str, &'static [&str])| {
        let is_forbidden = |package: &String| forbidden.iter().any(|start| package.starts_with(start));
        let found = packages(workspace, manifest).into_iter().filter(is_forbidden);
        found.map(|package| format!("{manifest} may not depend on {package}")).collect::<Vec<_>>()
    };
    rules.into_iter().flat_map(broken).collect()
}

/// One line for each file and forbidden room, with the first path as an example.
pub fn among_rooms(dependencies: &[Dependency]) -> Vec<String> {
    let found: BTreeMap<_, _> = dependencies.iter().rev().filter_map(|it| Some((violation(it)?, &it.path))).collect();
    found.into_iter().map(|(violation, example)| format!("{violation} ({example})")).collect()
}
