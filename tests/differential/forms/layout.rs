//! Reads and writes every scalar of a type, where WGSL's "Memory Layout" section says that it lies.

use std::fmt::Write;

use crate::{
    case::{Case, Data, POISON, Program},
    numbers::{I32, Number, Scalar, Type},
};

/// A type with its layout, which is worked out here and not taken from naga.
#[derive(Clone)]
pub struct Shape {
    name: String,
    /// The attributes that precede the type as a member.
    attributes: String,
    declarations: Vec<String>,
    align: usize,
    size: usize,
    leaves: Vec<Leaf>,
}

#[derive(Clone)]
struct Leaf {
    path: String,
    scalar: Scalar,
    offset: usize,
}

impl Shape {
    pub fn plain(ty: impl Into<Type>) -> Self {
        let ty = ty.into();
        let leaf = |lane| {
            let column = if ty.columns > 1 { format!("[{}]", lane / ty.rows) } else { String::new() };
            let row = if ty.rows > 1 { format!("[{}]", lane % ty.rows) } else { String::new() };
            Leaf { path: column + &row, scalar: ty.scalar, offset: ty.offset(lane) }
        };
        Self {
            name: ty.to_string(),
            attributes: String::new(),
            declarations: Vec::new(),
            align: ty.align(),
            size: ty.size(),
            leaves: (0..ty.lanes()).map(leaf).collect(),
        }
    }

    fn leaves_at(&self, access: String, offset: usize) -> impl Iterator<Item = Leaf> {
        let moved =
            move |leaf: &Leaf| Leaf { path: access.clone() + &leaf.path, offset: offset + leaf.offset, ..*leaf };
        self.leaves.iter().map(moved)
    }

    pub fn array(self, length: usize) -> Self {
        let stride = self.size.next_multiple_of(self.align);
        let leaves = (0..length).flat_map(|index| self.leaves_at(format!("[{index}]"), index * stride)).collect();
        Self { name: format!("array<{}, {length}>", self.name), size: length * stride, leaves, ..self }
    }

    pub fn aligned(self, align: usize) -> Self {
        Self { attributes: format!("{}@align({align}) ", self.attributes), align, ..self }
    }

    pub fn sized(self, size: usize) -> Self {
        Self { attributes: format!("{}@size({size}) ", self.attributes), size, ..self }
    }

    pub fn structure(name: &str, members: impl IntoIterator<Item = Self>) -> Self {
        let (mut declarations, mut leaves, mut body) = (Vec::new(), Vec::new(), String::new());
        let (mut align, mut end) = (1, 0_usize);
        for (index, member) in members.into_iter().enumerate() {
            let offset = end.next_multiple_of(member.align);
            (align, end) = (align.max(member.align), offset + member.size);
            leaves.extend(member.leaves_at(format!(".m{index}"), offset));
            write!(body, " {}m{index}: {},", member.attributes, member.name).unwrap();
            declarations.extend(member.declarations);
        }
        declarations.push(format!("struct {name} {{{body} }}\n"));
        declarations.sort();
        declarations.dedup();
        let size = end.next_multiple_of(align);
        Self { name: name.into(), attributes: String::new(), declarations, align, size, leaves }
    }

    /// The scalars count from 1, which even an f16 holds exactly.
    fn numbered(&self) -> impl Iterator<Item = (Number, &Leaf)> {
        (1..).map(Number::Int).zip(&self.leaves)
    }

    fn bytes(&self, padding: u8) -> Vec<u8> {
        let mut bytes = vec![padding; self.size.next_multiple_of(4)];
        for (number, leaf) in self.numbered() {
            bytes[leaf.offset..][..leaf.scalar.bytes()].copy_from_slice(&leaf.scalar.encode(number));
        }
        bytes
    }

    fn source(&self, space: &str) -> String {
        let Self { name, declarations, .. } = self;
        let binding = if space == "immediate" { "" } else { "@group(0) @binding(0)" };
        let mut body = String::new();
        for (index, Leaf { path, scalar, .. }) in self.leaves.iter().enumerate() {
            writeln!(body, "  scalars[{index}] = i32(source{path}); built{path} = {scalar}({});", index + 1).unwrap();
        }
        format!(
            "{}{binding} var<{space}> source: {name};
             @group(0) @binding(1) var<storage, read_write> scalars: array<i32>;
             @group(0) @binding(2) var<storage, read_write> built: {name};
             @group(0) @binding(3) var<storage, read_write> copied: {name};
             @group(0) @binding(4) var<storage, read_write> relayed: {name};
             var<workgroup> in_workgroup: {name};
             var<private> in_private: {name};
             fn through(value: {name}) -> {name} {{ var held = value; return held; }}
             @compute @workgroup_size(1) fn main() {{\n{body}
               copied = source;
               in_workgroup = source;
               in_private = in_workgroup;
               relayed = through(in_private);
             }}",
            declarations.concat()
        )
    }

    /// The type is read from `space`, and written to storage both scalar by scalar and whole.
    pub fn case(self, name: &str, space: &str) -> Case {
        const WRITTEN: [&str; 3] = ["built", "copied", "relayed"];
        // Other padding than the outputs have, so that copying it shows.
        let source = self.bytes(!POISON);
        let mut data = Vec::from(WRITTEN.map(|name| (name, Data::Poisoned(source.len()))));
        data.push(("scalars", Data::Poisoned(4 * self.leaves.len())));
        data.push(("source", if space == "storage" { Data::Storage(source) } else { Data::Value(source) }));
        Case::new(Program::new(name, &self.source(space), data), move |outputs, verdict| {
            for ((number, leaf), found) in self.numbered().zip(outputs["scalars"].chunks(4)) {
                verdict.compare("a scalar of source", &leaf.path, number.into(), I32.decode(found));
            }
            for name in WRITTEN {
                for (at, (&want, &found)) in self.bytes(POISON).iter().zip(&outputs[name]).enumerate() {
                    let holds = |leaf: &&Leaf| (leaf.offset..leaf.offset + leaf.scalar.bytes()).contains(&at);
                    let part = self.leaves.iter().find(holds).map_or("padding", |leaf| &leaf.path);
                    let (want, found) = (i128::from(want).into(), Number::Int(found.into()));
                    verdict.compare(name, format_args!("byte {at}, of {part}"), want, found);
                }
            }
        })
    }
}
