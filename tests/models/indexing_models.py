"""Random one-operator models of the layers that index, compare or do plain arithmetic. `m` is a Maker."""

import math

import numpy as np

import acl_ref as acl

BYTES = ("QASYMM8", "QASYMM8_SIGNED")
QUANTIZED = (*BYTES, "QSYMM16")
REAL = (*QUANTIZED, "f4")
ANY = (*REAL, "i4", "i8")


def _gather(m, name):
    shape = m.shape()
    (x, element), axis = m.moved(shape, (*ANY, "?")), m.axis(len(shape))
    batch_dims = m.number(0, axis % len(shape))
    indices = m.rng.randint(0, shape[axis], (*shape[:batch_dims], *m.shape(0, 2)))
    if m.flag() and indices.ndim > batch_dims:
        batch_dims -= indices.ndim
    return m.finish(name, [x, m.integers(indices, "i4", "i4", "i8")], element, Axis=axis, BatchDims=batch_dims)


def _gather_nd(m, name):
    shape = m.shape()
    (x, element), depth = m.moved(shape), m.number(1, len(shape))
    indices = m.rng.randint(0, shape[:depth], (*m.shape(0, 3), depth))
    return m.finish(name, [x, m.integers(indices, "i4", "i4", "i8")], element)


def _scatter_nd(m, name):
    shape, kind = m.shape(), m.pick("f4", "i4", "i8")
    depth, places, element = m.number(1, len(shape)), m.shape(1, 2), m.element(kind)
    slices = m.graph.input((*places, *shape[depth:]), element)
    indices = m.rng.randint(0, shape[:depth], (*places, depth))
    return m.finish(name, [m.integers(indices), slices, m.integers(shape)], element)


def _one_hot(m, name):
    shape, kind = m.shape(0, 3), m.pick("f4", "i4", "?")
    on = m.graph.input((), kind)
    inputs = [m.integers(m.rng.randint(-1, 6, shape), "i4", "i8"), m.integers(m.number(1, 5)), on, m.operand((), kind)]
    return m.finish(name, inputs, kind, Axis=m.number(-1, len(shape)))


def _of_shapes(m, name):
    x, _ = m.moved(m.shape())
    return m.finish(name, [x] if name == "RANK" else [*map(m.integers, m.broadcasting_shapes())], "i4")


def _tile(m, name):
    shape = m.shape()
    x, element = m.moved(shape, (*ANY, "?"))
    return m.finish(name, [x, m.integers(m.rng.randint(1, 4, len(shape)), "i4", "i8")], element)


def _mirror_pad(m, name):
    shape, mode = m.shape(), m.number(0, 1)
    x, element = m.moved(shape)
    amounts = [[m.number(0, length - 1 + mode) for _ in range(2)] for length in shape]
    return m.finish(name, [x, m.integers(amounts, "i4", "i4", "i8")], element, Mode=mode)


def _reverse(m, name):
    shape = m.shape()
    (x, element), first = m.moved(shape), m.number(0, len(shape) - 1)
    return m.finish(name, [x, m.integers(range(first, m.number(first + 1, len(shape))))], element)


def _broadcast(m, name):
    shape = m.shape()
    if name == "FILL":
        x, element = m.moved((), ("QASYMM8_SIGNED", "QSYMM16", "f4", "i4", "i8"))
        return m.finish(name, [m.integers(shape, "i4", "i8"), x], element)
    x, element = m.moved([m.pick(n, 1) for n in shape[m.number(0, len(shape) - 1) :]])
    return m.finish(name, [x, m.integers(shape, "i4", "i8")], element, version=3)


def _range(m, name):
    start, delta = m.number(-9, 9), m.pick(1, 3, -1, -2)
    m.graph.input((1,), "f4")
    if m.flag():
        operands = (start / 3, start / 3 + delta * m.rng.uniform(1, 9), delta / 7)
        return m.finish(name, [m.graph.constant(np.float32(value)) for value in operands], "f4")
    return m.finish(name, [*map(m.integers, (start, start + delta * m.number(1, 5) + np.sign(delta), delta))], "i4")


def _top_k(m, name):
    shape = m.shape(longest=40, highest_rank=2)
    x, element = m.moved(shape, (*BYTES, "f4", "i4"))
    return m.finish(name, [x, m.integers(m.number(1, shape[-1]))], [element, "i4"], 2)


