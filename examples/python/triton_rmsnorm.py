"""A Triton kernel beside the catalog's `rmsnorm`: its WGSL, its tuned PTX and cuDNN. It needs an NVIDIA GPU.

python examples/python/triton_rmsnorm.py
"""

import sys

import torch
import triton
import triton.language as tl

import crossflop


# The kernel tunes itself in its first call, which is checked and not timed.
@triton.autotune([triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["length"])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def rmsnorm_kernel(x: tl.tensor, gain: tl.tensor, out: tl.tensor, length: int, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0).to(tl.int64) * length + columns, columns < length
    row = tl.load(x + places, inside, 0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / length + 1e-6)
    tl.store(out + places, row * scale * tl.load(gain + columns, inside), inside)


def rmsnorm(x: torch.Tensor, gain: torch.Tensor, out: torch.Tensor) -> None:
    rows, length = x.shape
    rmsnorm_kernel[(rows,)](x, gain, out, length, BLOCK=triton.next_power_of_2(length))


def in_torch(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, gain.shape, gain, 1e-6)


if __name__ == "__main__":
    record = crossflop.run("rmsnorm", device="cuda:0", variants={"triton": rmsnorm, "torch": in_torch})
    print(record)
    sys.exit(0 if record.ok else 1)
