"""The examples that the docs do not print in full. test_docs.py runs the others."""

import subprocess
from pathlib import Path
from shutil import copytree, which

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def signed_off(folder, right="", wrong=""):
    """The sign-off example's status and output, with one piece of its C library replaced."""
    example = copytree(EXAMPLES / "sign_off", folder / "sign_off")
    source = (example / "nn.c").read_text(encoding="utf-8")
    assert right in source
    (example / "nn.c").write_text(source.replace(right, wrong, 1), encoding="utf-8")
    done = subprocess.run(example / "run.sh", capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr


@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
def test_the_c_library_is_signed_off(tmp_path):
    status, printed = signed_off(tmp_path)
    assert (status, printed.count("200 of 200 calls match, 0 skipped")) == (0, 8), printed


@pytest.mark.live  # each builds the library and runs most of the sign-off
@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("right", "wrong", "finding"),
    [
        ("(llabs(x) + ((INT64_C(1) << bits) >> 1))", "llabs(x)", "truncation"),
        ("size.w * win.dilation.w", "size.w * win.dilation.h", "vertical dilation differs"),
        ("sum > 0 ? sum + count / 2 : sum - count / 2", "sum + count / 2", "the right output is below 0"),
        ("left_shift), b_scale", "left_shift), a_scale", "that is a's scale"),
        ("* (b[i] + b_offset)", "* (b[i] - b_offset)", "offset-sign"),
        ("int32_t largest = INT8_MIN;", "int32_t largest = 0;", "lower bound 0, not -128"),
    ],
)
def test_a_bug_in_the_c_library_is_caught_and_described(tmp_path, right, wrong, finding):
    status, printed = signed_off(tmp_path, right, wrong)
    assert status == 1
    assert finding in printed
