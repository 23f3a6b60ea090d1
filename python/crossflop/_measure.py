"""The calls that use devices."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import FromDlpack
from ._options import Options, Path, check_keywords, flags, keywords_in_errors, texts
from ._problem import Problem
from ._progress import Progress
from ._records import Record, Verdicts
from ._variants import CatalogArguments, Function, Variant, check_functions
from ._workers import configure, engine

if TYPE_CHECKING:
    from typing_extensions import Unpack


SPLIT_SUMS = (
    "note: torch may add the parts of a split k in 16 bits, where `linear` has sums in f32. To forbid that, set "
    "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction, and its fp16 twin, to False"
)


def may_have_split_sums(row: dict[str, Any]) -> bool:
    is_inexact = row["tier"] == "function" and "lower precision" in row.get("reason", "")
    return is_inexact and row["benchmark"] == "linear" and "manifest" not in row and "torch" in sys.modules


def measure(words: list[str], variants: list[Variant], problem: Problem | None, progress: Progress) -> Record:
    try:
        with engine(), keywords_in_errors():
            record, verdicts, errors = _native.run(["run", *words], variants, problem, progress)
    finally:
        progress.clear()
    errors = [f"error: {error}" for error in errors]
    rows = json.loads(record.json())["results"]
    lines = [SPLIT_SUMS, *errors] if any(map(may_have_split_sums, rows)) else errors
    for line in lines:
        progress.say(line)
    return Record(record, Verdicts(verdicts) if verdicts else None, lines)


def devices() -> list[dict[str, Any]]:
    """The devices under every API, as `crossflop devices --json` lists them. `run` takes each one's `id`."""
    configure()
    found: list[dict[str, Any]] = json.loads(_native.devices())
    return found


def run(
    *benchmarks: Path,
    device: str | Iterable[str] | None = None,
    axes: Mapping[str, object] | None = None,
    variants: Mapping[str, Function] | Iterable[str] | None = None,
    arrays: FromDlpack | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Record:
    """Measures benchmarks and groups of the catalog, and manifests, as `crossflop run` does. Nothing is saved unasked.

    Args:
        device: One or several, such as "cuda:0". The default is every real GPU and the CPU, or with functions the
            first GPU under CUDA or HIP, or else the CPU.
        axes: One value or several for each axis, as in {"m": [16, 4096], "type": "bf16"}.
        variants: Functions by name, to be measured beside each benchmark's own variants. A function takes the inputs
            that `crossflop list` names, and returns the output, or writes it to its parameter `out`. A list of names
            chooses among the benchmark's own variants instead.
        arrays: Makes a function's arguments, as `cupy.from_dlpack` does. By default they are numpy's arrays on the CPU
            and torch's on a GPU.
        progress: Whether a long run shows its progress on stderr.
        options: Any of `Options`, such as `quick=True` or `baseline="main.json"`.

    A wrong answer or an exception is a row with a reason. Ctrl-C ends the run, and the record has the finished rows.

    Raises:
        ValueError: The arguments, or a file that they name, are at fault.
    """
    check_keywords(options)
    if not isinstance(axes, Mapping | None):
        raise ValueError("give the axes by name, as in axes={'n': [1024, 4096]}")
    if arrays is not None and not callable(arrays):
        raise ValueError("`arrays` is a function, such as cupy.from_dlpack")
    functions = []
    if variants and (isinstance(variants, Mapping) or not isinstance(variants, Iterable)):
        check_functions(variants)
        functions = [Variant(name, function, CatalogArguments(arrays)) for name, function in variants.items()]
        if device is None:
            device = next((it["id"] for it in devices() if it["id"].startswith(("cuda", "hip"))), "cpu:0")
    values = [f"{axis}={','.join(texts(value))}" for axis, value in (axes or {}).items()]
    named = {"device": device, "axis": values, "variant": None if functions else variants}
    return measure([*flags({**named, **options}), "--", *texts(benchmarks)], functions, None, Progress(progress))


def bench(
    functions: Mapping[str, Function],
    *,
    inputs: Callable[[int], Any],
    reference: Function,
    name: str = "bench",
    flops: float | None = None,
    bytes: float | None = None,
    tolerance: float | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Record:
    """Checks and times functions on a problem of your own, as `run` does on the catalog's.

    Args:
        functions: The functions by name. Each takes the inputs in order, and returns its output or a tuple of outputs,
            or writes them to its parameter `out`.
        inputs: Takes a seed, and returns a tuple of arrays that differ by seed. They say which device it is. The tuple
            may have other values too, which are passed on as they are.
        reference: Gives the right output for the inputs, in the type and the shape that the functions have to give.
        name: The benchmark's name in the record.
        flops: The operations of one call, for a rate.
        bytes: The bytes that one call has to read and write, for a bandwidth.
        tolerance: How far a number may be off, relative to its magnitude or to the mean magnitude of its row. By
            default that comes from the type, and from how far the reference is from itself in higher precision.
        progress: Whether a long run shows its progress on stderr.
        options: Any of `Options`, such as `quick=True` or `baseline="main.json"`.

    Raises:
        ValueError: The arguments are at fault, or `inputs` or `reference` fails before anything is measured.
    """
    check_keywords(options)
    check_functions(functions)
    problem, shown = Problem(name, inputs, reference, (flops, bytes), tolerance), Progress(progress)
    if problem.warning:
        shown.say(f"warning: {problem.warning}")
    variants = [Variant(name, function, problem) for name, function in functions.items()]
    return measure(flags({"device": problem.device, **options}), variants, problem, shown)
