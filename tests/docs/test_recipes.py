"""Follows the recipes of docs/extending.md in a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import acl_ref as acl

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python with the extended package, and returns what it printed."""
    root = tmp_path_factory.mktemp("recipes")
    shutil.copytree(Path(acl.__file__).parent, root / "acl_ref")
    for path, code in re.findall(r"In `(\S+\.py)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL):
        (root / path).write_text(code, encoding="utf-8")
    for line, anchor, path in re.findall(r"[Aa]dd `(.*?)` after `(.*?)` in `(\S+)`", PAGE):
        source = (root / path).read_text(encoding="utf-8")
        assert anchor in source
        (root / path).write_text(source.replace(anchor, f"{anchor}\n{line}", 1), encoding="utf-8")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(root)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=root, env=environment, capture_output=True, encoding="utf-8"
        )
        return done.stdout + done.stderr

    return run


def test_adding_an_operator(python):
    program = """
import acl_ref as acl
x = acl.QTensor([3, 10, 200], acl.Quant("QASYMM8", 0.5, 10))
print(acl.negate(x).data.tolist(), acl.explain(acl.negate, x, at=2).exact)
print(acl.diagnose([17, 10, 76], acl.negate, x).causes)
"""
    assert python("-c", program) == "[17, 10, 0] -180\n['wrap-instead-of-saturate']\n"
    assert python("-m", "acl_ref", "vectors", "negate", "--out", "cases", "--count", "3") == "Wrote 3 cases to cases.\n"


def test_adding_a_target(python):
    program = """
import acl_ref as acl
x = acl.QTensor([7], acl.Quant("QASYMM8_SIGNED", 1))
weights = acl.QTensor([[1], [-1]], acl.Quant("QSYMM8", 0.25))
print(acl.fully_connected(x, weights, target="npu").data.tolist())
print(acl.diagnose([1, -2], acl.fully_connected, x, weights).targets)
acl.softmax(x, target="npu")
"""
    printed = python("-c", program)
    assert printed.startswith("[1, -2]\n['npu']\n")
    assert "target is 'npu', but must be one of neon, opencl" in printed
