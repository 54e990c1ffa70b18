"""One time step of an integer LSTM, as each runtime computes it. In real numbers both compute:

gate   = activation(input_weights @ x + recurrent_weights @ hidden + bias)    for each of the four gates
cell   = forget_gate * cell + input_gate * cell_gate
hidden = output_gate * tanh(cell)
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ...checks import INT32, Array
from ...formats import DataType, QTensor, Quant
from ...geometry import Shape
from ...targets.litert import lstm as litert
from ...targets.litert.rescale import quantize_multiplier
from ...targets.target import Target
from ..cells import CellBuilder
from ..graph import Cell, TensorInfo, Unsupported

_GATE_INPUT = Quant(DataType.QSYMM16, 2**-12)  # of the sum that a gate's activation function takes
_GATE_OUTPUT = Quant(DataType.QSYMM16, 2**-15)
_ONE = np.int16(2**15 - 1)  # as near as a gate's output comes


class Gate(NamedTuple):
    """The constants of one of an LSTM's gates."""

    input_weights: QTensor
    recurrent_weights: QTensor
    bias: Array
    peephole: QTensor | None  # a weight for each element of the cell state
    norm: QTensor | None  # the weights of its layer normalization
    before_norm: Quant | None  # of the sum that is normalized


class Projection(NamedTuple):
    """The optional fully connected layer that takes the cells' outputs to the hidden state."""

    weights: QTensor
    bias: Array | None
    clip: float  # the largest real magnitude of its output, or 0 for no limit


class Lstm(NamedTuple):
    """The constants and the quantizations of one LSTM layer."""

    input_shape: Shape  # of one time step
    is_time_major: bool
    x: Quant
    hidden: Quant
    cell: Quant
    output: Quant | None
    before_projection: Quant | None
    gates: Mapping[str, Gate]  # by name: "input", which may be missing, "forget", "cell" and "output"
    projection: Projection | None
    cell_clip: float  # the largest real magnitude of the cell state, or 0 for no limit


class _Inputs(NamedTuple):
    """The tensors that a time step starts with."""

    x: TensorInfo
    hidden: TensorInfo
    cell: TensorInfo


def lstm_cell(lstm: Lstm, target: Target) -> Cell:
    """Build the graph of one time step for a target, or raise Unsupported if its runtime cannot run this LSTM."""
    if not target.descends_from("litert"):
        raise Unsupported(f"arithmetic that {target.name} does not have; it runs on litert and tflite-micro")
    graph, batch = CellBuilder(target), lstm.input_shape[0]
    cells, outputs = lstm.gates["output"].recurrent_weights.shape
    old = _Inputs(
        graph.tensor("input", lstm.input_shape, lstm.x),
        graph.tensor("old hidden state", (batch, outputs), lstm.hidden),
        graph.tensor("old cell state", (batch, cells), lstm.cell),
    )
    build = _as_tflite_micro if target.descends_from("tflite-micro") else _as_litert
    hidden, cell = build(graph, lstm, old)
    return graph.finish(old.x, hidden, (old.hidden, hidden), (old.cell, cell))


def _function_of(gate_name: str) -> str:
    """The name of a gate's activation function."""
    return "tanh" if gate_name == "cell" else "logistic"


def _new_cell_state(graph: CellBuilder, lstm: Lstm, kept: TensorInfo, update: TensorInfo) -> TensorInfo:
    """Add the layer that sums the two parts of the cell state, and clips the sum if the LSTM has a limit."""
    limit = int(min(lstm.cell_clip / float(lstm.cell.scale), lstm.cell.data_type.max))
    # A limit of less than one step is none to LiteRT, but TFLite Micro clips to 0.
    clips = lstm.cell_clip if graph.target.descends_from("tflite-micro") else limit
    bounds: dict[str, object] = {"min_bound": -limit, "max_bound": limit} if clips else {}
    return graph.call("cell state", "add", lstm.cell, bounds, a=kept, b=update)


