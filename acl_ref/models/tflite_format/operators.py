"""The table of the TFLite operators that can be read. A new one needs an entry here, and a function to read it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ...checks import Array
from .. import movements
from . import arithmetic, detection, functions, indexing, lstm, moving, resources, stored_values, svdf, weighted
from .node import Node, Reading
from .records import RETIRED, Storage


class Rule(NamedTuple):
    """All that the reader knows about one of the file's operators."""

    read: Callable[[Node], Reading]
    most_inputs: int | None = 1  # None for any number
    # The fields of its table of options, in the schema's order. `read` uses each, or has a reason to ignore it. An
    # operator that sets a later field is refused.
    options: str = ""
    special_inputs: Mapping[int, Storage] = {}  # by position, the inputs that need not be plain tensors
    output: Storage | None = Storage.PLAIN  # None if it has no output


_ACTIVATION = "FusedActivationFunction"
_WINDOW = "Padding StrideW StrideH"
_DILATION = "DilationWFactor DilationHFactor"
_POOL = f"{_WINDOW} FilterWidth FilterHeight {_ACTIVATION}"
_INT4_WEIGHTS = {1: Storage.INT4}
_HANDLE = {0: Storage.RESOURCE}


def _function(function: Callable[..., Array], inputs: int, kinds: str) -> Rule:
    """The rule for a NumPy function of stored values, whose type is of one of NumPy's `kinds`."""
    return Rule(partial(stored_values.read_function, function, inputs, kinds), inputs)


