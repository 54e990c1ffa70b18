"""The rules for convolutions and matrix products, on floats and on quantized tensors."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...checks import FLOAT32, FLOAT64, INT32, INT64, Array
from ...formats import Quant, Tensor
from ...geometry import Shape
from ..graph import Arithmetic, Movement, Stack, TensorInfo, Unsupported, read_only, require_modest
from .rule import Reading, Rule, Site, quant_of
from .windows import WINDOW_ATTRIBUTES, Sliding, as_image, per_axis, sliding


def _filters(site: Site, position: int, x: TensorInfo) -> Array:
    """A convolution's constant weights, with a height of 1 if it has one dimension."""
    filters = site.constant(position)
    if filters.ndim != len(x.shape) or site.node.integers("kernel_shape", filters.shape[2:]) != [*filters.shape[2:]]:
        raise Unsupported(f"weights of shape {filters.shape}, which do not fit its input or its kernel_shape")
    return filters.reshape(as_image(filters.shape))


def _convolution(site: Site, x: TensorInfo, position: int, bias: Array | None, quant: Quant | None) -> Reading:
    """A convolution whose weights are the input at `position`."""
    filters, groups = _filters(site, position, x), site.node.integer("group", 1)
    window = sliding(site.node, x.shape, filters.shape[2:])
    is_depthwise = groups == x.shape[1] > 1 and filters.shape[1] == 1
    filters = filters[:, 0] if is_depthwise else filters
    weights: Tensor = site.weights(position, filters) if quant else filters
    options = {"weights": weights, "bias": bias, "quant": quant, "dilation": window.dilation, **window.options}
    operator, grouping = ("depthwise_conv2d", {}) if is_depthwise else ("conv2d", {"groups": groups})
    work = Arithmetic(operator, ("x",), options | grouping, as_image(x.shape), window.output_shape(x, len(filters)))
    return Reading(work, [x], x.dtype, quant)


def conv(site: Site) -> Reading:
    """Read a Conv of floats."""
    site.floats(1)
    return _convolution(site, site.floats(), 1, site.float_constant(2) if site.has(2) else None, None)


def qlinear_conv(site: Site) -> Reading:
    """Read a QLinearConv."""
    if site.node.integer("channels_last", 0):
        raise Unsupported("channels_last, as in a file that ONNX Runtime has optimized for one processor")
    x = site.quantized()
    return _convolution(site, x, 3, site.constant(8) if site.has(8) else None, site.quant(6, x.dtype))


def conv_integer(site: Site) -> Reading:
    """Read a ConvInteger, which gives the int32 sums of a convolution."""
    x, groups = site.input(), site.node.integer("group", 1)
    filters = _filters(site, 1, x)
    window = sliding(site.node, x.shape, filters.shape[2:])
    x_zero, weight_zero = site.zero_point(2, x.dtype).reshape(()), site.zero_point(3, filters.dtype)
    is_of_bytes = x.dtype.itemsize == filters.dtype.itemsize == 1
    if not is_of_bytes or groups * filters.shape[1] != x.shape[1] or groups < 1 or len(filters) % groups:
        raise Unsupported(
            f"{groups} groups of {filters.dtype} weights of shape {filters.shape}, on {x.dtype} {x.shape}"
        )
    top, bottom, left, right = window.padding
    height, width = as_image(x.shape)[2:]
    require_modest((*x.shape[:2], top + height + bottom, left + width + right))
    centred = np.subtract(filters, weight_zero.reshape(-1, 1, 1, 1), dtype=FLOAT64)
    grouped = centred.reshape(groups, -1, *filters.shape[1:])
    spans = tuple((taps - 1) * gap + 1 for taps, gap in zip(window.size, window.dilation, strict=True))
    (down, across), (row_gap, column_gap) = window.stride, window.dilation

    def move(stack: Stack) -> list[Stack]:
        images = stack.reshape(len(stack) * x.shape[0], groups, filters.shape[1], height, width)
        amounts = [(0, 0)] * 3 + [(top, bottom), (left, right)]
        padded = np.pad(np.subtract(images, x_zero, dtype=FLOAT64), amounts)
        patches = sliding_window_view(padded, spans, (3, 4))[..., ::down, ::across, ::row_gap, ::column_gap]
        sums = np.einsum("ngcyxij,gocij->ngoyx", patches, grouped, optimize=True)  # exact in float64
        sides = sums.shape[2 - len(x.shape) :]
        return [sums.astype(INT64).astype(INT32).reshape(len(stack), x.shape[0], len(filters), *sides)]

    return Reading(Movement(move), [x], INT32)


