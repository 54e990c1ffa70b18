"""How an integer UNIDIRECTIONAL_SEQUENCE_LSTM is read. The two runtimes compute it differently: see lstm_cells."""

import math
from functools import partial

import numpy as np

from ...checks import Array
from ...formats import QTensor, Quant
from ...targets.litert.lstm import MOST_INTEGER_BITS
from ..graph import Recurrence, Unsupported
from .lstm_cells import Gate, Lstm, Projection, lstm_cell
from .node import Node, Reading

# The positions of a gate's tensors among the operator's 24 inputs: its weights for the input and for the hidden state,
# its peephole weights, its bias, and its layer normalization's weights.
_GATE_POSITIONS = {
    "input": (1, 5, 9, 12, 20),
    "forget": (2, 6, 10, 13, 21),
    "cell": (3, 7, None, 14, 22),
    "output": (4, 8, 11, 15, 23),
}
_PROJECTION_WEIGHTS, _PROJECTION_BIAS, _HIDDEN_STATE, _CELL_STATE = 16, 17, 18, 19
_TANH = 4  # as the schema numbers the activation functions


def read_lstm(node: Node) -> Reading:
    """Read an LSTM of int8 or int16 input. Its two variable tensors are the hidden state and the cell state."""
    x, hidden, cell = node.input(rank=3), node.input(_HIDDEN_STATE), node.input(_CELL_STATE)
    if x.dtype not in (np.int8, np.int16) or {hidden.dtype, node.output.dtype} != {x.dtype} or cell.dtype != np.int16:
        raise Unsupported(f"input of type {x.dtype}, or states of other types than an integer LSTM has")
    if node.option("FusedActivationFunction") != _TANH or node.option("DiagonalRecurrentTensors"):
        raise Unsupported("another activation than tanh, or diagonal recurrent weights")
    time_axis = 0 if node.option("TimeMajor") else 1
    batch, (cells, outputs) = x.shape[1 - time_axis], node.input(_GATE_POSITIONS["output"][1], rank=2).shape
    if (hidden.size, cell.size) != (batch * outputs, batch * cells) or not (x.size and cells and outputs):
        raise Unsupported(f"states of shapes {hidden.shape} and {cell.shape} for an input of shape {x.shape}")

    # Without weights of its own, the input gate is 1 minus the forget gate (CIFG).
    names = [name for name, positions in _GATE_POSITIONS.items() if name != "input" or node.has(positions[0])]
    gates = {name: _gate(node, name, cells, outputs) for name in names}
    with_peephole = {gate.peephole is not None for name, gate in gates.items() if name != "cell"}
    if len(with_peephole) > 1 or len({gate.norm is not None for gate in gates.values()}) > 1:
        raise Unsupported("peephole or normalization weights for only some of its gates")
    lstm = Lstm(
        input_shape=(batch, x.shape[2]),
        is_time_major=time_axis == 0,
        x=node.quant(0),
        hidden=node.quant(_HIDDEN_STATE),
        cell=_checked_cell_quant(node.quant(_CELL_STATE)),
        output=node.output.quant,
        before_projection=_intermediate(node, 4),
        gates=gates,
        projection=_projection(node, cells, outputs),
        cell_clip=_clip(node, "CellClip"),
    )
    new_state = [node.variables.changed_by_operator(info) for info in (hidden, cell)]
    work = Recurrence(partial(lstm_cell, lstm), time_axis, (*x.shape[:2], outputs))
    return Reading(work, [x, hidden, cell], state_outputs=new_state)


def _gate(node: Node, name: str, cells: int, outputs: int) -> Gate:
    """Read the constants of one gate."""
    for_input, for_hidden, peephole, bias, norm = _GATE_POSITIONS[name]

    def optional_vector(position: int | None) -> QTensor | None:
        return node.weights(position, np.int16, (cells,)) if position is not None and node.has(position) else None

    return Gate(
        node.weights(for_input, np.int8, (cells, node.input().shape[2])),
        node.weights(for_hidden, np.int8, (cells, outputs)),
        _bias(node, bias, cells),
        optional_vector(peephole),
        optional_vector(norm),
        _intermediate(node, list(_GATE_POSITIONS).index(name)),
    )


def _bias(node: Node, position: int, length: int) -> Array:
    """Read a bias, which is int32 for int8 input and int64 for int16."""
    return node.vector(position, "a bias", np.int32 if node.input().dtype == np.int8 else np.int64, length)


def _projection(node: Node, cells: int, outputs: int) -> Projection | None:
    """Read the layer that takes the cells' outputs to the hidden state, if there is one."""
    if not node.has(_PROJECTION_WEIGHTS):
        if cells != outputs or node.has(_PROJECTION_BIAS):
            raise Unsupported("no projection weights, though its other tensors need them")
        return None
    bias = _bias(node, _PROJECTION_BIAS, outputs) if node.has(_PROJECTION_BIAS) else None
    return Projection(node.weights(_PROJECTION_WEIGHTS, np.int8, (outputs, cells)), bias, _clip(node, "ProjClip"))


def _clip(node: Node, option: str) -> float:
    """Read a limit on magnitudes, where 0 means none."""
    if not (limit := node.real_option(option)) >= 0:
        raise Unsupported(f"a clipping limit of {limit}")
    return limit


def _intermediate(node: Node, position: int) -> Quant | None:
    """The quantization that the file states for a value inside the layer, if it states one."""
    quant = node.intermediates[position].quant if position < len(node.intermediates) else None
    return None if quant and quant.per_channel else quant


def _checked_cell_quant(quant: Quant) -> Quant:
    """Return the cell state's quantization, which must be that of a fixed-point number."""
    integer_bits = 15 + math.log2(quant.scale)
    if quant.offset or integer_bits not in range(MOST_INTEGER_BITS + 1):
        raise Unsupported(f"a cell state quantized as {quant}, and not by a power of two from 2**-15 to 2**-9")
    return quant
