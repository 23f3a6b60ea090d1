//! How large and how deep a shader may be. naga, the translator and the drivers' compilers all
//! recurse, and naga's parser takes quadratic time in a function's length. `docs/translator.md` says what each counts.

use std::{panic, thread};

use naga::{Arena, Expression, Function, Handle, Module, Span, Type, TypeInner};

use super::specialise::{find_declaration, without_comments};
use crate::{Error, Result};

pub const MOST_SOURCE_BYTES: usize = 4 << 20;
const MOST_DECLARATIONS: usize = 5000;
/// Brackets of any kind, one inside another. naga's own limit, which has no place, is a little above.
const MOST_BRACKETS: usize = 90;
/// The operators in one expression, with each `else` of the chains around it.
const MOST_CHAINED: usize = 2000;
/// The statements in one function. A block counts as one.
const MOST_STATEMENTS: usize = 10_000;
/// The operators in one function. An index or a call counts as one.
const MOST_OPERATORS: usize = 50_000;
const MOST_TYPE_DEPTH: usize = 64;
/// The members of a struct, with theirs, and the parts of a constant, with theirs. A few lines can
/// double either again and again.
const MOST_PARTS: usize = 100_000;

/// The stack is only reserved. A shader within the limits uses a small part of it, even in a debug build.
const STACK_BYTES: usize = 512 << 20;

pub(super) type Excess = (Span, String);

/// Runs `work` on a thread whose stack holds any recursion over a shader within the limits.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::NoThread(error.to_string()))?;
        thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

fn check(count: usize, most: usize, problem: &str, unit: &str) -> Result<(), String> {
    if count > most { Err(format!("{problem}: the limit is {most}{unit}")) } else { Ok(()) }
}

#[derive(Default)]
struct Counts {
    /// For each open bracket, the length of the chain before it.
    open: Vec<usize>,
    /// The operators and `else` branches that nest around this place.
    chain: usize,
    declarations: usize,
    statements: usize,
    operators: usize,
    /// The length of a run of `array<array<`.
    arrays: usize,
}

impl Counts {
    /// The length of the chain at the start of the innermost bracket.
    fn floor(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    fn end_declaration(&mut self) {
        *self = Self { declarations: self.declarations + 1, ..Self::default() };
    }

    fn count(&mut self, before: &[u8], byte: u8, after: &[u8]) {
        // A dot before a digit is part of a number. One before a name selects.
        let is_operator =
            b"+-*/%&|^<>!~[".contains(&byte) || byte == b'.' && !after.first().is_some_and(u8::is_ascii_digit);
        self.chain += usize::from(is_operator);
        self.operators += usize::from(is_operator || byte == b'(');
        self.statements += usize::from(b";{".contains(&byte) && !self.open.is_empty());
        match byte {
            b'(' | b'[' | b'{' => self.open.push(self.chain),
            b')' | b']' => self.chain = self.open.pop().unwrap_or(0),
            b'}' if self.open.len() == 1 => self.end_declaration(),
            b';' if self.open.is_empty() => self.end_declaration(),
            b'}' => {
                let at_its_start = self.open.pop().unwrap_or(0);
                self.chain =
                    if after.trim_ascii_start().starts_with(b"else") { at_its_start + 1 } else { self.floor() };
            }
            b',' | b';' => self.chain = self.floor(),
            b'<' if before.trim_ascii_end().ends_with(b"array") => self.arrays += 1,
            b'>' => self.arrays = 0,
            _ => {}
        }
    }

    fn check(&self) -> Result<(), String> {
        check(self.open.len(), MOST_BRACKETS, "brackets nest too deeply", "")?;
        check(self.chain, MOST_CHAINED, "this expression or `else` chain is too long", " operators and branches")?;
        check(self.statements, MOST_STATEMENTS, "this function is too long", " statements")?;
        check(self.operators, MOST_OPERATORS, "this function is too long", " operators and calls")?;
        check(self.declarations, MOST_DECLARATIONS, "the shader has too many declarations", "")?;
        check(self.arrays, MOST_TYPE_DEPTH, "types nest too deeply", "")
    }
}

/// Checks the limits on the text before naga sees it. The text need not be valid.
pub(super) fn admit_shape(source: &str) -> Result<(), Excess> {
    let (code, mut counts) = (without_comments(source), Counts::default());
    for (at, &byte) in code.iter().enumerate().filter(|(_, byte)| byte.is_ascii_punctuation()) {
        counts.count(&code[..at], byte, &code[at + 1..]);
        counts.check().map_err(|message| (Span::new(at as u32, at as u32 + 1), message))?;
    }
    Ok(())
}

fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    module.functions.iter().map(|(_, function)| function).chain(module.entry_points.iter().map(|point| &point.function))
}

