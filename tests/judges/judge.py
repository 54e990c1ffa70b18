"""The judge of each target. `run(call)` gives its output or raises NotImplementedError; `close()` restarts it."""

from functools import cache
from importlib import import_module
from weakref import finalize

from tests.old_tflite import judge as old_tflite
from tests.real_acl.library import Library
from tests.real_acl.runner import BUILDS
from tests.real_onnxruntime.emulated import AVX2_PROCESSOR, Emulated

# Arm Compute Library chooses its kernels by processor. The Cortex-A53 has no dot product and no F16 arithmetic.
OTHER_PROCESSORS = {"neon": ["cortex-a53"], "neon-53": ["cortex-a53"], "onnxruntime": [AVX2_PROCESSOR]}


class Backend:
    """A runtime that acl_ref.backends drives."""

    def __init__(self, target):
        self.run = import_module("acl_ref.backends." + target.replace("-", "_")).run

    def close(self):
        """It keeps nothing from one call to the next."""


@cache
def _started(target, processor):
    if target in old_tflite.RUNTIMES:
        judge = old_tflite.OldRuntime(target)
    elif target == "onnxruntime-arm" or (target == "onnxruntime" and processor):
        judge = Emulated(processor)
    else:
        judge = Library(target, processor) if target in BUILDS else Backend(target)
    finalize(judge, judge.close)  # at exit
    return judge


def judge_of(target, processor=None):
    return _started(target, processor)
