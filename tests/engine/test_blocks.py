"""Layers and resizes that are cut into blocks of any shape, in any layout, against their plain definitions."""

from contextlib import nullcontext

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine import blocks, depthwise, earning, loop, matrices, resize, resize_strips, softmax
from acl_ref.engine.job import by_rows
from acl_ref.engine.replay import Replay
from acl_ref.kernel import Kernel

from .engine_helpers import without_shortcuts

X, WEIGHTS = Quant("QASYMM8", 1, 100), Quant("QASYMM8", 1, 131)


@pytest.fixture
def small_limits(seed, monkeypatch):
    """Lowers the engine's limits, differently for each seed, so that small tensors take the paths of large ones."""
    rng = np.random.default_rng([seed, 1])
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    monkeypatch.setattr(resize, "_WORTH_A_SHORTCUT", 0)
    monkeypatch.setattr(blocks, "MAX_GATHERED", int(rng.choice([900, 1 << 20])))
    monkeypatch.setattr(depthwise, "_LEAST_PLANE", int(rng.choice([1, 49])))
    monkeypatch.setattr(resize_strips, "MAX_GATHERED", int(rng.choice([50, 1 << 20])))
    with acl.tuning(block=int(rng.choice([17, 70, 400, 1 << 18], p=[0.1, 0.3, 0.3, 0.3])), threads=1):
        yield


def stored(values, quant, layout, rng):
    """NHWC values as a tensor in `layout`. Its axes lie in memory in either order."""
    data = np.asarray(values, quant.data_type.dtype)
    data = np.ascontiguousarray(data.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1) if rng.integers(2) else data
    return QTensor(data if layout == "NHWC" else data.transpose(0, 3, 1, 2), quant)


def convolved(x, weights, stride, dilation, padding):
    """The sums of an NHWC image and OHWI weights, which are both centred, tap by tap."""
    x = np.pad(x, [(0, 0), padding[:2], padding[2:], (0, 0)])
    spans = [(size - 1) * gap + 1 for size, gap in zip(weights.shape[1:3], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))
    windows = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    return np.einsum("nhwcij,oijc->nhwo", windows, weights)


def assert_sums_and_results(call, sums, layout="NHWC"):
    """The sums are right, and so are the results by every path: direct, recorded and replayed."""
    sums = sums if layout == "NHWC" else sums.transpose(0, 3, 1, 2)
    assert np.array_equal(acl.accumulators(call), sums)
    call = call.replace(quant=Quant("QASYMM8", 64, 128), multiplier=2**30, shift=7)
    halved = (sums + 1) >> 1  # the multiplier is a half, and its ties go up
    expected = (np.sign(halved) * ((abs(halved) + 64) >> 7) + 128).clip(0, 255)
    for _ in range(3):
        assert np.array_equal(call.run(), expected)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "deconv2d"])
