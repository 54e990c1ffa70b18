"""Running a model on an installed runtime, in a child process, so that a crash is only an error.

One child serves every call of a process, since starting it costs far more than a small model does. Threads take turns,
and a forked process starts a child of its own. Each request and each reply is an `.npz` archive on a pipe, after its
length.
"""

import atexit
import io
import os
import pkgutil
import struct
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..errors import BadFileError, needs_extra
from . import interpreters

RUNTIMES = tuple(interpreters.LOADERS)

_LENGTH = struct.Struct("<Q")
_SHOWN_LOG_LINES = 4
_SHOWN_CHARACTERS = 300


class RuntimeFailure(BadFileError):
    """The runtime refused a model, or `crashed` on it."""

    def __init__(self, message: str, crashed: bool = False) -> None:
        super().__init__(message)
        self.crashed = crashed


def run(content: bytes, inputs: Sequence[ArrayLike], runtime: str, tensors: Sequence[int] | None = None) -> list[Array]:
    """Run a model's bytes once. Return its outputs, or else the values of the `tensors` with these numbers."""
    return run_frames(content, [inputs], runtime, tensors)[0]


def run_frames(
    content: bytes, frames: Sequence[Sequence[ArrayLike]], runtime: str, tensors: Sequence[int] | None = None
) -> list[list[Array]]:
    """Like `run`, for several frames in turn. The runtime keeps the model's state between them."""
    runtime = checks.choice("runtime", runtime, RUNTIMES)
    if tensors is not None:
        content = _with_outputs(content, tensors)
    return run_in_child(f"{interpreters.__name__}:load", content, frames, runtime)


def run_in_child(loader: str, content: bytes, frames: Sequence[Sequence[ArrayLike]], runtime: str) -> list[list[Array]]:
    """Load a model in the child process, and return its outputs for each frame.

    `loader` names a function as "module:function". The child calls it with `content` and `runtime`, and it returns a
    function from the inputs of one frame to their outputs.
    """
    names = {"loader": np.array(loader), "runtime": np.array(runtime)}
    reply, log = _child.ask(_packed(frames) | names | {"model": np.frombuffer(content, np.uint8)})
    if reply is None:
        raise RuntimeFailure(f"{runtime} crashed on the model{log}", crashed=True)
    if "missing" in reply:
        raise ModuleNotFoundError(str(reply["missing"]))
    if "refusal" in reply:
        raise RuntimeFailure(f"{runtime} refused the model: {reply['refusal']}{log}")
    return _unpacked(reply)


def _with_outputs(content: bytes, tensors: Sequence[int]) -> bytes:
    """Return the model's bytes with these tensors as its outputs.

    Asking LiteRT to keep every tensor would also expose them, but would switch XNNPACK off.
    """
    with needs_extra("tflite"):
        import tflite

    from .tflite_schema import with_vector

    outputs_field = 2  # of a SubGraph
    return with_vector(content, tflite.Model.GetRootAs(content, 0).Subgraphs(0)._tab, outputs_field, tensors)


def _packed(frames: Sequence[Sequence[ArrayLike]]) -> dict[str, Array]:
    """Put the arrays of several frames into a message. Entry "3" stacks array 3 of every frame."""
    stacks = {str(position): np.stack(arrays) for position, arrays in enumerate(zip(*frames, strict=True))}
    return stacks | {"frames": np.array(len(frames))}


def _unpacked(message: Mapping[str, Array]) -> list[list[Array]]:
    """Take the arrays of each frame out of a message that `_packed` made."""
    stacks = [stack for name, stack in message.items() if name.isdigit()]
    return [[stack[frame, ...].copy() for stack in stacks] for frame in range(int(message["frames"]))]


def _send(pipe: IO[bytes], message: Mapping[str, Array]) -> None:
    """Write one message of named arrays to the pipe."""
    archive = io.BytesIO()
    np.savez(archive, **message)  # type: ignore[arg-type]
    pipe.write(_LENGTH.pack(archive.tell()) + archive.getvalue())
    pipe.flush()


def _receive(pipe: IO[bytes]) -> dict[str, Array] | None:
    """Read one message from the pipe. Return None if the other side has closed it or died."""
    header = pipe.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        return None
    (length,) = _LENGTH.unpack(header)
    archive = pipe.read(length)
    return dict(np.load(io.BytesIO(archive), allow_pickle=False)) if len(archive) == length else None


class _Child:
    """The process that runs the models. It is started on first use, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):  # Windows cannot fork
            # A fork waits for any request under way, so that it never copies a held lock or half a message.
            os.register_at_fork(
                before=self._lock.acquire, after_in_parent=self._lock.release, after_in_child=self._disown
            )

    def ask(self, request: Mapping[str, Array]) -> tuple[dict[str, Array] | None, str]:
        """Send a request. Return the reply, or None after a crash, and the last lines that the runtime printed."""
        with self._lock:
            process, reply = self._process or self._start(), None
            assert process.stdin and process.stdout
            try:
                with suppress(BrokenPipeError):
                    _send(process.stdin, request)
                    reply = _receive(process.stdout)
                return reply, self._take_log()
            finally:
                if reply is None:  # also after an interrupt, whose late reply must not answer the next request
                    self.stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        """Start the child, with the same Python and the same import path as this process."""
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (it lives as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        return self._process

    def _disown(self) -> None:
        """In a forked process, let go of the original's child without stopping it. Sharing it would mix up replies."""
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            for file in (process.stdin, process.stdout, self._log):
                file.close()
            process.returncode = 0  # or else Popen warns that a process that is not ours still runs
        self._lock.release()

    def _take_log(self) -> str:
        """Return the last lines that the child has printed, indented, and empty its log."""
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        self._log.seek(0)  # the child shares this position
        self._log.truncate()
        return "".join(f"\n  {line}" for line in [*filter(str.strip, lines)][-_SHOWN_LOG_LINES:])

    def stop(self) -> None:
        """End the child, if there is one."""
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(BrokenPipeError):
                process.communicate()
            self._log.close()


_child = _Child()
atexit.register(_child.stop)


def _serve() -> None:
    """Answer requests until the parent closes the pipe. This is all that the child does."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a runtime prints goes to the log
    while request := _receive(sys.stdin.buffer):
        try:
            load = pkgutil.resolve_name(str(request["loader"]))
            interpreter = load(request["model"].tobytes(), str(request["runtime"]))
            reply = _packed([interpreter(inputs) for inputs in _unpacked(request)])
        except ModuleNotFoundError as error:
            reply = {"missing": np.array(str(error))}
        except (RuntimeError, ValueError) as error:
            reply = {"refusal": np.array(textwrap.shorten(str(error), _SHOWN_CHARACTERS))}
        _send(replies, reply)


if __name__ == "__main__":
    _serve()
