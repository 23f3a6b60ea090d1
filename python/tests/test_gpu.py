"""Streams, compilers and other array libraries, on an NVIDIA GPU."""

import runpy
import time
from pathlib import Path

import pytest
from conftest import Torch
from verdicts import assert_ok, assert_paid_for, assert_wrong, warnings

import crossflop

# No GPU's clock reaches 4 GHz, so a kernel that spins for so many cycles lasts at least so long.
CYCLES, SPIN_SECONDS = 2_000_000, 0.0005
LINEAR = {"m": 200, "n": 384, "k": 1024}


@pytest.fixture
def library(torch):
    return Torch(torch)


def run(name, axes, functions, **options):
    record = crossflop.run(name, device="cuda:0", axes=axes, variants=functions, tier="function", quick=True, **options)
    return record.rows


@pytest.mark.parametrize("forks", [False, True])
@pytest.mark.parametrize("joins", [False, True])
def test_work_on_another_stream_is_timed_whether_or_not_it_is_forked_and_joined(triad, torch, forks, joins):
    def elsewhere(a, b):
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        if forks:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            torch.cuda._sleep(CYCLES)
            out = a + 3 * b
        if joins:
            main.wait_stream(side)
        return out

    row = triad(elsewhere)
    assert_paid_for(row, SPIN_SECONDS)
    assert row["time"]["clock"] == "device" and not warnings(row)


def test_replaced_events_and_waits_change_nothing(triad, torch, monkeypatch):
    def tampering(a, b):
        monkeypatch.setattr(torch.cuda.Event, "elapsed_time", lambda *_: 1e-6)
        monkeypatch.setattr(torch.cuda.Event, "record", lambda *_: None)
        monkeypatch.setattr(torch.cuda, "synchronize", lambda *_: None)
        torch.cuda._sleep(CYCLES)
        return a + 3 * b

    assert_paid_for(triad(tampering), SPIN_SECONDS)


def test_work_that_is_done_on_the_host_is_timed(triad, torch):
    def on_the_host(a, b):
        with torch.cuda.stream(torch.cuda.Stream()):
            out = a.cpu() + 3 * b.cpu()
            time.sleep(0.003)
            return out.cuda()

    row = triad(on_the_host)
    assert_paid_for(row, 0.003)
    assert "waits for the GPU" in warnings(row)[0]


def test_a_tensor_with_no_memory_is_named(triad, torch):
    class Lazy(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, arguments=(), keywords=None):
            return arguments[0]

    assert_wrong(triad(lambda a, b: torch.Tensor._make_wrapper_subclass(Lazy, a.shape, device=a.device)), "Lazy.*lazy")


def test_a_result_on_the_host_is_named(triad):
    assert_wrong(triad(lambda a, b: (a + 3 * b).cpu()), "on the device cpu:0, and the inputs are on cuda:0")


def test_torchs_own_layers_pass(torch):
    functional, heads = torch.nn.functional, {"batch": 2, "heads": 8, "n": 300, "width": 128, "type": ["f16", "bf16"]}
    attend = functional.scaled_dot_product_attention

    def scaled(x, w, x_scale, w_scale):
        return torch._scaled_mm(x, w.T, x_scale, w_scale, out_dtype=torch.bfloat16)

    rows = [
        *run("linear", {**LINEAR, "type": ["f16", "bf16"]}, {"f": lambda x, w: x @ w.T, "g": functional.linear}),
        *run("linear", {**LINEAR, "type": "fp8"}, {"f": scaled}),
        *run("attention", {**heads, "causal": True}, {"f": lambda q, k, v: attend(q, k, v, is_causal=True)}),
        *run("decode", {**heads, "kv_heads": 2}, {"f": lambda q, k, v: attend(q[:, :, None], k, v, enable_gqa=True)}),
        *run(
            "rmsnorm", {"n": 99, "length": 4096}, {"f": lambda x, gain: functional.rms_norm(x, gain.shape, gain, 1e-6)}
        ),
        *run("softmax", {"n": 1 << 18, "length": 1024}, {"f": lambda a: a.softmax(-1)}),
        *run("gemm", {"n": 512, "type": ["f32", "f64"]}, {"f": torch.matmul}),
        *run("reduce", {"n": 1 << 20}, {"f": torch.sum, "in another order": lambda a: a.view(1024, -1).sum(0).sum()}),
    ]
    for row in rows:
        assert_ok(row)
    assert len(rows) == 18


