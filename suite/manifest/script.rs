//! A manifest's variants, each as the full list of its steps. This is all that can be checked
//! before the axes have values.

use std::ops::Range;

use crossflop_backends::{Api, Language, Result, Source};
use toml::Spanned;

use super::{
    Bundle,
    schema::{Dispatch, Given, Manifest, Name, Variant, items},
};
use crate::{benchmark::unknown, files::has_extension, record::Tier};

const MAIN: &str = "wgsl";
const MOST_FILES: usize = 100;
const NATIVE: [(&str, Language, &[Api]); 4] = [
    ("ptx", Language::Ptx, &[Api::Cuda]),
    ("cu", Language::Cuda, &[Api::Cuda]),
    ("hip", Language::Hip, &[Api::Hip]),
    ("cl", Language::OpenCl, &[Api::OpenCl]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Setup,
    Timed,
    Check,
}

#[derive(Clone)]
pub(super) enum Code {
    /// With the names that it lets an axis set.
    Wgsl(Vec<Source>, Vec<String>),
    /// With the axes that it is given as macros.
    Native(Source, Language, Vec<Name>),
}

#[derive(Clone)]
pub(super) enum Deed {
    Clear(Name),
    Copy([Name; 2]),
    /// With its grid.
    Run(Code, Given),
}

#[derive(Clone)]
pub(super) struct Line {
    pub at: Range<usize>,
    pub keys: Dispatch,
    pub phase: Phase,
    pub deed: Deed,
}

pub(super) struct Script {
    pub name: String,
    pub tier: Tier,
    pub apis: &'static [Api],
    pub lines: Vec<Line>,
}

/// A name that can be shown in a table, and made into a folder's.
pub(super) fn admit_name(bundle: &Bundle, name: &Name) -> Result<()> {
    let is_odd = name.get_ref().contains(char::is_control) || !name.get_ref().contains(char::is_alphanumeric);
    if is_odd { Err(bundle.mistake(name.span(), "a name is one line, with a letter or a digit")) } else { Ok(()) }
}

fn sources(bundle: &mut Bundle, given: &Given) -> Result<Vec<Source>> {
    let names: Option<Vec<_>> = items(given).iter().map(|item| item.get_ref().as_str().map(str::to_owned)).collect();
    let names = names
        .filter(|names| (1..=MOST_FILES).contains(&names.len()))
        .ok_or_else(|| bundle.mistake(given.span(), format!("give a file's name, or a list of up to {MOST_FILES}")))?;
    names.iter().map(|name| bundle.source(name, given.span())).collect()
}

fn native(source: &Source) -> Option<(Language, &'static [Api])> {
    NATIVE
        .into_iter()
        .find(|(extension, ..)| has_extension(&*source.path, extension))
        .map(|(_, language, apis)| (language, apis))
}

fn wgsl(bundle: &mut Bundle, given: &Given) -> Result<Code> {
    let files = sources(bundle, given)?;
    if files.iter().any(|file| native(file).is_some()) {
        return Err(
            bundle.mistake(given.span(), "this takes WGSL. A native kernel is the one `source` of a [[variant]]")
        );
    }
    let settable = crossflop_backends::Shader { files: files.clone(), settings: Vec::new() }.settable();
    Ok(Code::Wgsl(files, settable))
}

/// Each key that was given, of those that only some steps take.
fn optional_keys(keys: &Dispatch) -> impl Iterator<Item = &'static str> {
    let all = [
        ("entry", keys.entry.is_some()),
        ("workgroups", keys.workgroups.is_some()),
        ("shader", keys.shader.is_some()),
        ("set", !keys.set.entries().is_empty()),
        ("clear", keys.clear.is_some()),
        ("copy", keys.copy.is_some()),
        ("args", keys.args.is_some()),
        ("workgroup_size", keys.workgroup_size.is_some()),
        ("shared_bytes", keys.shared_bytes.is_some()),
    ];
    all.into_iter().filter_map(|(key, is_given)| is_given.then_some(key))
}

fn line(bundle: &mut Bundle, dispatch: &Spanned<Dispatch>, usual: Option<&Code>) -> Result<Line> {
    let (at, keys) = (dispatch.span(), dispatch.get_ref().clone());
    let own = keys.shader.as_ref().map(|shader| wgsl(bundle, shader)).transpose()?;
    let (what, needed, others): (_, &[_], &[_]) = match (&keys.clear, &keys.copy, own.as_ref().or(usual)) {
        (Some(_), ..) => ("a `clear`", &["clear"], &[]),
        (_, Some(_), _) => ("a `copy`", &["copy"], &[]),
        (.., None) => return Err(bundle.mistake(at, "there is no `shader` for this dispatch")),
        (.., Some(Code::Wgsl(..))) => ("a WGSL dispatch", &["workgroups"], &["entry", "shader", "set"]),
        (.., Some(Code::Native(_, language, _))) => {
            let others: &[_] = if *language == Language::OpenCl { &["set"] } else { &["set", "shared_bytes"] };
            ("this native kernel", &["entry", "workgroups", "workgroup_size", "args"], others)
        }
    };
    if let Some(key) = optional_keys(&keys).find(|key| !needed.contains(key) && !others.contains(key)) {
        return Err(bundle.mistake(at, format!("{what} takes no `{key}`")));
    }
    let lacks = |key: &str| bundle.mistake(at.clone(), format!("{what} needs `{key}`"));
    if let Some(key) = needed.iter().find(|&&key| optional_keys(&keys).all(|given| given != key)) {
        return Err(lacks(key));
    }
    let deed = match (&keys.clear, &keys.copy, own.or(usual.cloned()).zip(keys.workgroups.clone())) {
        (Some(buffer), ..) => Deed::Clear(buffer.clone()),
        (_, Some(pair), _) => match <[String; 2]>::try_from(pair.get_ref().clone()) {
            Ok(names) => Deed::Copy(names.map(|name| Spanned::new(pair.span(), name))),
            Err(_) => return Err(bundle.mistake(pair.span(), "write copy = [\"from\", \"to\"]")),
        },
        (.., run) => run.map(|(code, grid)| Deed::Run(code, grid)).ok_or_else(|| lacks("workgroups"))?,
    };
    let phase = match &keys.phase {
        None => Phase::Timed,
        Some(name) if name.get_ref().eq_ignore_ascii_case("setup") => Phase::Setup,
        Some(name) if name.get_ref().eq_ignore_ascii_case("check") => Phase::Check,
        Some(name) => return Err(bundle.mistake(name.span(), unknown("phase", name.get_ref(), ["setup", "check"]))),
    };
    Ok(Line { at, keys, phase, deed })
}

