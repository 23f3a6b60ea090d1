//! Loads and stores. Most are plain C. The others go part by part: a store to a buffer must leave
//! its padding alone, and C++ cannot copy a volatile struct.

use naga::{AddressSpace, Expression, GlobalVariable, Handle, TypeInner, proc::TypeResolution};

use super::{
    types::{lanes_in, unwrapped},
    unit::Unit,
    writer::{Writer, bare},
};

impl Unit<'_> {
    fn has_padding(&self, ty: &TypeInner) -> bool {
        match *ty {
            TypeInner::Matrix { rows, .. } => rows == naga::VectorSize::Tri,
            TypeInner::Array { base, .. } => {
                let element = &self.module.types[base].inner;
                !unwrapped(element).is_empty() || self.has_padding(element)
            }
            TypeInner::Struct { ref members, span } => {
                self.padding(members, span).iter().any(|&bytes| bytes > 0)
                    || members.iter().any(|member| self.has_padding(&self.module.types[member.ty].inner))
            }
            _ => false,
        }
    }

    /// Statements that assign each scalar in `from` to its twin in `to`.
    fn copy(&self, ty: &TypeResolution, to: &str, from: &str, depth: usize) -> String {
        let part = |ty, path: String| {
            self.copy(&TypeResolution::Handle(ty), &format!("{to}{path}"), &format!("{from}{path}"), depth + 1)
        };
        match (ty.inner_with(&self.module.types), ty.handle()) {
            (&TypeInner::Array { base, size, .. }, _) => {
                let (i, length) = (format!("i{depth}"), self.length(size).unwrap_or(0));
                let element = part(base, format!(".at[{i}]{}", unwrapped(&self.module.types[base].inner)));
                format!("for (u32 {i} = 0; {i} < {length}u; {i}++) {{\n    {}\n}}", element.replace('\n', "\n    "))
            }
            (TypeInner::Struct { members, .. }, Some(handle)) => {
                let named = members.iter().zip(&self.structs[&handle].1);
                named.map(|(member, name)| part(member.ty, format!(".{name}"))).collect::<Vec<_>>().join("\n")
            }
            (inner, _) => {
                let pairs = lanes_in(inner, to).into_iter().zip(lanes_in(inner, from));
                pairs.map(|(to, from)| format!("{to} = {from};")).collect::<Vec<_>>().join(" ")
            }
        }
    }

    /// `@coherent` and `@volatile` both ask that no access be cached or dropped.
    pub fn is_volatile(&self, variable: Handle<GlobalVariable>) -> bool {
        !self.module.global_variables[variable].memory_decorations.is_empty()
    }
}

impl Writer<'_> {
    /// What precedes the type in a pointer for accesses that cannot be plain C.
    fn special(&self, pointer: Handle<Expression>, is_store: bool) -> Option<String> {
        let (unit, root, ty) = (self.unit, self.root(pointer)?, self.pointee(pointer));
        let inner = ty.inner_with(&unit.module.types);
        let is_storage = matches!(unit.module.global_variables[root].space, AddressSpace::Storage { .. });
        match inner {
            _ if unit.is_volatile(root) => Some(unit.qualifiers(Some(root)) + "volatile "),
            TypeInner::Atomic(_) => Some(unit.qualifiers(Some(root)) + "volatile "),
            _ => (is_store && is_storage && unit.has_padding(inner)).then(|| unit.qualifiers(Some(root))),
        }
    }

    /// OpenCL C has no address of a vector's lane.
    fn address(&self, pointer: Handle<Expression>, qualifiers: &str, ty: &str) -> String {
        match self.function.expressions[pointer] {
            Expression::AccessIndex { base, index }
                if matches!(self.pointee(base).inner_with(&self.unit.module.types), TypeInner::Vector { .. }) =>
            {
                format!("({qualifiers}{ty}*)&{} + {index}", self.value(base))
            }
            _ => format!("&{}", self.value(pointer)),
        }
    }

    /// A helper's name has to tell apart the qualifiers of its pointer.
    pub fn access(&self, verb: &str, qualifiers: &str, ty: &str) -> String {
        let words = qualifiers.split_whitespace().map(|word| word.trim_matches('_'));
        [verb].into_iter().chain(words).chain([ty, "at"]).collect::<Vec<_>>().join("_")
    }

    /// What an access through the pointer gives, or zero if the pointer is out of range.
    pub fn or_zero(&self, pointer: Handle<Expression>, access: String) -> String {
        let Some(guard) = self.guard(pointer) else { return access };
        let (unit, ty) = (self.unit, self.pointee(pointer));
        let choice = format!("({guard} ? {access} : {})", unit.zero(&ty).value(unit, &ty));
        match *ty.inner_with(&unit.module.types) {
            TypeInner::Scalar(scalar) => unit.exact(scalar, choice),
            _ => choice,
        }
    }

    /// A statement that writes through the pointer, unless the pointer is out of range.
    pub fn act_on(&mut self, pointer: Handle<Expression>, statement: &str) {
        self.act(&(self.guard(pointer).map_or_else(String::new, |guard| format!("if ({guard}) ")) + statement));
    }

    pub fn load(&self, pointer: Handle<Expression>) -> String {
        if let Some(call) = self.access_by_modifying(pointer, None) {
            return self.or_zero(pointer, call);
        }
        let Some(qualifiers) = self.special(pointer, false) else { return self.or_zero(pointer, self.value(pointer)) };
        let (unit, pointee) = (self.unit, self.pointee(pointer));
        let ty = unit.type_name(&pointee);
        let load = unit.helper(&ty, self.access("load", &qualifiers, &ty), &format!("{qualifiers}{ty}* from"), || {
            format!("{ty} value;\n{}\nreturn value;", unit.copy(&pointee, "value", "(*from)", 0))
        });
        self.or_zero(pointer, format!("{load}({})", self.address(pointer, &qualifiers, &ty)))
    }

    pub fn store(&mut self, pointer: Handle<Expression>, value: Handle<Expression>) {
        let (unit, value) = (self.unit, self.value(value));
        if let Some(call) = self.access_by_modifying(pointer, Some(&value)) {
            return self.act_on(pointer, &format!("{call};"));
        }
        if let Some(statement) = self.streamed(pointer, bare(&value)) {
            return self.act_on(pointer, &statement);
        }
        let Some(qualifiers) = self.special(pointer, true) else {
            return self.act_on(pointer, &format!("{} = {};", bare(&self.value(pointer)), bare(&value)));
        };
        let pointee = self.pointee(pointer);
        let ty = unit.type_name(&pointee);
        let parameters = format!("{qualifiers}{ty}* to, {ty} value");
        let name = self.access("store", &qualifiers, &ty);
        let store = unit.helper("void", name, &parameters, || unit.copy(&pointee, "(*to)", "value", 0));
        self.act_on(pointer, &format!("{store}({}, {});", self.address(pointer, &qualifiers, &ty), bare(&value)));
    }
}
