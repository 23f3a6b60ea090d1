//! Cooperative matrices of 16 × 16, f16 into f32, on the matrix units of NVIDIA's sm_80 and later.
//!
//! A matrix is spread over a warp as PTX's `mma.m16n8k16` wants it: in four squares of 8 × 8, of
//! each of which a lane holds two neighbours. PTX's `wmma` would hide that layout, but it has to be
//! told at each product how the factors lay in memory, which a WGSL matrix does not remember.

use naga::{
    AddressSpace, CooperativeData, CooperativeRole as Role, CooperativeSize::Sixteen, Expression, Handle, Scalar, Type,
    TypeInner,
};

use super::{operators::call, places::Index, unit::Unit, writer::Writer};
use crate::Checks;

/// `ldmatrix` reads rows of this many bytes, and Vulkan asks a shader for the same alignment.
pub(super) const ROW_ALIGNMENT: u32 = 16;

/// Sets `at` to the index in memory of a lane's element `e`.
fn place(role: Role, row_major: bool) -> String {
    let (by_lane, in_pairs) = ("lane / 4", "lane % 4 * 2 + e % 2");
    let (row, column) = if role == Role::B { (in_pairs, by_lane) } else { (by_lane, in_pairs) };
    let at = if row_major { "row * stride + column" } else { "column * stride + row" };
    format!("const u32 row = e / 2 % 2 * 8 + {row}, column = e / 4 * 8 + {column}, at = first + {at};")
}

impl Unit<'_> {
    pub fn has_cooperative_matrices(&self) -> bool {
        let mut functions = self.program.functions();
        functions.any(|(it, _)| it.expressions.iter().any(|(_, it)| matches!(it, Expression::CooperativeLoad { .. })))
    }

    /// Such a type has no layout in memory that invocations share.
    pub fn holds_cooperative_matrix(&self, ty: Handle<Type>) -> bool {
        match self.module.types[ty].inner {
            TypeInner::CooperativeMatrix { .. } => true,
            TypeInner::Array { base, .. } => self.holds_cooperative_matrix(base),
            TypeInner::Struct { ref members, .. } => members.iter().any(|it| self.holds_cooperative_matrix(it.ty)),
            _ => false,
        }
    }

    /// The type of a lane's share. The factors are packed in pairs, as the instruction takes them.
    pub fn cooperative_type(&self, ty: &TypeInner) -> String {
        let (name, word, count) = match *ty {
            _ if !self.dialect.has_ptx => return self.refuse("a cooperative matrix"),
            TypeInner::CooperativeMatrix { rows: Sixteen, columns: Sixteen, scalar: Scalar::F16, role }
                if role != Role::C =>
            {
                (if role == Role::A { "coop_a" } else { "coop_b" }, Scalar::U32, 4)
            }
            TypeInner::CooperativeMatrix { rows: Sixteen, columns: Sixteen, scalar: Scalar::F32, role: Role::C } => {
                ("coop_c", Scalar::F32, 8)
            }
            _ => return self.refuse("a cooperative matrix that is not 16x16, with A and B of f16 and C of f32,"),
        };
        self.define(name.into(), |name| format!("typedef struct {{ {} at[{count}]; }} {name};\n", self.scalar(word)))
    }

    /// The body of a load from workgroup memory, in which each lane names one row of one square.
    fn load_squares(&self, ty: &str, role: Role, row_major: bool) -> String {
        let row = if row_major {
            "lane % 16 * stride + lane / 16 * 8"
        } else {
            "(lane / 16 * 8 + lane % 8) * stride + (lane & 8)"
        };
        let transposed = if row_major == (role == Role::B) { ".trans" } else { "" };
        format!(
            r#"const u32 lane = {}, row = (u32){}(array) + 2 * (first + {row});
{ty} m;
asm volatile("ldmatrix.sync.aligned.m8n8.x4{transposed}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
    : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3]) : "r"(row) : "memory");
return m;"#,
            self.subgroup_lane(),
            self.dialect.workgroup_address,
        )
    }

    /// Does `access` for each of a lane's elements. With checks on, those past the array's end are left out.
    fn each_element(&self, role: Role, row_major: bool, access: &str) -> String {
        let guard = if self.checks == Checks::On { "if (at < count) " } else { "" };
        let (lane, place) = (self.subgroup_lane(), place(role, row_major));
        format!(
            "const u32 lane = {lane};\n#pragma unroll\nfor (u32 e = 0; e < 8; e++) {{\n    {place}\n    {guard}{access};\n}}"
        )
    }
}

/// The array that a matrix is loaded from or stored to.
struct Memory {
    /// Of the helper, as declared and as given.
    parameters: String,
    arguments: Vec<String>,
    /// Tells apart the helpers' names.
    label: String,
    /// Whether it is plain workgroup memory, whose accesses need no check.
    takes_ldmatrix: bool,
}

