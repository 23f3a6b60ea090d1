"""The results of a run, and the verdicts of comparing them."""

import html
import json
import os
import pathlib
from collections.abc import Iterable
from typing import Any

from . import _native
from ._options import Path, flags, keywords_in_errors
from ._workers import engine


class Verdicts:
    """Whether rows are slower than their baselines. It prints as `crossflop compare` does."""

    ok: bool
    """Whether `crossflop compare` would have exited 0."""
    rows: list[dict[str, Any]]
    """The verdict of each row of each chip, as in the verdicts' JSON."""
    data: dict[str, Any]
    """All of that JSON."""

    def __init__(self, native: _native.Verdicts) -> None:
        self.ok, self.data, self._text = native.ok, json.loads(native.json), native.text
        self.rows = [row for chip in self.data["chips"] for row in chip["rows"]]

    def __repr__(self) -> str:
        return self._text.rstrip("\n")


class Record:
    """The results of one run. It prints as the command's table, and a notebook shows it as the report."""

    ok: bool
    """Whether the command would have exited 0: every answer was right, the run is whole, and it passed any baseline."""
    rows: list[dict[str, Any]]
    """The results, as in the record's JSON. Changing them changes nothing that is saved."""
    data: dict[str, Any]
    """All of that JSON, with the devices, the host and the seed."""
    verdicts: Verdicts | None
    """The verdicts of a run that had a `baseline`."""

    def __init__(self, native: _native.Record, verdicts: Verdicts | None = None, errors: Iterable[str] = ()) -> None:
        self._native, self._errors, self.verdicts = native, list(errors), verdicts
        self.ok, self.data = native.ok, json.loads(native.json())
        self.rows = self.data["results"]

    def save(self, path: Path) -> pathlib.Path:
        """Saves the record as `.json`, or under a new name in a folder, and gives the file.

        Another ending saves a report in that format: `.html`, `.md`, `.csv`, `.xml`, or a tracker's.
        """
        return self._native.save(os.fspath(path))

    def __repr__(self) -> str:
        parts = [self._native.table().rstrip("\n"), repr(self.verdicts) if self.verdicts else ""]
        return "\n\n".join(filter(None, [*parts, *self._errors])) or "The record has no results."

    def _repr_html_(self) -> str | None:
        if not self.rows:
            return None
        # In a frame, the page's styles and script reach nothing of the notebook, and its links stay within it.
        head = '<head><base href="about:srcdoc">'
        # With nothing amiss, the charts that compare the variants come first.
        head += "<style>h1, #summary { display: none }</style>" if self.ok else ""
        page = self._native.html().replace("<head>", head, 1)
        style = "width: 100%; height: 45rem; border: 0; resize: vertical"
        return f'<iframe title="crossflop report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def load(path: Path) -> Record:
    """Reads a record that the command or `Record.save` has saved. Raises `ValueError` for any other file."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"give the path of a record, and not a {type(path).__name__}")
    return Record(_native.load(path))


Side = Record | Path | Iterable[Record | Path]


def native_side(side: Side) -> str | list[_native.Record]:
    if isinstance(side, str | os.PathLike):
        return os.fspath(side)
    return [
        (it if isinstance(it, Record) else load(it))._native for it in (side if isinstance(side, Iterable) else [side])
    ]


def compare(
    base: Side,
    new: Side,
    *,
    threshold: float | None = None,
    strict: bool = False,
    allow: str | Iterable[str] = (),
    across_models: bool = False,
) -> Verdicts:
    """Judges new records against baselines, as `crossflop compare` does with the flags of these names.

    Each side is a record, the path of one or of a folder of them, or a list of records. `threshold` is in percent.
    """
    words = flags({"threshold": threshold, "strict": strict, "allow": allow, "across_models": across_models})
    with engine(), keywords_in_errors():
        return Verdicts(_native.compare(native_side(base), native_side(new), ["compare", *words]))
