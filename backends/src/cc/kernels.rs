//! Turns dispatches into functions of loaded libraries, with their arguments.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::builder::Builder;
use crate::{
    Built, Dispatch, Result, Span, Step,
    compile::{Arguments, Compiled, Translator, distinct_dispatches, on_all_cores},
    toolchain::Library,
    translate::{self, Signature},
};

/// The watchdog times a whole call to precompile. A kernel that is not begun by then is compiled for its own job.
const PRECOMPILE_LIMIT: Duration = Duration::from_secs(20);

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
    /// The text that ends each library's source.
    epilogue: &'static str,
    /// The loaded libraries, by source.
    loaded: HashMap<String, Library>,
    translated: Compiled<(Library, Signature)>,
}

/// The symbols of a kernel's library: its entry point, and the constant that has its bytes of scratch.
fn exports(Signature { entry, .. }: &Signature) -> [String; 2] {
    [entry.clone(), format!("{entry}scratch,DATA")]
}

impl Kernels {
    pub fn new(builder: Builder, translator: Translator, epilogue: &'static str) -> Self {
        Self { builder, translator, epilogue, loaded: HashMap::new(), translated: Compiled::new() }
    }

    fn build_dispatch(&self, dispatch: &Dispatch) -> Result<Built> {
        let (source, signature) = self.translator.translate(dispatch)?;
        self.builder.build(&(source + self.epilogue), &exports(&signature))
    }

    pub fn build(&self, step: &Step) -> Result<Option<Built>> {
        let Step::Dispatch(dispatch) = step else { return Ok(None) };
        self.build_dispatch(dispatch).map(Some)
    }

    pub fn precompile(&self, steps: &[Step]) {
        let begun = Instant::now();
        let build = |dispatch: &&Dispatch| (begun.elapsed() < PRECOMPILE_LIMIT).then(|| self.build_dispatch(dispatch));
        if self.builder.compiler().is_ok() {
            on_all_cores(&distinct_dispatches(steps), build, || ());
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
        let (library, signature) = self.translated.get(dispatch, || {
            let (source, signature) = self.translator.translate(dispatch)?;
            if !self.loaded.contains_key(&source) {
                let library = self.builder.open(&(source.clone() + self.epilogue), &exports(&signature))?;
                accept(&library)?;
                self.loaded.insert(source.clone(), library);
            }
            Ok((self.loaded[&source].clone(), signature))
        })?;
        self.translator.limits.admit_grid(dispatch.workgroups, signature.workgroup_size)?;
        let arguments = Arguments::new(translate::arguments(signature, dispatch)?, locate, upload)?;
        let scratch = format!("{}scratch", signature.entry);
        // SAFETY: the caller vouches for the entry's type, and the translator wrote the other as a constant of 64 bits.
        let (entry, scratch_bytes) =
            unsafe { (library.find(&signature.entry)?, *library.find::<*const u64>(&scratch)?) };
        Ok(BoundKernel { entry, arguments, workgroups: dispatch.workgroups, scratch_bytes })
    }
}
