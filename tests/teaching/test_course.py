"""The lessons, their exercises and their notebooks. ACL_REF_REFRESH_DOCS=1 rewrites the notebooks from the scripts."""

import math
import os
import re
import runpy
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pytest

from acl_ref import neon

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "examples" / "lessons"
LESSONS = sorted(FOLDER.glob("[0-9]*.py"))
every_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
check = runpy.run_path(FOLDER / "exercise.py")["check"]
SOLUTIONS = runpy.run_path(FOLDER / "solutions.py")


def byte(n):
    return min(max(n, 0), 255)


def choosing(rounding, steps=255, widen_high=True):
    def choose(low, high):
        low, high = min(low, 0), max(high, 0) if widen_high else high
        return (high - low) / steps, rounding(-low / ((high - low) / steps))

    return choose


def ties_up(x):
    return math.floor(x + 0.5)


def ties_away(x):
    return int(math.copysign(ties_up(abs(x)), x))


def rounding_twice(first, second):
    return lambda acc, multiplier, shift: second(first(acc * multiplier / 2**31) / 2**shift)


WRONG_ANSWERS = {
    "quantize": [
        lambda real, scale, zero: byte(round(real / scale + zero)),
        lambda real, scale, zero: byte(int(real / scale) + zero),
        lambda real, scale, zero: byte(ties_up(real / scale) + zero),
        lambda real, scale, zero: byte(ties_away(real / scale) + zero),
        lambda real, scale, zero: min(round(real / scale) + zero, 255),
        lambda real, scale, zero: (round(real / scale) + zero) % 256,
    ],
    "choose": [choosing(float), choosing(int), choosing(math.ceil), choosing(round, 256), choosing(round, 255, False)],
    "channel_scales": [
        lambda w: np.abs(w).max(axis=0) / 127,
        lambda w: np.abs(w).max() / 127,
        lambda w: np.abs(w).max(axis=1) / 128,
        lambda w: np.ptp(w, axis=1) / 255,
    ],
    "dot": [
        lambda a, b, p, q: np.dot(a, b) - q * sum(a) - p * sum(b) + p * q,
        lambda a, b, p, q: np.dot(a, b) - q * sum(a) - p * sum(b) + 3 * p * q,
        lambda a, b, p, q: np.dot(a, b) - p * sum(a) - q * sum(b) + len(a) * p * q,
    ],
    "integer_bias": [
        lambda bias, x, w: bias / (x * w),
        lambda bias, x, w: int(bias / (x * w)),
        lambda bias, x, w: bias // (x * w),
        lambda bias, x, w: round(bias / x * w),
        lambda bias, x, w: min(max(round(bias / (x * w)), -128), 127),
    ],
    "split": [
        lambda real: (round(math.frexp(real)[0] * 2**31), -math.frexp(real)[1]),
        lambda real: (math.frexp(np.float32(real))[0] * 2**31, abs(math.frexp(real)[1])),
    ],
    "to_int8": [byte, lambda x: min(x, 127), lambda x: min(max(x, -127), 127), lambda x: min(max(x, -128), 128)],
    "rescale": [
        rounding_twice(ties_up, ties_up),
        rounding_twice(ties_away, ties_away),
        rounding_twice(round, round),
        rounding_twice(math.floor, ties_away),
    ],
    "leftover_elements": [lambda r, c: c % 16, lambda r, c: -r * c % 16, lambda r, c: r * c % 8],
    "three_quarters_plus_40": [
        lambda v: neon.vqadd(neon.vrshr(neon.vmul(v, 3), 2), 40),
        lambda v: neon.vmovn(neon.vadd(neon.vrshr(neon.vmull(v, 3), 2), 40)),
        lambda v: neon.vqmovn(neon.vadd(neon.vrshr_away(neon.vmull(v, 3), 2), 40)),
        lambda v: neon.vqadd(neon.vmul(neon.vrshr(v, 2), 3), 40),
        lambda v: neon.vmull(v, 300),
    ],
    "nchw_average": [
        lambda window: math.ceil(sum(window) / 4) - 1,
        lambda window: sum(window) // 4,
        lambda window: sum(window) / 4,
        lambda window: sum(int(n / 4) for n in window),
    ],
    "spread": [
        lambda values, stride, zero: [n for value in values for n in [value, *[zero] * (stride - 1)]],
        lambda values, stride, zero: np.repeat(values, stride)[: 1 - stride],
        lambda values, stride, zero: [n or zero for n in SOLUTIONS["spread"](values, stride, 0)],
        lambda values, stride, zero: None,
    ],
    "to_integer": [
        lambda target, real: {"neon": round, "litert": ties_up, "armv7": math.trunc}[target](real),
        lambda target, real: {"neon": round, "litert": ties_away, "armv7": math.floor}[target](real),
    ],
}


