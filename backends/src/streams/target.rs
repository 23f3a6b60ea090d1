//! From a step to the image that a driver loads, by way of the cache. Nothing here needs a driver or a GPU.

use crate::{Built, Language, Launch, Result, Step, cache::Recipe, translate::Translator};

/// What a driver loads.
pub(crate) struct Image {
    /// The symbol of a hand-written kernel in C++, which mangles it. Other code leaves it empty.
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
pub(crate) trait Compiler: Sync {
    /// Skips a launch whose code is for another API or another GPU, or whose grid the API cannot take.
    fn admit(&self, launch: &Launch) -> Result<()>;

    /// All that decides what [`Self::compile`] makes of the kernel.
    fn recipe(&self, kernel: &Launch) -> Recipe;

    fn compile(&self, kernel: &Launch) -> Result<Image>;
}

pub(crate) struct Target {
    pub translator: Translator,
    pub compiler: Box<dyn Compiler>,
    /// The kernel `hold(flag, patience)`, and the nanoseconds in one unit of its patience.
    pub hold: (Launch, u64),
}

impl Target {
    pub(super) fn admit(&self, launch: &Launch) -> Result<()> {
        self.translator.limits.admit_grid(launch.grid, launch.block)?;
        self.compiler.admit(launch)
    }

    /// The kernel that a step runs, if it runs one.
    pub fn kernel(&self, step: &Step) -> Result<Option<Launch>> {
        match step {
            Step::Dispatch(dispatch) => self.translator.translate(dispatch).map(|(kernel, _)| Some(kernel)),
            Step::Launch(launch) => self.admit(launch).map(|()| Some(launch.clone())),
            _ => Ok(None),
        }
    }

    /// The image from the cache, or else a newly compiled one. CUDA's driver assembles PTX, and caches it, by itself.
    pub(super) fn image(&self, kernel: &Launch) -> Result<Image> {
        if kernel.language == Language::Ptx {
            return Ok(Image { symbol: String::new(), bytes: kernel.source.text.as_bytes().into() });
        }
        let compile = || self.compiler.compile(kernel).map(Image::encode);
        Ok(Image::decode(&self.compiler.recipe(kernel).bytes(compile)?.bytes))
    }

    /// Makes sure that the cache has the image of a kernel that is not PTX.
    pub fn build(&self, kernel: &Launch) -> Result<Built> {
        self.compiler.recipe(kernel).build(|| self.compiler.compile(kernel).map(Image::encode))
    }
}