pub(super) fn variable_types(module: &Module) -> impl Iterator<Item = (Handle<Type>, Span)> {
    let locals = functions(module).map(|function| &function.local_variables);
    let locals = locals.flat_map(|arena| arena.iter().map(|(handle, it)| (it.ty, arena.get_span(handle))));
    module.global_variables.iter().map(|(handle, it)| (it.ty, module.global_variables.get_span(handle))).chain(locals)
}

/// naga keeps no place for an array's type, so this is that of the first thing that has it.
fn place_of(module: &Module, source: &str, ty: Handle<Type>) -> Span {
    let alias = module.types[ty].name.as_ref().and_then(|name| find_declaration(source, "alias", name));
    let variables = variable_types(module).filter(|&(its, _)| its >= ty).map(|(_, span)| span);
    [module.types.get_span(ty)].into_iter().chain(alias).chain(variables).find(Span::is_defined).unwrap_or_default()
}

pub(super) fn admit_types(module: &Module, source: &str) -> Result<(), Excess> {
    let (mut depths, mut parts) = (Vec::<usize>::new(), Vec::<usize>::new());
    for (handle, ty) in module.types.iter() {
        let inside = match &ty.inner {
            TypeInner::Array { base, .. } => vec![base.index()],
            TypeInner::Struct { members, .. } => members.iter().map(|member| member.ty.index()).collect(),
            _ => Vec::new(),
        };
        depths.push(inside.iter().map(|&at| depths[at] + 1).max().unwrap_or(0));
        parts.push(inside.iter().map(|&at| parts[at]).fold(inside.len(), usize::saturating_add));
        let placed = |message| (place_of(module, source, handle), message);
        check(depths[handle.index()], MOST_TYPE_DEPTH, "types nest too deeply", "").map_err(placed)?;
        check(parts[handle.index()], MOST_PARTS, "this type has too many members, with theirs", "").map_err(placed)?;
    }
    Ok(())
}

/// Counts the parts of each composed expression. `global` has the counts for the module's own expressions.
fn count_parts(module: &Module, arena: &Arena<Expression>, global: Option<&[usize]>) -> Result<Vec<usize>, Excess> {
    let mut parts = Vec::<usize>::new();
    for (handle, expression) in arena.iter() {
        let count = match *expression {
            Expression::Compose { ref components, .. } => {
                components.iter().map(|part| parts[part.index()]).fold(components.len(), usize::saturating_add)
            }
            Expression::Constant(it) => global.unwrap_or(&parts)[module.constants[it].init.index()],
            _ => 0,
        };
        let placed = |message| (arena.get_span(handle), message);
        check(count, MOST_PARTS, "this value has too many parts, with theirs", "").map_err(placed)?;
        parts.push(count);
    }
    Ok(parts)
}

pub(super) fn admit_values(module: &Module) -> Result<(), Excess> {
    let global = count_parts(module, &module.global_expressions, None)?;
    functions(module).try_for_each(|function| count_parts(module, &function.expressions, Some(&global)).map(drop))
}
