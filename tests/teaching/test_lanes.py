"""Composite steps, the picture of the lanes, the plots' defaults, and traces of a user's own kernel."""

import runpy
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant, dispatch, neon, scalar
from acl_ref.teaching import plots

Q = Quant("QASYMM8", 1, 10)
BYTES = np.arange(19, dtype=np.uint8) * 14


def stage(acc, **options):
    return acl.explain(acl.output_stage, acc, "QASYMM8", stage="quantize_down_fixedpoint", **options)


def names(steps):
    return [step.name for step in steps]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_composites_are_marked_and_expand_to_real_instructions():
    trace = stage([-12] * 16, multiplier=2**30, shift=2, offset=9, max_bound=200)
    assert [step.name for step in trace.steps if step.is_composite] == ["vrshr_away", "vqmovun", "vclamp"]
    assert "vqmovun is vqmovn + vqmovun; vclamp is vmax + vmin" in str(trace)
    assert [(step.name, step.result) for step in trace.expanded().steps] == [
        *[("vqrdmulh", -6), ("vand", -6), ("vshr", -1), ("vqadd", -7), ("vrshl", -2)],
        *[("vadd", 7), ("vqmovn", 7), ("vqmovun", 7), ("vmax", 7), ("vmin", 7)],
    ]
    assert "*" not in str(trace.expanded()) + trace.expanded().svg()


@pytest.mark.parametrize("target", ["neon", "neon-53"])
def test_the_instructions_inside_each_composite_give_its_result(target):
    operators = [operator for operator in acl.OPERATORS if dispatch.entries(target, operator)]
    calls = [call for operator in operators for call in islice(acl.edge_cases(operator, target=target), 6)]
    composites = [step for call in calls if call.output().size for step in acl.explain(call).steps if step.parts]
    assert len(composites) > 40
    for step in composites:
        np.testing.assert_array_equal(np.array(step.parts[-1].lanes).astype(step.result.dtype), step.lanes)


@pytest.mark.parametrize("target", ["neon", "neon-53"])
def test_a_layer_clamps_before_it_narrows(target):
    x = QTensor([[20]], Q)
    assert names(acl.explain(acl.fully_connected, x, x, activation="relu", target=target).steps)[-2:] == [
        "vclamp",
        "vqmovun",
    ]


def test_a_pool_multiplies_in_32_bits():
    step = acl.explain(acl.pool2d, QTensor(np.full((1, 2, 2, 1), 20), Q), "avg").steps[0]
    assert (step.name, [operand.dtype for operand in step.operands]) == ("vqdmulh", [np.int32, np.int32])


@pytest.mark.parametrize("at", [17, 33])
def test_the_picture_shows_the_lanes_and_both_loops(at):
    trace = stage(np.arange(35) * 40 - 701, multiplier=2**30, at=at)
    drawn = texts(trace.registers()._repr_svg_())
    assert {"vector loop, 16 at a time: elements 0 to 31", "leftover loop: elements 32 to 34"} <= set(drawn)
    assert {"vqrdmulh", "doubling_high_multiply", "-10~", "0!", "330~", "255!", "~ rounded"} <= set(drawn)
    assert "<title>rounded from -10.5, a tie</title>" in trace.svg() and trace.svg() in trace._repr_html_()
    assert repr(trace.registers()) == str(trace.registers())


def test_every_target_fits_the_page():
    x = QTensor([7], Quant("QASYMM8_SIGNED", 0.3))
    every = acl.explain(acl.add, x, x, target="all")
    assert max(map(len, str(every).splitlines())) <= 120
    assert all(target in str(every) and target in every.registers()._repr_svg_() for target in every.traces)


def test_plots_show_their_point_by_default_and_draw_themselves():
    stairs = plots.staircase(Q)
    stored = [np.unique(axes.lines[1].get_ydata()).tolist() for axes in stairs.axes[:3]]
    assert stored == [[*range(5)], [*range(6, 15)], [*range(251, 256)]]
    assert stairs._repr_png_().startswith(b"\x89PNG")
    twice, once, *_ = (axes.collections[1].get_offsets() for axes in plots.rounding_errors(1583594044, 9).axes)
    assert len(twice) > 5 and len(once) == 0  # the points that are not the nearest integer


