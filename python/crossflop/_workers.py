"""The engine's processes and threads: how it starts a worker, and which callers may use it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native

# A worker loads only the native module, and nothing of the caller's working folder, main script or start-up files.
WORKER = """import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
loader = ExtensionFileLoader("crossflop._native", sys.argv[1])
native = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))
loader.exec_module(native)
native.configure(sys.argv[2:], [])
native.serve()"""


def configure() -> None:
    packages = [os.fspath(folder) for folder in sys.path]
    worker = [sys.executable, "-I", "-S", "-c", WORKER, os.path.abspath(_native.__file__), *packages]
    _native.configure(packages, worker if sys.executable else [])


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
