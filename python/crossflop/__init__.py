"""Checks and times compute kernels: the catalog's, your manifests', and any function of yours.

    import crossflop

    record = crossflop.run("triad", device="cpu", quick=True, variants={"mine": lambda a, b: a + 3 * b})
    print(record)

`run` measures the catalog, with your functions beside its variants. `bench` does the same for a problem of your own.
A function runs in your process with all your rights: this is a referee, and no sandbox for hostile code.
"""

from ._measure import bench, devices, run
from ._native import VERSION as __version__
from ._options import Options
from ._records import Record, Verdicts, compare, load

__all__ = ["Options", "Record", "Verdicts", "__version__", "bench", "compare", "devices", "load", "run"]
