"""Kernel bugs that docs/causes.md does not list, to measure how often a diagnosis names a false cause.

Each is the reference on other arguments, or plain arithmetic that equals the reference but for the bug. They were
written without running a diagnosis or reading its code. To keep them a fair measure, add no near miss for one of them.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

import acl_ref as acl
from acl_ref import QTensor, Quant

from .geometry import extent_of, padding_of, pair, windows
from .library import relabelled, with_inputs
from .rounding import divided, narrowed, rounded

NEON = {"target": "neon", "source_type": {"QASYMM8", "QASYMM8_SIGNED"}}
ONNX = NEON | {"target": "onnxruntime"}
MICRO = {"target": "tflite-micro", "source_type": "QASYMM8_SIGNED"}
LITERT = {"target": "litert", "source_type": "QASYMM8_SIGNED"}
UINT8 = {"source_type": "QASYMM8"}
NHWC = {"layout": "NHWC"}
NO_CLAMP = {"activation": None, "min_bound": None, "max_bound": None}
STAGE = {"stage": "quantize_down_fixedpoint", "data_type": "QASYMM8_SIGNED"}
POOL = NHWC | NO_CLAMP | {"quant": None, "ceil_mode": False, "exclude_padding": True}
FROM_FLOAT = {"source_type": "F32", "data_type": {"QASYMM8", "QASYMM8_SIGNED"}}
BUGS = []


class Bug(NamedTuple):
    operator: str
    run: Callable  # from a call to the buggy kernel's output
    pins: dict

    def __str__(self):
        return f"{self.operator}: {self.run.__name__.replace('_', ' ')}"

    def cases(self, seed, count):
        """(output, call) for the first `count` edge cases, but for those that the kernel does not support."""
        cases = []
        for call in islice(acl.edge_cases(self.operator, seed=seed, **self.pins), count):
            with suppress(NotImplementedError), np.errstate(all="ignore"):
                cases.append((np.asarray(self.run(call)), call))
        return cases


def bug(operator, pins, **more_pins):
    """Adds a function to BUGS. Its name says what is wrong."""

    def register(function):
        BUGS.append(Bug(operator, function, pins | more_pins))
        return function

    return register


def with_data(call, name, data, **changes):
    """The reference's output for other stored values in one tensor."""
    return call.replace(**{name: QTensor(data, call[name].quant)}, **changes).output()


def steps(tensor):
    return tensor.data.astype(np.int64) - tensor.quant.offset


def real(tensor):
    return steps(tensor).astype(np.float32) * tensor.quant.scale


def output_quant(call):
    return call.plan().output.quant


def stored(call, whole_steps):
    quant = output_quant(call)
    return narrowed(whole_steps + quant.offset, quant.data_type.dtype)


# Layers with weights


@bug("conv2d", MICRO | NHWC, stride={(1, 2), (2, 1), (2, 2), (2, 3)})
def vertical_stride_used_for_both_axes(call):
    down = pair(call["stride"])[0]
    rows, (left, right) = padding_of(call, extent_of(call["weights"].shape[1:3], pair(call["dilation"])))
    width = call.plan().output.shape[2]
    return call.replace(stride=down, padding=(*rows, left, right + down * width)).output()[:, :, :width]


@bug("conv2d", ONNX)
def input_pointer_not_advanced_between_images(call):
    return with_data(call, "x", np.broadcast_to(call["x"].data[:1], call["x"].shape))


@bug("conv2d", LITERT | NHWC, groups={1, 2, 3})
def every_group_reads_the_first_groups_input(call):
    return with_data(call, "x", np.tile(call["x"].data[..., : call["weights"].shape[-1]], call["groups"]))


@bug("conv2d", MICRO | NHWC, size=1, padding=0, stride={1, 2})
def pointwise_path_ignores_the_stride(call):
    batch, height, width, channels = call.plan().output.shape
    dense = call.replace(stride=1).output().reshape(-1, channels)
    return dense[: batch * height * width].reshape(batch, height, width, channels)


@bug("conv2d", MICRO | NHWC)
def weights_widened_in_the_order_0_2_1_3(call):
    order = np.arange(call["weights"].shape[-1])
    whole = len(order) // 4 * 4
    order[:whole] = order[:whole].reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    return with_data(call, "weights", call["weights"].data[..., order])


