"""A mistake gets a message that names it: in the row if it is the function's, and else in a `ValueError`."""

import os

import numpy as np
import pytest
from conftest import Numpy
from verdicts import assert_wrong

import crossflop


def test_a_wrong_shape_type_or_count_is_named(triad, library):
    assert_wrong(triad(lambda a, b: (a + 3 * b)[1:]), r"shape \[65535\], and out has the shape \[65536\]")
    assert_wrong(triad(lambda a, b: library.cast(a + 3 * b, "float64")), "type f64, and out has the type f32")
    assert_wrong(triad(lambda a, b: (a + b, a - b)), "returned 2 values")
    assert_wrong(triad(lambda a, b: None), "returned None")
    assert_wrong(triad(lambda a, b: 1.5), "returned a float")


def test_an_exception_is_a_row_with_its_type_message_and_line(triad):
    def raising(a, b):
        raise KeyError("no tile\nfits")

    row = triad(raising)
    line = raising.__code__.co_firstlineno + 1
    assert (row["status"], row["reason"]) == (
        "failed",
        f"the function raised KeyError: 'no tile\\nfits' (test_messages.py:{line})",
    )
    assert "takes 1 positional argument but 2 were given" in triad(lambda a: a)["reason"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["traid"], {}, "triad"),
        (["triad"], {"device": "gpu"}, "device"),
        (["triad"], {"axes": {"size": 4}}, "size"),
        (["triad"], {"axes": {"n": []}}, "n"),
        (["triad"], {"axes": ["n=4"]}, "by name"),
        (["triad"], {"quik": True}, "no keyword `quik`"),
        (["triad"], {"min_samples": -1}, "^invalid value '-1' for 'min_samples'"),
        (["triad"], {"min_time": 2, "timeout": 1}, "^min_time is longer than timeout$"),
        (["triad"], {"variants": np.add}, "by name"),
        (["triad"], {"variants": {"mine": 3}}, "cannot be called"),
        (["triad"], {"variants": {"a/b": np.add}}, "cannot name a variant"),
        (["triad"], {"variants": {"WGSL": np.add}}, "already has a variant"),
        (["fma"], {"variants": {"mine": np.add}}, "takes no function"),
        ([], {"variants": {"mine": np.add}}, "name the benchmark"),
        (["--once"], {}, "benchmark or group"),
        (["missing.toml"], {}, "cannot read missing.toml"),
    ],
)
def test_bad_usage_of_run_raises(names, options, message):
    with pytest.raises(ValueError, match=message):
        crossflop.run(*names, **{"device": "cpu", **options})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": lambda seed: Numpy.normal(0, 99)}, "same arrays"),
        ({"inputs": lambda seed: Numpy.normal(seed, 99 + seed)}, "shapes"),
        ({"inputs": lambda seed: Numpy.normal(seed, 0)}, "no elements"),
        ({"inputs": lambda seed: (seed,)}, "at least one array"),
        ({"inputs": lambda: ()}, "`inputs` raised TypeError"),
        ({"inputs": np.ones(3)}, "function of a seed"),
        ({"reference": lambda x: x.nothing}, "the reference raised AttributeError"),
        ({"reference": lambda x: float(x[0])}, "not float"),
        ({"reference": lambda x: x * np.nan}, "no finite number"),
        ({"reference": lambda x: np.random.default_rng().permutation(x)}, "nearly anything would pass"),
        ({"flops": 0}, "flops is a number above 0"),
        ({"tolerance": float("nan")}, "tolerance is a number from 0"),
        ({"name": ""}, "cannot name a benchmark"),
    ],
)
def test_bad_usage_of_bench_raises(options, message):
    with pytest.raises(ValueError, match=message):
        crossflop.bench(
            {"f": np.copy}, **{"inputs": lambda seed: Numpy.normal(seed, 99), "reference": np.copy, **options}
        )


def test_an_absent_device_is_a_record_that_is_not_ok(capsys):
    record = crossflop.run("triad", device="cuda:77", variants={"mine": np.add})
    assert not record.ok and not record.rows
    assert "cuda:77 is absent" in capsys.readouterr().err


def test_a_fork_is_refused_where_it_would_hang(monkeypatch):
    crossflop.run("copy", device="cpu", axes={"n": 9}, tier="tuned", quick=True)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(ValueError, match="spawn"):
        crossflop.run("copy", device="cpu")
