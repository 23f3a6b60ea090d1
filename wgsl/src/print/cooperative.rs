//! Cooperative matrices of 16 × 16, f16 into f32, on the matrix units of NVIDIA's sm_80 and later.
//!
//! A matrix is spread over a warp as PTX's `mma.m16n8k16` wants it: in four squares of 8 × 8, of each of which a lane
//! holds two neighbours. PTX's `wmma` would hide that layout, but it has to be told at each product how the factors
//! lay in memory, which a WGSL matrix does not remember.
//!
//! Each function here gives the name of a C function that takes the operation's operands.

use itertools::Itertools;
use naga::CooperativeRole as Role;

use super::{memory, subgroups, text::braces, types, unit::Unit};
use crate::ir::{Expr, Op, Space, Type};

struct Layout<'a> {
    matrix: &'a Type,
    array: &'a Expr,
    row_major: bool,
    /// Whether the operation has a last operand, which counts the elements that it may touch.
    is_bounded: bool,
}

impl Layout<'_> {
    fn has_role(&self, role: Role) -> bool {
        matches!(*self.matrix, Type::Cooperative(its) if its == role)
    }

    fn function(&self, unit: &Unit, verb: &str, result: &str, more: &str, body: impl FnOnce() -> String) -> String {
        let (pointer, suffix) = memory::pointer(unit, &self.array.part(0));
        let order = if self.row_major { "rows" } else { "columns" };
        let space = if self.array.space() == Space::Workgroup { "workgroup" } else { "buffer" };
        let name = format!("{verb}_{}_{order}_{space}_{suffix}", types::name(unit, self.matrix));
        let bound = if self.is_bounded { ", u32 count" } else { "" };
        unit.function(&format!("{result} {name}({pointer} array, u32 first, u32 stride{more}{bound})"), body)
    }

    /// Does `access` for each of a lane's elements `e`, whose index in the array is `at`.
    fn for_each_element(&self, unit: &Unit, access: &str) -> String {
        let (by_lane, in_pairs) = ("lane / 4", "lane % 4 * 2 + e % 2");
        let (row, column) = if self.has_role(Role::B) { (in_pairs, by_lane) } else { (by_lane, in_pairs) };
        let at = if self.row_major { "row * stride + column" } else { "column * stride + row" };
        let guard = if self.is_bounded { "if (at < count) " } else { "" };
        let body = format!(
            "const u32 row = e / 2 % 2 * 8 + {row}, column = e / 4 * 8 + {column}, at = first + {at};\n{guard}{access};"
        );
        let each = braces("for (u32 e = 0; e < 8; e++)", &body);
        format!("const u32 lane = {};\n#pragma unroll\n{each}", subgroups::lane(unit))
    }

    /// The body of a load from workgroup memory, in which each lane names one row of one square.
    fn load_squares(&self, unit: &Unit, ty: &str) -> String {
        let row = if self.row_major {
            "lane % 16 * stride + lane / 16 * 8"
        } else {
            "(lane / 16 * 8 + lane % 8) * stride + (lane & 8)"
        };
        let transposed = if self.row_major == self.has_role(Role::B) { ".trans" } else { "" };
        format!(
            r#"const u32 lane = {}, row = (u32){}(array) + 2 * (first + {row});
{ty} m;
asm volatile("ldmatrix.sync.aligned.m8n8.x4{transposed}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
    : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3]) : "r"(row) : "memory");
return m;"#,
            subgroups::lane(unit),
            unit.dialect.workgroup_address,
        )
    }

    fn load(&self, unit: &Unit) -> String {
        let (ty, is_factor) = (types::name(unit, self.matrix), !self.has_role(Role::C));
        self.function(unit, "load", &ty, "", || {
            if is_factor && self.array.space() == Space::Workgroup && !self.is_bounded {
                return self.load_squares(unit, &ty);
            }
            let access = if is_factor { "m.at[e / 2] |= (u32)array[at] << e % 2 * 16" } else { "m.at[e] = array[at]" };
            format!("{ty} m = {};\n{}\nreturn m;", types::zero(unit, self.matrix), self.for_each_element(unit, access))
        })
    }

    fn store(&self, unit: &Unit) -> String {
        let access =
            if self.has_role(Role::C) { "array[at] = m.at[e]" } else { "array[at] = m.at[e / 2] >> e % 2 * 16" };
        let matrix = format!(", {} m", types::name(unit, self.matrix));
        self.function(unit, "store", "void", &matrix, || self.for_each_element(unit, access))
    }
}

/// A load or a store, whose array is passed as the address of its first element.
pub fn transfer(unit: &Unit, operation: &Expr, row_major: bool) -> String {
    let (x, is_store) = (&operation.operands, matches!(operation.op, Op::CooperativeStore { .. }));
    let (matrix, unbounded) = if is_store { (&x[3].ty, 4) } else { (&operation.ty, 3) };
    let layout = Layout { matrix, array: &x[0], row_major, is_bounded: x.len() > unbounded };
    if is_store { layout.store(unit) } else { layout.load(unit) }
}

/// One instruction makes the left half of the sums, and one the right.
pub fn multiply_add(unit: &Unit) -> String {
    let [a, b, c] = [Role::A, Role::B, Role::C].map(|role| types::name(unit, &Type::Cooperative(role)));
    let half = |h: usize| {
        let sums = (4 * h..4 * h + 4).map(|e| format!(r#""+f"(c.at[{e}])"#)).join(", ");
        let b0 = 2 * h;
        let b1 = 2 * h + 1;
        format!(
            r#"asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%0, %1, %2, %3}};"
    : {sums}
    : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[{b0}]), "r"(b.at[{b1}]));"#
        )
    };
    let body = || format!("{}\n{}\nreturn c;", half(0), half(1));
    unit.function(&format!("{c} coop_multiply_add({a} a, {b} b, {c} c)"), body)
}

pub fn arithmetic(_: &Unit, op: naga::BinaryOperator, _: &[Expr], _: &[&str]) -> String {
    unreachable!("lowering refuses {op:?} of cooperative matrices")
}
