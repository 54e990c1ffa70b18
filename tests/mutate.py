"""Mutation testing: changes one operator, constant or instruction at a time, and lists what no test notices.

python -m tests.mutate [FILE ...] [--tests TEST ...] [--seconds S] [--again LIST]

The tests are collected once, and run once to learn which lines each one reaches. Each mutant then runs in a fork of
that process, on only the tests that reach its line, until one fails or its time is up.
"""

import argparse
import ast
import gc
import json
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol

FILES = [f"acl_ref/{name}.py" for name in ("simd", "scalar", "multiplier")]
FILES += sorted(map(str, [*Path("acl_ref/engine").glob("[!_]*.py"), *Path("acl_ref/targets").glob("*/[!_]*.py")]))
TESTS = [
    "tests/engine",
    "tests/operators",
    "tests/targets/test_recordings.py::test_outputs_equal_the_runtime_s",
    "tests/teaching/test_explain.py",
    "property_tests/test_intrinsics.py",
    "property_tests/test_large_inputs.py",
    "property_tests/test_lines.py",
    "property_tests/test_shortcuts.py",
]
MOST_MEMORY = 6 << 30  # bytes. A mutant that needs more, or that hangs, counts as noticed.
HANGS_AFTER = 4  # seconds of CPU beyond a mutant's time

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.FloorDiv,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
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
    "fma": "multiply_add",
    "min": "max",
    "max": "min",
    "minimum": "maximum",
    "maximum": "minimum",
    "all": "any",
    "any": "all",
}


class Mutant(NamedTuple):
    description: str
    path: str
    lines: set[int]  # a test that reaches any of them may notice the change
    code: CodeType  # of the whole module, or of the one assignment if a constant is changed
    constants: list[str]  # the names that this assignment sets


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


def statements(tree):
    """(statement, the constants that it sets) for each statement of a function, and each assignment of the module."""
    for top in tree.body:
        if isinstance(top, ast.Assign):
            yield top, [name.id for name in ast.walk(top.targets[0]) if isinstance(name, ast.Name)]
        for function in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(function, ast.FunctionDef):
                yield from ((statement, []) for statement in function.body)


def mutants(path):
    tree = ast.parse(Path(path).read_text("utf-8"))
    for statement, constants in statements(tree):
        uses = {node.lineno for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in constants}
        for node in ast.walk(statement):
            for field, value in changes(node):
                before, original = ast.unparse(node), getattr(node, field)
                setattr(node, field, value)
                description = f"{path}:{node.lineno}:{node.col_offset}: {before} -> {ast.unparse(node)}"
                code = compile(ast.Module([statement], []) if constants else tree, path, "exec")
                setattr(node, field, original)
                yield Mutant(description, path, uses or {node.lineno}, code, constants)


def module_at(path):
    return import_module(".".join(Path(path).with_suffix("").parts))


def code_objects(code):
    """A module's or function's code, and that of every function inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def install(mutant, functions):
    """Make the running process use a mutant. `functions` are all those that were defined in its file."""
    module = module_at(mutant.path)
    for name, instruction in vars(import_module("acl_ref.neon")).items():  # so that any can stand in for another
        vars(module).setdefault(name, instruction)
    old_values = {name: vars(module)[name] for name in mutant.constants}
    if mutant.constants:
        exec(mutant.code, vars(module))
        for importer in (vars(each) for name, each in sys.modules.items() if name.startswith("acl_ref")):
            importer |= {name: vars(module)[name] for name, old in old_values.items() if importer.get(name) is old}
        return
    original = compile(Path(mutant.path).read_text("utf-8"), mutant.path, "exec")
    replacements = dict(zip(code_objects(original), code_objects(mutant.code), strict=True))
    for function in functions:
        function.__code__ = replacements.get(function.__code__, function.__code__)


def in_a_fork(work):
    """Call `work` in a child process, and return its result as JSON has it. That is None if the child dies."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        if (child := os.fork()) == 0:
            try:
                json.dump(work(), file)
                file.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        file.seek(0)
        return json.loads(file.read() or "null")


