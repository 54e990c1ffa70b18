"""How an integer SVDF is read and computed. It filters its input over features, and then each result over time.

memory = the last values of feature_weights @ x, for each filter
output = bias + the sum of memory * time_weights, over time and over each output's `rank` filters
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...checks import INT32, Array
from ...formats import QTensor, Quant
from ...targets.target import Target
from ..cells import CellBuilder
from ..graph import Cell, Recurrence, Unsupported
from .node import Node, Reading


class _Svdf(NamedTuple):
    """The constants and the quantizations of one SVDF layer."""

    batch: int
    x: Quant
    memory: Quant
    output: Quant
    feature_weights: QTensor  # (filters, features)
    time_weights: QTensor  # (filters, time steps)
    bias: Array | None
    rank: int  # the number of filters that are summed into each output


def read_svdf(node: Node) -> Reading:
    """Read an SVDF of int8 input, whose memory is an int8 or int16 variable tensor.

    Its fused activation is not read, because both runtimes leave it out for integers.
    """
    x, memory, output = node.input(rank=2), node.input(4), node.output
    if not (x.dtype == output.dtype == np.int8 and memory.dtype in (np.int8, np.int16)):
        raise Unsupported(f"input of type {x.dtype}, a state of type {memory.dtype} and output of type {output.dtype}")
    if output.quant is None or output.quant.per_channel:
        raise Unsupported("an output that does not have one scale")
    (batch, features), (filters, length), rank = x.shape, node.input(2, rank=2).shape, node.option("Rank")
    if rank < 1 or filters % rank or memory.shape != (batch, filters * length) or not (memory.size and features):
        raise Unsupported(f"rank {rank} and a state of shape {memory.shape} for weights of shape {(filters, length)}")
    svdf = _Svdf(
        batch,
        node.quant(0),
        node.quant(4),
        output.quant,
        node.weights(1, np.int8, (filters, features)),
        node.weights(2, memory.dtype, (filters, length)),
        node.vector(3, "a bias", np.int32, filters // rank) if node.has(3) else None,
        rank,
    )
    if memory.dtype == np.int16 and svdf.memory.offset:
        raise Unsupported("an int16 state with a zero point")
    work = Recurrence(partial(_svdf_cell, svdf), None, (batch, filters // rank))
    return Reading(work, [x, memory], state_outputs=[node.variables.changed_by_operator(memory)])


def _svdf_cell(svdf: _Svdf, target: Target) -> Cell:
    """Build the graph of one frame for a target, after reference/svdf.h: EvalIntegerSVDF."""
    if not target.descends_from("litert"):
        raise Unsupported(f"arithmetic that {target.name} does not have; it runs on litert and tflite-micro")
    graph, (filters, length) = CellBuilder(target), svdf.time_weights.shape
    x = graph.tensor("input", (svdf.batch, svdf.feature_weights.shape[1]), svdf.x)
    old_memory = graph.tensor("old memory", (svdf.batch, filters, length), svdf.memory)

    centred = Quant(svdf.memory.data_type, svdf.memory.scale)
    scale = _scale(target, svdf.x, svdf.feature_weights.quant, svdf.memory)
    newest = graph.rescale("features", graph.sums("feature sums", x, svdf.feature_weights), scale, centred)
    memory = graph.compute("memory", partial(_shifted_in, svdf.memory.offset), svdf.memory, old_memory, newest)
    sums = graph.compute("sums over time", partial(_sums_over_time, svdf), INT32, memory)
    scale = _scale(target, svdf.memory, svdf.time_weights.quant, svdf.output)
    return graph.finish(x, graph.rescale("output", sums, scale, svdf.output, bias=svdf.bias), (old_memory, memory))


@np.errstate(all="ignore")
def _scale(target: Target, source: Quant, weights: Quant, output: Quant) -> float:
    """What one unit of a sum of products is worth in the output's steps. Older runtimes compute that in float32."""
    precision = np.float32 if any(map(target.descends_from, ("litert-2.3", "tflite-micro-2026.09"))) else np.float64
    return float(precision(source.scale) * precision(weights.scale) / precision(output.scale))


def _shifted_in(zero_point: int, memory: Array, newest: Array) -> Array:
    """Drop each filter's oldest value, and append its newest.

    TFLite Micro adds the zero point only after it has saturated the new value, so the sum can wrap around.
    """
    return np.concatenate([memory[..., 1:], newest[..., np.newaxis] + zero_point], axis=-1)


def _sums_over_time(svdf: _Svdf, memory: Array) -> Array:
    """Weigh the memory by the time weights, and add up each output's filters in int32, which can wrap around."""
    products = np.subtract(memory, svdf.memory.offset, dtype=INT32) * svdf.time_weights.data
    filters, length = svdf.time_weights.shape
    by_output = products.reshape(*memory.shape[:-2], filters // svdf.rank, svdf.rank * length)
    return np.asarray(by_output.sum(-1, INT32))
