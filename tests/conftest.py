import copy
import gc
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from acl_ref.cli.main import main

CHECKOUT = Path(__file__).parents[1]


def pytest_configure():
    # The workers of `-n` inherit this. They fill every core, so BLAS's threads would mostly wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    gc.freeze()  # or every full garbage collection would walk through thousands of collected tests


def pytest_terminal_summary(terminalreporter):
    """Say why tests were skipped, in one line for each reason. `-rs` lists every place."""
    reasons = Counter()
    for report in terminalreporter.stats.get("skipped", []):
        _, _, message = report.longrepr
        reasons[message.rpartition(": ")[2]] += 1  # without "Skipped: ", or the import that found a module missing
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that asks a real runtime is a live one, so it runs only with `-m live`."""
    for item in items:
        if "judge_of" in item.fixturenames:
            item.add_marker(pytest.mark.live)


@pytest.fixture(scope="session", autouse=True)
def environment_of_child_processes(tmp_path_factory):
    """A command that a test starts gets this interpreter and this checkout's code, whatever else is installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(CHECKOUT), prepend=os.pathsep)
        patch.setenv("PYTHONIOENCODING", "utf-8")
        if sys.dont_write_bytecode:  # each command would compile the package anew, so they share a temporary cache
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield


@pytest.fixture(autouse=True)
def own_random_generator(request, monkeypatch):
    """Each test gets a copy of its module's `RNG`, so that its numbers do not depend on which tests ran before it."""
    if hasattr(request.module, "RNG"):
        monkeypatch.setattr(request.module, "RNG", copy.deepcopy(request.module.RNG))


@pytest.fixture
def data_folder():
    """Real models and accumulators, which are not part of the project."""
    if "ACL_REF_TEST_DATA" not in os.environ:
        pytest.skip("set ACL_REF_TEST_DATA to the folder of real models")
    return Path(os.environ["ACL_REF_TEST_DATA"])


@pytest.fixture(scope="session")
def judge_of():
    """`judge_of(target, processor=None).run(call)` is the real runtime's output."""
    from tests.judges.judge import judge_of

    return judge_of


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run
