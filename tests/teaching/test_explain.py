from fractions import Fraction

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.teaching import plots

Q = Quant("QASYMM8", 1, 10)


def stage(acc, at=0, **parameters):
    return acl.explain(acl.output_stage, acc, "QASYMM8", **{"stage": "quantize_down_fixedpoint"} | parameters, at=at)


def test_steps_have_names_operands_results_and_marks():
    explanation = stage([7984] * 16, multiplier=1583594044, shift=9, offset=250, max_bound=254)
    assert [(step.name, step.operands, step.result, step.change) for step in explanation.steps] == [
        ("vqrdmulh", (7984, 1583594044), 5888, "rounded"),
        ("vrshr_away", (5888, 9), 12, "rounded"),
        ("vadd", (12, 250), 262, None),
        ("vqmovun", (262,), 255, "saturated"),
        ("vclamp", (255, 0, 254), 254, "clamped"),
    ]
    assert explanation.exact == Fraction(7984 * 1583594044, 2**40) + 250
    assert explanation.error == 254 - explanation.exact


def test_wrapping_is_marked_and_negative_hex_is_two_s_complement():
    assert "-2147483648 (0x80000000)  wrapped from 2147483648" in str(stage([2**31 - 1], multiplier=1, bias=[1]))


@pytest.mark.parametrize(
    ("at", "text"),
    [
        ((0, 3), "vector 0, lane 3 of 16"),
        ((1, 18), "vector 1, lane 2 of 16"),
        ((-1, -1), "leftover loop, element 2 of 3"),
    ],
)
def test_position(at, text):
    assert text in str(stage(np.zeros((2, 35), int), at, multiplier=1))


def test_positions_in_other_kernels():
    def position(*arguments, **options):
        return acl.explain(*arguments, **options).position[:4]

    image, planes = QTensor(np.zeros((1, 2, 2, 27), int), Q), QTensor(np.zeros((1, 1, 3, 40), int), Q)
    assert position(acl.quantize, np.zeros((3, 7)), Q, at=(2, 1)) == ("vector", 0, 15, 16)
    assert position(acl.quantize, np.zeros((3, 7)), Q, at=(2, 1), target="opencl") == ("scalar", None, 0, 1)
    assert position(acl.pool2d, image, "max", quant=Quant("QASYMM8", 2), at=(0, 0, 0, 17)) == ("vector", 1, 1, 8)
    assert position(acl.pool2d, planes, "max", 3, layout="NCHW", at=(0, 0, 0, 15)) == ("vector", 1, 1, 14)
    assert position(acl.pool2d, planes, "max", 2, stride=2, layout="NCHW", at=(0, 0, 0, 9)) == ("vector", 1, 1, 8)
    assert position(acl.dequantize, QTensor([0] * 20, Quant("QSYMM16", 1)), at=9) == ("vector", 1, 1, 8)
    assert position(acl.dequantize, QTensor([0] * 20, Q), at=9) == ("vector", 0, 9, 16)


def test_kernels_without_lanes():
    image, floats = QTensor(np.zeros((1, 4, 4, 20), int), Q), np.zeros((1, 1, 1, 20))
    calls = [
        acl.Call("output_stage", [0] * 20, "QASYMM8", stage="quantize_down_float", multiplier=1.0),
        acl.Call("quantize", floats, Quant("QSYMM8", 1)),
        acl.Call("pool2d", image, "max", 4, layout="NCHW"),
        acl.Call("pool2d", floats, "max"),
        acl.Call("softmax", floats),
        acl.Call("depthwise_conv2d", floats, floats),
        acl.Call("depthwise_conv2d", image, image, target="opencl"),
    ]
    assert all("no lanes" in str(acl.explain(call)) for call in calls)


def test_a_pooling_trace_starts_from_its_window():
    x = QTensor(np.reshape([11, 12, 13, 15], (1, 2, 2, 1)), Q)
    counted, excluded = (
        str(acl.explain(acl.pool2d, x, "avg", 3, padding=1, exclude_padding=flag)) for flag in (False, True)
    )
    assert "10p 10p 10p\n  10p 11  12\n  10p 13  15\nsum = 101 over 9 positions" in counted
    assert "-p 13  15\nsum = 51 over 4 positions" in excluded
    assert "exact 51/4 = 12.75; error +0.25 steps" in excluded


@pytest.mark.parametrize("at", [(2, 0), (0, -4), 0, (0, 0, 0)])
def test_an_index_out_of_range_gives_the_shape(at):
    with pytest.raises(IndexError, match=r"shape is \(2, 3\)"):
        stage(np.zeros((2, 3), int), at, multiplier=1)


def test_the_register_view_has_every_lane():
    lines = stage(np.arange(16) * 80 - 40, 2, multiplier=2**30, shift=1).registers().splitlines()
    assert lines[1].split() == ["lane", "0", "1", "[2]", *map(str, range(3, 16))]
    assert lines[-3].split()[2:] == ["0!", *map(str, range(10, 251, 20)), "255!", "255!"]


def test_the_notebook_view_is_a_table():
    assert stage([3], multiplier=2**30)._repr_html_().count("<tr") == 3


def test_plots_show_the_real_outputs():
    stored = plots.staircase(Q, -2, 2).axes[0].lines[1].get_ydata()
    assert np.unique(stored).tolist() == [8, 9, 10, 11, 12]
    assert "worst 0.750" in plots.rounding_errors(2**30, 1).axes[0].get_title()
    theirs = np.full((1000, 20), 10)
    theirs[503, 17] = 7
    picture = (
        plots.mismatch_map(acl.diagnose(theirs, acl.quantize, np.zeros((1000, 20)), Q)).axes[0].images[0].get_array()
    )
    assert (np.argwhere(picture).tolist(), picture.min()) == ([[100, 17]], -2)


def test_a_stage_large_enough_for_a_table_still_shows_its_steps():
    scaling = {"stage": "quantize_down_fixedpoint", "multiplier": 2**30, "shift": 1}
    trace = acl.explain(acl.output_stage, np.full(2**20, 21), "QASYMM8", **scaling)
    assert [(step.name, step.result) for step in trace.steps] == [("vqrdmulh", 11), ("vrshr_away", 6), ("vqmovun", 6)]
