//! Notes the compiler and the commit, which every record names.

use std::{env, fs, path::Path, process::Command};

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

/// The commit, and whether the sources differ from it. `cargo package` leaves both in a file.
fn packaged() -> Option<(String, bool)> {
    let info: serde_json::Value = serde_json::from_str(&fs::read_to_string(".cargo_vcs_info.json").ok()?).ok()?;
    Some((info["git"]["sha1"].as_str()?.to_owned(), info["git"]["dirty"] == true))
}

fn checked_out(sources: &[&str]) -> Option<(String, bool)> {
    // A copy inside some other repository must not take that one's commit.
    Path::new(".git").exists().then_some(())?;
    for file in ["HEAD", "logs/HEAD"] {
        watch(&output("git", &["rev-parse", "--git-path", file])?);
    }
    let changes = output("git", &[&["status", "--porcelain", "--"], sources].concat())?;
    Some((output("git", &["rev-parse", "HEAD"])?, !changes.is_empty()))
}

fn watch(path: &str) {
    // Cargo would rebuild every time for a path that is not there.
    if Path::new(path).exists() {
        println!("cargo::rerun-if-changed={path}");
    }
}

fn main() {
    let sources =
        ["build.rs", "Cargo.toml", "Cargo.lock", "suite", "backends", "wgsl", "shaders", "ptx", "hip", "python/src"];
    sources.into_iter().for_each(watch);
    if let Some((commit, changed)) = packaged().or_else(|| checked_out(&sources)) {
        println!("cargo::rustc-env=CROSSFLOP_COMMIT={commit}{}", if changed { "-dirty" } else { "" });
    }
    if let Some(version) = env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"])) {
        println!("cargo::rustc-env=CROSSFLOP_RUSTC={version}");
    }
}
