//! OpenMP and OpenACC with no GPU: on the host, through GCC's compilers for GPUs, and on a made-up card.

mod card;
mod host;
mod images;

use std::process::Command;

use crate::common::lacking;

const APIS: [&str; 2] = ["openmp", "openacc"];

/// `triple` is GCC's name for a kind of GPU.
fn can_offload(triple: &str) -> bool {
    let asked = Command::new("gcc").arg(format!("-print-prog-name=accel/{triple}/mkoffload")).output();
    let can = asked.is_ok_and(|output| output.stdout.starts_with(b"/"));
    if !can {
        lacking(&format!("a GCC that offloads to {triple}"));
    }
    can
}
