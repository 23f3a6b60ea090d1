//! A buffer's contents outside a device: a `.npy` file, a raw file, or a Rust vector.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use crossflop_backends::{Layout, Scalar};

use super::{
    npy::{self, Header, dtype},
    number::{load, store},
    shape::{Shape, plain},
};
use crate::files::has_extension;

/// What is known of some data before it is read.
#[derive(Clone, Debug)]
pub(super) struct Form {
    /// `None` for raw bytes.
    pub dtype: Option<String>,
    /// The last side of an array of two or more dimensions.
    pub row: Option<u64>,
    pub bytes: u64,
}

fn mismatch(found: &str, held: &[Scalar]) -> String {
    let in_numpy = npy::type_name(found).unwrap_or_else(|| found.into());
    let name = Scalar::ALL.into_iter().find(|&it| dtype(it) == found).map(|it| format!("{} ({in_numpy})", it.name()));
    let held: Vec<_> = held.iter().map(|&it| format!("{} ('{}' in numpy)", it.name(), dtype(it))).collect();
    format!("it holds {}, and the buffer holds {}", name.unwrap_or(in_numpy), held.join(" and "))
}

/// Each type of number in the data, which may be structured, has to be that of some member. Bytes suit any buffer.
fn admit_members(described: &str, layout: &Layout) -> Result<(), String> {
    let fields = Shape::new(&layout.clone().into(), 1)?.fields;
    let held: Vec<_> = Scalar::ALL.into_iter().filter(|&it| fields.iter().any(|field| field.scalar == it)).collect();
    let unsigned = |dtype: &str| dtype.replace('i', "u");
    let is_held =
        |found: &&str| unsigned(found) == "|u1" || held.iter().any(|&it| unsigned(&dtype(it)) == unsigned(found));
    let mut numbers = described.split(['\'', '"']).filter(|part| npy::type_name(part).is_some());
    numbers.find(|found| !is_held(found)).map_or(Ok(()), |found| Err(mismatch(found, &held)))
}

impl Form {
    /// Typed data has three numbers for a `vec3`, which has room for four in a buffer.
    fn is_packed(&self, layout: &Layout) -> bool {
        self.dtype.is_some() && matches!(plain(layout), Some((3, _)))
    }

    /// The bytes before the buffer's array, the bytes of an element, and the elements if they are fixed.
    fn measures(&self, layout: &Layout) -> (u64, u64, Option<u64>) {
        match (layout, plain(layout)) {
            (&Layout::Array { len, .. }, Some((lanes, scalar))) if self.is_packed(layout) => {
                (0, lanes * scalar.bytes(), len)
            }
            (&Layout::Array { stride, len, .. }, _) => (0, stride, len),
            _ => layout.tail().map_or((0, layout.least_bytes(), Some(1)), |(offset, stride)| (offset, stride, None)),
        }
    }

    /// The elements that it has for a buffer of this type, which needs `wanted` if that is known.
    pub fn elements(&self, layout: &Layout, wanted: Option<u64>) -> Result<u64, String> {
        if let Some((found, (lanes, scalar))) = self.dtype.as_ref().zip(plain(layout)) {
            if *found != dtype(scalar) {
                return Err(mismatch(found, &[scalar]));
            }
            if let Some(row) = self.row.filter(|row| *row > 1 && row % lanes != 0) {
                return Err(format!("its rows have {row} numbers, and the buffer's vectors have {lanes}"));
            }
        }
        if let Some(found) = self.dtype.as_ref().filter(|_| plain(layout).is_none()) {
            admit_members(found, layout)?;
        }
        let (head, each, fixed) = self.measures(layout);
        let count = self.bytes.checked_sub(head).filter(|rest| *rest > 0 && rest % each == 0).map(|rest| rest / each);
        match (count, fixed.or(wanted)) {
            (None, _) if head > 0 => {
                Err(format!("its {} bytes are not {head} and then elements of {each}", self.bytes))
            }
            (None, _) => Err(format!("its {} bytes are not one or more elements of {each} bytes", self.bytes)),
            (Some(count), Some(wanted)) if count != wanted => {
                Err(format!("it has {count} elements, and the buffer has {wanted}"))
            }
            (Some(count), _) => Ok(count),
        }
    }

    /// As the buffer holds it. [`Self::elements`] has accepted it.
    pub fn spread(&self, mut bytes: Vec<u8>, shape: &Shape) -> Vec<u8> {
        if !self.is_packed(&shape.layout) {
            bytes.resize(shape.bytes as usize, 0);
            return bytes;
        }
        let (mut spread, field) = (shape.zeroes(), &shape.fields[0]);
        for index in 0..field.count() {
            store(
                &mut spread,
                field.offset(index),
                field.scalar,
                load(&bytes, index * field.scalar.bytes(), field.scalar),
            );
        }
        spread
    }
}

/// A buffer's bytes without the padding of its `vec3`s, and without what follows its last element.
pub(super) fn packed(bytes: &[u8], shape: &Shape) -> Vec<u8> {
    let bytes = &bytes[..shape.exact_bytes as usize];
    match plain(&shape.layout) {
        Some((3, scalar)) => {
            let width = scalar.bytes() as usize;
            bytes.chunks(4 * width).flat_map(|vector| &vector[..3 * width]).copied().collect()
        }
        _ => bytes.to_vec(),
    }
}

#[derive(Clone, Debug)]
pub(super) struct DataFile {
    pub path: PathBuf,
    pub form: Form,
    start: u64,
}

fn npy_form(file: File, size: u64) -> io::Result<(Form, u64)> {
    let header = Header::read(file)?;
    let (sides, bytes) = (&header.sides, size.saturating_sub(header.start));
    let why = match header.data_bytes() {
        _ if header.dtype.contains("|O") => "it holds Python objects, and not numbers".into(),
        _ if header.is_fortran && sides.iter().filter(|&&side| side > 1).count() > 1 => {
            "it is in Fortran order: save numpy.ascontiguousarray of it".into()
        }
        Some(promised) if promised != bytes => format!("its header promises {promised} bytes, and it has {bytes}"),
        _ => {
            let row = sides.last().copied().filter(|_| sides.len() > 1);
            return Ok((Form { dtype: Some(header.dtype), row, bytes }, header.start));
        }
    };
    Err(io::Error::other(why))
}

impl DataFile {
    /// Reads no more than its header.
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let (file, size) = (File::open(&path)?, path.metadata()?.len());
        let (form, start) = match has_extension(&path, "npy") {
            true => npy_form(file, size)?,
            false => (Form { dtype: None, row: None, bytes: size }, 0),
        };
        Ok(Self { path, form, start })
    }

    pub fn read(&self, shape: &Shape) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, vec![0; self.form.bytes as usize]);
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes).map(|()| self.form.spread(bytes, shape))
    }
}

/// An array of vectors has a row for each. A buffer of several scalar types is saved as its bytes.
pub fn write_npy(path: &Path, bytes: &[u8], shape: &Shape) -> io::Result<()> {
    let (bytes, scalar) = (packed(bytes, shape), shape.fields[0].scalar);
    let numbers = bytes.len() as u64 / scalar.bytes();
    let (dtype, sides) = match plain(&shape.layout) {
        Some((lanes @ 2.., _)) => (dtype(scalar), vec![numbers / lanes, lanes]),
        _ if shape.fields.iter().all(|field| field.scalar == scalar) => (dtype(scalar), vec![numbers]),
        _ => ("|u1".into(), vec![bytes.len() as u64]),
    };
    let mut file = File::create(path)?;
    file.write_all(&npy::header(&dtype, &sides)).and_then(|()| file.write_all(&bytes))
}
