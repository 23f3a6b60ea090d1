//! `run --against`, on the made-up card, whose kernels take as long as the bytes that they copy.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::standin::Card;

/// The card takes any kernel for a copy.
const KERNEL: (&str, &str) = ("k.ptx", ".version 8.0\n.target sm_50\n");

pub fn manifest(words: u32) -> String {
    format!(
        "buffers.x = {{ type = 'f32', init = 'x.bin' }}\nbuffers.y = {{ type = 'f32', len = 32768 }}\n\
         [[variant]]\nname = 'ptx'\nsource = 'k.ptx'\n\
         dispatch = [{{ entry = 'k', workgroups = [1], workgroup_size = [1], args = ['y', 'x', 'u64({words})'] }}]"
    )
}

/// Commits `k.toml` and its kernel, and leaves its data untracked.
pub fn commit_a_manifest(repository: &Path, folder: &str) {
    let kernels = repository.join(folder);
    fs::create_dir_all(&kernels).unwrap();
    fs::write(kernels.join("k.toml"), manifest(20_000))
        .and_then(|()| fs::write(kernels.join(KERNEL.0), KERNEL.1))
        .unwrap();
    for arguments in [
        &["init", "-q"][..],
        &["add", folder],
        &["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "first"],
    ] {
        assert!(Command::new("git").args(arguments).current_dir(repository).status().unwrap().success());
    }
    fs::write(kernels.join("x.bin"), [0x3F; 4 * 32_768]).unwrap();
}

fn verdicts(card: &Card, arguments: &str, code: i32) -> Value {
    card.crossflop(&format!("run {arguments} -d cuda --quick -o r.json --verdicts v.json")).exits(code);
    serde_json::from_str(&fs::read_to_string(card.path("v.json")).unwrap()).unwrap()
}

#[test]
fn a_manifest_is_held_against_another_or_against_its_self_in_git() {
    let Some(card) = Card::with("noisy") else { return };
    commit_a_manifest(&card.path(""), "kernels");
    fs::write(card.path("kernels/old.toml"), manifest(20_000)).unwrap();
    assert_eq!(verdicts(&card, "kernels/k.toml --against HEAD", 0)["counts"], json!({ "same": 1 }));

    fs::write(card.path("kernels/k.toml"), manifest(22_000)).unwrap();
    for old in ["HEAD", "kernels/old.toml"] {
        let row = &verdicts(&card, &format!("kernels/k.toml --against {old}"), 1)["chips"][0]["rows"][0];
        assert!(row["verdict"] == "slower" && (row["change"].as_f64().unwrap() - 0.1).abs() < 0.04, "{row}");
        assert_eq!(card.record().passed_gate, Some(false));
    }
    assert_eq!(verdicts(&card, "kernels/old.toml --against kernels/k.toml", 0)["counts"], json!({ "faster": 1 }));
    // git has no older self of `old.toml`.
    verdicts(&card, "kernels/old.toml --against HEAD", 4);
    let both = verdicts(&card, "kernels/old.toml kernels/k.toml --against HEAD --allow k", 0);
    assert_eq!(both["counts"], json!({ "slower": 1, "new": 1 }));
}

#[test]
fn a_variant_that_is_gone_is_missed_and_what_cannot_be_held_against_anything_is_refused() {
    let Some(card) = Card::with("") else { return };
    commit_a_manifest(&card.path(""), "kernels");
    fs::write(card.path("kernels/k.toml"), manifest(20_000).replace("'ptx'", "'other'")).unwrap();
    assert_eq!(verdicts(&card, "kernels/k.toml --against HEAD", 4)["counts"], json!({ "missing": 1, "new": 1 }));
    for (arguments, cause) in [
        ("kernels/k.toml --against nowhere", "no git revision"),
        ("kernels/k.toml --against=--help", "no git revision"),
        ("kernels/k.toml --against nowhere.toml", "cannot read nowhere.toml"),
        ("copy --against HEAD", "only manifests"),
        ("kernels/k.toml --against HEAD --baseline r.json", "cannot be used with"),
    ] {
        let said = card.crossflop(&format!("run {arguments} -d cuda")).exits(2).stderr;
        assert!(said.contains(cause), "{said}");
    }
}
