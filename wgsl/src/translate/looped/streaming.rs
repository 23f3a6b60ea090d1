//! Stores that go past an x86 processor's caches.
//!
//! A plain store first reads its line from memory, which a GPU does not. That is a waste where a kernel
//! only writes a buffer that is too large to stay in a cache, and fills it line by line.

use naga::{BinaryOperator, Binding, BuiltIn, Expression, Handle, TypeInner, valid::GlobalUse};

use crate::translate::{dialect::Loops, writer::Writer};

const VECTOR_BYTES: u32 = 16;
const LEAST_BYTES: u32 = 16 << 20;
/// How far into an index's expression is looked.
const DEPTH: u32 = 8;

pub(super) const FENCE: &str = "#ifdef __x86_64__\n__asm__ volatile(\"sfence\" ::: \"memory\");\n#endif";

impl Writer<'_> {
    fn built_in_argument(&self, expression: Handle<Expression>) -> Option<BuiltIn> {
        let Expression::FunctionArgument(at) = self.function.expressions[expression] else { return None };
        let Some(Binding::BuiltIn(which)) = self.function.arguments[at as usize].binding else { return None };
        Some(which)
    }

    /// What an integer grows by from one invocation of a row to the next, if that is plain to see.
    fn slope(&self, expression: Handle<Expression>, depth: u32) -> Option<u32> {
        let slope = |operand| self.slope(operand, depth.checked_sub(1)?);
        match self.function.expressions[expression] {
            _ if self.built_in_argument(expression) == Some(BuiltIn::LocalInvocationIndex) => Some(1),
            Expression::AccessIndex { base, index } if self.built_in_argument(base).is_some() => {
                let varies = [BuiltIn::GlobalInvocationId, BuiltIn::LocalInvocationId].map(Some);
                Some((index == 0 && varies.contains(&self.built_in_argument(base))).into())
            }
            Expression::Binary { op: BinaryOperator::Add, left, right } => Some(slope(left)? + slope(right)?),
            Expression::Binary { left, right, .. } => (slope(left)? == 0 && slope(right)? == 0).then_some(0),
            Expression::Load { pointer } if self.root(pointer).is_none() => None,
            _ => self.info[expression].uniformity.non_uniform_result.is_none().then_some(0),
        }
    }

    /// A statement for this store, if it is better off past the caches.
    pub fn streamed(&mut self, pointer: Handle<Expression>, value: &str) -> Option<String> {
        let (unit, root) = (self.unit, self.root(pointer)?);
        let Expression::Access { base, index } = self.function.expressions[pointer] else { return None };
        let element =
            unit.bare_array(root).filter(|_| self.function.expressions[base] == Expression::GlobalVariable(root))?;
        let is_vector = matches!(unit.module.types[element].inner, TypeInner::Vector { .. });
        let is_only_written =
            !self.info[root].intersects(GlobalUse::READ | GlobalUse::ATOMIC) && !unit.is_volatile(root);
        let is_fit = matches!(unit.dialect.loops, Some(Loops::OnOneThread))
            && is_vector
            && unit.layouter[element].size == VECTOR_BYTES
            && is_only_written
            && self.slope(index, DEPTH) == Some(1);
        if !is_fit {
            return None;
        }
        let (ty, length) = (unit.named(element), unit.length_parameter(root)?);
        let stream = unit.helper("void", format!("stream_{ty}"), &format!("{ty}* to, {ty} value, u32 length"), || {
            format!(
                "#ifdef __x86_64__\n\
                 if (length >= {}u) {{\n    \
                     {} __attribute__((vector_size({VECTOR_BYTES}))) lanes = {{{}}};\n    \
                     __asm__(\"movntps %1, %0\" : \"=m\"(*to) : \"x\"(lanes));\n    \
                     return;\n\
                 }}\n#endif\n*to = value;",
                LEAST_BYTES / VECTOR_BYTES,
                unit.module.types[element].inner.scalar().map(|it| unit.scalar(it)).unwrap_or_default(),
                crate::translate::types::lanes_in(&unit.module.types[element].inner, "value").join(", "),
            )
        });
        self.phases.streams = true;
        Some(format!("{stream}(&{}, {value}, {length});", self.value(pointer)))
    }
}
