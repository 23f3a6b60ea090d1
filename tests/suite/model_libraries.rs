//! cuBLASLt and cuDNN are found among pip's packages, and a library's row is that of its fastest kernel.

use std::path::Path;

use crossflop::internal::record::Status;

use crate::{
    common::{self, Outcome, say_skipped},
    standin::{Card, assert_close},
};

const LINEAR: &str = "run linear -d cuda --variant cublaslt -a m=3 -a n=5 -a k=7 -o r.json --quick";
const NORM: &str = "run rmsnorm -d cuda --variant cudnn -a n=3 -a length=8 -a type=f16 -o r.json --quick";

/// A made-up card, unless a real toolkit would be found before the made-up packages.
fn card(quirks: &str) -> Option<Card> {
    if Path::new("/usr/local/cuda").exists() {
        say_skipped("the toolkit is in its usual place");
        return None;
    }
    Card::with(quirks)
}

fn with_packages(card: &Card, folders: &[&str], arguments: &str) -> Outcome {
    card.outcome(card.command(folders).env("PYTHONPATH", card.library("packages")), arguments)
}

/// Why the only row was skipped.
fn reason(card: &Card) -> String {
    let [row] = &card.record().results[..] else { panic!("{:?}", card.record().results) };
    assert_eq!(row.status, Status::Skipped);
    row.reason.clone().unwrap()
}

#[track_caller]
fn assert_recorded(card: &Card, name: &str, version: &str, file: &str) {
    let libraries = card.record().devices.remove(0).software.libraries;
    let library = libraries.iter().find(|library| library.name == name).unwrap();
    assert_eq!(library.version.as_deref(), Some(version));
    assert_eq!(common::expanded(&library.path), card.library(file).canonicalize().unwrap());
}

#[test]
fn a_row_has_the_time_of_the_librarys_fastest_kernel_and_a_type_that_it_refuses_is_skipped() {
    let Some(card) = card("") else { return };
    with_packages(&card, &["cuda"], &format!("{LINEAR} -a type=f16")).exits(0);
    // The fastest kernel reads and writes 2^16 bytes, at a byte a nanosecond.
    assert_close(card.record().results[0].time.as_ref().unwrap().median, 131_072e-9);
    assert_recorded(&card, "cuBLASLt", "13.7.7", "packages/nvidia/cu13/lib/libcublasLt.so.13");
    with_packages(&card, &["cuda"], &format!("{LINEAR} -a type=fp8")).exits(4);
    assert!(reason(&card).starts_with("cuBLASLt has no kernel"));
}

#[test]
fn the_answers_that_a_search_leaves_do_not_hide_a_kernel_that_writes_none() {
    let Some(card) = card("fastest-idles") else { return };
    with_packages(&card, &["cuda"], &format!("{LINEAR} -a type=f16")).exits(3);
    assert_eq!(card.record().results[0].status, Status::Wrong);
}

#[test]
fn a_named_root_hides_pips_cublaslt_but_not_its_cudnn_which_no_toolkit_has() {
    let Some(card) = card("") else { return };
    with_packages(&card, &["cuda", "cupti"], &format!("{LINEAR} -a type=f16")).exits(4);
    assert!(reason(&card).starts_with("cuBLASLt was not found in"));
    with_packages(&card, &["cuda", "cupti"], NORM).exits(4);
    assert_eq!(reason(&card), "cuDNN has no kernel for this case: a made-up card");
    assert_recorded(&card, "cuDNN", "9.7.7", "packages/nvidia/cudnn/lib/libcudnn.so.9");
}

#[test]
fn without_python_a_missing_cudnn_is_skipped_with_the_remedy() {
    let Some(card) = card("") else { return };
    card.outcome(card.command(&["cuda"]).env("PATH", card.path("nothing")), NORM).exits(4);
    assert_eq!(reason(&card), "cuDNN was not found: it comes with pip's torch or nvidia-cudnn-cu13");
}
