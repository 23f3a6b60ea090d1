//! From a step to its code object, by way of the cache. Nothing here needs a driver or a GPU.

use std::path::Path;

use super::hiprtc;
use crate::{
    Api, Argument, Dispatch, Error, Language, Launch, Limits, Result, Source, Step,
    device::within,
    matrices,
    store::{Built, Entry, Recipe},
    toolchain::Toolkit,
    translate::{self, Signature},
};

/// What has to be known of a GPU to compile for it.
pub(super) struct Target {
    pub arch: String,
    pub limits: Limits,
}

/// Something to compile.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Code {
    /// Of WGSL, or the backend's own. Its kernels have the names that they are written with.
    Generated(String),
    /// One kernel of a file, and the bytes of each argument that it is given.
    Native { path: String, text: String, entry: String, sizes: Vec<usize> },
}

const OTHER_ARGUMENTS: &str = "crossflop: the arguments do not fit";

/// HIP does not tell a kernel's parameters, and would read past a list that is too short. So the compiler checks them.
fn argument_check(entry: &str, sizes: &[usize]) -> String {
    let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    format!(
        "template <unsigned long long...> struct bytes_of_arguments {{}};\n\
         template <class... P> __device__ bytes_of_arguments<sizeof(P)...> crossflop_parameters(void (*)(P...));\n\
         template <class> constexpr bool crossflop_gives = false;\n\
         template <> constexpr bool crossflop_gives<bytes_of_arguments<{sizes}>> = true;\n\
         static_assert(crossflop_gives<decltype(crossflop_parameters({entry}))>,\n\
         \"{OTHER_ARGUMENTS}\");\n"
    )
}

/// The file may include what is beside it, and ROCm's headers.
fn compile_native(path: &str, text: &str, entry: &str, sizes: &[usize], arch: &str) -> Result<(Vec<u8>, String)> {
    let folders = [Path::new(".").join(path).with_file_name("")].into_iter().chain(Toolkit::Rocm.headers()?);
    let folders: Vec<_> = folders.map(|folder| format!("-I{}", folder.display())).collect();
    let options: Vec<_> = hiprtc::OPTIONS.iter().copied().chain(folders.iter().map(String::as_str)).collect();
    let quoted = path.replace('\\', "/").replace(['"', '\n'], "_");
    let source = format!("#line 1 \"{quoted}\"\n{text}\n\n{}", argument_check(entry, sizes));
    hiprtc::build(&source, Some(entry), arch, &options, |log| {
        let is_misfit = log.lines().any(|line| line.contains("error") && line.contains(OTHER_ARGUMENTS));
        let misfit = if is_misfit {
            format!("`{entry}` was given arguments of {sizes:?} bytes, and takes others: ")
        } else {
            String::new()
        };
        Error::Invalid(format!("{path}: {misfit}{log}"))
    })
}

impl Code {
    fn recipe(&self, arch: &str) -> Recipe {
        let recipe = Recipe::new(Api::Hip, arch);
        match self {
            Self::Generated(source) => recipe.with(source).with(hiprtc::FOR_TRANSLATIONS.join(" ")),
            Self::Native { path, text, entry, sizes } => recipe
                .including(&Source::new(&**path, &**text))
                .with(argument_check(entry, sizes))
                .with(hiprtc::OPTIONS.join(" ")),
        }
    }

    fn compile(&self, arch: &str) -> Result<Vec<u8>> {
        let (image, name) = match self {
            Self::Generated(source) => (hiprtc::compile(source, arch)?, String::new()),
            Self::Native { path, text, entry, sizes } => compile_native(path, text, entry, sizes, arch)?,
        };
        Ok(Entry::join(&name, &image))
    }
}

impl Target {
    /// A grid is launched as a count of threads, in 32 bits for each dimension.
    pub fn admit_grid(&self, grid: [u32; 3], block: [u32; 3]) -> Result<()> {
        self.limits.admit_grid(grid, block)?;
        grid.into_iter().zip(block).try_for_each(|(blocks, threads)| {
            within(u64::from(blocks) * u64::from(threads), u32::MAX.into(), "invocations along one dimension")
        })
    }

    pub fn translation(&self, dispatch: &Dispatch) -> Result<(Code, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        matrices::admit(&program, &[])?;
        let (source, signature) = translate::for_dispatch(&program, &translate::HIP, dispatch)?;
        Ok((Code::Generated(source), signature))
    }

    pub fn native(&self, launch: &Launch) -> Result<Code> {
        let &Launch { source: Source { ref path, ref text }, ref entry, grid, block, language, .. } = launch;
        if language != Language::Hip {
            return Err(Error::foreign_step("HIP", &Step::Launch(launch.clone())));
        }
        self.admit_grid(grid, block)?;
        let size =
            |argument: &Argument| if let Argument::Value(bytes) = argument { bytes.len() } else { size_of::<u64>() };
        let sizes = launch.arguments.iter().map(size).collect();
        Ok(Code::Native { path: path.to_string(), text: text.to_string(), entry: entry.clone(), sizes })
    }

    /// `None` if the step has nothing to compile.
    pub fn code(&self, step: &Step) -> Result<Option<Code>> {
        match step {
            Step::Dispatch(dispatch) => Ok(Some(self.translation(dispatch)?.0)),
            Step::Launch(launch) => self.native(launch).map(Some),
            _ => Ok(None),
        }
    }

    pub fn image(&self, code: &Code) -> Result<Entry> {
        code.recipe(&self.arch).bytes(hiprtc::identity(), || code.compile(&self.arch))
    }

    pub fn build(&self, code: &Code) -> Result<Built> {
        code.recipe(&self.arch).build(hiprtc::identity(), || code.compile(&self.arch))
    }
}

#[test]
fn a_grid_of_2_to_the_32_invocations_is_skipped() {
    let target = Target { arch: "gfx942".into(), limits: super::chips::limits("gfx942") };
    assert_eq!(target.admit_grid([(1 << 24) - 1, 65_535, 1], [256, 1, 1]), Ok(()));
    let refusal = "needs 4294967296 invocations along one dimension; the limit is 4294967295";
    assert_eq!(target.admit_grid([1 << 24, 1, 1], [256, 1, 1]), Err(Error::Unsupported(refusal.into())));
}
