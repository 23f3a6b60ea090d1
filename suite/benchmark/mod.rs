//! What a benchmark is: axes, variants, and for each case a problem with tensors, a work count and a check.
//!
//! The catalog, manifests and the caller's functions all produce a [`Benchmark`], and the engine runs it without knowing its source.

mod axis;
mod axis_values;
mod case;
mod definition;
mod files;
mod function;
mod hint;
mod problem;
mod random;
mod ranges;
mod scale;
mod suggest;
mod tensor;
mod variant;

pub use axis::{Axis, DeviceDefaults, Domain};
pub use axis_values::{AxisValues, checks_of};
pub use case::{Case, element_of};
pub use definition::{Benchmark, MOST_JOBS, Metered, Validation};
pub use files::Definition;
pub use function::{Arguments, Function, Invocation, Returned};
pub use hint::{Neighbours, hint};
pub use problem::{Check, Computation, Miscount, Outputs, Problem, Stop, Timed, Verdict, worst};
pub use random::scramble;
pub use scale::Scale;
pub use suggest::{is_like, unknown};
pub use tensor::{Contents, Difference, Fill, Role, Tensor, tabulate};
pub use variant::{Phase, PlanBuilder, Tunable, Variant, grid_sides};
