//! Flattens a buffer of some type and length into fields, which say where each of its numbers is.

use std::sync::Arc;

use crossflop_backends::{Layout, Scalar};
use rayon::prelude::*;

use super::{mistake::ensure, number::Number};

const MOST_FIELDS: usize = 10_000;

/// The count and the stride of an array or a vector.
type Dimension = (u64, u64);

/// All the numbers that one member has, in every element of the arrays around it.
#[derive(Clone, Debug)]
pub struct Field {
    pub scalar: Scalar,
    offset: u64,
    /// The outermost dimension comes first.
    dimensions: Vec<Dimension>,
}

impl Field {
    pub fn count(&self) -> u64 {
        self.dimensions.iter().map(|(count, _)| count).product()
    }

    pub fn indices(&self) -> impl ParallelIterator<Item = u64> {
        (0..self.count()).into_par_iter()
    }

    #[inline]
    pub fn offset(&self, mut index: u64) -> u64 {
        let Some(((_, outer_stride), inner)) = self.dimensions.split_first() else { return self.offset };
        let mut offset = self.offset;
        for (count, stride) in inner.iter().rev() {
            offset += index % count * stride;
            index /= count;
        }
        offset + index * outer_stride
    }

    #[inline]
    pub fn bits(&self, bytes: &[u8], index: u64) -> u64 {
        let (mut word, width) = ([0; 8], self.scalar.bytes() as usize);
        word[..width].copy_from_slice(&bytes[self.offset(index) as usize..][..width]);
        u64::from_le_bytes(word)
    }

    pub fn number(&self, bytes: &[u8], index: u64) -> Number {
        Number::from_bits(self.bits(bytes, index), self.scalar)
    }
}

/// What follows a buffer's name in WGSL to reach the number at a byte offset, such as `[7].position[1]`.
pub fn place(layout: &Layout, offset: u64) -> String {
    match layout {
        Layout::Scalar(_) => String::new(),
        Layout::Vector(_, scalar) => format!("[{}]", offset / scalar.bytes()),
        Layout::Array { element, stride, .. } => format!("[{}]{}", offset / stride, place(element, offset % stride)),
        Layout::Struct { members, .. } => {
            let member = members.iter().rfind(|member| member.offset <= offset);
            member.map(|it| format!(".{}{}", it.name, place(&it.layout, offset - it.offset))).unwrap_or_default()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// The size up to the end of the last element.
    pub exact_bytes: u64,
    /// The size on a device, which is at least the type's own and a multiple of 4.
    pub bytes: u64,
    /// The length of the runtime-sized array, if there is one.
    pub tail_len: u64,
    pub layout: Arc<Layout>,
    pub fields: Vec<Field>,
}

/// Adds the fields of a type that lies at `offset`, inside the arrays `outer`. `len` is that of a runtime-sized array.
fn collect(fields: &mut Vec<Field>, layout: &Layout, offset: u64, outer: &[Dimension], len: u64) -> Result<(), String> {
    ensure!(fields.len() <= MOST_FIELDS, "its type has too many members: the limit is {MOST_FIELDS}");
    let inside = |count, stride| [outer, &[(count, stride)]].concat();
    match *layout {
        Layout::Scalar(scalar) => fields.push(Field { scalar, offset, dimensions: outer.to_vec() }),
        Layout::Vector(lanes, scalar) => {
            fields.push(Field { scalar, offset, dimensions: inside(lanes, scalar.bytes()) })
        }
        Layout::Array { ref element, stride, len: fixed } => {
            collect(fields, element, offset, &inside(fixed.unwrap_or(len), stride), len)?;
        }
        Layout::Struct { ref members, .. } => {
            for member in members {
                collect(fields, &member.layout, offset + member.offset, outer, len)?;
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

/// Views any type as a head and then elements. Gives the head's bytes, the stride, and the count if that is fixed.
pub fn as_elements(layout: &Layout) -> (u64, u64, Option<u64>) {
    match (layout, layout.tail()) {
        (&Layout::Array { stride, len, .. }, _) => (0, stride, len),
        (_, Some((head, stride))) => (head, stride, None),
        (_, None) => (0, layout.least_bytes(), Some(1)),
    }
}

impl Shape {
    pub fn new(layout: &Arc<Layout>, tail_len: u64) -> Result<Self, String> {
        let (head, stride, fixed_len) = as_elements(layout);
        let exact = fixed_len.unwrap_or(tail_len).checked_mul(stride).and_then(|bytes| bytes.checked_add(head));
        let padded = exact.and_then(|bytes| bytes.max(layout.least_bytes()).checked_next_multiple_of(4));
        let (exact_bytes, bytes) = exact.zip(padded).ok_or("its size overflows 64 bits")?;
        let mut fields = Vec::new();
        collect(&mut fields, layout, 0, &[], tail_len)?;
        Ok(Self { exact_bytes, bytes, tail_len, layout: Arc::clone(layout), fields })
    }
}
