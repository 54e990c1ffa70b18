"""Mutation testing: changes one tie rule, shift, bound or lane count at a time, and lists what no test notices.

python -m tests.mutate [FILE ...]
"""

import ast
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

FILES = [f"acl_ref/{name}.py" for name in ("neon", "scalar", "multiplier", "engine/tables")]
FILES += sorted(map(str, Path("acl_ref/targets").glob("*/[!_]*.py")))
TESTS = [  # quickest first
    "tests/test_values.py",
    "tests/test_defects.py",
    "property_tests/test_intrinsics.py",
    "tests/test_recordings.py",
    "tests/test_explain.py",
    "tests/test_arguments.py",
    "tests/test_scale.py::test_large_blocks_give_what_small_ones_do",
    "property_tests/test_large_inputs.py",
    "property_tests/test_arithmetic.py",
    "property_tests/test_invariance.py",
]
OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
NAMES = {
    "vcvtn": "vcvta",
    "vcvta": "vcvtn",
    "vcvt": "vcvtn",
    "rint": "floor",
    "round": "int",
    "floor": "ceil",
    "round_even": "round_away",
    "round_away": "round_even",
    "round_by_half": "round_away",
    "truncate": "round_even",
    "vqrdmulh": "vqdmulh",
    "vqdmulh": "vqrdmulh",
    "vrshr_away": "vrshr",
    "vrshr": "vrshr_away",
    "vshr": "vrshr",
    "saturate": "wrap",
    "vqmovn": "vmovn",
    "narrow": "vmovn",
    "vfma": "vmla",
    "vmla": "vfma",
    "min": "max",
    "max": "min",
}


def changes(node):
    """(field, new value) for each way to mutate one node."""
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield "value", node.value + 1
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in OPERATORS:
        yield "ops", [OPERATORS[type(node.ops[0])](), *node.ops[1:]]
    elif isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp) and type(node.op) in OPERATORS:
        yield "op", OPERATORS[type(node.op)]()
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in NAMES:
        yield "id", NAMES[node.id]
    elif isinstance(node, ast.Attribute) and node.attr in NAMES:
        yield "attr", NAMES[node.attr]


def mutants(path):
    """(description, compiled module). Every intrinsic is imported, so that any can stand in for another."""
    tree = ast.parse(Path(path).read_text())
    if "targets" in path:
        tree.body[1:1] = ast.parse("from acl_ref.neon import *").body
    for node in ast.walk(tree):
        for field, value in changes(node):
            before, original = ast.unparse(node), getattr(node, field)
            setattr(node, field, value)
            yield (
                f"{path}:{node.lineno}:{node.col_offset}: {before} -> {ast.unparse(node)}",
                compile(tree, path, "exec"),
            )
            setattr(node, field, original)


def run_tests_with(path, code):
    """In a forked process: run the tests with `code` in the place of the module at `path`."""
    import pytest

    get_code = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: code if self.path.endswith(path) else get_code(self, name)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    signal.alarm(120)
    try:
        __import__("acl_ref")
        os._exit(pytest.main(["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", *TESTS]))
    finally:
        os._exit(1)


def main(paths):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for module in ("numpy", "hypothesis.strategies", "matplotlib.figure", "pytest"):  # once, before forking
        __import__(module)
    if os.waitpid(os.fork() or run_tests_with("no such module", None), 0)[1]:
        sys.exit("The tests fail without a mutant, so they would seem to kill every one.")
    running, total, survivors = {}, 0, 0

    def reap():
        nonlocal survivors
        child, status = os.wait()
        description = running.pop(child)
        if status == 0:
            survivors += 1
            print(description, flush=True)

    for path in paths:
        for description, code in mutants(path):
            if len(running) >= os.cpu_count():
                reap()
            total += 1
            running[os.fork() or run_tests_with(path, code)] = description
    while running:
        reap()
    print(f"{survivors} of {total} mutants survive.")


if __name__ == "__main__":
    main(sys.argv[1:] or FILES)
