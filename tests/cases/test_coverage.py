"""Which edges a call is said to reach."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.cases.coverage import coverage_of, edges_of

QUANT = acl.Quant("uint8", 0.5)


@pytest.mark.parametrize(
    ("values", "reached"),
    [
        ([1.0] * 16, []),
        ([1.25] * 32, ["ties"]),
        ([128.0] * 16, ["saturation"]),
        ([200.25] * 16, ["saturation"]),
        ([127.5] * 17, ["leftover widths"]),
    ],
)
def test_the_edges_of_one_call(values, reached):
    assert [edge for edge, found in edges_of(acl.Call("quantize", values, QUANT)).items() if found] == reached


def test_the_report_names_what_was_missed_but_not_what_cannot_occur():
    image = np.zeros((1, 4, 4, 16), np.float32)
    coverage = coverage_of(acl.Call("pool2d", image, "max", 3, padding=padding) for padding in (0, 1, "same"))
    assert str(coverage) == "Edges reached: padding in 2. Not reached: leftover widths."
    assert coverage.as_dict() == {
        "calls": 3,
        "reached": {"leftover widths": 0, "padding": 2},
        "missed": ["leftover widths"],
    }
