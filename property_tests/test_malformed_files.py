"""Every reader answers damaged input with a result or a clear error, never a traceback."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from replay_model import small_input, small_model

import acl_ref as acl
from acl_ref.cases.pins import pin_names
from acl_ref.cli.main import main
from acl_ref.files.dumps import write_dump
from acl_ref.operators import OPERATORS, operator_named
from tests.files.test_files import cases_of

many = settings(max_examples=settings().max_examples * 4)
for_each_operator = settings(max_examples=settings().max_examples // 2)  # operators share most of the code that reads
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    3,
    2**31,
    -(2**70),
    0.5,
    1e39,
    float("nan"),
    "",
    "same",
    "S8",
    "x.npy",
    "\0",
    [],
    [[]],
    [1, 2],
    [1, "a"],
    [0.5],
    [[1], [1, 2]],
    {},
    {"data_type": "F32"},
]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("malformed")


def status_of(*words):
    """An unexpected exception fails the test, since `main` prints its traceback first."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding="utf-8")), redirect_stderr(io.StringIO()) as errors:
        status = main([str(word) for word in words])
    assert status in (0, 1) or (status == 2 and errors.getvalue().startswith("acl-ref: error: "))
    return status, errors.getvalue()


@st.composite
def damaged(draw, content):
    data = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.randoms(use_true_random=True)).randrange(len(data))
        patch = draw(
            st.binary(min_size=1, max_size=4)
            | st.sampled_from([b"\xff\xff\xff\x7f", b"-", b"@", b"/*", b"9" * 30, b"\0"])
        )
        data[at : at + len(patch)] = patch
    return bytes(data[: draw(st.none() | st.none() | st.integers(0, len(data)))])


@pytest.mark.parametrize(
    ("dump_format", "suffix"), [("npy", "npy"), ("raw", "bin"), ("hex", "hex"), ("decimal", "txt")]
)
@pytest.mark.parametrize("operator", ["quantize", "dequantize"])
@given(data=st.data())
def test_dumps(folder, operator, dump_format, suffix, data):
    call, dump = next(acl.edge_cases(operator, shape=(2, 3))), io.BytesIO()
    acl.write_case(call, folder / "case", force=True)
    write_dump(dump, call.output(), dump_format)
    (path := folder / f"y.{suffix}").write_bytes(data.draw(damaged(dump.getvalue())))
    status, message = status_of("check", folder / "case", path)
    assert status != 2 or path.name in message


@cache
def described_cases(folder, operator):
    for number, call in enumerate(cases_of(operator, 3)):
        acl.write_case(call, folder / f"{operator}{number}")
    return sorted(folder.glob(f"{operator}[0-9]/case.json"))


@pytest.mark.parametrize("operator", OPERATORS)
@for_each_operator
@given(data=st.data(), value=st.sampled_from(ODD_VALUES))
def test_cases_with_an_odd_value_anywhere(folder, operator, data, value):
    original = data.draw(st.sampled_from(described_cases(folder, operator)))
    case = json.loads(original.read_text("utf-8"))
    places = [(case, key) for key in case]
    places += [(case["arguments"], key) for key in operator_named(operator).signature.parameters]
    places += [(tensor, key) for tensor in case["arguments"].values() if isinstance(tensor, dict) for key in tensor]
    parent, key = data.draw(st.sampled_from(places))
    parent[key] = value
    (path := original.with_name("odd.json")).write_text(json.dumps(case), "utf-8")
    status, message = status_of("check", path, original.with_name("expected.npy"), "--json")
    assert status != 2 or "odd.json" in message or "/expected" in message
    status_of("explain", path)


@many
@given(data=st.data())
def test_cases_with_damaged_text(folder, data):
    original = described_cases(folder, "conv2d")[0]
    (path := original.with_name("damaged.json")).write_bytes(data.draw(damaged(original.read_bytes())))
    status, message = status_of("run", path)
    assert status == 0 or "damaged.json" in message


@pytest.mark.parametrize("operator", OPERATORS)
@for_each_operator
@given(data=st.data(), value=st.sampled_from(ODD_VALUES))
def test_odd_pins(folder, operator, data, value):
    pin = f"{data.draw(st.sampled_from(pin_names(operator)))}={json.dumps(value)}"
    # An impossible pin fails in the same way on every try, so a few tries show as much as the usual hundreds.
    with mock.patch("acl_ref.cases.edge_cases._TRIES_FOR_A_VALID_CALL", 5):
        status, _ = status_of("vectors", operator, "--out", folder / "vectors", "--count", 2, "--force", "--set", pin)
    assert status in (0, 2)


@many
@given(content=damaged(small_model()))
def test_models(folder, content):
    (folder / "m.tflite").write_bytes(content)
    np.save(folder / "x.npy", small_input())
    status, message = status_of("model", folder / "m.tflite", folder / "x.npy")
    assert status == 0 or "m.tflite" in message or "x.npy" in message or "input files" in message
