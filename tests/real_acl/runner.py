"""A process of the real Arm Compute Library 24.11. Run setup.sh once first."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acl_ref import DataType

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
HOME = Path(os.environ.get("REAL_ACL_HOME", CACHE / "acl-ref" / "real-acl"))


class NoAnswer(Exception):
    """The library refused the request, died on it, or has no such operator."""


@dataclass(frozen=True)
class Operand:
    """A tensor in NumPy's axis order. The destination has no data: the library infers its shape."""

    data_type: str
    data: np.ndarray | None = None
    scale: object = ()
    offset: int = 0

    def word(self):
        shape = () if self.data is None else self.data.shape
        return f"{self.data_type}:{_text(shape)}:{_text(self.scale)}:{self.offset}"


def _text(value):
    if isinstance(value, str):
        return value
    return ",".join(str(int(v) if isinstance(v, bool) else v) for v in np.ravel(value).tolist())


class Runner:
    """The back end "neon" or "opencl". It starts when first asked, and again after a crash."""

    def __init__(self, target):
        loader = next((HOME / target).glob("usr/lib/*/ld-linux-*"), None)
        if loader is None:
            raise FileNotFoundError(f"no runner for {target!r} in {HOME}: run tests/real_acl/setup.sh")
        emulator = ["qemu-aarch64", "-cpu", os.environ.get("REAL_ACL_CPU", "neoverse-n1")] if target == "neon" else []
        self._command = [*emulator, loader, "--library-path", loader.parent, HOME / target / "runner"]
        self._process = None

    def close(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def run(self, op, src, other=None, bias=None, *, dst, rank=None, **options):
        pipe = subprocess.PIPE
        self._process = self._process or subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        inputs = {name: t for name, t in {"src": src, "other": other, "bias": bias}.items() if t}
        words = {"op": op, "dst": dst.word()} | {name: t.word() for name, t in inputs.items()} | options
        line = " ".join(f"{key}={_text(value)}" for key, value in words.items() if value is not None)
        payload = b"".join(t.data.astype(DataType(t.data_type).dtype, casting="no").tobytes() for t in inputs.values())
        self._process.stdin.write(line.encode() + b"\n" + payload)
        self._process.stdin.flush()

        status, _, rest = self._process.stdout.readline().decode().partition(" ")
        if status == "refused":
            raise NoAnswer(rest.strip())
        if status != "ok":
            self.close()
            raise NoAnswer(f"crashed on {line}")
        result = np.empty([int(n) for n in rest.split()][-(rank or src.data.ndim) :], DataType(dst.data_type).dtype)
        self._process.stdout.readinto(result.data.cast("B"))
        return result