OPERATORS: dict[str, Rule] = {
    # Sums of products
    "CONV_2D": Rule(weighted.read_conv2d, 3, f"{_WINDOW} {_ACTIVATION} {_DILATION} QuantizedBiasType", _INT4_WEIGHTS),
    "DEPTHWISE_CONV_2D": Rule(
        weighted.read_depthwise, 3, f"{_WINDOW} DepthMultiplier {_ACTIVATION} {_DILATION}", _INT4_WEIGHTS
    ),
    "TRANSPOSE_CONV": Rule(weighted.read_transpose_conv, 4, f"{_WINDOW} {_ACTIVATION} QuantizedBiasType"),
    "CUSTOM (Convolution2DTransposeBias)": Rule(weighted.read_transpose_conv_with_bias, 3),
    "FULLY_CONNECTED": Rule(
        weighted.read_fully_connected,
        3,
        f"{_ACTIVATION} WeightsFormat KeepNumDims AsymmetricQuantizeInputs QuantizedBiasType",
        _INT4_WEIGHTS,
    ),
    "BATCH_MATMUL": Rule(weighted.read_batch_matmul, 2, "AdjX AdjY AsymmetricQuantizeInputs"),
    # Other operators that rescale
    "AVERAGE_POOL_2D": Rule(partial(arithmetic.read_pool, "avg"), 1, _POOL),
    "MAX_POOL_2D": Rule(partial(arithmetic.read_pool, "max"), 1, _POOL),
    "MEAN": Rule(partial(arithmetic.read_reduction, "mean"), 2, "KeepDims"),
    "SUM": Rule(partial(arithmetic.read_reduction, "reduce_sum"), 2, "KeepDims"),
    "ADD": Rule(partial(arithmetic.read_pairwise, "add", np.add), 2, f"{_ACTIVATION} PotScaleInt16"),
    "SUB": Rule(partial(arithmetic.read_pairwise, "subtract", np.subtract), 2, f"{_ACTIVATION} PotScaleInt16"),
    "MUL": Rule(partial(arithmetic.read_pairwise, "multiply", np.multiply), 2, _ACTIVATION),
    "DIV": Rule(partial(arithmetic.read_elementwise, "divide", stored_values.truncating_divide), 2, _ACTIVATION),
    "SQUARED_DIFFERENCE": Rule(
        partial(arithmetic.read_elementwise, "squared_difference", stored_values.squared_difference), 2
    ),
    "PRELU": Rule(partial(arithmetic.read_elementwise, "prelu", None), 2),
    "LEAKY_RELU": Rule(partial(arithmetic.read_activation, "leaky_relu"), 1, "Alpha"),
    **{
        name: Rule(partial(arithmetic.read_activation, name.lower()))
        for name in ("LOGISTIC", "TANH", "HARD_SWISH", "RELU", "RELU6", "RELU_N1_TO_1", "EXP", "SQRT", "RSQRT")
    },
    "ABS": Rule(arithmetic.read_abs),
    "SOFTMAX": Rule(arithmetic.read_softmax, 1, "Beta"),
    "CONCATENATION": Rule(arithmetic.read_concatenation, None, f"Axis {_ACTIVATION}"),
    "RESIZE_BILINEAR": Rule(
        partial(arithmetic.read_resize, "bilinear"), 2, f"{RETIRED} {RETIRED} AlignCorners HalfPixelCenters"
    ),
    "RESIZE_NEAREST_NEIGHBOR": Rule(partial(arithmetic.read_resize, "nearest"), 2, "AlignCorners HalfPixelCenters"),
    "QUANTIZE": Rule(arithmetic.read_quantize),
    "DEQUANTIZE": Rule(arithmetic.read_dequantize, special_inputs={0: Storage.INT4}),
    # Arithmetic that no public operator covers
    "L2_NORMALIZATION": Rule(functions.read_l2_normalization, 1, _ACTIVATION),
    "LOG": Rule(functions.read_log),
    "GELU": Rule(functions.read_gelu, 1, "Approximate"),
    "ELU": Rule(functions.read_elu),
    "RELU_0_TO_1": Rule(functions.read_relu_0_to_1),
    "POW": Rule(functions.read_pow, 2),
    "LOG_SOFTMAX": Rule(functions.read_log_softmax),
    "ADD_N": Rule(functions.read_add_n, None),
    "CUMSUM": Rule(functions.read_cumsum, 2, "Exclusive Reverse"),
    # State
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Rule(
        lstm.read_lstm,
        24,
        f"{_ACTIVATION} CellClip ProjClip TimeMajor AsymmetricQuantizeInputs DiagonalRecurrentTensors",
    ),
    "SVDF": Rule(svdf.read_svdf, 5, f"Rank {_ACTIVATION} AsymmetricQuantizeInputs"),
    "CALL_ONCE": Rule(resources.read_call_once, 0, "InitSubgraphIndex", output=None),
    "VAR_HANDLE": Rule(resources.read_var_handle, 0, "Container SharedName", output=Storage.RESOURCE),
    "READ_VARIABLE": Rule(resources.read_read_variable, special_inputs=_HANDLE),
    "ASSIGN_VARIABLE": Rule(resources.read_assign_variable, 2, special_inputs=_HANDLE, output=None),
    # Moving data
    "RESHAPE": Rule(moving.read_reshape, 2, "NewShape"),
    "SQUEEZE": Rule(moving.read_squeeze, 1, "SqueezeDims"),
    "EXPAND_DIMS": Rule(moving.read_expand_dims, 2),
    "TRANSPOSE": Rule(moving.read_transpose, 2),
    "PAD": Rule(moving.read_pad, 3),
    "PADV2": Rule(moving.read_pad, 3),
    "SPLIT": Rule(moving.read_split, 2, "NumSplits"),
    "SPLIT_V": Rule(moving.read_split_v, 3, "NumSplits"),
    "PACK": Rule(moving.read_pack, None, "ValuesCount Axis"),
    "UNPACK": Rule(moving.read_unpack, 1, "Num Axis"),
    "SLICE": Rule(moving.read_slice, 3),
    "STRIDED_SLICE": Rule(
        moving.read_strided_slice, 4, "BeginMask EndMask EllipsisMask NewAxisMask ShrinkAxisMask Offset"
    ),
    "DEPTH_TO_SPACE": Rule(moving.read_depth_to_space, 1, "BlockSize"),
    "SPACE_TO_DEPTH": Rule(moving.read_space_to_depth, 1, "BlockSize"),
    "SHAPE": Rule(moving.read_shape, 1, "OutType"),
    "RANK": Rule(moving.read_rank),
    "BROADCAST_ARGS": Rule(moving.read_broadcast_args, 2),
    "CAST": Rule(moving.read_cast, 1, "InDataType OutDataType"),
    "ARG_MAX": Rule(partial(moving.read_arg_extreme, movements.arg_max), 2, "OutputType"),
    "ARG_MIN": Rule(partial(moving.read_arg_extreme, movements.arg_min), 2, "OutputType"),
    # Picking, repeating and generating elements
    "GATHER": Rule(indexing.read_gather, 2, "Axis BatchDims"),
    "GATHER_ND": Rule(indexing.read_gather_nd, 2),
    "SCATTER_ND": Rule(indexing.read_scatter_nd, 3),
    "ONE_HOT": Rule(indexing.read_one_hot, 4, "Axis"),
    "TILE": Rule(indexing.read_tile, 2),
    "MIRROR_PAD": Rule(indexing.read_mirror_pad, 2, "Mode"),
    "REVERSE_V2": Rule(indexing.read_reverse, 2),
    "BROADCAST_TO": Rule(partial(indexing.read_broadcast, 0, 1), 2),
    "FILL": Rule(partial(indexing.read_broadcast, 1, 0), 2),
    "RANGE": Rule(indexing.read_range, 3),
    "TOPK_V2": Rule(indexing.read_top_k, 2),
    "SPACE_TO_BATCH_ND": Rule(indexing.read_space_to_batch, 3),
    "BATCH_TO_SPACE_ND": Rule(indexing.read_batch_to_space, 3),
    "DENSIFY": Rule(indexing.read_densify, special_inputs={0: Storage.SPARSE}),
    # Comparing and combining stored values
    "MAXIMUM": _function(stored_values.maximum, 2, "iuf"),
    "MINIMUM": _function(stored_values.minimum, 2, "iuf"),
    "FLOOR_DIV": _function(stored_values.floor_divide, 2, "if"),
    "FLOOR_MOD": _function(stored_values.floor_remainder, 2, "if"),
    "NEG": _function(np.negative, 1, "if"),
    "SIGN": _function(stored_values.sign, 1, "if"),
    "SQUARE": _function(np.square, 1, "f"),
    "FLOOR": _function(np.floor, 1, "f"),
    "CEIL": _function(np.ceil, 1, "f"),
    "ROUND": _function(np.rint, 1, "f"),
    "ZEROS_LIKE": _function(np.zeros_like, 1, "if"),
    "LOGICAL_AND": _function(np.logical_and, 2, "b"),
    "LOGICAL_OR": _function(np.logical_or, 2, "b"),
    "LOGICAL_NOT": _function(np.logical_not, 1, "b"),
    **{
        name: Rule(partial(stored_values.read_comparison, getattr(np, name.lower())), 2)
        for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    },
    "SELECT": Rule(partial(stored_values.read_select, False), 3),
    "SELECT_V2": Rule(partial(stored_values.read_select, True), 3),
    "REDUCE_MAX": Rule(partial(stored_values.read_reduction, stored_values.largest, "iuf"), 2, "KeepDims"),
    "REDUCE_MIN": Rule(partial(stored_values.read_reduction, stored_values.smallest, "iuf"), 2, "KeepDims"),
    "REDUCE_PROD": Rule(partial(stored_values.read_reduction, np.prod, "i"), 2, "KeepDims"),
    "REDUCE_ANY": Rule(partial(stored_values.read_reduction, np.any, "b"), 2, "KeepDims"),
    "REDUCE_ALL": Rule(partial(stored_values.read_reduction, np.all, "b"), 2, "KeepDims"),
    "CUSTOM (TFLite_Detection_PostProcess)": Rule(detection.read_detection, 3),
}
