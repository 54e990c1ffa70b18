"""The region-proposal layer of a detector: from a score and four deltas for each anchor to the best boxes."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .. import checks, dispatch
from ..checks import FLOAT32, FLOAT32_MAX, Array
from ..choices import Layout, TargetName
from ..engine import loop
from ..engine.job import Job, Operands, as_one_row
from ..errors import BadIndexError, bad_type, bad_value, message
from ..formats import QTensor, Quant, Tensor, TensorLike
from ..geometry import Shape
from ..kernel import Kernel
from ..parameters.proposals import ANCHOR_QUANT, BOX_QUANT, MAX_GROWTH, ProposalKernel, ProposalOptions
from ..plan import Composite, Operand, Output, Plan
from .common.arguments import checked_layout, float_or_quantized
from .common.definition import Operator, returns_several
from .common.exact import Number, in_steps
from .dequantize import dequantize
from .quantize import OPERATOR as QUANTIZE

MAX_PIXELS = 2**20  # along a side, and in an anchor's coordinate


class Proposals(NamedTuple):
    """The result of `generate_proposals`."""

    boxes: Tensor  # (n, 4), as x1, y1, x2, y2
    scores: Tensor  # (n,), best first


@returns_several(Proposals)
def generate_proposals(
    scores: TensorLike,
    deltas: TensorLike,
    anchors: TensorLike,
    image_size: tuple[int, int],
    *,
    spatial_scale: float,
    pre_nms: int = 6000,
    post_nms: int = 300,
    nms_threshold: float = 0.7,
    min_size: float = 16,
    layout: Layout = "NHWC",
    target: TargetName = "neon",
) -> Plan[ProposalOptions]:
    """Propose the regions of an image that a detector should look at.

    Each of A anchor boxes is placed in every cell of a feature map, moved and resized by its deltas, and clipped to the
    image. The best boxes that do not overlap are kept. The inputs are all F32, or QASYMM8 with QSYMM16 anchors.

    Args:
        scores: A score for each cell and anchor, of shape (H, W, A).
        deltas: Four changes of position and size for each of those, of shape (H, W, 4 * A).
        anchors: The anchor boxes, as x1, y1, x2, y2, of shape (A, 4).
        image_size: The image's (height, width), in pixels.
        spatial_scale: Cells of the feature map for each pixel, such as 1 / 16.
        pre_nms: The most boxes to return. As in the library, it does not limit the candidates.
        post_nms: Another limit on the boxes to return.
        nms_threshold: A box is dropped if its intersection over union with a better box is above this.
        min_size: A box with a shorter side than this is dropped.
        layout: "NHWC", or "NCHW" if `scores` and `deltas` have their channels first.
        target: The runtime whose arithmetic to follow.

    Returns:
        (boxes, scores), best first. Quantized input gives QASYMM16 boxes at scale 1/8.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or a value is out of its range.
    """
    given = {"scores": scores, "deltas": deltas, "anchors": anchors}
    operands = {name: float_or_quantized(name, tensor) for name, tensor in given.items()}
    score_type, score_quant = operands["scores"].data_type, operands["scores"].quant
    box_quant = BOX_QUANT if score_quant else None
    box_type = box_quant.data_type if box_quant else score_type
    entry = dispatch.entry(target, "generate_proposals", score_type, box_type, ("scores", "the boxes' type"))
    layout = checked_layout(layout)
    _check_types(**operands)
    _check_shapes(layout, **operands)
    _check_ranges(operands["deltas"], operands["anchors"])
    p = ProposalOptions(
        _checked_image_size(image_size),
        1 / checks.real("spatial_scale", spatial_scale, 1 / MAX_PIXELS, MAX_PIXELS),
        checks.integer("pre_nms", pre_nms, 1),
        checks.integer("post_nms", post_nms, 1),
        checks.real("nms_threshold", nms_threshold, 0, 1),
        checks.real("min_size", min_size, 0),
        box_quant is not None,
    )
    kernel = dispatch.kernel(entry, p)
    assert isinstance(kernel, ProposalKernel)
    count = min(p.most_boxes, operands["scores"].data.size)
    outputs = (
        Output((count, 4), box_type.dtype, box_quant, "boxes", may_be_shorter=True),
        Output((count,), score_type.dtype, score_quant, "scores", may_be_shorter=True),
    )
    return Plan(entry, p, operands, outputs, _work(kernel, p, operands, layout, target))


def _check_types(scores: Operand, deltas: Operand, anchors: Operand) -> None:
    """Raise unless the three inputs have data types that go together."""
    if deltas.data_type is not scores.data_type:
        raise bad_type("the data type of deltas", deltas.data_type, f"{scores.data_type}, like that of scores")
    anchor_type = ANCHOR_QUANT.data_type if scores.quant else scores.data_type
    if anchors.data_type is not anchor_type:
        raise bad_type("the data type of anchors", anchors.data_type, f"{anchor_type} for {scores.data_type} scores")
    if anchors.quant and anchors.quant != ANCHOR_QUANT:
        raise bad_value("anchors.quant.scale", anchors.quant.scale, "0.125")


def _channels_last(feature_map: Array, layout: str) -> Array:
    """A view of a three-dimensional feature map as (height, width, channels)."""
    return feature_map.transpose(1, 2, 0) if layout == "NCHW" else feature_map


def _check_shapes(layout: str, scores: Operand, deltas: Operand, anchors: Operand) -> None:
    """Raise unless there are four deltas for each score, and an anchor for each channel of the scores."""
    if scores.data.ndim != 3:
        axes = ", ".join(layout[1:]).replace("C", "A")
        raise bad_value("scores.shape", scores.data.shape, f"({axes}), for one image with A anchors in each cell")
    height, width, count = _channels_last(scores.data, layout).shape
    shape = (4 * count, height, width) if layout == "NCHW" else (height, width, 4 * count)
    if deltas.data.shape != shape:
        raise bad_value("deltas.shape", deltas.data.shape, f"{shape}, four for each score in layout {layout}")
    if anchors.data.shape != (count, 4):
        raise bad_value("anchors.shape", anchors.data.shape, f"{(count, 4)}, a box for each channel of scores")


def _check_ranges(deltas: Operand, anchors: Operand) -> None:
    """Refuse deltas and anchors so large that an edge could be NaN, which each target would clip differently."""
    if deltas.quant:
        checks.real("deltas.quant.scale", deltas.quant.scale, 0, FLOAT32_MAX / 256)
    for name, operand, limit in (("deltas", deltas, FLOAT32_MAX), ("anchors", anchors, MAX_PIXELS)):
        for extreme in (operand.data.min(initial=0), operand.data.max(initial=0)):
            checks.real(f"an element of {name}", extreme, -limit, limit)


def _checked_image_size(value: object) -> tuple[int, int]:
    """`image_size` as two integers within the limit."""
    sides = checks.numbers("image_size", value)
    if sides.shape != (2,):
        raise bad_value("image_size", value, "(height, width)")
    height, width = (checks.integer("an element of image_size", side, 1, MAX_PIXELS) for side in sides)
    return height, width


def _edges_job(kernel: Kernel, p: ProposalOptions, deltas: Array, anchors: Array, target: TargetName) -> Job:
    """The job that computes every box's edges, as (height, width, anchor, low or high, x or y).

    `deltas` has its channels last.
    """
    height, width, _ = deltas.shape
    shape = (height, width, len(anchors), 2, 2)
    deltas, anchors = deltas.reshape(shape), anchors.reshape(shape[2:])
    cells = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)[:, :, None, None]
    sides, last_pixels = np.array([[-0.5], [0.5]]), np.array(p.image_size[::-1]) - 1
    operands = anchors[:, :1], anchors[:, 1:], cells, deltas[..., :1, :], deltas[..., 1:, :], sides, last_pixels
    if p.is_quantized:
        kernel = _then_quantized(kernel, shape, target)
    dtype = BOX_QUANT.data_type.dtype if p.is_quantized else FLOAT32
    inputs = [np.broadcast_to(operand.astype(FLOAT32), shape) for operand in operands]
    return as_one_row(kernel, dtype, FLOAT32, shape, *inputs)


def _then_quantized(kernel: Kernel, shape: Shape, target: TargetName) -> Kernel:
    """A kernel that runs `kernel`, and then the target's own quantize kernel with its lanes and its leftover."""
    edges = np.broadcast_to(np.float32(0), shape)
    job = QUANTIZE.plan({"x": edges, "quant": BOX_QUANT, "target": target}).work
    assert isinstance(job, Job)
    joined = job.kernel.with_each_loop(lambda store: lambda *operands: store(kernel.body(*operands)))
    return replace(joined, name=f"{kernel.name} and {joined.name}", source=kernel.source)


