//! The header of numpy's `.npy` format, versions 1 to 3.
//!
//! It is a Python literal with three keys. The crates that parse such literals need a C compiler,
//! which the rest of the build does not.

use std::io::{self, Read};

use crossflop_backends::Scalar;

const MAGIC: &[u8] = b"\x93NUMPY";
/// numpy itself reads no longer header.
const MOST_BYTES: u32 = 10_000;

pub(super) const ARCHIVE: &str =
    "it is a .npz, a zip archive of arrays, as numpy.savez writes one: save the array by itself with numpy.save";

#[derive(Debug, PartialEq)]
pub(super) struct Header {
    /// As `<f4`, or a list of fields.
    pub dtype: String,
    pub is_fortran: bool,
    pub sides: Vec<u64>,
    /// Where the data begins.
    pub start: u64,
}

pub(super) fn dtype(scalar: Scalar) -> String {
    format!("<{}{}", &scalar.name()[..1], scalar.bytes())
}

/// What numpy calls a type of one number, as `float64` for `<f8`.
pub(super) fn type_name(dtype: &str) -> Option<String> {
    let (order, rest) = dtype.split_at_checked(1).filter(|(order, _)| ["<", ">", "|"].contains(order))?;
    let kinds = [("f", "float"), ("i", "int"), ("u", "uint"), ("c", "complex"), ("b", "bool")];
    let (kind, bytes) =
        kinds.into_iter().find_map(|(code, kind)| Some((kind, rest.strip_prefix(code)?.parse::<u8>().ok()?)))?;
    Some(format!("{}{kind}{}", if order == ">" { "big-endian " } else { "" }, 8 * u32::from(bytes)))
}

/// What follows the key's colon. A structured type's field may have a key's name, but has no colon after it.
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
    let sides = entry(text, "shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    Some(Header {
        dtype: dtype.to_owned(),
        is_fortran: entry(text, "fortran_order")?.starts_with("True"),
        sides: sides.filter(|side| !side.is_empty()).map(|side| side.parse().ok()).collect::<Option<_>>()?,
        start,
    })
}

impl Header {
    pub fn read(mut file: impl Read) -> io::Result<Self> {
        let foreign = || io::Error::other("it is not a .npy file, as numpy.save writes one");
        let (mut opening, mut length) = ([0; 8], [0; 4]);
        file.read_exact(&mut opening).map_err(|_| foreign())?;
        if !opening.starts_with(MAGIC) {
            return Err(if opening.starts_with(b"PK") { io::Error::other(ARCHIVE) } else { foreign() });
        }
        let width = if opening[6] == 1 { 2 } else { 4 };
        file.read_exact(&mut length[..width]).map_err(|_| foreign())?;
        let length = Some(u32::from_le_bytes(length)).filter(|&length| length <= MOST_BYTES).ok_or_else(foreign)?;
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text).map_err(|_| foreign())?;
        parse(&String::from_utf8_lossy(&text), (opening.len() + width + text.len()) as u64).ok_or_else(foreign)
    }

    /// `None` for a type that is not one number.
    pub fn data_bytes(&self) -> Option<u64> {
        let each = self.dtype.strip_prefix(['<', '>', '|'])?.strip_prefix(['f', 'i', 'u', 'b', 'c'])?.parse().ok()?;
        Some(self.sides.iter().fold(each, |bytes: u64, &side| bytes.saturating_mul(side)))
    }
}

/// Of version 1, padded so that the data begins at a multiple of 64 bytes.
pub(super) fn header(dtype: &str, sides: &[u64]) -> Vec<u8> {
    let sides: String = sides.iter().map(|side| format!("{side},")).collect();
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({sides}), }}");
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
        assert_eq!((read.is_fortran, &read.sides[..], read.data_bytes()), (true, &[7, 2][..], None));
        assert_eq!(read.start, 12 + text.len() as u64);

        let written = header("<f2", &[5, 3]);
        let read = Header::read(&written[..]).unwrap();
        assert_eq!((read.dtype.as_str(), read.data_bytes(), read.start), ("<f2", Some(30), 128));
        assert!((0..written.len()).all(|cut| Header::read(&written[..cut]).is_err()));
    }
}
