"""The engine. Only the package's own modules use it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import final

from ._problem import Problem
from ._progress import Progress
from ._variants import Variant

VERSION: str

class Unsupported(Exception):
    """Skips a row, with this reason."""

@final
class Layout:
    """An array's type, shape and strides. As text it is the type and the shape."""

    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int:
        """The bytes from its lowest element to the end of its highest."""

    def row_major(self) -> Layout: ...
    @staticmethod
    def of_one_byte() -> Layout: ...

@final
class Array:
    """Memory on a device, which any library's `from_dlpack` takes."""

    def __new__(cls, capsule: object) -> Array: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def device(self) -> str: ...
    def view(self, layout: Layout) -> Array: ...
    def has_bytes_of(self, other: Array) -> bool:
        """Whether both are on the host, with the same contents."""

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_rest: object) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Record:
    @property
    def ok(self) -> bool: ...
    def json(self) -> str: ...
    def table(self) -> str: ...
    def html(self) -> str: ...
    def save(self, path: str | os.PathLike[str]) -> Path: ...

@final
class Verdicts:
    @property
    def ok(self) -> bool: ...
    @property
    def json(self) -> str: ...
    @property
    def text(self) -> str: ...

def run(
    words: Sequence[str], variants: Sequence[Variant], problem: Problem | None, progress: Progress
) -> tuple[Record, Verdicts | None, list[str]]:
    """Takes a command line of `crossflop run`, and gives the record, a gate's verdicts, and the run's errors."""

def load(path: str | os.PathLike[str]) -> Record: ...
def compare(base: str | Sequence[Record], new: str | Sequence[Record], words: Sequence[str]) -> Verdicts: ...
def devices() -> str:
    """Gives a list in JSON."""

def configure(packages: Sequence[str], child: Sequence[str]) -> None:
    """Gives the folders of Python's packages, and the command that starts a process which calls `serve`."""

def serve() -> None: ...
def command(words: Sequence[str]) -> int: ...
