//! CUB is compiled on first use and then kept, and a machine that cannot compile it says what to do.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crossflop::internal::record::Status;
use tempfile::tempdir;

use crate::{
    common::{lacking, say_skipped},
    standin::Card,
};

/// Why each of CUB's five routines is skipped. All are, because CUDA's runtime rejects the made-up driver.
fn reasons(card: &Card, cache: &Path, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Vec<String> {
    let mut command = card.command(&["cuda"]);
    command.env("CROSSFLOP_CACHE", cache).env_remove("CUDA_HOME").env_remove("CUDA_PATH");
    let arguments = "run reduce scan sort histogram -d cuda --variant cub -a n=99 --quick -o r.json";
    card.outcome(adjust(&mut command), arguments).exits(4);
    let rows = card.record().results;
    assert!(rows.len() == 5 && rows.iter().all(|row| row.status == Status::Skipped), "{rows:?}");
    rows.into_iter().map(|row| row.reason.unwrap()).collect()
}

#[track_caller]
fn assert_all_say(reasons: &[String], words: &str) {
    assert!(reasons.iter().all(|reason| reason.contains(words)), "{reasons:?}");
}

/// The folder of nvcc.
fn compiler() -> Option<PathBuf> {
    let found = env::split_paths(&env::var_os("PATH").unwrap()).find(|folder| folder.join("nvcc").exists());
    found.or_else(|| {
        lacking("nvcc");
        None
    })
}

#[test]
fn cub_is_compiled_once_and_loads_with_every_routine() {
    let (Some(card), Some(compiler)) = (Card::with(""), compiler()) else { return };
    let cache = tempdir().unwrap();
    assert_all_say(&reasons(&card, cache.path(), |command| command), "update the driver");
    // With no C++ compiler on the path, or no nvcc either, the library can only come from the cache.
    for path in [&compiler, cache.path()] {
        assert_all_say(&reasons(&card, cache.path(), |command| command.env("PATH", path)), "update the driver");
        assert_eq!(crate::common::expanded(&card.record().devices[0].software.built_by[0].path), compiler.join("nvcc"));
    }
    let mut login = card.command(&[]);
    login.env("CROSSFLOP_CACHE", cache.path()).env("LD_LIBRARY_PATH", compiler.join("../lib"));
    let built = card.outcome(&mut login, "build --arch sm_90 -d cuda --variant cub").exits(0).stdout;
    assert!(
        built.split_whitespace().collect::<Vec<_>>().windows(4).any(|counts| counts == ["0", "1", "0", "0"]),
        "{built}"
    );
}

#[test]
fn without_a_host_compiler_it_is_skipped_with_the_remedy() {
    let (Some(card), Some(_)) = (Card::with(""), compiler()) else { return };
    let cache = tempdir().unwrap();
    let absent = cache.path().join("no-such-c++");
    assert_all_say(&reasons(&card, cache.path(), |command| command.env("NVCC_CCBIN", absent)), "a C++ compiler");
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
}

#[test]
fn without_nvcc_it_is_skipped_with_the_remedy() {
    if Path::new("/usr/local/cuda/bin/nvcc").exists() {
        return say_skipped("the toolkit is in its usual place");
    }
    let (Some(card), empty) = (Card::with(""), tempdir().unwrap()) else { return };
    assert_all_say(&reasons(&card, empty.path(), |command| command.env("PATH", empty.path())), "nvcc was not found");
}
