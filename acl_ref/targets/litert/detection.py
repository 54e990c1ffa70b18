"""The arithmetic of kernels/detection_postprocess.cc: decoding boxes, and suppressing those that overlap (NMS).

A box is (top, left, bottom, right) in float32.
"""

from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...errors import bad_value
from ..common.std_sort import partial_sort


class Detector(NamedTuple):
    """The options of the post-processing."""

    max_detections: int
    classes_per_detection: int  # how many of a box's best classes the fast NMS reports
    classes: int  # without the background
    detections_per_class: int | None  # for the regular NMS, which treats each class apart; None for the fast one
    score_threshold: np.float32  # a box with a lower score is dropped
    overlap_threshold: np.float32  # and so is one with a larger intersection over union with a better box
    encoding_scales: Array  # what the four encoded numbers are divided by


@np.errstate(all="ignore")
def detect(
    detector: Detector,
    encodings: Array,
    scores: Array,
    anchors: Array,
    out_boxes: Array,
    out_classes: Array,
    out_scores: Array,
    out_count: Array,
) -> None:
    """Find the best boxes of one image, best first, and write them to the start of the four outputs."""
    boxes, scores = _decoded(detector, encodings, anchors), scores[:, -detector.classes :]
    if detector.detections_per_class is None:
        kept = _suppress(detector, boxes, scores.max(axis=1), detector.max_detections)
        reported = min(detector.classes_per_detection, detector.classes)
        found = [
            (position * detector.classes_per_detection + rank, box, label)
            for position, box in enumerate(kept)
            for rank, label in enumerate(partial_sort(np.arange(detector.classes), scores[box], reported))
        ]
        out_count[0] = len(kept)
    else:
        per_class = [_suppress(detector, boxes, column, detector.detections_per_class) for column in scores.T]
        pairs = [(box, label) for label, kept in enumerate(per_class) for box in kept]
        best = sorted(pairs, key=lambda pair: -scores[pair])[: detector.max_detections]
        found = [(place, box, label) for place, (box, label) in enumerate(best)]
        out_count[0] = len(best)
    for place, box, label in found:
        out_boxes[0, place], out_classes[0, place], out_scores[0, place] = boxes[box], label, scores[box, label]


def _decoded(detector: Detector, encodings: Array, anchors: Array) -> Array:
    """Turn encodings into boxes. An encoding moves and stretches its anchor, which is (y, x, height, width)."""
    changes, anchors = encodings[:, :4].astype(np.float64) / detector.encoding_scales, anchors.astype(np.float64)
    centres = (changes[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(np.float32)
    half_sizes = (0.5 * np.exp(changes[:, 2:]) * anchors[:, 2:]).astype(np.float32)
    for size in half_sizes[half_sizes < 0]:  # the runtimes stop with an error too
        raise bad_value("the height or width of a box that the model found", 2 * size, "positive, as its anchor's")
    return np.concatenate([centres - half_sizes, centres + half_sizes], axis=1)


def _suppress(detector: Detector, boxes: Array, scores: Array, most: int) -> list[int]:
    """Pick up to `most` boxes, best first, passing over each that overlaps one already picked. Return their indices."""
    candidates = np.flatnonzero(scores >= detector.score_threshold)
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    kept: list[int] = []
    while len(candidates) and len(kept) < most:
        best, others = int(candidates[0]), candidates[1:]
        kept.append(best)
        candidates = others[~(_intersection_over_union(boxes[best], boxes[others]) > detector.overlap_threshold)]
    return kept


def _intersection_over_union(box: Array, others: Array) -> Array:
    """How much one box overlaps each of the others, from 0 to 1. It is 0 for a box without area."""
    area, other_areas = (np.prod(corners[..., 2:] - corners[..., :2], axis=-1) for corners in (box, others))
    shared_sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.prod(np.maximum(shared_sides, 0), axis=-1)
    return np.where((area <= 0) | (other_areas <= 0), 0, shared / (area + other_areas - shared))
