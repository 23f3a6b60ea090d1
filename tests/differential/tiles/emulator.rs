//! Runs CUDA C on the emulated warps of `tests/standin/warps/`, in a process of its own.

use std::{fs, process::Command};

use crossflop_backends::{Argument, Launch};

use super::subject::Target;
use crate::{case::Data, common::warps};

/// Gives what the kernel leaves in `out`, or what it did wrong. A span's offset is a place in `data`.
pub fn run(launch: &Launch, target: Target, data: &[(&str, Data)]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        name.to_owned()
    };
    let mut command = Command::new(warps::root().unwrap().join("lib/launch"));
    command.current_dir(&folder).args([&write("source", launch.source.text.as_bytes()), &launch.entry]);
    command.arg(if target == Target::Ampere { "sm_80" } else { "sm_90a" });
    command.args(launch.grid.iter().chain(&launch.block).chain([&launch.shared_bytes]).map(u32::to_string));
    for (at, argument) in launch.arguments.iter().enumerate() {
        command.args(match argument {
            Argument::Pointer(span) => {
                let (name, data) = &data[span.offset as usize];
                ["buffer".into(), write(name, &data.bytes())]
            }
            Argument::Constant(bytes) => ["buffer".into(), write(&at.to_string(), bytes)],
            Argument::Value(bytes) => ["value".into(), write(&at.to_string(), bytes)],
            Argument::TensorMap(_) => unreachable!("the translator makes no tensor maps"),
        });
    }
    let output = command.output().unwrap();
    if !output.status.success() {
        return Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(fs::read(folder.path().join("out")).unwrap())
}
