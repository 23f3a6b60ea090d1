//! A variant's steps in one case, with every repeat unrolled and every expression worked out.

use std::rc::Rc;

use crossflop_backends::{
    Argument, Binding, Checks, Dispatch, Error, Language, Launch, Layout, Result, Source, Span, Step, Usage, Variable,
};

use super::{
    Buffer,
    schema::{self, Given, Name, Table},
    scope::{Purpose, Scope},
    script::{Code, Deed},
    value::{self, Gaps},
    wiring::{Interface, Port, Wired, cast},
};
use crate::benchmark::unknown;

/// What a variable or a parameter is given. A buffer is known by its place in the case's list.
pub(super) enum Operand {
    Buffer(usize),
    Value(Vec<u8>),
    AddressOf(Vec<u8>),
}

/// A step whose buffers are on no device yet.
pub(super) enum Action {
    Clear(usize),
    Copy([usize; 2]),
    Dispatch {
        interface: Rc<Interface>,
        grid: [u64; 3],
        bindings: Vec<(String, Operand)>,
    },
    Launch {
        source: Source,
        language: Language,
        entry: String,
        extents: [[u64; 3]; 2],
        shared_bytes: u64,
        arguments: Vec<Operand>,
    },
}

fn narrow(counts: [u64; 3], what: &str) -> Result<[u32; 3]> {
    let is_too_many = counts.iter().any(|&count| count > u32::MAX.into());
    let refusal = || Error::Unsupported(format!("needs {counts:?} {what}; the limit of every API is below 2^32"));
    if is_too_many { Err(refusal()) } else { Ok(counts.map(|count| count as u32)) }
}

impl Action {
    pub fn step(&self, spans: &[Span], checks: Checks) -> Result<Step> {
        Ok(match *self {
            Self::Clear(buffer) => Step::Zero(spans[buffer]),
            Self::Copy([from, to]) => Step::Copy { from: spans[from], to: spans[to] },
            Self::Dispatch { ref interface, grid, ref bindings } => {
                let binding = |operand: &Operand| match operand {
                    &Operand::Buffer(buffer) => Binding::Storage(spans[buffer]),
                    Operand::Value(bytes) | Operand::AddressOf(bytes) => Binding::Uniform(bytes.clone()),
                };
                Step::Dispatch(Dispatch {
                    shader: interface.shader.clone(),
                    entry: interface.entry.clone(),
                    workgroups: narrow(grid, "workgroups")?,
                    bindings: bindings.iter().map(|(name, operand)| (name.clone(), binding(operand))).collect(),
                    checks,
                    loop_iterations: None,
                })
            }
            Self::Launch { ref source, language, ref entry, extents: [grid, block], shared_bytes, ref arguments } => {
                let argument = |operand: &Operand| match operand {
                    &Operand::Buffer(buffer) => Argument::Pointer(spans[buffer]),
                    Operand::Value(bytes) => Argument::Value(bytes.clone()),
                    Operand::AddressOf(bytes) => Argument::Constant(bytes.clone()),
                };
                Step::Launch(Launch {
                    source: source.clone(),
                    language,
                    entry: entry.clone(),
                    grid: narrow(grid, "workgroups")?,
                    block: narrow(block, "invocations")?,
                    shared_bytes: shared_bytes.try_into().unwrap_or(u32::MAX),
                    arguments: arguments.iter().map(argument).collect(),
                    is_user_code: true,
                })
            }
        })
    }
}

/// Makes the action of one step at one index.
pub(super) struct Unroller<'a> {
    pub scope: Scope<'a>,
    pub step: &'a Wired<'a>,
    pub buffers: &'a [Buffer],
    pub keys: &'a Table<schema::Buffer>,
}

