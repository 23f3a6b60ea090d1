use std::thread;

use tempfile::{TempDir, tempdir};

use super::*;

fn recipe(cache: impl AsRef<Path>) -> Recipe {
    Recipe { cache: Some(cache.as_ref().into()), ..Recipe::new(Api::Cuda, "sm_90", compiler("1")) }
}

fn compiler(version: &str) -> Result<Component> {
    Ok(Component { name: "cc".into(), version: Some(version.into()), path: "/nowhere/cc".into() })
}

fn none() -> Result<Component> {
    Err(Error::Unsupported("no cc".into()))
}

/// What is given, and the version of its maker, if compiling would give `made`.
fn got(recipe: &Recipe, compiler: Result<Component>, made: &str) -> String {
    let recipe = Recipe { compiler, ..recipe.clone() };
    match recipe.bytes(|| Ok(made.into())) {
        Ok(entry) => format!("{} by {}", String::from_utf8_lossy(&entry.bytes), entry.compiler.version.unwrap()),
        Err(error) => error.to_string(),
    }
}

/// The start of the library that is loaded, if compiling would give `made`. One that begins with `!` does not load.
fn loaded(recipe: &Recipe, made: &[u8]) -> Result<Vec<u8>> {
    let load = |path: &Path| match fs::read(path).unwrap() {
        bytes if bytes[0] == b'!' => Err(Error::Failed("refused".into())),
        bytes => Ok(bytes[..made.len()].to_vec()),
    };
    recipe.library(|| Ok(made.to_vec()), load)
}

#[test]
fn a_key_is_the_same_everywhere_and_its_parts_do_not_run_together() {
    // Worked out from FNV's definition, in Python.
    assert_eq!(recipe("").with("ab").with("c").key.to_string(), "586b71d6199ae85baff7bbd3f33c1696");
    assert_ne!(recipe("").with("ab").with("c").key.to_string(), recipe("").with("a").with("bc").key.to_string());
}

#[test]
fn a_compiler_gets_only_its_own_entry_and_a_machine_with_none_is_told_whose_it_has() {
    let cache = tempdir().unwrap();
    let kernel = recipe(&cache).with("kernel");
    assert!(
        got(&kernel, none(), "")
            .contains("lacks this kernel: where there is a compiler, run `crossflop build -d cuda --arch sm_90`")
    );
    assert_eq!(got(&kernel, compiler("1"), "a"), "a by 1");
    assert_eq!(got(&kernel, none(), ""), "a by 1");
    assert_eq!(got(&kernel, compiler("2"), "b"), "b by 2");
    assert_eq!(got(&kernel, compiler("1"), "c"), "a by 1");
    assert_eq!(got(&kernel, Err(Error::Invalid("a wrong root".into())), ""), "a wrong root");
}

#[test]
fn any_damage_is_seen_and_mended() {
    let cache = tempdir().unwrap();
    let (kernel, other) = (recipe(&cache).with("kernel"), recipe(&cache).with("other"));
    assert_eq!([&kernel, &other].map(|it| got(it, compiler("1"), "first")), ["first by 1"; 2]);
    let file = &kernel.files()[0];
    let sound = fs::read(file).unwrap();
    let cut = (0..sound.len()).map(|at| sound[..at].to_vec());
    let flipped = (0..sound.len()).map(|at| [&sound[..at], &[sound[at] ^ 1], &sound[at + 1..]].concat());
    for damaged in cut.chain(flipped).chain([fs::read(&other.files()[0]).unwrap()]) {
        fs::write(file, damaged).unwrap();
        assert!(got(&kernel, none(), "").contains("is damaged"));
        assert_eq!(got(&kernel, compiler("1"), "second"), "second by 1");
        assert_eq!(got(&kernel, none(), ""), "second by 1");
    }
}

#[test]
fn a_library_that_does_not_load_is_made_again_and_one_that_cannot_be_kept_still_loads() {
    let cache = tempdir().unwrap();
    assert!(loaded(&recipe(&cache), b"!bad").is_err());
    assert_eq!(loaded(&recipe(&cache), b"good").unwrap(), b"good");
    assert_eq!(loaded(&recipe(&cache), b"next").unwrap(), b"good");
    let nowhere = recipe(&recipe(&cache).files()[0]);
    assert_eq!(loaded(&nowhere, b"next").unwrap(), b"next");
    assert!(nowhere.build(|| Ok(Vec::new())).unwrap_err().to_string().contains("CROSSFLOP_CACHE"));
}

#[test]
fn those_who_make_a_library_at_once_each_load_a_whole_one_and_leave_one_file() {
    let cache = tempdir().unwrap();
    let library = &recipe(&cache);
    thread::scope(|scope| {
        for letter in b'a'..b'i' {
            scope.spawn(move || {
                let bytes = loaded(library, &vec![letter; 1 << 20]).unwrap();
                assert!(bytes == vec![bytes[0]; 1 << 20]);
            });
        }
    });
    assert_eq!(fs::read_dir(library.folder().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_source_that_includes_files_is_never_stale_wherever_it_lies() {
    let cache = tempdir().unwrap();
    let project = |text: &str, deepest: &str| -> (Recipe, TempDir) {
        let folder = tempdir().unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        fs::write(
            folder.path().join("in/a.h"),
            "#include <cuda_fp16.h>\n  #  inc\\\nlude\"b.h\"\n#include \"../in/a.h\"",
        )
        .unwrap();
        fs::write(folder.path().join("in/b.h"), deepest).unwrap();
        (recipe(&cache).including(&Source::new(folder.path().join("k.cu").to_str().unwrap(), text)), folder)
    };
    assert_eq!(
        ["old", "new"].map(|made| got(&project("#include <hip/hip_runtime.h>", "").0, compiler("1"), made)),
        ["old by 1"; 2]
    );
    let plain = "#include \"in/a.h\"";
    assert_eq!(got(&project(plain, "1").0, compiler("1"), "old"), "old by 1");
    assert_eq!(got(&project(plain, "1").0, none(), ""), "old by 1");
    assert!(got(&project(plain, "2").0, none(), "").contains("lacks this kernel"));
    assert_eq!(got(&project(plain, "1").0, compiler("1"), "new"), "new by 1");
    assert_eq!(got(&project(plain, "#include NAME").0, compiler("1"), "any"), "any by 1");
    assert!(got(&project(plain, "#include NAME").0, none(), "").ends_with(includes::UNKNOWN));
}
