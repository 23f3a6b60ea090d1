//! Turns dispatches and launches into kernels that are ready to enqueue.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    driver::{Context, Launcher, Memory, Module},
    nvrtc::Unit,
    tensor_map,
};
use crate::{
    Argument, Dispatch, Error, Language, Launch, Limits, Program, Result, Step, ahead,
    buffers::Buffers,
    compiled::Compiled,
    matrices,
    store::Entry,
    streams::{Shape, bind},
    translate::{self, Signature},
};

pub(super) type Translated = Compiled<(Program, Rc<Module>, Signature)>;

/// A launcher, with the memory behind its constant arguments.
pub(super) struct Ready {
    launcher: Launcher,
    _constants: Vec<Memory>,
}

impl Ready {
    pub fn enqueue(&self, context: &Context) -> Result<()> {
        self.launcher.enqueue(context)
    }
}

/// What has been compiled for a device, by source text and by the kernel that was asked for.
#[derive(Default)]
pub(super) struct Modules {
    loaded: HashMap<(String, String), (Rc<Module>, String)>,
    /// By translation: what was compiled ahead, and is not yet loaded.
    images: HashMap<String, Entry>,
}

pub(super) struct Kernels<'a> {
    pub modules: &'a mut Modules,
    pub buffers: &'a Buffers<Memory>,
    pub context: &'a Context,
    pub limits: Limits,
    pub capability: i32,
}

impl Modules {
    /// `load` also gives the kernel's name in the module.
    fn get(
        &mut self,
        (source, entry): (&str, &str),
        load: impl FnOnce() -> Result<(Rc<Module>, String)>,
    ) -> Result<(Rc<Module>, String)> {
        let key = (source.to_owned(), entry.to_owned());
        if !self.loaded.contains_key(&key) {
            self.loaded.insert(key.clone(), load()?);
        }
        Ok(self.loaded[&key].clone())
    }
}

/// Skips PTX that is for another GPU. The driver would call it invalid, as it does a mistake.
fn admit_target(ptx: &str, capability: i32) -> Result<()> {
    let directive = ptx.lines().find_map(|line| line.trim_start().strip_prefix(".target"));
    let target = directive.and_then(|rest| rest.split([' ', '\t', ',']).find_map(|word| word.strip_prefix("sm_")));
    let Some(target) = target else { return Ok(()) };
    let Ok(least) = target.trim_end_matches(['a', 'f']).parse::<i32>() else { return Ok(()) };
    let (is_fit, which) = match target.chars().last() {
        Some('a') => (capability == least, "alone"),
        Some('f') => (capability >= least && capability / 10 == least / 10, "and the later ones of its family"),
        _ => (capability >= least, "and later"),
    };
    let refusal = || Error::Unsupported(format!("the PTX is for sm_{least} {which}, and the GPU is sm_{capability}"));
    is_fit.then_some(()).ok_or_else(refusal)
}

pub(super) fn translation(
    dispatch: &Dispatch,
    limits: Limits,
    capability: i32,
) -> Result<(Program, String, Signature)> {
    let program = dispatch.program()?;
    limits.admit(program.kernel(), dispatch.workgroups)?;
    matrices::admit(&program, matrices::translated(capability))?;
    let (source, signature) = translate::for_dispatch(&program, &translate::CUDA, dispatch)?;
    Ok((program, source, signature))
}

