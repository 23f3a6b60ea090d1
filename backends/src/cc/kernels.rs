//! Makes shared libraries for one target, by way of the cache, and turns dispatches into their functions.

use std::{
    collections::HashMap,
    env::consts,
    sync::Arc,
    time::{Duration, Instant},
};

use super::compiler::{Compiler, FLAGS};
use crate::{
    Api, Built, Dispatch, Launch, Result, Span, Step,
    cache::Recipe,
    compile::{Arguments, on_all_cores},
    toolchain::Library,
    translate::Translator,
};

/// The watchdog times a whole call to precompile. A kernel that is not begun by then is compiled for its own job.
const PRECOMPILE_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Builder {
    pub recipe: Recipe,
    /// The compiler, and its flags for the target. With none, only what the cache already has can be loaded.
    compiler: Result<(&'static Compiler, Vec<String>)>,
    pub review: Option<Review>,
}

/// Looks at a library, and may give more flags with which to make it again.
type Review = fn(&Compiler, &[u8]) -> Result<Vec<String>>;

impl Builder {
    /// `target` joins `arch` in the cache's keys, with whatever else limits where the code can run.
    pub fn new(api: Api, arch: &str, target: &str, compiler: Result<(&'static Compiler, Vec<String>)>) -> Self {
        let identity = compiler.clone().map(|(compiler, flags)| compiler.component(&flags));
        let recipe = Recipe::new(api, arch, identity).with(consts::ARCH).with(consts::OS);
        Self { recipe: recipe.with(target).with(FLAGS.join(" ")), compiler, review: None }
    }

    pub fn compiler(&self) -> Result<&'static Compiler> {
        self.compiler.as_ref().map(|(compiler, _)| *compiler).map_err(Clone::clone)
    }

    fn compile(&self, source: &str, exports: &[String]) -> Result<Vec<u8>> {
        let (compiler, flags) = self.compiler.clone()?;
        let library = compiler.library(source, exports, &flags)?;
        let more = self.review.map_or(Ok(Vec::new()), |review| review(compiler, &library))?;
        if more.is_empty() { Ok(library) } else { compiler.library(source, exports, &[flags, more].concat()) }
    }

    pub fn build(&self, source: &str, exports: &[String]) -> Result<Built> {
        self.recipe.with(source).build(|| self.compile(source, exports))
    }

    pub fn open(&self, source: &str, exports: &[String]) -> Result<Library> {
        self.recipe.with(source).library(|| self.compile(source, exports), Library::compiled)
    }
}

/// A dispatch that is ready to be called. `Entry` is the type of its dialect's entry points.
pub(crate) struct BoundKernel<Entry, Memory> {
    pub entry: Entry,
    pub arguments: Arguments<Memory>,
    pub workgroups: [u32; 3],
    /// The scratch that each running workgroup needs.
    pub scratch_bytes: u64,
}

impl<Entry, Memory> BoundKernel<Entry, Memory> {
    pub fn workgroup_count(&self) -> u64 {
        self.workgroups.into_iter().map(u64::from).product()
    }
}

pub(crate) struct Kernels {
    builder: Builder,
    translator: Translator,
    epilogue: &'static str,
    loaded: HashMap<Arc<str>, Library>,
}

/// The symbols of a kernel's library: its entry point, and the constant that has its bytes of scratch.
fn exports(Launch { entry, .. }: &Launch) -> [String; 2] {
    [entry.clone(), format!("{entry}scratch,DATA")]
}

impl Kernels {
    pub fn new(builder: Builder, translator: Translator, epilogue: &'static str) -> Self {
        Self { builder, translator, epilogue, loaded: HashMap::new() }
    }

    pub fn build(&self, step: &Step) -> Result<Option<Built>> {
        let Step::Dispatch(dispatch) = step else { return Ok(None) };
        let (kernel, _) = self.translator.translate(dispatch)?;
        self.builder.build(&[&kernel.source.text, self.epilogue].concat(), &exports(&kernel)).map(Some)
    }

    pub fn precompile(&self, steps: &[Step]) {
        let begun = Instant::now();
        if self.builder.compiler().is_ok() {
            on_all_cores(steps, |step| (begun.elapsed() < PRECOMPILE_LIMIT).then(|| self.build(step)), || ());
        }
    }

    /// `accept` sees each library before its first use. `locate` and `upload` are as for [`Arguments::new`].
    ///
    /// # Safety
    /// `Entry` is the type of the dialect's entry points.
    pub unsafe fn bind<Entry: Copy, Memory>(
        &mut self,
        dispatch: &Dispatch,
        accept: impl FnOnce(&Library) -> Result<()>,
        locate: impl FnMut(Span) -> Result<usize>,
        upload: impl FnMut(&[u8]) -> Result<(usize, Memory)>,
    ) -> Result<BoundKernel<Entry, Memory>> {
        let launch = self.translator.launch(dispatch)?;
        let text = &launch.source.text;
        if !self.loaded.contains_key(text) {
            let library = self.builder.open(&[text, self.epilogue].concat(), &exports(&launch))?;
            accept(&library)?;
            self.loaded.insert(Arc::clone(text), library);
        }
        let arguments = Arguments::new(&launch.arguments, locate, upload)?;
        let (library, scratch) = (&self.loaded[text], format!("{}scratch", launch.entry));
        // SAFETY: the caller vouches for the entry's type, and the translator wrote the other as a constant of 64 bits.
        let (entry, scratch_bytes) = unsafe { (library.find(&launch.entry)?, *library.find::<*const u64>(&scratch)?) };
        Ok(BoundKernel { entry, arguments, workgroups: dispatch.workgroups, scratch_bytes })
    }
}
