//! How far a function's output may be from its reference's, and the verdict on one that is further.
//!
//! Unless the caller gives a tolerance, the measure is the reference's own distance from itself in higher precision. A
//! right kernel may be some times as far, since it rounds at other places and sums in another order. It may not come
//! near the distance that the next narrower type would have.

use crossflop_backends::Element;

use super::distance::{Distance, Furthest, Numbers, SHORTEST_ROW, Target, typical};
use crate::{
    benchmark::{Neighbours, Stop, Tensor, Verdict, hint},
    record::Accuracy,
};

/// With fewer numbers than this, their root mean square is too much a matter of chance to be judged.
const LEAST_FOR_A_MEAN: usize = 256;

/// An output of zeroes has errors of about 1, so a tolerance of more than this would prove too little.
const MOST_USEFUL: f64 = 0.5;

/// Relative errors, of the furthest number and of all in the root mean square.
#[derive(Clone, Copy, Default)]
struct Errors {
    each: f64,
    mean: f64,
}

impl Errors {
    fn of(distance: Distance) -> Self {
        Self { each: distance.furthest.error, mean: distance.root_mean_square() }
    }

    fn max(self, other: Self) -> Self {
        Self { each: self.each.max(other.each), mean: self.mean.max(other.mean) }
    }
}

fn next_narrower(element: Element) -> Element {
    match element {
        Element::F64 => Element::F32,
        Element::F32 => Element::F16,
        Element::F16 => Element::Bf16,
        _ => Element::Fp8,
    }
}

/// Below this a float's steps no longer shrink, so an error is taken relative to it.
fn least_normal(element: Element) -> f64 {
    match element {
        Element::F64 => f64::MIN_POSITIVE,
        Element::F16 => half::f16::MIN_POSITIVE.into(),
        Element::Fp8 => 1.0 / 64.0,
        _ => f32::MIN_POSITIVE.into(),
    }
}

/// The place of an element, such as `out[3, 17]`.
fn place(Tensor { name, shape, .. }: &Tensor, index: usize) -> String {
    let along = |side: usize| index as u64 / shape[side + 1..].iter().product::<u64>() % shape[side];
    if shape.is_empty() { name.clone() } else { format!("{name}{:?}", Vec::from_iter((0..shape.len()).map(along))) }
}

/// A reduction has so many elements of an input for each of its `outputs`, and a product sums along a side of a matrix.
fn terms(shape: &[u64], outputs: usize) -> u64 {
    let longest_side = shape.iter().copied().max().filter(|_| shape.len() > 1);
    longest_side.unwrap_or(1).max(shape.iter().product::<u64>() / outputs as u64)
}

/// The rule for one output.
pub(super) struct Tolerance {
    pub tensor: Tensor,
    given: Option<f64>,
    /// About how many terms the sum that gives one number may have.
    terms: f64,
    /// The reference's own errors on the seeds that were tried beforehand.
    seen: Errors,
    /// The typical magnitude of an output with too few numbers to show it in one call.
    typical: f64,
}

impl Tolerance {
    /// `trials` has the reference's answer and the precise one for each of some seeds.
    pub fn new(
        tensor: Tensor,
        given: Option<f64>,
        inputs: &[Vec<u64>],
        trials: &[[Numbers; 2]],
    ) -> Result<Self, String> {
        let len = trials.first().map_or(1, |[reference, _]| reference.len());
        let few: Vec<_> = trials.iter().filter(|_| len < SHORTEST_ROW).flat_map(|[_, it]| it.read(0..len)).collect();
        let terms = inputs.iter().map(|shape| terms(shape, len)).max().unwrap_or(1) as f64;
        let mut this = Self { tensor, given, terms, seen: Errors::default(), typical: typical(&few) };
        let distances: Vec<_> = trials.iter().map(|&trial| this.target(trial).distance_of(trial[0])).collect();
        this.seen = distances.iter().copied().map(Errors::of).fold(this.seen, Errors::max);
        let (name, allowed) = (&this.tensor.name, this.allowed(this.seen));
        if distances.iter().all(|distance| distance.count == 0) {
            return Err(format!("the reference's {name} has no finite number, so nothing could be checked"));
        }
        let tightest = if len < LEAST_FOR_A_MEAN { allowed.each } else { allowed.mean };
        if given.is_none() && tightest > MOST_USEFUL && this.tensor.element.is_float() {
            return Err(format!(
                "the reference's {name} is {:.1e} off its own answer in higher precision, so nearly anything would pass. \
                 Make the reference accurate and free of random numbers, or give a tolerance",
                this.seen.mean
            ));
        }
        Ok(this)
    }

