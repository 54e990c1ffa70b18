"""What holds of particular operators' values, beyond the laws that all of them obey."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import DataType, QTensor, dispatch, strategies

targets = st.sampled_from(["neon", "opencl"])
FIXED = "quantize_down_fixedpoint"


@given(
    x=st.integers(-(2**31), 2**31 - 1), multiplier=st.integers(0, 2**31 - 1), shift=st.integers(0, 31), target=targets
)
def test_the_fixed_point_stage_against_fractions(x, multiplier, shift, target):
    x >>= max(16 - shift, 0)
    high = math.floor(Fraction(x * multiplier, 2**31) + Fraction(1, 2))
    expected = int(math.copysign(math.floor(Fraction(abs(high), 2**shift) + Fraction(1, 2)), high))
    output = acl.output_stage([x] * 9, "QSYMM16", stage=FIXED, multiplier=multiplier, shift=shift, target=target)
    assert output.tolist() == [min(expected, 32767)] * 9


@given(call=strategies.calls("depth_convert"))
def test_depth_conversion_against_python_numbers(call):
    x, out, shift = np.asarray(call["x"]), call["data_type"], call["shift"]
    assume(not out.is_float and not out.is_quantized)

    def converted(value):
        if x.dtype.kind == "f":
            return int(min(max(value, out.min), out.max))
        widening = out.dtype.itemsize > x.itemsize
        value = value if widening else value >> shift
        value = min(max(value, out.min), out.max) if call["policy"] == "saturate" else value
        return ((value << shift * widening) - out.min) % (out.max - out.min + 1) + out.min

    assert call.output().ravel().tolist() == [converted(value) for value in x.ravel().tolist()]


@pytest.mark.parametrize("kind", sorted({entry.source for entry in dispatch.entries("neon", "dequantize")}))
@given(data=st.data(), target=targets)
def test_quantize_undoes_dequantize(kind, data, target):
    t = data.draw(strategies.tensors(strategies.quants(kind, channels=5)))
    assert acl.quantize(acl.dequantize(t, target=target), t.quant, target=target) == t


@given(t=strategies.tensors(), target=targets)
def test_requantizing_to_the_other_sign_and_back(t, target):
    kind = DataType.QASYMM8 if t.dtype == np.int8 else DataType.QASYMM8_SIGNED
    step = kind.min - t.quant.data_type.min
    other = acl.quantize(t, acl.Quant(kind, t.quant.scale, t.quant.offset + step), target=target)
    assert np.array_equal(other.data, t.data.astype(int) + step)
    assert acl.quantize(other, t.quant, target=target) == t


@given(data=st.data(), kind=st.sampled_from(["QS8", "QS16"]))
def test_fixed_point_round_trip(data, kind):
    t = data.draw(strategies.tensors(strategies.quants(kind)))
    assert acl.depth_convert(acl.depth_convert(t, "F32"), kind, fixed_point_position=t.quant.fixed_point_position) == t


@given(real=st.floats(2.0**-32, 2.0**30, width=32))
def test_a_multiplier_is_exactly_its_float32(real):
    multiplier, shift = acl.quantize_multiplier(real)
    assert 2**30 <= multiplier < 2**31
    assert multiplier / Fraction(2) ** (31 + shift) == real


@given(quant=strategies.quants(), data=st.data())
def test_quantize_s_lanes_leave_its_leftover_only_at_ties_and_inexact_reciprocals(quant, data):
    x = data.draw(strategies.near_ties(quant, shape=(15,)))
    lanes, leftover = (acl.quantize(np.resize(x, n), quant).data[:15].astype(int) for n in (16, 15))
    differ = lanes != leftover
    assert (np.abs(lanes - leftover) <= 1).all()
    assert (np.abs(x[differ].astype(float) / quant.scale % 1 - 0.5) < 1e-4).all()
    assert not differ.any() or math.frexp(quant.scale)[0] != 0.5


@given(call=strategies.calls("quantize", source_type="F16", target="neon"))
def test_neon_widens_f16_before_quantizing(call):
    assert call.run() == call.replace(x=call["x"].astype(np.float32)).run()


@given(t=strategies.tensors())
def test_dequantize_to_f16_rounds_the_f32_result(t):
    assert np.array_equal(
        acl.dequantize(t, "F16"), ((t.data.astype("f4") - t.quant.offset) * t.quant.scale).astype("f2")
    )


@given(
    call=strategies.calls("deconv2d", layout="NHWC", output_padding=0, source_type="QASYMM8"),
    extra=st.tuples(*[st.integers(0, 2)] * 4),
)
def test_deconvolution_is_upsampling_then_convolution_with_the_flipped_kernel(call, extra):
    weights, (top, bottom, left, right) = call["weights"], np.broadcast_to(call["padding"], 4)
    margins = np.repeat(weights.shape[1:3], 2) - 1 + extra
    upsampled = acl.upsample2d(call["x"], call["stride"], padding=margins)
    flipped = QTensor(weights.data[:, ::-1, ::-1], weights.quant)
    stage = {name: call[name] for name in ("quant", "activation", "multiplier", "shift", "min_bound", "max_bound")}
    convolved = acl.conv2d(upsampled, flipped, call["bias"], **stage)
    _, height, width, _ = convolved.shape
    cut = convolved.data[:, top : height - bottom, left : width - right]
    assert call.replace(output_padding=extra).run() == QTensor(cut, convolved.quant)
