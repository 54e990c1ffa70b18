"""Output stages and quantized layers, as Neon computes them unless `faults` names a mistake."""

import numpy as np

from .geometry import channels_last, extent_of, in_layout, padding_of, pair, windows
from .rounding import centred, divided, narrowed, rounded, rule_of, wrapped, zero_point

ACTIVATIONS = {None: (-np.inf, np.inf), "relu": (0, np.inf), "relu6": (0, 6), "relu_n1_to_1": (-1, 1)}


def _faulty_parameters(multiplier, shift, faults):
    multiplier, shift = (np.atleast_1d(value).astype(np.int64) for value in (multiplier, shift))
    if "short-multiplier" in faults:
        multiplier = multiplier >> 16 << 16
    if "wrong-channel-parameters/shift" in faults:
        shift = shift[:1]
    if "wrong-channel-parameters/odd channels" in faults:
        multiplier = np.where(np.arange(multiplier.size) % 2, multiplier[0], multiplier)
    if "multiplier 1% low" in faults:
        multiplier = multiplier - multiplier // 100
    return multiplier, -shift if "shift-sign" in faults else shift


def _rescaled(total, multiplier, shift, faults):
    if "rescale-missing" in faults:
        return total
    if "float32-rescale" in faults:
        real = total.astype(np.float32) * np.float32(multiplier / 2.0 ** (31 + shift))
        return rounded(real, "even").clip(-(2**31), 2**31 - 1)
    if "single-rounding" in faults:
        return (total * multiplier + (1 << (30 + shift))) >> (31 + shift)
    product, right = wrapped(total << np.maximum(-shift, 0), 32) * multiplier, np.maximum(shift, 0)
    if "as ACL 53" in faults:
        return divided(product >> 31, 1 << right, "up")
    high = wrapped(product + 2**30, 32) >> 31 if "int32-overflow" in faults else (product + 2**30) >> 31
    if "logical-shift" in faults:
        return wrapped(wrapped(high + (1 << right >> 1), 32, signed=False) >> right, 32)
    if "ties-away" in faults:
        high = divided(product, 2**31, "away")
    return divided(high, 1 << right, rule_of(faults, "away"))


def _biased(total, bias, faults):
    if bias is None or "bias-dropped" in faults:
        return total
    return wrapped(total + (wrapped(bias, 16) if "narrow-bias" in faults else bias), 32)