    fn target<'a>(&self, [reference, precise]: [Numbers<'a>; 2]) -> Target<'a> {
        let row = self.tensor.shape.last().map_or(1, |&side| side as usize);
        Target { reference, precise, row, least_scale: self.typical.max(least_normal(self.tensor.element)) }
    }

    /// The errors that a function may have, where its reference has these.
    fn allowed(&self, reference: Errors) -> Errors {
        let element = self.tensor.element;
        if self.given.is_some() || !element.is_float() {
            return Errors { each: self.given.unwrap_or(0.0), mean: f64::INFINITY };
        }
        let (epsilon, coarser) = (element.epsilon(), next_narrower(element).epsilon() / element.epsilon());
        // `rounding` is the error of rounding a right answer to the type. A function always gets `times` the reference's
        // error. In a wide type it gets more, for long sums in a worse order, up to a `share` of the narrower type's.
        let allow = |error: f64, rounding: f64, times: f64, share: f64| {
            let error = error.max(rounding);
            let in_any_order = (coarser.powf(0.6) * error).max(4.0 * self.terms.sqrt() * rounding);
            (times * error).max(in_any_order.min(share * coarser * rounding))
        };
        Errors {
            each: allow(reference.each, epsilon / 2.0, 8.0, 0.25),
            mean: allow(reference.mean, epsilon / 5.0, 3.0, 0.125),
        }
    }

    /// Each integer has to be that of the reference, in one precision or the other.
    fn judge_exactly(&self, found: Numbers, answers: [Numbers; 2]) -> Verdict {
        let size = found.element.bytes() as usize;
        let is_in = |at: usize, answer: &Numbers| {
            answer.element == found.element && answer.bytes[at * size..][..size] == found.bytes[at * size..][..size]
        };
        let mut wrong = (0..found.len()).filter(|&at| !answers.iter().any(|answer| is_in(at, answer)));
        let Some(at) = wrong.next() else { return Ok(Accuracy::EXACT) };
        let [value, expected] = [found, answers[0]].map(|it| it.read(at..at + 1)[0]);
        let (place, count, all) = (place(&self.tensor, at), 1 + wrong.count(), found.len());
        Err(Stop::Wrong(format!("{place} is {value}, not {expected}, and {count} of {all} numbers differ")))
    }

    pub fn judge(&self, found: Numbers, answers: [Numbers; 2]) -> Verdict {
        if self.given.is_none() && !found.element.is_float() {
            return self.judge_exactly(found, answers);
        }
        let target = self.target(answers);
        let own = Errors::of(target.distance_of(target.reference));
        let (allowed, distance) = (self.allowed(self.seen.max(own)), target.distance_of(found));
        let (Furthest { index, found: value, expected, scale, error }, all) = (distance.furthest, found.len());
        let (Tensor { name, element, .. }, mean) = (&self.tensor, distance.root_mean_square());
        let number = || format!("{} is {value}, not {expected}", place(&self.tensor, index));
        let why = match distance.unrelated {
            count @ 1.. if error > allowed.each => {
                format!(
                    "{}{}, and {count} of {all} numbers are far off",
                    number(),
                    hint(value, expected, Neighbours { typical: scale, largest_error: 0.0 })
                )
            }
            _ if error > allowed.each => format!("{} (lower precision, or terms left out?)", number()),
            _ if all >= LEAST_FOR_A_MEAN && mean > allowed.mean => format!(
                "{name} has lower precision than {element}: its numbers are off by {mean:.1e} in the root mean square, \
                 and the reference's by {:.1e}",
                own.mean
            ),
            _ => return Ok(Accuracy { error: error * scale, allowed: allowed.each * scale }),
        };
        Err(Stop::Wrong(why))
    }
}
