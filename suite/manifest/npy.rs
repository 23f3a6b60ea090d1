//! The header of numpy's `.npy` format, versions 1 to 3.
//!
//! The header is a Python literal with three keys. npyz and ndarray-npy parse it with pest, whose stack guard needs a C
//! compiler, which the rest of the build does not. They would replace only the header's few lines here.

use std::{fmt, io::Read};

use crossflop_backends::{Element, ElementClass};

const MAGIC: &[u8] = b"\x93NUMPY";
/// numpy itself reads no longer header.
const MOST_BYTES: u32 = 10_000;

pub const NPZ_REFUSAL: &str =
    "it is a .npz, a zip archive of arrays, as numpy.savez writes one: save the array by itself with numpy.save";

/// A type as numpy describes it: a code such as `<f4`, or the list of a structured type's fields.
pub struct Dtype(pub String);

impl Dtype {
    pub fn of(element: Element) -> Self {
        let kind = match element.class() {
            ElementClass::Float => 'f',
            ElementClass::Signed => 'i',
            ElementClass::Unsigned => 'u',
        };
        Self(format!("{}{kind}{}", if element.bytes() == 1 { '|' } else { '<' }, element.bytes()))
    }

    /// Gives numpy's name for the kind, and the bytes, of a type that is one number.
    fn kind_and_bytes(&self) -> Option<(&'static str, u64)> {
        let code = self.0.strip_prefix(['<', '>', '|'])?;
        let kind = ["float", "int", "uint", "complex", "bool"].into_iter().find(|kind| code.starts_with(&kind[..1]))?;
        Some((kind, code[1..].parse::<u8>().ok()?.into()))
    }

    /// A big-endian type is no element type.
    pub fn element(&self) -> Option<Element> {
        let (kind, bytes) = self.kind_and_bytes()?;
        format!("{}{}", &kind[..1], 8 * bytes).parse().ok().filter(|&element| Self::of(element).0 == self.0)
    }

    /// Lists the types of a structured type's numbers, or else this type if it is a number.
    pub fn numbers(&self) -> impl Iterator<Item = Self> {
        self.0.split(['\'', '"']).map(|part| Self(part.into())).filter(|part| part.kind_and_bytes().is_some())
    }
}

/// Prints the type for a message, as `f64 (float64)`.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind_and_bytes(), self.element()) {
            (Some((kind, bytes)), Some(element)) => write!(f, "{element} ({kind}{})", 8 * bytes),
            (Some((kind, bytes)), None) if self.0.starts_with('>') => write!(f, "big-endian {kind}{}", 8 * bytes),
            (Some((kind, bytes)), None) => write!(f, "{kind}{}", 8 * bytes),
            (None, _) => self.0.fmt(f),
        }
    }
}

pub struct Header {
    pub dtype: Dtype,
    pub is_fortran: bool,
    pub shape: Vec<u64>,
    /// The offset of the data in the file.
    pub start: u64,
}

/// Gives what follows a key's colon. A structured type's field may have a key's name, but has no colon after it.
fn entry<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let after = text.match_indices(key).map(|(at, _)| &text[at + key.len()..]);
    after.filter_map(|rest| rest.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':')).next().map(str::trim_start)
}

fn parse(text: &str, start: u64) -> Option<Header> {
    let described = entry(text, "descr")?;
    let dtype = match described.strip_prefix(['\'', '"']) {
        Some(quoted) => quoted.split(['\'', '"']).next()?,
        None => &described[..=described.rfind(']')?],
    };
    let shape = entry(text, "shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    Some(Header {
        dtype: Dtype(dtype.into()),
        is_fortran: entry(text, "fortran_order")?.starts_with("True"),
        shape: shape.filter(|len| !len.is_empty()).map(|len| len.parse().ok()).collect::<Option<_>>()?,
        start,
    })
}

impl Header {
    pub fn read(mut file: impl Read) -> Result<Self, &'static str> {
        const NOT_NPY: &str = "it is not a .npy file, as numpy.save writes one";
        let (mut opening, mut length) = ([0; 8], [0; 4]);
        file.read_exact(&mut opening).or(Err(NOT_NPY))?;
        if !opening.starts_with(MAGIC) {
            return Err(if opening.starts_with(b"PK") { NPZ_REFUSAL } else { NOT_NPY });
        }
        let width = if opening[6] == 1 { 2 } else { 4 };
        file.read_exact(&mut length[..width]).or(Err(NOT_NPY))?;
        let length = Some(u32::from_le_bytes(length)).filter(|&length| length <= MOST_BYTES).ok_or(NOT_NPY)?;
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text).or(Err(NOT_NPY))?;
        parse(&String::from_utf8_lossy(&text), (opening.len() + width + text.len()) as u64).ok_or(NOT_NPY)
    }

    /// The size of the data is known only for a type that is one number.
    pub fn data_bytes(&self) -> Option<u64> {
        Some(self.shape.iter().copied().fold(self.dtype.kind_and_bytes()?.1, u64::saturating_mul))
    }
}

/// Writes a header of version 1, padded so that the data begins at a multiple of 64 bytes.
pub fn header(element: Element, shape: &[u64]) -> Vec<u8> {
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape}), }}", Dtype::of(element).0);
    let length = (MAGIC.len() + 4 + text.len() + 1).next_multiple_of(64) - MAGIC.len() - 4;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_of_any_version_and_type_is_read() {
        let text = "{'descr': [('shape', '<f4', (3,)), ('id', '<u4')], 'fortran_order': True, 'shape': (7, 2), }\n";
        let read =
            Header::read(&[MAGIC, &[2, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()[..]).unwrap();
        assert_eq!((read.is_fortran, &read.shape[..], read.data_bytes()), (true, &[7, 2][..], None));
        assert_eq!(read.start, 12 + text.len() as u64);

        let written = header(Element::F16, &[5, 3]);
        let read = Header::read(&written[..]).unwrap();
        assert_eq!((read.dtype.0.as_str(), read.data_bytes(), read.start), ("<f2", Some(30), 128));
        assert!((0..written.len()).all(|cut| Header::read(&written[..cut]).is_err()));
    }
}
