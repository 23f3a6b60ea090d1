//! Builds the made-up AMD cards of `tests/standin/`, and runs the command on them.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use crossflop::internal::record::{Record, Row};
use tempfile::{TempDir, tempdir};

use crate::common::{Outcome, lacking, read_record};

/// Made-up installs of ROCm, and the libraries in each. `5.7.1` has hiprtc inside its runtime, and `6.2.0` has none.
const INSTALLS: [(&str, &[(&str, &str)]); 4] = [
    ("5.6.0", &[("libamdhip64.so.5.6.0", "hip.o grid.o")]),
    ("5.7.1", &[("libamdhip64.so.5.7.1", "hip.o grid.o hiprtc.o")]),
    ("6.2.0", &[("libamdhip64.so.6.2.0", "hip.o grid.o")]),
    (
        "6.3.1",
        &[
            ("libamdhip64.so.6.3.1", "hip.o grid.o"),
            ("libhiprtc.so.6.3.1", "hiprtc.o"),
            ("librocblas.so.4.3", "rocblas.o"),
        ],
    ),
];

/// The include folder that has HIP's headers.
pub fn headers() -> Option<PathBuf> {
    let folder = PathBuf::from(env::var_os("CROSSFLOP_TEST_HIP_HEADERS").unwrap_or("/opt/rocm/include".into()));
    let is_there = cfg!(target_os = "linux") && folder.join("hip/hiprtc.h").exists();
    if !is_there {
        lacking("a folder of HIP's headers on Linux (CROSSFLOP_TEST_HIP_HEADERS)");
    }
    is_there.then_some(folder)
}

/// Runs g++ with each list of arguments, all at once.
fn g_plus_plus(folder: &Path, runs: impl Iterator<Item = Vec<String>>) {
    let start = |arguments| Command::new("g++").current_dir(folder).args(arguments).stderr(Stdio::piped()).spawn();
    for compiler in runs.map(start).collect::<Vec<_>>() {
        let output = compiler.unwrap().wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

fn build(headers: &Path) -> PathBuf {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(concat!("rocm-", env!("CARGO_CRATE_NAME")));
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/standin");
    let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    INSTALLS.iter().for_each(|(version, _)| fs::create_dir_all(built.join(version).join("lib")).unwrap());
    let compile = |(name, level)| {
        let paths = [
            format!("-isystem{}", headers.display()),
            format!("-DSTANDIN_SOURCES=\"{sources}\""),
            format!("{sources}/{name}.cc"),
        ];
        [words(&format!("-std=c++17 -O{level} -fPIC -Wall -Wextra -Werror -c")), paths.into()].concat()
    };
    g_plus_plus(&built, [("hip", 0), ("hiprtc", 0), ("grid", 2), ("rocblas", 1)].into_iter().map(compile));
    let libraries = INSTALLS.iter().flat_map(|(version, libraries)| libraries.iter().map(move |it| (version, it)));
    g_plus_plus(
        &built,
        libraries.map(|(version, (file, objects))| words(&format!("-shared {objects} -o {version}/lib/{file}"))),
    );
    built
}

/// The root of one of [`INSTALLS`]. `None` if the test has to be skipped.
pub fn root(version: &str) -> Option<PathBuf> {
    static BUILT: LazyLock<Option<PathBuf>> = LazyLock::new(|| headers().map(|headers| build(&headers)));
    Some(BUILT.as_ref()?.join(version))
}

pub struct Card {
    pub folder: TempDir,
    pub root: PathBuf,
    pub quirks: &'static str,
    pub gpus: String,
}

impl Card {
    /// A GPU for each architecture in a list such as `gfx942 gfx1100`, under the install that has every library.
    pub fn of(gpus: &str) -> Option<Self> {
        Some(Self { root: root("6.3.1")?, folder: tempdir().unwrap(), quirks: "", gpus: gpus.into() })
    }

    /// The command, with a cache of its own and no other driver in sight.
    pub fn command(&self) -> Command {
        let (mut command, empty) = (Command::new(env!("CARGO_BIN_EXE_crossflop")), self.folder.path());
        command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "OCL_ICD_VENDORS"].map(|name| (name, empty)));
        command.envs(["OCL_ICD_FILENAMES", "CUDA_VISIBLE_DEVICES", "ROCM_PATH"].map(|name| (name, "")));
        command.env("ROCM_HOME", &self.root).env("STANDIN_GPUS", &self.gpus).env("STANDIN", self.quirks);
        command.env("CROSSFLOP_CACHE", empty.join("cache"));
        command
    }

    pub fn crossflop(&self, arguments: &str) -> Outcome {
        // A run in which nothing ran would leave the last one's record.
        fs::remove_file(self.folder.path().join("r.json")).ok();
        Outcome::of(&mut self.command(), self.folder.path(), arguments)
    }

    /// What `-o r.json` saved.
    pub fn record(&self) -> Record {
        read_record(self.folder.path().join("r.json"))
    }

    /// The rows of a run that takes few samples, and exits 0.
    pub fn run(&self, arguments: &str) -> Vec<Row> {
        self.crossflop(&format!("run {arguments} --quick --min-samples 2 --timeout 0 -o r.json")).exits(0);
        self.record().results
    }

    /// The lines that cards with the quirk `verbose` have logged since the last call.
    pub fn take_log(&self) -> Vec<String> {
        let file = self.folder.path().join("log");
        let lines = fs::read_to_string(&file).unwrap_or_default().lines().map(Into::into).collect();
        fs::write(file, "").unwrap();
        lines
    }
}