def _work(
    kernel: ProposalKernel, p: ProposalOptions, operands: dict[str, Operand], layout: str, target: TargetName
) -> Composite:
    """The whole layer: dequantize the inputs, compute every box, and select the best."""

    def as_floats(data: Array, quant: Quant | None) -> Array:
        return dequantize(QTensor(data, quant), target=target) if quant else data.astype(FLOAT32, copy=False)

    def proposed(scores: Array, deltas: Array, anchors: Array) -> tuple[Job, Array, tuple[Array, Array]]:
        """The job that gives every box, the indices of the chosen ones, and the outputs."""
        real_deltas = as_floats(_channels_last(deltas, layout), operands["deltas"].quant)
        job = _edges_job(kernel, p, real_deltas, as_floats(anchors, operands["anchors"].quant), target)
        boxes = loop.run(job).reshape(-1, 4)
        real_boxes = boxes * BOX_QUANT.scale if p.is_quantized else boxes
        scores = _channels_last(scores, layout).ravel().astype(operands["scores"].dtype, copy=False)
        chosen = kernel.select(real_boxes, as_floats(scores, operands["scores"].quant))
        return job, chosen, (boxes[chosen], scores[chosen])

    inputs = tuple(operand.data for operand in operands.values())
    own_result = cache(np.errstate(all="ignore")(partial(proposed, *inputs)))

    def job_at(index: Shape) -> tuple[Job, Shape]:
        job, chosen, _ = own_result()
        box, edge = index
        if box >= len(chosen):
            raise BadIndexError(message("at", index, f"an index within the boxes, whose shape is {(len(chosen), 4)}"))
        return job, tuple(map(int, np.unravel_index(4 * chosen[box] + edge, job.shape)))

    return Composite(inputs, lambda *inputs: proposed(*inputs)[2], job_at)


def _exact(plan: Plan[ProposalOptions], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    job, at = plan.job_at(index)
    low, high, cell, move, growth, side, _ = (float(operand[at]) for operand in job.inputs)
    size = high - low + 1
    centre = low + cell * float(plan.parameters.stride) + size * (0.5 + move)
    return in_steps(plan, centre + side * size * math.exp(min(growth, float(MAX_GROWTH))), index)


def _describe(plan: Plan[ProposalOptions], index: Shape, loaded: Operands) -> list[str]:
    """Lines for a trace, which say what the kernel loaded for the output element at `index`."""
    row, column, anchor, *_ = plan.job_at(index)[1]
    low, high, _, move, growth, *_ = loaded
    axis = "xy"[index[1] % 2]
    return [
        f"{axis}{1 + index[1] // 2} of anchor {anchor} in cell {(row, column)}, which spans {low!s} to {high!s}",
        f"deltas of {axis}: position {move!s}, size {growth!s}",
    ]


OPERATOR = Operator(generate_proposals, ("scores", "deltas", "anchors"), _exact, describe=_describe)
