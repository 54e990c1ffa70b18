"""The examples that the docs do not print in full. test_docs.py runs the others."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import copytree, which

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def signed_off(folder, right="", wrong=""):
    """The sign-off example's status and output, with one piece of its C library replaced."""
    example = copytree(EXAMPLES / "sign_off", folder / "sign_off")
    source = (example / "nn.c").read_text(encoding="utf-8")
    assert right in source
    (example / "nn.c").write_text(source.replace(right, wrong, 1), encoding="utf-8")
    done = subprocess.run(example / "run.sh", capture_output=True, text=True, env=ENVIRONMENT)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
def test_the_c_library_is_signed_off(tmp_path):
    status, printed = signed_off(tmp_path)
    assert (status, printed.count("200 of 200 calls match, 0 skipped")) == (0, 7), printed
