"""Timing contenders against each other, interleaved so that they share the machine's moods."""

import signal
import statistics
import time
from contextlib import ExitStack, contextmanager, nullcontext

import gemmlowp_calls
import numpy as np
import onnx_calls
from threadpoolctl import ThreadpoolController

import acl_ref as acl
from acl_ref.backends import litert

PATIENCE = 1.0  # seconds after which a peer's single call is given up
REFERENCES = {
    "LiteRT": litert.prepare,
    "onnx": onnx_calls.prepare,
    "gemmlowp": gemmlowp_calls.prepare,
}
OPTIMISED = {
    "ORT": lambda call: onnx_calls.prepare(call, optimised=True),
    "XNNPACK": lambda call: litert.prepare(call, xnnpack=True),
}
_POOLS = ThreadpoolController()


@contextmanager
def one_thread():
    with acl.tuning(threads=1), _POOLS.limit(limits=1):
        yield


def medians(contenders, rounds=9):
    """Seconds a call for each of {name: function}, or of {name: (function, context manager factory)}."""
    entries = {name: entry if isinstance(entry, tuple) else (entry, nullcontext) for name, entry in contenders.items()}
    samples = {name: [] for name in entries}
    for _ in range(rounds):
        for name, (function, context) in entries.items():
            if len(samples[name]) >= 3 and min(samples[name]) > 0.1:
                continue
            with context():
                first = _seconds(function, 1)  # which also warms the caches that the last contender filled
                samples[name].append(first if first > 0.05 else _seconds(function, max(1, int(0.004 / first))))
    return {name: statistics.median(times) for name, times in samples.items()}


def _seconds(function, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        function()
    return (time.perf_counter() - start) / repeats


def _give_up(*_):
    raise TimeoutError


def peers_for(call, preparers):
    """For each peer that can run the call in reasonable time: its function, and how its output differs from ours."""
    functions, differences, expected = {}, {}, call.output()
    signal.signal(signal.SIGALRM, _give_up)
    for name, prepare in preparers.items():
        try:
            compute = prepare(call)
            with ExitStack() as cleanup, np.errstate(all="ignore"):
                cleanup.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, PATIENCE * (3 if name == "onnx" and not functions else 1))
                output = compute()
        except (NotImplementedError, TimeoutError, RuntimeError, ValueError, TypeError):
            continue
        functions[name] = compute
        gaps = np.abs(output.astype(np.float64) - expected)
        if gaps.any():
            differences[name] = f"{name} {np.count_nonzero(gaps) / gaps.size:.2%} by up to {gaps.max():.2g}"
    return functions, differences
