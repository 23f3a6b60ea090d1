"""The caller's own problem: inputs from a seed, and a reference that is also run in higher precision."""

import math
import numbers
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _arrays
from ._errors import describe
from ._native import Array
from ._variants import Function, check_name, parameters


@dataclass
class Inputs:
    """The arrays of one seed. `expected` gives each output of the reference, and the same from higher precision."""

    arrays: list[Array]
    expected: Callable[[], list[list[Array]]]


def as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, tuple | list) else [values]


def attempt(who: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        raise ValueError(f"{who} raised {describe(error)}") from error


def amount(name: str, value: object, may_be_zero: bool = False) -> float | None:
    if value is None:
        return None
    number = float(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or number < 0 or (number == 0 and not may_be_zero):
        raise ValueError(f"{name} is a number {'from' if may_be_zero else 'above'} 0, and not {value!r}")
    return number


def defining_file(functions: Sequence[Function]) -> str:
    """The file of the first function that is in one. A notebook's cell has a new name each time that it runs."""
    paths = (getattr(getattr(function, "__code__", None), "co_filename", "") for function in functions)
    return next((os.path.basename(path) for path in paths if os.path.isfile(path)), "Python")


class Problem:
    """The engine copies each seed's arrays into its own memory, so a variant never has those that the reference gets."""

    def __init__(
        self,
        name: str,
        make: Callable[[int], Any],
        reference: Function,
        work: tuple[object, object],
        tolerance: object,
    ) -> None:
        check_name(name, "a benchmark")
        if not callable(make) or not callable(reference):
            raise ValueError("`inputs` is a function of a seed, and `reference` a function of the inputs")
        self.name, self.file = name, defining_file([make, reference])
        self.flops, self.bytes = amount("flops", work[0]), amount("bytes", work[1])
        self.tolerance = amount("tolerance", tolerance, may_be_zero=True)
        self.make_values, self.reference = make, reference
        # The values of the latest seed. A variant gets those that are not arrays as they are.
        self.values: list[Any] = []
        # The bits of the floats in which the reference is precise, if it runs in any that are wider than the inputs'.
        self.precise_bits: int | None = None
        # Why the tolerance is the element type's alone, if it is.
        self.warning: str | None = None
        self.learn_inputs()
        self.learn_outputs()

    def learn_inputs(self) -> None:
        earlier = attempt("`inputs`", lambda: as_list(self.make_values(1)))
        arrays = {at: value for at, value in enumerate(earlier) if _arrays.is_array(value)}
        if not arrays:
            raise ValueError("`inputs` has to return a tuple with at least one array")
        memories = attempt("sharing the inputs by DLPack", lambda: [_arrays.shared(it) for it in arrays.values()])
        devices = sorted({memory.device for memory in memories})
        if len(devices) > 1:
            raise ValueError(f"the inputs have to be on one device, and are on {' and '.join(devices)}")
        names = [
            it.name for it in parameters(self.reference) if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)
        ]
        labels = [names[at] if at < len(names) and not names[at].startswith("out") else f"#{at + 1}" for at in arrays]
        self.device = devices[0]
        self.inputs = [(label, memory.layout) for label, memory in zip(labels, memories, strict=True)]
        self.case = " ".join(str(layout) for _, layout in self.inputs)
        self.converters = {at: _arrays.from_dlpack_like(array) for at, array in arrays.items()}
        self.make_output = _arrays.from_dlpack_of(next(iter(arrays.values())))
        # A maker may fill the same arrays again, so the first seed's are copied before the second is made.
        before = attempt("copying the inputs", lambda: [_arrays.copy_to_host(it) for it in arrays.values()])
        attempt("`inputs`", lambda: self.make(0))
        if all(old.has_bytes_of(_arrays.copy_to_host(self.values[at])) for old, at in zip(before, arrays, strict=True)):
            raise ValueError("`inputs` gives the same arrays for the seeds 0 and 1, so an answer could be remembered")

    def learn_outputs(self) -> None:
        failure = None
        for bits in (64, 32) if self.tolerance is None else ():
            if all(_arrays.widened(value, bits) is value for value in self.values):
                break
            try:
                self.precise_answer(self.values, bits)
            except Exception as error:  # noqa: BLE001
                failure = describe(error)
            else:
                self.precise_bits, failure = bits, None
                break
        outputs = attempt("the reference", lambda: as_list(self.reference(*self.values)))
        if not outputs or not all(_arrays.is_array(it) or _arrays.is_numpy_scalar(it) for it in outputs):
            kinds = ", ".join(type(output).__name__ for output in outputs)
            raise ValueError(f"the reference has to return an array, or a tuple of them, and not {kinds or 'nothing'}")
        self.layouts = attempt("sharing the reference's output", lambda: [_arrays.shared(it).layout for it in outputs])
        names = ["out"] if len(outputs) == 1 else [f"out[{at}]" for at in range(len(outputs))]
        self.outputs = list(zip(names, self.layouts, strict=True))
        if failure:
            self.warning = f"the tolerance rests on the type alone: in higher precision the reference raised {failure}"

    def make(self, seed: int) -> Inputs:
        self.values = values = as_list(self.make_values(seed))
        arrays = {at: _arrays.shared(value) for at, value in enumerate(values) if _arrays.is_array(value)}
        found = [(at, array.device, array.layout) for at, array in arrays.items()]
        if found != [(at, self.device, layout) for at, (_, layout) in zip(self.converters, self.inputs, strict=True)]:
            case = " ".join(str(array.layout) for array in arrays.values())
            raise ValueError(
                f"seed {seed} gives {case}, where the device, types, shapes and strides of {self.case} are wanted"
            )
        return Inputs(list(arrays.values()), lambda: self.expected(values))

    def answer(self, values: list[Any]) -> list[Array]:
        return [_arrays.copy_to_host(output) for output in as_list(self.reference(*values))]

    def precise_answer(self, values: list[Any], bits: int) -> list[Array]:
        """The reference gets copies, since it may change what it is given, and has yet to run on the values themselves."""
        wider = [_arrays.widened(value, bits) for value in values]
        return self.answer([_arrays.copied(old) if new is old else new for new, old in zip(wider, values, strict=True)])

    def expected(self, values: list[Any]) -> list[list[Array]]:
        precise = self.precise_answer(values, self.precise_bits) if self.precise_bits else None
        usual = self.answer(values)
        if [array.layout for array in usual] != [layout.row_major() for layout in self.layouts]:
            raise ValueError("its outputs have to have the same types and shapes for every seed")
        if precise and [array.layout.size for array in precise] != [array.layout.size for array in usual]:
            raise ValueError("its outputs have other shapes in higher precision: give a tolerance")
        return [list(pair) for pair in zip(usual, precise or usual, strict=True)]

    def admit(self, device: str) -> None:
        """The inputs have chosen the device, so their library can use it."""

    def of(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> tuple[list[Any], list[Any]]:
        given = list(self.values)
        for (at, from_dlpack), (_, layout), memory in zip(self.converters.items(), self.inputs, inputs, strict=True):
            given[at] = from_dlpack(memory.view(layout))
        return given, [
            self.make_output(it.view(layout.row_major())) for it, layout in zip(outputs, self.layouts, strict=False)
        ]