def _as_tflite_micro(graph: CellBuilder, lstm: Lstm, old: _Inputs) -> tuple[TensorInfo, TensorInfo]:
    """Add the layers of micro/kernels/lstm_eval.h, which are all operators. Return the new hidden and cell states."""
    forget = lstm.gates["forget"]
    if "input" not in lstm.gates or forget.peephole is not None or forget.norm is not None or lstm.projection:
        raise Unsupported("CIFG, a peephole, a projection or layer normalization, which TFLite Micro does not have")
    gates = {}
    for name, gate in lstm.gates.items():
        a = graph.fully_connected(f"{name} gate from input", old.x, gate.input_weights, gate.bias, _GATE_INPUT)
        b = graph.fully_connected(
            f"{name} gate from hidden state", old.hidden, gate.recurrent_weights, None, _GATE_INPUT
        )
        total = graph.call(f"{name} gate sum", "add", _GATE_INPUT, {}, a=a, b=b)
        gates[name] = graph.call(f"{name} gate", "activation", _GATE_OUTPUT, {"function": _function_of(name)}, x=total)

    kept = graph.call("kept cell state", "multiply", lstm.cell, {}, a=gates["forget"], b=old.cell)
    update = graph.call("cell update", "multiply", lstm.cell, {}, a=gates["input"], b=gates["cell"])
    cell = _new_cell_state(graph, lstm, kept, update)
    squashed = graph.call("tanh of cell state", "activation", _GATE_OUTPUT, {"function": "tanh"}, x=cell)
    return graph.call("hidden state", "multiply", lstm.hidden, {}, a=squashed, b=gates["output"]), cell


def _as_litert(graph: CellBuilder, lstm: Lstm, old: _Inputs) -> tuple[TensorInfo, TensorInfo]:
    """Add the layers of kernels/lstm_eval.cc: LstmStepInteger8x8_16. Return the new hidden and cell states."""
    if old.x.dtype != np.int8:
        raise Unsupported("int16 input, which only TFLite Micro takes")
    if lstm.before_projection is None or lstm.output is None or lstm.before_projection.data_type.dtype != np.int8:
        raise Unsupported("no quantization for its output or its fifth intermediate tensor, which LiteRT needs")
    cell_integer_bits = 15 + round(math.log2(lstm.cell.scale))

    forget, candidate = _litert_gate(graph, lstm, "forget", old), _litert_gate(graph, lstm, "cell", old)
    if "input" in lstm.gates:
        admit = _litert_gate(graph, lstm, "input", old)
    else:
        admit = graph.compute("input gate", lambda forget: _ONE - forget, _GATE_OUTPUT, forget)
    kept = graph.shift_right("kept cell state", graph.product("forget product", forget, old.cell), 15, lstm.cell)
    product = graph.product("input product", admit, candidate)
    update = graph.shift_right("cell update", product, 15 + cell_integer_bits, lstm.cell)
    cell = _new_cell_state(graph, lstm, kept, update)

    output_gate = _litert_gate(graph, lstm, "output", old._replace(cell=cell))  # its peephole sees the new state
    squashed = graph.call("tanh of cell state", "activation", _GATE_OUTPUT, {"function": "lstm_tanh"}, x=cell)
    product = graph.product("output product", output_gate, squashed)
    scale = float(np.float32(2**-30 / float(lstm.before_projection.scale)))
    if lstm.projection is None:
        return graph.rescale("hidden state", product, scale, lstm.before_projection), cell

    weights, bias, clip = lstm.projection
    # LiteRT subtracts this tensor's zero point, and adds it back later. That only moves the point where it saturates.
    negated = Quant(DataType.QASYMM8_SIGNED, lstm.before_projection.scale, min(-lstm.before_projection.offset, 127))
    unprojected = graph.rescale("before projection", product, scale, negated)
    sums = graph.sums("projection sums", unprojected, weights)
    limit = int(min(np.float32(clip) / lstm.output.scale, 127))
    bounds = {"min_bound": -limit, "max_bound": limit} if limit else {}  # of the stored value, whatever its zero point
    scale = _litert_scale(weights.quant, lstm.before_projection, lstm.hidden)
    return graph.rescale("hidden state", sums, scale, lstm.hidden, bias=bias, **bounds), cell


