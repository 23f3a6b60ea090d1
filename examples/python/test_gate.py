"""A test that fails if a kernel is wrong, or slower than its saved baseline.

    UPDATE_BASELINE=1 pytest test_gate.py    # once on each kind of runner; keep the file that it saves
    pytest test_gate.py

With inputs that torch makes on a GPU, the same test gates a Triton kernel.
"""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import crossflop

Floats = NDArray[np.float32]

BASELINE = Path(__file__).with_name("softmax.json")
ROWS, LENGTH = 256, 1024


def softmax(x: Floats) -> Floats:
    """The kernel that is tested."""
    powers: Floats = x - x.max(axis=1, keepdims=True)
    np.exp(powers, out=powers)
    powers *= 1 / powers.sum(axis=1, keepdims=True)
    return powers


def reference(x: Floats) -> Floats:
    shares: Floats = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    return shares


def inputs(seed: int) -> tuple[Floats]:
    return (np.random.default_rng(seed).standard_normal((ROWS, LENGTH), dtype=np.float32),)


def test_softmax_is_right_and_no_slower() -> None:
    is_updating = "UPDATE_BASELINE" in os.environ
    record = crossflop.bench(
        {"mine": softmax},
        inputs=inputs,
        reference=reference,
        name="softmax",
        bytes=2 * 4 * ROWS * LENGTH,
        # A row that seems slower is measured again before it fails. A missing baseline is an error.
        baseline=None if is_updating else BASELINE,
    )
    assert record.ok, f"\n{record}"
    if is_updating:
        record.save(BASELINE)
