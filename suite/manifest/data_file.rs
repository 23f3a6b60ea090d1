//! A buffer's contents outside a device: a `.npy` file of version 1 to 3, a raw file, or a Rust vector.
//!
//! The crates for `.npy` parse its header with pest, whose stack guard needs a C compiler, which the rest of the build
//! does not. That header is a Python literal with three keys, and is TOML but for a few spellings.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use crossflop_backends::{Element, Layout, Scalar};
use itertools::Itertools;
use serde::Deserialize;
use toml::Value;

use super::{
    mistake::ensure,
    shape::{Shape, array_element, as_elements},
};
use crate::files::has_extension;

const MAGIC: &[u8] = b"\x93NUMPY";
/// numpy itself reads no longer header.
const MOST_HEADER_BYTES: u32 = 10_000;
const PYTHON_TO_TOML: [(&str, &str); 5] = [(":", "="), ("(", "["), (")", "]"), ("True", "true"), ("False", "false")];

pub const NPZ_REFUSAL: &str =
    "it is a .npz, a zip archive of arrays, as numpy.savez writes one: save the array by itself with numpy.save";

/// A type as numpy describes it: a code such as `<f4`, or the list of a structured type's fields.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct Dtype(String);

impl From<Value> for Dtype {
    fn from(described: Value) -> Self {
        Self(described.as_str().map_or_else(|| described.to_string(), Into::into))
    }
}

impl Dtype {
    pub fn of(element: Element) -> Self {
        // numpy's letter for each kind of number is the first of WGSL's name.
        let kind = &element.name()[..1];
        Self(format!("{}{kind}{}", if element.bytes() == 1 { '|' } else { '<' }, element.bytes()))
    }

    /// Gives numpy's name for the kind, and the bytes, of a type that is one number.
    fn kind_and_bytes(&self) -> Option<(&'static str, u64)> {
        let code = self.0.strip_prefix(['<', '>', '|'])?;
        let kind = ["float", "int", "uint", "complex", "bool"].into_iter().find(|kind| code.starts_with(&kind[..1]))?;
        Some((kind, code[1..].parse::<u8>().ok()?.into()))
    }

    /// A big-endian type is no element type.
    fn element(&self) -> Option<Element> {
        Element::ALL.iter().copied().find(|&element| Self::of(element).0 == self.0)
    }

    /// Lists the types of a structured type's numbers, or else this type if it is a number.
    fn numbers(&self) -> impl Iterator<Item = Self> {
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

#[derive(Deserialize)]
struct Header {
    descr: Dtype,
    fortran_order: bool,
    shape: Vec<u64>,
}

impl Header {
    /// Reads up to the start of the data.
    fn read(mut file: impl Read) -> Result<Self, &'static str> {
        const NOT_NPY: &str = "it is not a .npy file, as numpy.save writes one";
        let (mut opening, mut length) = ([0; 8], [0; 4]);
        file.read_exact(&mut opening).or(Err(NOT_NPY))?;
        if !opening.starts_with(MAGIC) {
            return Err(if opening.starts_with(b"PK") { NPZ_REFUSAL } else { NOT_NPY });
        }
        let width = if opening[6] == 1 { 2 } else { 4 };
        file.read_exact(&mut length[..width]).or(Err(NOT_NPY))?;
        let length = Some(u32::from_le_bytes(length)).filter(|&length| length <= MOST_HEADER_BYTES).ok_or(NOT_NPY)?;
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text).or(Err(NOT_NPY))?;
        let python = String::from_utf8_lossy(&text).trim().to_owned();
        let toml = PYTHON_TO_TOML.iter().fold(python, |text, (from, to)| text.replace(from, to));
        toml.parse().and_then(Value::try_into).or(Err(NOT_NPY))
    }

    /// The size of the data is known only for a type that is one number.
    fn data_bytes(&self) -> Option<u64> {
        Some(self.shape.iter().copied().fold(self.descr.kind_and_bytes()?.1, u64::saturating_mul))
    }
}

/// Writes a header of version 1, padded so that the data begins at a multiple of 64 bytes.
fn npy_header(element: Element, shape: &[u64]) -> Vec<u8> {
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape}), }}", Dtype::of(element).0);
    let length = (MAGIC.len() + 4 + text.len() + 1).next_multiple_of(64) - MAGIC.len() - 4;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}

/// What is known of some data before it is read.
pub struct DataFormat {
    /// Raw bytes have no type.
    pub dtype: Option<Dtype>,
    /// The length of the last dimension, in an array of two or more.
    pub row_len: Option<u64>,
    pub bytes: u64,
    /// The offset of the data in its file.
    pub start: u64,
}

fn type_mismatch(found: &Dtype, held: &[Scalar]) -> String {
    let mut held = held.iter().map(|&it| format!("{} ('{}' in numpy)", it.name(), Dtype::of(it.into()).0));
    format!("it holds {found}, and the buffer holds {}", held.join(" and "))
}

/// Checks that each type of number in the data is that of some member, but for its sign. Bytes suit any buffer.
fn check_members(dtype: &Dtype, layout: &Layout) -> Result<(), String> {
    let fields = Shape::new(&layout.clone().into(), 1)?.fields;
    let held: Vec<_> = Scalar::ALL.into_iter().filter(|&it| fields.iter().any(|field| field.scalar == it)).collect();
    let is_alike = |a: Element, b: Element| a.bits() == b.bits() && a.is_float() == b.is_float();
    let suits = |found: Element| found.bytes() == 1 || held.iter().any(|&it| is_alike(found, it.into()));
    let misfit = dtype.numbers().find(|found| !found.element().is_some_and(suits));
    misfit.map_or(Ok(()), |found| Err(type_mismatch(&found, &held)))
}

