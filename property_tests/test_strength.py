"""The strategies catch a back end with any known mistake within 100 examples, and the diagnosis names it.

The back ends are written independently of the variants that the diagnosis searches.
"""

import shutil
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, find, settings

import acl_ref as acl
from acl_ref import strategies
from acl_ref.diagnosis.mistakes import MISTAKES
from tests.independent.faulty import KERNELS, KNOWN, Faulty

FROM_REAL_RUNTIMES = {"other-target", "device-division", "half-precision-sum"}  # tested on their real outputs
IS_DEEP = settings.default.max_examples > 1000  # the deep profile tries each fault in every kernel that can have it
ONE_FOR_EACH_FAULT = list({backend.fault: backend for backend in reversed(KNOWN)}.values())


def needs_its_tools(backend):
    if backend.kernel == "C convolution" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")


def test_every_general_mistake_has_a_faulty_back_end():
    assert {cause.name for cause in MISTAKES if cause.is_named} - {
        backend.cause for backend in KNOWN
    } == FROM_REAL_RUNTIMES


@pytest.mark.parametrize("kernel", [kernel for kernel in KERNELS if kernel != "softmax"])
def test_a_kernel_without_its_faults_is_right(kernel):
    needs_its_tools(Faulty(kernel))
    for output, call in Faulty(kernel).cases(0, 20):
        assert np.array_equal(output, call.output()), call


@pytest.mark.parametrize("backend", KNOWN if IS_DEEP else ONE_FOR_EACH_FAULT, ids=str)
def test_a_mistake_is_caught_and_named(backend):
    needs_its_tools(backend)

    def fails(call):
        with suppress(NotImplementedError):
            return not np.array_equal(backend.run(call), call.output())
        return False

    hundred = settings(max_examples=100, phases=[Phase.generate], database=None)
    caught = find(strategies.calls(backend.operator, **backend.pins), fails, settings=hundred, random=Random(0))
    joint = acl.diagnose_all([(backend.run(caught), caught), *backend.cases(0, 12)])
    assert backend.cause in joint.causes + joint.suspects
