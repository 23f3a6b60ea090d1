"""Measures functions on the made-up card of `tests/standin/`, which has to be on the library path. Prints their rows."""

import ctypes
import json
import sys
import time

import numpy as np

import crossflop

driver = ctypes.CDLL("libcuda.so")
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
BYTES = 4 << 16


def address(array):
    """The address is the first member of DLPack's struct."""
    capsule = array.__dlpack__()
    return ctypes.c_uint64(ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor")).value)


def copying_after(seconds):
    def copy(a, out):
        time.sleep(seconds)
        assert driver.cuMemcpyDtoDAsync_v2(out, a, ctypes.c_size_t(BYTES), None) == 0

    return copy


functions = {"slow": copying_after(0.01), "slower": copying_after(0.21), "host": lambda a: np.ones(BYTES // 4, "f4")}
options = {"axes": {"n": BYTES // 4, "type": "f32"}, "tier": "library", "quick": True}
sys.modules["torch"] = None
try:
    crossflop.run("copy", variants=functions, **options)
except ValueError as error:
    refusal = str(error)
del sys.modules["torch"]
record = crossflop.run("copy", variants=functions, arrays=address, **options)
context = ctypes.c_void_p()
driver.cuCtxGetCurrent(ctypes.byref(context))
print(json.dumps({"refusal": refusal, "context": context.value, **{row["variant"]: row for row in record.rows}}))