def _litert_gate(graph: CellBuilder, lstm: Lstm, name: str, given: _Inputs) -> TensorInfo:
    """Add the layers of one of LiteRT's gates, and return its output."""
    gate = lstm.gates[name]
    quant = _GATE_INPUT if gate.norm is None else gate.before_norm
    if quant is None:
        raise Unsupported("layer normalization, but no scale for the intermediate tensor that it takes")
    quant = Quant(DataType.QSYMM16, quant.scale)

    def plus(part: str, total: TensorInfo, sums: TensorInfo, weights: QTensor, source: Quant) -> TensorInfo:
        """Add the layer that rescales sums of weights times `source` values, and adds them to the gate's total."""
        multiplier, shift = quantize_multiplier(_litert_scale(weights.quant, source, quant))
        add = partial(litert.add_rescaled, multiplier=multiplier, shift=shift)
        return graph.compute(f"{name} gate {part}", add, quant, total, sums)

    sums = graph.sums(f"{name} gate input sums", given.x, gate.input_weights)
    bias = gate.bias if gate.norm is None else None  # a normalization adds the bias itself
    scale = _litert_scale(gate.input_weights.quant, lstm.x, quant)
    total = graph.rescale(f"{name} gate from input", sums, scale, quant, bias=bias)
    sums = graph.sums(f"{name} gate recurrent sums", given.hidden, gate.recurrent_weights)
    total = plus("sum", total, sums, gate.recurrent_weights, lstm.hidden)
    if gate.peephole is not None:
        weigh = partial(np.multiply, _peephole_weights(lstm, gate.peephole.data), dtype=INT32)
        products = graph.compute(f"{name} gate peephole products", weigh, INT32, given.cell)
        total = plus("with peephole", total, products, gate.peephole, lstm.cell)
    if gate.norm is not None:
        norm_scale = gate.norm.quant.scale
        multiplier, shift = quantize_multiplier(float(norm_scale))
        least_variance = max(1, int(min(np.float32(10000) * norm_scale, 2**30)))
        normalize = partial(
            litert.layer_norm,
            weights=gate.norm.data,
            bias=gate.bias,
            multiplier=multiplier,
            shift=shift,
            least_variance=least_variance,
        )
        total = graph.compute(f"{name} gate normalized", normalize, _GATE_INPUT, total)
    return graph.call(f"{name} gate", "activation", _GATE_OUTPUT, {"function": f"lstm_{_function_of(name)}"}, x=total)


def _peephole_weights(lstm: Lstm, stored: Array) -> Array:
    """The weight that LiteRT applies to each element of the cell state, of shape (batch, cells).

    It takes the rows to be as long as the hidden state's. So with a projection to fewer outputs than there are cells,
    it uses only the first weights, and the last elements get none.
    """
    batch, (cells, outputs) = lstm.input_shape[0], lstm.gates["output"].recurrent_weights.shape
    if outputs > cells:
        raise Unsupported("a peephole and more outputs than cells, where LiteRT reads past the end of the weights")
    rows_at_once = batch if lstm.is_time_major else 1  # otherwise it runs one sequence after another
    applied = np.pad(np.tile(stored[:outputs], rows_at_once), (0, rows_at_once * (cells - outputs)))
    return applied.reshape(rows_at_once, cells)


@np.errstate(all="ignore")
def _litert_scale(weights: Quant, source: Quant, output: Quant) -> float:
    """What one unit of a sum of products is worth in the output's steps. LiteRT's LSTM computes that in float32."""
    return float(weights.scale * source.scale / output.scale)