def _dense_filters(filters: Array, groups: int, dilation: Sequence[int]) -> Array:
    """A deconvolution's IOHW weights as OIHW, with zeros in place of its groups and its dilation."""
    inputs, group_outputs, *size = filters.shape
    if groups < 1 or inputs % groups or 0 in filters.shape:
        raise Unsupported(f"{groups} groups of weights of shape {filters.shape}")
    shape = (groups * group_outputs, inputs, *((taps - 1) * gap + 1 for taps, gap in zip(size, dilation, strict=True)))
    require_modest(shape)
    dense, group_inputs = np.zeros(shape, FLOAT32), inputs // groups
    for group, own in enumerate(np.split(filters, groups)):
        rows, columns = (slice(group * length, (group + 1) * length) for length in (group_outputs, group_inputs))
        dense[rows, columns, :: dilation[0], :: dilation[1]] = own.swapaxes(0, 1)
    return read_only(dense)


def conv_transpose(site: Site) -> Reading:
    """Read a ConvTranspose of floats. Its padding is stated, or follows from `output_shape` or `auto_pad`."""
    node, x = site.node, site.floats()
    site.floats(1)
    filters = _dense_filters(_filters(site, 1, x), node.integer("group", 1), per_axis(node, "dilations", x.shape, 1))
    stride, extra = per_axis(node, "strides", x.shape, 1), per_axis(node, "output_padding", x.shape, 0)
    image, mode = as_image(x.shape), node.choice("auto_pad", ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
    whole = [(image[2 + i] - 1) * stride[i] + filters.shape[2 + i] + extra[i] for i in range(2)]
    if wanted := node.integers("output_shape"):
        wanted = [1, *wanted][-2:] if len(x.shape) == 4 else [1, wanted[-1]]
    elif mode.startswith("SAME"):
        wanted = [image[2 + i] * stride[i] for i in range(2)]
    if wanted:
        cuts = [max(full - length, 0) for full, length in zip(whole, wanted, strict=True)]
        firsts = [cut // 2 if mode == "SAME_UPPER" else cut - cut // 2 for cut in cuts]
        padding = (firsts[0], cuts[0] - firsts[0], firsts[1], cuts[1] - firsts[1])
    else:
        padding = Sliding.stated_padding(node, x.shape)
    sides = (whole[0] - padding[0] - padding[1], whole[1] - padding[2] - padding[3])
    if wanted and list(sides) != wanted:
        raise Unsupported(f"an output_shape that is larger than the {sides} that its input gives")
    bias = site.float_constant(2) if site.has(2) else None
    options = {"weights": filters, "bias": bias, "stride": stride, "padding": padding, "output_padding": extra}
    output_shape = (x.shape[0], len(filters), *sides[4 - len(x.shape) :])
    return Reading(Arithmetic("deconv2d", ("x",), options | {"layout": "NCHW"}, image, output_shape), [x], FLOAT32)


def _fully_connected(x: TensorInfo, weights: Tensor, bias: Array | None, quant: Quant | None) -> Reading:
    """A call of the operator `fully_connected` along x's last axis."""
    if x.shape[-1:] != weights.shape[1:]:
        raise Unsupported(f"an input of shape {x.shape} for weights that take rows of {weights.shape[1]}")
    work = Arithmetic("fully_connected", ("x",), {"weights": weights, "bias": bias, "quant": quant})
    return Reading(work, [x], x.dtype, quant)


def _gemm_weights(site: Site, position: int) -> Array:
    """A Gemm's constant right factor, as (outputs, inputs)."""
    matrix = site.constant(position)
    if site.node.integer("transA", 0) or matrix.ndim != 2 or len(site.input().shape) != 2:
        raise Unsupported("transA, or a factor that is not a matrix")
    return matrix if site.node.integer("transB", 0) else read_only(matrix.T.copy())


def _gemm_bias(site: Site, position: int, outputs: int) -> Array | None:
    """A Gemm's optional constant addend, as a vector."""
    if not site.has(position):
        return None
    bias = site.constant(position)
    if bias.shape[-1:] not in ((), (1,), (outputs,)) or math.prod(bias.shape[:-1]) != 1:
        raise Unsupported(f"an addend of shape {bias.shape}, where it takes one value for each column")
    return np.broadcast_to(bias.reshape(-1), outputs)


def gemm(site: Site) -> Reading:
    """Read a Gemm of floats. `alpha` and `beta` are multiplied into its constants."""
    site.inputs()
    weights, alpha, beta = _gemm_weights(site, 1), site.node.real("alpha", 1), site.node.real("beta", 1)
    bias = _gemm_bias(site, 2, len(weights))
    return _fully_connected(site.floats(), alpha * weights, None if bias is None else beta * bias, None)


def _sums_as_floats(site: Site, positions: Shape, right: Array | None, bias: Array | None) -> Reading:
    """An integer product whose exact sums are scaled straight to float32.

    `positions` are those of a, its scale and its zero point, and of the same for b. `right` is b as (..., depth,
    columns) if it is constant.
    """
    a, b = site.input(positions[0]), site.input(positions[3])
    a_scale, b_scale = site.float_constant(positions[1]).reshape(()), site.float_constant(positions[4]).ravel()
    a_zero, b_zero = site.zero_point(positions[2], a.dtype).reshape(()), site.zero_point(positions[5], b.dtype).ravel()
    scale = site.node.real("alpha", 1) * a_scale * b_scale
    if len(a.shape) < 2 or len(b.shape) < 2:
        raise Unsupported("a factor that is a vector")

    def move(left: Stack, other: Stack | None = None) -> list[Stack]:
        factor = right if other is None else other
        assert factor is not None
        if other is not None:  # give both the same number of batch axes
            rank = max(left.ndim, factor.ndim)
            left, factor = (np.expand_dims(v, tuple(range(1, 1 + rank - v.ndim))) for v in (left, factor))
        sums = np.subtract(left, a_zero, dtype=FLOAT64) @ np.subtract(factor, b_zero, dtype=FLOAT64)  # exact
        return [(sums if bias is None else sums + bias).astype(FLOAT32) * scale]

    return Reading(Movement(move, computes=True), [a] if right is not None else [a, b], FLOAT32)


def qgemm(site: Site) -> Reading:
    """Read a QGemm, which gives floats if it has no output quantization."""
    matrix = _gemm_weights(site, 3)
    bias = _gemm_bias(site, 6, len(matrix))
    if not site.has(7):
        return _sums_as_floats(site, (0, 1, 2, 3, 4, 5), matrix.T, bias)
    x = site.input()
    scale = site.node.real("alpha", 1) * site.constant(1)  # the runtime, too, multiplies these two first
    x = x._replace(quant=quant_of(x.dtype, np.asarray(scale), site.zero_point(2, x.dtype)))
    return _fully_connected(x, site.weights(3, matrix), bias, site.quant(7, x.dtype))


def matmul_integer_to_float(site: Site) -> Reading:
    """Read a MatMulIntegerToFloat: an exact integer product, scaled to float32."""
    return _sums_as_floats(site, (0, 2, 4, 1, 3, 5), None, None)


def _product(operator: str, a: TensorInfo, b: TensorInfo, options: dict[str, object]) -> Arithmetic:
    """The product of two inputs. Several of a model's inputs can share the first axis only if it is a batch of both."""
    shares_batch = len(a.shape) == len(b.shape) > 2 and a.shape[0] == b.shape[0]
    return Arithmetic(operator, ("a", "b"), options, mixes_first_axis=not shares_batch)


def _is_constant_matrix(site: Site, position: int) -> bool:
    return site.is_constant(position) and site.constant(position).ndim == 2


def matmul(site: Site) -> Reading:
    """Read a MatMul of floats: a fully connected layer if its right factor is a constant matrix."""
    a, b = site.floats(0), site.floats(1)
    if _is_constant_matrix(site, 1):
        return _fully_connected(a, read_only(site.constant(1).T.copy()), None, None)
    return Reading(_product("batch_matmul", a, b, {}), [a, b], FLOAT32)


def qlinear_matmul(site: Site) -> Reading:
    """Read a QLinearMatMul: a fully connected layer if its right factor is a constant matrix."""
    a = site.quantized()
    quant = site.quant(6, a.dtype)
    if _is_constant_matrix(site, 3):
        return _fully_connected(a, site.weights(3, site.constant(3).T), None, quant)
    b = site.quantized(3)
    return Reading(_product("batch_matmul", a, b, {"quant": quant}), [a, b], a.dtype, quant)


def matmul_integer(site: Site) -> Reading:
    """Read a MatMulInteger, which gives int32 sums."""

    def factor(position: int) -> TensorInfo:
        info = site.input(position)
        zero_point = site.zero_point(position + 2, info.dtype)
        return info._replace(quant=quant_of(info.dtype, np.ones((), FLOAT32), zero_point))

    a, b = factor(0), factor(1)
    return Reading(_product("matmul", a, b, {}), [a, b], INT32)


_CONVOLUTION_ATTRIBUTES = f"{WINDOW_ATTRIBUTES} group"
RULES = {
    "Conv": Rule(conv, 3, _CONVOLUTION_ATTRIBUTES),
    "ConvInteger": Rule(conv_integer, 4, _CONVOLUTION_ATTRIBUTES),
    "ConvTranspose": Rule(conv_transpose, 3, f"{_CONVOLUTION_ATTRIBUTES} output_padding output_shape"),
    "Gemm": Rule(gemm, 3, "alpha beta transA transB"),
    "MatMul": Rule(matmul, 2),
    "MatMulInteger": Rule(matmul_integer, 4),
    "MatMulIntegerToFloat": Rule(matmul_integer_to_float, 6),
    "QGemm": Rule(qgemm, 9, "alpha transA transB"),
    "QLinearConv": Rule(qlinear_conv, 9, f"{_CONVOLUTION_ATTRIBUTES} channels_last"),
    "QLinearMatMul": Rule(qlinear_matmul, 8),
}
