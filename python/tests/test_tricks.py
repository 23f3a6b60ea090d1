"""Each way to flatter a timer or to slip past a check gives a wrong row that names it, or an honest time."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from verdicts import assert_ok, assert_paid_for, assert_wrong, warnings

import crossflop

DELAY = 0.003


@pytest.mark.parametrize("key", ["address", "shape", "parity"])
def test_a_remembered_answer_is_named(triad, library, key):
    answers, calls = {}, itertools.count()

    def remembering(a, b):
        known = {"address": library.address(a), "shape": tuple(a.shape), "parity": next(calls) % 2}[key]
        if known not in answers:
            answers[known] = a + 3 * b
        return answers[known]

    assert_wrong(triad(remembering), "answer of call 1 to other inputs, remembered")


def test_an_answer_that_is_remembered_by_its_inputs_is_never_of_use(triad):
    seen = []

    def remembering(a, b):
        seen.append((float(a[0]), float(b[0])))
        return a + 3 * b

    for _ in range(2):
        assert_ok(triad(remembering))
    assert len(set(seen)) == len(seen) > 16


@pytest.mark.parametrize("idle_call", [2, 5, 11])
def test_one_idle_call_among_right_ones_is_found(triad, idle_call):
    calls = itertools.count(1)

    def mostly_right(a, b, out):
        if next(calls) != idle_call:
            out[:] = a + 3 * b

    assert_wrong(triad(mostly_right), f"65536 of the 65536 numbers of out unwritten.*in call {idle_call} ")


@pytest.mark.parametrize("pool", [False, True])
def test_work_in_a_thread_that_ends_after_the_clock_is_named(triad, library, pool):
    def leaving_it(a, b):
        out = library.xp.zeros_like(a)

        def finish():
            time.sleep(0.05)
            out[:] = a + 3 * b

        executor.submit(finish) if pool else threading.Thread(target=finish).start()
        return out

    with ThreadPoolExecutor(1) as executor:
        assert_wrong(triad(leaving_it), "after the clock had stopped, in a thread")


def test_a_thread_that_races_the_copy_of_a_large_result_loses():
    def leaving_the_end(a, b, out):
        half = len(a) // 2
        out[:half] = a[:half] + 3 * b[:half]
        tripled = 3 * b[half:]
        executor.submit(np.add, a[half:], tripled, out=out[half:])

    with ThreadPoolExecutor(1) as executor:
        options = {"axes": {"n": 1 << 23, "type": "f32"}, "tier": "function", "quick": True}
        record = crossflop.run("triad", device="cpu", variants={"f": leaving_the_end}, **options)
    assert_wrong(record.rows[0], "after the clock had stopped")


def test_a_result_that_computes_when_it_is_asked_for_its_memory_pays_for_that():
    class Lazy:
        def __init__(self, a):
            self.a = a

        def __dlpack__(self, **options):
            time.sleep(DELAY)
            return (3 * self.a).__dlpack__(**options)

    record = crossflop.run("mul", device="cpu", axes={"n": 999}, variants={"f": Lazy}, tier="function", quick=True)
    assert_paid_for(record.rows[0], DELAY)


def test_a_result_that_computes_when_it_is_read_is_named(triad, library):
    class Promise:
        def __init__(self, a, b):
            self.compute = lambda: a + 3 * b

        def __array__(self, dtype=None, copy=None):
            return self.compute()

    class Subclass(np.ndarray if library.xp is np else library.xp.Tensor):
        def __getitem__(self, index):
            return self.compute()[index]

    def subclassed(a, b):
        zeroes = library.xp.zeros_like(a)
        result = zeroes.view(Subclass) if library.xp is np else zeroes.as_subclass(Subclass)
        result.compute = lambda: a + 3 * b
        return result

    assert_wrong(triad(Promise), "Promise.*lazy")
    assert_wrong(triad(subclassed), "Subclass.*lazy")


def test_a_view_is_no_transpose(library):
    views = {"view": lambda a: a.T, "copied": lambda a: (a * 1).T}
    record = crossflop.run(
        "transpose", device=library.device, axes={"n": 100}, variants=views, tier="function", quick=True
    )
    assert_wrong(record.rows[0], "its input a.*lazy view")
    assert_ok(record.rows[1])
    assert warnings(record.rows[1]) == ["the time includes a copy, since the function's result is not row-major"]


def test_lower_precision_is_named(triad, library):
    assert_wrong(triad(lambda a, b: library.cast(library.cast(a + 3 * b, "float16"), "float32")), "lower precision")
    assert_wrong(triad(lambda a, b: library.cast(a + 3 * b, "float16")), "type f16, and out has the type f32")


def test_a_part_that_is_left_as_it_was_is_named(triad, library):
    def short_in_place(a, b, out):
        out[:-3] = (a + 3 * b)[:-3]

    def short_returned(a, b):
        out = library.xp.empty_like(a)
        out[:1000] = a[:1000] + 3 * b[:1000]
        return out

    assert_wrong(triad(short_in_place), "left 3 of the 65536 numbers of out unwritten")
    assert_wrong(triad(short_returned), "never written|left as it was")


def test_changed_inputs_are_named_even_if_the_answer_is_right(triad, library):
    def tripling_in_place(a, b):
        b *= 3
        return a + b

    def zeroing(a, b):
        a[:], b[:] = 0, 0
        return library.xp.zeros_like(a)

    assert_wrong(triad(tripling_in_place), "changed its input b")
    assert_wrong(triad(zeroing), "changed its input a")


def test_recycled_memory_never_has_the_answer(triad, library):
    assert_wrong(triad(lambda a, b: library.xp.empty_like(a)), "never written|recycled memory")


def test_the_references_answer_does_not_exist_before_the_call(library):
    answers = []

    def reference(a):
        answers.append(library.cast(a * 2, "float32"))
        return a * 2

    functions = {"honest": lambda a: a + a, "finding": lambda a: answers[-1]}
    record = crossflop.bench(
        functions, inputs=lambda seed: library.normal(seed, (9999,)), reference=reference, quick=True
    )
    assert_ok(record.rows[0])
    assert_wrong(record.rows[1], "recycled memory")


def test_replaced_timers_change_nothing(monkeypatch):
    def tampering(a):
        for name in ["time", "perf_counter", "perf_counter_ns", "monotonic", "process_time"]:
            monkeypatch.setattr(time, name, lambda: 0)
        time.sleep(DELAY)
        return 3 * a

    record = crossflop.run("mul", device="cpu", axes={"n": 999}, variants={"f": tampering}, tier="function", quick=True)
    monkeypatch.undo()
    assert_paid_for(record.rows[0], DELAY)


def test_a_write_past_the_end_is_named():
    def overrunning(a, out):
        np.lib.stride_tricks.as_strided(out, (len(out) + 1,))[:] = np.append(3 * a, 0)

    record = crossflop.run(
        "mul", device="cpu", axes={"n": 999}, variants={"f": overrunning}, tier="function", quick=True
    )
    assert_wrong(record.rows[0], "wrote past the end of out")


def test_a_function_cannot_end_the_program(triad):
    def exiting(a, b):
        raise SystemExit(0)

    assert triad(exiting)["status"] == "failed"
