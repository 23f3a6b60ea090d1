//! The HIP backend: on the made-up AMD cards, and as far as the real ROCm goes with no GPU.

#[path = "../../common/amd.rs"]
mod amd;
mod finding;
mod manifests;
mod matrices;
mod running;

use std::{env, path::PathBuf};

use amd::Card;
use crossflop::internal::record::{Row, Status};

/// A card whose commands load the real libraries in place of the made-up ones.
fn real_rocm() -> Option<Card> {
    let root = env::var_os("CROSSFLOP_TEST_ROCM").map(PathBuf::from);
    if root.is_none() {
        crate::common::lacking("a root of ROCm (CROSSFLOP_TEST_ROCM)");
    }
    Some(Card { root: root?, ..Card::of("")? })
}

#[track_caller]
fn assert_all(rows: &[Row], count: usize, status: Status, reason: &str) {
    assert_eq!(rows.len(), count, "{rows:?}");
    for row in rows {
        assert!(row.status == status && row.reason.as_deref().unwrap_or_default().contains(reason), "{row:?}");
    }
}
