//! A buffer's contents outside a device: a `.npy` file, a raw file, or a Rust vector.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use crossflop_backends::{Element, Layout, Scalar};
use itertools::Itertools;

use super::{
    mistake::ensure,
    npy::{self, Dtype, Header},
    shape::{Shape, array_element},
};
use crate::files::has_extension;

/// What is known of some data before it is read.
pub struct DataFormat {
    /// Raw bytes have no type.
    pub dtype: Option<Dtype>,
    /// The length of the last dimension, in an array of two or more.
    pub row_len: Option<u64>,
    pub bytes: u64,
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
    /// Counts the data's elements as a buffer of this type has them. The buffer needs `wanted`, if that is known.
    pub fn elements(&self, layout: &Layout, wanted: Option<u64>) -> Result<u64, String> {
        let (head, mut stride, fixed_len) = match (layout, layout.tail()) {
            (&Layout::Array { stride, len, .. }, _) => (0, stride, len),
            (_, Some((offset, stride))) => (offset, stride, None),
            (_, None) => (0, layout.least_bytes(), Some(1)),
        };
        match (&self.dtype, array_element(layout)) {
            (Some(found), Some((lanes, scalar))) => {
                ensure!(found.element() == Some(scalar.into()), "{}", type_mismatch(found, &[scalar]));
                let row = self.row_len.filter(|row| *row > 1).unwrap_or(lanes);
                ensure!(
                    row.is_multiple_of(lanes),
                    "its rows have {row} numbers, and the buffer's vectors have {lanes}"
                );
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

pub struct DataFile {
    pub path: PathBuf,
    pub format: DataFormat,
    /// The offset of the data in the file.
    start: u64,
}

impl DataFile {
    /// Reads no more of the file than its header.
    pub fn open(path: PathBuf) -> Result<Self, String> {
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|error| error.to_string())?;
        if !has_extension(&path, "npy") {
            return Ok(Self { path, format: DataFormat { dtype: None, row_len: None, bytes: size }, start: 0 });
        }
        let header = Header::read(file)?;
        let (shape, bytes) = (&header.shape, size.saturating_sub(header.start));
        let is_transposed = header.is_fortran && shape.iter().filter(|&&len| len > 1).count() > 1;
        let promised = header.data_bytes().unwrap_or(bytes);
        ensure!(!header.dtype.0.contains("|O"), "it holds Python objects, and not numbers");
        ensure!(!is_transposed, "it is in Fortran order: save numpy.ascontiguousarray of it");
        ensure!(promised == bytes, "its header promises {promised} bytes, and it has {bytes}");
        let row_len = shape.last().copied().filter(|_| shape.len() > 1);
        Ok(Self { path, start: header.start, format: DataFormat { dtype: Some(header.dtype), row_len, bytes } })
    }

    pub fn read(&self, shape: &Shape) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, vec![0; self.format.bytes as usize]);
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes).map(|()| self.format.unpacked(bytes, shape))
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
    file.write_all(&npy::header(element, &dimensions)).and_then(|()| file.write_all(&bytes))
}
