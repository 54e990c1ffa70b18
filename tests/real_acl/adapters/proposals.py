from ..runner import Operand

_DEFAULTS = {"pre_nms": 6000, "post_nms": 300, "nms_threshold": 0.7, "min_size": 16, "layout": "NHWC"}


def generate_proposals(runner, scores, deltas, anchors, image_size, **options):
    """The valid boxes, and their scores."""
    inputs = [Operand.of(tensor) for tensor in (scores, deltas, anchors)]
    box_type = inputs[0].data_type if scores.dtype.kind == "f" else "QASYMM16"
    outputs = Operand(box_type), Operand.result(scores), Operand("U32")
    rows, best, count = runner.run(
        "generate_proposals", *inputs, dst=outputs, rank=2, image_size=image_size, **_DEFAULTS | options
    )
    return rows[: count.item(), 1:], best[0, : count.item()]  # a row starts with its image's place in the batch
