//! Types whose layout in WGSL is not the one that C would give them.

use crate::{case::Case, forms::layout::Shape, numbers::*};

fn plain(ty: impl Into<Type>) -> Shape {
    Shape::plain(ty)
}

/// Each vector after a scalar and before one, which goes into a vec3's fourth place.
fn vectors(scalar: Scalar) -> Shape {
    Shape::structure("Vectors", [1, 3, 1, 2, 1, 4, 3, 3, 2, 1].map(|rows| plain(scalar.vector(rows))))
}

fn matrices(float: Scalar) -> Shape {
    let shapes = (2..=4).flat_map(|columns| (2..=4).map(move |rows| float.matrix(columns, rows)));
    Shape::structure("Matrices", shapes.flat_map(|shape| [plain(shape), plain(float)]))
}

fn arrays() -> Shape {
    let tail_padded = Shape::structure("Pair", [plain(F32.vector(2)), plain(U32)]);
    let members = [
        plain(I32).array(3),
        plain(F32.vector(3)).array(2),
        plain(U32),
        plain(U32.vector(2)).array(2).array(3),
        plain(F32.matrix(2, 3)).array(2),
        tail_padded.array(3),
        plain(I32),
    ];
    Shape::structure("Arrays", members)
}

/// These types keep to the stricter rules of the uniform address space.
fn nested() -> Shape {
    let inner = Shape::structure("Inner", [plain(I32.vector(3)), plain(F32), plain(U32)]);
    let middle = Shape::structure("Middle", [plain(U32), inner.clone().array(2), plain(F32.matrix(3, 2))]);
    Shape::structure("Outer", [plain(F32), inner, plain(I32), middle, plain(U32.vector(3)).array(2), plain(I32)])
}

/// naga does not let a member's `@align` raise its struct's, so none is above the vec4's.
fn attributes() -> Shape {
    let members = [
        plain(U32).sized(12),
        plain(I32),
        plain(U32).sized(5),
        plain(F32).aligned(16),
        plain(F32).aligned(8).sized(20),
        plain(I32.vector(3)).sized(16),
        plain(U32),
        plain(F32.vector(4)),
        plain(U32).sized(36),
    ];
    Shape::structure("Attributes", members)
}

fn mixed_widths() -> Shape {
    let odd = Shape::structure("Odd", [plain(F16), plain(I16), plain(U16)]);
    let members = [plain(F16), plain(U64), odd.array(3), plain(F32), plain(F16.vector(3)).array(2), plain(F64)];
    Shape::structure("Mixed", members.into_iter().chain([plain(I16).array(3), plain(I64.vector(3)), plain(U16)]))
}

pub fn cases() -> Vec<Case> {
    const BUFFERS: &[&str] = &["storage", "uniform"];
    const ANY: &[&str] = &["storage", "uniform", "immediate"];
    let shapes: [(&str, Shape, &[&str]); 16] = [
        ("a_bare_scalar", plain(U32), ANY),
        ("a_bare_vec3", plain(F32.vector(3)), ANY),
        ("a_bare_matrix", plain(F32.matrix(3, 3)), ANY),
        ("a_bare_array_of_vec3", plain(I32.vector(3)).array(3), BUFFERS),
        ("f32_vectors", vectors(F32), ANY),
        ("f16_vectors", vectors(F16), BUFFERS),
        ("u16_vectors", vectors(U16), &["storage"]),
        ("i64_vectors", vectors(I64), &["uniform"]),
        ("f64_vectors", vectors(F64), BUFFERS),
        ("f32_matrices", matrices(F32), BUFFERS),
        ("f16_matrices", matrices(F16), BUFFERS),
        ("f64_matrices", matrices(F64), &["storage"]),
        ("arrays", arrays(), &["storage"]),
        ("nested_structs", nested(), BUFFERS),
        ("align_and_size", attributes(), BUFFERS),
        ("mixed_widths", mixed_widths(), &["storage"]),
    ];
    let in_each_space = |(name, shape, spaces): (&'static str, Shape, &'static [&str])| {
        spaces.iter().map(move |space| shape.clone().case(&format!("layout_holds_for_{name}_in_{space}"), space))
    };
    shapes.into_iter().flat_map(in_each_space).collect()
}
