"""Plain numpy passes as a variant of each benchmark that takes a function, with the tensors that `list` names."""

import gc
import inspect
import json
import re
import subprocess
import sys
import types

import numpy as np
import pytest
from verdicts import assert_ok, assert_wrong

import crossflop


def single(*arrays):
    return [array.astype("float32") for array in arrays]


def softmax(a):
    powers = np.exp(a - a.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def attention(q, k, v):
    q, k, v = single(q, k, v)
    return (softmax(q @ k.mT / np.float32(q.shape[-1] ** 0.5)) @ v).astype("float16")


def decode(q, k, v):
    return attention(q.reshape(*k.shape[:2], -1, q.shape[-1]), k, v).reshape(q.shape)


def rmsnorm(x, gain):
    x, gain = single(x, gain)
    return (x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain).astype("float16")


def int4_linear(x, w, scales):
    nibbles = np.stack([w & 15, w >> 4], -1).reshape(*scales.shape, 128).astype("float32") - 8
    return (x.astype("float32") @ (nibbles * scales[..., None]).reshape(len(w), -1).T).astype("float16")


def nstream(a, b, out):
    out += a + 3 * b


def stencil(a):
    padded = np.pad(a, 1, "edge")
    neighbours = sum(np.roll(padded, step, side) for step in (-1, 1) for side in range(3))
    return a / 4 + neighbours[1:-1, 1:-1, 1:-1] / 8


def spmv(offsets, columns, values, x):
    rows = np.repeat(np.arange(len(x)), np.diff(offsets))
    return np.bincount(rows, values * x[columns], len(x)).astype("float32")


F32, HEADS = {"n": 1001, "type": "f32"}, {"batch": 2, "heads": 4, "n": 37, "width": 64, "type": "f16"}
CASES = [
    ("copy", F32, lambda a: a.copy()),
    ("mul", F32, lambda a: 3 * a),
    ("add", {"n": 1, "type": "f64"}, lambda a, b: a + b),
    ("nstream", F32, nstream),
    ("dot", F32, lambda a, b: a @ b),
    ("reduce", F32, lambda a: a[::-1].sum()),
    ("scan", {"n": 1001}, lambda a: a.cumsum(dtype="uint32")),
    ("sort", {"n": 1001}, lambda keys: np.sort(keys)),
    ("histogram", {"n": 1001}, lambda a: np.bincount(a, minlength=256).astype("uint32")),
    ("transpose", {"n": 33}, lambda a: a.T.copy()),
    ("gemm", {"n": 65, "type": "f32"}, lambda a, b: a @ b),
    ("gemv", {"n": 65}, lambda a, x: a @ x),
    ("softmax", {"n": 1000, "length": 100}, softmax),
    ("stencil", {"n": 9}, stencil),
    ("spmv", {"n": 1001}, spmv),
    ("fft", {"n": 1024, "length": 64}, lambda a: np.fft.fft(a.view("complex64")[..., 0])),
    ("linear", {"m": 3, "n": 35, "k": 256, "type": "f16"}, lambda x, w: np.matmul(x, w.T, dtype="f4").astype("f2")),
    ("linear", {"m": 3, "n": 35, "k": 256, "type": "int4"}, int4_linear),
    ("attention", {**HEADS, "causal": False}, attention),
    ("decode", {**HEADS, "kv_heads": 2}, decode),
    ("rmsnorm", {"n": 7, "length": 333, "type": "f16"}, rmsnorm),
]


@pytest.fixture(scope="module")
def listed():
    listing = subprocess.run([sys.executable, "-m", "crossflop", "list", "--json"], capture_output=True, check=True)
    return {benchmark["name"]: benchmark for benchmark in json.loads(listing.stdout)["benchmarks"]}


def run(name, axes, **functions):
    return crossflop.run(name, device="cpu", axes=axes, variants=functions, tier="function", quick=True, mode="warm")


@pytest.mark.parametrize(("name", "axes", "function"), CASES, ids=[case[0] for case in CASES])
def test_numpy_passes_and_gets_new_inputs_in_each_call(name, axes, function, listed):
    seen = []

    def watched(*inputs):
        seen.append(inputs[-1].tobytes())
        return function(*inputs)

    record = run(name, axes, plain=function, **({} if function is nstream else {"watched": watched}))
    for row in record.rows:
        assert_ok(row)
    assert record.ok and len(set(seen[:6])) == len(seen[:6])
    parameters = [it for it in inspect.signature(function).parameters if it != "out"]
    assert parameters[:2] == listed[name]["inputs"][:2]


def test_each_signature_has_its_benchmarks_tensors_in_order(listed):
    assert all(it["inputs"] and it["outputs"] for it in listed.values())
    signed = [it for it in listed.values() if it["signature"]]
    for benchmark in signed:
        sides = re.sub(r"\[.*?\]", "", benchmark["signature"].splitlines()[0]).split("->")
        for side, names in zip(sides, [benchmark["inputs"], benchmark["outputs"]], strict=True):
            assert [word for word in re.findall(r"\w+", side) if word in names] == names
    assert len(signed) == 21


def test_sums_in_16_bits_are_named_with_torchs_setting_for_them(monkeypatch):
    def in_halves(x, w):
        return sum(x[:, at : at + 16] @ w[:, at : at + 16].T for at in range(0, 256, 16))

    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=type("Tensor", (), {})))
    record = run("linear", {"m": 3, "n": 35, "k": 256, "type": "f16"}, f=in_halves)
    assert_wrong(record.rows[0], "lower precision")
    assert "allow_bf16_reduced_precision_reduction" in str(record)


def test_a_function_stands_beside_the_catalogs_variants_with_their_work():
    record = crossflop.run("copy", device="cpu", axes=F32, variants={"mine": np.copy}, quick=True)
    assert {row["tier"] for row in record.rows} == {"portable", "tuned", "library", "function"}
    assert record.ok and {row["work"]["bytes"] for row in record.rows} == {8008}
    assert "mine" in str(record)


def test_a_type_that_numpy_lacks_is_skipped_and_so_is_a_batch():
    (row,) = run("rmsnorm", {"n": 7, "length": 333, "type": "bf16"}, f=rmsnorm).rows
    assert row["status"] == "skipped" and "lack the type of bf16" in row["reason"]
    (row,) = crossflop.run("copy", device="cpu", axes=F32, variants={"f": np.copy}, tier="function", mode="batch").rows
    assert row["status"] == "skipped" and "same inputs twice" in row["reason"]


def test_arrays_are_the_engines_own_memory_and_outlive_the_run():
    kept = []

    def keeping(a):
        kept[:] = [a, a.copy()]
        return a.copy()

    assert run("copy", {"n": 1 << 20, "type": "f32"}, f=keeping).ok
    gc.collect()
    assert not kept[0].flags.owndata and np.array_equal(*kept)


@pytest.mark.parametrize("function", [lambda out, a: np.copyto(out, a), lambda a, *, out: np.copyto(out, a)])
def test_out_may_be_any_parameter(function):
    assert run("copy", F32, f=function).ok
