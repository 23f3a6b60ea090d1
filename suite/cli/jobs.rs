//! Crosses benchmarks, axes, devices and variants into jobs.

use crossflop_backends::Device;

use super::{
    RunArguments, Usage,
    axes::Chosen,
    precedents::{Case, Precedents},
    subject::{Origin, Subject},
};
use crate::{
    catalog::{Axis, Group, METERED, Offer, Params, SLOW_TO_COMPILE, Scale, Seed, Tier, Value, extend_once, unknown},
    measure::{Constants, Criteria, Effort, Job},
    record::Mode,
};

const MOST_JOBS: usize = 20_000;

fn too_many() -> Usage {
    Usage(format!("that is more than {MOST_JOBS} measurements: name fewer values, benchmarks or devices"))
}

/// Which variants run, and how they are timed.
pub(super) struct Manner {
    /// Empty for all, as `variants` is.
    tiers: Vec<Tier>,
    variants: Vec<String>,
    modes: Vec<Mode>,
    effort: Effort,
    criteria: Criteria,
    pub seed: Seed,
    is_profiled: bool,
    is_whole_catalog: bool,
}

impl Manner {
    pub fn of(subjects: &[Subject], arguments: &RunArguments) -> Result<Self, Usage> {
        let (known, mut modes) =
            (|| subjects.iter().flat_map(|subject| &subject.offers).map(|offer| &offer.name), Vec::new());
        let find = |name: &String| {
            let found = known().find(|known| known.eq_ignore_ascii_case(name.trim()));
            found.cloned().ok_or_else(|| Usage(unknown("variant", name, known())))
        };
        extend_once(&mut modes, if arguments.modes.is_empty() { vec![Mode::Cold] } else { arguments.modes.clone() });
        let effort = if arguments.quick { Effort::Quick } else { Effort::Full };
        Ok(Self {
            tiers: arguments.tiers.clone(),
            variants: arguments.variants.iter().map(find).collect::<Result<_, _>>()?,
            modes,
            effort,
            criteria: arguments.sampling.criteria(effort)?,
            seed: arguments.seed.map_or_else(Seed::random, Seed),
            is_profiled: arguments.is_profiled,
            is_whole_catalog: arguments.benchmarks.is_empty() && arguments.resident.is_empty(),
        })
    }

    fn meters(&self, subject: &Subject) -> bool {
        self.effort == Effort::Full && (!self.is_whole_catalog || METERED.contains(&subject.name.as_str()))
    }

    /// Whether the command asks for all that the catalog has, and so for what it once had.
    pub fn is_whole_catalog(&self) -> bool {
        self.is_whole_catalog
    }

    /// By the names that a record has.
    pub fn takes(&self, tier: &str, variant: &str) -> bool {
        let names_nothing = self.is_whole_catalog && self.tiers.is_empty() && self.variants.is_empty();
        !(names_nothing && self.effort == Effort::Quick && variant == SLOW_TO_COMPILE)
            && (self.tiers.is_empty() || self.tiers.iter().any(|it| it.name() == tier))
            && (self.variants.is_empty() || self.variants.iter().any(|it| it == variant))
    }

    pub fn includes(&self, variant: &Offer) -> bool {
        self.takes(variant.tier.name(), &variant.name)
    }

    pub fn modes(&self, subject: &Subject) -> &[Mode] {
        if let Origin::Catalog { is_warm: true, .. } = subject.origin { &[Mode::Warm] } else { &self.modes }
    }
}

/// The chosen values that suit the axis, or else its defaults.
pub(super) fn values(axis: &Axis, chosen: &Chosen) -> Vec<Value> {
    let values = chosen.get(&axis.name).unwrap_or(&axis.defaults);
    values.iter().filter(|value| axis.admits(value)).cloned().collect()
}

