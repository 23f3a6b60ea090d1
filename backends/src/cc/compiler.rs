//! Finds the C compiler, learns which it is, and runs it.

use std::{
    env::{self, consts},
    ffi::{OsStr, OsString},
    fs,
    path::{self, Path, PathBuf},
    process::Command,
    sync::{LazyLock, OnceLock},
};

use crate::{
    Component, Error, Result,
    environment::{Misconfigured, scratch_file, variable},
    scratch_folder,
    toolchain::output,
};

const VARIABLE: &str = "CC";
const USUAL: [&str; 3] = ["cc", "gcc", "clang"];

/// The preprocessor tells which compiler it is, under any name or wrapper. GCC is last, since the others pose as it.
const PROBE: &str = "
#if defined __cplusplus
#elif defined __NVCOMPILER
compiler nvc __NVCOMPILER_MAJOR__ __NVCOMPILER_MINOR__ __NVCOMPILER_PATCHLEVEL__
#elif defined __clang__ && defined _MSC_VER
compiler clang __clang_major__ __clang_minor__ __clang_patchlevel__ msvc
#elif defined __clang__
compiler clang __clang_major__ __clang_minor__ __clang_patchlevel__
#elif defined __GNUC__
compiler GCC __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__
#endif
";

/// The flags that the translator's C counts on.
pub(super) const FLAGS: [&str; 7] =
    ["-std=gnu11", "-O3", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-ffp-contract=fast", "-w"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Family {
    #[strum(serialize = "GCC")]
    Gcc,
    Clang,
    Nvc,
}

#[derive(Clone, Debug, derive_more::Display)]
#[display("{family} {}", self.release())]
pub(crate) struct Compiler {
    pub family: Family,
    pub version: [u32; 3],
    /// Whether `CC` names the compiler.
    pub is_named: bool,
    /// Microsoft's linker exports only what it is told to, and has no `libm`.
    is_for_msvc: bool,
    program: PathBuf,
    /// The other words of `CC`.
    arguments: Vec<OsString>,
}

/// Finds a program. Links are not followed, since a wrapper such as ccache goes by the name that it was called by.
fn locate(program: &OsStr) -> Option<PathBuf> {
    let folders = match Path::new(program).components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).collect(),
        _ => vec![PathBuf::new()],
    };
    let files = folders.into_iter().map(|folder| folder.join(program));
    let mut files = files.flat_map(|file| [file.with_added_extension(consts::EXE_EXTENSION), file]);
    path::absolute(files.find(|file| file.is_file())?).ok()
}

impl Compiler {
    /// Why [`Self::find`] found no compiler. The reason is `usual`, unless there is no temporary folder to try one in.
    pub fn why_missing(usual: &str) -> String {
        scratch_folder().map_or_else(|error| error.to_string(), |_| usual.into())
    }

