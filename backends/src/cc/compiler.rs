//! Finds the C compiler, learns which it is, and runs it.

use std::{
    env::{self, consts},
    ffi::{OsStr, OsString},
    fmt, fs, io,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    sync::{LazyLock, OnceLock},
};

use crate::{
    Error, Result, scratch_folder,
    toolchain::{self, Component, Misconfigured},
};

const VARIABLE: &str = "CC";
const USUAL: [&str; 3] = ["cc", "gcc", "clang"];

/// The preprocessor tells a compiler whatever its name, and behind any wrapper. The others pose as GCC, so it is last.
const INQUIRY: &str = "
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

/// What the translator's C counts on.
pub(super) const FLAGS: [&str; 7] =
    ["-std=gnu11", "-O3", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-ffp-contract=fast", "-w"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gcc,
    Clang,
    Nvc,
}

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    pub family: Family,
    pub version: [u32; 3],
    /// Whether `CC` names it.
    pub is_named: bool,
    /// Microsoft's linker exports only what it is told to, and has no `libm`.
    is_for_msvc: bool,
    program: PathBuf,
    /// The other words of `CC`.
    arguments: Vec<OsString>,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gcc => "GCC",
            Self::Clang => "clang",
            Self::Nvc => "nvc",
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.family.name(), self.release())
    }
}

/// Links are not followed, since a wrapper such as ccache goes by the name that it was called by.
fn locate(program: &OsStr) -> Option<PathBuf> {
    let folders = match Path::new(program).components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).collect(),
        _ => vec![PathBuf::new()],
    };
    let files = folders.into_iter().map(|folder| folder.join(program));
    let mut files = files.flat_map(|file| [file.with_added_extension(consts::EXE_EXTENSION), file]);
    path::absolute(files.find(|file| file.is_file())?).ok()
}

/// The line of a compiler's log that says the most.
fn complaint(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_telling = |line: &&str| ["error", "unresolved", "undefined", "cannot"].iter().any(|it| line.contains(it));
    lines.clone().find(is_telling).or(lines.next()).unwrap_or("no message")
}

/// What a command prints, or else its complaint.
pub(crate) fn output(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).env("LC_ALL", "C").output().map_err(|error| error.to_string())?;
    let [printed, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(printed) } else { Err(complaint(&(log + &printed)).into()) }
}

fn no_folder(error: io::Error) -> Error {
    Error::Unsupported(format!("cannot compile C in a temporary folder: {error}"))
}

impl Compiler {
    /// Why [`Self::find`] found none: `usual`, unless no compiler could have worked, for want of a temporary folder.
    pub fn lack(usual: &str) -> String {
        scratch_folder().map_or_else(|error| error.to_string(), |_| usual.into())
    }

    /// `CC` if it is set, and else the first of the usual ones that `is_wanted`.
    pub fn find(is_wanted: impl Fn(&Self) -> bool) -> Result<Option<&'static Self>, Misconfigured> {
        static NAMED: LazyLock<Option<Result<Compiler, Misconfigured>>> =
            LazyLock::new(|| toolchain::variable(VARIABLE).map(Compiler::named));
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

    /// As `make` takes it, in words. But a path with spaces needs no quotes.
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
        let folder = scratch_folder().map_err(|error| error.to_string())?;
        let inquiry = folder.path().join("inquiry.c");
        fs::write(&inquiry, INQUIRY).map_err(|error| format!("cannot be tried without a temporary file ({error})"))?;
        let answer = output(Command::new(&program).args(arguments).arg("-E").arg(&inquiry));
        let answer = answer.map_err(|why| format!("does not run as a C compiler ({why})"))?;
        // Line markers may come between the words.
        let words = answer.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        let mut words = words.skip_while(|&word| word != "compiler").skip(1);
        let name = words.next();
        let family = [Family::Gcc, Family::Clang, Family::Nvc].into_iter().find(|it| Some(it.name()) == name);
        let family = family.ok_or("is no compiler of GNU C, as GCC, clang and nvc are")?;
        let version = [(); 3].map(|()| words.next().and_then(|word| word.parse().ok()).unwrap_or(0));
        let is_for_msvc = words.next() == Some("msvc");
        Ok(Self { family, version, is_named: false, is_for_msvc, program, arguments: arguments.into() })
    }

    fn release(&self) -> String {
        self.version.map(|part| part.to_string()).join(".")
    }

    /// With all that changes what it makes of a source, beyond [`FLAGS`].
    pub(super) fn component(&self, flags: &[String]) -> Component {
        let arguments = self.arguments.iter().map(|word| word.to_string_lossy().into_owned());
        let words: Vec<_> = [self.release()].into_iter().chain(arguments).chain(flags.iter().cloned()).collect();
        Component { name: self.family.name().into(), version: Some(words.join(" ")), path: self.program.clone() }
    }

    /// Whether `CC` has an argument that starts so.
    pub fn is_given(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// One of GCC's own programs or libraries, where `kind` is `prog` or `file`.
    pub fn part(&self, kind: &str, name: &str) -> Option<PathBuf> {
        let path = PathBuf::from(output(self.command().arg(format!("-print-{kind}-name={name}"))).ok()?.trim());
        (path.is_absolute() && path.is_file()).then_some(path)
    }

    /// A shared library's bytes, or else the compiler's complaint.
    fn attempt(&self, source: &str, exports: &[&str], flags: &[String]) -> Result<Result<Vec<u8>, String>> {
        let folder = scratch_folder()?;
        let [input, library] = ["c", consts::DLL_EXTENSION].map(|end| folder.path().join("kernel").with_extension(end));
        fs::write(&input, source).map_err(no_folder)?;
        let mut command = self.command();
        command.args((self.family == Family::Nvc).then_some("-noswitcherror"));
        command.args(FLAGS).args(flags).arg("-shared").arg(&input).arg("-o").arg(&library);
        match self.is_for_msvc {
            true => command.args(exports.iter().map(|name| format!("-Wl,/EXPORT:{name}"))),
            false => command.args(["-fPIC", "-lm"]),
        };
        Ok(output(&mut command).and_then(|_| fs::read(&library).map_err(|_| "it wrote no library".into())))
    }

    /// A shared library that has these symbols. Data is named as `NAME,DATA`.
    pub(super) fn library(&self, source: &str, exports: &[&str], flags: &[String]) -> Result<Vec<u8>> {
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
