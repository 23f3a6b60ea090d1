//! The functions that load and store a cooperative matrix, and their plainest bodies, which go element by element.
//!
//! A *line* is a row of a row-major matrix or a column of a column-major one. Lines are `stride` elements apart.

use naga::{CooperativeRole as Role, Scalar};

use crate::{
    ir::{Expr, Op, Space, Type},
    print::{
        matrix_share::{element, share, type_name, unrolled},
        memory, subgroups, types,
        unit::Unit,
    },
};

/// The bytes of the widest line that is moved at once.
const LINE_ALIGNMENT: u32 = 16;

/// Whether a place is sure to lie at a multiple of [`LINE_ALIGNMENT`].
fn is_aligned(place: &Expr) -> bool {
    match (&place.op, &place.operands[..]) {
        (Op::Variable(variable), _) => variable.alignment.is_some_and(|bytes| bytes >= LINE_ALIGNMENT),
        (Op::Part(_) | Op::Index, [whole, ..]) if matches!(whole.ty, Type::Array(..)) => {
            place.ty.size().is_multiple_of(LINE_ALIGNMENT) && is_aligned(whole)
        }
        _ => false,
    }
}

pub struct Transfer<'a> {
    pub unit: &'a Unit,
    pub role: Role,
    pub array: &'a Expr,
    pub row_major: bool,
    /// Whether the function has a last parameter, `count`, past which it may touch no element.
    pub is_bounded: bool,
}

impl Transfer<'_> {
    pub fn is_in_workgroup(&self) -> bool {
        self.array.space() == Space::Workgroup
    }

    fn function(&self, verb: &str, result: &str, more: &str, body: impl FnOnce() -> String) -> String {
        let (pointer, suffix) = memory::pointer(self.unit, &self.array.part(0));
        let order = if self.row_major { "rows" } else { "columns" };
        let space = if self.is_in_workgroup() { "workgroup" } else { "buffer" };
        let aligned = if is_aligned(self.array) { "aligned_" } else { "" };
        let name = format!("{verb}_{}_{order}_{aligned}{space}_{suffix}", type_name(self.unit, self.role));
        let bound = if self.is_bounded { ", u32 count" } else { "" };
        let head = format!("{result} {name}({pointer} array, u32 first, u32 stride{more}{bound})");
        self.unit.function(&head, || format!("const u32 lane = {};\n{}", subgroups::lane(self.unit), body()))
    }

    /// The name of a load. Its body knows its `lane`, and fills `m`, which starts as zero.
    pub fn loader(&self, body: impl FnOnce() -> String) -> String {
        let (ty, zero) = (type_name(self.unit, self.role), types::zero(self.unit, &Type::Cooperative(self.role)));
        self.function("load", &ty, "", || format!("{ty} m = {zero};\n{}\nreturn m;", body()))
    }

    /// The name of a store. Its body knows its `lane`, and the matrix as `m`.
    pub fn storer(&self, body: impl FnOnce() -> String) -> String {
        self.function("store", "void", &format!(", {} m", type_name(self.unit, self.role)), body)
    }

    /// The test that each line starts at a multiple of `run` elements. It leaves out an address that is known to be
    /// aligned, since NVRTC does not see that of workgroup memory, and could then never drop the test.
    pub fn is_aligned_to(&self, run: u32) -> String {
        if is_aligned(self.array) {
            return format!("(first | stride) % {run} == 0");
        }
        let (width, address) = (element(self.role).width, self.unit.scalar(Scalar::U64));
        format!("(((u32)({address})array / {width} + first) | stride) % {run} == 0")
    }

    /// The test that no element of the matrix is past the bound, if there is one.
    pub fn is_inside(&self) -> Option<String> {
        self.is_bounded.then(|| format!("first + 15 * ({})stride + 16 <= count", self.unit.scalar(Scalar::U64)))
    }

    /// Runs `body` for every `step`th element `e` of the lane's share, whose index in the array is `own + offset`.
    pub fn for_each(&self, step: u32, body: &str) -> String {
        let share = share(self.unit, self.role);
        let distance = |[row, column]: [&str; 2]| {
            let (line, within) = if self.row_major { (row, column) } else { (column, row) };
            format!("({line}) * stride + {within}")
        };
        let each = unrolled(share.elements, step, &format!("const u32 offset = {};\n{body}", distance(share.offset)));
        format!("const u32 own = first + {};\n{each}", distance(share.first))
    }

    /// A sum of indices may wrap, so a compiler can see that two elements are neighbours only from a common address.
    fn for_each_element(&self, access: impl Fn(&str) -> String) -> String {
        if self.is_bounded {
            self.for_each(1, &format!("if (own + offset < count) {};", access("array[own + offset]")))
        } else {
            self.for_each(1, &format!("{};", access("(array + own)[offset]")))
        }
    }

    pub fn load_elements(&self) -> String {
        self.for_each_element(|element| match self.role {
            Role::C => format!("m.at[e] = {element}"),
            Role::A | Role::B => format!("m.at[e / 2] |= (u32){element} << e % 2 * 16"),
        })
    }

    pub fn store_elements(&self) -> String {
        self.for_each_element(|element| match self.role {
            Role::C => format!("{element} = m.at[e]"),
            Role::A | Role::B => format!("{element} = m.at[e / 2] >> e % 2 * 16"),
        })
    }
}
