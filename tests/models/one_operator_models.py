"""Random `.tflite` models of one operator, which between them vary every field of the schema that bears on it."""

import math

import numpy as np

import acl_ref as acl
from acl_ref.backends.tflite_writer import SAME, VALID, Graph

from .indexing_models import ANY, BYTES, MAKERS_BY_NAMES, QUANTIZED, REAL
from .model_helpers import load

INT32, INT64 = 2, 4  # as the schema numbers them


class Maker:
    """The same seed gives the same model. Its outputs are stored with `shapes`, or else with a stale shape."""

    def __init__(self, seed, shapes=None):
        self.rng, self.graph, self.shapes = np.random.RandomState(seed), Graph(), shapes

    def pick(self, *options):
        return options[self.rng.randint(len(options))]

    def number(self, low, high):
        return int(self.rng.randint(low, high + 1))

    def flag(self):
        return self.pick(False, True)

    def shape(self, lowest_rank=1, highest_rank=4, longest=5):
        return tuple(self.number(1, longest) for _ in range(self.number(lowest_rank, highest_rank)))

    def broadcasting_shapes(self, count=2, highest_rank=4):
        shape = self.shape(0, highest_rank)
        firsts = [self.pick(0, 0, self.number(0, len(shape))) for _ in range(count)]
        return [tuple(self.pick(n, n, 1) for n in shape[first:]) for first in firsts]

    def axis(self, rank):
        return self.number(-rank, rank - 1)

    def element(self, kind, scale=0.05):
        if kind not in QUANTIZED:
            return kind
        if kind == "QSYMM16":
            return acl.Quant(kind, scale / 256 * self.rng.uniform(0.5, 2))
        return acl.Quant(kind, scale * self.rng.uniform(0.5, 2), acl.DataType(kind).min + self.number(90, 160))

    def values(self, shape, element):
        if element == "?":
            return np.asarray(self.rng.uniform(size=shape) < 0.5)
        if not isinstance(element, acl.Quant):
            return np.asarray(self.rng.uniform(-9, 9, shape)).astype(element)
        kind = element.data_type
        return acl.QTensor(np.asarray(self.rng.randint(kind.min + 1, kind.max + 1, shape), kind.dtype), element)

    def operand(self, shape, element):
        """An input of the model, or now and then a constant."""
        if self.graph.inputs and self.flag():
            return self.graph.constant(self.values(shape, element))
        return self.graph.input(shape, element)

    def integers(self, values, *dtypes):
        return self.graph.constant(np.array(values, self.pick(*dtypes or ["i4"])))

    def finish(self, name, inputs, element, count=1, **options):
        elements = element if isinstance(element, list) else [element] * count
        outputs = [*map(self.graph.tensor, self.shapes or [(1,)] * count, elements)]
        self.graph.connect(name, inputs, outputs, **options)
        return self.graph.finish(*outputs)

    def moved(self, shape, kinds=ANY):
        element = self.element(self.pick(*kinds))
        return self.graph.input(shape, element), element

    def clamp(self):
        return {"FusedActivationFunction": self.pick(0, 0, 1, 2, 3)}

    def sliding(self):
        return {"Padding": self.pick(SAME, VALID), "StrideH": self.number(1, 3), "StrideW": self.number(1, 3)}

    def bias_type(self):
        return {"QuantizedBiasType": self.pick(None, INT32, INT64)}

    def weights(self, source, shape, axis):
        """The weights and, mostly, a bias."""
        channels = shape[axis]
        if source == "f4":
            weights, bias, scale = self.values(shape, "f4"), self.values(channels, "f4"), None
        else:
            if source.data_type == "QASYMM8":
                quant = self.element("QASYMM8", 0.004)
            elif self.flag() and channels > 1:
                quant = acl.Quant("QSYMM8_PER_CHANNEL", self.rng.uniform(0.002, 0.008, channels), axis=axis)
            else:
                quant = acl.Quant("QASYMM8_SIGNED", 0.004)
            dtype = self.pick("i8", "i4") if source.data_type == "QSYMM16" else "i4"
            weights, bias = self.values(shape, quant), self.rng.randint(-3000, 3000, channels).astype(dtype)
            scale = source.scale * quant.scale
        bias = [self.graph.constant(bias, scale)]
        return [self.graph.constant(weights), *self.pick(bias, bias, bias, bias, [-1], [])]


