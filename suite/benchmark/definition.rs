//! The one type of benchmark, and the cases that a run makes of its axes.

use std::{rc::Rc, sync::Arc};

use crossflop_backends::{Checks, Error, Result};
use itertools::Itertools;

use super::{Axis, AxisValues, Case, Definition, Problem, Scale, Variant};
use crate::record::{BenchmarkId, Group, Params, RowKind, Seed, Value};

/// A run has at most this many jobs, and so a benchmark at most this many cases.
pub const MOST_JOBS: usize = 20_000;

type ProblemMaker = Rc<dyn Fn(&Case, &str) -> Result<Problem>>;

/// Looks for mistakes in all the cases of a run, before any is measured.
type Validator = Rc<dyn Fn(&[Params]) -> Result<Validation>>;

/// The default cases on a device, or with none those of a full run on a large GPU. The first is the most telling.
type CaseList = fn(Option<Scale>) -> Vec<Params>;

/// The runs in which a benchmark's energy is measured. That takes half a second a row, so no quick run does it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metered {
    Always,
    /// Those that name it or its group.
    WhenSelected,
    /// Those that name the benchmark itself.
    WhenNamed,
}

#[derive(Clone, derive_more::Debug)]
#[debug("{name:?}")]
pub struct Benchmark {
    pub name: String,
    pub group: Option<Group>,
    /// What its figures say about a device.
    pub kind: Option<RowKind>,
    pub summary: &'static str,
    /// One line on how its work is counted.
    pub counted: &'static str,
    /// The axis `checks` is not among these, since it belongs to the portable variants.
    pub axes: Vec<Axis>,
    /// Its default cases, unless they are the axes' defaults crossed. A run that names no benchmark takes the first.
    pub listed_cases: Option<CaseList>,
    pub variants: Vec<Variant>,
    /// The setting of WGSL's runtime checks that a case's name leaves unsaid.
    pub usual_checks: Checks,
    /// The settings that run unless the user names others.
    pub default_checks: Vec<Checks>,
    /// A flush would defeat the benchmark, so it runs in the mode `warm` whichever is asked for.
    pub is_warm: bool,
    pub metered: Metered,
    /// Its inputs follow the case's seed, so that a second seed gives a second check.
    pub is_seeded: bool,
    /// Whether a function can be a variant. Its inputs must then be seeded, and any way to its outputs a fair one.
    pub takes_functions: bool,
    /// Its inputs and outputs with their shapes, as a function gets and gives them.
    pub signature: &'static str,
    /// Whether a case needs a second device of the same API.
    pub needs_peer: fn(&Params) -> bool,
    /// The user's files that define it, unless it is compiled into the program.
    pub definition: Option<Arc<Definition>>,
    pub make_problem: ProblemMaker,
    pub validate: Validator,
}

/// What a benchmark learns from looking at all the cases of a run.
#[derive(Default)]
pub struct Validation {
    /// The axes that change how the work is done, and not the work.
    pub settings: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether some output has no reference, so that only other rows can confirm it.
    pub needs_agreement: bool,
    /// Whether [`Check::save`](super::Check::save) can write its tensors.
    pub can_save: bool,
}

impl Benchmark {
    pub fn new(name: &str, group: Group, kind: RowKind, problem: impl Fn(&Case) -> Result<Problem> + 'static) -> Self {
        Self { group: Some(group), kind: Some(kind), ..Self::ungrouped(name, move |case, _| problem(case)) }
    }

    pub fn ungrouped(name: &str, problem: impl Fn(&Case, &str) -> Result<Problem> + 'static) -> Self {
        Self {
            name: name.into(),
            group: None,
            kind: None,
            summary: "",
            counted: "",
            axes: Vec::new(),
            listed_cases: None,
            variants: Vec::new(),
            usual_checks: Checks::Off,
            default_checks: vec![Checks::Off],
            is_warm: false,
            metered: Metered::WhenSelected,
            is_seeded: true,
            takes_functions: false,
            signature: "",
            needs_peer: |_| false,
            definition: None,
            make_problem: Rc::new(problem),
            validate: Rc::new(|_| Ok(Validation::default())),
        }
    }

