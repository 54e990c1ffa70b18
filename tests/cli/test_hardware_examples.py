"""The examples that drive a C kernel and a simulator with test vectors."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import which

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_icarus = pytest.mark.skipif(not which("iverilog"), reason="needs Icarus Verilog")


def run(*command):
    environment = dict(os.environ)
    environment.pop("PYTEST_CURRENT_TEST")  # cocotb's runner behaves differently if it finds this
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", env=environment)
    return done.returncode, done.stdout


@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
def test_the_c_kernel_s_bug_is_named_and_its_fix_passes():
    status, printed = run(EXAMPLES / "c_kernel" / "run.sh")
    assert status == 1 and "Cause:\n  single-rounding\n" in printed and "no known cause" not in printed
    status, printed = run(EXAMPLES / "c_kernel" / "run.sh", "-DFIXED")
    assert status == 0 and printed.endswith("All 12 cases match.\n")


@needs_icarus
def test_hex_vectors_load_in_a_simulator():
    status, printed = run(EXAMPLES / "verilog" / "run.sh")
    assert status == 0 and printed.endswith("All 5 cases match.\n")


@needs_icarus
@pytest.mark.live
def test_cocotb_signs_off_the_right_design_and_names_the_bug_of_the_wrong_one():
    pytest.importorskip("cocotb")
    bench = EXAMPLES / "cocotb" / "requantize_bench.py"
    status, printed = run(sys.executable, bench)
    assert status == 0 and "All 40 cases match." in printed
    status, printed = run(sys.executable, bench, "TIES_UP")
    assert status == 1 and "\n  ties-up\n" in printed
