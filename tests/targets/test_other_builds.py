"""ACL 53.2 and Armv7: a value worked by hand for each way that they differ from 24.11, and their defects."""

from typing import NamedTuple

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, Quant
from acl_ref.diagnosis.catalogue import defects_of
from tests.diagnosis import defect_cases
from tests.diagnosis.defect_cases import FIXED, changed, in_other_layout, s8, stage, with_a_second_image
from tests.judges.compare import equals
from tests.real_acl.runner import NoAnswer, Operand
from tests.tensors import u8

BUILDS = ("neon-53", "armv7")
ONE = Quant("QASYMM8", 1)
HALVES = np.full((1, 17), 2.5, np.float32)

# A call, and its output on 24.11 for AArch64, on 53.2 and on Armv7. Rows of 17 end in the leftover loop.
DIFFERENCES = {
    # 7984 * 1583594044 / 2**31 is 5887.55. Rounded, that is a tie at 11.5 * 2**9; floored, it is below it.
    "one rounding": (stage([7984], "QASYMM8", FIXED, multiplier=1583594044, shift=9), [12], [11], [12]),
    "no shift, so no rounding": (stage([3], "QASYMM8", FIXED, multiplier=2**30), [2], [1], [2]),
    "a tie below 0": (stage([-10], "QSYMM16", FIXED, multiplier=2**30, shift=1), [-3], [-2], [-3]),
    "the leftover's half wraps": (
        stage([2**31 - 1] * 17, "QASYMM8_SIGNED", FIXED, multiplier=2**31 - 1, shift=31),
        [1] * 17,
        [1] * 16 + [-1],
        [1] * 17,
    ),
    # 5 / 4 is first doubled and rounded to 3, which is then a tie.
    "a layer": (Call("fully_connected", u8([[5]]), u8([[1]]), quant=Quant("QASYMM8", 4)), [2], [1], [2]),
    "depthwise": (Call("depthwise_conv2d", u8([[[[5]]]]), u8([[[1]]]), quant=Quant("QASYMM8", 4)), [2], [2], [2]),
    # (11 - 3) / 2 is 4. Before 53.2 it is 11 / 2 - trunc(3 / 2), with the first term rounded to 6.
    "max pool": (Call("pool2d", u8([[[[11]]]], offset=3), "max", quant=Quant("QASYMM8", 2)), [5], [4], [5]),
    "quantize": (Call("quantize", np.float32([0.75, -0.75]), Quant("QASYMM8", 1, 9)), [10, 8], [10, 8], [9, 9]),
    "average": (Call("pool2d", u8([[[[1], [2]], [[2], [2]]]]), "avg"), [2], [2], [1]),
    "float add": (Call("add", u8([1], 16), u8([1], 0.75), quant=ONE), [17], [17], [16]),
    # 256 / 20 is 12.8.
    "softmax": (Call("softmax", u8([0] * 20)), [13] * 20, [13] * 20, [12] * 16 + [13] * 4),
    "a scale for each channel": (
        Call("quantize", HALVES, Quant("QSYMM8_PER_CHANNEL", [1], axis=0)),
        [3] * 17,
        [3] * 16 + [2],
        [3] * 17,
    ),
}
each_difference = pytest.mark.parametrize(
    ("call", "expected"),
    [
        pytest.param(call.replace(target=target), output, id=f"{name}-{target}")
        for name, (call, *outputs) in DIFFERENCES.items()
        for target, output in zip(("neon", *BUILDS), outputs, strict=True)
    ],
)


@each_difference
def test_value_by_hand(call, expected):
    assert call.output().ravel().tolist() == expected


@each_difference
def test_the_build_gives_the_value_by_hand(judge_of, call, expected):
    assert judge_of(call["target"]).run(call).ravel().tolist() == expected


def test_a_row_that_a_build_lacks_names_the_targets_that_have_it():
    with pytest.raises(TypeError, match=r"target is 'armv7', but must be one of neon, opencl, neon-53 for add of F16"):
        acl.add(np.float16([1]), np.float16([1]), target="armv7")


class Defect(NamedTuple):
    title: str
    call: Call
    right: list
    library: list
    advice: object  # (run, call) -> the right output, where `run` asks the library


