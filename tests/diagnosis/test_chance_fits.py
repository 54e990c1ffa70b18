"""A cause is not named, or suspected, where it gives the output only by chance."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant

ROUND_FLOATS = np.arange(1, 65, dtype=np.float32).reshape(8, 8)  # each is tiny with its bytes reversed
FLOAT_CALLS = [
    Call("add", ROUND_FLOATS, ROUND_FLOATS),
    Call("multiply", ROUND_FLOATS, ROUND_FLOATS),
    Call("fully_connected", ROUND_FLOATS, ROUND_FLOATS),
    Call("fully_connected", ROUND_FLOATS[:1, :3], ROUND_FLOATS[:1, :3]),
]


@pytest.mark.parametrize("tolerance", [None, 1e-3])
@pytest.mark.parametrize("call", FLOAT_CALLS, ids=lambda call: call.operator)
def test_byte_order_explains_reversed_bytes_but_not_zeros(call, tolerance):
    zeros = np.zeros_like(call.output())
    assert acl.diagnose(zeros, call, tolerance=tolerance).summary == "no known cause"
    assert not acl.diagnose(zeros, call, tolerance=tolerance, accept="byte-order")
    assert acl.diagnose(call.output().byteswap(), call, tolerance=tolerance).causes == ["byte-order"]


def test_errors_that_two_causes_undo_between_them_are_no_evidence():
    """Truncation would lower every 0.75 to 0, and a lower bound of 1 would raise it again. One value really differs."""
    x = np.float32([*[0.75] * 12, *range(2, 14), 7.75])
    call = Call("quantize", x, Quant("int8", 1.0, 0))
    mine = np.rint(x).astype(np.int8)
    mine[-1] -= 1
    assert np.array_equal(mine, np.maximum(np.floor(x), 1))
    assert acl.diagnose(mine, call).causes == []


def test_a_few_outputs_that_are_stuck_at_one_value_name_no_cause():
    """The bias is subtracted. Dropping it would saturate all three outputs too."""
    unit = Quant("int8", 1.0, 0)
    weights, bias = np.int8([[100], [110], [120]]), np.int32([-150, -160, -170])
    call = Call("fully_connected", QTensor([[2]], unit), QTensor(weights, unit), bias, quant=unit)
    mine = (2 * weights.T.astype(int) - bias).clip(-128, 127)
    diagnosis = acl.diagnose(mine, call)
    assert diagnosis.causes == [] and "bias-dropped" in diagnosis.suspects


def int8(values, scale=1.0):
    return QTensor(values, Quant("int8", scale, 0))


def test_a_shift_that_is_off_by_one_is_not_taken_for_a_missing_rescale():
    values = np.arange(-60, 60)
    by_two, by_three = (Call("quantize", int8(values), Quant("int8", scale)) for scale in (2, 3))
    assert acl.diagnose(values, by_three).causes == ["rescale-missing"]
    diagnosis = acl.diagnose(values, by_two)
    assert (diagnosis.causes, diagnosis.suspects) == ([], ["rescale-missing"])
    assert "So would a near miss, in which x's scale is doubled." in str(diagnosis)
    assert diagnosis.separation.by_cause["rescale-missing"] != diagnosis.separation.by_cause["near miss"]


@pytest.mark.parametrize(("width", "causes"), [(3, []), (9, ["padding-side"])])
def test_one_window_cannot_tell_a_shift_from_a_skipped_column(width, causes):
    """The back end pads before the image and not after it. With one window, that only loses the last column."""
    image = np.random.default_rng(0).integers(-128, 128, (1, 1, width, 40))
    call = Call("pool2d", int8(image), "max", (1, 3), stride=3, padding=(0, 0, 0, 1), target="opencl")
    padded = np.pad(image, [(0, 0), (0, 0), (1, 0), (0, 0)], constant_values=-128)
    mine = padded[:, :, :width].reshape(1, 1, -1, 3, 40).max(axis=3)
    assert acl.diagnose(mine, call).causes == causes


def test_truncation_needs_a_fraction_that_a_smaller_constant_would_not_drop():
    """Adding a quarter drops every fraction below three quarters."""
    whole = np.arange(-50, 50)

    def diagnosis(fraction):
        x = np.float32(whole + fraction * (whole % 3 == 0))
        return acl.diagnose(whole, acl.quantize, x, Quant("int8", 1.0))

    assert diagnosis(0.9).causes[0] == "truncation"
    assert diagnosis(0.6).causes == [] and "truncation" in diagnosis(0.6).suspects


def test_an_error_that_repeats_with_its_input_counts_once():
    x = np.tile(np.float32([1.9, *range(2, 20)]), 100)
    assert acl.diagnose(np.floor(x).astype(np.int8), acl.quantize, x, Quant("int8", 1.0)).causes == []


def test_a_few_values_that_are_repeated_to_fill_vectors_still_get_their_cause():
    x = np.tile(np.float32([0.5, 1.5, 2.5, 3.5]), 8)
    assert "ties-away" in acl.diagnose(np.tile([1, 2, 3, 4], 8), acl.quantize, x, Quant("int8", 1.0)).causes


def test_the_highest_value_off_by_one_is_no_bound_unless_it_was_clamped():
    x = np.tile(np.float32(np.arange(20)), 10)
    mine = x.astype(np.int8).clip(None, 18)
    assert acl.diagnose(mine, acl.quantize, x, Quant("int8", 1.0)).causes == []
    assert acl.diagnose(mine + 108, acl.quantize, x, Quant("int8", 1.0, 108)).causes == ["wrong-bounds"]


def test_one_column_of_other_values_is_no_skipped_leftover():
    values = np.random.default_rng(0).integers(-100, 100, (40, 17))
    call = Call("quantize", np.float32(values), Quant("int8", 1.0))
    stale, unwritten = (np.c_[values[:, :16], last] for last in (values[:, 15], np.zeros(40, int)))
    assert acl.diagnose(stale, call).causes == []
    assert acl.diagnose(unwritten, call).causes == ["leftover-skipped"]


def test_one_of_two_values_that_moves_is_no_clamp():
    x = np.tile(np.float32([5, 5, 5, 40]), 25)
    assert acl.diagnose(np.where(x > 5, 33, 5), acl.quantize, x, Quant("int8", 1.0)).causes == []


@pytest.mark.parametrize(("fractions", "causes"), [(3, []), (9, ["ceiling"])])
def test_a_rare_rounding_needs_more_evidence(fractions, causes):
    x = np.arange(1, 31, dtype=np.float32)
    x[:fractions] += 0.1
    diagnosis = acl.diagnose(np.ceil(x).astype(np.int8), acl.quantize, x, Quant("int8", 1.0))
    assert diagnosis.causes == causes and "ceiling" in diagnosis.causes + diagnosis.suspects


def test_a_leftover_loop_that_reads_the_wrong_input_has_written_its_outputs():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-20, 20, (6, 27)), rng.integers(-100, 100, (6, 27))
    call = Call("add", int8(a), int8(b), quant=Quant("int8", 1.0))
    doubled, garbage = (np.c_[(a + b)[:, :16], last[:, 16:]] for last in (2 * a, rng.integers(-128, 128, a.shape)))
    assert acl.diagnose(doubled, call).causes == []
    assert acl.diagnose(garbage, call).causes == ["leftover-skipped"]
