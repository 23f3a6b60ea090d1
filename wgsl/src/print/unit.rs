//! What all the functions of one source file share: its names, and the definitions that go before them.
//!
//! A shader's own names end in one underscore. No keyword, built-in or macro of a target does, and neither does a name
//! that the translator makes up, so no list of reserved words is needed. No two things in a file share a name, so none
//! can hide another.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;
use naga::{Scalar, ScalarKind, common::wgsl::TryToWgsl};

use super::text::{braces, call};
use crate::{
    dialect::Dialect,
    ir::{Declaration, FunctionId, Name},
};

/// `taken` has each name that is taken, with the number of variants of it that have been tried.
fn fresh(taken: &mut HashMap<String, u32>, name: &Name) -> String {
    let (label, mark) = match name {
        Name::Source(label) => (label, "_"),
        Name::Generated(label) => (label, ""),
    };
    let ascii = label.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let stem = ascii.trim_matches('_');
    let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { format!("v{stem}") };
    let first = format!("{stem}{mark}");
    let (mut spelling, mut tried) = (first.clone(), taken.get(&first).copied().unwrap_or(0));
    while taken.contains_key(&spelling) {
        tried += 1;
        spelling = format!("{first}{tried}{mark}");
    }
    taken.extend([(spelling.clone(), 0), (first, tried)]);
    spelling
}

/// What a unit gathers. Whatever spells a piece of it may add to this.
#[derive(Default)]
pub struct Gathered {
    names: HashMap<String, u32>,
    spellings: HashMap<String, String>,
    defined: HashSet<String>,
    /// Each definition comes after those that it uses.
    pub definitions: String,
}

/// A translation unit of C.
pub struct Unit {
    pub dialect: &'static Dialect,
    pub functions: HashMap<FunctionId, String>,
    pub gathered: RefCell<Gathered>,
}

impl Unit {
    /// A spelling that is the same each time for the same key.
    pub fn name(&self, key: String, name: &Name) -> String {
        let Gathered { names, spellings, .. } = &mut *self.gathered.borrow_mut();
        spellings.entry(key).or_insert_with(|| fresh(names, name)).clone()
    }

    /// The spelling of a part of the IR. That outlives the unit, so its address is a key.
    pub fn name_of<T>(&self, item: &T, name: &Name) -> String {
        self.name(format!("{item:p}"), name)
    }

    pub fn variable(&self, variable: &Declaration) -> String {
        self.name_of(variable, &variable.name)
    }

    pub fn label(&self, stem: &str) -> String {
        fresh(&mut self.gathered.borrow_mut().names, &Name::Generated(stem.into()))
    }

    /// Puts a definition before the functions, unless one has that name already. Returns the name.
    pub fn define(&self, name: String, text: impl FnOnce(&str) -> String) -> String {
        if self.gathered.borrow_mut().defined.insert(name.clone()) {
            let text = text(&name);
            self.gathered.borrow_mut().definitions += &text;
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
        let mut names = HashMap::new();
        let spelt =
            ["int", "int_", "int_1", "é", "è2", "int"].map(|name| fresh(&mut names, &Name::Source(name.into())));
        assert_eq!(spelt, ["int_", "int_1_", "int_1_1_", "v_", "v2_", "int_2_"]);
        assert_eq!([(); 2].map(|()| fresh(&mut names, &Name::Generated("t".into()))), ["t", "t1"]);
    }
}
