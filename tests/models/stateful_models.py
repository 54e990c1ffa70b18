"""Random `.tflite` models that have state, and random detection post-processing."""

import numpy as np
from flatbuffers import flexbuffers

import acl_ref as acl

from .one_operator_models import Maker

INT8, INT16 = "QASYMM8_SIGNED", "QSYMM16"
RESOURCE, RELU, TANH = 13, 1, 4  # as the schema numbers them


def _weights(m, shape, scale, kind=INT8):
    return m.graph.constant(m.values(shape, acl.Quant(kind, scale * m.rng.uniform(0.5, 2))))


def _bias(m, length, dtype="i4", size=3000):
    return m.graph.constant(m.rng.randint(-size, size, length).astype(dtype), 1e-4)


def lstm(seed, cifg=False, peephole=False, projection=False, layer_norm=False, kind=INT8):
    m = Maker(seed)
    graph, is_time_major = m.graph, m.flag()
    batch, steps, features, cells = m.number(1, 3), m.number(1, 4), m.number(1, 20), m.number(2, 40)
    outputs = m.number(1, cells if peephole else 20) if projection else cells
    leading = (steps, batch) if is_time_major else (batch, steps)
    hidden = acl.Quant(
        kind, m.rng.uniform(0.004, 0.009) / (256 if kind == INT16 else 1), m.number(-9, 9) * (kind == INT8)
    )
    size = m.pick(0.002, 0.01, 0.04)  # the largest saturates the gates' sums

    def for_gates(make, count=4, is_present=True):
        return [make() if is_present and not (cifg and gate == 0) else -1 for gate in range(count)]

    inputs = [
        graph.input((*leading, features), m.element(kind, 0.02)),
        *for_gates(lambda: _weights(m, (cells, features), size)),
        *for_gates(lambda: _weights(m, (cells, outputs), size)),
        *for_gates(lambda: _weights(m, (cells,), 2e-5, INT16), 3, peephole),
        *for_gates(lambda: _bias(m, cells, "i8" if kind == INT16 else "i4")),
        _weights(m, (outputs, cells), 0.005) if projection else -1,
        _bias(m, outputs) if projection and m.flag() else -1,
        graph.tensor((batch, outputs), hidden, IsVariable=True),
        graph.tensor((batch, cells), acl.Quant(INT16, 2.0 ** m.number(-15, -9)), IsVariable=True),
        *for_gates(lambda: _weights(m, (cells,), m.pick(4e-5, 3e-4), INT16), 4, layer_norm),
    ]
    intermediates = [graph.tensor((0,), m.element(INT16, 0.2) if layer_norm else "f4") for _ in range(4)]
    intermediates.append(
        graph.tensor((0,), acl.Quant(INT8, 0.007, m.number(-9, 9)) if projection or m.flag() else hidden)
    )
    output = graph.tensor((*leading, outputs), hidden)
    options = {"CellClip": m.pick(0.0, 10.0, 0.7), "ProjClip": m.pick(0.0, 0.4), "TimeMajor": is_time_major}
    fields = {"Intermediates": intermediates}
    graph.connect(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [output], fields=fields, FusedActivationFunction=TANH, **options
    )
    return graph.finish(output)


def svdf(seed, memory_kind):
    m = Maker(seed)
    graph, batch, features, units, rank, length = m.graph, *m.shape(1, 1, 3), *m.shape(2, 2, 20), *m.shape(2, 2, 4)
    memory, time_scale = m.element(memory_kind), (0.005 if memory_kind == INT8 else 2e-5) * m.rng.uniform(0.5, 2)
    inputs = [
        graph.input((batch, features), m.element(INT8)),
        _weights(m, (units * rank, features), 0.004),
        graph.constant(m.values((units * rank, length), acl.Quant(memory_kind, time_scale))),
        graph.constant(m.rng.randint(-3000, 3000, units).astype("i4"), memory.scale * time_scale),
        graph.tensor((batch, units * rank * length), memory, IsVariable=True),
    ]
    options = {"Rank": rank, "FusedActivationFunction": RELU}
    return graph.finish(graph.operator("SVDF", inputs, (batch, units), m.element(INT8), **options))


def handle(graph, name):
    tensor = graph.tensor((), "i4", Type=RESOURCE)
    graph.connect("VAR_HANDLE", [], [tensor], SharedName=name, Container="")
    return tensor


def two_variables(seed):
    """A running sum of the input, and the sum of the frame before, with initial values that CALL_ONCE assigns."""
    m = Maker(seed)
    graph, shape, element = m.graph, (1, m.number(1, 9)), m.element(m.pick(INT8, INT16, "f4"))
    for name in ("sum", "delayed"):
        graph.connect("ASSIGN_VARIABLE", [handle(graph, name), graph.constant(m.values(shape, element))], [])
    graph.connect("CALL_ONCE", [], [], InitSubgraphIndex=graph.finish_other_graph())
    total, delayed = handle(graph, "sum"), handle(graph, "delayed")
    x = graph.operator("RELU", [graph.input(shape, element)], shape, element)
    before = graph.operator("READ_VARIABLE", [delayed], shape, element)
    new = graph.operator("SUB", [x, graph.operator("READ_VARIABLE", [total], shape, element)], shape, element)
    graph.connect("ASSIGN_VARIABLE", [total, new], [])
    graph.connect("ASSIGN_VARIABLE", [delayed, graph.operator("READ_VARIABLE", [total], shape, element)], [])
    return graph.finish(graph.operator("ADD", [before, x], shape, element), new)


def detection(seed, kind, is_regular, classes_per_detection=1):
    """A model, and inputs for it with many overlapping boxes and many equal scores."""
    m = Maker(seed)
    graph, boxes, classes, most = m.graph, m.number(5, 80), m.number(1, 6), m.number(1, 12)
    shapes = (1, boxes, m.pick(4, 4, 6)), (1, boxes, classes + m.number(0, 1)), (boxes, 4)
    stored = [m.rng.randint(0, 256, shapes[0]), m.rng.randint(0, 16, shapes[1]) * 16, m.rng.randint(40, 160, shapes[2])]
    quants = [acl.Quant("QASYMM8", *pair) for pair in ((0.03, 120), (1 / 256, 0), (0.005, 0))]
    tensors = [acl.QTensor(np.uint8(values), quant) for values, quant in zip(stored, quants, strict=True)]
    encodings, scores, anchors = tensors if kind == "QASYMM8" else map(acl.dequantize, tensors)
    options = {
        "max_detections": most,
        "max_classes_per_detection": classes_per_detection,
        "num_classes": classes,
        "nms_score_threshold": m.pick(0.0, 0.25, 0.9),
        "nms_iou_threshold": m.pick(0.1, 0.3, 0.6),
        **{f"{side}_scale": m.pick(5.0, 10.0, 7.3) for side in "yxhw"},
        **({"use_regular_nms": True, "detections_per_class": m.pick(1, 3, 100)} if is_regular else {}),
    }
    inputs = [graph.input(x.shape, getattr(x, "quant", "f4")) for x in (encodings, scores)]
    places = most * classes_per_detection
    outputs = [graph.tensor(shape, "f4") for shape in ((1, places, 4), (1, places), (1, places), (1,))]
    fields = {"CustomOptions": np.frombuffer(flexbuffers.Dumps(options), np.uint8)}
    code = {"CustomCode": "TFLite_Detection_PostProcess"}
    graph.connect("CUSTOM", [*inputs, graph.constant(anchors)], outputs, code=code, fields=fields)
    return graph.finish(*outputs), [np.asarray(encodings), np.asarray(scores)]
