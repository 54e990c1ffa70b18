import os
from pathlib import Path

import pytest

from acl_ref.cli.main import main


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that asks a real runtime is a live one, so it runs only with `-m live`."""
    for item in items:
        if "judge_of" in item.fixturenames:
            item.add_marker(pytest.mark.live)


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
