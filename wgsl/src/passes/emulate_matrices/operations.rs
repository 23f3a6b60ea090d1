//! Each operation on cooperative matrices, as a loop over what one lane holds.
//!
//! The loops index a matrix as the array that it is about to become. Each has one level and many passes, so that the
//! target's compiler does not unroll a product whole.

use naga::{Barrier, BinaryOperator as B, CooperativeRole as Role, Scalar};

use crate::{
    Checks,
    ir::{Block, Expr, Op, Space, Statement, Type, Variable, bind},
};

const SIDE: u32 = 16;
/// The rows and the columns of the block that a lane owns.
const HEIGHT: u32 = 2;
const WIDTH: u32 = 4;
const BLOCKS_ACROSS: u32 = SIDE / WIDTH;

const F32: Type = Type::Scalar(Scalar::F32);

/// The rows and the columns that a lane holds. Its array has them row by row.
fn shape(role: Role) -> [u32; 2] {
    match role {
        Role::A => [HEIGHT, SIDE],
        Role::B => [SIDE, WIDTH],
        Role::C => [HEIGHT, WIDTH],
    }
}

fn count(role: Role) -> u32 {
    shape(role).into_iter().product()
}

pub fn held(role: Role) -> Type {
    Type::array(F32, count(role))
}

fn role_of(matrix: &Expr) -> Role {
    let Type::Cooperative(role) = matrix.ty else { unreachable!("{:?} is no cooperative matrix", matrix.ty) };
    role
}

/// An element of a matrix or of a variable that holds one.
fn element(matrix: &Expr, at: Expr) -> Expr {
    Expr::new(Op::Index, F32, [matrix.clone(), at])
}

/// Appends a loop with this many passes. `pass` is given the number of one, and the body to append to.
fn repeat(block: &mut Block, passes: u32, pass: impl FnOnce(&Expr, &mut Block)) {
    let variable = Variable::generated("pass", Type::U32, Space::Private);
    let (counter, mut body) = (Expr::from(&variable), Block::new());
    let number = bind(&mut body, &counter.load());
    pass(&number, &mut body);
    let is_last = number.binary(B::Equal, passes - 1);
    let continuing = vec![Statement::Break.when(is_last), Statement::store(&counter, number + 1)];
    block.push(Statement::Block(vec![Statement::zeroed(&variable), Statement::Loop { body, continuing }]));
}

/// Declares a variable for a result, and gives its place.
fn result(block: &mut Block, role: Role) -> Expr {
    let variable = Variable::generated("matrix", Type::Cooperative(role), Space::Private);
    block.push(Statement::zeroed(&variable));
    (&variable).into()
}

fn bind_all(block: &mut Block, operands: &[Expr]) -> Vec<Expr> {
    operands.iter().map(|operand| bind(block, operand)).collect()
}

fn multiply_add(operands: &[Expr], before: &mut Block) -> Expr {
    let (x, sums) = (bind_all(before, operands), result(before, Role::C));
    before.push(Statement::store(&sums, &x[2]));
    repeat(before, SIDE * HEIGHT, |pass, body| {
        let (row, k) = (bind(body, &(pass / SIDE)), bind(body, &(pass % SIDE)));
        for column in 0..WIDTH {
            let sum = element(&sums, &row * WIDTH + column);
            let product = element(&x[0], pass.clone()) * element(&x[1], &k * WIDTH + column);
            body.push(Statement::store(&sum, sum.load() + product));
        }
    });
    sums.load()
}

fn arithmetic(op: B, operands: &[Expr], before: &mut Block) -> Expr {
    let (role, x) = (role_of(&operands[0]), bind_all(before, operands));
    let matrix = result(before, role);
    repeat(before, count(role), |at, body| {
        let second = if op == B::Multiply { x[1].convert(Scalar::F32) } else { element(&x[1], at.clone()) };
        let wide = element(&x[0], at.clone()).binary(op, second);
        let rounded = if role == Role::C { wide } else { wide.convert(Scalar::F16).convert(Scalar::F32) };
        body.push(Statement::store(element(&matrix, at.clone()), rounded));
    });
    matrix.load()
}

pub struct Lane {
    /// The invocation's place in its subgroup.
    pub id: Expr,
    pub checks: Checks,
}

impl Lane {
    /// The row and the column of the block that the lane owns.
    fn corner(&self) -> [Expr; 2] {
        [&self.id / BLOCKS_ACROSS * HEIGHT, &self.id % BLOCKS_ACROSS * WIDTH]
    }

    /// The row and the column of the first element that the lane holds.
    fn first_held(&self, role: Role) -> [Expr; 2] {
        let [top, left] = self.corner();
        [if role == Role::B { 0.into() } else { top }, if role == Role::A { 0.into() } else { left }]
    }

    /// The place of an element, given the operands of a load or a store, and a test that has to hold before its use.
    /// The later checks see to a runtime-sized array, but would send an index past a fixed length to the last element.
    fn locate(&self, x: &[Expr], row_major: bool, [row, column]: [Expr; 2], body: &mut Block) -> (Expr, Option<Expr>) {
        let (line, within) = if row_major { (row, column) } else { (column, row) };
        let index = bind(body, &(&x[1] + line * &x[2] + within));
        let length = x[0].ty.part_count().filter(|_| self.checks == Checks::On);
        (x[0].index(index.clone()), length.map(|length| index.binary(B::Less, length)))
    }

    fn load(&self, role: Role, operands: &[Expr], row_major: bool, before: &mut Block) -> Expr {
        let (x, matrix) = (bind_all(before, operands), result(before, role));
        let ([top, left], [_, width]) = (self.first_held(role), shape(role));
        repeat(before, count(role), |at, body| {
            let (place, is_inside) = self.locate(&x, row_major, [top + at / width, left + at % width], body);
            let copy = Statement::store(element(&matrix, at.clone()), place.load().convert(Scalar::F32));
            body.push(is_inside.into_iter().fold(copy, Statement::when));
        });
        matrix.load()
    }

    pub fn store(&self, operands: &[Expr], row_major: bool) -> Block {
        let (role, mut block) = (role_of(&operands[3]), Block::new());
        let (x, wait) = (bind_all(&mut block, operands), (role != Role::C).then_some(Barrier::SUB_GROUP));
        let ([top, left], [first_row, first_column], [_, width]) = (self.corner(), self.first_held(role), shape(role));
        block.extend(wait.map(Statement::Barrier));
        repeat(&mut block, HEIGHT * WIDTH, |at, body| {
            let (row, column) = (bind(body, &(top + at / WIDTH)), bind(body, &(left + at % WIDTH)));
            let value = element(&x[3], (&row - first_row) * width + &column - first_column);
            let (place, is_inside) = self.locate(&x, row_major, [row, column], body);
            let copy = Statement::store(&place, value.convert(place.scalar()));
            body.push(is_inside.into_iter().fold(copy, Statement::when));
        });
        block.extend(wait.map(Statement::Barrier));
        block
    }

    /// Works out an operation that gives a matrix at the end of `before`. Any other expression stays as it is.
    pub fn evaluate(&self, expression: Expr, before: &mut Block) -> Expr {
        let (&Type::Cooperative(role), x) = (&expression.ty, &expression.operands) else { return expression };
        match expression.op {
            Op::CooperativeLoad { row_major } => self.load(role, x, row_major, before),
            Op::CooperativeMultiplyAdd => multiply_add(x, before),
            Op::Binary(op) => arithmetic(op, x, before),
            _ => expression,
        }
    }
}
