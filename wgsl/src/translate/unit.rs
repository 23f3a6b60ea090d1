//! What all the functions of a translation share: names, and the definitions that go before them.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{HashMap, HashSet},
};

use naga::{AddressSpace, GlobalVariable, Handle, Module, Span, Type, TypeInner, proc::Layouter};

use super::{Dialect, lockstep, names::Names, rejoin};
use crate::{Checks, Layout, Program, Usage};

/// The uniforms and immediates that are passed by value. OpenCL promises 1,024 bytes for all of a
/// kernel's arguments.
const BYTES_BY_VALUE: u64 = 512;
/// PoCL aligns an argument to no more, and then crashes on a wider load.
const ALIGNMENT_BY_VALUE: u32 = 16;

pub(super) struct Unit<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub dialect: &'static Dialect,
    pub checks: Checks,
    pub layouter: Layouter,
    pub names: Names<'a>,
    /// This and the next three are indexed as their arenas are.
    pub globals: Vec<String>,
    pub constants: Vec<String>,
    pub functions: Vec<String>,
    pub entries: Vec<String>,
    /// Each struct's name, and its members'.
    pub structs: HashMap<Handle<Type>, (String, Vec<String>)>,
    /// The uniforms and immediates that a kernel takes by value.
    pub by_value: HashSet<Handle<GlobalVariable>>,
    /// For each function, whether invocations meet in it. `None` if that makes no odds.
    pub meeting: Option<Vec<bool>>,
    /// For each function, whether it branches.
    pub parting: Vec<bool>,
    /// The constant arrays and structs that have no name of their own, by their type and text.
    pub tables: RefCell<HashMap<(Handle<Type>, String), String>>,
    defined: RefCell<HashSet<String>>,
    /// Each after those that it uses.
    pub definitions: RefCell<String>,
    /// What is being written.
    pub here: Cell<Span>,
    /// The first thing that had no translation.
    pub refusal: OnceCell<(Span, &'static str)>,
}

/// A compiler copies an argument to slow memory if it is indexed by a variable.
fn has_array(layout: &Layout) -> bool {
    match layout {
        Layout::Array { len, .. } => len.is_none_or(|len| len > 4),
        Layout::Struct { members, .. } => members.iter().any(|member| has_array(&member.layout)),
        Layout::Scalar(_) | Layout::Vector(..) => false,
    }
}

fn by_value(program: &Program, layouter: &Layouter, in_memory: &[&str]) -> HashSet<Handle<GlobalVariable>> {
    let (mut chosen, mut room) = (HashSet::new(), BYTES_BY_VALUE);
    for resource in program.kernels().flat_map(|kernel| kernel.resources()) {
        let (variable, bytes) = (resource.variable, resource.variable.layout.least_bytes());
        let is_value =
            matches!(variable.usage, Usage::Uniform | Usage::Immediate) && !in_memory.contains(&&*variable.name);
        let alignment = layouter[program.module.global_variables[resource.handle].ty].alignment * 1;
        let fits = bytes <= room && alignment <= ALIGNMENT_BY_VALUE && !has_array(&variable.layout);
        if is_value && fits && chosen.insert(resource.handle) {
            room -= bytes;
        }
    }
    chosen
}