/// The size varies fastest, so that a sweep reads down the table. Only the catalog needs a `scale`.
pub(super) fn cases(subject: &Subject, chosen: &Chosen, scale: Option<Scale>) -> Result<Vec<Params>, Usage> {
    let default_n = match subject.origin {
        Origin::Catalog { default_n, .. } if !chosen.contains_key(Axis::SIZE) => scale.map(|scale| (default_n, scale)),
        _ => None,
    };
    // A shader has its own value for what is not named.
    let is_set = |axis: &&Axis| subject.custom().is_none() || !values(axis, chosen).is_empty();
    let (sizes, others): (Vec<_>, Vec<_>) =
        subject.axes.iter().filter(is_set).partition(|axis| axis.name == Axis::SIZE);
    let counts = sizes.iter().chain(&others).map(|axis| values(axis, chosen).len().max(1));
    if counts.fold(1, usize::saturating_mul) > MOST_JOBS {
        return Err(too_many());
    }
    // f64 would repeat the bandwidths of f32.
    let is_thinned = |axis: &Axis| {
        let is_quick = default_n.is_some_and(|(_, scale)| scale.is_quick) && !chosen.contains_key(&axis.name);
        is_quick && axis.name == Axis::TYPE && matches!(subject.origin, Origin::Catalog { group: Group::Bandwidth, .. })
    };
    let mut cases = vec![Params::new()];
    for axis in others.into_iter().chain(sizes) {
        let by_chip = axis.by_chip.zip(scale).filter(|_| !chosen.contains_key(&axis.name));
        let longer = cases.iter().flat_map(|params| {
            let sizes = default_n.filter(|_| axis.name == Axis::SIZE).map(|(sizes, scale)| sizes(scale, params));
            let values = match sizes.or(by_chip.map(|(defaults, scale)| defaults(scale))) {
                Some(counts) => counts.into_iter().map(Value::Integer).collect(),
                None if is_thinned(axis) => axis.defaults[..1].to_vec(),
                None => values(axis, chosen),
            };
            values.into_iter().map(|value| params.clone().into_iter().chain([(axis.name.clone(), value)]).collect())
        });
        cases = longer.collect();
    }
    Ok(cases)
}

/// Device by device, so that each is opened once. No job has its [`Job::own`] yet.
pub(super) fn cross(
    subjects: &[Subject],
    chosen: &Chosen,
    devices: &[(&Device, Scale)],
    manner: &Manner,
    precedents: &Precedents,
) -> Result<Vec<Job>, Usage> {
    let mut jobs = Vec::new();
    for (&(device, scale), subject) in
        devices.iter().flat_map(|device| subjects.iter().map(move |subject| (device, subject)))
    {
        let offers =
            subject.offers.iter().filter(|offer| offer.apis.contains(&device.id.api) && manner.includes(offer));
        let scale = if manner.effort == Effort::Quick { scale.quick() } else { scale };
        let (modes, usual) = (manner.modes(subject), cases(subject, chosen, Some(scale))?);
        for Case { params, defaults } in precedents.cases(device, subject, chosen, usual) {
            let offers = offers.clone().filter(|offer| (offer.takes)(&params));
            for (&mode, offer) in modes.iter().flat_map(|mode| offers.clone().map(move |offer| (mode, offer))) {
                let checks = match offer.tier {
                    Tier::Portable => subject.checks(chosen).into_iter().map(Some).collect(),
                    _ => vec![None],
                };
                jobs.extend(checks.into_iter().map(|checks| Job {
                    benchmark: subject.name.clone(),
                    kind: subject.kind(),
                    params: params.clone(),
                    defaults: defaults.clone(),
                    seed: manner.seed,
                    device: device.id,
                    peer: None,
                    variant: offer.name.clone(),
                    tier: offer.tier,
                    revision: offer.revision.clone(),
                    mode,
                    checks,
                    constants: Constants::new(),
                    effort: manner.effort,
                    criteria: manner.criteria,
                    is_metered: manner.meters(subject),
                    is_profiled: manner.is_profiled,
                    own: None,
                }));
            }
            if jobs.len() > MOST_JOBS {
                return Err(too_many());
            }
        }
    }
    Ok(jobs)
}
