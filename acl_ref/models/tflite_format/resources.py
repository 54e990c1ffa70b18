"""How the operators on resource variables are read. Streaming convolutions keep their past inputs in these."""

from ..graph import Movement, TensorInfo, Unsupported
from .node import Node, Reading

_NOTHING = Movement(list)
_COPY = Movement(lambda x: [x])


def read_call_once(node: Node) -> Reading:
    """Read a CALL_ONCE. Its graph runs now, to give the initial state, so the layer itself has nothing left to do."""
    node.variables.initialize(node.option("InitSubgraphIndex"))
    return Reading(_NOTHING, [])


def read_var_handle(node: Node) -> Reading:
    """Read a VAR_HANDLE. Its output only names a variable, so the layer has no output and nothing to do."""
    if not node.options:
        raise Unsupported("no name")
    container, name = (node.options[field].item() or b"" for field in ("Container", "SharedName"))
    node.variables.names[node.output.number] = repr((container, name))
    return Reading(_NOTHING, [], outputs=[])


def read_read_variable(node: Node) -> Reading:
    """Read a READ_VARIABLE, which copies the variable's latest version."""
    name = node.variables.name_of(node.input(0))
    if name not in node.variables.latest:
        raise Unsupported("a variable that has not been given a value")
    return Reading(_COPY, [node.variables.latest[name]])


def read_assign_variable(node: Node) -> Reading:
    """Read an ASSIGN_VARIABLE, which copies its input into a new version of the variable."""
    name, value = node.variables.name_of(node.input(0)), node.input(1)
    old: TensorInfo = node.variables.latest.get(name, value)
    if (old.shape, old.dtype) != (value.shape, value.dtype):
        raise Unsupported(f"a value of {value.dtype} {value.shape} for a variable of {old.dtype} {old.shape}")
    return Reading(_COPY, [value], state_outputs=[node.variables.new_version(name, value)])
