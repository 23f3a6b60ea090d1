//! What all the functions of one source file share: its names, and the definitions that go before them.
//!
//! A shader's own names end in one underscore. No keyword, built-in or macro of a target does, and neither does a name
//! that the translator makes up, so no list of reserved words is needed.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;
use naga::{Scalar, ScalarKind, common::wgsl::TryToWgsl};

use super::text::{braces, call};
use crate::{
    dialect::Dialect,
    ir::{FunctionId, Name},
};

/// The names in one scope of C.
#[derive(Default)]
pub struct Names {
    /// Each name, with the number of variants of it that have been tried.
    taken: HashMap<String, u32>,
}

impl Names {
    fn has(&self, name: &str) -> bool {
        self.taken.contains_key(name)
    }

    /// A spelling that this scope does not have yet, and that `is_reserved` allows.
    fn fresh(&mut self, name: &Name, is_reserved: impl Fn(&str) -> bool) -> String {
        let (label, mark) = match name {
            Name::Source(label) => (label, "_"),
            Name::Generated(label) => (label, ""),
        };
        let ascii = label.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = ascii.trim_matches('_');
        let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { format!("v{stem}") };
        let first = format!("{stem}{mark}");
        let (mut spelling, mut tried) = (first.clone(), self.taken.get(&first).copied().unwrap_or(0));
        while self.has(&spelling) || is_reserved(&spelling) {
            tried += 1;
            spelling = format!("{first}{tried}{mark}");
        }
        self.taken.insert(spelling.clone(), 0);
        self.taken.insert(first, tried);
        spelling
    }
}

/// The spellings that a unit has given out.
#[derive(Default)]
pub struct Spellings {
    global: Names,
    /// Every name that some function or struct has used. A later global name avoids these, so that none hides it.
    local: HashSet<String>,
    by_key: HashMap<String, String>,
    pub functions: HashMap<FunctionId, String>,
    /// The spellings of each struct's members, by the struct's spelling.
    pub members: HashMap<String, Vec<String>>,
    defined: HashSet<String>,
}

/// A translation unit of C. Whatever spells a piece of it may add a definition, hence the cells.
pub struct Unit {
    pub dialect: &'static Dialect,
    pub spellings: RefCell<Spellings>,
    /// Each definition comes after those that it uses.
    pub definitions: RefCell<String>,
}

impl Unit {
    /// The spelling of something outside the functions, which is the same each time for the same key.
    pub fn global_name(&self, key: String, name: &Name) -> String {
        let Spellings { global, local, by_key, .. } = &mut *self.spellings.borrow_mut();
        by_key.entry(key).or_insert_with(|| global.fresh(name, |it| local.contains(it))).clone()
    }

    /// The spelling of a function, a kernel, a struct or a named table. It outlives the unit, so its address is a key.
    pub fn name_of<T>(&self, item: &T, name: &Name) -> String {
        self.global_name(format!("{item:p}"), name)
    }

    /// A new spelling among the names of a function or a struct.
    pub fn local_name(&self, scope: &mut Names, name: &Name) -> String {
        let Spellings { global, local, .. } = &mut *self.spellings.borrow_mut();
        let spelling = scope.fresh(name, |it| global.has(it));
        local.insert(spelling.clone());
        spelling
    }

    /// Puts a definition before the functions, unless one has that name already. Returns the name.
    pub fn define(&self, name: String, text: impl FnOnce(&str) -> String) -> String {
        if self.spellings.borrow_mut().defined.insert(name.clone()) {
            let text = text(&name);
            self.definitions.borrow_mut().push_str(&text);
        }
        name
    }

    /// Defines the function of the library whose head is `result name(parameters)`, and returns its name.
    pub fn function(&self, head: &str, body: impl FnOnce() -> String) -> String {
        let name = head.split([' ', '(']).nth(1).expect("a head has a result and a name");
        self.define(name.into(), |_| format!("\n{}\n", braces(&format!("{} {head}", self.dialect.function), &body())))
    }

    /// A call of the library's function `{name}_{scalar}`, whose result and parameters `a`, `b` and `c` have that type.
    pub fn call_on(&self, name: &str, scalar: Scalar, operands: &[&str], body: impl FnOnce() -> String) -> String {
        let ty = self.scalar(scalar);
        let parameters = ["a", "b", "c"][..operands.len()].iter().map(|name| format!("{ty} {name}")).join(", ");
        call(&self.function(&format!("{ty} {name}_{ty}({parameters})"), body), operands)
    }

    /// A scalar type, which has the same name as in WGSL.
    pub fn scalar(&self, scalar: Scalar) -> String {
        let Dialect { long, enable_f64, .. } = self.dialect;
        self.define(scalar.to_wgsl_for_diagnostics(), |name| match scalar {
            Scalar::F16 => "typedef unsigned short f16; // The bits of the number.\n".into(),
            Scalar::F32 => "typedef float f32;\n".into(),
            Scalar::F64 => format!("{enable_f64}typedef double f64;\n"),
            Scalar::BOOL => String::new(),
            Scalar { kind, width } => {
                let sign = if kind == ScalarKind::Uint { "unsigned " } else { "" };
                format!("typedef {sign}{} {name};\n", ["short", "int", long][usize::from(width / 4)])
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_in_ascii_stay_apart() {
        let mut names = Names::default();
        let spelt = ["int", "int_", "int_1", "é", "è2"].map(|name| names.fresh(&Name::Source(name.into()), |_| false));
        assert_eq!(spelt, ["int_", "int_1_", "int_1_1_", "v_", "v2_"]);
        assert_eq!(Names::default().fresh(&Name::Source("int".into()), |name| names.has(name)), "int_2_");
        assert_eq!([(); 2].map(|()| names.fresh(&Name::Generated("t".into()), |_| false)), ["t", "t1"]);
    }
}
