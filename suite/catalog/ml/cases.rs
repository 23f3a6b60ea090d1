//! What the group's benchmarks share in their axes and their default cases.

use crate::{
    catalog::common::*,
    record::{Params, TYPE_AXIS, Value},
};

/// The 16-bit types. bf16 is first, since most models use it, and so it is the type of a run that names no benchmark.
pub const HALVES: [&str; 2] = ["bf16", "f16"];

/// Which of a benchmark's lists of shapes a device gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    /// A model's own shapes.
    Full,
    /// For an integrated or a small GPU, and for a quick run on any GPU.
    Reduced,
    /// For a CPU.
    Small,
    /// For an emulator.
    Tiny,
}

impl Size {
    pub fn of(scale: Option<Scale>) -> Self {
        /// A GPU whose tensors are this large has at least 7 GiB.
        const LARGE_TENSOR_BYTES: u64 = 1 << 30;
        let Some(scale) = scale else { return Self::Full };
        match scale.kind {
            Kind::Discrete if !scale.is_quick && scale.full_tensor_bytes >= LARGE_TENSOR_BYTES => Self::Full,
            Kind::Discrete | Kind::Integrated => Self::Reduced,
            Kind::Cpu => Self::Small,
            Kind::Emulated => Self::Tiny,
        }
    }
}

/// A case for each shape in each of the types. A shape has a value for each of the axes.
pub fn in_types<const N: usize>(axes: [&str; N], shapes: &[[u64; N]], types: &[&str]) -> Vec<Params> {
    let case = |shape: &[u64; N], name: &str| {
        let sizes = axes.iter().zip(shape).map(|(&axis, &size)| (axis.into(), Value::Integer(size)));
        sizes.chain([(TYPE_AXIS.into(), name.into())]).collect()
    };
    shapes.iter().flat_map(|shape| types.iter().map(move |name| case(shape, name))).collect()
}

/// An axis for one side of a tensor, whose values come from the default cases.
pub fn side(name: &str) -> Axis {
    Axis { is_amount: name != Axis::SIZE, ..Axis::counts(name, [1, u64::MAX], &[]) }
}

/// Skips a case with a tensor that no device could hold, so that no later product of its sides overflows. Kernels may
/// also rely on each side being below 2^31.
pub fn admit(tensor: &str, sides: &[u64]) -> Result<()> {
    let elements = sides.iter().copied().fold(1, u64::saturating_mul);
    if elements > 1 << 40 || sides.iter().any(|&side| side >= 1 << 31) {
        let why =
            format!("{tensor} would be {sides:?}: a side has to be below 2^31, and a tensor has 2^40 elements at most");
        return Err(Error::Unsupported(why));
    }
    Ok(())
}

/// What all the group's benchmarks have in common.
pub fn layer(name: &str, problem: fn(&Case) -> Result<Problem>, cases: fn(Option<Scale>) -> Vec<Params>) -> Benchmark {
    let benchmark = Benchmark::new(name, Group::Ml, RowKind::Layer, problem);
    Benchmark { listed_cases: Some(cases), metered: Metered::WhenNamed, ..benchmark }
}
