"""Checks and times compute kernels: the catalog's, your manifests', and any function of yours.

    import crossflop

    record = crossflop.run("triad", device="cpu", quick=True, variants={"mine": lambda a, b: a + 3 * b})
    print(record)

`run` measures the catalog, with your functions beside its variants. `bench` does the same for a problem of your own.
A function runs in your process with all your rights: this is a referee, and no sandbox for hostile code.
"""

import importlib

from ._native import VERSION as __version__

__all__ = ["Options", "Record", "Verdicts", "__version__", "bench", "compare", "devices", "load", "run"]

# The names are loaded when they are first used, so that the command starts without them and what they import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._measure import bench, devices, run
    from ._options import Options
    from ._records import Record, Verdicts, compare, load
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'crossflop' has no attribute {name!r}")
        modules = (importlib.import_module(f"crossflop.{it}") for it in ("_measure", "_records"))
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return __all__
