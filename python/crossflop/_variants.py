"""A caller's function as the engine takes it, with what turns the engine's memory into its arguments."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from . import _arrays
from ._native import Array, Layout, Unsupported

Function = Callable[..., Any]


class Arguments(Protocol):
    """Makes a function's arguments."""

    @property
    def layouts(self) -> Sequence[Layout]:
        """The layout that each result may have besides the row-major one."""

    def admit(self, device: str) -> None:
        """Raises a `ValueError` if there can be no arrays on the device."""

    def of(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> tuple[list[Any], list[Any]]:
        """The inputs in order, and the outputs."""


class CatalogArguments:
    """The tensors of one of the catalog's problems, each as an array."""

    layouts: Sequence[Layout] = ()

    def __init__(self, from_dlpack: _arrays.FromDlpack | None) -> None:
        self.from_dlpack = from_dlpack

    def admit(self, device: str) -> None:
        if self.from_dlpack is None:
            _arrays.usual_from_dlpack(device)

    def convert(self, array: Array) -> Any:
        from_dlpack = self.from_dlpack or _arrays.usual_from_dlpack(array.device)
        try:
            return from_dlpack(array)
        except Exception as error:
            # Every library has bytes, so one that refuses those too has another reason than the type.
            from_dlpack(array.view(Layout.of_one_byte()))
            raise Unsupported(
                f"the function's arrays lack the type of {array.layout}, which `arrays=` can change"
            ) from error

    def of(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> tuple[list[Any], list[Any]]:
        return [self.convert(array) for array in inputs], [self.convert(array) for array in outputs]


def parameters(function: Function) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        # A function that is written in C may not tell.
        return []


class Variant:
    to_capsule = staticmethod(_arrays.to_capsule)
    to_row_major = staticmethod(_arrays.to_row_major)

    def __init__(self, name: str, function: Function, arguments: Arguments) -> None:
        self.name, self.function, self.arguments = name, function, arguments
        self.layouts, self.admit = arguments.layouts, arguments.admit
        places = [(at, it) for at, it in enumerate(parameters(function)) if it.name == "out"]
        self.takes_outputs = bool(places)
        self.out_position = next((at for at, it in places if it.kind is not it.KEYWORD_ONLY), None)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> Callable[[], Any]:
        """The function with new array objects as its arguments, so that nothing it did to the last ones lasts."""
        given, written = self.arguments.of(inputs, outputs)
        if not self.takes_outputs:
            return functools.partial(self.function, *given)
        out = written[0] if len(written) == 1 else tuple(written)
        if self.out_position is None or self.out_position > len(given):
            return functools.partial(self.function, *given, out=out)
        return functools.partial(self.function, *given[: self.out_position], out, *given[self.out_position :])


def check_name(name: object, of: str) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or "/" in name:
        raise ValueError(f"{name!r} cannot name {of}: give one line of text with no /")


def check_functions(functions: object) -> None:
    if not isinstance(functions, Mapping) or not functions:
        raise ValueError("give the functions by name, as in {'mine': my_function}")
    for name, function in functions.items():
        check_name(name, "a variant")
        if not callable(function):
            raise ValueError(f"the variant {name} is a {type(function).__name__}, which cannot be called")
