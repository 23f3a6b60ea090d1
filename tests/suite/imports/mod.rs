//! Imports follow the table of rooms, and form no cycle. The tests read the sources, and build nothing.

mod cycles;
mod modules;
mod planted;
mod resolve;
mod rooms;

use std::{path::Path, sync::LazyLock};

use resolve::Dependency;

const WORKSPACE: &str = env!("CARGO_MANIFEST_DIR");

static DEPENDENCIES: LazyLock<Vec<Dependency>> = LazyLock::new(|| {
    let dependencies = resolve::dependencies(Path::new(WORKSPACE), &rooms::CRATES);
    for (name, file) in rooms::CRATES {
        let folder = Path::new(file).parent().unwrap();
        assert!(dependencies.iter().any(|it| it.from.starts_with(folder)), "no import was found in {name}");
    }
    dependencies
});

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn each_room_uses_only_what_the_table_allows() {
    assert_none(&[rooms::among_crates(Path::new(WORKSPACE)), rooms::among_rooms(&DEPENDENCIES)].concat());
}

#[test]
fn no_files_import_each_other() {
    assert_none(&cycles::among_files(&DEPENDENCIES));
}

#[test]
fn no_folders_import_each_other() {
    assert_none(&cycles::among_folders(&DEPENDENCIES));
}
