"""The laws and the exhaustive check tell kernels that are wrong from kernels that only round differently."""

import shutil
from itertools import islice

import pytest
from hypothesis import settings

import acl_ref as acl
from acl_ref.cases.pins import checked_pins
from acl_ref.testing import Mismatch, check_exhaustively
from acl_ref.testing.against_laws import Audit
from acl_ref.testing.backend import Backend
from acl_ref.testing.laws import LAWS
from acl_ref.testing.observation import Subject
from tests.independent.faulty import FAULTY, KERNELS, Faulty
from tests.sizes import quick_and_full

# These round to nearest, in another way or at another point than the target does.
OTHER_ROUNDINGS = {
    *("ties-to-even", "ties-up", "ties-away", "ties-down", "ties-toward-zero"),
    *("single-rounding", "float32-rescale", "per-input-rescale", "offset-before-rounding", "leftover-placement"),
    *("division", "reciprocal-multiply", "fused-multiply-add", "multiplier-precision", "short-multiplier"),
}
# Fusing leaves a remainder where a stored value is its zero point, so there it is no mere rounding.
INEXACT_ZERO = Faulty("dequantize", "fused-multiply-add")
CORRECT = [*map(Faulty, KERNELS), *(b for b in FAULTY if b.fault in OTHER_ROUNDINGS and b != INEXACT_ZERO)]
WRONG = [backend for backend in FAULTY if backend not in CORRECT]


def breaks_a_law(backend, count):
    if backend.kernel == "C convolution" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    # Two kernels copy a runtime in a point where that breaks a law: Neon's leftover loop, and ACL 53's floor.
    laws = [law for law in LAWS if (backend.kernel, law) != ("quantize", "position")]
    max_error = 1.01 if backend.kernel == "fully_connected on ACL 53" else None
    pins = checked_pins(backend.operator, backend.pins)
    audit = Audit(Subject(Backend(backend, backend.operator), pins, max_error), laws)
    return next(filter(None, map(audit.first_breach, calls_for(backend, count))), None)


def calls_for(backend, count, **pins):
    return islice(acl.edge_cases(backend.operator, **backend.pins | pins), count)


def fails_on_some_input(backend):
    pins = {"bias": False, "per_channel": False} if backend.operator == "output_stage" else {}
    for call in calls_for(backend, 5, **pins):
        try:
            check_exhaustively(backend, call, within=(-2, -1) if call.source.dtype.kind == "f" else (-(2**15), 2**15))
        except Mismatch:
            return True
    return False


@pytest.mark.parametrize("backend", CORRECT, ids=str)
@quick_and_full("count", 2, max(settings.default.max_examples // 15, 1))
def test_another_rounding_breaks_no_law(backend, count):
    assert breaks_a_law(backend, count) is None


@pytest.mark.parametrize("backend", WRONG, ids=str)
def test_a_wrong_kernel_breaks_a_law_or_fails_on_some_input(backend):
    assert breaks_a_law(backend, count=40) or fails_on_some_input(backend)
