//! Which buffers a step touches in one case, through which variables, and how.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crossflop_backends::{Error, Result, Scalar, Shader, Source, Usage, Variable};
use toml::Spanned;

use super::{
    schema::{Name, items},
    scope::{Purpose, Scope},
    script::{Code, Deed, Line},
};
use crate::{benchmark::unknown, record::Value};

/// What is kept of a program.
pub(super) struct Interface {
    pub shader: Shader,
    pub entry: String,
    pub declared: Vec<Variable>,
    /// Each with whether it is read, and whether it is written.
    used: Vec<(Variable, bool, bool)>,
}

/// By the files' paths, the settings and the entry point. A sweep parses each shader once.
pub(super) type Interfaces = RefCell<HashMap<(Vec<String>, Vec<(String, String)>, Option<String>), Rc<Interface>>>;

/// A shader's variable, a native kernel's pointer, or an end of a copy.
pub(super) struct Port {
    pub name: Name,
    /// It cycles with the index.
    pub buffers: Vec<Name>,
    pub variable: Option<Variable>,
    /// `None` for a native kernel, which does not tell.
    pub access: Option<Access>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub reads: bool,
    pub writes: bool,
    /// No byte keeps what it held.
    pub replaces: bool,
}

impl Port {
    pub fn buffer(&self, index: u64) -> &Name {
        &self.buffers[index as usize % self.buffers.len()]
    }
}

pub(super) struct Wired<'a> {
    pub line: &'a Line,
    /// The place of its variant among the manifest's.
    pub variant: usize,
    pub interface: Option<Rc<Interface>>,
    pub ports: Vec<Port>,
}

/// `u32(n)`, as its type and its expression.
pub(super) fn cast(argument: &str) -> Option<(Option<Scalar>, &str)> {
    let (name, rest) = argument.trim().split_once('(')?;
    Some((Scalar::ALL.into_iter().find(|scalar| scalar.name() == name.trim()), rest.strip_suffix(')')?))
}

fn interface(
    scope: Scope,
    known: &Interfaces,
    (files, settable): (&[Source], &[String]),
    entry: Option<&Name>,
    line: &Line,
) -> Result<Rc<Interface>> {
    let setting = |(name, value): (&String, &Value)| {
        // A type makes another problem, and not another way to solve it.
        let purpose = if matches!(value, Value::Text(_)) { Purpose::Problem } else { Purpose::Tuning };
        Some((name.clone(), scope.to(purpose).axis(name).ok()?.plain()))
    };
    let settings: Vec<_> =
        scope.params.iter().filter(|(name, _)| settable.contains(name)).filter_map(setting).collect();
    let key = (files.iter().map(|file| file.path.to_string()).collect(), settings.clone(), entry.map(Name::to_string));
    if let Some(found) = known.borrow().get(&key) {
        return Ok(Rc::clone(found));
    }
    let shader = Shader { files: files.to_vec(), settings };
    let entries = shader.outline()?.entries;
    let entry = match (entry, entries.as_slice()) {
        (_, []) => return Err(Error::Invalid(format!("{}: it has no `@compute` entry point", shader.path()))),
        (Some(name), _) if entries.contains(name.get_ref()) => name.to_string(),
        (Some(name), _) => return Err(scope.mistake(name.span(), unknown("entry point", name.get_ref(), &entries))),
        (None, [only]) => only.clone(),
        (None, _) => return Err(scope.mistake(line.at.clone(), format!("give an `entry`, of {}", entries.join(", ")))),
    };
    let program = shader.program_of(&[&entry])?;
    program.admit_resources()?;
    let used =
        program.kernel().resources().into_iter().map(|it| (it.variable.clone(), it.is_read, it.is_written)).collect();
    let found = Rc::new(Interface { shader, entry, used, declared: program.declared });
    known.borrow_mut().insert(key, Rc::clone(&found));
    Ok(found)
}

fn port(scope: Scope, line: &Line, name: Name, variable: Option<Variable>, access: Option<Access>) -> Result<Port> {
    let Some(bound) = line.keys.bind.get(name.get_ref()) else {
        return Ok(Port { buffers: vec![name.clone()], name, variable, access });
    };
    let names: Option<Vec<_>> =
        items(bound).iter().map(|it| Some(Spanned::new(it.span(), it.get_ref().as_str()?.to_owned()))).collect();
    let buffers = names.filter(|names| !names.is_empty());
    let buffers = buffers.ok_or_else(|| scope.mistake(bound.span(), "give a buffer's name, or a list of them"))?;
    Ok(Port { name, buffers, variable, access })
}

pub(super) fn wire<'a>(scope: Scope, known: &Interfaces, variant: usize, line: &'a Line) -> Result<Wired<'a>> {
    let whole =
        |name: &Name, writes: bool| (name.clone(), None, Some(Access { reads: !writes, writes, replaces: writes }));
    let (mut interface, keys) = (None::<Rc<Interface>>, &line.keys);
    let ends: Vec<_> = match &line.deed {
        Deed::Clear(buffer) => vec![whole(buffer, true)],
        Deed::Copy([from, to]) => vec![whole(from, false), whole(to, true)],
        Deed::Run(Code::Wgsl(files, settable), _) => {
            let found = interface.insert(self::interface(scope, known, (files, settable), keys.entry.as_ref(), line)?);
            let end = |(variable, reads, writes): (Variable, bool, bool)| {
                let name = Spanned::new(line.at.clone(), variable.name.clone());
                (name, Some(variable), Some(Access { reads, writes, replaces: false }))
            };
            found.used.iter().cloned().map(end).collect()
        }
        Deed::Run(Code::Native(..), _) => {
            let pointers = keys.args.iter().flatten().filter(|argument| cast(argument.get_ref()).is_none());
            pointers
                .map(|it| (Spanned::new(it.span(), it.get_ref().trim().trim_start_matches('&').to_owned()), None, None))
                .collect()
        }
    };
    let ports = ends.into_iter().map(|(name, variable, access)| port(scope, line, name, variable, access));
    let wired = Wired { line, variant, ports: ports.collect::<Result<_>>()?, interface };

    let declared = || wired.interface.iter().flat_map(|interface| &interface.declared);
    let names: Vec<_> = match wired.interface {
        Some(_) => declared().map(|variable| &variable.name).collect(),
        None => wired.ports.iter().map(|port| port.name.get_ref()).collect(),
    };
    let named = keys.bind.entries().into_iter().chain(keys.set.entries()).map(|(name, _)| name);
    if let Some(name) = named.into_iter().find(|name| !names.contains(&name.get_ref())) {
        return Err(scope.mistake(name.span(), unknown("variable", name.get_ref(), names)));
    }
    let is_storage = |name: &str| declared().any(|it| it.name == name && matches!(it.usage, Usage::Storage { .. }));
    match keys.set.entries().into_iter().find(|(name, _)| is_storage(name.get_ref())) {
        Some((name, _)) => {
            Err(scope.mistake(name.span(), format!("`set` is for uniforms and immediates, and `{name}` is storage")))
        }
        None => Ok(wired),
    }
}