def _convolution(m, name):
    kind, groups, depth = m.pick(*REAL), m.number(1, 3), m.number(1, 4)
    source, size = m.element(kind), (m.number(1, 3), m.number(1, 3))
    x = m.graph.input((m.number(1, 2), m.number(5, 9), m.number(5, 9), groups * depth), source)
    options = m.sliding() | m.clamp() | {"DilationHFactor": m.number(1, 2), "DilationWFactor": m.number(1, 2)}
    if name == "CONV_2D":
        weights = m.weights(source, (groups * m.number(1, 3), *size, depth), 0)
        options |= m.bias_type()
    else:
        multiplier = m.number(1, 3)
        weights = m.weights(source, (1, *size, groups * depth * multiplier), 3)
        options["DepthMultiplier"] = multiplier
    return m.finish(name, [x, *weights], m.element(kind), **options)


def _transpose_conv(m, name):
    kind, options = m.pick(*REAL), m.sliding() | m.clamp() | m.bias_type()
    source, shape = m.element(kind), (m.number(1, 2), m.number(1, 5), m.number(1, 5), m.number(1, 4))
    filters = (m.number(1, 3), m.number(1, 5), m.number(1, 5), shape[3])
    lengths = []
    for length, size, stride in zip(shape[1:3], filters[1:3], (options["StrideH"], options["StrideW"]), strict=True):
        spare = m.number(0, stride - 1)
        lengths.append((length - 1) * stride + spare + (1 if options["Padding"] == SAME else size))
    weights, *bias = m.weights(source, filters, 0)
    inputs = [m.integers([shape[0], *lengths, filters[0]]), weights, m.graph.input(shape, source)]
    return m.finish(name, inputs + [number for number in bias if number != -1], m.element(kind), **options)


def _fully_connected(m, name):
    kind, shape, keeps = m.pick(*REAL), m.shape(), m.flag()
    source, depth = m.element(kind), math.prod(shape[-1 if keeps else -m.number(1, 2) :])
    inputs = [m.graph.input(shape, source), *m.weights(source, (m.number(1, 20), depth), 0)]
    options = {"KeepNumDims": keeps, "AsymmetricQuantizeInputs": m.flag()} | m.clamp() | m.bias_type()
    return m.finish(name, inputs, m.element(kind), **options)


def _pool(m, name):
    x, element = m.moved((m.number(1, 2), m.number(4, 9), m.number(4, 9), m.number(1, 20)), REAL)
    options = {"FilterHeight": m.number(1, 4), "FilterWidth": m.number(1, 4)} | m.sliding() | m.clamp()
    return m.finish(name, [x], element, **options)


def _binary(m, name):
    kind, shapes = m.pick(*ANY), m.broadcasting_shapes(2, 5)
    inputs = [m.operand(own, m.element(kind)) for own in shapes][:: m.pick(1, -1)]
    options = m.clamp() | ({} if name == "MUL" else {"PotScaleInt16": m.flag()})
    return m.finish(name, inputs, m.element(kind, 0.1), **m.pick(options, options, {"table": ""}))


def _fixed_output(kind, bytes_scale, zero):
    if kind in BYTES:
        return acl.Quant(kind, bytes_scale, acl.DataType(kind).min + zero)
    return acl.Quant(kind, 2**-15) if kind == "QSYMM16" else kind


def _activation(m, name):
    kind = m.pick(*(*BYTES, "f4") if name in ("HARD_SWISH", "RELU_N1_TO_1") else REAL)
    x = m.graph.input(m.shape(), m.element(kind))
    fixed = {"LOGISTIC": (1 / 256, 0), "SOFTMAX": (1 / 256, 0), "TANH": (1 / 128, 128)}
    options = {"LEAKY_RELU": {"Alpha": m.pick(0.1, 0.3, 1.5)}, "SOFTMAX": {"Beta": m.pick(1.0, 0.5, 2.0)}}
    output = _fixed_output(kind, *fixed[name]) if name in fixed else m.element(kind)
    return m.finish(name, [x], output, **options.get(name, {}))


def _concatenation(m, name):
    kind, shape = m.pick(*ANY), list(m.shape())
    element, axis, inputs = m.element(kind), m.axis(len(shape)), []
    for _ in range(m.number(1, 4)):
        shape[axis] = m.number(1, 4)
        inputs.append(m.operand(shape, m.element(kind) if kind == "QASYMM8" else element))
    return m.finish(name, inputs, element, Axis=axis)


