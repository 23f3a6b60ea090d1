//! The inputs and the reference that `attention` and `decode` share: each query's softmax over keys, times their values.

use std::{ops::Range, rc::Rc};

use crossflop_backends::Shader;

use super::{
    normal::{Normal, rounded},
    reference::{self, Allowance, Reference, dot},
};
use crate::{benchmark::Computation, catalog::common::*};

/// A case with up to this many multiply-adds is also checked on scores that overflow `exp`.
const FEW_PRODUCTS: u64 = 1 << 26;
/// In that check, the first number of a key adds so many times that of the query to its score: the one in the first half
/// of the keys, and the other in the second. The step makes even a kernel that seldom raises its maximum do so.
const OFFSETS: [f64; 2] = [64.0, 68.0];

#[derive(Clone, Copy)]
pub struct Heads {
    /// The heads of k and v, in the whole batch.
    pub count: u64,
    /// The consecutive queries that read one of them.
    pub queries: u64,
    pub keys: u64,
    pub width: u64,
    pub causal: bool,
    pub element: Element,
}

struct WeightedValues {
    heads: Heads,
    q: Normal,
    k: Normal,
    v: Normal,
    /// The first number of the keys in each half of a head, if it is not random.
    offsets: Option<[f64; 2]>,
}

fn half_of(key: u64, keys: u64) -> usize {
    (2 * key >= keys).into()
}

impl WeightedValues {
    fn new(heads: Heads, seed: Seed, offsets: Option<[f64; 2]>) -> Self {
        let [q, k, v] = [1, 2, 3].map(|stream| Normal::new(seed, stream, heads.element, 1.0));
        Self { heads, q, k, v, offsets }
    }

    fn keys(&self) -> Contents {
        let (Heads { element, keys, width, .. }, k) = (self.heads, self.k.clone());
        let Some(offsets) = self.offsets.map(|it| it.map(|offset| element.encode(offset))) else { return (&k).into() };
        Contents::in_parts(element, move |first, bytes| {
            k.write(first, bytes);
            let numbers = (first..).zip(bytes.chunks_mut(offsets[0].len()));
            for (index, number) in numbers.filter(|(index, _)| index % width == 0) {
                number.copy_from_slice(&offsets[half_of(index / width % keys, keys)]);
            }
        })
    }

    /// The rows of some queries that read one head. No score is large enough to overflow `exp` in f64.
    fn of_one_head(&self, rows: &[u64]) -> Vec<f32> {
        let Heads { queries, keys, width, causal, .. } = self.heads;
        let seen = |row: u64| if causal { row % queries + 1 } else { keys };
        let (len, scale) = (width as usize, (width as f64).sqrt().recip());
        let (mut key, mut value, mut qs) = (vec![0.0; len], vec![0.0; len], vec![0.0; rows.len() * len]);
        rows.iter().zip(qs.chunks_mut(len)).for_each(|(row, query)| self.q.read(row * width, query));
        // Each row has its sums, and the totals of its weights and of their squares.
        let mut states = vec![(vec![0.0; len], 0.0, 0.0); rows.len()];
        for nth in 0..seen(rows[rows.len() - 1]) {
            let first = (rows[0] / queries * keys + nth) * width;
            self.k.read(first, &mut key);
            self.v.read(first, &mut value);
            key[0] = self.offsets.map_or(key[0], |offsets| offsets[half_of(nth, keys)]);
            for ((&row, query), (sums, total, squares)) in rows.iter().zip(qs.chunks(len)).zip(&mut states) {
                if nth < seen(row) {
                    let weight = (dot(query, &key) * scale).exp();
                    (*total, *squares) = (*total + weight, *squares + weight * weight);
                    sums.iter_mut().zip(&value).for_each(|(sum, value)| *sum += weight * value);
                }
            }
        }
        let row = |(sums, total, squares): (Vec<f64>, f64, f64)| {
            sums.into_iter().chain([squares.sqrt()]).map(move |sum| (sum / total) as f32)
        };
        states.into_iter().flat_map(row).collect()
    }

