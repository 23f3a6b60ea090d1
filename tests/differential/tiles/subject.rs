//! A program with known results, and its translations for each GPU with each optimisation on and off.

use std::{env, fmt, fs};

use crossflop_backends::{
    Buffer, Dispatch, Launch,
    translate::{Dialect, Explanation, NvidiaGpu, Optimisation, Options, launch_with, translate_with},
};
use itertools::Itertools;
use libtest_mimic::Failed;

use crate::{case::Program, driver};

pub struct Subject {
    pub program: Program,
    /// The floats in the buffer `out`. Those that are `None` can be anything.
    pub expected: Vec<Option<f32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Hopper,
    Ampere,
    /// Hopper, with the 48 KiB of NVIDIA's OpenCL.
    OpenCl,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::Hopper, Self::Ampere, Self::OpenCl];

    pub fn gpu(self) -> NvidiaGpu {
        match self {
            Self::Hopper => NvidiaGpu::under_cuda(90),
            Self::Ampere => NvidiaGpu::under_cuda(80),
            Self::OpenCl => NvidiaGpu::under_opencl(90),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub target: Target,
    pub without: &'static [Optimisation],
}

impl Setting {
    /// With all the optimisations.
    pub fn full(target: Target) -> Self {
        Self { target, without: &[] }
    }

    pub fn plain(target: Target) -> Self {
        Self { target, without: Optimisation::FOR_NVIDIA }
    }

    /// With all the optimisations, with none, and with each one off.
    pub fn each(target: Target) -> impl Iterator<Item = Self> {
        let all = Optimisation::FOR_NVIDIA;
        [&[], all].into_iter().chain(all.chunks(1)).map(move |without| Self { target, without })
    }

    fn options(self) -> Options<'static> {
        Options { gpu: Some(self.target.gpu()), without: self.without, ..Options::default() }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "for {:?} without [{}]", self.target, self.without.iter().join(", "))
    }
}

/// A program's dispatch, in which a span's offset is the place of its contents in the program's data.
pub fn unplaced(program: &Program) -> Result<Dispatch, Failed> {
    let place = |name| program.data.iter().position(|it| it.0 == name).unwrap() as u64;
    Ok(driver::dispatch(program, |name, bytes| Ok(Buffer::NONE.span(place(name), bytes.len() as u64)))?)
}

pub fn launch(program: &Program, dialect: &'static Dialect, setting: Setting) -> Result<Launch, Failed> {
    Ok(launch_with(&unplaced(program)?, dialect, setting.options()).map_err(|error| format!("{setting}: {error}"))?)
}

/// One launch for each different source. A target is left out if the program's own workgroup memory is too much for it.
pub fn launches(
    program: &Program,
    dialect: &'static Dialect,
    settings: impl IntoIterator<Item = Setting>,
) -> Result<Vec<(Setting, Launch)>, Failed> {
    let bytes = program.shader.program_of(&["main"])?.kernel().workgroup_bytes();
    let fitting = settings.into_iter().filter(|it| bytes <= it.target.gpu().workgroup_bytes);
    let all: Vec<_> = fitting.map(|it| launch(program, dialect, it).map(|launch| (it, launch))).try_collect()?;
    if let Some((setting, _)) = all.iter().find(|(it, launch)| launch.shared_bytes > it.target.gpu().workgroup_bytes) {
        return Err(format!("{setting}, the launch asks for more shared memory than there is").into());
    }
    Ok(all.into_iter().unique_by(|(_, launch)| launch.source.text.clone()).collect())
}

pub fn explanations(program: &Program, dialect: &'static Dialect, target: Target) -> Result<Vec<Explanation>, Failed> {
    let options = Options { checks: program.checks, ..Setting::full(target).options() };
    Ok(translate_with(&program.shader.program_of(&["main"])?, dialect, &options)?.explanations)
}

impl Subject {
    pub fn name(&self) -> &str {
        self.program.shader.path()
    }

    pub fn judge(&self, out: &[u8]) -> Result<(), String> {
        let found: Vec<f32> = bytemuck::pod_collect_to_vec(out);
        assert!(found.len() == self.expected.len() && self.expected.iter().any(Option::is_some));
        let pairs = self.expected.iter().zip(found).enumerate();
        let wrong = pairs.filter_map(|(at, (&expected, found))| Some((at, expected.filter(|&it| it != found)?, found)));
        let wrong: Vec<_> =
            wrong.map(|(at, expected, found)| format!("out[{at}] is {found} and not {expected}")).collect();
        match wrong.len() {
            0 => Ok(()),
            count => Err(format!("{count} of {} are wrong: {}", self.expected.len(), wrong.iter().take(4).join(", "))),
        }
    }

    /// Saves the shader and the translation that went wrong, and says where they are.
    pub fn keep(&self, launch: Option<&Launch>) -> String {
        let folder = env::temp_dir().join("crossflop-tiles");
        let path = folder.join(self.name());
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(path.with_extension("wgsl"), self.program.source()))
            .unwrap();
        launch.inspect(|it| fs::write(path.with_extension("cu"), &*it.source.text).unwrap());
        format!("see {}.*", path.display())
    }
}