fn script(name: &str, (tier, apis): (Tier, &'static [Api]), lines: Vec<Line>) -> Script {
    Script { name: name.into(), tier, apis, lines }
}

impl Script {
    /// The text of each kernel that is timed.
    pub fn timed_sources(&self) -> impl Iterator<Item = &str> {
        let files = self.lines.iter().filter(|line| line.phase == Phase::Timed).flat_map(|line| match &line.deed {
            Deed::Run(Code::Wgsl(files, _), _) => files.as_slice(),
            Deed::Run(Code::Native(file, ..), _) => std::slice::from_ref(file),
            _ => &[],
        });
        files.map(|file| &*file.text)
    }
}

fn variant(bundle: &mut Bundle, variant: &Variant, manifest: &Manifest, main: &[Line]) -> Result<Script> {
    let (files, at) = (sources(bundle, &variant.source)?, variant.source.span());
    let (code, reach) = match (files.as_slice(), native(&files[0])) {
        ([file], Some((language, apis))) => {
            (Code::Native(file.clone(), language, variant.defines.clone()), (Tier::Tuned, apis))
        }
        ([file], None) if !has_extension(&*file.path, "wgsl") => {
            return Err(bundle.mistake(at, "a source's name ends in .wgsl, .ptx, .cu, .hip or .cl"));
        }
        _ => (wgsl(bundle, &variant.source)?, (Tier::Portable, &Api::ALL[..])),
    };
    if let Some(axis) =
        variant.defines.first().filter(|_| matches!(code, Code::Wgsl(..) | Code::Native(_, Language::Ptx, _)))
    {
        return Err(bundle.mistake(axis.span(), "only a .cu, .hip or .cl file has macros"));
    }
    if let Some(phase) = variant.dispatch.iter().find_map(|dispatch| dispatch.get_ref().phase.as_ref()) {
        let why = "all of a variant's own steps are timed, or one could make its answer off the clock. \
                   Remove `phase`, or move the step to the manifest's [[dispatch]], where it serves every variant";
        return Err(bundle.mistake(phase.span(), why));
    }
    let inherited = manifest.dispatch.iter().filter(|dispatch| dispatch.get_ref().phase.is_none());
    let own: Vec<_> = match (&code, variant.dispatch.as_slice()) {
        (Code::Wgsl(..), []) => inherited.collect(),
        (_, own) => own.iter().collect(),
    };
    let mut lines: Vec<_> = main.iter().filter(|line| line.phase != Phase::Timed).cloned().collect();
    for dispatch in own {
        lines.push(line(bundle, dispatch, Some(&code))?);
    }
    if lines.iter().all(|line| line.phase != Phase::Timed) {
        return Err(bundle.mistake(at, "this variant has nothing to time: add a [[variant.dispatch]]"));
    }
    Ok(script(variant.name.get_ref(), reach, lines))
}

/// The manifest's own steps come first, if any of them is timed. Its setup and its check serve all.
pub(super) fn scripts(bundle: &mut Bundle, manifest: &Manifest) -> Result<Vec<Script>> {
    let shader = manifest.shader.as_ref().map(|shader| wgsl(bundle, shader)).transpose()?;
    let main: Vec<_> = manifest.dispatch.iter().map(|it| line(bundle, it, shader.as_ref())).collect::<Result<_>>()?;
    let mut scripts = Vec::new();
    if main.iter().any(|line| line.phase == Phase::Timed) {
        scripts.push(script(MAIN, (Tier::Portable, &Api::ALL[..]), main.clone()));
    }
    for it in &manifest.variant {
        admit_name(bundle, &it.name)?;
        if it.name.get_ref().contains(',') {
            return Err(bundle.mistake(it.name.span(), "a variant's name has no comma, since --variant takes a list"));
        }
        if scripts.iter().any(|script| script.name.eq_ignore_ascii_case(it.name.get_ref())) {
            return Err(bundle.mistake(it.name.span(), format!("there is a variant `{}` already", it.name)));
        }
        scripts.push(variant(bundle, it, manifest, &main)?);
    }
    if scripts.is_empty() {
        Err(bundle.mistake(0..0, "there is nothing to time: add a [[dispatch]]"))
    } else {
        Ok(scripts)
    }
}
