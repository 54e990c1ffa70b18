"""`kernel_parameters` gives all that another implementation needs. The sign-off example shows that for TFLite Micro."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant, dispatch
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS

PAIRS = [(target, operator) for target in TARGETS for operator in OPERATORS if dispatch.entries(target, operator)]
EVERY_INT8 = np.arange(-128, 128)


def shifted_with_ties_up(value, bits):
    return (value + (1 << bits >> 1)) >> bits


@pytest.mark.parametrize(("target", "operator"), PAIRS)
def test_every_operator_on_every_target_gives_plain_numbers(target, operator):
    for call in islice(acl.edge_cases(operator, target=target), 4):
        found = acl.kernel_parameters(call)
        assert found["output_shape"] == call.plan().output.shape
        assert {type(value) for value in found.values()} <= {int, float, tuple, np.ndarray}
        for name, tensor in call.tensors.items():
            if isinstance(tensor, QTensor):
                assert np.array_equal(found[f"{name}_offset"], tensor.quant.offset)


def test_padding_and_bounds_are_worked_out():
    x = QTensor(np.zeros((1, 6, 5, 1), np.int8), Quant("int8", 0.5, -3))
    weights = QTensor(np.ones((2, 3, 3, 1), np.int8), Quant("QSYMM8_PER_CHANNEL", [0.25, 0.375]))
    options = {"quant": Quant("int8", 0.125, -100), "stride": 2, "padding": "same", "activation": "relu6"}
    found = acl.kernel_parameters(acl.conv2d, x, weights, **options)
    assert (found["padding"], found["min_bound"], found["max_bound"]) == ((0, 1, 1, 1), -100, -52)
    assert (found["multiplier"].tolist(), found["shift"].tolist()) == ([2**30, 3 * 2**29], [-1, -1])
    found["multiplier"][:] = 0
    assert acl.kernel_parameters(acl.conv2d, x, weights, **options)["multiplier"].all()


@pytest.mark.parametrize("operator", ["add", "subtract"])
def test_neon_s_fixed_point_addition_follows_from_its_numbers(operator):
    a, b = np.meshgrid(EVERY_INT8, EVERY_INT8)
    call = acl.Call(operator, QTensor(a, Quant("int8", 0.03, 4)), QTensor(b, Quant("int8", 0.04, -7)))
    call = call.replace(quant=Quant("int8", 0.06, 2))
    p = acl.kernel_parameters(call)
    total = a * p["a_multiplier"] + b * p["b_multiplier"] + p["addend"]
    assert np.array_equal(call.output(), shifted_with_ties_up(shifted_with_ties_up(total, 3), 8).clip(-128, 127))


def test_a_repeated_first_input_keeps_its_own_name():
    a, b = QTensor([1], Quant("int8", 0.5)), QTensor([1, 2], Quant("int8", 2))
    p = acl.kernel_parameters(acl.add, a, b, quant=Quant("int8", 1))
    assert (p["a_multiplier"], p["b_multiplier"], p["shift"]) == (1024, 4096, 11)


@pytest.mark.parametrize("target", ["neon", "opencl", "litert", "tflite-micro", "onnxruntime"])
def test_a_table_starts_at_the_lowest_input(target):
    table = acl.kernel_parameters(acl.activation, QTensor([0], Quant("int8", 1 / 16)), "logistic", target=target)[
        "table"
    ]
    assert np.abs(table - (256 / (1 + np.exp(-EVERY_INT8 / 16)) - 128).clip(-128, 127)).max() <= 1


def test_the_multiplier_has_its_target_s_precision():
    assert acl.quantize_multiplier(0.1) == (13421773 << 7, 3)  # float32(0.1) is 13421773 / 2**27
    assert acl.quantize_multiplier(0.1, target="tflite-micro") == (round(0.8 * 2**31), 3)
    with pytest.raises(ValueError, match="target is 'onnxruntime', but must be one whose layers scale in fixed point"):
        acl.quantize_multiplier(0.1, target="onnxruntime")


@pytest.mark.parametrize("target", ["litert", "tflite-micro"])
def test_quantize_multiplier_gives_a_tflite_layer_s_own_numbers(target):
    for call in islice(acl.edge_cases("conv2d", target=target, source_type="int8", multiplier=None, shift=None), 30):
        p = acl.kernel_parameters(call)
        reals = p["x_scale"] * np.atleast_1d(p["weights_scale"]).astype(float) / p["output_scale"]
        theirs = zip(np.atleast_1d(p["multiplier"]), np.atleast_1d(p["shift"]), strict=True)
        assert [acl.quantize_multiplier(real, target=target) for real in reals] == list(theirs)
