//! The layers of a language model of 8 billion parameters, as cases of the group `ml`. The shapes are Llama 3 8B's.

use crate::record::{Pass, TYPE_AXIS, Term, Value};

const NAME: &str = "Llama 3 8B";
const BLOCKS: u32 = 32;
/// The length of a token's vector between blocks, and inside the feed-forward part of one.
const HIDDEN: u64 = 4096;
const INNER: u64 = 14336;
const HEADS: u64 = 32;
const KV_HEADS: u64 = 8;
const WIDTH: u64 = 128;
/// The tokens of the prompt, which decoding then finds in the cache.
const CONTEXT: u64 = 8192;

/// Each type of `linear`, with that of its output, which the other layers work in.
const TYPES: [(&str, &str); 4] = [("bf16", "bf16"), ("f16", "f16"), ("fp8", "bf16"), ("int4", "f16")];

/// A kernel's speed at one size says little of a size that is more than this factor away.
const REACH: f64 = 8.0;

/// The axis that counts a layer's tokens, where that is not n.
pub const TOKEN_AXES: &[(&str, &str)] = &[("linear", "m")];

/// A layer that each block has once.
fn term(
    name: &'static str,
    (benchmark, ty): (&'static str, &str),
    sizes: &[(&'static str, u64)],
    powers: &'static [(&'static str, i32)],
) -> Term {
    let shape = sizes.iter().map(|&(axis, size)| (axis, Value::Integer(size))).chain([(TYPE_AXIS, ty.into())]);
    Term { name, count: BLOCKS, benchmark, shape: shape.collect(), powers, reach: REACH }
}

fn pass(phase: String, tokens: u64, (weights, ty): (&'static str, &str), attention: Term) -> Pass {
    // One token's time goes on reading the weights, and does not grow with m, so only a row of the same m will do.
    let powers: &[_] = if tokens == 1 { &[("n", 1), ("k", 1)] } else { &[("m", 1), ("n", 1), ("k", 1)] };
    let linear = |name, n, k| term(name, ("linear", weights), &[("m", tokens), ("n", n), ("k", k)], powers);
    let norm = term("norms", ("rmsnorm", ty), &[("n", tokens), ("length", HIDDEN)], &[("n", 1)]);
    let terms = vec![
        // The norms are a few percent of the sum, so a row of any n will do.
        Term { count: 2 * BLOCKS, reach: f64::INFINITY, ..norm },
        linear("q, k and v", (HEADS + 2 * KV_HEADS) * WIDTH, HIDDEN),
        attention,
        linear("output", HIDDEN, HEADS * WIDTH),
        linear("gate and up", 2 * INNER, HIDDEN),
        linear("down", HIDDEN, INNER),
    ];
    Pass { network: NAME, phase, ty: weights, tokens, terms }
}

/// `attention` gives each head its own keys and values. Sharing them saves bytes, but no FLOP.
fn prefill(types: (&'static str, &str)) -> Pass {
    let sizes = [("batch", 1), ("heads", HEADS), ("n", CONTEXT), ("width", WIDTH)];
    let mut attention = term("attention", ("attention", types.1), &sizes, &[("batch", 1), ("heads", 1), ("n", 2)]);
    attention.shape.push(("causal", Value::Flag(true)));
    pass(format!("prefill of {CONTEXT} tokens"), CONTEXT, types, attention)
}

fn decoding(types: (&'static str, &str)) -> Pass {
    let sizes = [("batch", 1), ("heads", HEADS), ("kv_heads", KV_HEADS), ("n", CONTEXT), ("width", WIDTH)];
    let attention = term("attention", ("decode", types.1), &sizes, &[("batch", 1), ("n", 1)]);
    pass(format!("decoding after {CONTEXT} tokens"), 1, types, attention)
}

/// One sequence's prefill and decoding, in each type.
pub fn passes() -> Vec<Pass> {
    TYPES.map(prefill).into_iter().chain(TYPES.map(decoding)).collect()
}
