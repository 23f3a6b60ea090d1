"""Tells the engine where this environment's packages are, and how to start the processes that it keeps drivers in."""

import os
import sys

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
