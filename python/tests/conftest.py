"""The array libraries that the tests run on. torch's tests need an NVIDIA GPU, and are skipped without one."""

import os

import numpy as np
import pytest

import crossflop


class Numpy:
    device = "cpu:0"
    xp = np

    @staticmethod
    def normal(seed, *shapes, dtype="float32"):
        random = np.random.default_rng(seed)
        return tuple(random.standard_normal(shape).astype(dtype) for shape in shapes)

    @staticmethod
    def cast(array, dtype):
        return array.astype(dtype)

    @staticmethod
    def address(array):
        return array.ctypes.data


class Torch:
    device = "cuda:0"

    def __init__(self, torch):
        self.xp = torch

    def normal(self, seed, *shapes, dtype="float32"):
        random = self.xp.Generator("cuda").manual_seed(seed)
        return tuple(
            self.cast(self.xp.randn(shape, generator=random, device="cuda", dtype=self.xp.float64), dtype)
            for shape in shapes
        )

    def cast(self, array, dtype):
        return array.to(getattr(self.xp, dtype) if isinstance(dtype, str) else dtype)

    @staticmethod
    def address(array):
        return array.data_ptr()


@pytest.fixture(scope="session")
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch has no GPU")
    return torch


@pytest.fixture(params=["numpy", "torch"])
def library(request):
    return Numpy() if request.param == "numpy" else Torch(request.getfixturevalue("torch"))


@pytest.fixture
def lacking():
    """Skips a test for want of something, unless CI has promised that everything is there."""
    return pytest.fail if "CROSSFLOP_REQUIRE_DRIVERS" in os.environ else pytest.skip


@pytest.fixture(params=["run", "bench"])
def triad(request, library):
    """Gives the row of a function that should compute a + 3b, as a variant of the catalog's or of a problem's own."""

    def row(function, n=1 << 16, **options):
        options = {"quick": True, "min_samples": 8, **options}
        if request.param == "run":
            axes = {"n": n, "type": "f32"}
            record = crossflop.run(
                "triad", device=library.device, axes=axes, variants={"f": function}, tier="function", **options
            )
        else:
            record = crossflop.bench(
                {"f": function},
                inputs=lambda seed: library.normal(seed, (n,), (n,)),
                reference=lambda a, b: a + 3 * b,
                **options,
            )
        (row,) = record.rows
        assert record.ok == (row["status"] == "ok")
        assert ("time" in row) == record.ok
        return row

    return row
