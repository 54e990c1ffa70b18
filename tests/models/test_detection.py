"""TFLite_Detection_PostProcess against the real runtimes."""

import numpy as np
import pytest

import acl_ref as acl

from .model_helpers import arrays, assert_same, load, real_outputs, require
from .stateful_models import detection

SEEDS = [3, pytest.param(30, marks=pytest.mark.live)]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize(
    ("runtime", "kind", "classes_per_detection"),
    [("litert", "f4", 1), ("litert", "QASYMM8", 1), ("litert", "QASYMM8", 3), ("tflite-micro", "f4", 1)],
)
def test_detections_equal_the_runtime_s(runtime, kind, classes_per_detection, is_regular, seeds):
    for seed in range(seeds):
        content, inputs = detection(seed, kind, is_regular, classes_per_detection)
        model = load(content)
        ours, theirs = arrays(model.run(*inputs, target=runtime)[0]), real_outputs(content, inputs, runtime)
        masks = [mask[0] for mask in model.layers[0].work.written(*[array[np.newaxis] for array in ours])]
        assert masks[1].sum() >= theirs[3][0]
        assert_same(ours, [np.where(mask, array, 0) for mask, array in zip(masks, theirs, strict=True)], f"seed {seed}")


def test_a_comparison_ignores_the_places_that_the_runtime_never_writes():
    require("litert")
    content, inputs = detection(18, "f4", is_regular=False)
    model = load(content)
    boxes, classes, scores, count = acl.runtime_dumps(model, *inputs, runtime="litert")[0]
    assert count[0] < scores.size
    scores[0, -1] = np.nan
    assert acl.compare_layers(model, {0: (boxes, classes, scores, count)}, *inputs, target="litert").passes
    scores[0, 0] += 0.5
    assert not acl.compare_layers(model, {0: (boxes, classes, scores, count)}, *inputs, target="litert").passes
