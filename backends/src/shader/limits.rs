//! How large and how deep a shader may be. naga, the translator and the drivers' compilers all
//! recurse, and naga's parser takes quadratic time in a function's length.

use std::{panic, thread};

use naga::{Module, Span, TypeInner};

use super::{Source, specialise::without_comments};
use crate::{Error, Result};

pub const MOST_SOURCE_BYTES: usize = 4 << 20;
/// Brackets of any kind, one inside another. naga's own limit, which has no place, is a little above.
const MOST_BRACKETS: usize = 90;
/// The operators in one expression, with each `else` of the chains around it.
const MOST_LINKS: usize = 2000;
const MOST_STATEMENTS: usize = 10_000;
/// Arrays and structs, one inside another.
const MOST_TYPE_DEPTH: u32 = 64;

/// It is only reserved. What the limits admit uses a small part of it, even in a debug build.
const STACK_BYTES: usize = 512 << 20;

/// The place where a limit is passed, and which.
pub(super) type Excess = (Span, String);

pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::Failed(format!("starting a thread to compile on: {error}")))?;
        thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

pub(super) fn admit_size(files: &[Source]) -> Result<()> {
    match files.last() {
        Some(file) if files.iter().map(|file| file.text.len()).sum::<usize>() > MOST_SOURCE_BYTES => {
            Err(Error::Invalid(format!("{}: the limit for a shader is {} MiB", file.path, MOST_SOURCE_BYTES >> 20)))
        }
        _ => Ok(()),
    }
}

/// One pass over the text, which need not be valid.
pub(super) fn admit_shape(source: &str) -> Result<(), Excess> {
    let code = without_comments(source);
    // For each open bracket, the links before it. `floor` is where the innermost one started.
    let (mut open, mut links, mut statements) = (Vec::<usize>::new(), 0, 0);
    for (at, &byte) in code.iter().enumerate() {
        let floor = open.last().copied().unwrap_or(0);
        match byte {
            b'(' | b'{' => open.push(links),
            b'[' => {
                links += 1;
                open.push(links);
            }
            b')' | b']' => links = open.pop().unwrap_or(0),
            b'}' => {
                let before = open.pop().unwrap_or(0);
                let chain_goes_on = code[at + 1..].trim_ascii_start().starts_with(b"else");
                links = if chain_goes_on { before + 1 } else { open.last().copied().unwrap_or(0) };
                statements *= usize::from(!open.is_empty());
            }
            b',' => links = floor,
            b';' => (links, statements) = (floor, statements + usize::from(!open.is_empty())),
            // A dot before a digit is part of a number. One before a name selects.
            b'.' if code.get(at + 1).is_some_and(u8::is_ascii_digit) => {}
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'!' | b'~' | b'.' => links += 1,
            _ => {}
        }
        let excess = match () {
            () if open.len() > MOST_BRACKETS => format!("brackets nest too deeply: the limit is {MOST_BRACKETS}"),
            () if links > MOST_LINKS => {
                format!("this expression or `else` chain is too long: the limit is {MOST_LINKS} operators and branches")
            }
            () if statements > MOST_STATEMENTS => {
                format!("this function is too long: the limit is {MOST_STATEMENTS} statements")
            }
            () => continue,
        };
        return Err((Span::new(at as u32, at as u32 + 1), excess));
    }
    Ok(())
}

pub(super) fn admit_types(module: &Module) -> Result<(), Excess> {
    let mut depths: Vec<u32> = Vec::new();
    for (handle, ty) in module.types.iter() {
        let depth = match &ty.inner {
            TypeInner::Array { base, .. } => depths[base.index()] + 1,
            TypeInner::Struct { members, .. } => members.iter().map(|it| depths[it.ty.index()]).max().unwrap_or(0) + 1,
            _ => 0,
        };
        if depth > MOST_TYPE_DEPTH {
            return Err((
                module.types.get_span(handle),
                format!("types nest too deeply: the limit is {MOST_TYPE_DEPTH}"),
            ));
        }
        depths.push(depth);
    }
    Ok(())
}
