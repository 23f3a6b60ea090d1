//! From a step to the image that a driver loads, by way of the cache. Nothing here needs a driver or a GPU.

use std::sync::Arc;

use crate::{
    Argument, Built, Component, Dispatch, Language, Launch, Result, Step, cache::Recipe, compile::Translator,
    translate::Signature,
};

/// Something that becomes a module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Code {
    Source(Unit),
    /// Text that CUDA's driver assembles by itself, and keeps in a cache of its own.
    Ptx(Arc<str>),
}

/// Something to compile.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    /// A translation of WGSL, or the backend's own source. Its kernels keep the names that they are written with.
    Generated(String),
    /// One kernel of a hand-written file, and the bytes of each argument that it is given. The path matters, since the
    /// same text may include other files in another folder.
    Native { path: Arc<str>, text: Arc<str>, entry: String, argument_sizes: Vec<usize> },
}

/// What a driver loads.
pub(crate) struct Image {
    /// The symbol of the kernel of a [`Unit::Native`], which C++ mangles. Other code leaves it empty.
    pub symbol: String,
    pub bytes: Vec<u8>,
}

impl Image {
    fn encode(self) -> Vec<u8> {
        [self.symbol.as_bytes(), &[0], &self.bytes].concat()
    }

    fn decode(encoded: &[u8]) -> Self {
        let mut parts = encoded.splitn(2, |&byte| byte == 0);
        let symbol = String::from_utf8_lossy(parts.next().unwrap_or_default()).into();
        Self { symbol, bytes: parts.next().unwrap_or_default().into() }
    }
}

/// A vendor's compiler, set up for one architecture.
pub(crate) trait Target: Sync {
    fn translator(&self) -> &Translator;

    fn admit_grid(&self, grid: [u32; 3], block: [u32; 3]) -> Result<()> {
        self.translator().limits.admit_grid(grid, block)
    }

    /// Skips a launch whose code is for another API or another GPU.
    fn admit_code(&self, launch: &Launch) -> Result<()>;

    /// The kernel `hold(flag, patience)`, and the nanoseconds in one unit of its patience.
    fn hold_kernel(&self) -> (Code, u64);

    fn compiler(&self) -> Result<Component>;

    /// All that decides what [`Self::compile`] makes of the unit.
    fn recipe(&self, unit: &Unit) -> Recipe;

    fn compile(&self, unit: &Unit) -> Result<Image>;

    fn launch_code(&self, launch: &Launch) -> Result<Code> {
        self.admit_code(launch)?;
        self.admit_grid(launch.grid, launch.block)?;
        let (path, text) = (launch.source.path.clone(), launch.source.text.clone());
        let size = |argument: &Argument| if let Argument::Value(bytes) = argument { bytes.len() } else { 8 };
        let argument_sizes = launch.arguments.iter().map(size).collect();
        Ok(match launch.language {
            Language::Ptx => Code::Ptx(text),
            _ => Code::Source(Unit::Native { path, text, entry: launch.entry.clone(), argument_sizes }),
        })
    }

    fn translate(&self, dispatch: &Dispatch) -> Result<(Code, Signature)> {
        let (source, signature) = self.translator().translate(dispatch)?;
        Ok((Code::Source(Unit::Generated(source)), signature))
    }

    /// The code that a step runs, if the step is a kernel.
    fn code(&self, step: &Step) -> Result<Option<Code>> {
        Ok(Some(match step {
            Step::Dispatch(dispatch) => self.translate(dispatch)?.0,
            Step::Launch(launch) => self.launch_code(launch)?,
            _ => return Ok(None),
        }))
    }

    /// The image from the cache, or else a newly compiled one.
    fn image(&self, code: &Code) -> Result<Image> {
        let unit = match code {
            Code::Source(unit) => unit,
            Code::Ptx(text) => return Ok(Image { symbol: String::new(), bytes: text.as_bytes().into() }),
        };
        let entry = self.recipe(unit).bytes(self.compiler(), || self.compile(unit).map(Image::encode))?;
        Ok(Image::decode(&entry.bytes))
    }

    /// Makes sure that the cache has the image, unless the code needs no compiler.
    fn build(&self, code: Option<Code>) -> Result<Option<Built>> {
        let Some(Code::Source(unit)) = code else { return Ok(None) };
        self.recipe(&unit).build(self.compiler(), || self.compile(&unit).map(Image::encode)).map(Some)
    }
}
