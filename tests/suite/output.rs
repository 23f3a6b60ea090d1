//! Where records go, and that an older one is never lost.

use std::{fs, path::Path};

use tempfile::tempdir;

use crate::{command, common::read_record, crossflop};

const RUN: &str = "run mul -d cpu --tier tuned -a n=9 --quick";

fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn runs_at_the_same_moment_get_names_of_their_own_in_the_default_folder() {
    let folder = tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| crossflop(&folder, RUN).exits(0));
        }
    });
    let local = folder.path().join("results/local");
    assert_eq!(names(&local).iter().filter(|name| read_record(local.join(name)).complete).count(), 3);
}

#[test]
fn each_output_gets_the_same_record_and_a_good_run_replaces_a_file() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("R.JSON"), "older").unwrap();
    crossflop(&folder, &format!("{RUN} -o R.JSON -o new/deep/")).exits(0);
    let deep = folder.path().join("new/deep");
    assert_eq!(read_record(folder.path().join("R.JSON")), read_record(deep.join(&names(&deep)[0])));
    assert_eq!(names(&folder), ["R.JSON", "new"]);
}

#[test]
fn an_output_that_cannot_be_written_fails_before_the_run() {
    let folder = tempdir().unwrap();
    let locked = folder.path().join("locked.json");
    fs::write(&locked, "older").unwrap();
    let mut permissions = fs::metadata(&locked).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&locked, permissions).unwrap();
    for (path, cause) in [
        ("locked.json", "read-only"),
        ("nowhere/r.json", "does not exist"),
        ("locked.json/sub/", ""),
        ("r.txt", ".json"),
    ] {
        let outcome = crossflop(&folder, &format!("{RUN} -o fine.json -o {path}")).exits(2);
        assert!(
            outcome.stdout.is_empty() && outcome.stderr.contains(path) && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
    }
    assert_eq!((names(&folder), fs::read_to_string(locked).unwrap()), (vec!["locked.json".into()], "older".into()));
}

#[test]
fn a_run_that_fails_is_saved_beside_an_older_record() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("r.json"), "older").unwrap();
    crossflop(&folder, &format!("{RUN} -d cpu:9 -o r.json")).exits(4);
    assert_eq!(fs::read_to_string(folder.path().join("r.json")).unwrap(), "older");
    assert!(!read_record(folder.path().join(&names(&folder)[0])).results.is_empty());
}

#[test]
fn a_reader_that_has_left_costs_neither_the_record_nor_the_status() {
    let folder = tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        command().current_dir(&folder).args(RUN.split(' ')).args(["-o", "r.json"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && read_record(folder.path().join("r.json")).complete);
}

#[test]
#[cfg(unix)]
fn a_link_is_followed_and_the_file_gets_ordinary_permissions() {
    let folder = tempdir().unwrap();
    let [real, link, plain] = ["real.json", "link.json", "plain"].map(|name| folder.path().join(name));
    [&real, &plain].into_iter().for_each(|path| fs::write(path, "").unwrap());
    std::os::unix::fs::symlink(&real, &link).unwrap();
    crossflop(&folder, &format!("{RUN} -o link.json")).exits(0);
    assert!(link.is_symlink() && read_record(&real).complete);
    assert_eq!(fs::metadata(real).unwrap().permissions(), fs::metadata(plain).unwrap().permissions());
}
