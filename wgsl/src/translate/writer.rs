//! The state of writing one function: its text so far, and how each of its expressions is spelt.

use std::collections::{HashMap, HashSet};

use naga::{Expression, Function, Handle, Scalar, TypeInner, proc::TypeResolution, valid::FunctionInfo};

use super::{
    flow::Target,
    looped::{Exit, Phases},
    names::Names,
    types::{lanes_in, lanes_of},
    unit::Unit,
};

/// Each text is safe to use as an operand.
#[derive(Clone)]
pub(super) enum Spelling {
    /// For an expression of pointer type, this is the place that it points to.
    Whole(String),
    /// Of a scalar, a vector or a matrix.
    Lanes(Vec<String>),
}

impl Spelling {
    pub fn value(self, unit: &Unit, ty: &TypeResolution) -> String {
        match self {
            Self::Whole(text) => text,
            Self::Lanes(lanes) => unit.of_lanes(ty, lanes),
        }
    }
}

pub(super) struct Writer<'a> {
    pub unit: &'a Unit<'a>,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    /// A kernel declares the module's variables. Other functions get pointers to them.
    pub is_kernel: bool,
    pub names: Names<'a>,
    pub text: String,
    pub depth: usize,
    pub spelt: HashMap<Handle<Expression>, Spelling>,
    /// Expressions that are spelt by a name or by literals, and so are free to repeat.
    pub settled: HashSet<Handle<Expression>>,
    pub prompt_loads: HashSet<Handle<Expression>>,
    /// Values that a `continue` may have skipped.
    pub bypassed: HashSet<Handle<Expression>>,
    /// The loops and switches around what is being written.
    pub targets: Vec<Target>,
    /// Whether every invocation of the workgroup comes here, and only those that are `active` may act.
    pub is_lockstep: bool,
    /// Whether a subgroup has to be told to wait for its invocations after a branch.
    pub rejoins: bool,
    /// A looped kernel so far, but for the phase that is being written, which is `text`.
    pub phases: Phases,
    /// `None` where a function is one in C too.
    pub exit: Option<Exit>,
    serial: u32,
}

/// Drops the parentheses around a whole expression.
pub(super) fn bare(text: &str) -> &str {
    let Some(inside) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text };
    let mut depths = inside.bytes().scan(0_i32, |depth, byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    if depths.all(|depth| depth >= 0) { inside } else { text }
}

impl<'a> Writer<'a> {
    pub fn new(unit: &'a Unit<'a>, function: &'a Function, info: &'a FunctionInfo, is_kernel: bool) -> Self {
        Self {
            unit,
            function,
            info,
            is_kernel,
            names: Names::within(&unit.names),
            text: String::new(),
            depth: 1,
            spelt: HashMap::new(),
            settled: HashSet::new(),
            prompt_loads: HashSet::new(),
            bypassed: HashSet::new(),
            targets: Vec::new(),
            is_lockstep: false,
            rejoins: false,
            phases: Phases::default(),
            exit: None,
            serial: 0,
        }
    }

    pub fn line(&mut self, text: &str) {
        for line in text.lines() {
            self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
        }
    }

    /// A statement that has an effect.
    pub fn act(&mut self, text: &str) {
        self.line(&format!("{}{text}", if self.is_lockstep { "if (active) " } else { "" }));
    }

    pub fn indented(&mut self, inside: impl FnOnce(&mut Self)) {
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    pub fn nested(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.indented(inside);
        self.line("}");
    }

    /// A number that no other name of the writer's has in this function.
    pub fn serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn declare(&mut self, ty: &TypeResolution, name: &str, value: &str) {
        let value = bare(value);
        if self.can_split() {
            self.keep(name, ty);
        }
        if self.is_lockstep {
            // An invocation that is not active may hold an index that is out of range, or a divisor of 0.
            self.line(&self.unit.blank(ty, name));
            self.act(&format!("{name} = {value};"));
        } else {
            self.line(&format!("const {} {name} = {value};", self.unit.type_name(ty)));
        }
    }

    /// Holds a part of a formula.
    pub fn temporary(&mut self, scalar: Scalar, value: &str) -> String {
        let name = format!("t{}", self.serial());
        self.declare(&TypeResolution::Value(TypeInner::Scalar(scalar)), &name, value);
        name
    }

    /// A name for an expression that is about to be declared. It is spelt so from now on.
    pub fn christen(&mut self, handle: Handle<Expression>) -> String {
        let name = match self.function.named_expressions.get(&handle) {
            Some(label) => self.names.fresh(Some(label)),
            None => format!("t{}", self.serial()),
        };
        self.spelt.insert(handle, Spelling::Whole(name.clone()));
        self.settled.insert(handle);
        name
    }

    pub fn hold(&mut self, handle: Handle<Expression>, spelling: Spelling) {
        let (name, ty) = (self.christen(handle), &self.info[handle].ty);
        self.declare(ty, &name, &spelling.value(self.unit, ty));
    }

    /// Makes an operand free to repeat.
    pub fn settle(&mut self, handle: Handle<Expression>) {
        if !self.settled.contains(&handle) && self.spelt.contains_key(&handle) {
            self.hold(handle, self.spelling(handle));
        }
    }

    pub fn inner(&self, handle: Handle<Expression>) -> &'a TypeInner {
        self.info[handle].ty.inner_with(&self.unit.module.types)
    }

    pub fn is_pointer(&self, handle: Handle<Expression>) -> bool {
        self.inner(handle).pointer_space().is_some()
    }

    /// The type of an operand's lanes, and their number.
    pub fn shape(&self, handle: Handle<Expression>) -> (Scalar, usize) {
        lanes_of(self.inner(handle)).unwrap_or_else(|| {
            self.unit.refuse("arithmetic on this type");
            (Scalar::U32, 1)
        })
    }

    pub fn scalar(&self, handle: Handle<Expression>) -> Scalar {
        self.shape(handle).0
    }

    /// What is not spelt yet needs no statement to evaluate it.
    pub fn spelling(&self, handle: Handle<Expression>) -> Spelling {
        if self.bypassed.contains(&handle) {
            self.unit.refuse("the use of a value that a `continue` skips");
        }
        let unspelt = || match self.function.expressions[handle] {
            Expression::GlobalVariable(variable) => Some(Spelling::Whole(self.variable(variable))),
            _ => self.unit.constant(&self.function.expressions, handle),
        };
        let refused = || Spelling::Whole(self.unit.refuse("this expression"));
        self.spelt.get(&handle).cloned().or_else(unspelt).unwrap_or_else(refused)
    }

    /// A value, or the place that a pointer points to.
    pub fn value(&self, handle: Handle<Expression>) -> String {
        self.spelling(handle).value(self.unit, &self.info[handle].ty)
    }

    pub fn lanes(&self, handle: Handle<Expression>) -> Vec<String> {
        match self.spelling(handle) {
            Spelling::Whole(whole) => lanes_in(self.inner(handle), &whole),
            Spelling::Lanes(lanes) => lanes,
        }
    }

    /// Lanes that are free to repeat.
    pub fn settled_lanes(&mut self, handle: Handle<Expression>) -> Vec<String> {
        self.settle(handle);
        self.lanes(handle)
    }
}
