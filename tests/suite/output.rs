//! Where records go, and that an older one is never lost.

use std::{fs, path::Path};

use tempfile::tempdir;

use crate::{
    command,
    common::{Outcome, read_record},
    crossflop,
    formats::Workspace,
};

const RUN: &str = "run mul -d cpu --tier tuned -a n=9 --quick";

fn older() -> String {
    crate::formats::record("older", "Card", &[]).to_string()
}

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
    fs::write(folder.path().join("R.JSON"), older()).unwrap();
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
    fs::write(folder.path().join("r.json"), older()).unwrap();
    crossflop(&folder, &format!("{RUN} -d cpu:9 -o r.json")).exits(4);
    assert_eq!(fs::read_to_string(folder.path().join("r.json")).unwrap(), older());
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

#[test]
fn a_file_that_is_no_record_is_never_replaced_by_one_nor_a_record_by_a_report() {
    let workspace = Workspace::of(&[]);
    workspace.put("r.json", older());
    for text in ["{ \"name\": \"my-app\" }", "[1, 2, 3]", "notes", &older()[..40]] {
        workspace.put("package.json", text);
        workspace.refuses(&format!("{RUN} -o package.json"), &["package.json", "no crossflop record"]);
        assert_eq!(workspace.text("package.json"), text);
    }
    workspace.put("package.json", "{ \"name\": \"my-app\" }");
    workspace.refuses("compare r.json r.json -o package.json", &["package.json", "other JSON"]);
    workspace.refuses(&format!("{RUN} --format csv -o r.json"), &["it is a record"]);
    assert_eq!(workspace.text("r.json"), older());
}

#[test]
fn reports_are_replaced_by_any_run_but_one_that_measured_nothing() {
    let (workspace, reports) = (Workspace::of(&[]), ["r.md", "r.html", "r.xml"]);
    let run =
        |flags: &str| workspace.run(&format!("run mul -d cpu --tier tuned --quick {flags} -o r.md -o r.html -o r.xml"));
    run("-a n=9").exits(0);
    let good = reports.map(|name| workspace.text(name));
    assert!(run("-a n=2^50").exits(4).stderr.contains("r.md is as it was"));
    assert_eq!(reports.map(|name| workspace.text(name)), good);
    run("-a n=9 -d cpu:9").exits(4);
    for (name, words) in reports.into_iter().zip(["Incomplete runs", "1 incomplete run", "the run is incomplete"]) {
        assert!(workspace.text(name).contains(words), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn nothing_that_is_published_names_the_home_folder() {
    let folder = tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap().join("jane-doe");
    let project = home.join("secret");
    fs::create_dir_all(&project).unwrap();
    let compiler = home.join("cc");
    fs::write(&compiler, "#!/bin/sh\nexec cc \"$@\"\n").unwrap();
    fs::set_permissions(&compiler, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let shader =
        "@group(0) @binding(0) var<storage, read_write> y: u32; @compute @workgroup_size(1) fn main() { y = 1; }";
    let manifest = "shader = 'k.wgsl'\nbuffers.y = {}\ndispatch = [{ workgroups = [1] }]\n[[variant]]\nname = 'broken'\n\
        source = 'k.cl'\ndispatch = [{ entry = 'k', workgroups = [1], workgroup_size = [1], args = ['y'] }]";
    for (name, text) in [("k.wgsl", shader), ("k.toml", manifest), ("k.cl", "kernel void other() {}")] {
        fs::write(project.join(name), text).unwrap();
    }
    let outputs = ["json", "csv", "xml", "html", "md"].map(|ending| home.join("r").with_extension(ending));
    let mut run = command();
    run.env("HOME", &home).env("CC", &compiler).env("CROSSFLOP_CACHE", home.join("cache"));
    run.args(["run", "--quick", "-d", "cpu,opencl"]).arg(project.join("k.toml"));
    run.args(outputs.iter().flat_map(|path| ["-o".as_ref(), path.as_os_str()])).output().unwrap();
    assert!(fs::read_to_string(&outputs[0]).unwrap().contains("\"~/cc\""));
    for text in outputs.iter().map(|path| fs::read_to_string(path).unwrap()) {
        assert!(!text.contains("jane-doe") && !text.contains("secret"), "{text}");
    }
}

#[test]
#[cfg(unix)]
fn a_missing_temporary_folder_is_named_and_no_compiler_is_blamed() {
    let folder = tempdir().unwrap();
    let mut run = command();
    run.env("TMPDIR", folder.path().join("gone")).env("CROSSFLOP_CACHE", folder.path().join("cache"));
    let said = Outcome::of(&mut run, folder.path(), "run mul -d cpu --tier portable -a n=9 --quick").exits(4).stdout;
    assert!(said.contains("TMPDIR") && said.contains("gone") && !said.contains("GCC"), "{said}");
}
