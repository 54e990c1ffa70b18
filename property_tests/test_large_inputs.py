"""Large inputs take shortcuts, such as tables of a kernel's results. Small ones take none, and must agree with them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import Call, strategies
from acl_ref.formats import with_data
from acl_ref.targets import TARGETS
from tests.engine.engine_helpers import without_shortcuts

LIMITS = np.iinfo(np.int32)


def stacked(tensor, copies):
    return with_data(tensor, np.repeat(np.asarray(tensor)[None], copies, 0))


@settings(max_examples=40)
@given(call=strategies.calls("output_stage"))
def test_a_stage_gives_each_of_many_copies_the_result_of_one(call):
    copies = 2**19 // call["acc"].size + 1
    assert (call.replace(acc=stacked(call["acc"], copies)).output() == call.output()).all()


def fixed(multiplier, shift, **options):
    return {"stage": "quantize_down_fixedpoint", "multiplier": multiplier, "shift": shift, **options}


STAGES = [
    fixed(1583594044, 6, offset=5),
    fixed(2**30, 1, offset=-3, min_bound=7, max_bound=90),
    fixed(-(2**31), 4, offset=100),  # falls
    fixed(0, 5, offset=9),  # flat
    fixed(2**30, 31),  # changes only near the limits
    fixed(2**30, -20),  # wraps in the shift
    fixed(2**31 - 1, 0, offset=2**29),  # and these two in the offset
    fixed(2**31 - 1, 1, offset=2**30 + 9),
    {"stage": "quantize_down_float", "multiplier": 0.0213, "offset": 7},
    {"stage": "quantize_down_float", "multiplier": -1e30},
    {"stage": "quantize_down", "multiplier": 3, "shift": 4},
]


@pytest.mark.parametrize("target", ["neon", "opencl"])
@pytest.mark.parametrize("options", STAGES, ids=lambda options: "-".join(map(str, options.values())))
def test_a_stage_on_every_accumulator_near_zero_and_the_limits(options, target):
    near = np.arange(-(2**16), 2**16)
    anywhere = np.random.default_rng(0).integers(LIMITS.min, LIMITS.max, 2**18)
    acc = np.concatenate([near, near + 2**31, anywhere]).astype(np.int32).reshape(-1, 32)
    call = Call("output_stage", acc, "QASYMM8", bias=np.arange(32) % 3 - 1, target=target, **options)
    assert np.array_equal(call.output(), np.vstack([call.replace(acc=part).output() for part in np.split(acc, 32)]))


def test_the_leftover_of_a_large_qsymm16_stage_still_differs():
    """-2**31 * -2**31 saturates in lanes and wraps in the leftover."""
    output = acl.output_stage(np.full((2**17, 9), LIMITS.min), "QSYMM16", **fixed(LIMITS.min, 1))
    assert (output == [32767] * 8 + [-32768]).all()


def test_a_large_call_leaves_numpy_s_settings_alone():
    before = np.getbufsize(), np.geterr()
    acl.depth_convert(np.zeros(2**20, np.int32), "U8")
    assert (np.getbufsize(), np.geterr()) == before


@pytest.mark.parametrize(
    "operator", ["quantize", "dequantize", "depth_convert", "add", "multiply", "activation", "softmax"]
)
@settings(max_examples=25)
@given(data=st.data())
def test_large_blocks_give_what_small_ones_do(operator, data):
    call = data.draw(strategies.calls(operator).filter(lambda call: "PER_CHANNEL" not in repr(call)))
    rank, copies = call.output().ndim, 2**17 // call.output().size + 1
    padded = {name: with_data(t, np.array(t, ndmin=rank)) for name, t in call.tensors.items()}
    call = call.replace(**{name: stacked(tensor, copies) for name, tensor in padded.items()})
    with acl.tuning(threads=1, block=4000):
        expected = call.output()
    if operator == "softmax" and expected.dtype.kind == "f":
        assert np.allclose(call.output(), expected, atol=2**-9)
    else:
        assert np.array_equal(call.output(), expected, equal_nan=expected.dtype.kind == "f")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("exclude_padding", [True, False])
@pytest.mark.parametrize("out", [None, acl.Quant("QASYMM8_SIGNED", 0.7, 9)])
def test_a_large_average_gives_what_its_instructions_do(target, exclude_padding, out):
    values = np.random.default_rng(0).integers(-128, 128, (2, 64, 64, 27))
    values[0, :4], values[0, -4:] = -128, 127
    x = acl.QTensor(values, acl.Quant("QASYMM8_SIGNED", 0.5, -3))
    quant = out if "lite" not in target else None  # TFLite's pools do not requantize
    options = {"padding": 1, "exclude_padding": exclude_padding, "quant": quant, "target": target}
    with without_shortcuts():
        expected = acl.pool2d(x, "avg", 3, **options)
    assert np.array_equal(acl.pool2d(x, "avg", 3, **options), expected)


@pytest.mark.parametrize("dtype", ["u1", "i1", "f2", "f4", ">f8"])
@pytest.mark.parametrize("stride", [1, 2, 3, 4, 5, 8, 9])
@pytest.mark.parametrize("block", [None, 5000])
def test_upsampling_large_planes(dtype, stride, block):
    values = np.random.default_rng(0).integers(1, 127, (2, 3, 21, 90)).astype(dtype)
    kind, zero = {"u1": ("QASYMM8", 200), "i1": ("QASYMM8_SIGNED", -7)}.get(dtype, (None, 0))
    expected = np.full((2, 3, 1 + 41, 3 + 89 * stride + 1 + 2), zero)
    expected[:, :, 1::2, 3:-2:stride] = values
    x = acl.QTensor(values, acl.Quant(kind, 1, zero)) if kind else values
    with acl.tuning(block=block):
        assert np.array_equal(acl.upsample2d(x, (2, stride), padding=(1, 0, 3, 2), layout="NCHW"), expected)


@pytest.mark.parametrize(
    ("rows", "depth", "outputs"), [(1, 700, 1001), (4, 3000, 301), (5, 700, 1001), (200_000, 3, 3)]
)
def test_large_fully_connected_layers(rows, depth, outputs):
    rng, quant = np.random.default_rng(0), acl.Quant("QASYMM8", 1, 120)
    x, weights = rng.integers(0, 256, (rows, depth)), rng.integers(0, 256, (outputs, depth))
    shift = 7 if depth == 3 else 12
    out = acl.Quant("QASYMM8", 2 ** (shift + 1), 128)
    halved = ((x - 120) @ (weights - 120).T + 1) >> 1  # the multiplier is a half, and its ties go up
    expected = np.sign(halved) * ((abs(halved) + 2 ** (shift - 1)) >> shift) + 128
    actual = acl.fully_connected(acl.QTensor(x, quant), acl.QTensor(weights, quant), quant=out)
    assert np.array_equal(actual, expected.clip(0, 255))
