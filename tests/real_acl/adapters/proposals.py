from ..runner import Operand

_DEFAULTS = {"pre_nms": 6000, "post_nms": 300, "nms_threshold": 0.7, "min_size": 16, "layout": "NHWC"}


def _ask(runner, scores, deltas, anchors, image_size, options):
    """The rows that the library has room for, their scores, and the number that it says are valid."""
    inputs = [Operand.of(tensor) for tensor in (scores, deltas, anchors)]
    box_type = inputs[0].data_type if scores.dtype.kind == "f" else "QASYMM16"
    outputs = Operand(box_type), Operand.result(scores), Operand("U32")
    rows, best, count = runner.run(
        "generate_proposals", *inputs, dst=outputs, rank=2, image_size=image_size, **_DEFAULTS | options
    )
    return rows[:, 1:], best[0], count.item()  # a row starts with its image's place in the batch


def generate_proposals(runner, scores, deltas, anchors, image_size, **options):
    """The valid boxes, and their scores.

    The library overruns its outputs if more boxes survive than its limits allow. So it is first asked without limits,
    and then with them only if that is safe.
    """
    given, options = (runner, scores, deltas, anchors, image_size), _DEFAULTS | options
    limit = min(options["pre_nms"], options["post_nms"])
    boxes, best, count = _ask(*given, options | {"pre_nms": 2**31 - 1, "post_nms": 2**31 - 1})
    if count > limit:
        count = limit
    elif limit < len(best):
        boxes, best, count = _ask(*given, options)
    return boxes[:count], best[:count]
