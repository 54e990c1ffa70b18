"""What wrong region proposals imply, where no known cause gives them."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl

RNG = np.random.default_rng(0)
ANCHORS = np.float32([[-16, -16, 16, 16], [-32, -12, 32, 12], [-12, -32, 12, 32]])
DELTAS = RNG.normal(0, 0.4, (6, 8, 12)).astype(np.float32)
CALL = acl.Call(
    "generate_proposals", RNG.random((6, 8, 3), np.float32), DELTAS, ANCHORS, (96, 128), spatial_scale=1 / 16
)


def measured(proposals, call=CALL):
    diagnosis = acl.diagnose(tuple(proposals), call)
    assert diagnosis.causes == [] and diagnosis.measurement.findings[0] in str(diagnosis)
    return diagnosis.measurement


@pytest.mark.parametrize(
    ("wrong_arguments", "name", "value"),
    [
        ({"nms_threshold": 0.5}, "nms_threshold", 0.5),
        ({"post_nms": 20}, "post_nms", 20),
        ({"min_size": 0}, "min_size", 0),
        ({"spatial_scale": 1 / 8}, "spatial_scale", 1 / 8),
        ({"image_size": (128, 96)}, "the image's height", 128),
        ({"deltas": DELTAS / 2}, "a factor on deltas", 0.5),
    ],
)
def test_a_wrong_parameter_is_found(wrong_arguments, name, value):
    found = measured(CALL.replace(**wrong_arguments).run())
    assert found.fault_in == "parameter"
    assert [(each.name, each.value) for (each,) in found.readings] == [(name, value)]


def test_boxes_in_other_units():
    boxes, scores = CALL.run()
    ((factor, offset),) = measured((boxes / 16 + 1, scores)).readings
    assert (factor.value, offset.value) == pytest.approx((1 / 16, 1))


def test_boxes_in_another_order():
    boxes, scores = CALL.run()
    assert measured((boxes[::-1], scores[::-1])).fault_in == "order"


def test_a_box_that_is_lost_has_no_parameter_to_blame():
    assert measured([np.delete(output, 5, axis=0) for output in CALL.run()]).fault_in is None


@pytest.mark.parametrize("source_type", ["F32", "QASYMM8"])
def test_many_cases_get_a_measurement(source_type):
    calls = islice(acl.edge_cases("generate_proposals", source_type=source_type, nms_threshold=0.7), 12)
    joint = acl.diagnose_all((call.replace(nms_threshold=0.3).run(), call) for call in calls)
    assert "nms_threshold" in str(joint)