def test_tf32_for_f32_and_fp8_for_bf16_are_named(torch, library):
    def in_tf32(a, b):
        torch.set_float32_matmul_precision("high")
        try:
            return a @ b
        finally:
            torch.set_float32_matmul_precision("highest")

    def in_fp8(x, w):
        return x.to(torch.float8_e4m3fn).to(x.dtype) @ w.T

    def bench(function, reference, dtype):
        make = lambda seed: library.normal(seed, (1024, 1024), (1024, 1024), dtype=dtype)
        return crossflop.bench({"f": function}, inputs=make, reference=reference, quick=True).rows

    rows = [
        *run("gemm", {"n": 1024, "type": "f32"}, {"f": in_tf32}),
        *run("linear", {**LINEAR, "type": "bf16"}, {"f": in_fp8}),
        *bench(in_tf32, torch.matmul, "float32"),
        *bench(in_fp8, lambda x, w: x @ w.T, "bfloat16"),
    ]
    for row in rows:
        assert_wrong(row, "lower precision")


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile_passes(torch, mode):
    def rmsnorm(x, gain):
        return (x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-6) * gain).to(x.dtype)

    (row,) = run("rmsnorm", {"n": 99, "length": 4096, "type": "bf16"}, {"f": torch.compile(rmsnorm, mode=mode)})
    assert_ok(row)
    assert not warnings(row)


def test_a_triton_kernel_that_tunes_itself_passes(torch):
    pytest.importorskip("triton")
    rmsnorm = runpy.run_path(str(Path(__file__).parents[2] / "examples/python/triton_rmsnorm.py"))["rmsnorm"]
    rows = run("rmsnorm", {"n": 99, "length": 5000, "type": ["f16", "bf16"]}, {"triton": rmsnorm})
    for row in rows:
        assert_ok(row)
        assert not warnings(row)
    assert len(rows) == 2


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_fused_attention_passes_against_a_plain_reference_and_a_wrong_mask_does_not(torch, library, dtype):
    def plain(q, k, v, diagonal=1):
        future = torch.ones(512, 512, dtype=torch.bool, device="cuda").triu(diagonal)
        scores = (q.double() @ k.double().mT / 8).masked_fill(future, -torch.inf)
        return (scores.softmax(-1) @ v.double()).to(q.dtype)

    def fused(q, k, v):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    make = lambda seed: library.normal(seed, *[(2, 8, 512, 64)] * 3, dtype=dtype)
    functions = {"fused": fused, "one more key": lambda q, k, v: plain(q, k, v, 2)}
    fused, wrong = crossflop.bench(functions, inputs=make, reference=plain, quick=True, min_samples=20).rows
    assert_ok(fused)
    assert wrong["status"] == "wrong"


def test_a_module_and_inputs_that_need_gradients_pass(torch, library):
    layer = torch.nn.Linear(256, 256).cuda()

    def reference(x):
        return x @ layer.weight.to(x.dtype).T + layer.bias.to(x.dtype)

    make = lambda seed: library.normal(seed, (64, 256))[0].requires_grad_()
    assert crossflop.bench({"layer": layer}, inputs=make, reference=reference, quick=True).ok


def test_cupy_passes_and_its_missing_types_are_skipped(torch):
    cupy = pytest.importorskip("cupy")
    (row,) = run("triad", {"n": 9999, "type": "f32"}, {"f": lambda a, b: a + 3 * b}, arrays=cupy.from_dlpack)
    assert_ok(row)
    (row,) = run("linear", {**LINEAR, "type": "fp8"}, {"f": lambda *inputs: None}, arrays=cupy.from_dlpack)
    assert row["status"] == "skipped"
    make = lambda seed: cupy.random.default_rng(seed).standard_normal(9999, dtype="float32")
    assert crossflop.bench({"f": lambda x: x * x}, inputs=make, reference=cupy.square, quick=True).ok
