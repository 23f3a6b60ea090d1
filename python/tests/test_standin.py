"""A function on a made-up CUDA card, whose times are worked out and not measured."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from verdicts import assert_wrong, warnings

HERE = Path(__file__).parent


@pytest.fixture
def outcome(lacking, tmp_path):
    ptxas = shutil.which("ptxas")
    if sys.platform != "linux" or not ptxas or not shutil.which("g++"):
        lacking("g++ and CUDA's toolkit on Linux")

    def with_driver(*flags):
        source, headers = HERE.parents[1] / "tests/standin/cuda.cc", Path(ptxas).parents[1] / "include"
        build = ["g++", "-std=c++17", "-shared", "-fPIC", *flags, "-isystem", headers, source]
        subprocess.run([*build, "-o", tmp_path / "libcuda.so"], check=True)
        no_other_driver = {"VK_DRIVER_FILES": "/none", "OCL_ICD_VENDORS": "/none", "OCL_ICD_FILENAMES": ""}
        variables = {**os.environ, **no_other_driver, "LD_LIBRARY_PATH": str(tmp_path), "STANDIN": ""}
        script = [sys.executable, HERE / "standin_function.py"]
        return json.loads(
            subprocess.run(script, env=variables, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
        )

    return with_driver


def test_a_function_has_the_time_of_the_same_work_in_a_plan_however_long_python_takes(outcome):
    rows = outcome()
    assert rows["slow"]["device"] == "cuda:0" and rows["slow"]["time"]["clock"] == "device"
    assert rows["slow"]["time"]["median"] == pytest.approx(rows["driver"]["time"]["median"], rel=1e-5)
    assert rows["slow"]["time"]["host"] > 0.01 and not warnings(rows["slow"])
    assert "the time includes the host's" in warnings(rows["slower"])[0]
    assert_wrong(rows["host"], "on the device cpu:0, and the inputs are on cuda:0")
    assert "Install torch" in rows["refusal"] and "arrays=cupy.from_dlpack" in rows["refusal"]
    assert rows["context"] is None


def test_an_older_driver_gives_the_hosts_time_and_says_so(outcome):
    row = outcome("-DBEFORE_12_5")["slow"]
    assert row["time"]["clock"] == "host" and row["time"]["median"] > 0.01
    assert "CUDA 12.5" in warnings(row)[0]
