//! Inputs and expected outputs that a Rust function works out. [`Case`] and [`Element`] are public.

use std::{collections::BTreeMap, error, rc::Rc, str::FromStr};

use crossflop_backends::{Error, Result, Scalar, catch_panic};

use super::{
    Buffer,
    data::{Form, packed},
    npy::dtype,
    shape::plain,
};
use crate::{benchmark::unknown, record::Params};

/// Why a function that was given to a [`crate::Bench`] has no answer. It ends the run with status 2.
pub type Failure = Box<dyn error::Error + Send + Sync>;

pub trait Sealed: bytemuck::Pod {
    /// `None` for bytes.
    const WGSL: Option<&'static str>;
}

/// What a buffer is read or written as.
///
/// An array of scalars or vectors takes its own scalar type, with three numbers for a `vec3`. Any
/// other buffer takes the type of one of its members, in WGSL's layout. Every buffer takes its bytes, as `u8`.
pub trait Element: Sealed {}

macro_rules! elements {
    ($($rust:ty = $wgsl:expr),*) => {$(
        impl Sealed for $rust {
            const WGSL: Option<&'static str> = $wgsl;
        }
        impl Element for $rust {}
    )*};
}
elements!(
    u8 = None,
    i16 = Some("i16"),
    u16 = Some("u16"),
    i32 = Some("i32"),
    u32 = Some("u32"),
    i64 = Some("i64"),
    u64 = Some("u64"),
    f32 = Some("f32"),
    f64 = Some("f64")
);

/// Gives a buffer as the timed steps find it.
pub type Reader<'a> = &'a dyn Fn(usize) -> Result<Vec<u8>>;

/// One value of each axis, and the inputs that go with them.
pub struct Case<'a> {
    params: &'a Params,
    buffers: &'a [Buffer],
    /// `None` while the inputs are being made.
    reader: Option<Reader<'a>>,
}

impl<'a> Case<'a> {
    pub(super) fn new(params: &'a Params, buffers: &'a [Buffer], reader: Option<Reader<'a>>) -> Self {
        Self { params, buffers, reader }
    }

    /// An axis's value, as a number, a `bool` or a `String`.
    pub fn axis<T: FromStr>(&self, name: &str) -> Result<T, Failure> {
        let text = self.params.get(name).ok_or_else(|| unknown("axis", name, self.params.keys()))?.plain();
        text.parse().map_err(|_| format!("`{name}` is {text}, which is no {}", std::any::type_name::<T>()).into())
    }

    /// A buffer as it is before the timed steps, and after any setup. Only `expect` can ask for one.
    pub fn input<T: Element>(&self, name: &str) -> Result<Vec<T>, Failure> {
        let found = self.buffers.iter().position(|buffer| buffer.name == name);
        let at = found.ok_or_else(|| unknown("buffer", name, self.buffers.iter().map(|buffer| &buffer.name)))?;
        let (shape, mut bytes) = (&self.buffers[at].shape, self.reader.ok_or("`init` cannot read a buffer")?(at)?);
        match (T::WGSL, plain(&shape.layout)) {
            (Some(asked), Some((_, held))) if asked != held.name() => {
                return Err(format!("`{name}` holds {}, and not {asked}", held.name()).into());
            }
            (Some(_), _) => bytes = packed(&bytes, shape),
            (None, _) => bytes.truncate(shape.exact_bytes as usize),
        }
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }
}

type Function = dyn Fn(&Case) -> Result<Vec<u8>, Failure>;

#[derive(Clone)]
pub struct Hook {
    scalar: Option<Scalar>,
    function: Rc<Function>,
}

impl Hook {
    pub fn new<T: Element>(function: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static) -> Self {
        Self {
            scalar: Scalar::ALL.into_iter().find(|scalar| Some(scalar.name()) == T::WGSL),
            function: Rc::new(move |case| Ok(bytemuck::cast_slice(&function(case)?).to_vec())),
        }
    }

    /// The bytes of the whole buffer.
    pub(super) fn call(&self, case: &Case, buffer: &Buffer) -> Result<Vec<u8>> {
        let at_fault = |why: String| Error::Invalid(format!("the function for `{}`: {why}", buffer.name));
        let answer = catch_panic(|| (self.function)(case)).map_err(|panic| at_fault(panic.to_string()))?;
        let (bytes, shape) = (answer.map_err(|why| at_fault(why.to_string()))?, &buffer.shape);
        let form = Form { dtype: self.scalar.map(dtype), row: None, bytes: bytes.len() as u64 };
        form.elements(&shape.layout, shape.tail_len()).map_err(at_fault)?;
        Ok(form.spread(bytes, shape))
    }
}

/// By buffer.
#[derive(Clone, Default)]
pub struct Hooks {
    pub init: BTreeMap<String, Hook>,
    pub expect: BTreeMap<String, Hook>,
}
