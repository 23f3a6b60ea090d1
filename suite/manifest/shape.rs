//! Flattens a buffer of some type and length into fields, which say where each of its numbers is.

use std::sync::Arc;

use crossflop_backends::{Layout, Scalar};

use super::mistake::ensure;

const MOST_FIELDS: usize = 10_000;

#[derive(Clone, Debug)]
struct Dimension {
    /// The members that WGSL names before this dimension's index.
    path: String,
    count: u64,
    stride: u64,
}

/// All the numbers that one member has, in every element of the arrays around it.
#[derive(Clone, Debug)]
pub struct Field {
    pub scalar: Scalar,
    offset: u64,
    /// The outermost dimension comes first.
    dimensions: Vec<Dimension>,
    /// The members that WGSL names after the last index.
    path: String,
}

impl Field {
    pub fn count(&self) -> u64 {
        self.dimensions.iter().map(|dimension| dimension.count).product()
    }

    /// The byte offset of the field's `index`th number.
    #[inline]
    pub fn offset(&self, mut index: u64) -> u64 {
        let Some((outermost, inner)) = self.dimensions.split_first() else { return self.offset };
        let mut offset = self.offset;
        for dimension in inner.iter().rev() {
            offset += index % dimension.count * dimension.stride;
            index /= dimension.count;
        }
        offset + index * outermost.stride
    }

    /// What follows the buffer's name in WGSL to reach the `index`th number, such as `[7].position[1]`.
    pub fn place(&self, mut index: u64) -> String {
        self.dimensions.iter().rev().fold(self.path.clone(), |after, dimension| {
            let at = index % dimension.count;
            index /= dimension.count;
            format!("{}[{at}]{after}", dimension.path)
        })
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// The size up to the end of the last element.
    pub exact_bytes: u64,
    /// The size on a device, which is at least the type's own and a multiple of 4.
    pub bytes: u64,
    pub layout: Arc<Layout>,
    pub fields: Vec<Field>,
}

fn collect_fields(layout: &Layout, tail_len: u64, mut outer: Field, fields: &mut Vec<Field>) -> Result<(), String> {
    ensure!(fields.len() <= MOST_FIELDS, "its type has too many members: the limit is {MOST_FIELDS}");
    let mut index =
        |count, stride| outer.dimensions.push(Dimension { path: std::mem::take(&mut outer.path), count, stride });
    match *layout {
        Layout::Scalar(scalar) => fields.push(Field { scalar, ..outer }),
        Layout::Vector(lanes, scalar) => {
            index(lanes, scalar.bytes());
            fields.push(Field { scalar, ..outer });
        }
        Layout::Array { ref element, stride, len } => {
            index(len.unwrap_or(tail_len), stride);
            collect_fields(element, tail_len, outer, fields)?;
        }
        Layout::Struct { ref members, .. } => {
            for member in members {
                let (offset, path) = (outer.offset + member.offset, format!("{}.{}", outer.path, member.name));
                collect_fields(&member.layout, tail_len, Field { offset, path, ..outer.clone() }, fields)?;
            }
        }
    }
    Ok(())
}

/// Gives the lanes and the scalar type of an element, if this is an array of scalars or vectors.
pub fn array_element(layout: &Layout) -> Option<(u64, Scalar)> {
    let Layout::Array { element, .. } = layout else { return None };
    match **element {
        Layout::Scalar(scalar) => Some((1, scalar)),
        Layout::Vector(lanes, scalar) => Some((lanes, scalar)),
        _ => None,
    }
}

impl Shape {
    /// `tail_len` is the length of the runtime-sized array, if there is one.
    pub fn new(layout: &Arc<Layout>, tail_len: u64) -> Result<Self, String> {
        let exact = layout
            .tail()
            .map_or(Some(layout.least_bytes()), |(offset, stride)| tail_len.checked_mul(stride)?.checked_add(offset));
        let padded = exact.and_then(|bytes| bytes.max(layout.least_bytes()).checked_next_multiple_of(4));
        let (exact_bytes, bytes) = exact.zip(padded).ok_or("its size overflows 64 bits")?;
        let (root, mut fields) =
            (Field { scalar: Scalar::U32, offset: 0, dimensions: Vec::new(), path: String::new() }, Vec::new());
        collect_fields(layout, tail_len, root, &mut fields)?;
        Ok(Self { exact_bytes, bytes, layout: Arc::clone(layout), fields })
    }

    pub fn tail_len(&self) -> Option<u64> {
        self.layout.tail().map(|(offset, stride)| (self.exact_bytes - offset) / stride)
    }
}
