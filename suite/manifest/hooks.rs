//! Inputs and expected outputs that a user's Rust function computes.
//!
//! [`HookContext`] and [`HostType`] are public API, under the names `Case` and `Element`.

use std::{any::type_name, collections::BTreeMap, error, rc::Rc, str::FromStr};

use crossflop_backends::{Element, catch_panic};

use super::{
    data_file::{DataFormat, Dtype, packed},
    mistake::ensure,
    shape::{Shape, array_element},
};
use crate::{benchmark::unknown, record::Params};

/// Why a function that was given to a [`crate::Bench`] has no answer. A failure ends the run with status 2.
pub type Failure = Box<dyn error::Error + Send + Sync>;

pub trait Sealed: bytemuck::Pod {
    const ELEMENT: Element;
}

/// A Rust type that a buffer is read or written as.
///
/// An array of scalars or vectors takes its own scalar type, with three numbers for a `vec3`. Any
/// other buffer takes the type of one of its members, in WGSL's layout. Every buffer takes its bytes, as `u8`.
pub trait HostType: Sealed {}

macro_rules! host_types {
    ($($rust:ty = $element:ident),*) => {$(
        impl Sealed for $rust {
            const ELEMENT: Element = Element::$element;
        }
        impl HostType for $rust {}
    )*};
}
host_types!(u8 = U8, i16 = I16, u16 = U16, i32 = I32, u32 = U32, i64 = I64, u64 = U64, f32 = F32, f64 = F64);

/// Gives the buffer of that name as the timed steps find it.
pub type InputReader<'a> = &'a dyn Fn(&str) -> Result<(Vec<u8>, Shape), Failure>;

/// One value of each axis, and the inputs that go with them.
pub struct HookContext<'a> {
    pub(super) params: &'a Params,
    pub(super) inputs: InputReader<'a>,
}

impl HookContext<'_> {
    /// Gives an axis's value, as a number, a `bool` or a `String`.
    pub fn axis<T: FromStr>(&self, name: &str) -> Result<T, Failure> {
        let text = self.params.get(name).ok_or_else(|| unknown("axis", name, self.params.keys()))?.plain();
        text.parse().map_err(|_| format!("`{name}` is {text}, which is no {}", type_name::<T>()).into())
    }

    /// Gives a buffer as it is before the timed steps, and after any setup. Only `expect` can ask for one.
    pub fn input<T: HostType>(&self, name: &str) -> Result<Vec<T>, Failure> {
        let (bytes, shape) = (self.inputs)(name)?;
        if T::ELEMENT == Element::U8 {
            return Ok(bytemuck::pod_collect_to_vec(&bytes[..shape.exact_bytes as usize]));
        }
        let held = array_element(&shape.layout).map_or(T::ELEMENT, |(_, scalar)| scalar.into());
        ensure!(held == T::ELEMENT, "`{name}` holds {held}, and not {}", T::ELEMENT);
        Ok(bytemuck::pod_collect_to_vec(&packed(&bytes, &shape)))
    }
}

/// Gives the bytes of a whole buffer of some shape.
pub type Hook = Rc<dyn Fn(&HookContext, &Shape) -> Result<Vec<u8>, Failure>>;

/// Wraps a user's function, so that its numbers are checked against the buffer's type and laid out as that has them.
pub fn hook<T: HostType>(function: impl Fn(&HookContext) -> Result<Vec<T>, Failure> + 'static) -> Hook {
    Rc::new(move |context, shape| {
        let bytes: Vec<u8> = bytemuck::cast_slice(&catch_panic(|| function(context))??).to_vec();
        let dtype = (T::ELEMENT != Element::U8).then(|| Dtype::of(T::ELEMENT));
        let format = DataFormat { dtype, row_len: None, bytes: bytes.len() as u64, start: 0 };
        format.elements(&shape.layout, Some(shape.tail_len))?;
        Ok(format.unpacked(bytes, shape))
    })
}

/// The functions of a [`crate::Bench`], by the name of their buffer.
#[derive(Clone, Default)]
pub struct Hooks {
    pub init: BTreeMap<String, Hook>,
    pub expect: BTreeMap<String, Hook>,
}
