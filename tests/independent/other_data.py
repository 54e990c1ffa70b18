"""The same call on other data, to tell whether a cause is true of a back end or only fits one output."""

from contextlib import suppress

import numpy as np

import acl_ref as acl
from acl_ref import QTensor

_SPREADS = (1, 2, 4, 8, 16, 64, 256)  # by how many steps the inputs are moved; small ones keep outputs from saturating


def _moved(tensor, spread, float_step, rng):
    data = np.asarray(tensor)
    if data.dtype.kind == "f":
        return (data + rng.uniform(-spread, spread, data.shape) * float_step).astype(data.dtype)
    limits = np.iinfo(np.int32 if data.itemsize > 4 else data.dtype)
    moved = (data + rng.integers(-spread, spread + 1, data.shape)).clip(limits.min, limits.max).astype(data.dtype)
    return QTensor(moved, tensor.quant) if isinstance(tensor, QTensor) else moved


def on_other_data(call, rng):
    """Calls with other inputs, and the same shapes, options, quantization, weights and bias."""
    quant = call.plan().output.quant
    float_step = float(np.min(quant.scale)) if quant else 1.0
    inputs = {name: tensor for name, tensor in call.tensors.items() if name not in ("weights", "bias")}
    for spread in _SPREADS * 3:
        yield call.with_tensors({name: _moved(tensor, spread, float_step, rng) for name, tensor in inputs.items()})


def holds_on_other_data(causes, run, call):
    """Whether these causes also give the outputs of `run`, a back end, for the call's parameters and other inputs."""
    cases = [(run(call), call)]
    for other in on_other_data(call, np.random.default_rng(0)):
        with suppress(NotImplementedError), np.errstate(all="ignore"):
            cases.append((np.asarray(run(other)), other))
    return bool(set(causes) & set(acl.diagnose_all(cases).causes))