def passes(test):
    return not any(report.failed for report in runtestprotocol(test, log=False))


def reach_of(tests, paths):
    """For each test: its seconds, and the lines that it reaches in each file. None for a test that fails."""
    path_of = {str(Path(path).resolve()): path for path in paths}
    found = []
    for test in tests:
        reached = defaultdict(set)

        def note_line(frame, _event, _argument, reached=reached):
            if path := path_of.get(frame.f_code.co_filename):
                reached[path].add(frame.f_lineno)
                return note_line
            return None

        start = time.process_time()
        sys.settrace(note_line), threading.settrace(note_line)
        passed = passes(test)
        sys.settrace(None)
        lines = {path: list(numbers) for path, numbers in reached.items()}
        found.append([time.process_time() - start, lines] if passed else None)
    return found


class MutationRun:
    """A pytest plugin that runs the collected tests on each mutant."""

    def __init__(self, paths, seconds, only):
        self.paths, self.seconds, self.only = paths, seconds, only
        self.kills = Counter()  # by file and test

    def pytest_runtestloop(self, session):
        self.tests = session.items
        modules = {path: module_at(path) for path in self.paths}
        self.reach = in_a_fork(lambda: reach_of(self.tests, self.paths))
        for test, reach in zip(self.tests, self.reach, strict=True):
            if reach is None:
                print(f"Left out {test.nodeid}, which fails without a mutant.", flush=True)
        every_function = [each for each in gc.get_objects() if type(each) is FunctionType]
        gc.freeze()  # or else each fork would copy the whole heap when it collects garbage
        outcomes = Counter()
        for path, module in modules.items():
            functions = [each for each in every_function if each.__code__.co_filename == module.__file__]
            for mutant in mutants(path):
                if self.only is None or mutant.description in self.only:
                    outcomes[outcome := self.outcome(mutant, functions)] += 1
                    if outcome != "killed":
                        print(f"{outcome}\t{mutant.description}", flush=True)
        print(f"Of {outcomes.total()} mutants: {dict(outcomes)}")
        return True

    def likeliest_killers(self, mutant):
        """The tests that reach a mutant: earlier killers first, and then the quickest of each test function in turn."""
        reaching = [
            n for n, reach in enumerate(self.reach) if reach and mutant.lines & {*reach[1].get(mutant.path, ())}
        ]
        seconds_so_far, order = Counter(), {}
        for number in sorted(reaching, key=lambda n: hash((n, *mutant.lines))):
            seconds_so_far[name := self.tests[number].originalname] += self.reach[number][0]
            order[number] = (-self.kills[mutant.path, number] / self.reach[number][0], seconds_so_far[name])
        return sorted(reaching, key=order.get)

    def outcome(self, mutant, functions):
        """One of "killed", "survived", "unreached" by any test, and "out of time" with tests still to run."""
        numbers = self.likeliest_killers(mutant)
        if not numbers:
            return "unreached"

        def run_tests():
            resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
            signal.setitimer(signal.ITIMER_PROF, self.seconds + HANGS_AFTER)
            signal.alarm(int(20 * (self.seconds + HANGS_AFTER)))  # for a deadlock, which takes no CPU
            install(mutant, functions)
            for number in numbers:
                if time.process_time() > self.seconds:
                    return "out of time", None
                if not passes(self.tests[number]):
                    return "killed", number
            return "survived", None

        outcome, killer = in_a_fork(run_tests) or ("killed", None)
        self.kills[mutant.path, killer] += 1
        return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", default=FILES, help="to mutate")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="to run, as pytest names them")
    parser.add_argument("--seconds", type=float, default=1, help="of CPU for each mutant")
    parser.add_argument("--again", type=Path, help="the output of an earlier run, to try only the mutants listed there")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    only = options.again and {line.partition("\t")[2] for line in options.again.read_text("utf-8").splitlines()}
    quiet = ["-qq", "--tb=no", "--assert=plain", "--capture=no", "-p", "no:cacheprovider"]
    pytest.main([*quiet, *options.tests], plugins=[MutationRun(options.files, options.seconds, only)])


if __name__ == "__main__":
    main()