def _resize(m, name):
    x, element = m.moved(m.shape(4, 4), REAL)
    corners, half_pixel = m.pick((False, False), (False, True), (True, False))
    size = m.integers([m.number(1, 9), m.number(1, 9)])
    return m.finish(name, [x, size], element, AlignCorners=corners, HalfPixelCenters=half_pixel)


def _mean(m, name):
    kind, shape = m.pick(*ANY), m.shape()
    axes = m.pick(m.axis(len(shape)), [m.axis(len(shape)) for _ in range(m.number(1, 3))])
    inputs = [m.graph.input(shape, m.element(kind)), m.integers(axes)]
    return m.finish(name, inputs, m.element(kind), KeepDims=m.flag())


def _quantize(m, name):
    kind = m.pick(*REAL, "i4")
    x = m.graph.input(m.shape(), m.element(kind), 0.001 if kind == "i4" else None)
    outputs = {"QASYMM8": BYTES, "QSYMM16": QUANTIZED[1:], "i4": QUANTIZED[1:]}.get(kind, QUANTIZED)
    return m.finish(name, [x], m.element(m.pick(*outputs), 0.2))


def _dequantize(m, name):
    return m.finish(name, [m.moved(m.shape(), (*QUANTIZED, "f2"))[0]], "f4")


def _reshape(m, name):
    shape = m.shape()
    x, element = m.moved(shape)
    new = [int(n) for n in m.rng.permutation([math.prod(shape[:2]), *shape[2:], 1])]
    new[0] = m.pick(new[0], -1)
    if isinstance(element, acl.Quant):
        element = m.pick(element, m.element(element.data_type))
    inputs, options = m.pick(
        ([x, m.integers(new)], {"table": ""}),
        ([x, m.integers(new)], {"NewShape": [math.prod(shape)]}),
        ([x, m.integers([new])], {"NewShape": new}),
        ([x], {"NewShape": new}),
    )
    return m.finish(name, inputs, element, **options)


def _squeeze(m, name):
    shape = m.shape(longest=2)
    x, element = m.moved(shape)
    axes = [axis - m.pick(0, len(shape)) for axis, n in enumerate(shape) if n == 1 and m.flag()]
    return m.finish(name, [x], element, SqueezeDims=axes)


def _expand_dims(m, name):
    shape = m.shape(0)
    (x, element), axis = m.moved(shape), m.axis(len(shape) + 1)
    return m.finish(name, [x, m.integers(m.pick(axis, [axis]), "i4", "i8")], element)


def _transpose(m, name):
    shape = m.shape(1, 5)
    x, element = m.moved(shape)
    return m.finish(name, [x, m.integers(m.rng.permutation(len(shape)) - m.pick(0, 0, len(shape)))], element)


def _pad(m, name):
    shape = m.shape(1, 5)
    x, element = m.moved(shape)
    inputs = [x, m.integers(m.rng.randint(0, 3, (len(shape), 2)), "i4", "i8")]
    return m.finish(name, inputs + [m.operand(m.pick((), (1,)), element) for _ in range(m.number(0, 1))], element)


def _split(m, name):
    shape, count = list(m.shape()), m.number(1, 4)
    axis = m.axis(len(shape))
    lengths = [m.number(1, 3) for _ in range(count)] if name == "SPLIT_V" else [m.number(1, 3)] * count
    shape[axis] = sum(lengths)
    x, element = m.moved(shape)
    lengths[-1] = m.pick(lengths[-1], -1)
    inputs = [x, m.integers(lengths, "i4", "i8"), m.integers(axis)] if name == "SPLIT_V" else [m.integers(axis), x]
    return m.finish(name, inputs, element, count, NumSplits=count)


def _pack(m, name):
    shape, element = m.shape(0, 3), m.element(m.pick(*ANY))
    inputs = [m.operand(shape, element) for _ in range(m.number(1, 4))]
    return m.finish(name, inputs, element, ValuesCount=len(inputs), Axis=m.axis(len(shape) + 1))


def _unpack(m, name):
    shape = m.shape()
    (x, element), axis = m.moved(shape, (*REAL, "i4")), m.axis(len(shape))
    return m.finish(name, [x], element, shape[axis], Num=shape[axis], Axis=axis)