impl Unroller<'_> {
    fn name_of<'p>(&self, port: &'p Port) -> &'p Name {
        port.buffer(self.scope.index.unwrap_or(0))
    }

    fn find(&self, port: &Port) -> Result<usize> {
        let name = self.name_of(port);
        let lack = || {
            self.scope.mistake(name.span(), unknown("buffer", name.get_ref(), self.buffers.iter().map(|it| &it.name)))
        };
        self.buffers.iter().position(|buffer| buffer.name == *name.get_ref()).ok_or_else(lack)
    }

    /// The step's `set`, laid over the buffer's `value`.
    fn value(&self, port: &Port, layout: &Layout) -> Result<Vec<u8>> {
        let name = self.name_of(port);
        let keys = self.keys.get(name.get_ref());
        let (value, at) =
            match (keys.and_then(|keys| keys.value.as_ref()), self.step.line.keys.set.get(port.name.get_ref())) {
                (Some(under), Some(over)) => (value::merged(under.get_ref(), over.get_ref()), over.span()),
                (Some(only), None) | (None, Some(only)) => (only.get_ref().clone(), only.span()),
                (None, None) => {
                    return Err(self.scope.mistake(name.span(), format!("`{name}` needs a `value` under [buffers]")));
                }
            };
        value::encode(self.scope, name.get_ref(), layout, &value, Gaps::Refused)
            .map_err(|why| self.scope.mistake(at, why))
    }

    fn binding(&self, port: &Port, variable: &Variable) -> Result<Operand> {
        let name = self.name_of(port);
        let is_set = self.step.line.keys.set.get(&variable.name).is_some();
        if is_set || variable.usage == Usage::Immediate || self.buffers[self.find(port)?].is_value {
            return self.value(port, &variable.layout).map(Operand::Value);
        }
        let (at, least) = (self.find(port)?, variable.layout.least_bytes());
        let is_writable = |it: &Variable| it.usage == Usage::Storage { writable: true };
        let mut others = self.step.ports.iter().filter(|other| other.name != port.name && self.name_of(other) == name);
        let why = match (self.buffers[at].shape.bytes, others.next().filter(|_| is_writable(variable))) {
            (_, Some(other)) => format!(
                "`{name}` is bound to both `{}` and `{}`, which WGSL forbids if one is writable",
                port.name, other.name
            ),
            (bytes, _) if bytes < least => format!("`{name}` has {bytes} bytes, and `{}` needs {least}", port.name),
            _ => return Ok(Operand::Buffer(at)),
        };
        Err(self.scope.mistake(name.span(), why))
    }

    fn arguments(&self) -> Result<Vec<Operand>> {
        let mut ports = self.step.ports.iter();
        let argument = |given: &Name| {
            let at_fault = |why| self.scope.mistake(given.span(), why);
            let (scalar, expression) = match cast(given.get_ref()).ok_or_else(|| ports.next()) {
                Ok((Some(scalar), expression)) => (scalar, expression),
                Ok((None, _)) | Err(None) => {
                    return Err(at_fault("a number is written with its type, as in \"u32(n)\" or \"f32(0.5)\"".into()));
                }
                Err(Some(port)) => {
                    let at = self.find(port)?;
                    let value = || self.value(port, &self.buffers[at].shape.layout);
                    return match self.buffers[at].is_value {
                        false if self.step.line.keys.set.get(port.name.get_ref()).is_some() => Err(at_fault(format!(
                            "`set` is for uniforms and immediates, and `{}` is storage",
                            port.name
                        ))),
                        false => Ok(Operand::Buffer(at)),
                        true if given.get_ref().contains('&') => value().map(Operand::AddressOf),
                        true => value().map(Operand::Value),
                    };
                }
            };
            let bits = self.scope.number(&expression.into(), scalar).map_err(at_fault)?.bits(scalar);
            Ok(Operand::Value(bits.to_le_bytes()[..scalar.bytes() as usize].to_vec()))
        };
        self.step.line.keys.args.iter().flatten().map(argument).collect()
    }

    /// `#line` keeps the compiler's messages pointing into the file.
    fn with_macros(&self, source: &Source, defines: &[Name]) -> Result<Source> {
        let scope = self.scope.to(Purpose::Tuning);
        let define = |axis: &Name| {
            let value = scope.axis(axis.get_ref()).map_err(|why| scope.mistake(axis.span(), why))?;
            Ok(format!("#define {axis} {}\n", value.plain()))
        };
        let macros = defines.iter().map(define).collect::<Result<String>>()?;
        Ok(if macros.is_empty() {
            source.clone()
        } else {
            Source::new(&source.path, format!("{macros}#line 1\n{}", source.text))
        })
    }

    fn run(&self, code: &Code, grid: &Given) -> Result<Option<Action>> {
        let (grid, keys, tuning) = (self.scope.extent(grid, 0)?, &self.step.line.keys, self.scope.to(Purpose::Tuning));
        let action = match (code, &self.step.interface, keys.entry.as_ref().zip(keys.workgroup_size.as_ref())) {
            (&Code::Native(ref source, language, ref defines), _, Some((entry, block))) => Some(Action::Launch {
                source: self.with_macros(source, defines)?,
                language,
                entry: tuning.fill_in(entry.get_ref(), entry.span())?,
                extents: [grid, tuning.extent(block, 1)?],
                shared_bytes: keys.shared_bytes.as_ref().map_or(Ok(0), |bytes| self.scope.count(bytes, 0))?,
                arguments: self.arguments()?,
            }),
            (_, interface, _) => {
                let bound = self.step.ports.iter().filter_map(|port| Some((port, port.variable.as_ref()?)));
                let bindings =
                    bound.map(|(port, it)| Ok((it.name.clone(), self.binding(port, it)?))).collect::<Result<_>>()?;
                interface.clone().map(|interface| Action::Dispatch { interface, grid, bindings })
            }
        };
        Ok(action.filter(|_| !grid.contains(&0)))
    }

    /// `None` for an empty grid, which does nothing in WGSL, and is an error in CUDA.
    pub fn action(&self) -> Result<Option<Action>> {
        let end = |at: usize| self.find(&self.step.ports[at]);
        match &self.step.line.deed {
            Deed::Clear(_) => Ok(Some(Action::Clear(end(0)?))),
            Deed::Copy([name, _]) => {
                let ends @ [from, to] = [end(0)?, end(1)?];
                let why = match ends.map(|end| self.buffers[end].shape.bytes) {
                    _ if from == to => "it copies a buffer into itself".into(),
                    [from, to] if from != to => format!("it copies {from} bytes into a buffer of {to}"),
                    _ => return Ok(Some(Action::Copy(ends))),
                };
                Err(self.scope.mistake(name.span(), why))
            }
            Deed::Run(code, grid) => self.run(code, grid),
        }
    }
}