impl Writer<'_> {
    fn matrix_memory(&mut self, data: &CooperativeData) -> Option<Memory> {
        let (array, first) = match self.function.expressions[data.pointer] {
            Expression::Access { base, index } => (base, Index::Computed(index)),
            Expression::AccessIndex { base, index } => (base, Index::Fixed(index)),
            _ => return None,
        };
        let (unit, root) = (self.unit, self.root(array)?);
        let &TypeInner::Array { base, size, .. } = self.pointee(array).inner_with(&unit.module.types) else {
            return None;
        };
        let TypeInner::Scalar(scalar) = unit.module.types[base].inner else { return None };
        let count = unit.length(size).map_or_else(|| self.array_length(array), |length| format!("{length}u"));
        let count = self.guard(array).map_or(count.clone(), |guard| format!("({guard} ? {count} : 0u)"));
        let start = self.element(array, Index::Fixed(0)).value(unit, &self.pointee(data.pointer));
        let qualifiers = unit.qualifiers(Some(root)) + if unit.is_volatile(root) { "volatile " } else { "" };
        let (element, word) = (unit.scalar(scalar), unit.scalar(Scalar::U32));
        let is_shared = unit.module.global_variables[root].space == AddressSpace::WorkGroup;
        let order = if data.row_major { "rows" } else { "columns" };
        Some(Memory {
            parameters: format!("{qualifiers}{element}* array, {word} count, {word} first, {word} stride"),
            arguments: vec![format!("&{start}"), count, self.unsigned_index(first), self.value(data.stride)],
            label: self.access(&format!("{order}_{}", if is_shared { "near" } else { "far" }), &qualifiers, &element),
            takes_ldmatrix: is_shared && unit.checks == Checks::Off,
        })
    }

    fn refuse_pointer(&self) -> String {
        self.unit.refuse("a cooperative matrix in anything but an array of scalars in a buffer or in workgroup memory")
    }

    pub fn cooperative_load(&mut self, result: Handle<Expression>, role: Role, data: &CooperativeData) -> String {
        let (unit, ty) = (self.unit, self.unit.cooperative_type(self.inner(result)));
        let Some(memory) = self.matrix_memory(data) else { return self.refuse_pointer() };
        let body = || {
            let access = match role {
                Role::C => "m.at[e] = array[at]",
                _ if memory.takes_ldmatrix => return unit.load_squares(&ty, role, data.row_major),
                _ => "m.at[e / 2] |= (u32)array[at] << e % 2 * 16",
            };
            let zero = (unit.dialect.aggregate)(&ty, "");
            format!("{ty} m = {zero};\n{}\nreturn m;", unit.each_element(role, data.row_major, access))
        };
        call(&unit.helper(&ty, format!("load_{ty}_{}", memory.label), &memory.parameters, body), &memory.arguments)
    }

    pub fn cooperative_store(&mut self, matrix: Handle<Expression>, data: &CooperativeData) {
        let (unit, ty) = (self.unit, self.unit.cooperative_type(self.inner(matrix)));
        let (&TypeInner::CooperativeMatrix { role, .. }, Some(mut memory)) =
            (self.inner(matrix), self.matrix_memory(data))
        else {
            return drop(self.refuse_pointer());
        };
        let access = if role == Role::C { "array[at] = m.at[e]" } else { "array[at] = m.at[e / 2] >> e % 2 * 16" };
        let (name, parameters) = (format!("store_{ty}_{}", memory.label), format!("{}, {ty} m", memory.parameters));
        let store = unit.helper("void", name, &parameters, || unit.each_element(role, data.row_major, access));
        memory.arguments.push(self.value(matrix));
        self.act(&format!("{};", call(&store, &memory.arguments)));
    }

    /// One instruction for the left half of the sums, and one for the right.
    pub fn cooperative_multiply_add(&self, operands: [Handle<Expression>; 3]) -> String {
        let [a, b, c] = operands.map(|it| self.unit.cooperative_type(self.inner(it)));
        let half = |h: usize| {
            let sums: Vec<_> = (4 * h..4 * h + 4).map(|e| format!(r#""+f"(c.at[{e}])"#)).collect();
            format!(
                r#"asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%0, %1, %2, %3}};"
    : {}
    : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[{}]), "r"(b.at[{}]));"#,
                sums.join(", "),
                2 * h,
                2 * h + 1,
            )
        };
        let body = || format!("{}\n{}\nreturn c;", half(0), half(1));
        let name = self.unit.helper(&c, "coop_multiply_add".into(), &format!("{a} a, {b} b, {c} c"), body);
        call(&name, &operands.map(|it| self.value(it)))
    }
}
