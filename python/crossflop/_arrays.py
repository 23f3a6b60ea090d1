"""What array libraries do differently. None is imported until an array of its kind is wanted."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from ._native import Array

# Makes a library's array from any other, with no copy.
FromDlpack = Callable[[Any], Any]


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: object) -> bool:
    """A numpy scalar is a number, and not an array, as a Python float is."""
    return hasattr(value, "__dlpack__") and not is_numpy_scalar(value)


def is_numpy_scalar(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.generic)


def to_capsule(array: Any) -> object:
    # torch's own method refuses a tensor that needs gradients, or that is not on the current device.
    if is_torch(array):
        return sys.modules["torch"].to_dlpack(array.detach().resolve_conj().resolve_neg())
    if is_numpy_scalar(array):
        array = array.__array__()
    try:
        return array.__dlpack__(max_version=(1, 1))
    except TypeError:
        return array.__dlpack__()


def shared(array: Any) -> Array:
    return Array(to_capsule(array))


def to_row_major(array: Any) -> Any:
    return array.contiguous() if is_torch(array) else array.copy(order="C")


def copy_to_host(array: Any) -> Array:
    """A row-major copy, which nothing else can write to."""
    if is_torch(array):
        return shared(array.detach().to("cpu", memory_format=sys.modules["torch"].contiguous_format, copy=True))
    import numpy

    return shared(numpy.array(array.get() if hasattr(array, "get") else array, order="C"))


def copied(value: Any) -> Any:
    return value.clone() if is_torch(value) else value.copy() if is_array(value) else value


def widened(value: Any, bits: int) -> Any:
    """An array of narrower floats as a copy in floats of so many bits, or else the value itself."""
    if is_torch(value):
        is_float, is_complex = value.is_floating_point(), value.is_complex()
    elif is_array(value):
        is_float, is_complex = "float" in str(value.dtype), "complex" in str(value.dtype)
    else:
        return value
    wanted = 2 * bits if is_complex else bits
    if not (is_float or is_complex) or 8 * value.dtype.itemsize >= wanted:
        return value
    name = f"{'complex' if is_complex else 'float'}{wanted}"
    return value.to(getattr(sys.modules["torch"], name)) if is_torch(value) else value.astype(name)


def from_dlpack_of(array: Any) -> FromDlpack:
    """Makes arrays of the library that made this one."""
    if hasattr(array, "__array_namespace__"):
        library = array.__array_namespace__()
    else:
        library = sys.modules["torch" if is_torch(array) else type(array).__module__.partition(".")[0]]
    from_dlpack: FromDlpack = library.from_dlpack
    return from_dlpack


def from_dlpack_like(array: Any) -> FromDlpack:
    """The same, with arrays that need gradients if this one does."""
    from_dlpack = from_dlpack_of(array)
    return (lambda lent: from_dlpack(lent).requires_grad_()) if getattr(array, "requires_grad", False) else from_dlpack


def usual_from_dlpack(device: str) -> FromDlpack:
    """Makes numpy's arrays on the CPU, and torch's on a GPU."""
    name = "numpy" if device.startswith("cpu") else "torch"
    instead = "or give another library's arrays, as with arrays=cupy.from_dlpack"
    try:
        library = importlib.import_module(name)
    except ImportError as error:
        raise ValueError(
            f"on {device} a function gets {name}'s arrays, but {error}. Install {name}, {instead}"
        ) from error
    if name == "torch" and not library.cuda.is_available():
        raise ValueError(f"torch {library.__version__} cannot use {device}. Install a torch that can, {instead}")
    from_dlpack: FromDlpack = library.from_dlpack
    return from_dlpack