def test_the_example_makes_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["pictures.py", str(tmp_path / "new")])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "pictures.py")
    assert sorted(path.suffix for path in (tmp_path / "new").iterdir()) == [".png", ".png", ".png", ".svg"]


def test_an_own_kernel_runs_both_loops():
    def leftover(a, b):
        return scalar.saturate(scalar.add(scalar.widen(a, np.int16), b), np.uint8)

    trace = acl.trace_kernel(neon.vqadd, leftover, BYTES, BYTES[::-1] // 2 + 30)
    expected = [min(int(a) + int(b) // 2 + 30, 255) for a, b in zip(BYTES, BYTES[::-1], strict=True)]
    np.testing.assert_array_equal(trace.result, np.uint8(expected), strict=True)
    assert (names(trace.vector.steps), names(trace.leftover.steps)) == (["vqadd"], ["widen", "add", "saturate"])
    assert trace.leftover.steps[-1].lane_changes == ("saturated",) * 3
    assert "leftover loop: elements 16 to 18" in texts(trace._repr_svg_())


def test_an_own_kernel_may_change_its_number_of_lanes():
    def dot(a):
        return neon.vaddv(neon.vdot(neon.vdup(0, np.uint32), a, a))

    trace = acl.trace_kernel(dot, lambda a: int(a) ** 2, BYTES)
    assert trace.result.sum() == sum(n * n for n in BYTES.tolist())
    assert [(len(step.lanes), set(step.lane_changes)) for step in trace.vector.steps] == [(4, {None}), (1, {None})]
    assert "vaddv uint32" in str(trace) and "vaddv" in texts(trace.svg())


@pytest.mark.parametrize(
    ("main_loop", "change"),
    [
        (lambda v: neon.vqrdmulh(neon.vmovl(v, np.int16), 2**14), None),
        (lambda v: neon.vbsl(neon.vcgt(v, 99), v, 3), None),
        (lambda v: neon.vshrn(neon.vaddl(v, 255), 1), "rounded"),
        (lambda v: neon.vpadd(v, v), "wrapped"),
        (lambda v: neon.vqshl(v, 1), "saturated"),
        (lambda v: neon.vmin(v, 9), "clamped"),
    ],
)
def test_what_an_instruction_did_is_named(main_loop, change):
    assert acl.trace_kernel(main_loop, None, BYTES[:16]).vector.steps[-1].lane_changes[-1] == change


def test_an_own_kernel_s_composites_expand():
    trace = acl.trace_kernel(lambda v: neon.vqadd_narrow(v, 1, np.uint8), None, np.arange(16, dtype=np.int32))
    assert names(trace.expanded().vector.steps) == ["vqadd", "vqmovn", "vqmovun"]


def test_a_user_s_names_stay_text_in_the_picture():
    trace = acl.trace_kernel(neon.vqadd, None, BYTES[:16], BYTES[:16])
    renamed = trace.vector._replace(title="<b>&", inputs={"<i>": BYTES[:16]})
    assert {"<b>&", "<i>"} <= set(texts(type(trace)(trace.result, renamed, None, trace.row).svg()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((neon.vqadd, None, BYTES, BYTES), "19 elements leave 3 over"),
        ((neon.vqadd, lambda a, b: int(a) + int(b), BYTES, BYTES), "is 448, but must be from 0 to 255"),
        ((neon.vqadd, min, BYTES, BYTES[1:]), r"inputs\[1\].shape is \(18,\)"),
        ((neon.vqadd, min, [1, 2], BYTES), "must be a NumPy array"),
        ((neon.vqadd, min, BYTES), "must take a vector from each of the 1 inputs"),
        ((lambda v: None, int, BYTES), "the main loop's result is None"),
    ],
)
def test_a_bad_kernel_is_refused(arguments, message):
    with pytest.raises(acl.AclRefError, match=message):
        acl.trace_kernel(*arguments)
