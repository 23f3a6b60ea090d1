//! What the real hiprtc makes of a kernel, as LLVM's tools read it from the code object.

use std::{env, fmt::Write, fs, path::PathBuf, process::Command, sync::LazyLock};

use crossflop_backends::{hiprtc, translate::Signature};
use libtest_mimic::Failed;

use crate::common::Outcome;

/// The folder of LLVM's tools that come with hiprtc. Debian's are too old to know gfx942.
pub static TOOLS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let root = env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from);
    [root.join("bin"), root.join("llvm/bin")].into_iter().find(|folder| folder.join("llvm-objdump").exists())
});

pub struct Code {
    metadata: String,
    disassembly: String,
}

/// Most of hiprtc's time for a kernel goes into its own headers, so translations are compiled many
/// at a time. The entry point of each is named `kernel` and its index.
pub fn joined<'a>(translations: impl IntoIterator<Item = (&'a String, &'a Signature)>) -> String {
    let mut all = String::new();
    for (at, (source, Signature { entry, .. })) in translations.into_iter().enumerate() {
        writeln!(all, "#define {entry} kernel{at}\nnamespace unit{at} {{\n{source}}}\n#undef {entry}").unwrap();
    }
    all
}

/// Makes the compiler emit these entries of a source, since some are instances of templates.
pub fn with_instances<'a>(source: &str, entries: impl IntoIterator<Item = &'a String>) -> String {
    let uses = entries.into_iter().enumerate().map(|(at, entry)| format!("__device__ auto instance{at} = &{entry};\n"));
    uses.fold(source.into(), |all, line| all + &line)
}

impl Code {
    pub fn compile(source: &str, gpu: &str) -> Result<Self, Failed> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("k.o"), hiprtc::compile(source, gpu)?)?;
        let read = |tool: &str, arguments| {
            Outcome::of(&mut Command::new(TOOLS.as_ref().unwrap().join(tool)), folder.path(), arguments).exits(0).stdout
        };
        let code = Self { metadata: read("llvm-readelf", "--notes k.o"), disassembly: read("llvm-objdump", "-d k.o") };
        assert!(code.metadata.contains(&format!("amdhsa--{gpu}")), "{}", code.metadata);
        Ok(code)
    }

    /// A kernel's name in the code object. That of `kernel<1, 2>`, whose arguments are unsigned, is mangled.
    fn symbol(&self, kernel: &str) -> String {
        let Some((name, arguments)) = kernel.trim_end_matches('>').split_once('<') else { return kernel.into() };
        let start = format!("_Z{}{name}ILj{}EE", name.len(), arguments.replace(", ", "ELj"));
        let symbol = self.metadata.split_whitespace().find(|word| word.starts_with(&start) && !word.contains('.'));
        symbol.unwrap_or_else(|| panic!("there is no kernel {kernel}")).into()
    }

    fn number(&self, kernel: &str, field: &str) -> u64 {
        let kernel = self.symbol(kernel);
        let value = |record: &str, field: &str| {
            record.lines().find_map(|line| Some(line.strip_prefix(&format!("    .{field}:"))?.trim().to_owned()))
        };
        let mut records = self.metadata.split("\n  - ");
        let record = records.find(|record| value(record, "name").is_some_and(|name| name == kernel));
        value(record.unwrap_or_else(|| panic!("there is no kernel {kernel}")), field).unwrap().parse().unwrap()
    }

    /// Fails if a kernel spills any of a thread's variables out of its registers.
    pub fn stays_in_registers(&self, kernel: &str) -> Result<(), String> {
        let fields = ["vgpr_spill_count", "sgpr_spill_count", "private_segment_fixed_size"];
        match fields.map(|field| self.number(kernel, field)) {
            [0, 0, 0] => Ok(()),
            [vector, scalar, bytes] => {
                Err(format!("spills {vector} vector and {scalar} scalar registers, and has {bytes} bytes of scratch"))
            }
        }
    }

    /// Fails unless one of the kernel's instructions has all of these words, the first as its name.
    pub fn has(&self, kernel: &str, instruction: &str) -> Result<(), String> {
        let (_, rest) = self.disassembly.split_once(&format!("<{}>:\n", self.symbol(kernel))).unwrap();
        let mut lines = rest.lines().take_while(|line| !line.ends_with(">:"));
        let is_it = |line: &str| instruction.split(' ').all(|word| line.split_whitespace().any(|it| it == word));
        if lines.any(is_it) { Ok(()) } else { Err(format!("has no `{instruction}`")) }
    }
}
