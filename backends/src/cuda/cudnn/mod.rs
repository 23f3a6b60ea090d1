//! Attention and the RMS norm, through cuDNN's graphs.
//!
//! cuDNN fuses a graph into one kernel only if it knows the pattern. The graph of attention is therefore the one that
//! NVIDIA's own front end builds, down to the types of the tensors between its operations.

mod api;
mod graph;

use api::Descriptor;
use graph::{Data, Graph, Pointwise::*, Reduction, Shape, packed};

use crate::{
    Attention, Error, Result, RmsNorm,
    streams::{Memory, Work},
};

/// How many of the heuristic's best kernels are compiled for a graph, each of which takes a good part of a second.
/// Attention's later ones are for older GPUs, while the norm has dozens that come close to each other.
const ATTENTION_CANDIDATES: usize = 2;
const NORM_CANDIDATES: usize = 6;

/// cuDNN makes the batch and the heads sides of a grid, and finds that they are too long only when it launches.
const LONGEST_GRID_SIDE: u64 = 65_535;

/// The axes of attention's scores.
const QUERY_AXIS: u64 = 2;
const KEY_AXIS: u64 = 3;

/// The kernels that compiled. If none did, the first error says why.
fn successes(outcomes: Vec<Result<Work>>) -> Result<Vec<Work>> {
    if outcomes.is_empty() {
        return Err(Error::Unsupported("cuDNN has no kernel for this shape on this GPU".into()));
    }
    let error = outcomes.iter().find_map(|outcome| outcome.as_ref().err()).cloned();
    let kernels: Vec<_> = outcomes.into_iter().flatten().collect();
    error.filter(|_| kernels.is_empty()).map_or(Ok(kernels), Err)
}

/// Hides the keys that come after each query.
fn mask(graph: &Graph, scores: Descriptor, shape: Shape) -> Result<Descriptor> {
    let position = |axis| graph.index(axis, scores, graph.intermediate(Data::I32, shape)?);
    let positions = [position(QUERY_AXIS)?, position(KEY_AXIS)?];
    let is_seen = graph.pointwise(IsAtLeast, &positions, graph.intermediate(Data::Boolean, shape)?)?;
    let inputs = [scores, graph.constant(f32::NEG_INFINITY)?, is_seen];
    graph.pointwise(Select, &inputs, graph.intermediate(Data::F32, shape)?)
}

fn softmax(graph: &Graph, scores: Descriptor, shape: Shape, into: Data) -> Result<Descriptor> {
    let each_score = || graph.intermediate(Data::F32, shape);
    let each_query = || graph.intermediate(Data::F32, [shape[0], shape[1], shape[2], 1]);
    let most = graph.reduce(Reduction::Max, scores, each_query()?)?;
    let shifted = graph.pointwise(Subtract, &[scores, most], each_score()?)?;
    let powers = graph.pointwise(Exp, &[shifted], each_score()?)?;
    let sum = graph.reduce(Reduction::Sum, powers, each_query()?)?;
    // The pattern has the logarithm of the unshifted sum, which only training stores.
    let logarithm = graph.pointwise(Log, &[sum], each_query()?)?;
    graph.pointwise(Add, &[most, logarithm], each_query()?)?;
    graph.pointwise(Divide, &[powers, sum], graph.intermediate(into, shape)?)
}

fn attention_graph(attention: Attention, memory: &Memory) -> Result<Graph<'_>> {
    let Attention { element, batch, heads, kv_heads, queries, keys, width, .. } = attention;
    let graph = Graph::new(memory)?;
    let (of_queries, of_keys) = ([batch, heads, queries, width], [batch, kv_heads, keys, width]);
    let stored = |span, shape| graph.stored(span, element, shape, packed(shape));
    let q = stored(attention.q, of_queries)?;
    let transposed = |[a, b, c, d]: Shape| [a, b, d, c];
    let k = graph.stored(attention.k, element, transposed(of_keys), transposed(packed(of_keys)))?;

    let shape = [batch, heads, queries, keys];
    let products = graph.matmul(q, k, graph.intermediate(Data::F32, shape)?)?;
    let scale = graph.constant((width as f64).sqrt().recip() as f32)?;
    let scores = graph.pointwise(Multiply, &[products, scale], graph.intermediate(Data::F32, shape)?)?;
    let scores = if attention.is_causal { mask(&graph, scores, shape)? } else { scores };
    let weights = softmax(&graph, scores, shape, Data::of(element)?)?;
    graph.matmul(weights, stored(attention.v, of_keys)?, stored(attention.out, of_queries)?)?;
    Ok(graph)
}

pub(super) fn attention(attention: Attention, memory: &Memory) -> Result<Vec<Work>> {
    let Attention { batch, heads, kv_heads, queries, is_causal, .. } = attention;
    if batch.max(heads) > LONGEST_GRID_SIDE {
        return Err(Error::Unsupported(format!("cuDNN has no kernel for a batch or heads above {LONGEST_GRID_SIDE}")));
    }
    let mut outcomes = attention_graph(attention, memory)?.compile(ATTENTION_CANDIDATES)?;
    // With no mask, the heads that share keys can also be stated as more queries of one head, in the same memory.
    if heads > kv_heads && !is_causal {
        let folded = Attention { heads: kv_heads, queries: heads / kv_heads * queries, ..attention };
        outcomes.extend(attention_graph(folded, memory)?.compile(ATTENTION_CANDIDATES)?);
    }
    successes(outcomes)
}

pub(super) fn rms_norm(norm: RmsNorm, memory: &Memory) -> Result<Vec<Work>> {
    let RmsNorm { element, rows, length, epsilon, x, gain, out } = norm;
    let graph = Graph::new(memory)?;
    let stored = |span, rows| graph.stored(span, element, [rows, length, 1, 1], packed([rows, length, 1, 1]));
    graph.rms_norm(stored(x, rows)?, stored(gain, 1)?, graph.constant(epsilon)?, stored(out, rows)?)?;
    successes(graph.compile(NORM_CANDIDATES)?)
}
