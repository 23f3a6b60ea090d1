//! Cooperative matrices on NVIDIA's sm_80 and later.
//!
//! A matrix is spread over a warp as PTX's `mma.m16n8k16` wants it. PTX's `wmma` would hide that layout, but it has to
//! be told at each product how the factors lay in memory, which a WGSL matrix does not remember.
//!
//! The wide loads and stores are behind a test that the whole warp decides alike. The compiler drops it where it knows
//! the alignment.

use itertools::Itertools;
use naga::{BinaryOperator, CooperativeRole as Role};

use super::transfer::Transfer;
use crate::{
    ir::Type,
    print::{matrix_share::element, memory, ptx, text::braces, types},
};

/// `ldmatrix` reads lines of this many elements.
const SQUARE_SIDE: u32 = 8;

/// Whether the two neighbours that a lane holds are neighbours in memory too.
fn keeps_pairs(it: &Transfer) -> bool {
    it.row_major != (it.role == Role::B)
}

/// Does `wide` if the matrix is within its bound and each line is aligned to `run` elements, and otherwise `narrow`.
fn if_aligned(it: &Transfer, run: u32, wide: &str, narrow: &str) -> String {
    let test = [it.is_aligned_to(run)].into_iter().chain(it.is_inside()).join(" && ");
    braces(&format!("if ({test})"), wide) + &braces(" else", narrow)
}

/// Has `access` move each two neighbours at once where it can, given their place and its type.
fn by_pairs(it: &Transfer, access: impl Fn(&str, &str) -> String, by_elements: String) -> String {
    if !keeps_pairs(it) || memory::is_volatile(it.array) {
        return by_elements;
    }
    let pair = types::name(it.unit, &Type::Vector(2, element(it.role)));
    let place = format!("*({}{pair}*)(array + own + offset)", types::qualifiers(it.unit, it.array.space()));
    if_aligned(it, 2, &it.for_each(2, &access(&place, &pair)), &by_elements)
}

/// A load of a factor from workgroup memory, in which each lane names one line of one square.
fn load_squares(it: &Transfer) -> String {
    let line = if it.row_major {
        "lane % 16 * stride + lane / 16 * 8"
    } else {
        "(lane / 16 * 8 + lane % 8) * stride + (lane & 8)"
    };
    let transposed = if keeps_pairs(it) { "" } else { ".trans" };
    format!(
        r#"const u32 row = (u32){}(array) + 2 * (first + {line});
asm volatile("ldmatrix.sync.aligned.m8n8.x4{transposed}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
    : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3]) : "r"(row) : "memory");"#,
        it.unit.dialect.workgroup_address,
    )
}

pub fn load(it: &Transfer) -> String {
    let unpack = match it.role {
        Role::C => "m.at[e] = pair.x;\nm.at[e + 1] = pair.y;",
        _ if !it.is_in_workgroup() => "m.at[e / 2] = (u32)pair.y << 16 | pair.x;",
        _ if it.is_bounded => return if_aligned(it, SQUARE_SIDE, &load_squares(it), &it.load_elements()),
        _ => return load_squares(it),
    };
    by_pairs(it, |place, ty| format!("const {ty} pair = {place};\n{unpack}"), it.load_elements())
}

pub fn store(it: &Transfer) -> String {
    let [x, y] = if it.role == Role::C { ["m.at[e]", "m.at[e + 1]"] } else { ["m.at[e / 2]", "m.at[e / 2] >> 16"] };
    let access = |place: &str, ty: &str| format!("{ty} pair;\npair.x = {x};\npair.y = {y};\n{place} = pair;");
    by_pairs(it, access, it.store_elements())
}

/// One instruction makes the left half of the sums, and one the right.
pub fn multiply_add() -> String {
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
    format!("{}\n{}\nreturn c;", half(0), half(1))
}

/// A statement that replaces the two f16 in the `u32` `a` by the results of an operator on them and those in `b`.
pub fn update_pair(op: BinaryOperator, a: &str, b: &str) -> String {
    format!(r#"asm volatile("{}.f16x2 %0, %0, %1;" : "+r"({a}) : "r"({b}));"#, ptx::instruction(op))
}
