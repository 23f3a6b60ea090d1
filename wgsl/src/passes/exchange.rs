//! Turns subgroup operations into exchanges through memory, for a target that runs a workgroup as phases.
//!
//! A subgroup is 32 neighbouring invocations. Each active one leaves its operand in an array. After a barrier, a
//! shuffle reads another's element. For the other operations a phase over the subgroups first replaces the operands by
//! the results. Each operation has arrays of its own, so the next one cannot overwrite what is still to be read.
//!
//! The kernel must have been masked, so that every invocation comes to every operation.

use naga::{CollectiveOperation, MathFunction, Scalar, SubgroupOperation};

use crate::ir::{
    Barrier, Block, BuiltIn, EMULATED_SUBGROUP_SIZE as SIZE, Expr, Kernel, Op, Phase, Space, Statement, SubgroupOp,
    Type, Variable, rewrite,
};

struct Exchanger<'a> {
    invocations: u32,
    scratch: &'a mut Vec<Variable>,
}

impl Exchanger<'_> {
    /// Has each invocation for which `condition` holds store a value in a new array, and gives the array.
    fn publish(&mut self, value: &Expr, condition: &Expr, block: &mut Block) -> Expr {
        // A byte among words would quadruple the vectors of a loop.
        let value = if value.scalar() == Scalar::BOOL { value.convert(Scalar::U32) } else { value.clone() };
        let ty = Type::array(value.ty.clone(), self.invocations.div_ceil(SIZE).saturating_mul(SIZE));
        let array = Variable::generated("slots", ty, Space::Workgroup);
        let store = Statement::store(Expr::from(&array).index(BuiltIn::PhaseIndex.into()), value);
        block.push(if condition.is_constant() { store } else { store.when(condition.clone()) });
        self.scratch.push(array.clone());
        (&array).into()
    }

    /// A phase in which each subgroup's elements of the arrays become its results.
    fn combine(&self, op: SubgroupOp, arrays: &[Expr], present: &Expr) -> Statement {
        let first = Expr::from(SIZE) * BuiltIn::PhaseIndex;
        let count = match self.invocations {
            all if all.is_multiple_of(SIZE) => SIZE.into(),
            all => (Expr::from(all) - &first).math(MathFunction::Min, &[SIZE.into()]),
        };
        let combine = |array: &Expr| {
            let operands = [array.index(first.clone()), present.index(first.clone()), count.clone()];
            Statement::Evaluate(Expr::new(Op::SubgroupInMemory(op), Type::Void, operands))
        };
        let body = arrays.iter().map(combine).collect();
        Statement::Phase(Phase { count: self.invocations.div_ceil(SIZE), body, is_interchanged: false })
    }

    fn exchange(&mut self, operation: Expr, block: &mut Block) -> Expr {
        let (&Op::Subgroup(op), [value, .., is_active]) = (&operation.op, &operation.operands[..]) else {
            return operation;
        };
        let (op, value) = match op {
            SubgroupOp::Ballot => (
                SubgroupOp::Combine(SubgroupOperation::Or, CollectiveOperation::Reduce),
                value.convert(Scalar::U32) << BuiltIn::SubgroupLane,
            ),
            _ => (op, value.clone()),
        };
        let arrays: Vec<_> = value.scalars().iter().map(|lane| self.publish(lane, is_active, block)).collect();
        let mut source = Expr::from(BuiltIn::PhaseIndex);
        if op == SubgroupOp::Shuffle {
            block.push(Statement::Barrier(Barrier::Workgroup));
            source = source - BuiltIn::SubgroupLane + &operation.operands[1] % SIZE;
        } else {
            let present = self.publish(is_active, &true.into(), block);
            block.push(self.combine(op, &arrays, &present));
        }
        let mut lanes = arrays.iter().map(|array| array.index(source.clone()).load().convert(operation.scalar()));
        let result = Expr::from_scalars(&operation.ty, &mut lanes);
        if is_active.is_constant() { result } else { is_active.select(result, Expr::zero(&operation.ty)) }
    }
}

pub fn run(kernel: &mut Kernel) {
    let mut exchanger = Exchanger { invocations: kernel.invocations(), scratch: &mut kernel.scratch };
    rewrite::expressions(&mut kernel.body, &mut |expression, before| exchanger.exchange(expression, before));
}