def on(target, *arguments, **options):
    return Call(*arguments, **options, target=target)


def scaled_up(run, call):
    return run(call.replace(a=call["a"] * 2**30, b=call["b"] * 2**30)) / 2**30


TINY = np.full(5, 2.0**-130, np.float32)
DEFECTS = [
    Defect(
        "f16-max-padding",
        on("neon-53", "pool2d", -np.ones((1, 2, 2, 1), np.float16), "max", 2, padding="same"),
        right=[-1] * 4,
        library=[-1, 0, 0, 0],
        advice=in_other_layout,
    ),
    Defect(
        "f16-l2-nan",
        on("neon-53", "pool2d", np.zeros((1, 2, 2, 9), np.float16), "l2", 2),
        right=[0] * 9,
        library=[np.nan] * 8 + [0],
        advice=in_other_layout,
    ),
    Defect("armv7-subnormals", on("armv7", "add", TINY, TINY), [2.0**-129] * 5, [0] * 4 + [2.0**-129], scaled_up),
    Defect(
        "armv7-subnormals",
        on("armv7", "quantize", np.full(17, 1.5 * 2.0**127, np.float32), Quant("QASYMM8", 2.0**127)),
        right=[1] * 17,
        library=[0] * 16 + [1],
        advice=changed(x=np.full(17, 1.5, np.float32), quant=ONE),
    ),
    Defect(
        "depthwise-single-row",
        on("armv7", "depthwise_conv2d", s8([[[[1], [2], [3]]]]), s8([[[1]]])),
        right=[1, 2, 3],
        library=[1, 1, 1],
        advice=with_a_second_image,
    ),
    Defect(
        "activation-bound-overflow",
        on("armv7", "depthwise_conv2d", u8([[[[20]], [[30]]]], 1e-9, 10), u8([[[1]]]), activation="relu6"),
        right=[20, 30],
        library=[0, 0],
        advice=changed(activation="relu"),
    ),
]
each_defect = pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: f"{defect.title}-{defect.call.operator}")


def defects_behind(output, call):
    return [cause for cause in acl.diagnose(output, call).causes if cause.startswith("acl-defect-")]


def is_recognised(defect, values):
    output = defect.call.plan().output
    causes = defects_behind(np.array(values, output.dtype).reshape(output.shape), defect.call)
    return any(cause.endswith(defect.title) for cause in causes)


@each_defect
def test_right_value(defect):
    assert defect.call.output().ravel().tolist() == defect.right


@each_defect
def test_diagnosis_recognises_the_build_and_no_other_wrong_value(defect):
    assert is_recognised(defect, defect.library)
    assert not is_recognised(defect, [*defect.library[:-1], 7])


@each_defect
def test_the_build_really_gives_that_and_the_advice_works(judge_of, defect):
    run = judge_of(defect.call["target"]).run
    np.testing.assert_array_equal(run(defect.call).ravel(), defect.library)
    assert defect.advice(run, defect.call).ravel().tolist() == defect.right


@pytest.mark.parametrize("target", BUILDS)
@pytest.mark.parametrize(
    "defect",
    [defect for defect in defect_cases.CASES if defect.call["target"] == "neon"],
    ids=lambda defect: str(defect.number),
)
def test_a_build_lists_just_those_of_neon_s_defects_that_it_has(judge_of, defect, target):
    library, call = (
        judge_of(target, None if target == "armv7" else defect.processor),
        defect.call.replace(target=target),
    )
    listed = [cause.name for cause in defects_of(target) if cause.name.startswith(f"acl-defect-{defect.number}-")]
    try:
        if call.operator == "quantize" and call["quant"].data_type == "QSYMM8":  # which the adapter goes round
            output = library.runner.run("quantize", Operand.of(call["x"]), dst=Operand.result(None, call["quant"]))
        else:
            output = library.run(call)
    except NoAnswer as refusal:
        has_a_case_above = (defect.number, target) == (21, "armv7")
        assert has_a_case_above or not listed, refusal
        return
    finally:
        library.close()  # it may have written out of bounds
    if listed:
        assert listed[0] in defects_behind(output, call)
        assert np.allclose(defect.advice(library.run, call).ravel(), defect.right, atol=1, equal_nan=True)
    else:
        assert equals(call, output)
