"""The operators without weights, right on the target that each names unless `faults` names a mistake."""

import numpy as np

from .geometry import channels_last, padding_of, pair, windows
from .layers import stored_image
from .rounding import centred, divided, fused, narrowed, rounded, rule_of, wrapped, zero_point

ONE = np.float32(1)


def _in_lanes(shape, faults):
    if "division" in faults or "reciprocal-multiply" in faults:
        return "reciprocal-multiply" in faults
    width = shape[-1] if "leftover-placement" in faults else np.prod(shape)
    return np.arange(np.prod(shape)).reshape(shape) % width < width // 16 * 16


def quantize(call, faults):
    """From F32, on Neon."""
    x, out = call["x"], call["quant"]
    offset, dtype = zero_point(out, faults, "output"), out.data_type.dtype
    if "fused-multiply-add" in faults:
        return narrowed(np.rint(fused(x, ONE / out.scale, offset)), dtype)
    steps = np.where(_in_lanes(x.shape, faults), x * (ONE / out.scale), x / out.scale)
    if "offset-before-rounding" in faults:
        return narrowed(np.rint(x / out.scale + np.float32(offset)), dtype)
    whole = rounded(steps, rule_of(faults, "even"))
    if "int32-overflow" in faults:  # as x86 converts
        return narrowed(wrapped(np.where(np.abs(whole) < 2**31, whole, -(2**31)) + offset, 32), dtype)
    return narrowed(whole.clip(-(2**31), 2**31 - 1) + offset, dtype, faults)


def requantize(call, faults):
    """On OpenCL."""
    x, out = call["x"], call["quant"]
    scale, source_offset = out.scale / x.quant.scale, np.float32(zero_point(x.quant, faults, "input"))
    share, offset = source_offset * x.quant.scale / out.scale, np.float32(zero_point(out, faults, "output"))
    if "float32-rescale" in faults:
        values = np.rint(_real(x, (), "input") / out.scale).astype(np.float64) + out.offset
    elif "truncated-offset" in faults:
        values = np.rint(x.data.astype(np.float32) / scale).astype(np.float64) + (out.offset - int(share))
    else:
        values = rounded(x.data.astype(np.float32) / scale + (offset - share), rule_of(faults, "even"))
    return narrowed(values, out.data_type.dtype, faults)


def _real(tensor, faults, operand):
    return centred(tensor.data, tensor.quant, faults, operand).astype(np.float32) * tensor.quant.scale


def dequantize(call, faults):
    t = call["t"]
    if "fused-multiply-add" in faults:
        return fused(t.data, t.quant.scale, -np.float32(t.quant.offset) * t.quant.scale)
    return _real(t, faults, "input")


def depth_convert(call, faults):
    """To an integer type no wider than the input's, saturating."""
    x, nearest = call["x"], "rounds-instead-of-truncating" in faults
    if x.dtype.kind == "f":
        values = rounded(x, "even" if nearest else "floor" if "truncation" in faults else "zero")
    elif "logical-shift" in faults:
        values = (x.view(f"u{x.itemsize}") >> call["shift"]).view(x.dtype)
    elif "shift-sign" in faults:
        values = x << call["shift"]
    else:
        values = divided(x.astype(np.int64), 2 ** call["shift"], "up" if nearest else "floor")
    return narrowed(values, call["data_type"].dtype, faults)


def _add_as_tflite(a, b, out):
    def rescaled(values, real):
        fraction, exponent = np.frexp(real)
        return divided(divided(values * round(fraction * 2**31), 2**31, "up"), 2 ** int(-exponent), "away")

    common = 2 * float(max(a.quant.scale, b.quant.scale))
    left, right = (rescaled(centred(t.data, t.quant, (), "") << 20, float(t.quant.scale) / common) for t in (a, b))
    return rescaled(left + right, common / 2**20 / float(out.scale)) + out.offset


def add(call, faults):
    """On OpenCL."""
    a, b = call["a"], call["b"]
    out = call["quant"] or a.quant
    if "per-input-rescale" in faults:
        return narrowed(_add_as_tflite(a, b, out), a.dtype)
    if "rescale-missing" in faults:
        return narrowed(centred(a.data, a.quant, (), "") + centred(b.data, b.quant, (), "") + out.offset, a.dtype)
    left, right = _real(a, faults, "input"), _real(b, faults, "other")
    if "second scale for both" in faults:
        left = left / a.quant.scale * b.quant.scale
    total = left + right
    if "fused-multiply-add" in faults:
        total = fused(centred(a.data, a.quant, (), ""), a.quant.scale, right)
    steps = total * (ONE / out.scale) if "reciprocal-multiply" in faults else total / out.scale
    values = rounded(steps + np.float32(zero_point(out, faults, "output")), rule_of(faults, "even"))
    return narrowed(values, a.dtype, faults)


def pool2d(call, faults):
    """On OpenCL, NHWC, with one quantization and without ceil_mode."""
    x, image = call["x"], channels_last(call, call["x"]).astype(np.int64)
    size = pair(call["size"] or image.shape[1:3])
    padding = padding_of(call, size)
    padding = [sides[::-1] for sides in padding] if "padding-side" in faults else padding

    def cells(values, fill):
        found = windows(values, size, pair(call["stride"]), padding, fill)
        return found[..., : max(size[1] - 1, 1)] if "last column skipped" in faults else found

    raw_zeros = "padding-not-zero-point" in faults
    if call["kind"] == "max":
        return stored_image(call, narrowed(cells(image, 0 if raw_zeros else -128).max((4, 5)), x.dtype), faults)
    counts_padding = call["exclude_padding"] == ("padding-counted" in faults)
    total = cells(image, x.quant.offset if counts_padding and not raw_zeros else 0).sum((4, 5))
    total = wrapped(total, 16, signed=x.dtype == np.int8) if "narrow-sum" in faults else total
    count = np.maximum(cells(np.ones_like(image), counts_padding).sum((4, 5)), 1)
    return stored_image(call, narrowed(divided(total, count, rule_of(faults, "even")), x.dtype), faults)


def softmax(call, faults):
    """In float64, which only differs from a float32 kernel in the rare value beside a threshold."""
    x = call["x"]
    powers = np.exp((x.data - x.data.max(-1, keepdims=True).astype(float)) * float(x.quant.scale) * call["beta"])
    steps = powers / powers.sum(-1, keepdims=True) * (255 if "scale of 1/255" in faults else 256)
    return narrowed(rounded(steps + np.iinfo(x.dtype).min, rule_of(faults, "even")), x.dtype, faults)


def multiply(call, faults):
    """On OpenCL."""
    a, b = call["a"], call["b"]
    out = call["quant"] or a.quant
    steps = _real(a, faults, "input") * _real(b, faults, "other") / out.scale
    values = rounded(steps + np.float32(zero_point(out, faults, "output")), rule_of(faults, "even"))
    return narrowed(values, a.dtype, faults)
