"""The engine's processes and threads: how it starts a worker, and which callers may use it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native

# A worker has this interpreter's packages, and nothing of its working folder, its main script or its start-up files.
WORKER = """import sys
sys.path.append(sys.argv[1])
from crossflop import _native
_native.configure(sys.argv[2:], [])
_native.serve()"""


def configure() -> None:
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    packages = [os.fspath(folder) for folder in sys.path]
    _native.configure(packages, [sys.executable, "-I", "-S", "-c", WORKER, home, *packages] if sys.executable else [])


# Two runs at once would disturb each other's figures.
one_at_a_time = threading.RLock()
# The process in which the engine has started its threads, which a fork leaves behind.
owner: int | None = None


@contextmanager
def engine() -> Iterator[None]:
    global owner
    if owner not in (None, os.getpid()):
        raise ValueError('crossflop cannot run in a fork of a process that has used it: use get_context("spawn")')
    owner = os.getpid()
    with one_at_a_time:
        configure()
        yield