    /// The compiler in `CC` if that is set, and else the first of the usual ones that `is_wanted`.
    pub fn find(is_wanted: impl Fn(&Self) -> bool) -> Result<Option<&'static Self>, Misconfigured> {
        static NAMED: LazyLock<Option<Result<Compiler, Misconfigured>>> =
            LazyLock::new(|| variable(VARIABLE).map(Compiler::named));
        static FOUND: [OnceLock<Option<Compiler>>; USUAL.len()] = [const { OnceLock::new() }; _];
        if scratch_folder().is_err() {
            return Ok(None);
        }
        if let Some(named) = &*NAMED {
            return named.as_ref().map(Some).map_err(Clone::clone);
        }
        let found = FOUND.iter().zip(USUAL).map(|(it, name)| it.get_or_init(|| Self::of(name.as_ref(), &[]).ok()));
        Ok(found.flatten().find(|compiler| is_wanted(compiler)))
    }

    /// Splits `CC` into words as `make` does, except that a path with spaces needs no quotes.
    fn named(value: OsString) -> Result<Self, Misconfigured> {
        let words: Vec<_> = match value.to_str().filter(|_| locate(&value).is_none()) {
            Some(text) => text.split_whitespace().map(OsString::from).collect(),
            None => vec![value.clone()],
        };
        let compiler = words.split_first().map_or(Err("is blank".into()), |(program, rest)| Self::of(program, rest));
        compiler.map(|it| Self { is_named: true, ..it }).map_err(|why| Misconfigured { variable: VARIABLE, value, why })
    }

    fn of(program: &OsStr, arguments: &[OsString]) -> Result<Self, String> {
        let program = locate(program).ok_or("was not found")?;
        let (_folder, probe) = scratch_file("probe.c", PROBE).map_err(|error| format!("cannot be tried ({error})"))?;
        let answer = output(Command::new(&program).args(arguments).arg("-E").arg(&probe));
        let answer = answer.map_err(|why| format!("does not run as a C compiler ({why})"))?;
        // Line markers may come between the words.
        let words = answer.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        let mut words = words.skip_while(|&word| word != "compiler").skip(1);
        let family = words.next().and_then(|name| name.parse().ok());
        let family = family.ok_or("is no compiler of GNU C, as GCC, clang and nvc are")?;
        let version = [(); 3].map(|()| words.next().and_then(|word| word.parse().ok()).unwrap_or(0));
        let is_for_msvc = words.next() == Some("msvc");
        Ok(Self { family, version, is_named: false, is_for_msvc, program, arguments: arguments.into() })
    }

    fn release(&self) -> String {
        self.version.map(|part| part.to_string()).join(".")
    }

    /// The compiler's identity, with all that changes what it makes of a source beyond [`FLAGS`].
    pub(super) fn component(&self, flags: &[String]) -> Component {
        let arguments = self.arguments.iter().map(|word| word.to_string_lossy().into_owned());
        let words: Vec<_> = [self.release()].into_iter().chain(arguments).chain(flags.iter().cloned()).collect();
        Component { name: self.family.to_string(), version: Some(words.join(" ")), path: self.program.clone() }
    }

    /// Whether `CC` has an argument that starts with `flag`.
    pub fn is_given(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()))
    }

    /// One of GCC's own programs or libraries, where `kind` is `prog` or `file`.
    pub fn part(&self, kind: &str, name: &str) -> Option<PathBuf> {
        let answer =
            output(Command::new(&self.program).args(&self.arguments).arg(format!("-print-{kind}-name={name}")));
        let path = PathBuf::from(answer.ok()?.trim());
        (path.is_absolute() && path.is_file()).then_some(path)
    }

    /// A shared library's bytes, or else the compiler's message.
    fn attempt(&self, source: &str, exports: &[String], flags: &[String]) -> Result<Result<Vec<u8>, String>> {
        let (_folder, input) = scratch_file("kernel.c", source)?;
        let library = input.with_extension(consts::DLL_EXTENSION);
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args((self.family == Family::Nvc).then_some("-noswitcherror"));
        command.args(FLAGS).args(flags).arg("-shared").arg(&input).arg("-o").arg(&library);
        match self.is_for_msvc {
            true => command.args(exports.iter().map(|name| format!("-Wl,/EXPORT:{name}"))),
            false => command.args(["-fPIC", "-lm"]),
        };
        Ok(output(&mut command).and_then(|_| fs::read(&library).map_err(|_| "it wrote no library".into())))
    }

    /// Compiles a shared library that has these symbols. Data is named as `NAME,DATA`.
    pub(super) fn library(&self, source: &str, exports: &[String], flags: &[String]) -> Result<Vec<u8>> {
        self.attempt(source, exports, flags)?.or_else(|why| {
            // If this fails too, the source is not to blame.
            Err(match self.attempt("int nothing;\n", &[], flags)? {
                Ok(_) => Error::Failed(format!("{self} cannot compile it: {why}")),
                Err(why) if self.is_named => Error::Invalid(format!("CC is {self}, which builds no library: {why}")),
                Err(why) => Error::Unsupported(format!("{self} builds no library: {why}")),
            })
        })
    }
}