    fn problem(self, seed: Seed, [queries, keys]: [&[u64]; 2], work: &impl Fn(Work) -> [Work; 2]) -> Problem {
        let inputs = [("q", queries, (&self.q).into()), ("k", keys, self.keys()), ("v", keys, (&self.v).into())];
        let inputs = inputs.map(|(name, sides, contents)| Tensor::input(name, sides, contents));
        reference::problem(inputs.into(), Tensor::output("out", self.heads.element, queries), work, seed, self)
    }
}

impl Reference for WeightedValues {
    /// The root of the summed squares of the row's softmax, which is the standard deviation of its results.
    const EXTRA: u64 = 1;

    fn products(&self) -> u64 {
        2 * self.heads.keys * self.heads.width
    }

    fn on_the_host(&self, rows: &[u64]) -> Vec<f32> {
        const AT_ONCE: usize = 16;
        let heads = rows.chunk_by(|a, b| a / self.heads.queries == b / self.heads.queries);
        let parts: Vec<_> = heads.flat_map(|rows| rows.chunks(AT_ONCE)).collect();
        parts.into_par_iter().map(|rows| self.of_one_head(rows)).collect::<Vec<_>>().concat()
    }

    /// The shader is for `attention`. A reference for `decode` takes about as long on the host as making its inputs.
    fn on_the_device(&self, rows: Range<u64>) -> Option<Computation> {
        let Heads { count, queries, keys: n, width, causal, element } = self.heads;
        if queries != n
            || ![64, 128].contains(&width)
            || self.offsets.is_some()
            || count * n * width > wgsl::MOST_ELEMENTS
        {
            return None;
        }
        let [first, last] = [rows.start, rows.end - 1].map(|row| row / n * n.div_ceil(64) + row % n / 64);
        let len = rows.end - rows.start;
        let sizes = [rows.start, len, first, last, n, causal.into(), (element == Element::Bf16).into()];
        let shader = Shader::new("reference.wgsl", include_str!("reference.wgsl")).set("WIDTH", width);
        let dispatch = reference::dispatch(shader, &sizes, last - first + 1, 26 * (n + 64))?;
        Some(Computation { dispatch, inputs: vec![("q", "q"), ("k", "k"), ("v", "v")], len: len * (width + 1) })
    }

    /// A kernel may round each weight to the inputs' type, and the scaled query too. That moves a result by about a
    /// quarter of the type's epsilon times its deviation. Matrix units also truncate each sum that they add to.
    fn allowance(&self, row: &[f32]) -> Allowance {
        const LONGEST_SUM: u64 = 1 << 18;
        let rounded_weights = self.heads.element.epsilon() * if self.offsets.is_some() { 8.0 } else { 3.0 };
        let truncated_sums = Element::F32.epsilon() * self.heads.keys.min(LONGEST_SUM) as f64 / 2.0;
        Allowance { absolute: (rounded_weights + truncated_sums) * f64::from(row[row.len() - 1]), relative: 0.0 }
    }
}

impl Heads {
    /// `sides` are those of q and of k.
    pub fn problem(self, seed: Seed, sides: [&[u64]; 2], work: impl Fn(Work) -> [Work; 2]) -> Problem {
        let with = |offsets| WeightedValues::new(self, seed, offsets).problem(seed, sides, &work);
        // An offset that all the scores of a query share changes no result, unless a kernel leaves the maximum in.
        let offsets = OFFSETS.map(|offset| rounded(self.element, offset * (self.width as f64).sqrt()));
        let is_small = (self.count * self.queries * self.width).saturating_mul(2 * self.keys) <= FEW_PRODUCTS;
        Problem { extra_checks: is_small.then(|| Rc::new(with(Some(offsets)))).into_iter().collect(), ..with(None) }
    }
}

#[cfg(test)]
mod tests;
