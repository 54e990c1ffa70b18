import numpy as np

import acl_ref as acl


def apart(scores, target, **options):
    """One cell, whose anchors do not overlap, so that the output is every positive score's box in sorted order."""
    left = 8.0 * np.arange(len(scores))[:, None]
    anchors = np.float32(left * [1, 0, 1, 0] + [0, 0, 3, 3])
    tensors = np.float32([[scores]]), np.zeros((1, 1, 4 * len(scores)), np.float32), anchors
    options = {"spatial_scale": 1, "min_size": 0, "post_nms": 6000, "target": target} | options
    return acl.Call("generate_proposals", *tensors, (100, 4000), **options)


def sweeps(target):
    yield apart([0, -1, np.nan], target)
    yield apart([np.inf, 1e-45, 1], target)
    for count in (16, 17, 100):
        yield apart([1] * count, target)
    rising = 1 + np.arange(400) // 2
    yield apart(np.minimum(rising, rising[::-1]), target)  # the sort falls back on its heap
    # The second box is suppressed, and the third gets in though pre_nms is 2.
    twins = np.float32([[0, 0, 30, 30], [0, 0, 30, 30], [50, 50, 80, 80]])
    yield apart([3, 2, 1], target, pre_nms=2).replace(anchors=twins)
    # Quantized anchors saturate at 4095.875.
    scores, deltas = (acl.QTensor(data, acl.Quant("QASYMM8", 1)) for data in ([[[1], [2]]], np.zeros((1, 2, 4), int)))
    anchors = acl.QTensor([[0, 0, 1600, 1600]], acl.Quant("QSYMM16", 0.125))
    yield apart([1], target, spatial_scale=1 / 4000).replace(
        scores=scores, deltas=deltas, anchors=anchors, image_size=(9000, 9000)
    )