def _batch_blocks(m, name):
    block = m.shape(1, 2, 3)
    amounts = m.rng.randint(0, m.pick(1, 3), (len(block), 2))
    if name == "SPACE_TO_BATCH_ND":
        shape = (m.number(1, 2), *(np.multiply(block, m.number(5, 6)) - amounts.sum(1)).tolist(), m.number(1, 3))
    else:
        shape = (m.number(1, 2) * math.prod(block), *[m.number(5, 6) for _ in block], m.number(1, 3))
    x, element = m.moved(shape, (*BYTES, "f4", "i4"))
    return m.finish(name, [x, m.integers(block), m.integers(amounts)], element)


def _of_two(m, name):
    kinds = {"MAXIMUM": ANY, "MINIMUM": ANY, "LOGICAL_AND": "?", "LOGICAL_OR": "?"}[name]
    element = m.element(m.pick(*kinds))
    return m.finish(name, [m.operand(shape, element) for shape in m.broadcasting_shapes()], element)


def _division(m, name):
    kind = m.pick("f4", "i4", *("QASYMM8", "QASYMM8_SIGNED") * (name == "DIV"))
    (shape, divisor_shape), element = m.broadcasting_shapes(), m.element(kind)
    divisor = m.values(divisor_shape, element)
    stored, zero = np.asarray(divisor), getattr(element, "offset", 0)
    stored[stored == zero] = zero + 3
    inputs = [m.graph.input(shape, m.element(kind)), m.graph.constant(divisor)]
    return m.finish(name, inputs, m.element(kind), **m.clamp() if name == "DIV" else {})


def _of_one(m, name):
    kinds = {"NEG": ("f4", "i4", "i8"), "ZEROS_LIKE": ("f4", "i4", "i8"), "SIGN": ("f4", "i4"), "LOGICAL_NOT": "?"}
    kind = m.pick(*kinds.get(name, ["f4"]))
    return m.finish(name, [m.graph.input(m.shape(), kind)], kind)


def _comparison(m, name):
    kind = m.pick(*BYTES, "f4", "i4", "i8")
    elements = [m.element(kind, m.pick(0.05, 0.001))] * 2 if m.flag() else [m.element(kind), m.element(kind)]
    return m.finish(name, [*map(m.operand, m.broadcasting_shapes(), elements)], "?")


def _select(m, name):
    shape, element = m.shape(), m.element(m.pick(*ANY))
    shapes = m.broadcasting_shapes(3) if name == "SELECT_V2" else [m.pick(shape, shape[:1]), shape, shape]
    return m.finish(name, [*map(m.operand, shapes, ["?", element, element])], element)


def _reduction(m, name):
    kinds = {"REDUCE_ANY": "?", "REDUCE_ALL": "?", "REDUCE_PROD": ("i4", "i8"), "SUM": ("QASYMM8_SIGNED", "f4", "i4")}
    shape, kind = m.shape(), m.pick(*kinds.get(name, ANY))
    element = m.element(kind)
    axes = m.pick(m.axis(len(shape)), [m.axis(len(shape)) for _ in range(m.number(1, 3))])
    inputs = [m.graph.input(shape, element), m.integers(axes)]
    return m.finish(name, inputs, m.element(kind, 0.2) if name == "SUM" else element, KeepDims=m.flag())


def _prelu(m, name):
    kind, shape = m.pick(*BYTES, "f4"), m.shape(2)
    slopes = m.values([m.pick(n, 1) for n in shape[m.number(0, 1) :]], m.element(kind, 0.005))
    return m.finish(name, [m.graph.input(shape, m.element(kind)), m.graph.constant(slopes)], m.element(kind))


def _squared_difference(m, name):
    kind = m.pick("QASYMM8_SIGNED", "f4", "i4")
    return m.finish(
        name, [m.operand(shape, m.element(kind)) for shape in m.broadcasting_shapes()], m.element(kind, 0.5)
    )


