"""How TFLite_Detection_PostProcess is read. It turns an SSD network's outputs into a short list of boxes."""

import numpy as np

from ...checks import Array
from ...errors import needs_extra
from ...targets.litert.detection import Detector, detect
from ...targets.model_rules import Feature
from ..graph import Movement, Stack, TensorInfo, Unsupported, require_modest
from .node import Node, Reading
from .records import DAMAGE

with needs_extra("tflite"):
    from flatbuffers import flexbuffers

_COUNTS = ("max_detections", "max_classes_per_detection", "num_classes", "detections_per_class", "use_regular_nms")
_REALS = ("nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale")
_DEFAULTS = {"detections_per_class": 100, "use_regular_nms": 0}


def read_detection(node: Node) -> Reading:
    """Read the operator. Its inputs are the encoded boxes, the class scores and the anchors, as uint8 or float32."""
    inputs = encodings, scores, anchors = node.input(0, rank=3), node.input(1, rank=3), node.input(2, rank=2)
    detector, count = _detector(node.custom_options), anchors.shape[0]
    if (
        any(info.dtype != (np.uint8 if info.quant else np.float32) for info in inputs)
        or anchors.dtype != encodings.dtype
    ):
        raise Unsupported(f"inputs of types {encodings.dtype}, {scores.dtype} and {anchors.dtype}")
    has_boxes = encodings.shape[:2] == scores.shape[:2] == (1, count) and encodings.shape[2] >= anchors.shape[1] == 4
    if not has_boxes or scores.shape[2] - detector.classes not in (0, 1):  # the first class may be the background
        raise Unsupported(f"inputs of shapes {encodings.shape}, {scores.shape} and {anchors.shape}")
    places = detector.max_detections * detector.classes_per_detection
    require_modest((places, 4))
    shapes = [(1, places, 4), (1, places), (1, places), (1,)]

    def move(*stacks: Stack) -> list[Stack]:
        results = [np.zeros((len(stacks[0]), *shape), np.float32) for shape in shapes]
        for index, stored in enumerate(zip(*stacks, strict=True)):
            real_encodings, real_scores, real_anchors = map(_real_values, inputs, stored)
            detect(detector, real_encodings[0], real_scores[0], real_anchors, *[result[index] for result in results])
        return results

    def written(boxes: Stack, classes: Stack, scores: Stack, count: Stack) -> list[Stack]:
        """Which elements the runtimes write. The rest are 0 here, and whatever the memory held there."""
        detection, rank = np.divmod(np.arange(places), detector.classes_per_detection)
        is_written = (detection < count) & (rank < detector.classes)
        if detector.detections_per_class is not None:  # the regular NMS fills up with zeros
            is_written = np.broadcast_to(np.arange(places) < detector.max_detections, is_written.shape)
        is_written = is_written.reshape(scores.shape)
        return [np.broadcast_to(is_written[..., np.newaxis], boxes.shape), is_written, is_written, count == count]

    # Converters leave the outputs' shapes out, and both runtimes work them out.
    outputs = [info._replace(shape=shape) for info, shape in zip(node.outputs, shapes, strict=False)] + node.outputs[4:]
    features = [Feature.QUANTIZED_DETECTION] if encodings.quant or scores.quant else []
    features += [Feature.SEVERAL_CLASSES] if detector.classes_per_detection > 1 else []
    return Reading(Movement(move, computes=True, written=written), inputs, features, outputs)


def _detector(custom_options: bytes) -> Detector:
    """Read the operator's options, which are a FlexBuffers map."""
    try:
        stored = flexbuffers.GetRoot(custom_options).AsMap
        counts = [int(stored[name].AsFloat) if _has(stored, name) else _DEFAULTS[name] for name in _COUNTS]
        with np.errstate(over="ignore"):
            reals = np.array([stored[name].AsFloat for name in _REALS], np.float32)
    except DAMAGE:
        raise Unsupported("options that are missing or damaged") from None
    most, per_detection, classes, per_class, is_regular = counts
    if most < 0 or min(per_detection, classes, per_class) < 1 or not 0 < reals[1] <= 1:
        raise Unsupported("a count or an overlap threshold that is out of range")
    return Detector(most, per_detection, classes, per_class if is_regular else None, reals[0], reals[1], reals[2:])


def _has(options: flexbuffers.Map, name: str) -> bool:
    """Whether the map has a value under this name."""
    try:
        return not options[name].IsNull
    except KeyError:
        return False


def _real_values(info: TensorInfo, stored: Array) -> Array:
    """Dequantize uint8 values in float32. Floats are returned as they are."""
    quant = info.quant
    return stored if quant is None else (stored.astype(np.float32) - np.float32(quant.offset)) * quant.scale
