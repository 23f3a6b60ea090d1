//! Turns dispatches into functions of loaded libraries, with their arguments.

use std::{
    collections::HashMap,
    ffi::c_void,
    time::{Duration, Instant},
};

use super::{Builder, Shared};
use crate::{
    Argument, Dispatch, Limits, Program, Result, Span, Step, ahead,
    compiled::Compiled,
    matrices,
    store::Built,
    translate::{self, Dialect, Signature},
};

/// The watchdog times a whole call to compile ahead. What is not begun by then is compiled for its own job.
const MOST_AHEAD: Duration = Duration::from_secs(20);

/// A workgroup is a loop, so these are only what a shader for any GPU may expect.
pub(crate) fn limits(buffer_bytes: u64) -> Limits {
    Limits {
        buffer_bytes,
        binding_bytes: buffer_bytes,
        workgroups: [i32::MAX.cast_unsigned(), 65_535, 65_535],
        workgroup_size: 1024,
        workgroup_shape: [1024; 3],
        workgroup_bytes: 64 << 10,
    }
}

/// A kernel's entry point, and the bytes of scratch for each workgroup that is running.
#[derive(Clone, Copy)]
pub(crate) struct Function(*const c_void, u64);

pub(crate) type Translated = Compiled<(Program, Function, Signature)>;

/// What a kernel is given the address of.
pub(crate) enum Pointee<'a> {
    Span(Span),
    /// A copy of these bytes, which the backend keeps.
    Constant(&'a [u8]),
}

/// The bytes of each argument, and the list of their addresses that a kernel takes.
pub(crate) struct Arguments {
    addresses: Vec<*const c_void>,
    _values: Vec<Vec<u8>>,
}

// SAFETY: the addresses are those of the values, which nothing changes.
unsafe impl Sync for Arguments {}

impl Arguments {
    pub fn list(&self) -> *const *const c_void {
        self.addresses.as_ptr()
    }
}

/// A dispatch that is ready to be called, as its dialect has it.
pub(crate) struct Bound<Entry> {
    pub entry: Entry,
    pub arguments: Arguments,
    pub workgroups: [u32; 3],
    /// For each workgroup that is running.
    pub scratch_bytes: u64,
}

impl<Entry> Bound<Entry> {
    pub fn count(&self) -> u64 {
        self.workgroups.into_iter().map(u64::from).product()
    }
}

struct Translator {
    dialect: &'static Dialect,
    /// It ends each library's source.
    epilogue: &'static str,
    limits: Limits,
}

pub(crate) struct Kernels {
    builder: Builder,
    translator: Translator,
    /// By source.
    loaded: HashMap<String, Function>,
}

impl Translator {
    fn translate(&self, dispatch: &Dispatch) -> Result<(Program, String, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        matrices::admit(&program, &[])?;
        let (source, signature) = translate::for_dispatch(&program, self.dialect, dispatch)?;
        Ok((program, source + self.epilogue, signature))
    }

    fn build(&self, builder: &Builder, dispatch: &Dispatch) -> Result<Built> {
        let (_, source, Signature { entry, .. }) = self.translate(dispatch)?;
        builder.build(&source, &[&entry, &format!("{entry}scratch,DATA")])
    }
}

impl Kernels {
    pub fn new(builder: Builder, dialect: &'static Dialect, epilogue: &'static str, limits: Limits) -> Self {
        Self { builder, translator: Translator { dialect, epilogue, limits }, loaded: HashMap::new() }
    }

    pub fn build(&self, step: &Step) -> Result<Option<Built>> {
        let Step::Dispatch(dispatch) = step else { return Ok(None) };
        self.translator.build(&self.builder, dispatch).map(Some)
    }

    pub fn precompile(&self, steps: &[Step]) {
        let (Self { builder, translator, .. }, begun) = (self, Instant::now());
        let build = |dispatch: &&Dispatch| (begun.elapsed() < MOST_AHEAD).then(|| translator.build(builder, dispatch));
        if builder.compiler().is_ok() {
            ahead::on_all_cores(&ahead::dispatches(steps), build, || ());
        }
    }

    /// `accept` sees each library before its first use.
    ///
    /// # Safety
    /// `Entry` is the type of the dialect's entry points.
    pub unsafe fn bind<Entry: Copy>(
        &mut self,
        (dispatch, translated): (&Dispatch, &mut Translated),
        accept: impl FnOnce(&Shared) -> Result<()>,
        mut place: impl FnMut(Pointee) -> Result<*mut u8>,
    ) -> Result<Bound<Entry>> {
        let (program, Function(entry, scratch_bytes), signature) = translated.get(dispatch, || {
            let (program, source, signature) = self.translator.translate(dispatch)?;
            if !self.loaded.contains_key(&source) {
                let (entry, scratch) = (&signature.entry, format!("{}scratch", signature.entry));
                let library = self.builder.open(&source, &[entry, &format!("{scratch},DATA")])?;
                accept(&library)?;
                // SAFETY: the translator wrote both, and the second as a constant of 64 bits.
                let function = unsafe { Function(library.find(entry)?, *library.find::<*const u64>(&scratch)?) };
                self.loaded.insert(source.clone(), function);
            }
            Ok((program, self.loaded[&source], signature))
        })?;
        self.translator.limits.admit(program.kernel(), dispatch.workgroups)?;
        let bytes = |address: *mut u8| address.expose_provenance().to_ne_bytes().to_vec();
        let value = |argument| match argument {
            Argument::Pointer(span) => place(Pointee::Span(span)).map(bytes),
            Argument::Constant(constant) => place(Pointee::Constant(&constant)).map(bytes),
            Argument::Value(value) => Ok(value),
            Argument::TensorMap(_) => Err(crate::Error::no_tensor_maps()),
        };
        let values = translate::arguments(signature, dispatch)?.into_iter().map(value).collect::<Result<Vec<_>>>()?;
        let addresses = values.iter().map(|value| value.as_ptr().cast()).collect();
        Ok(Bound {
            // SAFETY: the caller vouches that it is a pointer to such a function.
            entry: unsafe { std::mem::transmute_copy(entry) },
            arguments: Arguments { addresses, _values: values },
            workgroups: dispatch.workgroups,
            scratch_bytes: *scratch_bytes,
        })
    }
}