def _stored(values, dtype, bounds, faults):
    output = narrowed(values, dtype, faults)
    if "bounds-ignored" not in faults:
        output = np.clip(output, *(narrowed(bound, dtype) for bound in bounds))
    if "wrong-bounds" in faults:
        output = np.maximum(output, np.iinfo(dtype).min + 1)
    if "leftover-skipped" in faults:
        output[..., output.shape[-1] // 16 * 16 :] = 0
    return output


def output_stage(call, faults):
    total = _biased(call["acc"].astype(np.int64), call["bias"], faults)
    offset = call["offset"] * (-1 if "offset-sign/output" in faults else "zero-point-ignored/output" not in faults)
    low, high = call["min_bound"], call["max_bound"]
    bounds = -np.inf if low is None else low, np.inf if high is None else high
    if call["stage"] == "quantize_down_fixedpoint":
        values = _rescaled(total, *_faulty_parameters(call["multiplier"], call["shift"], faults), faults)
        return _stored(wrapped(values + offset, 32), call["data_type"].dtype, bounds, faults)
    product = wrapped(wrapped(total + offset, 32) * call["multiplier"], 32)
    if "logical-shift" in faults:
        values = wrapped(wrapped(product, 32, signed=False) >> call["shift"], 32)
    else:
        values = divided(product, 2 ** call["shift"], "up" if "rounds-instead-of-truncating" in faults else "floor")
    return _stored(values, call["data_type"].dtype, (-np.inf, np.inf) if low == high else bounds, faults)


def _layer_stage(call, total, faults):
    x, weights = call["x"].quant, call["weights"].quant
    out = call["quant"] or x
    real = (np.float64(x.scale) if "multiplier-precision" in faults else x.scale) * weights.scale / out.scale
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    parameters = _faulty_parameters(rounded(fraction * 2**31, "away").clip(0, 2**31 - 1), -exponent, faults)
    values = _rescaled(_biased(total, call["bias"], faults), *parameters, faults) + zero_point(out, faults, "output")
    bounds = rounded(np.float32(ACTIVATIONS[call["activation"]]) / out.scale, "away") + out.offset
    return _stored(values, out.data_type.dtype, bounds, faults)


def _sums(a, a_quant, b, b_quant, faults):
    """Of the products along the last axis of two raw operands, which broadcast."""
    total = np.einsum("...k,...k", centred(a, a_quant, faults, "input"), centred(b, b_quant, faults, "other"))
    if "int16-pair-saturation" in faults:
        products = (a.astype(np.int64) + 128 * (a.dtype == np.int8)) * (
            b.astype(np.int64) - 128 * (b.dtype == np.uint8)
        )
        pairs = products[..., :-1:2] + products[..., 1::2]
        total += (pairs.clip(-32768, 32767) - pairs).sum(-1)
    return wrapped(total, 16 if "narrow-sum" in faults else 32)


def _whole_groups(channels, faults):
    return slice(channels // 8 * 8 if "channel-tail-dropped" in faults else None)


def matmul(call, faults):
    a, b = call["a"], call["b"]
    kept = _whole_groups(a.shape[-1], faults)
    rows, columns = a.data[..., :, None, kept], b.data.swapaxes(-1, -2)[..., None, :, kept]
    return _sums(rows, a.quant, columns, b.quant, faults).astype(np.int32)


def fully_connected(call, faults):
    x, weights = call["x"], call["weights"]
    kept = _whole_groups(x.shape[-1], faults)
    return _layer_stage(
        call, _sums(x.data[..., None, kept], x.quant, weights.data[:, kept], weights.quant, faults), faults
    )


def _fill(call, faults):
    return 0 if "padding-not-zero-point" in faults else call["x"].quant.offset


def _patches(call, size, faults):
    dilation = pair(call["dilation"])
    padding = padding_of(call, extent_of(size, dilation))
    padding = [sides[::-1] for sides in padding] if "padding-side" in faults else padding
    return windows(channels_last(call, call["x"]), size, pair(call["stride"]), padding, _fill(call, faults), dilation)


def stored_image(call, image, faults):
    output = in_layout(call, image)
    if "layout-transposed" in faults:
        return (image if call["layout"] == "NCHW" else np.moveaxis(image, -1, 1)).reshape(output.shape)
    return output


def _convolved(call, patches, filters, faults):
    kept = _whole_groups(filters.shape[-1], faults)
    patches, filters = np.moveaxis(patches, 3, -1)[..., kept], filters[..., kept]
    rows, columns = (
        patches.reshape(*patches.shape[:3], 1, filters[0].size),
        filters.reshape(len(filters), filters[0].size),
    )
    total = _sums(rows, call["x"].quant, columns, call["weights"].quant, faults)
    return stored_image(call, _layer_stage(call, total, faults), faults)


def conv2d(call, faults):
    filters = channels_last(call, call["weights"])
    return _convolved(call, _patches(call, filters.shape[1:3], faults), filters, faults)


def depthwise_conv2d(call, faults):
    filters = channels_last(call, call["weights"])
    *size, channels = filters.shape[-3:]
    patches = _patches(call, size, faults)
    rows = patches.reshape(*patches.shape[:4], -1).repeat(channels // patches.shape[3], axis=3)
    total = _sums(rows, call["x"].quant, filters.reshape(-1, channels).T, call["weights"].quant, faults)
    return stored_image(call, _layer_stage(call, total, faults), faults)


def _spread(call, margins, faults):
    """The input with its pixels `stride` apart, and margins around it."""
    image, (down, across) = channels_last(call, call["x"]), pair(call["stride"])
    batch, height, width, channels = image.shape
    spread = np.full(
        (batch, (height - 1) * down + 1, (width - 1) * across + 1, channels), _fill(call, faults), image.dtype
    )
    spread[:, ::down, ::across] = image
    margins = [sides[::-1] for sides in margins] if "padding-side" in faults else margins
    return np.pad(spread, ((0, 0), *margins, (0, 0)), constant_values=_fill(call, faults))


def upsample2d(call, faults):
    return stored_image(call, _spread(call, padding_of(call, None), faults), faults)


def deconv2d(call, faults):
    """For padding smaller than the kernel, and no output padding."""
    filters = channels_last(call, call["weights"])
    size = filters.shape[1:3]
    margins = [[taps - 1 - cut for cut in sides] for taps, sides in zip(size, padding_of(call, size), strict=True)]
    if np.min(margins) < 0:
        raise NotImplementedError("padding as large as the kernel")
    patches = windows(_spread(call, margins, faults), size, (1, 1), ((0, 0), (0, 0)), 0)
    return _convolved(call, patches, filters if "kernel-not-flipped" in faults else filters[:, ::-1, ::-1], faults)
