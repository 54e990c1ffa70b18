"""What never changes a result, and what a call never changes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import dispatch, strategies
from acl_ref.diagnosis.tolerance import differing, float_bound
from acl_ref.formats import with_data
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS

every_operator = pytest.mark.parametrize("operator", OPERATORS)
fewer_examples = settings(max_examples=settings.default.max_examples // 4)  # since there are so many operators


def calls_of(operator):
    """On the first target that has the operator."""
    return strategies.calls(operator, target=next(target for target in TARGETS if dispatch.entries(target, operator)))


def with_each_tensor(call, change):
    def changed(tensor):
        return with_data(tensor, change(np.asarray(tensor)))

    return call.with_tensors({name: changed(tensor) for name, tensor in call.tensors.items()})


def assert_same(actual, call):
    expected = call.output()
    assert (actual.dtype, actual.shape, actual.flags.c_contiguous) == (expected.dtype, expected.shape, True)
    assert not differing(actual, expected, float_bound(call)).any()


@every_operator
@fewer_examples
@given(data=st.data(), blocks=st.integers(2, 40), threads=st.integers(1, 4))
def test_block_size_and_threads_change_nothing(operator, data, blocks, threads):
    call = data.draw(calls_of(operator))
    with acl.tuning(block=-(-call.output().size // blocks), threads=threads):
        output = call.output()
    assert_same(output, call)


LAYOUTS = [
    np.asfortranarray,
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: np.repeat(a, 2, -1)[..., ::2],
    lambda a: a.astype(a.dtype.newbyteorder()),
    lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),  # unaligned and read-only
    lambda a: a.astype({"float32": "f8", "int32": "i8"}.get(a.dtype.name, a.dtype)),
]


@every_operator
@fewer_examples
@given(data=st.data(), layout=st.sampled_from(LAYOUTS), block=st.sampled_from([None, 7, 100]))
def test_strides_byte_order_and_default_types_change_nothing(operator, data, layout, block):
    call = data.draw(calls_of(operator))
    with acl.tuning(block=block and max(block, call.output().size // 30)):
        output = with_each_tensor(call, layout).output()
    assert_same(output, call)


@every_operator
@fewer_examples
@given(data=st.data())
def test_inputs_are_untouched_and_never_returned(operator, data):
    call = data.draw(calls_of(operator))
    before = [np.array(tensor) for tensor in call.tensors.values()]
    with np.errstate(all="raise"):
        output = call.output()
    for copy, tensor in zip(before, call.tensors.values(), strict=True):
        assert copy.tobytes() == np.asarray(tensor).tobytes()
        assert not np.shares_memory(output, np.asarray(tensor))


@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "deconv2d", "fully_connected"])
@fewer_examples
@given(data=st.data(), block=st.sampled_from([None, 20]))
def test_prepared_weights_change_nothing(operator, data, block):
    call = data.draw(strategies.calls(operator, source_type="QASYMM8", min_bound=None, max_bound=None))
    prepared = call.replace(weights=call["weights"].prepared())
    with acl.tuning(block=block and max(block, call.output().size // 30)):
        outputs = [prepared.output() for _ in range(3)]
    for output in outputs:
        assert_same(output, call)
    other = acl.Quant("QASYMM8", 3 * call.plan().output.quant.scale, 9)
    assert_same(prepared.replace(quant=other).output(), call.replace(quant=other))