def _slice(m, name):
    shape, dtype = m.shape(1, 5), m.pick("i4", "i8")
    (x, element), starts = m.moved(shape), [m.number(0, n - 1) for n in shape]
    sizes = [m.pick(-1, m.number(1, n - start)) for n, start in zip(shape, starts, strict=True)]
    m.shapes = [[n - start if size == -1 else size for n, start, size in zip(shape, starts, sizes, strict=True)]]
    if name == "SLICE":  # for which LiteRT insists on the true shape
        return m.finish(name, [x, m.integers(starts, dtype), m.integers(sizes, dtype)], element)
    return m.finish(name, [x, *map(m.integers, (starts, m.shapes[0], [1] * len(shape)))], element, Offset=True)


def _strided_slice(m, name):
    if m.number(0, 9) == 0:
        return _slice(m, name)
    shape = m.shape(longest=6)
    x, element = m.moved(shape)
    roles = [m.pick("range", "range", "ShrinkAxisMask") for _ in range(m.pick(len(shape), m.number(1, len(shape))))]
    for role, fits in (("EllipsisMask", len(roles) < len(shape)), ("NewAxisMask", True)):
        if fits and m.flag():
            roles.insert(m.number(0, len(roles)), role)
    masks = {mask: sum(1 << i for i, role in enumerate(roles) if role == mask) for mask in set(roles) - {"range"}}
    masks |= {mask: m.number(0, 2 ** len(roles) - 1) for mask in ("BeginMask", "EndMask")}
    strides = [m.pick(1, 1, 2, -1, -2) if role == "range" else 1 for role in roles]
    begins = [m.number(-7, 2) if role == "range" else m.number(-min(shape), min(shape) - 1) for role in roles]
    ends = [m.pick(m.number(-7, 7), 7 * stride) for stride in strides]
    inputs = [x, *map(m.integers, (begins, ends, strides))]
    return m.finish(name, inputs, element, **dict(sorted(masks.items())))


def _shape(m, name):
    dtype, number = m.pick(("i4", INT32), ("i8", INT64))
    return m.finish(name, [m.moved(m.shape())[0]], dtype, OutType=number)


def _cast(m, name):
    x, _ = m.moved(m.shape(), (*ANY, "u1", "i1", "i2", "f2"))
    options = m.pick({"table": ""}, {"InDataType": m.number(0, 4), "OutDataType": m.number(0, 4)})
    return m.finish(name, [x], m.element(m.pick(*ANY, "u1", "i1", "i2")), **options)


def _arg_max(m, name):
    shape, (dtype, number) = m.shape(longest=12), m.pick(("i4", INT32), ("i8", INT64))
    x, axis = m.moved(shape, (*BYTES, "f4", "i4"))[0], m.axis(len(shape))
    return m.finish(name, [x, m.integers(m.pick(axis, [axis]), "i4", "i8")], dtype, OutputType=number)


def _blocks(m, name):
    block, shape = m.number(1, 3), np.array(m.shape(4, 4, 3))
    shape *= (1, 1, 1, block**2) if name == "DEPTH_TO_SPACE" else (1, block, block, 1)
    x, element = m.moved(shape.tolist(), (*BYTES, "f4", "i4", "i8"))
    return m.finish(name, [x], element, BlockSize=block)


_MAKERS = {
    "CONV_2D DEPTHWISE_CONV_2D": _convolution,
    "TRANSPOSE_CONV": _transpose_conv,
    "FULLY_CONNECTED": _fully_connected,
    "AVERAGE_POOL_2D MAX_POOL_2D": _pool,
    "ADD SUB MUL": _binary,
    "LOGISTIC TANH HARD_SWISH LEAKY_RELU RELU RELU6 RELU_N1_TO_1 SOFTMAX": _activation,
    "CONCATENATION": _concatenation,
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": _resize,
    "MEAN": _mean,
    "QUANTIZE": _quantize,
    "DEQUANTIZE": _dequantize,
    "RESHAPE": _reshape,
    "SQUEEZE": _squeeze,
    "EXPAND_DIMS": _expand_dims,
    "TRANSPOSE": _transpose,
    "PAD PADV2": _pad,
    "SPLIT SPLIT_V": _split,
    "PACK": _pack,
    "UNPACK": _unpack,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "SHAPE": _shape,
    "CAST": _cast,
    "ARG_MAX ARG_MIN": _arg_max,
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": _blocks,
}
MAKERS = {name: make for names, make in (_MAKERS | MAKERS_BY_NAMES).items() for name in names.split()}


def one_operator_model(name, seed, shapes=None):
    return MAKERS[name](Maker(seed, shapes), name)


def with_true_shapes(name, seed):
    """The same model, storing the shapes that its outputs have."""
    return one_operator_model(name, seed, [info.shape for info in load(one_operator_model(name, seed)).outputs])
