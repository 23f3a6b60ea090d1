"""Ctrl-C ends a run and keeps its rows, and a long run shows its progress."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import crossflop

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the tests send signals")

SIZES = {"n": [100, 200, 300], "type": "f32"}


@pytest.fixture(autouse=True)
def handling_ctrl_c():
    """A shell's background job starts with the signal ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def interrupt_once_saved(path, process):
    while not path.exists():
        time.sleep(0.01)
    os.kill(process, signal.SIGINT)


def test_ctrl_c_in_a_function_keeps_the_finished_rows_and_no_other():
    def interrupted(a):
        if len(a) == 200:
            signal.raise_signal(signal.SIGINT)
        return a.copy()

    record = crossflop.run("copy", device="cpu", axes=SIZES, variants={"f": interrupted}, tier="function", quick=True)
    assert [(row["params"]["n"], row["status"]) for row in record.rows] == [(100, "ok")]
    assert not record.ok and not record.data["complete"] and "interrupted" in str(record)


@pytest.mark.parametrize("variants", [None, {"f": np.copy}], ids=["in a child", "in this process"])
def test_ctrl_c_while_the_engine_samples_ends_the_run_and_not_the_next(variants, tmp_path):
    path = tmp_path / "r.json"
    threading.Thread(target=interrupt_once_saved, args=(path, os.getpid()), daemon=True).start()
    options = {"device": "cpu", "axes": SIZES, "variants": variants, "tier": "tuned", "quick": True}
    record = crossflop.run("copy", min_time=0.7, output=path, **options)
    assert [row["status"] for row in record.rows] == ["ok"] and not record.ok
    assert crossflop.load(path).rows == record.rows
    assert crossflop.run("copy", **options).ok


def test_another_signals_exception_reaches_the_caller():
    class Overdue(BaseException):
        pass

    def overdue(a):
        raise Overdue

    with pytest.raises(Overdue):
        crossflop.run("copy", device="cpu", axes=SIZES, variants={"f": overdue}, tier="function")


def test_the_command_dies_of_ctrl_c_with_its_table(tmp_path):
    arguments = "run copy -d cpu -a n=100,200,300 -a type=f32 --tier tuned --quick --min-time 0.7 -o r.json"
    process = subprocess.Popen(
        [sys.executable, "-m", "crossflop", *arguments.split()], cwd=tmp_path, stdout=subprocess.PIPE
    )
    interrupt_once_saved(tmp_path / "r.json", process.pid)
    assert b"n=100" in process.communicate()[0] and process.returncode == -signal.SIGINT


def test_a_long_run_shows_its_progress(capsys):
    crossflop.run("copy", device="cpu", axes=SIZES, tier="tuned", quick=True, min_time=0.55)
    assert "/3 copy/cpu:0/simd/n=" in capsys.readouterr().err
