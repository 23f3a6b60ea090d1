"""Makes the records that hold Python's rows to the catalog's and to CUPTI. It needs torch and CuPy, and the checkout.

python results/python.py FOLDER NAME
"""

import runpy
import statistics
import subprocess
import sys
from pathlib import Path

import cupy
import torch

import crossflop

ROOT = Path(__file__).parents[1]
# A copy of so many f32 takes about 5 µs.
ELEMENTS = 3 << 18


def linear(path: Path) -> None:
    variants = {"torch": lambda x, w: x @ w.T}
    record = crossflop.run("linear", device="cuda:0", axes={"type": "bf16"}, variants=variants, tier="library")
    print(record, record.save(path), sep="\n")


def rmsnorm(path: Path) -> None:
    example = runpy.run_path(str(ROOT / "examples/python/triton_rmsnorm.py"))
    variants = {"triton": example["rmsnorm"], "torch": example["in_torch"]}
    record = crossflop.run("rmsnorm", device="cuda:0", variants=variants)
    print(record, record.save(path), sep="\n")


def copy(path: Path, profile_path: Path) -> None:
    """Launches the catalog's own kernel from Python, as its profile shows that the catalog does."""
    command = f"profile copy -d cuda:0 -a n={ELEMENTS} -a type=f32 --variant ptx -o".split()
    subprocess.run([sys.executable, "-m", "crossflop", *command, profile_path], check=True)
    (step,) = crossflop.load(profile_path).rows[0]["profile"]["steps"]
    kernel = cupy.RawModule(path=str(ROOT / "ptx/copy.ptx")).get_function(step["name"])

    grid, block = (tuple(step["resources"][name]) for name in ("grid", "block"))

    def launch(a: cupy.ndarray, out: cupy.ndarray) -> None:
        kernel(grid, block, (out, a, cupy.uint64(a.size)))

    def run(quick: bool = False) -> crossflop.Record:
        axes, variants = {"n": ELEMENTS, "type": "f32"}, {"cupy": launch}
        return crossflop.run(
            "copy", device="cuda:0", axes=axes, variants=variants, arrays=cupy.from_dlpack, tier="tuned", quick=quick
        )

    record = run()
    print(record.save(path), {row["variant"]: row["time"]["median"] for row in record.rows})
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as traced:
        run(quick=True)
    times = [event.device_time for event in traced.events() if event.name == step["name"]]
    print(f"CUPTI, in µs: {step['seconds'] * 1e6} with kernels in turn, {statistics.median(times)} by torch.profiler")


if __name__ == "__main__":
    folder, name = Path(sys.argv[1]), sys.argv[2]
    folder.mkdir(parents=True, exist_ok=True)
    linear(folder / f"{name}-linear.json")
    rmsnorm(folder / f"{name}-rmsnorm.json")
    # A profiler stays attached to the process, so this comes last.
    copy(folder / f"{name}-copy.json", folder / f"{name}-copy-profile.json")