impl<'a> Unit<'a> {
    pub fn new(program: &'a Program, dialect: &'static Dialect, checks: Checks, in_memory: &[&str]) -> Self {
        let (module, mut names, mut layouter) = (&program.module, Names::default(), Layouter::default());
        let entries = module.entry_points.iter().map(|point| names.fresh(Some(&point.name))).collect();
        let structs = module.types.iter().filter_map(|(handle, ty)| {
            let TypeInner::Struct { members, .. } = &ty.inner else { return None };
            let name = names.fresh(ty.name.as_deref());
            // In C++ a member would hide a type of its name. A struct comes after those that it holds.
            let mut inside = Names::within(&names);
            Some((handle, (name, members.iter().map(|it| inside.fresh(it.name.as_deref())).collect())))
        });
        let structs = structs.collect();
        let mut name = |label: &Option<String>| names.fresh(label.as_deref());
        let refusal = OnceCell::new();
        if layouter.update(module.to_ctx()).is_err() {
            refusal.get_or_init(|| (Span::UNDEFINED, "a type that has no layout"));
        }
        Self {
            program,
            module,
            dialect,
            checks,
            by_value: by_value(program, &layouter, in_memory),
            layouter,
            globals: module.global_variables.iter().map(|(_, item)| name(&item.name)).collect(),
            constants: module.constants.iter().map(|(_, item)| name(&item.name)).collect(),
            functions: module.functions.iter().map(|(_, item)| name(&item.name)).collect(),
            entries,
            structs,
            names,
            meeting: lockstep::functions(module, dialect),
            parting: rejoin::functions(module),
            tables: RefCell::default(),
            defined: RefCell::default(),
            definitions: RefCell::default(),
            here: Cell::default(),
            refusal,
        }
    }

    /// Notes that there is no translation, and gives text to go on with.
    pub fn refuse(&self, what: &'static str) -> String {
        self.refusal.get_or_init(|| (self.here.get(), what));
        String::new()
    }

    pub fn locate(&self, span: Span) {
        if span.is_defined() {
            self.here.set(span);
        }
    }

    /// Puts a definition before the functions, unless one has that name already. Returns the name.
    pub fn define(&self, name: String, text: impl FnOnce(&str) -> String) -> String {
        if self.defined.borrow_mut().insert(name.clone()) {
            let text = text(&name);
            self.definitions.borrow_mut().push_str(&text);
        }
        name
    }

    /// Defines a function of the writer's own, and returns its name. `body` may have several lines.
    pub fn helper(&self, result: &str, name: String, parameters: &str, body: impl FnOnce() -> String) -> String {
        self.define(name, |name| {
            let body = body().replace('\n', "\n    ");
            format!("\n{} {result} {name}({parameters}) {{\n    {body}\n}}\n", self.dialect.function)
        })
    }

    /// The element type of a variable that is a runtime-sized array and nothing more.
    pub fn bare_array(&self, variable: Handle<GlobalVariable>) -> Option<Handle<Type>> {
        match self.module.types[self.module.global_variables[variable].ty].inner {
            TypeInner::Array { base, size: naga::ArraySize::Dynamic, .. } => Some(base),
            _ => None,
        }
    }

    /// The name of the parameter that holds the length of a variable's runtime-sized array, if it has one.
    pub fn length_parameter(&self, variable: Handle<GlobalVariable>) -> Option<String> {
        let ty = &self.module.types[self.module.global_variables[variable].ty].inner;
        ty.is_dynamically_sized(&self.module.types).then(|| format!("{}length", self.globals[variable.index()]))
    }

    /// Whether a kernel has only a pointer to the variable.
    pub fn is_in_memory(&self, variable: Handle<GlobalVariable>) -> bool {
        let space = self.module.global_variables[variable].space;
        !matches!(space, AddressSpace::Private | AddressSpace::WorkGroup) && !self.by_value.contains(&variable)
    }

    /// What precedes the pointee's type in a pointer into this variable. `None` is a local variable.
    pub fn qualifiers(&self, variable: Option<Handle<GlobalVariable>>) -> String {
        let Some(variable) = variable else { return String::new() };
        let memory = if self.is_in_memory(variable) { self.dialect.storage_pointer } else { "" };
        match self.module.global_variables[variable].space {
            AddressSpace::Private => String::new(),
            AddressSpace::WorkGroup => self.dialect.workgroup_pointer.to_owned(),
            AddressSpace::Storage { access } if access.contains(naga::StorageAccess::STORE) => memory.to_owned(),
            _ => format!("{memory}const "),
        }
    }
}