@bug("conv2d", LITERT | NHWC | NO_CLAMP, bias=True, per_channel=False, multiplier=None, shift=None)
def bias_and_sum_rounded_separately(call):
    factor = np.float64(call["x"].quant.scale) * call["weights"].quant.scale / output_quant(call).scale
    stage = acl.quantize_multiplier(factor, target="litert")
    return stored(call, rescaled(acl.accumulators(call, bias=None), *stage) + rescaled(call["bias"], *stage))


@bug("depthwise_conv2d", LITERT | NHWC)
def input_channel_found_by_remainder_and_not_quotient(call):
    return with_data(call, "x", np.tile(call["x"].data, call["weights"].shape[-1] // call["x"].shape[-1]))


@bug("depthwise_conv2d", NEON, bias=True)
def bias_pointer_restarts_in_each_block_of_8_channels(call):
    return call.replace(bias=np.resize(call["bias"][:8], len(call["bias"]))).output()


@bug("depthwise_conv2d", MICRO | NHWC)
def bottom_padding_repeats_the_last_row(call):
    (top, bottom), columns = padding_of(call, extent_of(call["weights"].shape[-3:-1], pair(call["dilation"])))
    image = np.pad(call["x"].data, ((0, 0), (0, bottom), (0, 0), (0, 0)), "edge")
    return with_data(call, "x", image, padding=(top, 0, *columns))


@bug("depthwise_conv2d", LITERT | UINT8)
def weights_read_with_the_inputs_zero_point(call):
    quant = Quant("uint8", call["weights"].quant.scale, call["x"].quant.offset)
    return call.replace(weights=QTensor(call["weights"].data, quant)).output()


@bug("depthwise_conv2d", ONNX | NHWC)
def odd_last_column_repeats_its_neighbour(call):
    output = call.output()
    if output.shape[2] % 2 and output.shape[2] > 1:
        output[:, :, -1] = output[:, :, -2]
    return output


@bug("fully_connected", MICRO)
def weight_rows_taken_to_be_aligned_to_4_bytes(call):
    channels, depth = call["weights"].shape
    return with_data(call, "weights", np.resize(call["weights"].data, (channels, depth + -depth % 4))[:, :depth])


@bug("fully_connected", NEON)
def overlapping_last_vector_counted_twice(call):
    x, weights = call["x"], call["weights"]
    depth = weights.shape[1]
    order = np.r_[: depth // 8 * 8, depth - 8 : depth] if depth > 8 and depth % 8 else np.arange(depth)
    longer = QTensor(x.data.reshape(-1, depth)[:, order], x.quant)
    return with_data(call, "weights", weights.data[:, order], x=longer).reshape(call.plan().output.shape)


@bug("fully_connected", ONNX, bias=True)
def bias_added_for_each_block_of_32_inputs(call):
    blocks = (call["weights"].shape[1] + 31) // 32
    return call.replace(bias=call["bias"] * np.int32(blocks)).output()


@bug("fully_connected", LITERT, multiplier=None, shift=None)
def weight_scales_exported_with_three_digits(call):
    weights = call["weights"]
    scales = np.reshape([float(f"{scale:.3g}") for scale in np.ravel(weights.quant.scale)], weights.quant.scale.shape)
    return call.replace(weights=relabelled(weights, scales)).output()


@bug("matmul", NEON)
def product_of_the_zero_points_left_out(call):
    return call.output() - np.int32(call["a"].shape[-1] * call["a"].quant.offset * call["b"].quant.offset)


@bug("matmul", ONNX)
def first_rows_sum_corrects_every_row(call):
    row_sums = call["a"].data.sum(-1, keepdims=True, dtype=np.int32)
    return call.output() + (row_sums - row_sums[..., :1, :]) * call["b"].quant.offset


@bug("matmul", LITERT)
def each_block_of_32_terms_overwrites_the_sum(call):
    start = (call["a"].shape[-1] - 1) // 32 * 32
    return (steps(call["a"])[..., start:] @ steps(call["b"])[..., start:, :]).astype(np.int32)


@bug("matmul", NEON)
def accumulators_not_cleared_between_tiles_of_16_columns(call):
    output = call.output()
    for column in range(16, output.shape[-1]):
        output[..., column] += output[..., column - 16]
    return output


@bug("deconv2d", NEON | NHWC)
def kernel_flipped_along_one_axis_only(call):
    return with_data(call, "weights", call["weights"].data[:, :, ::-1])


@bug("deconv2d", LITERT | NHWC)
def scatter_loop_stops_before_the_last_input_column(call):
    image = call["x"].data.copy()
    image[:, :, -1] = call["x"].quant.offset
    return with_data(call, "x", image)


# Output stages


def high_product(values, multiplier):
    return (values.astype(np.int64) * multiplier + 2**30) >> 31


def rescaled(values, multiplier, shift, product=high_product):
    left, right = np.maximum(-np.int64(shift), 0), np.maximum(np.int64(shift), 0)
    return divided(product((values << left).astype(np.int32), multiplier), 1 << right, "away")


def stage_sums(call):
    return call["acc"] + (0 if call["bias"] is None else call["bias"])


def staged(call, values):
    return narrowed((values + call["offset"]).astype(np.int32), np.int8).clip(call["min_bound"], call["max_bound"])


@bug("output_stage", STAGE, target="tflite-micro")
def negative_nudge_followed_by_a_shift_and_not_a_division(call):
    def product(values, multiplier):
        wide = values.astype(np.int64) * multiplier
        return (wide + np.where(wide < 0, 1 - 2**30, 2**30)) >> 31

    return staged(call, rescaled(stage_sums(call), call["multiplier"], call["shift"], product))


@bug("output_stage", STAGE, target="neon")
def product_doubled_after_its_high_word_is_rounded(call):
    def product(values, multiplier):
        return ((values.astype(np.int64) * multiplier + 2**31) >> 32) * 2

    return staged(call, rescaled(stage_sums(call), call["multiplier"], call["shift"], product))


@bug("output_stage", STAGE, target="litert")
def right_shift_comes_before_the_multiplication(call):
    return staged(call, high_product(rescaled(stage_sums(call), 2**31, call["shift"]), call["multiplier"]))


@bug("output_stage", STAGE, target="neon", bias=True)
def bias_indexed_by_the_row(call):
    acc = np.atleast_2d(call["acc"])
    biased = acc + np.resize(call["bias"], (acc.shape[-2], 1))
    return call.replace(acc=biased.reshape(call["acc"].shape), bias=None).output()


# Pools and means


def pool_cells(call, values, fill):
    size = pair(call["size"] or values.shape[1:3])
    return windows(values.astype(np.int64), size, pair(call["stride"]), padding_of(call, size), fill)


def sums_and_counts(call, axes):
    image = call["x"].data
    return pool_cells(call, image, 0).sum(axes), pool_cells(call, np.ones_like(image), 0).sum(axes)


def estimated_reciprocal(values):
    """With the 8 fractional bits of a processor's estimate, before any step of Newton's method."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(256 / (fraction + 1 / 1024)) / 256, -exponent)


@bug("pool2d", NEON | UINT8 | POOL, kind="max")
def unsigned_values_compared_as_signed(call):
    return pool_cells(call, call["x"].data.view(np.int8), -128).max((4, 5)).astype(np.uint8)


@bug("pool2d", ONNX | POOL, kind="max")
def maximum_not_reset_along_a_row(call):
    return np.maximum.accumulate(call.output(), axis=2)


@bug("pool2d", MICRO | POOL, kind="max")
def window_start_clamped_before_its_end_is_worked_out(call):
    size, (down, across) = pair(call["size"] or call["x"].shape[1:3]), pair(call["stride"])
    (top, _), (left, _) = padding_of(call, size)
    dense = call.replace(size=size, stride=1, padding=(0, size[0] - 1, 0, size[1] - 1)).output()
    _, height, width, _ = call.plan().output.shape
    rows, columns = np.arange(height) * down - top, np.arange(width) * across - left
    return dense[:, rows.clip(0)][:, :, columns.clip(0)]


@bug("pool2d", MICRO | POOL, kind="avg")
def average_of_rounded_row_averages(call):
    sums, counts = sums_and_counts(call, 5)
    rows = divided(sums, np.maximum(counts, 1), "away")
    return narrowed(divided(rows.sum(4), (counts > 0).sum(4), "away"), np.int8)


@bug("pool2d", LITERT | UINT8 | POOL, kind="avg")
def reciprocal_of_the_count_only_estimated(call):
    sums, counts = sums_and_counts(call, (4, 5))
    return narrowed(rounded(sums * estimated_reciprocal(counts), "away"), np.uint8)


@bug("mean", LITERT, shape=(1, range(1, 9), range(1, 9), range(1, 20)), axis=(1, 2))
def count_is_the_height_squared(call):
    _, height, width, _ = call["x"].shape
    return with_inputs(call, x=relabelled(call["x"], call["x"].quant.scale * width / height))


@bug("mean", MICRO)
def mean_rounded_before_it_is_requantized(call):
    mean = call.replace(quant=None).run()
    return acl.quantize(mean, output_quant(call), target=call["target"]).data


@bug("mean", NEON, axis=-1)
def first_element_read_again_in_place_of_the_last(call):
    values = call["x"].data.copy()
    values[..., -1] = values[..., 0]
    return with_data(call, "x", values)


# Element-wise arithmetic


def broadcast_data(call, name):
    return np.broadcast_to(call[name].data, call.plan().output.shape).copy()


@bug("add", LITERT, shape=(range(2, 5), range(2, 6), range(2, 20)))
def broadcast_input_indexed_modulo_its_size(call):
    return with_data(call, "b", np.resize(call["b"].data, call.plan().output.shape))


@bug("add", MICRO)
def tail_reads_the_second_input_from_its_start(call):
    b = broadcast_data(call, "b")
    tail = b.size % 4
    b.flat[b.size - tail :] = b.flat[:tail]
    return with_data(call, "b", b)


@bug("add", ONNX | NO_CLAMP)
def second_input_first_requantized_as_the_first(call):
    return with_inputs(call, b=acl.quantize(real(call["b"]), call["a"].quant, target="onnxruntime"))


@bug("subtract", LITERT | UINT8)
def second_pointer_not_advanced_between_rows(call):
    b = broadcast_data(call, "b")
    return with_data(call, "b", np.resize(b.flat[: b.shape[-1] if b.ndim else 1], b.shape))


@bug("subtract", MICRO)
def second_inputs_pairs_unpacked_in_the_wrong_order(call):
    b = broadcast_data(call, "b")
    whole = b.size // 2 * 2
    b.flat[:whole] = b.flat[np.arange(whole) ^ 1]
    return with_data(call, "b", b)


@bug("multiply", ONNX)
def scalar_path_taken_for_any_broadcast(call):
    a, b = call["a"], call["b"]
    return with_data(call, "b", b.data if a.shape == b.shape else np.full(b.shape, b.data.flat[0]))


@bug("multiply", MICRO)
def first_scale_squared_in_the_multiplier(call):
    return with_inputs(call, b=relabelled(call["b"], call["a"].quant.scale))


@bug("multiply", LITERT | NO_CLAMP)
def product_rounded_to_7_fewer_bits_before_its_rescale(call):
    factor = np.float64(call["a"].quant.scale) * call["b"].quant.scale / output_quant(call).scale
    product = divided(steps(call["a"]) * steps(call["b"]), 128, "away") * 128
    return stored(call, rescaled(product, *acl.quantize_multiplier(factor, target="litert")))


# Conversions


@bug("quantize", MICRO | FROM_FLOAT, data_type="QASYMM8_SIGNED")
def half_added_whatever_the_sign_before_the_cast(call):
    return stored(call, np.trunc(np.float64(call["x"] / call["quant"].scale) + 0.5))


@bug("quantize", ONNX | FROM_FLOAT)
def input_passes_through_half_precision(call):
    return call.replace(x=call["x"].astype(np.float16).astype(np.float32)).output()


@bug("quantize", LITERT, data_type="QASYMM8_SIGNED")
def ratio_of_scales_inverted(call):
    return call.replace(x=relabelled(call["x"], call["quant"].scale ** 2 / np.float64(call["x"].quant.scale))).output()


@bug("dequantize", NEON, source_type="QASYMM8_SIGNED", data_type="F32")
def signed_values_widened_with_zeros(call):
    t = call["t"]
    return (t.data.view(np.uint8).astype(np.float32) - t.quant.offset) * t.quant.scale


@bug("dequantize", ONNX, data_type="F32")
def halves_of_each_vector_stored_in_the_wrong_order(call):
    output = call.output()
    whole = output.size // 16 * 16
    output.flat[:whole] = output.flat[np.arange(whole) ^ 8]
    return output


# Softmax and activation functions


def row_sums(powers):
    return powers.sum(-1, keepdims=True)


def softmax(call, exp=np.exp, total=row_sums):
    """In float64. That is not the reference beside some thresholds, so calls that have such a value are left out."""
    values = steps(call["x"])
    exponents = (values - values.max(-1, keepdims=True)) * np.float64(call["x"].quant.scale) * call["beta"]

    def normalised(powers, total):
        return stored(call, np.rint(np.nan_to_num(powers / total(powers)) / output_quant(call).scale))

    if not np.array_equal(normalised(np.exp(exponents), row_sums), call.output()):
        raise NotImplementedError("a value beside a threshold")
    return normalised(exp(exponents), total)


@bug("softmax", LITERT, beta={0.5, 1.0, 2.0})
def beta_ignored(call):
    return call.replace(beta=1.0).output()


@bug("softmax", NEON)
def sum_not_cleared_between_rows(call):
    return softmax(call, total=lambda powers: row_sums(powers).cumsum().reshape(*powers.shape[:-1], 1))


@bug("softmax", MICRO, quant=None)
def last_of_an_odd_row_left_out_of_the_sum(call):
    return softmax(call, total=lambda powers: row_sums(powers[..., : max(powers.shape[-1] // 2 * 2, 1)]))


@bug("softmax", NEON)
def exp_is_linear_between_powers_of_two(call):
    def exp(exponents):
        whole, fraction = np.divmod(exponents / np.log(2), 1)
        return (1 + fraction) * 2**whole

    return softmax(call, exp=exp)


@bug("activation", ONNX, function="logistic")
def table_has_only_every_second_entry(call):
    return with_data(call, "x", call["x"].data >> 1 << 1)


@bug("activation", NEON, function="tanh")
def tanh_interpolated_between_quarters(call):
    knots = np.linspace(-4, 4, 33)
    return stored(call, rounded(np.interp(real(call["x"]), knots, np.tanh(knots)) / output_quant(call).scale, "away"))


@bug("activation", NEON, function="hard_swish")
def a_sixth_written_with_three_decimals(call):
    x = real(call["x"])
    return stored(call, rounded(x * (np.clip(x + 3, 0, 6) * np.float32(0.167)) / output_quant(call).scale, "away"))


@bug("activation", ONNX, function="leaky_relu", source_type="QASYMM8_SIGNED")
def slope_chosen_by_the_sign_of_the_stored_value(call):
    x = real(call["x"])
    values = np.where(call["x"].data < 0, x * np.float32(call["alpha"]), x)
    return stored(call, rounded(values / output_quant(call).scale, "even"))


# Resizing and concatenation


@bug("resize2d", LITERT | UINT8 | NHWC, kind="bilinear")
def rounded_between_the_horizontal_and_vertical_passes(call):
    wide = call.replace(size=(call["x"].shape[1], pair(call["size"])[1])).run()
    return call.replace(x=wide).output()


@bug("resize2d", MICRO | NHWC, kind="nearest")
def input_rows_stepped_by_the_outputs_width(call):
    batch, height, width, channels = call["x"].shape
    pixels = np.arange(height)[:, None] * pair(call["size"])[1] + np.arange(width)
    return with_data(call, "x", call["x"].data.reshape(batch, -1, channels).take(pixels, axis=1, mode="wrap"))


@bug("concatenate", ONNX)
def second_inputs_quantization_used_for_later_ones(call):
    tensors = call["tensors"]
    return with_inputs(call, tensors=tensors[:2] + [QTensor(later.data, tensors[1].quant) for later in tensors[2:]])


@bug("concatenate", MICRO)
def offset_is_the_previous_inputs_length_and_not_the_running_total(call):
    output, start = np.zeros_like(call.output()), 0
    for tensor in call["tensors"]:
        part = np.moveaxis(tensor.data, call["axis"], 0)
        np.moveaxis(output, call["axis"], 0)[start : start + len(part)] = part
        start = len(part)
    return output
