//! Atomic read-modify-write operations. Like WGSL's, the targets' are relaxed.

use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, Handle, Scalar, ScalarKind, TypeInner, UnaryOperator,
};

use super::{
    operators::unsigned,
    unit::Unit,
    writer::{Spelling, Writer, bare},
};

type Root = Option<Handle<naga::GlobalVariable>>;

/// In the order of the dialects' names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

impl Unit<'_> {
    /// A call that gives the old value. `address` points into `root`.
    fn atomic(&self, operation: Operation, scalar: Scalar, root: Root, address: &str, operands: &[&str]) -> String {
        let (atomics, is_wide, space) = (self.dialect.atomics, scalar.width == 8, self.qualifiers(root));
        let is_shared = root.is_some_and(|it| self.module.global_variables[it].space == AddressSpace::WorkGroup);
        if is_wide {
            self.define("64-bit atomics".into(), |_| atomics.enable_wide.into());
        }
        let adds_floats = scalar.kind == ScalarKind::Float && operation == Operation::Add;
        if adds_floats && !atomics.adds_floats {
            return format!("{}({address}, {})", self.float_addition(root), operands.concat());
        }
        // Only these depend on what the bits mean, and for the rest a target may lack the signed form.
        let is_typed = adds_floats || matches!(operation, Operation::Min | Operation::Max);
        let ty = if is_typed { scalar } else { unsigned(scalar) };
        let operand =
            |text: &&str| if is_typed { bare(text).to_owned() } else { bare(&self.bits_of(scalar, text)).into() };
        let call = format!(
            "{}{}(({}{space}{}*){address}, {})",
            atomics.alone.filter(|_| is_shared).unwrap_or(atomics.prefix[usize::from(is_wide)]),
            atomics.names[operation as usize],
            atomics.qualifier,
            self.scalar(ty),
            operands.iter().map(operand).collect::<Vec<_>>().join(", "),
        );
        if is_typed { call } else { self.with_bits(scalar, &call) }
    }

    /// naga admits float atomics in storage buffers alone, so one helper serves.
    fn float_addition(&self, root: Root) -> String {
        let space = self.qualifiers(root);
        self.helper(&self.scalar(Scalar::F32), "atomic_add_f32".into(), &format!("{space}f32* at, f32 a"), || {
            let old = self.with_bits(Scalar::F32, "old");
            let sum = self.bits_of(Scalar::F32, &format!("{old} + a"));
            let exchange = self.atomic(Operation::CompareExchange, Scalar::U32, root, "at", &["old", &sum]);
            format!(
                "u32 old, found = *(volatile {space}u32*)at;\n\
                 do {{ old = found; found = {exchange}; }} while (found != old);\n\
                 return {old};"
            )
        })
    }
}

impl Writer<'_> {
    /// A call that loads an atomic in a buffer, or stores `value` in it, on a target that can only modify one.
    pub fn access_by_modifying(&self, pointer: Handle<Expression>, value: Option<&str>) -> Option<String> {
        let (unit, root) = (self.unit, self.root(pointer)?);
        let TypeInner::Atomic(scalar) = *self.pointee(pointer).inner_with(&unit.module.types) else { return None };
        if unit.dialect.atomics.has_loads || unit.module.global_variables[root].space == AddressSpace::WorkGroup {
            return None;
        }
        let address = format!("&{}", self.value(pointer));
        Some(match value {
            Some(value) => unit.atomic(Operation::Exchange, scalar, Some(root), &address, &[value]),
            None => unit.atomic(Operation::Or, scalar, Some(root), &address, &[&unit.number(0, scalar)]),
        })
    }

    pub fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
        result: Option<Handle<Expression>>,
    ) {
        let (unit, scalar, value) = (self.unit, self.scalar(value), self.value(value));
        let (root, address) = (self.root(pointer), format!("&{}", self.value(pointer)));
        let call = |operation, operands: &[&str]| unit.atomic(operation, scalar, root, &address, operands);
        let old = match function {
            AtomicFunction::Add => call(Operation::Add, &[&value]),
            AtomicFunction::Subtract => call(Operation::Add, &[&unit.unary(UnaryOperator::Negate, scalar, &value)]),
            AtomicFunction::And => call(Operation::And, &[&value]),
            AtomicFunction::InclusiveOr => call(Operation::Or, &[&value]),
            AtomicFunction::ExclusiveOr => call(Operation::Xor, &[&value]),
            AtomicFunction::Min => call(Operation::Min, &[&value]),
            AtomicFunction::Max => call(Operation::Max, &[&value]),
            AtomicFunction::Exchange { compare: None } => call(Operation::Exchange, &[&value]),
            AtomicFunction::Exchange { compare: Some(compare) } => {
                let compare = self.settled_lanes(compare).concat();
                let old = self.or_zero(pointer, call(Operation::CompareExchange, &[&compare, &value]));
                let old = self.temporary(scalar, &old);
                let exchanged = unit.binary(BinaryOperator::Equal, scalar, &old, &compare);
                let Some(result) = result else { return };
                return self.hold(result, Spelling::Whole(unit.composed(&self.info[result].ty, vec![old, exchanged])));
            }
        };
        match result {
            Some(result) => self.hold(result, Spelling::Whole(self.or_zero(pointer, old))),
            None => self.act_on(pointer, &format!("{old};")),
        }
    }
}
