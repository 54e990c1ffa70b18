"""`check_exhaustively`: no input value is left out, in any part of a row."""

import threading
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.testing import Mismatch, check_exhaustively
from acl_ref.testing.input_values import values_of
from acl_ref.testing.sweep import Sweep

STAGE = acl.Call("output_stage", [0], "int8", stage="quantize_down_fixedpoint", multiplier=1583594044, shift=9)
QUANT = acl.Quant("uint8", 0.1, 7)
BYTES = acl.QTensor([1, 2], QUANT)
REFERENCE = SimpleNamespace(run=lambda call: call.run())


def wrong_where(is_wrong):
    """The reference, but for the outputs that `is_wrong(*input arrays)` marks."""

    def run(call):
        output = call.output()
        return output ^ is_wrong(*map(np.asarray, call.tensors.values())).astype(output.dtype)

    return SimpleNamespace(run=run)


def in_lanes(x):
    return np.arange(x.shape[-1]) < x.shape[-1] // 16 * 16


def counterexample(backend, call, **options):
    with pytest.raises(Mismatch, match="Shrunk counterexample") as caught:
        check_exhaustively(backend, call, **options)
    return caught.value.call


@pytest.mark.parametrize("loop", [in_lanes, lambda acc: ~in_lanes(acc)], ids=["lanes", "leftover"])
def test_one_wrong_accumulator_in_one_loop(loop):
    acc = counterexample(wrong_where(lambda acc: (acc == 12345) & loop(acc)), STAGE)["acc"]
    assert acc[acc != 0].tolist() == [12345]
    assert acc.size <= 16


def test_a_leftover_that_only_the_end_of_a_tensor_has():
    def is_wrong(x):
        return (x == np.float16(3.5)) & ~in_lanes(x.ravel()).reshape(x.shape)

    call = acl.Call("quantize", np.float16([0]), QUANT)
    assert counterexample(wrong_where(is_wrong), call, within=(2, 4))["x"].tolist() == [3.5]


def test_one_wrong_pair_of_bytes():
    backend = wrong_where(lambda a, b: (a == 201) & (b == 17))
    for call in (acl.Call("add", BYTES, BYTES), acl.Call("add", BYTES[:1], BYTES)):
        found = counterexample(backend, call)
        assert (found["a"].data.item(), found["b"].data.item()) == (201, 17)


def test_a_broadcast_input_stays_broadcast():
    backend = wrong_where(lambda a, b: np.asarray(a.shape[-1] == b.shape[-1]))
    assert check_exhaustively(backend, acl.Call("multiply", BYTES, BYTES[:1])).inputs == 2**16


def test_each_channel_gets_every_value():
    call = STAGE.replace(acc=[[0, 0, 0]], bias=[5, 6, 7])
    assert check_exhaustively(REFERENCE, call, within=(-500, 499)).inputs == 3000
    found = counterexample(wrong_where(lambda acc, bias: (acc == -77) & (bias == 6)), call, within=(-500, 499))
    assert (found["acc"].item(), found["bias"].item()) == (-77, 6)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "f2"])
def test_all_values_are_every_bit_pattern(dtype):
    values = np.concatenate([piece.array() for piece in values_of(np.dtype(dtype), None).pieces(1000)])
    assert np.array_equal(np.sort(values.view(f"u{values.itemsize}")), np.arange(256**values.itemsize))


@pytest.mark.parametrize("call", [STAGE, acl.Call("quantize", [0.0], QUANT)], ids=["accumulators", "floats"])
def test_the_pieces_cover_all_32_bits(call):
    sweep = Sweep(call, None)
    runs = sorted((run.ordinals.start, run.ordinals.stop) for (run,) in sweep.pieces())
    assert [start for start, _ in runs] + [2**31] == [-(2**31)] + [stop for _, stop in runs]
    ends = [sweep.inputs_of(piece)[0].view(np.uint32) for piece in sweep.pieces()[-2:]]
    assert {int(bits.max()) for bits in ends} & {0x7FFFFFFF, 0xFFFFFFFF}


def test_floats_within_a_range():
    values = values_of(np.dtype("f2"), (-1, 0)).array()
    assert (values[0], values.size, np.signbit(values[-2:]).tolist()) == (-1, 0x3C00 + 2, [True, False])


def test_it_ends_in_the_usual_diagnosis():
    def rounding_once(acc):
        return ((acc.astype(np.int64) * 1583594044 + 2**39) >> 40).clip(-128, 127).astype(np.int8)

    with pytest.raises(Mismatch) as caught:
        check_exhaustively(rounding_once, STAGE, within=(-(10**5), 10**5))
    assert caught.value.causes[0] == "single-rounding"
    passed = check_exhaustively(rounding_once, STAGE, within=(-(10**5), 10**5), accept=["single-rounding"])
    assert (bool(passed), passed.inputs, passed.accepted) == (True, 200_001, ["single-rounding"])


def test_memory_does_not_grow_with_the_inputs():
    tracemalloc.start()
    with acl.tuning(threads=2):
        check_exhaustively(REFERENCE, STAGE, within=(0, 2**25))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26  # the inputs alone are twice that


def test_one_thread_on_request():
    threads = set()

    def run(call):
        if call["acc"].size > 7:
            threads.add(threading.get_ident())
        return call.run()

    with acl.tuning(threads=1):
        check_exhaustively(SimpleNamespace(run=run), STAGE, within=(0, 2**21))
    assert len(threads) == 1


def test_an_error_comes_with_a_shrunk_call():
    def fragile(acc, **parameters):
        assert not (acc == -4321).any()
        return acl.output_stage(acc, **parameters)

    with pytest.raises(AssertionError) as caught:
        check_exhaustively(fragile, STAGE)
    assert caught.value.call["acc"].item() == -4321


def skipping(*args, **kwargs):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (acl.Call("add", [1.0], [1.0]), {}, "18,446,744,073,709,551,616 inputs"),
        (STAGE.replace(acc=[0, 0], bias=[1, 2]), {}, "for each of 2 channels"),
        (acl.Call("softmax", BYTES), {}, "element-wise"),
        (acl.Call("mean", BYTES, 0), {}, "element-wise"),
        (STAGE, {"within": (3, 2)}, "within is"),
        (STAGE, {"within": (0.2, 0.8)}, "within is"),
        ("output_stage", {}, "an acl.Call"),
        (STAGE, {}, "skipped a call"),
    ],
)
def test_refusals(call, options, message):
    with pytest.raises(acl.AclRefError, match=message):
        check_exhaustively(skipping, call, **options)
