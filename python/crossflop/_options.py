"""Keyword arguments as the flags of the command, whose limits and meanings they share."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The further keywords of `run` and `bench`. Each is the flag of `crossflop run` with that name, in its units."""

    quick: bool
    seed: int | None
    tier: str | Iterable[str]
    mode: str | Iterable[str]
    tune: bool
    stop: Literal["noise", "entropy"]
    min_samples: int
    min_time: float
    max_noise: float
    timeout: float
    watchdog: float
    output: Path | Iterable[Path] | None
    baseline: Path | None
    threshold: float
    strict: bool
    allow: str | Iterable[str]


def texts(value: object) -> list[str]:
    """One value, or each of several, as the command line has it."""
    is_one = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    values: Iterable[object] = [value] if is_one else value  # type: ignore[assignment]
    return [
        str(it).lower() if isinstance(it, bool) else os.fspath(it) if isinstance(it, os.PathLike) else str(it)
        for it in values
    ]


def flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name in ("quick", "tune", "strict", "across_models"):
            words += [flag] if value else []
        elif value is not None:
            words += [f"{flag}={text}" for text in texts(value)]
    return words


def check_keywords(options: Mapping[str, object]) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        raise ValueError(f"there is no keyword `{name}`. The further ones are {', '.join(Options.__annotations__)}")


@contextmanager
def keywords_in_errors() -> Iterator[None]:
    """Rewords an error that speaks of the command's flags."""
    try:
        yield
    except ValueError as error:
        message = re.split(r"\n\s*(?:Usage:|For more information)", str(error))[0].removeprefix("error: ")
        names = "|".join(name.replace("_", "-") for name in [*Options.__annotations__, "across_models"])
        message = re.sub(rf"--({names})\b(?: <\w+>)?", lambda found: found[1].replace("-", "_"), message)
        error.args = (" ".join(message.split()) if message.count("\n") < 3 else message,)
        raise
