"""ONNX Runtime under QEMU: on AArch64, which setup.sh unpacks, or on an x86-64 processor other than this one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from . import serve

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ARM_ROOT = Path(os.environ.get("REAL_ONNXRUNTIME_HOME") or _CACHE / "acl-ref" / "real-onnxruntime")
ARM_PROCESSOR = "neoverse-n1"
AVX2_PROCESSOR = "Haswell"  # it has no VNNI


def is_set_up(processor):
    return (ARM_ROOT / "unpacked").exists() if processor == ARM_PROCESSOR else bool(shutil.which("qemu-x86_64"))


def _command(processor):
    if processor != ARM_PROCESSOR:
        return ["qemu-x86_64", "-cpu", processor, sys.executable, serve.__file__]
    settings = ["-E", f"PYTHONHOME={ARM_ROOT}/usr", "-E", f"PYTHONPATH={ARM_ROOT}/site-packages"]
    python = ARM_ROOT / "usr" / "bin" / "python3.11"
    return ["qemu-aarch64", "-L", ARM_ROOT, "-cpu", processor, *settings, python, "-S", serve.__file__]


class Emulated:
    """A judge. Its process starts on first use."""

    def __init__(self, processor=None):
        self.processor, self._process = processor or ARM_PROCESSOR, None

    def run_model(self, content, feeds, optimize=False):
        """The outputs of a model. Raises NotImplementedError if the runtime refuses it."""
        if self._process is None:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
            self._process = subprocess.Popen(
                _command(self.processor),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment | {"OPENBLAS_NUM_THREADS": "1"},
            )
        serve.send(self._process.stdin, {"model": np.frombuffer(content, np.uint8), "optimize": optimize, **feeds})
        reply = serve.receive(self._process.stdout)
        if reply is None:
            self.close()
            raise RuntimeError(f"ONNX Runtime crashed on {self.processor}")
        if "refusal" in reply:
            raise NotImplementedError(str(reply["refusal"]))
        return list(reply.values())

    def run(self, call):
        from acl_ref.backends.onnx_layers import model_of

        model = model_of(call)
        return self.run_model(model.content, model.feeds)[0]

    def close(self):
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()