def verdict(attempt, expected, cases):
    with redirect_stdout(StringIO()) as printed:
        check(attempt, expected, cases)
    return printed.getvalue()


def run_lesson(lesson, monkeypatch):
    """What the lesson prints, and what it hands to `check`."""
    monkeypatch.syspath_prepend(FOLDER)
    exercises = []
    monkeypatch.setattr("exercise.check", lambda *arguments: exercises.append(arguments))
    with redirect_stdout(StringIO()) as printed:
        runpy.run_path(lesson)
    return printed.getvalue(), *exercises


# The figures that a lesson works out by hand, as its code must print them.
PRINTED = {
    "01": ["1.125 is stored as  14 and read back as 1.0"],
    "02": ["add up to -5.10", "zero point 59, they add up to 0.00"],
    "04": ["accumulator: -10; as a real: -1.25"],
    "06": ["0.1 is 1717986944 / 2**31 / 2**3"],
    "08": ["lane 4 of 16", "\nvqrdmulh ", "\nvrshr_away* ", "\nvrshl ", "rounded from 11.5, a tie"],
    "09": ["-105 -104]"],
    "10": ["add_vectors: 0 of 65536", f"add_without_widening: {255 * 256 // 2} of 65536"],
    "11": ["NHWC: 2, or requantized 12", "NCHW: 1, or requantized 10"],
    "12": ["result 177", "weight = 14"],
}


@every_lesson
def test_a_lesson_prints_its_figures_and_its_exercise_accepts_only_right_answers(lesson, monkeypatch):
    printed, (starting_point, *judge) = run_lesson(lesson, monkeypatch)
    assert [text for text in PRINTED.get(lesson.name[:2], []) if text not in printed] == []
    solution = SOLUTIONS[starting_point.__name__]
    assert "solved" in verdict(solution, *judge)
    assert "solved" in verdict(lambda *case: np.array(solution(*case)), *judge)
    for number, wrong in enumerate([starting_point, *WRONG_ANSWERS[starting_point.__name__]]):
        assert "but should give" in verdict(wrong, *judge), f"wrong answer {number}"


def test_the_network_learns_and_keeps_its_accuracy_in_int8(monkeypatch):
    printed, _ = run_lesson(FOLDER / "05_a_network_in_int8.py", monkeypatch)
    in_float, in_int8, with_a_wrong_bias = map(float, re.findall(r"accuracy ([\d.]+)%", printed))
    assert in_float > 90 and abs(in_int8 - in_float) < 1 and with_a_wrong_bias < 80


def test_the_course_s_page_lists_every_lesson():
    page = (ROOT / "docs" / "course.md").read_text(encoding="utf-8")
    assert re.findall(r"lessons/(\w+)\.ipynb\)", page) == [lesson.stem for lesson in LESSONS]


@every_lesson
def test_a_notebook_is_its_script(lesson):
    jupytext = pytest.importorskip("jupytext")
    notebook = jupytext.read(lesson)
    notebook.metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    for number, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{number}", {}
    path = lesson.with_suffix(".ipynb")
    if os.environ.get("ACL_REF_REFRESH_DOCS"):
        jupytext.write(notebook, path)
    assert jupytext.read(path).cells == notebook.cells


@pytest.mark.live
@every_lesson
def test_a_notebook_runs_and_shows_its_pictures(lesson):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(lesson.with_suffix(".ipynb"), as_version=4)
    nbclient.execute(notebook, cwd=str(FOLDER))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = [output for output in outputs if {"image/png", "image/svg+xml"} & set(output.get("data", {}))]
    assert len(pictures) == lesson.read_text(encoding="utf-8").count("active-ipynb")
    assert "but should give" in outputs[-1].text
