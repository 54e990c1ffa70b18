"""Whole processes: importing the package, and the command line."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

import calls
import workloads
from operator_suites import chosen
from report import heading, row
from timing import medians

import acl_ref as acl


def _process(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)


def _command(*arguments):
    return _process("-m", "acl_ref", *arguments)


def startup(only):
    """Importing, and whole commands on a 4-million-element case, in ms."""
    heading("What", "ms")
    compileall.compile_dir(Path(acl.__file__).parent, quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case")
        acl.write_case(calls.stage(workloads.FOUR_MILLION), case)
        processes = {f"import {module}": _process("-c", f"import {module}") for module in ("numpy", "acl_ref")}
        for suffix in ("npy", "hex", "txt"):
            processes[f"run, to .{suffix}"] = _command("run", case, "--out", f"{folder}/y.{suffix}", "--force")
            processes[f"check, from .{suffix}"] = _command("check", case, f"{folder}/y.{suffix}")
        processes["explain"] = _command("explain", case)
        processes["vectors conv2d, 20 cases"] = _command("vectors", "conv2d", "--out", f"{folder}/v", "--force")
        for name, seconds in medians(processes, rounds=3).items():
            row(name, f"{1e3 * seconds:.0f}")


def commands(only):
    """`acl-ref run` to .npy, in ms: on 1,000 elements, and on odd large sizes."""
    heading("Operator", "Small", "Large", "Of which the operator, once warm")
    for (name, small), (_, large) in zip(chosen(workloads.THOUSAND, only), chosen(workloads.ODD, only), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            processes = {}
            for size, call in (("small", small), ("large", large)):
                acl.write_case(call, Path(folder, size))
                processes[size] = _command("run", f"{folder}/{size}", "--out", f"{folder}/y.npy", "--force")
            row(name, *(1e3 * seconds for seconds in medians(processes | {"call": large.run}, 3).values()))