enum Uncompiled<'a> {
    Ptx(&'a str),
    Wgsl(&'a Dispatch),
}

impl Kernels<'_> {
    /// What the driver assembles from PTX stays in its own cache.
    pub fn precompile(&mut self, steps: &[Step], meanwhile: impl FnOnce()) {
        let (limits, capability, enter) = (self.limits, self.capability, self.context.entrance());
        let ptx = steps.iter().filter_map(|step| match step {
            Step::Launch(Launch { language: Language::Ptx, source, .. }) => Some(&*source.text),
            _ => None,
        });
        let ptx = ptx.filter(|text| admit_target(text, capability).is_ok()).collect::<BTreeSet<_>>().into_iter();
        let all: Vec<_> =
            ptx.map(Uncompiled::Ptx).chain(ahead::dispatches(steps).into_iter().map(Uncompiled::Wgsl)).collect();
        let compile = |program: &Uncompiled| match *program {
            Uncompiled::Ptx(text) => {
                enter().ok()?;
                Module::load(text.as_bytes()).ok().and(None)
            }
            Uncompiled::Wgsl(dispatch) => {
                let (_, source, _) = translation(dispatch, limits, capability).ok()?;
                Unit::translation(&source, capability).cached().ok().map(|image| (source, image))
            }
        };
        self.modules.images.extend(ahead::on_all_cores(&all, compile, meanwhile));
    }

    /// # Safety
    /// As for [`Launcher::new`].
    unsafe fn ready(
        &self,
        module: Rc<Module>,
        entry: &str,
        shape: Shape,
        arguments: &[Argument],
        is_user_code: bool,
    ) -> Result<Ready> {
        let (arguments, constants) = bind(self.context, self.buffers, arguments)?;
        // SAFETY: the caller vouches for the arguments.
        let launcher = unsafe { Launcher::new(module, entry, shape, arguments, is_user_code) }?;
        Ok(Ready { launcher, _constants: constants })
    }

    pub fn dispatch(&mut self, translated: &mut Translated, dispatch: &Dispatch) -> Result<Ready> {
        let (program, module, signature) = translated.get(dispatch, || {
            let (program, source, signature) = translation(dispatch, self.limits, self.capability)?;
            let image = self.modules.images.remove(&source);
            let image = || image.map_or_else(|| Unit::translation(&source, self.capability).cached(), Ok);
            let load = || Ok((Module::load(image()?.split().1)?, String::new()));
            Ok((program, self.modules.get((&source, ""), load)?.0, signature))
        })?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        let shape = Shape { grid: dispatch.workgroups, block: signature.workgroup_size, shared_bytes: 0 };
        // SAFETY: the translator wrote the parameters, and derived the arguments from them.
        unsafe {
            self.ready(Rc::clone(module), &signature.entry, shape, &translate::arguments(signature, dispatch)?, false)
        }
    }

    pub fn launch(&mut self, launch: &Launch) -> Result<Ready> {
        let &Launch { ref source, ref entry, grid, block, shared_bytes, .. } = launch;
        self.limits.admit_grid(grid, block)?;
        let in_file = |error| match error {
            Error::Invalid(why) => Error::Invalid(format!("{}: {why}", source.path)),
            other => other,
        };
        // The same text may include other files in another folder.
        let kernel = format!("{entry} in {}", source.path);
        let (module, name) = self.modules.get((&source.text, &kernel), || match launch.language {
            Language::Ptx => {
                admit_target(&source.text, self.capability)?;
                Ok((Module::load(source.text.as_bytes()).map_err(in_file)?, entry.clone()))
            }
            Language::Cuda => {
                let compiled = Unit::own(source, entry, self.capability).cached()?;
                let (name, image) = compiled.split();
                Ok((Module::load(image)?, name))
            }
            _ => Err(Error::foreign_step("CUDA", &Step::Launch(launch.clone()))),
        })?;
        let encoded = |argument: &Argument| match argument {
            Argument::TensorMap(map) => tensor_map::encode(map, self.buffers).map(Argument::Value),
            other => Ok(other.clone()),
        };
        let arguments = launch.arguments.iter().map(encoded).collect::<Result<Vec<_>>>()?;
        // SAFETY: a launch is native code, and its author matches the arguments to it.
        unsafe { self.ready(module, &name, Shape { grid, block, shared_bytes }, &arguments, launch.is_user_code) }
            .map_err(in_file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_for_another_gpu_is_skipped() {
        let takers = |target: &str| -> Vec<_> {
            let ptx = format!("// .target sm_50\n.version 8.8\n.target {target}\n.address_size 64");
            let is_skipped = |gpu| matches!(admit_target(&ptx, gpu), Err(Error::Unsupported(_)));
            [75, 89, 90, 100, 103, 120].into_iter().filter(|&gpu| !is_skipped(gpu)).collect()
        };
        assert_eq!(takers("sm_89, debug"), [89, 90, 100, 103, 120]);
        assert_eq!(takers("sm_90a"), [90]);
        assert_eq!(takers("sm_100f"), [100, 103]);
    }
}
