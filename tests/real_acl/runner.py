"""A process of one build of the real Arm Compute Library. Run setup.sh once first."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acl_ref import DataType, QTensor

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
HOME = Path(os.environ.get("REAL_ACL_HOME", CACHE / "acl-ref" / "real-acl"))

# Each build's emulator, and the processor that it emulates unless another is asked for.
BUILDS = {
    "neon": ("qemu-aarch64", "neoverse-n1"),
    "opencl": (None, None),
    "neon-53": ("qemu-aarch64", "neoverse-n1"),
    "armv7": ("qemu-arm", "cortex-a15"),
}


class NoAnswer(NotImplementedError):
    """The library refused the request, or has no such operator."""


class Crashed(NoAnswer):
    """The library died on a request that it had accepted."""


def plain_type(dtype):
    return {"u": "U", "i": "S", "f": "F"}[dtype.kind] + str(8 * dtype.itemsize)


@dataclass(frozen=True)
class Operand:
    """A tensor in NumPy's axis order. A destination has no data: the runner works out its shape."""

    data_type: str
    data: np.ndarray | None = None
    scale: object = ()
    offset: int = 0

    @classmethod
    def of(cls, tensor):
        if isinstance(tensor, QTensor):
            return cls(tensor.quant.data_type, tensor.data, tensor.quant.scale, tensor.quant.offset)
        return None if tensor is None else cls(plain_type(tensor.dtype), tensor)

    @classmethod
    def result(cls, source, quant=None):
        """The destination that has `quant`, or else the type and quantization of `source`."""
        quant = quant or getattr(source, "quant", None)
        return cls(quant.data_type, None, quant.scale, quant.offset) if quant else cls(plain_type(source.dtype))

    def word(self):
        shape = () if self.data is None else self.data.shape or (1,)
        return f"{self.data_type}:{_text(shape)}:{_text(self.scale)}:{self.offset}"


def _text(value):
    if isinstance(value, str):
        return value
    return ",".join(str(int(v) if isinstance(v, bool) else v) for v in np.ravel(value).tolist())


def _input_name(position):
    return ("src", "other", "bias")[position] if position < 3 else f"input{position}"


class Runner:
    """It starts when first asked, and again after a crash. `processor` is a name that QEMU knows."""

    def __init__(self, build, processor=None):
        loader = next((HOME / build).glob("usr/lib/*/ld-linux-*"), None)
        if loader is None:
            raise FileNotFoundError(f"no runner for {build!r} in {HOME}: run tests/real_acl/setup.sh")
        emulator, usual_processor = BUILDS[build]
        prefix = [emulator, "-cpu", processor or usual_processor] if emulator else []
        self.build = build
        self._command = [*prefix, loader, "--library-path", loader.parent, HOME / build / "runner"]
        self._process = None

    def close(self):
        if self._process:
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.communicate()
            self._process = None

    def run(self, op, *inputs, dst, rank=None, **options):
        """One output of `rank` axes, by default the first input's; or a tuple of them, if `dst` is a tuple."""
        named = {_input_name(position): tensor for position, tensor in enumerate(inputs) if tensor}
        if any(tensor.data.size == 0 or tensor.data.ndim > 6 for tensor in named.values()):
            raise NoAnswer("the library has no empty tensors, and none of more than six axes")
        outputs = dst if isinstance(dst, tuple) else (dst,)
        words = {"op": op, "dst": outputs[0].word()} | {name: t.word() for name, t in named.items()} | options
        line = " ".join(f"{key}={_text(value)}" for key, value in words.items() if value is not None)
        payload = b"".join(t.data.astype(DataType(t.data_type).dtype, casting="no").tobytes() for t in named.values())
        try:
            self._send(line.encode() + b"\n" + payload)
            results = tuple(self._receive(output, inputs[0].data.ndim if rank is None else rank) for output in outputs)
        except (BrokenPipeError, EOFError):
            self.close()
            raise Crashed(f"crashed on {line}") from None
        return results if isinstance(dst, tuple) else results[0]

    def _send(self, request):
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._process.stdin.write(request)
        self._process.stdin.flush()

    def _receive(self, output, rank):
        status, _, rest = self._process.stdout.readline().decode(errors="replace").partition(" ")
        if status == "refused":
            raise NoAnswer(rest.strip())
        if status != "ok":
            raise EOFError
        shape = [int(length) for length in rest.split()]
        result = np.empty(shape, DataType(output.data_type).dtype)
        if self._process.stdout.readinto(result.data.cast("B")) != result.nbytes:
            raise EOFError
        return result.reshape(shape[len(shape) - rank :])