def test_convolutions(operator, seed):
    rng, layout = np.random.default_rng(seed), ["NHWC", "NCHW"][seed % 2]
    size, groups, depth, outputs = (1, 1) if seed % 7 == 0 else rng.integers(1, 4, 2), *rng.integers(1, 4, 3)
    stride, dilation = (tuple(map(int, rng.choice(3 * [1] + [2, 2, 3, 14], 2))) for _ in range(2))
    stride = (1, 1) if seed % 6 < 2 else stride
    padding = tuple(int(rng.integers(0, 3)) + (size[side // 2] - 1) * (dilation[side // 2] // 2) for side in range(4))
    groups, depth = {"conv2d": (groups, depth), "depthwise_conv2d": (groups + 1, 1), "deconv2d": (1, depth)}[operator]
    x = rng.integers(0, 256, (2, *rng.integers(3, 8 if operator == "deconv2d" else 17, 2), groups * depth))
    weights = rng.integers(0, 256, (groups * outputs, *size, depth))
    centred, filters = x - X.offset, np.zeros((*weights.shape[:3], groups * depth), int)
    for output, own in enumerate(weights - WEIGHTS.offset):
        filters[output, :, :, output // outputs * depth :][..., :depth] = own

    tensor, options = stored(weights, WEIGHTS, layout, rng), {"dilation": dilation, "padding": padding}
    if operator == "deconv2d":
        stride, cut = tuple(min(n, 4) for n in stride), tuple(int(n) for n in rng.integers(0, 2, 4))
        spread = np.zeros((2, *[(n - 1) * gap + 1 for n, gap in zip(x.shape[1:3], stride, strict=True)], depth), int)
        spread[:, :: stride[0], :: stride[1]] = centred
        full = convolved(spread, filters[:, ::-1, ::-1], (1, 1), (1, 1), np.repeat(size, 2) - 1)
        sums, options = full[:, cut[0] : full.shape[1] - cut[1], cut[2] : full.shape[2] - cut[3]], {"padding": cut}
    else:
        sums = convolved(centred, filters, stride, dilation, padding)
    if operator == "conv2d":
        options["groups"] = groups
    elif operator == "depthwise_conv2d":
        tensor = QTensor(weights[..., 0].transpose(1, 2, 0) if layout == "NHWC" else weights[..., 0], WEIGHTS)
    tensor, bias = tensor.prepared() if seed % 3 else tensor, rng.integers(-999, 999, len(weights))
    call = Call(operator, stored(x, X, layout, rng), tensor, bias, stride=stride, layout=layout, **options)
    assert_sums_and_results(call, sums + bias, layout)


@pytest.mark.parametrize("block", [1, 2, 3, 5])
def test_blocks_that_cut_through_the_channels(block):
    rng = np.random.default_rng(block)
    x, weights = rng.integers(0, 256, (1, 1, 2, 4)), rng.integers(0, 256, (12, 1, 1, 1))
    sums = (x - X.offset).repeat(3, 3) * (weights.ravel() - WEIGHTS.offset)
    with acl.tuning(block=block):
        assert_sums_and_results(Call("conv2d", QTensor(x, X), QTensor(weights, WEIGHTS), groups=4), sums)
        assert_sums_and_results(Call("depthwise_conv2d", QTensor(x, X), QTensor(weights.T[0], WEIGHTS)), sums)
        stage = {"stage": "quantize_down_fixedpoint", "multiplier": [2**30, 2**29], "shift": 0}
        assert acl.output_stage([[40, 40]], "QASYMM8", **stage).tolist() == [[20, 10]]


def test_the_block_that_contains_an_element():
    grid, extents = (7, 10), (3, 4)
    for block in blocks.cut(grid, extents):
        for offset in np.ndindex(blocks.shape_of(block)):
            index = tuple(piece.start + i for piece, i in zip(block, offset, strict=True))
            assert blocks.containing(index, extents, grid) == block


@pytest.mark.parametrize("operator", ["add", "multiply"])
def test_many_short_rows_with_operands_that_cannot_be_joined(operator):
    rng = np.random.default_rng(0)
    whole, column, row = (rng.integers(0, 9, shape).astype(np.float32) for shape in ((900, 6), (900, 1), (6,)))
    assert np.array_equal(getattr(acl, operator)(column, row), getattr(np, operator)(column, row))
    plan = Call(operator, np.asfortranarray(whole), row).plan()
    replay = Replay(lambda work, a, b: plan.run_in(work, a.T, b), 1 << 20, 0)
    assert np.array_equal(replay.run([whole.T, row])[0], getattr(np, operator)(whole, row))


def test_each_element_of_a_concatenation_is_traced_to_its_input():
    parts = [QTensor(np.arange(6 * n).reshape(2, n, 3) + 40 * n, X) for n in (2, 1, 3)]
    joined = np.concatenate(parts, 1)
    for index in np.ndindex(joined.shape):
        job, index_there = Call("concatenate", parts, 1).plan().job_at(index)
        assert job.inputs[0][index_there] == joined[index]


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("seed", range(12))
def test_matrices(seed, monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_ROWS", 3)
    rng = np.random.default_rng(seed)
    a = rng.integers(0, 256, [(2, 3, 7, 6), (3, 1, 5, 6), (9, 6)][seed % 3]).astype(np.uint8)
    a = np.asfortranarray(a) if seed % 2 else a
    b = rng.integers(0, 256, [(6, 11), (3, 6, 4), (1, 1, 6, 9), (6, 1)][seed % 4])
    for _ in range(3):
        assert np.array_equal(acl.matmul(QTensor(a, X), QTensor(b, WEIGHTS)), (a - np.int64(100)) @ (b - 131))
    rows = a.reshape(len(a), -1) if seed % 4 == 1 else a
    weights = rng.integers(0, 256, (13, rows.shape[-1]))
    sums = (rows - np.int64(100)) @ (weights - 131).T
    assert_sums_and_results(Call("fully_connected", QTensor(a, X), QTensor(weights, WEIGHTS)), sums)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("seed", range(40))
def test_bilinear_resizes_give_what_their_instructions_do(seed):
    """Factors such as 2 and 2.5 put many blends at a tie, where the two loops may round differently."""
    rng, layout = np.random.default_rng(seed), ["NHWC", "NCHW"][seed % 4 == 3]
    quant = Quant(["QASYMM8", "QASYMM8_SIGNED"][seed % 3 > 0], 0.1, 3)
    values = rng.integers(quant.data_type.min, quant.data_type.max + 1, (2, 4, 6, 19))
    size = [(8, 12), (16, 24), (10, 15), (7, 11), (10, 3), (1, 15), (12, 18)][seed % 7]
    target = ["neon", "armv7", "litert", "opencl", "neon"][seed % 5]
    call = Call("resize2d", stored(values, quant, layout, rng), size, "bilinear", layout=layout, target=target)
    call = call.replace(half_pixel=seed % 6 > 0)
    with without_shortcuts(), acl.tuning(block=1 << 18):
        expected = call.output()
    for _ in range(3 if seed % 2 else 1):
        assert np.array_equal(call.run(), expected)


@pytest.mark.parametrize(
    ("shape", "size", "options", "block"),
    [
        ((1, 4, 3000, 1), (4, 5000), {}, None),  # more taps along a row than are remembered
        ((1, 4, 6, 80), (12, 18), {"half_pixel": False}, None),  # thirds
        ((1, 8, 8, 19), (20, 20), {}, 10),  # blocks that start among the channels
    ],
)
def test_bilinear_resizes_at_the_limits_of_their_shortcuts(shape, size, options, block, monkeypatch):
    monkeypatch.setattr(resize, "_WORTH_A_SHORTCUT", 0)
    x = QTensor(np.random.default_rng(0).integers(0, 256, shape), X)
    with without_shortcuts():
        expected = acl.resize2d(x, size, "bilinear", **options)
    with acl.tuning(block=block):
        assert acl.resize2d(x, size, "bilinear", **options) == expected


@pytest.mark.parametrize("block", [1, 2, 5, 7, 10, 17])
def test_the_leftover_loop_takes_the_same_columns_in_any_block(block):
    """Each loop of this kernel gives its own number, added to its operand."""
    kernel = Kernel("", "", lambda v: v + 100, lambda v: v + 300, lanes=16, half=lambda v: v + 200)
    for addends in ([100] * 16 + [300], [100] * 16 + [200] * 8 + [300] * 3):
        x = np.arange(len(addends), dtype=np.int32)
        with acl.tuning(block=block):
            assert np.array_equal(loop.run(by_rows(kernel, x.dtype, x.dtype, x.shape, x)) - x, addends)


def test_a_tensor_without_axes():
    call = Call("dequantize", QTensor(103, X))
    assert call.output().shape == () and call.output() == 3
    assert call.plan().work.grid_index(()) == (0,)
    assert acl.mean(QTensor(103, X), None, target="litert") == QTensor(103, X)


def test_the_bias_is_added_by_the_loop_that_takes_the_column():
    stage = {"stage": "quantize_down", "multiplier": 1, "shift": 0, "bias": np.ones(17, int)}
    call = Call("output_stage", np.zeros(17, np.int32), "QASYMM8", **stage)
    for target, adds in (("neon", ["vadd", "add"]), ("opencl", ["add", "add"])):
        traces = [acl.explain(call.replace(target=target), at=(column,)) for column in (0, 16)]
        assert [trace.steps[0].name for trace in traces] == adds


@pytest.mark.parametrize(
    ("shape", "fits"), [((2**31 - 1,), True), ((2, 2**30), False), ((0, 2**31 - 1), True), ((0, 2**31), False)]
)
def test_the_limit_on_an_output_s_size(shape, fits):
    job = Call("dequantize", QTensor(103, X)).plan().work._replace(shape=shape)
    with nullcontext() if fits else pytest.raises(acl.BadValueError, match="at most"):
        assert job.checked_size() == np.prod(shape)


@pytest.mark.parametrize(
    ("stride", "dilation"), [((13, 1), (1, 1)), ((1, 13), (2, 1)), ((1, 2), (30, 1)), ((11, 1), (2, 35))]
)
@pytest.mark.parametrize("zero_point", [0, 1, 100])
def test_windows_that_skip_most_of_the_image(stride, dilation, zero_point):
    rng, padding = np.random.default_rng(0), (2, 3, 1, 4)
    x, weights = rng.integers(0, 256, (2, 27, 33, 3)), rng.integers(0, 256, (2, 2, 2, 3))
    options = {"stride": stride, "dilation": dilation, "padding": padding}
    call = Call("conv2d", QTensor(x, Quant("QASYMM8", 1, zero_point)), QTensor(weights, WEIGHTS), **options)
    assert_sums_and_results(call, convolved(x - zero_point, weights - WEIGHTS.offset, stride, dilation, padding))


def test_padding_with_a_zero_point_of_one():
    x = QTensor(np.full((1, 1, 1, 1), 4), Quant("QASYMM8", 1, 1))
    assert acl.accumulators("conv2d", x, QTensor(np.full((1, 3, 3, 1), 133), WEIGHTS), padding=1).item() == 6


def test_softmax_rows_that_are_longer_than_a_block(monkeypatch):
    x = QTensor(np.random.default_rng(0).integers(0, 256, (2, 3, 70)), Quant("QASYMM8", 0.02))
    expected = Call("softmax", x).output()
    monkeypatch.setattr(softmax, "MAX_BLOCK", 32)
    with acl.tuning(block=32):
        assert np.array_equal(Call("softmax", x).output(), expected)
