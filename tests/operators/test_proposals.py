"""generate_proposals, beyond what the recordings hold: its size filter and limits, its causes, and its two outputs."""

import math
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from tests.judges.compare import equals

TWO_APART = acl.Call(
    "generate_proposals",
    np.float32([[[0.9, 0.8]]]),
    np.zeros((1, 1, 8), np.float32),
    np.float32([[0, 0, 30, 30], [50, 50, 80, 80]]),
    (100, 100),
    spatial_scale=1,
)


def detector(height, width, seed=0, quantized=False, **options):
    """Faster R-CNN's nine anchors, at stride 16."""
    noise = np.random.default_rng(seed)
    sides = [(size * ratio, size / ratio) for size in (32, 64, 128) for ratio in (0.7, 1, 1.4)]
    anchors = np.float32([[8 - w // 2, 8 - h // 2, 8 + w // 2, 8 + h // 2] for w, h in sides])
    scores = noise.random((height, width, 9), np.float32) ** 4
    deltas = noise.normal(0, 0.5, (height, width, 36)).astype(np.float32)
    if quantized:
        scores, deltas = (
            acl.quantize(scores, Quant("QASYMM8", 1 / 256)),
            acl.quantize(deltas, Quant("QASYMM8", 0.02, 128)),
        )
        anchors = acl.quantize(anchors, Quant("QSYMM16", 0.125))
    size = (16 * height, 16 * width)
    return acl.Call("generate_proposals", scores, deltas, anchors, size, **{"spatial_scale": 1 / 16} | options)


def by_definition(call, plus=1, pre_nms_first=False):
    """One box at a time, in float64. Equal scores keep their order."""
    scores, deltas, anchors = (np.asarray(call[name], float) for name in ("scores", "deltas", "anchors"))
    candidates = []
    for (y, x, a), score in np.ndenumerate(scores):
        edges = []
        for axis, cell in enumerate((x, y)):
            size = anchors[a, axis + 2] - anchors[a, axis] + 1
            centre = anchors[a, axis] + cell / call["spatial_scale"] + size * (0.5 + deltas[y, x, 4 * a + axis])
            half = size * min(math.exp(deltas[y, x, 4 * a + 2 + axis]), 62.5) / 2
            edges.append(np.clip([centre - half, centre + half], 0, call["image_size"][1 - axis] - 1))
        candidates.append((score, np.transpose(edges).ravel()))
    candidates.sort(key=lambda candidate: -candidate[0])

    def area(low, high):
        return np.prod(np.maximum(high - low + plus, 0))

    def overlap(a, b):
        shared = area(np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:]))
        return shared / (area(a[:2], a[2:]) + area(b[:2], b[2:]) - shared)

    kept = []
    for score, box in candidates[: call["pre_nms"] if pre_nms_first else None]:
        is_large = min(box[2:] - box[:2] + plus) >= call["min_size"]
        if score > 0 and is_large and all(overlap(box, other) <= call["nms_threshold"] for _, other in kept):
            kept.append((score, box))
    kept = kept[: min(call["pre_nms"], call["post_nms"])]
    return np.float32([box for _, box in kept]), np.float32([score for score, _ in kept])


@pytest.mark.parametrize("options", [{}, {"min_size": 40, "nms_threshold": 0.4}, {"post_nms": 7}, {"pre_nms": 9}])
def test_against_the_definition(options):
    call = detector(5, 7, **options)
    (boxes, scores), (right_boxes, right_scores) = call.run(), by_definition(call)
    assert np.array_equal(scores, right_scores) and 1 < len(scores) < 300
    assert np.allclose(boxes, right_boxes, atol=1e-4)


def test_quantized_boxes_are_in_eighths_of_a_pixel():
    scores, deltas = QTensor([[[9, 200]]], Quant("QASYMM8", 0.01, 3)), QTensor([[[5] * 8]], Quant("QASYMM8", 1, 5))
    anchors = QTensor([[0, 4, 240, 240], [400, 400, 640, 900]], Quant("QSYMM16", 0.125))
    result = acl.generate_proposals(scores, deltas, anchors, (100, 200), spatial_scale=1)
    assert result.boxes == QTensor([[400, 400, 648, 792], [0, 4, 248, 248]], Quant("QASYMM16", 0.125))
    assert result.scores == QTensor([200, 9], scores.quant)


@pytest.mark.parametrize(("min_size", "count"), [(32, 2), (32.5, 0)])
def test_the_size_filter_tests_each_box(min_size, count):
    boxes, scores = TWO_APART.replace(min_size=min_size).run()
    assert (boxes.shape, scores.shape) == ((count, 4), (count,))


def test_an_empty_feature_map():
    assert [output.shape for output in detector(0, 3).replace(image_size=(9, 9)).outputs()] == [(0, 4), (0,)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": np.ones((1, 1, 1, 2))}, r"scores.shape is \(1, 1, 1, 2\), but must be \(H, W, A\)"),
        ({"layout": "NCHW"}, r"deltas.shape is \(1, 1, 8\), but must be \(4, 1, 2\)"),
        ({"anchors": np.ones((3, 4))}, "anchors.shape"),
        ({"anchors": QTensor(np.ones((2, 4), int), Quant("QSYMM16", 0.125))}, "must be F32"),
        ({"deltas": np.full((1, 1, 8), np.nan)}, "an element of deltas is nan"),
        ({"image_size": 100}, r"\(height, width\)"),
        ({"post_nms": 0}, "post_nms is 0"),
        ({"nms_threshold": 70}, "nms_threshold is 70"),
        ({"spatial_scale": 0}, "spatial_scale is 0"),
        ({"target": "litert"}, "must be one of neon, opencl"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(acl.AclRefError, match=message):
        TWO_APART.replace(**change).run()


def test_a_trace_follows_the_chosen_box():
    trace = acl.explain(TWO_APART, at=(1, 2))
    assert (trace.result, trace.exact) == (81, 81) and "x2 of anchor 1 in cell (0, 0)" in str(trace)
    with pytest.raises(IndexError, match=r"shape is \(1, 4\)"):
        acl.explain(TWO_APART, scores=[[[1.0, 0.0]]], at=(1, 0))


@pytest.mark.parametrize("target", ["neon", "opencl"])
@pytest.mark.parametrize("quantized", [False, True])
def test_a_real_size_on_the_library(judge_of, target, quantized):
    call = detector(38, 50, quantized=quantized, target=target, min_size=0, nms_threshold=0.3, post_nms=6000)
    assert len(call.output()) > 1000 and equals(call, judge_of(target).run(call))


def test_the_library_s_size_filter_and_the_way_around_it(judge_of):
    assert judge_of("neon").run(TWO_APART)[0].tolist() == [[0, 0, 31, 31]]
    call = detector(5, 7, min_size=40)
    boxes, scores = call.replace(min_size=0, nms_threshold=1, post_nms=6000).run()
    small = scores[(boxes[:, 2:] - boxes[:, :2] + 1 < 40).any(axis=1)]
    advised = call.replace(scores=np.where(np.isin(call["scores"], small), np.float32(0), call["scores"]), min_size=0)
    assert small.size and equals(call, judge_of("neon").run(advised))


def test_the_library_counts_more_boxes_than_it_has_room_for(judge_of):
    from tests.real_acl.adapters.proposals import _ask

    judge = judge_of("neon")
    options = {"spatial_scale": 1, "min_size": 0, "post_nms": 1}
    boxes, _, count = _ask(judge.runner, *TWO_APART.args, options)
    judge.close()  # it has written out of bounds
    assert (len(boxes), count) == (1, 2)


@pytest.mark.parametrize("suffix", ["npy", "bin", "hex", "txt"])
def test_run_writes_a_file_for_each_output(cli, suffix):
    acl.write_case(TWO_APART, "case")
    assert cli("run", "case") == (0, "// boxes\n0.0 0.0 31.0 31.0\n50.0 50.0 81.0 81.0\n// scores\n0.9 0.8\n")
    Path(f"y_scores.{suffix}").write_text("mine", encoding="utf-8")
    assert cli("run", "case", "--out", f"y.{suffix}")[0] == 2 and not Path(f"y_boxes.{suffix}").exists()
    assert cli("run", "case", "--out", f"y.{suffix}", "--force")[0] == 0
    assert sorted(path.name for path in Path().glob("y*")) == [f"y_boxes.{suffix}", f"y_scores.{suffix}"]


@pytest.mark.parametrize("suffix", ["npy", "bin", "hex", "txt"])
def test_check_reads_both_outputs_at_any_length(cli, suffix):
    acl.write_case(TWO_APART, "cases/two")
    acl.write_case(TWO_APART.replace(min_size=99), "cases/none")
    for name in ("two", "none"):
        cli("run", f"cases/{name}", "--out", f"out/{name}.{suffix}")
    assert cli("check", "cases", "out")[0] == 0
    assert cli("check", "cases/two", f"out/two.{suffix}")[0] == 0
    assert cli("check", "cases/two", f"out/none.{suffix}")[0] == 1
    assert cli("check", "cases/none", f"out/two_boxes.{suffix}")[0] == 1


def test_wrong_scores_are_a_mismatch_though_the_boxes_match():
    boxes, scores = TWO_APART.run()
    assert acl.diagnose((boxes, scores), TWO_APART).matches
    assert not acl.diagnose((boxes, scores[::-1]), TWO_APART).matches


def test_the_library_s_defects_are_recognised():
    boxes, scores = np.float32([[0, 0, 31, 31], [50, 50, 81, 81]]), np.float32([0.9, 0.8])
    assert acl.diagnose((boxes[:1], scores[:1]), TWO_APART).causes == ["acl-defect-41-proposal-min-size"]
    assert acl.diagnose((boxes, scores), TWO_APART, min_size=0, post_nms=1).causes == ["acl-defect-42-proposal-overrun"]


@pytest.mark.parametrize(
    ("cause", "options", "mistake"),
    [
        ("score-tie-order", {"scores": np.ones((5, 7, 9), np.float32)}, {}),
        ("box-size-convention", {"min_size": 34}, {"plus": 0}),
        ("pre-nms-first", {"pre_nms": 20}, {"pre_nms_first": True}),
    ],
)
def test_mistakes_are_named(cause, options, mistake):
    """With zero deltas every edge is whole, so the definition gives the very same floats."""
    call = detector(5, 7, min_size=0).replace(deltas=np.zeros((5, 7, 36), np.float32), **options)
    assert acl.diagnose(by_definition(call, **mistake), call).causes == [cause]
