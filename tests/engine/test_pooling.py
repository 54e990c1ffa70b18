"""Pooling with windows of every size, against sums and maxima that are taken window by window."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine import blocks, pooling, window_reduction

from .engine_helpers import working_memory

Q = Quant("QASYMM8_SIGNED", 1, 9)


def window_by_window(image, kind, size, stride, padding, exclude_padding, output_shape):
    """In real numbers, for an HWC image."""
    (top, bottom, left, right), result = padding, np.empty(output_shape)
    for row, column in np.ndindex(output_shape[:2]):
        y, x = row * stride[0] - top, column * stride[1] - left
        inside = image[max(y, 0) : y + size[0], max(x, 0) : x + size[1]].reshape(-1, image.shape[2])
        with_padding = min(size[0], image.shape[0] + bottom - y) * min(size[1], image.shape[1] + right - x)
        cells = len(inside) if exclude_padding else with_padding
        reductions = {"max": inside.max(0), "avg": inside.sum(0) / cells, "l2": np.sqrt((inside**2).sum(0) / cells)}
        result[row, column] = reductions[kind]
    return result


@pytest.mark.parametrize("seed", range(60))
def test_windows_of_any_size(seed, monkeypatch):
    """The limits are lowered, so that small images take the paths of large ones."""
    monkeypatch.setattr(pooling, "_LARGE_WINDOW", [4, 128][seed % 4 == 3])
    monkeypatch.setattr(window_reduction, "FEW_TAPS", [2, 16][seed % 7 == 0])
    monkeypatch.setattr(blocks, "MAX_GATHERED", [150, 1 << 20][seed % 2])
    rng = np.random.default_rng(seed)
    kind, is_float = ["max", "avg", "avg", "max", "l2"][seed % 5], seed % 5 >= 3
    values = rng.integers(-128, 128, (2, *rng.integers(9, 22, 2), 3))
    size = tuple(int(rng.integers(1, length + 1)) for length in values.shape[1:3])
    stride = tuple(map(int, rng.integers(1, 3, 2)))
    padding = tuple(int(rng.integers(0, size[side // 2])) for side in range(4))
    exclude_padding, layout = seed % 3 == 0, ["NHWC", "NCHW"][seed % 11 % 2]
    data = values if layout == "NHWC" else np.ascontiguousarray(values.transpose(0, 3, 1, 2))
    x = data.astype(np.float32) if is_float else QTensor(data, Q)
    options = {"stride": stride, "padding": padding, "exclude_padding": exclude_padding, "ceil_mode": seed % 8 < 3}
    with acl.tuning(block=int(rng.choice([40, 300, 1 << 18]))):
        result = np.asarray(acl.pool2d(x, kind, size, layout=layout, target="opencl", **options))
    result, zero = result if layout == "NHWC" else result.transpose(0, 2, 3, 1), 0 if is_float else Q.offset
    for image, actual in zip(values, result, strict=True):
        expected = window_by_window(image - zero, kind, size, stride, padding, exclude_padding, actual.shape) + zero
        assert np.abs(actual - expected).max() <= (1e-3 if is_float else 0.5)


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_a_window_as_large_as_the_image_needs_little_memory(kind):
    x = QTensor(np.broadcast_to(np.int8(5), (1, 2896, 2896, 1)), Q)
    assert working_memory(Call("pool2d", x, kind, 2896, padding="same")) < 64 * 2**20


def test_a_window_as_large_as_the_image():
    image = np.random.default_rng(0).integers(-128, 0, (1, 1000, 1000, 1), np.int8)
    image[0, 100, 900] = 7
    result = acl.pool2d(QTensor(image, Q), "max", 1000, padding="same").data[0, :, :, 0]
    reaches_it = (np.arange(1000)[:, None] <= 599) & (np.arange(1000) >= 400)
    assert np.array_equal(result, np.where(reaches_it, 7, -1))
