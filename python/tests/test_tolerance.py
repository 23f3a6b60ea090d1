"""The default tolerance of `bench` passes right kernels in any order, and no kernel of a narrower type."""

import numpy as np
import pytest
from conftest import Numpy
from verdicts import assert_ok, assert_wrong, warnings

import crossflop


def bench(functions, reference, make, **options):
    record = crossflop.bench(functions, inputs=make, reference=reference, quick=True, mode="warm", **options)
    return {row["variant"]: row for row in record.rows}


@pytest.mark.parametrize(("dtype", "narrower"), [("float64", "float32"), ("float32", "float16")])
def test_a_product_may_sum_in_any_order_but_not_read_narrower_inputs(library, dtype, narrower):
    def rounded(array):
        return library.cast(library.cast(array, narrower), dtype)

    functions = {
        "split": lambda x, w: sum(x[:, at::8] @ w[:, at::8].T for at in range(8)),
        "in turn": lambda x, w: (x[:, None] * w).cumsum(-1)[..., -1],
        "narrow": lambda x, w: rounded(x) @ rounded(w).T,
        "short": lambda x, w: x[:, 1:] @ w[:, 1:].T,
    }
    rows = bench(
        functions, lambda x, w: x @ w.T, lambda seed: library.normal(seed, (16, 2048), (24, 2048), dtype=dtype)
    )
    assert_ok(rows["split"])
    assert_ok(rows["in turn"])
    assert_wrong(rows["narrow"], "lower precision")
    assert_wrong(rows["short"], "terms left out")


def test_a_long_product_passes_against_a_reference_that_is_exact():
    def in_turn(x, w):
        return np.stack([(row * w).cumsum(-1)[:, -1] for row in x])

    def exact(x, w):
        return (x.astype("float64") @ w.astype("float64").T).astype("float32")

    functions = {"in turn": in_turn, "narrow": lambda x, w: x.astype("float16").astype("float32") @ w.T}
    rows = bench(functions, exact, lambda seed: Numpy.normal(seed, (24, 32_768), (48, 32_768)))
    assert_ok(rows["in turn"])
    assert_wrong(rows["narrow"], "lower precision")


def test_f16_may_round_partial_sums_but_not_keep_the_bits_of_bf16():
    def to_bf16(array):
        bits = array.astype("float32").view("uint32")
        return ((bits + 0x8000) & 0xFFFF0000).view("float32").astype("float16")

    def product(x, w):
        return np.matmul(x, w.T, dtype=np.result_type(x, "float32")).astype(x.dtype)

    functions = {
        "split": lambda x, w: product(x[:, :128], w[:, :128]) + product(x[:, 128:], w[:, 128:]),
        "bf16": lambda x, w: to_bf16(product(x, w)),
    }
    rows = bench(functions, product, lambda seed: Numpy.normal(seed, (64, 256), (96, 256), dtype="float16"))
    assert_ok(rows["split"])
    assert_wrong(rows["bf16"], "lower precision")


@pytest.mark.parametrize("offset", [0, 5])
def test_one_long_sum_may_be_taken_term_by_term(offset):
    functions = {
        "in turn": lambda x: x.cumsum()[-1],
        "narrow": lambda x: x.astype("float16").cumsum()[-1].astype("float32"),
    }
    rows = bench(functions, lambda x: x.sum(), lambda seed: Numpy.normal(seed, 4096)[0] + offset, min_samples=100)
    assert_ok(rows["in turn"])
    assert rows["narrow"]["status"] == "wrong"


def test_small_rows_are_held_to_their_own_size():
    def make(seed):
        return Numpy.normal(seed, (8, 128))[0] * np.logspace(0, -14, 8, dtype="float32")[:, None]

    functions = {"right": lambda x: x + x, "flushing": lambda x: np.where(abs(x) < 1e-12, 0, x + x)}
    rows = bench(functions, lambda x: 2 * x, make)
    assert_ok(rows["right"])
    assert_wrong(rows["flushing"], r"out\[[67], \d+\] is 0")


def test_the_tolerance_follows_how_far_the_reference_is_from_itself_in_higher_precision():
    functions = {"slightly off": lambda x: x * np.float32(1 + 1e-4)}
    make = lambda seed: Numpy.normal(seed, 5000)
    assert_wrong(bench(functions, lambda x: x + 0, make)["slightly off"], "lower precision")
    assert_ok(bench(functions, lambda x: (x + 10_000) - 10_000, make)["slightly off"])
    assert_ok(bench(functions, lambda x: x + 0, make, tolerance=2e-4)["slightly off"])
    assert bench(functions, lambda x: (x + 10_000) - 10_000, make, tolerance=0)["slightly off"]["status"] == "wrong"


def test_a_reference_with_no_higher_precision_still_checks_and_says_so(capsys):
    def reference(x):
        assert x.dtype == "float32"
        return 2 * x

    rows = bench(
        {"right": lambda x: x + x, "off": lambda x: 2.001 * x}, reference, lambda seed: Numpy.normal(seed, 5000)
    )
    assert [row["status"] for row in rows.values()] == ["ok", "wrong"]
    assert "rests on the type alone" in capsys.readouterr().err


def test_integers_flags_complex_numbers_and_scalars_cross_as_they_are():
    def make(seed):
        return np.random.default_rng(seed).integers(1 << 60, size=70), Numpy.normal(seed, 64)[0], seed % 5

    def reference(keys, x, shift):
        return keys + shift, x > 0, np.fft.fft(x)

    def in_place(keys, x, shift, out):
        for into, output in zip(out, reference(keys, x, shift), strict=True):
            into[:] = output

    functions = {"same": reference, "in place": in_place, "off by one": lambda keys, *rest: reference(keys + 1, *rest)}
    rows = bench(functions, reference, make)
    assert_ok(rows["same"])
    assert_ok(rows["in place"])
    assert_wrong(rows["off by one"], "70 of 70 numbers differ")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_what_is_not_finite_has_to_match_the_reference():
    functions = {"same": lambda x: np.log(x), "hiding": lambda x: np.log(abs(x)), "all NaN": lambda x: x * np.nan}
    rows = bench(functions, np.log, lambda seed: Numpy.normal(seed, 5000))
    assert [row["status"] for row in rows.values()] == ["ok", "wrong", "wrong"]


def test_inputs_keep_their_strides_and_a_result_may_have_the_references():
    strides = set()

    def make(seed):
        x, y = Numpy.normal(seed, (30, 20), (20, 60))
        return x.T, y[::-1, ::2]

    def reference(x, y):
        return np.asfortranarray(x + y)

    def by_rows(x, y):
        strides.add((x.strides, y.strides))
        return np.ascontiguousarray(x + y)

    for row in bench({"by columns": reference, "by rows": by_rows}, reference, make).values():
        assert_ok(row)
        assert not warnings(row)
    assert strides == {((4, 80), (-240, 8))}


def test_a_reference_may_work_in_place():
    def reference(x, counts):
        counts += 1
        x *= counts
        return x

    make = lambda seed: (*Numpy.normal(seed, 99), np.arange(99, dtype="int8"))
    rows = bench(
        {"right": lambda x, counts: x * (counts + 1), "off": lambda x, counts: x * (counts + 2)}, reference, make
    )
    assert [row["status"] for row in rows.values()] == ["ok", "wrong"]
