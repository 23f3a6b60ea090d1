"""Records in Python are the command's: they are saved, read, reported and judged alike."""

import html
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import Numpy

import crossflop

ROOT = Path(__file__).parents[2]


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "crossflop", *arguments], capture_output=True, text=True, check=False)


def sleeping(seconds, size=99, **options):
    def function(x):
        time.sleep(seconds)
        return 2 * x

    functions, make = {"<b>mine": function}, lambda seed: Numpy.normal(seed, size)
    return crossflop.bench(
        functions, inputs=make, reference=lambda x: 2 * x, name="triad", bytes=792, quick=True, **options
    )


@pytest.fixture(scope="module")
def record():
    return sleeping(0.002)


def test_the_catalog_and_a_manifest_run_as_the_command_does_and_nothing_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crossflop.py").write_text("raise SystemExit('a worker has imported from the working folder')")
    axes = {"n": [1000, "2^11"], "type": "f32"}
    record = crossflop.run(
        "copy", ROOT / "examples/saxpy/saxpy.toml", device="cpu:0", axes=axes, variants=["wgsl"], quick=True
    )
    assert record.ok
    assert {(row["benchmark"], row["params"]["n"]) for row in record.rows} == {
        ("copy", 1000),
        ("copy", 2048),
        ("saxpy", 1000),
        ("saxpy", 2048),
    }
    assert [path.name for path in tmp_path.iterdir()] == ["crossflop.py"]


def test_a_saved_record_has_the_rows_and_opens_again(record, tmp_path):
    path = record.save(tmp_path / "r.json")
    assert json.loads(path.read_text())["results"] == record.rows
    loaded = crossflop.load(str(path))
    assert (loaded.ok, loaded.rows, str(loaded)) == (True, record.rows, str(record))
    assert record.save(f"{tmp_path}/runs/").parent == tmp_path / "runs"
    assert command("report", path, "--format", "csv").stdout.count("<b>mine") == 1
    assert (record.rows[0]["manifest"], record.rows[0]["work"]) == ("test_records.py", {"bytes": 792})


def test_the_ending_chooses_a_report_and_no_other_file_is_lost(record, tmp_path):
    assert record.save(tmp_path / "r.HTML").read_text().startswith("<!DOCTYPE html>")
    assert record.save(tmp_path / "r.xml").read_text().startswith("<?xml")
    (tmp_path / "other.json").write_text("[1]")
    for name, message in [
        ("other.json", "would be lost"),
        ("r.png", "cannot tell the format"),
        ("no/r.json", "folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            record.save(tmp_path / name)
    with pytest.raises(ValueError, match="not a crossflop record"):
        crossflop.load(tmp_path / "other.json")


def test_a_released_record_opens():
    assert crossflop.load(ROOT / "tests/released/41cadc8/modes.json").rows


def test_a_notebook_gets_the_charts_in_a_frame_where_names_stay_text(record):
    (page,) = re.fullmatch(
        r'<iframe [^>]*sandbox="allow-scripts"[^>]* srcdoc="([^"<>]*)"></iframe>', record._repr_html_()
    ).groups()
    page = html.unescape(page)
    assert "<svg" in page and "&lt;b&gt;mine" in page and "<b>mine" not in page


def test_verdicts_are_the_commands(record, tmp_path):
    slower = sleeping(0.1)
    verdicts = crossflop.compare(record, slower)
    paths = [record.save(tmp_path / "base.json"), slower.save(tmp_path / "new.json")]
    assert command("compare", *paths, "-o", tmp_path / "verdicts.json").returncode == 1
    assert not verdicts.ok and [row["verdict"] for row in verdicts.rows] == ["slower"]
    assert verdicts.rows == json.loads((tmp_path / "verdicts.json").read_text())["chips"][0]["rows"]
    assert crossflop.compare(*paths).rows == crossflop.compare([paths[0]], [slower]).rows == verdicts.rows
    assert crossflop.compare(slower, record).ok
    assert not crossflop.compare(record, sleeping(0.002, size=100)).ok


def test_a_run_is_gated_on_a_baseline(record, tmp_path):
    slower = sleeping(0.03, baseline=record.save(tmp_path / "base.json"), output=tmp_path / "new.json")
    assert not slower.ok and not slower.verdicts.ok and "slower" in str(slower)
    assert len(slower.rows[0]["time"]["measurements"]) == 5
    assert not crossflop.load(tmp_path / "new.json").ok


def test_devices_are_the_commands():
    assert crossflop.devices() == json.loads(command("devices", "--json").stdout)["devices"]
    assert "cpu:0" in [device["id"] for device in crossflop.devices()]


def test_the_import_loads_no_array_library():
    check = "import sys, crossflop; assert not {'numpy', 'torch'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_readmes_example_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    # A debug build takes seconds over the default size.
    (tmp_path / "example.py").write_text(example.replace("quick=True", "quick=True, axes={'n': 999}"))
    names = runpy.run_path("example.py")
    assert names["record"].ok and names["np"] is np


def test_the_example_gate_needs_a_baseline_and_fails_a_slower_or_wrong_kernel(tmp_path):
    test = Path(shutil.copy(ROOT / "examples/python/test_gate.py", tmp_path))
    source = test.read_text().replace('name="softmax"', 'name="softmax", quick=True')

    def passes(change="", **variables):
        test.write_text(source.replace("    return powers\n", f"    {change}\n    return powers\n"))
        command = [sys.executable, "-B", "-m", "pytest", "-q", test]
        return subprocess.run(command, env={**os.environ, **variables}, check=False).returncode == 0

    assert not passes()
    assert passes("__import__('time').sleep(0.02)", UPDATE_BASELINE="1") and passes()
    assert not passes("powers *= 1.001")
    assert not passes("__import__('time').sleep(0.1)")
