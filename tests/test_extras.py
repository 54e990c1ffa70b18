"""The extras in pyproject.toml ask only for what can be installed."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.parametrize(
    ("platform", "machine", "runtimes_with_wheels"),
    [
        ("linux", "x86_64", {"onnxruntime", "ai-edge-litert", "tflite-micro"}),
        ("linux", "aarch64", {"onnxruntime", "ai-edge-litert"}),
        ("darwin", "arm64", {"onnxruntime", "ai-edge-litert"}),
        ("darwin", "x86_64", {"onnxruntime"}),
        ("win32", "AMD64", {"onnxruntime"}),
    ],
)
def test_the_peers_extra_has_the_runtimes_that_exist_on_a_platform(platform, machine, runtimes_with_wheels):
    environment = {"sys_platform": platform, "platform_machine": machine}
    requirements = map(Requirement, PROJECT["optional-dependencies"]["peers"])
    asked_for = {each.name for each in requirements if each.marker is None or each.marker.evaluate(environment)}
    assert asked_for - {"acl-ref"} == runtimes_with_wheels