def _function(m, name):
    kind = m.pick("QASYMM8_SIGNED", "f4", *{"ABS": ("QSYMM16", "i4"), "EXP": ["QSYMM16"]}.get(name, ()))
    source = m.element(kind, 0.02)
    if kind == "QASYMM8_SIGNED" and name in ("SQRT", "RSQRT"):
        source = acl.Quant(kind, source.scale, -128)  # the runtimes stop at a negative number
    return m.finish(name, [m.graph.input(m.shape(), source)], m.element(kind))


def _tabulated(m, name):
    kinds = {"LOG": QUANTIZED[1:], "GELU": QUANTIZED, "ELU": ["QASYMM8_SIGNED"], "RELU_0_TO_1": BYTES}[name]
    kind, options = m.pick(*kinds, "f4"), {"Approximate": m.flag()} if name == "GELU" else {}
    x = m.graph.input((*m.shape(0, 2), 500), m.element(kind))
    return m.finish(name, [x], m.element(kind, m.pick(0.05, 0.01)), **options)


def _l2_normalization(m, name):
    kind = m.pick(*BYTES, "f4")
    x = m.graph.input((*m.shape(0, 3, 3), m.pick(1, 2, 7, 128, 512, 120_000)), m.element(kind))
    return m.finish(name, [x], kind if kind == "f4" else acl.Quant(kind, 1 / 128, acl.DataType(kind).min + 128))


def _pow(m, name):
    kind, (shape, exponent_shape) = m.pick("f4", "i4"), m.broadcasting_shapes()
    exponents = m.rng.choice([0.5, 1, 2, 3, -1.7] if kind == "f4" else [1, 2, 3], exponent_shape).astype(kind)
    return m.finish(name, [m.graph.input(shape, kind), m.graph.constant(exponents)], kind)


def _add_n(m, name):
    kind, shape = m.pick("f4", "i4"), m.shape()
    return m.finish(name, [m.operand(shape, kind) for _ in range(m.number(2, 5))], kind)


def _cumsum(m, name):
    kind, shape = m.pick("f4", "i4", "i8"), m.shape()
    inputs = [m.graph.input(shape, kind), m.integers(m.axis(len(shape)))]
    return m.finish(name, inputs, kind, Exclusive=m.flag(), Reverse=m.flag())


def _batch_matmul(m, name):
    kind, (rows, depth, columns) = m.pick("QASYMM8_SIGNED", "QSYMM16", "f4"), m.shape(3, 3)
    flips, batch = (m.flag(), m.flag()), m.shape(0, 2, 3)
    inputs = []
    for matrix, is_flipped in zip(((rows, depth), (depth, columns)), flips, strict=True):
        leading = [m.pick(n, n, 1) for n in batch[m.pick(0, 0, len(batch)) :]]
        inputs.append(m.operand((*leading, *matrix[:: -1 if is_flipped else 1]), m.element(kind)))
    return m.finish(name, inputs, m.element(kind, 0.5), AdjX=flips[0], AdjY=flips[1])


MAKERS_BY_NAMES = {
    "GATHER": _gather,
    "GATHER_ND": _gather_nd,
    "SCATTER_ND": _scatter_nd,
    "ONE_HOT": _one_hot,
    "RANK BROADCAST_ARGS": _of_shapes,
    "LOG GELU ELU RELU_0_TO_1": _tabulated,
    "L2_NORMALIZATION": _l2_normalization,
    "POW": _pow,
    "ADD_N": _add_n,
    "CUMSUM": _cumsum,
    "TILE": _tile,
    "MIRROR_PAD": _mirror_pad,
    "REVERSE_V2": _reverse,
    "BROADCAST_TO FILL": _broadcast,
    "RANGE": _range,
    "TOPK_V2": _top_k,
    "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND": _batch_blocks,
    "MAXIMUM MINIMUM LOGICAL_AND LOGICAL_OR": _of_two,
    "DIV FLOOR_DIV FLOOR_MOD": _division,
    "NEG SIGN SQUARE LOG_SOFTMAX FLOOR CEIL ROUND ZEROS_LIKE LOGICAL_NOT": _of_one,
    "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL": _comparison,
    "SELECT SELECT_V2": _select,
    "SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL": _reduction,
    "PRELU": _prelu,
    "SQUARED_DIFFERENCE": _squared_difference,
    "EXP SQRT RSQRT ABS": _function,
    "BATCH_MATMUL": _batch_matmul,
}