/// The bytes of a number, if this is an array of `vec3`. A buffer has room for four numbers in each such vector.
fn vec3_width(layout: &Layout) -> Option<usize> {
    array_element(layout).filter(|(lanes, _)| *lanes == 3).map(|(_, scalar)| scalar.bytes() as usize)
}

impl DataFormat {
    /// Reads no more of the file than its header.
    pub fn of_file(path: &Path) -> Result<Self, String> {
        let unreadable = |error: io::Error| error.to_string();
        let mut file = File::open(path).map_err(unreadable)?;
        let header = has_extension(path, "npy").then(|| Header::read(&file)).transpose()?;
        let start = file.stream_position().map_err(unreadable)?;
        let bytes = file.metadata().map_err(unreadable)?.len().saturating_sub(start);
        let Some(header) = header else { return Ok(Self { dtype: None, row_len: None, bytes, start }) };
        let is_transposed = header.fortran_order && header.shape.iter().filter(|&&len| len > 1).count() > 1;
        let promised = header.data_bytes().unwrap_or(bytes);
        ensure!(!header.descr.0.contains("|O"), "it holds Python objects, and not numbers");
        ensure!(!is_transposed, "it is in Fortran order: save numpy.ascontiguousarray of it");
        ensure!(promised == bytes, "its header promises {promised} bytes, and it has {bytes}");
        let row_len = header.shape.last().copied().filter(|_| header.shape.len() > 1);
        Ok(Self { dtype: Some(header.descr), row_len, bytes, start })
    }

    pub fn read(&self, path: &Path, shape: &Shape) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(path)?, vec![0; self.bytes as usize]);
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes).map(|()| self.unpacked(bytes, shape))
    }

    /// Counts the data's elements as a buffer of this type has them. The buffer needs `wanted`, if that is known.
    pub fn elements(&self, layout: &Layout, wanted: Option<u64>) -> Result<u64, String> {
        let (head, mut stride, fixed_len) = as_elements(layout);
        match (&self.dtype, array_element(layout)) {
            (Some(found), Some((lanes, scalar))) => {
                ensure!(found.element() == Some(scalar.into()), "{}", type_mismatch(found, &[scalar]));
                if let Some(row) = self.row_len.filter(|row| *row > 1 && !row.is_multiple_of(lanes)) {
                    return Err(format!("its rows have {row} numbers, and the buffer's vectors have {lanes}"));
                }
                // Typed data has no padding in a `vec3`.
                stride = lanes * scalar.bytes();
            }
            (Some(found), None) => check_members(found, layout)?,
            (None, _) => {}
        }
        let bytes = self.bytes;
        let is_whole = bytes > head && (bytes - head).is_multiple_of(stride);
        ensure!(is_whole || head == 0, "its {bytes} bytes are not {head} and then elements of {stride}");
        ensure!(is_whole, "its {bytes} bytes are not one or more elements of {stride} bytes");
        let count = (bytes - head) / stride;
        let wanted = fixed_len.or(wanted).unwrap_or(count);
        ensure!(count == wanted, "it has {count} elements, and the buffer has {wanted}");
        Ok(count)
    }

    /// Lays out, as the buffer holds it, data that [`Self::elements`] has accepted.
    pub fn unpacked(&self, mut bytes: Vec<u8>, shape: &Shape) -> Vec<u8> {
        if let Some(width) = vec3_width(&shape.layout).filter(|_| self.dtype.is_some()) {
            bytes = bytes.chunks(3 * width).flat_map(|vector| vector.iter().chain(&[0; 8][..width])).copied().collect();
        }
        bytes.resize(shape.bytes as usize, 0);
        bytes
    }
}

/// Gives a buffer's bytes without the padding of its `vec3`s, and without what follows its last element.
pub fn packed(bytes: &[u8], shape: &Shape) -> Vec<u8> {
    let bytes = &bytes[..shape.exact_bytes as usize];
    match vec3_width(&shape.layout) {
        Some(width) => bytes.chunks(4 * width).flat_map(|vector| &vector[..3 * width]).copied().collect(),
        None => bytes.to_vec(),
    }
}

/// An array of vectors gets a row for each vector. A buffer of several scalar types is saved as its bytes.
pub fn write_npy(path: &Path, bytes: &[u8], shape: &Shape) -> io::Result<()> {
    let element = shape.fields.iter().map(|field| Element::from(field.scalar)).all_equal_value().unwrap_or(Element::U8);
    let bytes = packed(bytes, shape);
    let numbers = bytes.len() as u64 / element.bytes();
    let dimensions = match array_element(&shape.layout) {
        Some((lanes @ 2.., _)) => vec![numbers / lanes, lanes],
        _ => vec![numbers],
    };
    let mut file = File::create(path)?;
    file.write_all(&npy_header(element, &dimensions)).and_then(|()| file.write_all(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_of_any_version_and_type_is_read() {
        let text = "{'descr': [('shape', '<f4', (3,)), ('id', '<u4')], 'fortran_order': True, 'shape': (7, 2), }\n";
        let file = [MAGIC, &[2, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes(), b"data"].concat();
        let mut rest = &file[..];
        let read = Header::read(&mut rest).unwrap();
        assert_eq!((read.fortran_order, &read.shape[..], read.data_bytes()), (true, &[7, 2][..], None));
        assert_eq!((read.descr.numbers().join(", "), rest), ("f32 (float32), u32 (uint32)".into(), &b"data"[..]));

        let written = npy_header(Element::F16, &[5, 3]);
        let read = Header::read(&written[..]).unwrap();
        assert_eq!((read.descr.0.as_str(), read.data_bytes(), written.len()), ("<f2", Some(30), 128));
        assert!((0..written.len()).all(|cut| Header::read(&written[..cut]).is_err()));
    }
}
