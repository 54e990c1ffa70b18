"""The rules for LSTM and GRU, which run in float. Only their first output is given: each time step's hidden state."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...checks import FLOAT32, FLOAT64, Array
from ..graph import Stack, Unsupported
from ..movements import LIBRARY_ROUNDINGS, bounded
from .rule import Reading, Rule, Site

# A cell computes the next state, which is a list that starts with the hidden state. It takes what the input adds to the
# gates' sums, a function that gives what a hidden state adds to them, and the present state.
Cell = Callable[[Array, Callable[[Array], Array], list[Array]], list[Array]]

_FIRST_STATE = 5  # the position among the node's inputs


def _sigmoid(x: Array) -> Array:
    """The logistic function, written with tanh so that it cannot overflow."""
    return np.asarray((1 + np.tanh(x / 2)) / 2)


def _lstm_cell(of_input: Array, of_hidden: Callable[[Array], Array], state: list[Array]) -> list[Array]:
    """One time step of an LSTM."""
    hidden, memory = state
    input_gate, output_gate, forget_gate, candidate = np.split(of_input + of_hidden(hidden), 4, axis=-1)
    memory = _sigmoid(forget_gate) * memory + _sigmoid(input_gate) * np.tanh(candidate)
    return [_sigmoid(output_gate) * np.tanh(memory), memory]


def _gru_cell(
    resets_last: bool, of_input: Array, of_hidden: Callable[[Array], Array], state: list[Array]
) -> list[Array]:
    """One time step of a GRU. Its reset gate scales the hidden state, or with `resets_last` that state's terms."""
    (hidden,) = state
    inputs, recurrent = (np.split(terms, 3, axis=-1) for terms in (of_input, of_hidden(hidden)))
    update, reset = (_sigmoid(inputs[gate] + recurrent[gate]) for gate in range(2))
    remembered = reset * recurrent[2] if resets_last else np.split(of_hidden(reset * hidden), 3, axis=-1)[2]
    return [(1 - update) * np.tanh(inputs[2] + remembered) + update * hidden]


def _terms(weights: Array, bias: Array, x: Array) -> Array:
    """What a vector adds to each gate's sums."""
    return np.asarray(x @ weights.T + bias)


def _recurrent(site: Site, cell: Cell, gates: int, state_size: int) -> Reading:
    """A layer that runs `cell` along its input's first axis, in one direction or both."""
    x, direction = site.floats(), site.node.choice("direction", ("forward", "reverse", "bidirectional"))
    time_orders = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}[direction]
    units, directions = site.node.integer("hidden_size"), len(time_orders)
    input_weights, hidden_weights = (site.float_constant(position).astype(FLOAT64) for position in (1, 2))
    shapes = [(directions, gates * units, length) for length in (*x.shape[2:], units)]
    if len(x.shape) != 3 or [input_weights.shape, hidden_weights.shape] != shapes:
        raise Unsupported(f"weights that do not fit its hidden_size and an input of shape {x.shape}")
    if site.node.integer("layout", 0) or site.node.integer("input_forget", 0) or set(site.integers(4)) - {x.shape[0]}:
        raise Unsupported("layout, input_forget, or sequences of several lengths")

    def constant_or_zeros(position: int, *shape: int) -> Array:
        return site.float_constant(position).reshape(shape) if site.has(position) else np.zeros(shape)

    biases = constant_or_zeros(3, directions, 2, gates * units)  # for the input, and for the hidden state
    first_state = [constant_or_zeros(_FIRST_STATE + i, directions, x.shape[1], units) for i in range(state_size)]

    def run(stack: Stack) -> Stack:
        result = np.empty((*stack.shape[:2], directions, x.shape[1], units))
        for way, order in enumerate(time_orders if len(stack) else ()):
            of_inputs = _terms(input_weights[way], biases[way, 0], stack)
            of_hidden = partial(_terms, hidden_weights[way], biases[way, 1])
            state = [part[way] for part in first_state]
            for time in range(x.shape[0])[::order]:
                state = cell(of_inputs[:, time], of_hidden, state)
                result[:, time, way] = state[0]
        return result

    def largest_sum(stack: Stack) -> Stack:
        """The largest that any gate's sum can be in size. Any output may inherit that sum's rounding errors."""
        weights = np.abs(input_weights).reshape(-1, x.shape[2])
        of_input = (np.abs(stack) @ weights.T).max((1, 2, 3), initial=0)
        of_the_rest = np.abs(hidden_weights).sum(-1).max() + np.abs(biases).sum(1).max()
        return np.asarray(1 + of_input + of_the_rest).reshape(-1, 1, 1, 1, 1)

    return Reading(bounded(run, x.shape[2] + units + LIBRARY_ROUNDINGS, largest_sum), [x], FLOAT32)


def lstm(site: Site) -> Reading:
    """Read an LSTM with the usual activations, and without peepholes."""
    if site.has(7):
        raise Unsupported("peepholes")
    return _recurrent(site, _lstm_cell, gates=4, state_size=2)


def gru(site: Site) -> Reading:
    """Read a GRU with the usual activations."""
    cell = partial(_gru_cell, bool(site.node.integer("linear_before_reset", 0)))
    return _recurrent(site, cell, gates=3, state_size=1)


RULES = {
    "GRU": Rule(gru, 6, "direction hidden_size layout linear_before_reset"),
    "LSTM": Rule(lstm, 8, "direction hidden_size input_forget layout"),
}
