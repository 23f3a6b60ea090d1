//! What all the functions of one source file share: its names, and the definitions that go before them.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    rc::Rc,
};

use naga::{Scalar, ScalarKind};

use super::{
    names::Names,
    text::{braces, call, join},
};
use crate::{dialect::Dialect, ir::Name};

/// What makes two uses of a name outside the functions the same.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    /// The address of an item of the module, which outlives the unit.
    Address(*const ()),
    /// The text of a constant that has no name of its own.
    Text(String),
}

/// A translation unit of C. Whatever spells a piece of it may add a definition, hence the cells.
pub struct Unit {
    pub dialect: &'static Dialect,
    global_names: RefCell<Names>,
    /// Every name that some function or struct has used. A later global name avoids these, so that none hides it.
    local_names: RefCell<HashSet<String>>,
    identities: RefCell<HashMap<Identity, String>>,
    /// The spellings of each struct's members, by the struct's spelling.
    pub members: RefCell<HashMap<String, Rc<[String]>>>,
    defined: RefCell<HashSet<String>>,
    /// Each definition comes after those that it uses.
    pub definitions: RefCell<String>,
}

impl Unit {
    pub fn new(dialect: &'static Dialect) -> Self {
        Self {
            dialect,
            global_names: RefCell::default(),
            local_names: RefCell::default(),
            identities: RefCell::default(),
            members: RefCell::default(),
            defined: RefCell::default(),
            definitions: RefCell::default(),
        }
    }

    /// The spelling of something outside the functions, which is the same each time for the same identity.
    pub fn global_name(&self, identity: Identity, name: &Name) -> String {
        let fresh = || self.global_names.borrow_mut().fresh(name, |it| self.local_names.borrow().contains(it));
        self.identities.borrow_mut().entry(identity).or_insert_with(fresh).clone()
    }

    /// The spelling of a function, a kernel, a struct or a named table.
    pub fn name_of<T>(&self, item: &T, name: &Name) -> String {
        self.global_name(Identity::Address(std::ptr::from_ref(item).cast()), name)
    }

    /// A new spelling among the names of a function or a struct.
    pub fn local_name(&self, scope: &mut Names, name: &Name) -> String {
        let spelling = scope.fresh(name, |it| self.global_names.borrow().has(it));
        self.local_names.borrow_mut().insert(spelling.clone());
        spelling
    }

    /// Puts a definition before the functions, unless one has that name already. Returns the name.
    pub fn define(&self, name: String, text: impl FnOnce(&str) -> String) -> String {
        if self.defined.borrow_mut().insert(name.clone()) {
            let text = text(&name);
            self.definitions.borrow_mut().push_str(&text);
        }
        name
    }

    /// Defines a function of the library, and returns its name.
    pub fn function(&self, result: &str, name: String, parameters: &str, body: impl FnOnce() -> String) -> String {
        self.define(name, |name| {
            format!("\n{}\n", braces(&format!("{} {result} {name}({parameters})", self.dialect.function), &body()))
        })
    }

    /// A call of the library's function `{name}_{scalar}`, whose result and parameters `a`, `b` and `c` have that type.
    pub fn call_on(&self, name: &str, scalar: Scalar, operands: &[&str], body: impl FnOnce() -> String) -> String {
        let ty = self.scalar(scalar);
        let parameters = join(["a", "b", "c"][..operands.len()].iter().map(|name| format!("{ty} {name}")), ", ");
        call(&self.function(&ty, format!("{name}_{ty}"), &parameters, body), operands)
    }

    /// A scalar type, which has the same name as in WGSL.
    pub fn scalar(&self, scalar: Scalar) -> String {
        let integer = match scalar.width {
            2 => "short",
            4 => "int",
            _ => self.dialect.long,
        };
        let (letter, sign, ty) = match (scalar.kind, scalar.width) {
            (ScalarKind::Bool, _) => return "bool".into(),
            (ScalarKind::Sint, _) => ('i', "", integer),
            (ScalarKind::Uint, _) => ('u', "unsigned ", integer),
            (_, 2) => ('f', "unsigned ", integer),
            (_, 4) => ('f', "", "float"),
            _ => ('f', "", "double"),
        };
        self.define(format!("{letter}{}", 8 * scalar.width), |name| match scalar {
            Scalar::F16 => format!("typedef {sign}{ty} {name}; // The bits of the number.\n"),
            Scalar::F64 => format!("{}typedef {ty} {name};\n", self.dialect.enable_f64),
            _ => format!("typedef {sign}{ty} {name};\n"),
        })
    }
}
