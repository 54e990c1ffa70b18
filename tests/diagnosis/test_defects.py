"""Each defect of the library: the right value, that a diagnosis recognises the wrong one, and that the advice works."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.diagnosis.catalogue import defects_of
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS
from tests.real_acl.runner import Operand
from tests.sizes import quick_and_full

from .defect_cases import CASES, UNDEFINED

REFUSED = (8, 9)
NUMBERS = {*range(1, 31), 43}  # the tests of the other operators and builds have the rest

each_defect = pytest.mark.parametrize("defect", CASES, ids=lambda defect: f"{defect.number}-{defect.call['target']}")


def cause_of(defect):
    (cause,) = (c for c in defects_of(defect.call["target"]) if c.name.startswith(f"acl-defect-{defect.number}-"))
    return cause


def library_output(defect, values=None):
    """With an arbitrary value for each undefined one."""
    values = [99 if value is UNDEFINED else value for value in values or defect.library]
    if defect.shape:
        return np.reshape(values, defect.shape)
    output = defect.call.plan().output
    return np.array(values, output.dtype).reshape(output.shape)


def assert_values(array, expected):
    """Floats to within the last bits of the largest."""
    values, largest = np.ravel(array).tolist(), np.nanmax(np.abs([0, *expected]))
    assert values == pytest.approx(expected, abs=largest * 1e-6 * (array.dtype.kind == "f"), rel=0, nan_ok=True)


def test_every_defect_has_a_case():
    assert {defect.number for defect in CASES} == NUMBERS


def test_the_page_lists_each_defect_of_the_library_under_a_number_of_its_own():
    page = (Path(__file__).parents[2] / "docs" / "defects.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(acl-defect-(\d+)-[\w-]+)` \|", page, re.MULTILINE)
    modelled = {cause.name for target in TARGETS for cause in defects_of(target) if cause.name.startswith("acl-")}
    assert {name for name, _ in listed} == modelled
    assert sorted(int(number) for _, number in listed) == list(range(1, len(modelled) + 1))


@pytest.mark.parametrize("target", TARGETS)
@quick_and_full("count", 6, 25)
def test_every_model_takes_any_call_of_its_target(target, count):
    """A diagnosis tries them all, so one that fails on a call outside its defect stops every diagnosis of that call."""
    for operator in (name for name in OPERATORS if dispatch.entries(target, name)):
        for call in islice(acl.edge_cases(operator, target=target), count):
            for variant in (variant for cause in defects_of(target) for variant in cause.variants(call)):
                with np.errstate(all="ignore"):
                    assert variant.output(call).size or not call.output().size


@each_defect
def test_right_value(defect):
    if defect.number in REFUSED:
        with pytest.raises(ValueError, match=r"max_bound is 300|shift is -2"):
            defect.call.run()
    else:
        np.testing.assert_array_equal(defect.call.output().ravel(), defect.right)


@each_defect
def test_diagnosis_recognises_the_library(defect):
    diagnosis = acl.diagnose(library_output(defect), defect.call)
    assert not diagnosis.matches
    assert cause_of(defect).name in diagnosis.causes
    assert cause_of(defect).fix in str(diagnosis)


@each_defect
def test_a_model_does_not_accept_another_wrong_value(defect):
    values = list(defect.library)
    last = max(i for i, value in enumerate(values) if value is not UNDEFINED)
    values[last] += 3 + max(defect.right) // 1000 * (defect.call.source.dtype.kind == "f" and defect.number != 25)
    try:
        causes = acl.diagnose(library_output(defect, values), defect.call).causes
    except ValueError:
        assert defect.number in REFUSED
    else:
        assert cause_of(defect).name not in causes


@each_defect
def test_the_library_really_gives_that(judge_of, defect):
    library = judge_of(defect.call["target"], defect.processor)
    if defect.number == 2:  # the adapter goes round this defect, by way of the scalar function
        output = library.runner.run("quantize", Operand("F32", defect.call["x"]), dst=Operand("QSYMM8", scale=1))
    else:
        output = library.run(defect.call)
    library.close()  # it may have written out of bounds
    is_defined = np.array([value is not UNDEFINED for value in defect.library])
    assert output.shape == library_output(defect).shape
    assert_values(output.ravel()[is_defined], [value for value in defect.library if value is not UNDEFINED])
    assert cause_of(defect).name in acl.diagnose(output, defect.call).causes


@each_defect
def test_the_advice_gets_the_right_value_from_the_library(judge_of, defect):
    output = defect.advice(judge_of(defect.call["target"], defect.processor).run, defect.call)
    np.testing.assert_allclose(output.ravel(), defect.right, rtol=2.0**-23 * (output.dtype.kind == "f"))
