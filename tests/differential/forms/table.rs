//! Many expressions in one shader, each over every combination of its operands' values.
//!
//! An invocation takes one combination. An expression calls its operands `a` to `d`, the type of
//! its result `$`, and the invocation `i`.

use std::fmt::Write;

use crate::{
    case::{Case, Data, POISON, Program, Verdict},
    numbers::{Bool, Number, Scalar, Type, U32, Want},
};

/// The values that an operand takes. Its further lanes take the values that follow in the list.
#[derive(Clone, PartialEq)]
pub struct Operand {
    ty: Type,
    values: Vec<Number>,
    stays_scalar: bool,
}

impl Operand {
    /// The values are wrapped or rounded to the type.
    pub fn new(scalar: Scalar, values: impl IntoIterator<Item = Number>) -> Self {
        let values = values.into_iter().map(|value| scalar.decode(&scalar.encode(value))).collect();
        Self { ty: scalar.into(), values, stays_scalar: false }
    }

    pub fn ints(scalar: Scalar, values: &[i128]) -> Self {
        Self::new(scalar, values.iter().copied().map(Number::Int))
    }

    pub fn floats(scalar: Scalar, values: &[f64]) -> Self {
        Self::new(scalar, values.iter().copied().map(Number::Float))
    }

    pub fn vector(&self, rows: usize) -> Self {
        self.matrix(1, rows)
    }

    pub fn matrix(&self, columns: usize, rows: usize) -> Self {
        Self { ty: self.ty.scalar.matrix(columns, rows), ..self.clone() }
    }

    /// Stays a scalar where [`Table::lanewise`] makes vectors of the others.
    pub fn scalar(&self) -> Self {
        Self { stays_scalar: true, ..self.clone() }
    }
}

/// A member of the input. Rows share them, because loads are what compilers are slow at.
#[derive(PartialEq)]
struct Column {
    operand: Operand,
    /// The invocations from one value to the next.
    period: usize,
}

impl Column {
    fn at(&self, invocation: usize) -> Vec<Number> {
        let values = self.operand.values.iter().cycle().skip(invocation / self.period % self.operand.values.len());
        values.take(self.operand.ty.lanes()).copied().collect()
    }
}

type Reference = Box<dyn Fn(&[Vec<Number>]) -> Vec<Want> + Send + Sync>;

struct Row {
    expression: String,
    columns: Vec<usize>,
    combinations: usize,
    result: Type,
    reference: Reference,
}

#[derive(Default)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
    /// Functions and variables that the expressions use.
    pub declarations: String,
}

/// A multiple of every alignment, so that members follow each other without gaps.
fn slot(ty: Type) -> usize {
    ty.size().next_multiple_of(32)
}

fn stored(ty: Type) -> Type {
    if ty.scalar == Bool { ty.of(U32) } else { ty }
}

fn members(types: impl Iterator<Item = Type>) -> String {
    types.enumerate().map(|(index, ty)| format!("  @size({}) m{index}: {},\n", slot(ty), stored(ty))).collect()
}

impl Table {
    /// The reference takes each operand's lanes, and gives the result's.
    pub fn whole<W: Into<Want>>(
        &mut self,
        expression: &str,
        operands: &[&Operand],
        result: impl Into<Type>,
        reference: impl Fn(&[Vec<Number>]) -> Vec<W> + Send + Sync + 'static,
    ) {
        let (mut columns, mut combinations) = (Vec::new(), 1);
        for &operand in operands {
            let column = Column { operand: Operand { stays_scalar: false, ..operand.clone() }, period: combinations };
            columns.push(self.columns.iter().position(|known| *known == column).unwrap_or_else(|| {
                self.columns.push(column);
                self.columns.len() - 1
            }));
            combinations *= operand.values.len();
        }
        let result = result.into();
        let expression = expression.replace('$', &result.to_string());
        let reference: Reference = Box::new(move |given| reference(given).into_iter().map(Into::into).collect());
        self.rows.push(Row { expression, columns, combinations, result, reference });
    }

