"""The kernels of concatenation that every target has."""

from ...errors import bad_value
from ...kernel import Kernel, unchanged
from ...parameters.conversions import Part


def copy(citation: str) -> Kernel:
    """A kernel that stores its input unchanged."""
    return Kernel("copy", citation, unchanged, lanes=1)


def copy_only(citation: str, p: Part | None) -> Kernel:
    """The copy kernel, for a data type that the runtime cannot requantize. Another quantization is refused."""
    if p:
        allowed = f"the output's, {p.out}: this target only copies {p.out.data_type}, so quantize the input first"
        raise bad_value("the quantization of one of tensors", p.source, allowed)
    return copy(citation)
