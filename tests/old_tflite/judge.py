"""The judge that asks an older runtime, in the Python that setup.sh installs.

Run as a module in that Python, this file is the other end: it answers each model on its input with that model's output.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from acl_ref.backends import installed_target, runtimes
from tests.real_onnxruntime.serve import receive, send

RUNTIMES = {"litert-2.3": "litert", "tflite-micro-2026.09": "tflite-micro"}  # by target

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_HOME = Path(os.environ.get("OLD_TFLITE_HOME") or _CACHE / "acl-ref" / "old-tflite")
_REPOSITORY = Path(__file__).parents[2]


def is_set_up():
    return (_HOME / "ready").exists()


class OldRuntime:
    """A judge. Its process starts on first use."""

    def __init__(self, target):
        self.target, self._process = target, None

    def run(self, call):
        from acl_ref.backends.one_layer import model_of

        model = model_of(call)
        if self._process is None:
            command = [_HOME / "python" / "bin" / "python", "-E", "-m", __name__, self.target]
            self._process = subprocess.Popen(command, cwd=_REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        inputs = {f"input {position}": value for position, value in enumerate(model.inputs)}
        send(self._process.stdin, {"model": np.frombuffer(model.content, np.uint8), **inputs})
        reply = receive(self._process.stdout)
        if "refusal" in reply:
            raise NotImplementedError(str(reply["refusal"]))
        return model.in_call_layout(reply["output"])

    def close(self):
        process, self._process = self._process, None
        if process:
            process.communicate()  # it ends when its input does


def _serve(target):
    runtime = RUNTIMES[target]
    assert installed_target(runtime) == target
    while request := receive(sys.stdin.buffer):
        try:
            reply = {"output": runtimes.run(request.pop("model").tobytes(), list(request.values()), runtime)[0]}
        except runtimes.RuntimeFailure as failure:
            reply = {"refusal": np.array(str(failure))}
        send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    _serve(sys.argv[1])