    /// Two rows: one on scalars, and one on vectors, whose width changes from call to call.
    pub fn lanewise<W: Into<Want>>(
        &mut self,
        expression: &str,
        operands: &[&Operand],
        result: Scalar,
        reference: impl Fn(&[Number]) -> W + Clone + Send + Sync + 'static,
    ) {
        for width in [1, 2 + self.rows.len() / 2 % 3] {
            let widen = |operand: &&Operand| operand.vector(if operand.stays_scalar { 1 } else { width });
            let operands: Vec<_> = operands.iter().map(widen).collect();
            let reference = reference.clone();
            self.whole(expression, &Vec::from_iter(&operands), result.vector(width), move |given| {
                let lane = |lane: usize| Vec::from_iter(given.iter().map(|lanes| lanes[lane % lanes.len()]));
                (0..width).map(|index| reference(&lane(index))).collect()
            });
        }
    }

    fn source(&self) -> String {
        let mut body = String::new();
        for (index, column) in self.columns.iter().enumerate() {
            writeln!(body, "  let x{index} = {}(given[i].m{index});", column.operand.ty).unwrap();
        }
        for (index, Row { expression, columns, result, .. }) in self.rows.iter().enumerate() {
            let lets: String = columns.iter().zip('a'..).map(|(at, name)| format!("let {name} = x{at}; ")).collect();
            let value = if result.scalar == Bool { format!("{}(r)", stored(*result)) } else { "r".into() };
            writeln!(body, "  {{ {lets}let r: {result} = {expression}; found[i].m{index} = {value}; }}").unwrap();
        }
        format!(
            "struct Given {{\n{}}}\nstruct Found {{\n{}}}\n\
             @group(0) @binding(0) var<storage> given: array<Given>;\n\
             @group(0) @binding(1) var<storage, read_write> found: array<Found>;\n{}\n\
             @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {{\n  let i = id.x;\n{body}}}\n",
            members(self.columns.iter().map(|column| column.operand.ty)),
            members(self.rows.iter().map(|row| row.result)),
            self.declarations,
        )
    }

    pub fn invocations(&self) -> usize {
        self.rows.iter().map(|row| row.combinations).max().unwrap()
    }

    fn input(&self) -> Vec<u8> {
        let mut input = Vec::new();
        for invocation in 0..self.invocations() {
            for column in &self.columns {
                let (ty, start) = (column.operand.ty, input.len());
                for (lane, value) in column.at(invocation).into_iter().enumerate() {
                    input.resize(start + ty.offset(lane), POISON);
                    input.extend(ty.scalar.encode(value));
                }
                input.resize(start + slot(ty), POISON);
            }
        }
        input
    }

    fn stride(&self) -> usize {
        self.rows.iter().map(|row| slot(row.result)).sum()
    }

    fn judge(&self, found: &[u8], verdict: &mut Verdict) {
        let (stride, mut offset) = (self.stride(), 0);
        for Row { expression, columns, combinations, result, reference } in &self.rows {
            let types: Vec<_> = columns.iter().map(|&at| self.columns[at].operand.ty.to_string()).collect();
            let what = format!("{expression} of {}", types.join(", "));
            let compared_before = verdict.compared;
            for invocation in 0..*combinations {
                let given: Vec<_> = columns.iter().map(|&at| self.columns[at].at(invocation)).collect();
                let bytes = &found[invocation * stride + offset..][..slot(*result)];
                let wanted = reference(&given);
                assert_eq!(wanted.len(), result.lanes(), "{what}");
                for (lane, want) in wanted.into_iter().enumerate() {
                    let value = result.scalar.decode(&bytes[result.offset(lane)..]);
                    verdict.compare(&what, format_args!("{given:?}, lane {lane}"), want.wrapped(result.scalar), value);
                }
                if bytes[result.size()..].iter().any(|&byte| byte != POISON) {
                    verdict.fail(&what, "the store went past the result".into());
                }
            }
            assert!(verdict.compared > compared_before, "{what} could be anything");
            offset += slot(*result);
        }
    }

    pub fn case(self, name: &str) -> Case {
        let invocations = self.invocations();
        let data = vec![("given", Data::Storage(self.input())), ("found", Data::Poisoned(invocations * self.stride()))];
        let program = Program { workgroups: [invocations as u32, 1, 1], ..Program::new(name, &self.source(), data) };
        Case::new(program, move |outputs, verdict| self.judge(&outputs["found"], verdict))
    }
}
