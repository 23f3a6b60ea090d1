//! Users' own kernels, through the command: manifests, their mistakes, `init` and `translate`.

mod checking;
mod examples;
mod files;
mod init;
mod mistakes;
mod native;
mod steps;
mod timed_work;

use std::{collections::BTreeSet, fs, path::PathBuf};

use crossflop::internal::record::{Row, Status};
use crossflop_backends::Api;
use tempfile::{TempDir, tempdir};

use crate::{
    common::{self, Outcome, read_record},
    crossflop,
};

const SCALE: &str = "struct Params { factor: f32, n: u32 }
override WG: u32 = 64;
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(WG) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.n { y[id.x] = params.factor * x[id.x]; }
}
";

const MANIFEST: &str = r#"shader = "my.wgsl"
[axes]
n = 100
WG = 64
[buffers]
params = { value = { factor = 2.0, n = "n" } }
x = { len = "n", init = "random" }
y = { len = "n" }
[[dispatch]]
entry = "main"
workgroups = ["ceil_div(n, WG)"]
"#;

/// One device of each API that runs WGSL here, for `-d`.
fn devices() -> String {
    let found = [common::WGPU, Api::Cuda, Api::Hip, Api::OpenCl, Api::Cpu].into_iter().filter_map(common::device);
    found.filter(|device| device.compiler.is_some()).map(|device| device.id.to_string()).collect::<Vec<_>>().join(",")
}

#[track_caller]
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "there is no `{old}` to replace");
    text.replacen(old, new, 1)
}

/// A `.npy` file as numpy's documentation describes it. `shape` is a Python tuple.
fn npy(dtype: &str, shape: &str, data: &[impl bytemuck::Pod]) -> Vec<u8> {
    let header = format!("{:117}\n", format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytemuck::cast_slice(data)].concat()
}

/// A folder with `my.wgsl` and `my.toml`.
struct Project(TempDir);

impl Project {
    fn new(shader: &str, manifest: &str) -> Self {
        Self(tempdir().unwrap()).with("my.wgsl", shader).with("my.toml", manifest)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(file), contents).unwrap();
        self
    }

    fn run_on(&self, devices: &str, flags: &str) -> Outcome {
        fs::remove_file(self.path("r.json")).ok();
        crossflop(&self.0, &format!("run my.toml --quick --timeout 0.01 -o r.json -d {devices} {flags}"))
    }

    fn run(&self, flags: &str) -> Outcome {
        self.run_on(&devices(), flags)
    }

    /// The rows of the last run. There is at least one.
    fn rows(&self) -> Vec<Row> {
        let rows = read_record(self.path("r.json")).results;
        assert!(!rows.is_empty());
        rows
    }

    #[track_caller]
    fn assert_all(&self, status: Status, reason: &str) {
        for row in self.rows() {
            assert!(row.status == status && row.reason.as_deref().unwrap_or_default().contains(reason), "{row:?}");
            assert_eq!(row.time.is_some(), matches!(status, Status::Ok | Status::Unchecked));
        }
    }

    /// What `--save out` wrote for a buffer, on each device and in each case: the header, and the data.
    fn saved<T: bytemuck::Pod>(&self, buffer: &str) -> Vec<(String, Vec<T>)> {
        let inside = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let (mut folders, file) = (vec![self.path("out")], format!("{buffer}.npy"));
        while !folders[0].join(&file).exists() {
            folders = folders.into_iter().flat_map(inside).collect();
        }
        let read = |folder: &PathBuf| {
            let bytes = fs::read(folder.join(&file)).unwrap();
            let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
            (String::from_utf8(header.into()).unwrap(), bytemuck::pod_collect_to_vec(data))
        };
        let devices: BTreeSet<_> = self.rows().into_iter().map(|row| row.device).collect();
        assert!(folders.len() >= devices.len(), "of {devices:?}, only {folders:?} saved their outputs");
        folders.iter().map(read).collect()
    }
}