    pub fn id(&self) -> BenchmarkId {
        BenchmarkId { name: self.name.clone(), has_file: self.definition.is_some() }
    }

    pub fn axis(&self, name: &str) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.name == name)
    }

    pub fn variant(&self, name: &str) -> Result<&Variant> {
        let found = self.variants.iter().find(|variant| variant.name == name);
        found.ok_or_else(|| Error::Failed(format!("{} has no variant `{name}`", self.name)))
    }

    /// Whether the params give an admissible value to each axis that needs one, and to nothing else.
    pub fn admits(&self, params: &Params) -> bool {
        let is_set = |axis: &Axis| params.get(&axis.name).map_or(axis.is_optional(), |value| axis.admits(value));
        self.axes.iter().all(is_set) && params.keys().all(|name| self.axis(name).is_some())
    }

    pub fn case(&self, params: &Params, seed: Seed) -> Result<Case> {
        let case = self.admits(params).then(|| Case { params: params.clone(), seed });
        case.ok_or_else(|| Error::Failed(format!("{params:?} is not a case of {}", self.name)))
    }

    /// Fails as unsupported for a case that the check could not judge.
    pub fn problem(&self, case: &Case, variant: &str) -> Result<Problem> {
        (self.make_problem)(case, variant)
    }

    /// The default cases, with the named values in place of theirs. Without a `scale`, an axis whose defaults depend on
    /// the device has only its fixed ones.
    pub fn cases(&self, named: &AxisValues, scale: Option<Scale>) -> Result<Vec<Params>> {
        self.first_cases(usize::MAX, named, scale)
    }

    /// The same, from no more than `most` of the listed cases.
    pub fn first_cases(&self, most: usize, named: &AxisValues, scale: Option<Scale>) -> Result<Vec<Params>> {
        let mut listed = self.listed_cases.map_or_else(|| vec![Params::new()], |list| list(scale));
        listed.truncate(most);
        listed.iter_mut().for_each(|params| params.retain(|axis, _| named.get(axis).is_none()));
        self.crossed(listed.into_iter().unique_by(|params| Value::list(params, ",")).collect(), named, scale)
    }

    /// Crosses some partial cases with the axes that they lack, with the named values or else the defaults. The size
    /// varies fastest, so that a sweep reads down a table.
    fn crossed(&self, partial: Vec<Params>, named: &AxisValues, scale: Option<Scale>) -> Result<Vec<Params>> {
        let axes = self.axes.iter().filter(|axis| !axis.is_optional() || named.has(axis));
        let mut axes = axes.filter(|axis| partial.iter().all(|params| !params.contains_key(&axis.name))).collect_vec();
        axes.sort_by_key(|axis| axis.name == Axis::SIZE);
        let counts = axes.iter().map(|axis| named.or_defaults(axis).len().max(1));
        if counts.fold(partial.len(), usize::saturating_mul) > MOST_JOBS {
            return Err(Self::too_many_jobs());
        }
        let is_thinned = scale.is_some_and(|scale| scale.is_quick) && named.get(Axis::SIZE).is_none();
        let values = |axis: &Axis, params: &Params| match axis.device_defaults.zip(scale) {
            _ if named.has(axis) => named.or_defaults(axis),
            Some((defaults, scale)) => {
                let so_far = Case { params: params.clone(), seed: Seed::default() };
                defaults(scale, &so_far).into_iter().map(Value::Integer).collect()
            }
            None if is_thinned && axis.has_one_quick_default => axis.defaults[..1].to_vec(),
            None => axis.defaults.clone(),
        };
        Ok(axes.into_iter().fold(partial, |cases, axis| {
            let with =
                |params: &Params, value| params.clone().into_iter().chain([(axis.name.clone(), value)]).collect();
            cases.iter().flat_map(|params| values(axis, params).into_iter().map(|value| with(params, value))).collect()
        }))
    }

    pub fn too_many_jobs() -> Error {
        Error::Invalid(format!("that is more than {MOST_JOBS} measurements: name fewer values, benchmarks or devices"))
    }
}
