"""`check_laws`: each law catches a kernel that breaks it alone, and rounding rules break none."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.testing import BrokenLaw, check_laws
from tests.independent.faulty import Faulty
from tests.independent.rounding import RULES

FLOATS_TO_BYTES = {"source_type": "F32", "data_type": {"uint8", "int8"}}


def quantizer(round_steps=np.rint, finish=lambda stored, x, quant: stored):
    def quantize(x, quant):
        data_type = quant.data_type
        stored = finish(round_steps(x.astype(float) / quant.scale) + quant.offset, x, quant)
        return stored.clip(data_type.min, data_type.max).astype(data_type.dtype)

    return quantize


def broken_law(function, operator, **options):
    with pytest.raises(BrokenLaw) as caught:
        check_laws(function, operator, examples=15, **options)
    assert f'"{caught.value.law}"' in str(caught.value)
    return caught.value


@pytest.mark.parametrize("rule", ["even", "up", "down", "away", "inward"])
def test_any_rule_for_ties_obeys_the_laws(rule):
    held = check_laws(quantizer(RULES[rule]), "quantize", examples=8, **FLOATS_TO_BYTES)
    assert held and held.calls == 16
    assert [law for law, count in held.applied.items() if not count] == ["layout"]


def test_truncation_needs_its_error_stated():
    truncating = quantizer(np.floor)
    assert broken_law(truncating, "quantize", **FLOATS_TO_BYTES).law == "round-trip"
    assert check_laws(truncating, "quantize", max_error=1, examples=15, **FLOATS_TO_BYTES).passes


def test_wrapping_shrinks_to_one_element():
    def wrapping(x, quant):
        return (np.rint(x / quant.scale).clip(-1000, 1000).astype(int) + quant.offset).astype(quant.data_type.dtype)

    broken = broken_law(wrapping, "quantize", **FLOATS_TO_BYTES)
    assert (broken.law, broken.call["x"].size) == ("saturation", 1)
    assert wrapping(*broken.call.args) != broken.call.output()


@pytest.mark.parametrize(
    ("law", "finish"),
    [
        ("exact-zero", lambda stored, x, quant: stored + (x == 0)),
        ("monotonicity", lambda stored, x, quant: stored - 2 * (x.view(np.int32) & 1)),
        ("signedness", lambda stored, x, quant: stored + (x != 0) * (quant.data_type == "QASYMM8")),
        ("position", lambda stored, x, quant: stored + (x != 0) * (np.arange(x.shape[-1]) >= 16)),
    ],
)
def test_a_law_catches_what_a_loose_error_bound_lets_through(law, finish):
    assert broken_law(quantizer(finish=finish), "quantize", max_error=3, **FLOATS_TO_BYTES).law == law


def test_a_kernel_that_is_wrong_everywhere_is_not_blamed_on_saturation():
    backend = Faulty("conv2d", "padding-side")
    assert broken_law(backend, "conv2d", **backend.pins).law == "error-bound"


def test_layouts_must_agree():
    def pool(x, kind, size, *, layout):
        y = acl.pool2d(x, kind, size, layout=layout, target="opencl").data
        return np.minimum(y, 254) if layout == "NCHW" else y

    pins = {"source_type": "uint8", "kind": "max", "laws": ["layout"]}
    assert broken_law(pool, "pool2d", **pins).law == "layout"
    with pytest.raises(ValueError, match=r"layout: no call of pool2d with these pins"):
        check_laws(pool, "pool2d", layout="NHWC", examples=3, **pins)


def test_neon_s_leftover_loop_breaks_only_the_law_of_position():
    assert broken_law(acl.quantize, "quantize", **FLOATS_TO_BYTES).law == "position"
    assert (
        "position"
        not in check_laws(acl.quantize, "quantize", waive=["position"], examples=15, **FLOATS_TO_BYTES).applied
    )


def test_an_output_of_the_wrong_type_or_one_that_varies():
    assert broken_law(lambda x, quant: x, "quantize", **FLOATS_TO_BYTES).law == "output-type"
    noise = np.random.default_rng(0)
    racy = quantizer(finish=lambda stored, x, quant: stored + noise.integers(-9, 9, x.shape))
    assert broken_law(racy, "quantize", **FLOATS_TO_BYTES).law == "repeatability"


def unsupported(*args, **kwargs):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("function", "operator", "options", "message"),
    [
        (unsupported, "quantize", {}, "skipped every call"),
        (acl.add, "add", {"source_type": "F32"}, "no call of add"),
        (acl.generate_proposals, "generate_proposals", {}, "no call of generate_proposals"),
        (acl.add, "add", {"laws": []}, "at least one law"),
        (acl.add, "add", {"waive": ["gravity"]}, "waive is 'gravity'"),
        (acl.add, "add", {"max_error": -1}, "max_error is -1"),
    ],
)
def test_nothing_passes_unchecked(function, operator, options, message):
    with pytest.raises(ValueError, match=message):
        check_laws(function, operator, examples=2, **options)
