"""ONNX's sliding windows, and the rules for pooling. A window of one dimension is read as one of height 1."""

from typing import NamedTuple

from ... import geometry
from ...formats import Quant
from ...geometry import Pair, Shape
from ..graph import Arithmetic, TensorInfo, Unsupported
from .nodes import Node
from .rule import Reading, Rule, Site

WINDOW_ATTRIBUTES = "auto_pad dilations kernel_shape pads strides"
_PADDING_MODES = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")


def as_image(shape: Shape) -> Shape:
    """The NCHW shape of a tensor that has one or two axes after its channels."""
    if len(shape) not in (3, 4):
        raise Unsupported(f"a tensor of shape {shape}, where it takes windows of one or two dimensions")
    return shape if len(shape) == 4 else (*shape[:2], 1, shape[2])


def _listed(node: Node, name: str, length: int, default: int) -> list[int]:
    """An attribute of `length` integers, none of them below `default`, which also fills in for a missing one."""
    values = node.integers(name) or [default] * length
    if len(values) != length or min(values, default=default) < default:
        raise Unsupported(f"{name} of {values[:8]}")
    return values


def per_axis(node: Node, name: str, shape: Shape, default: int) -> Pair:
    """An attribute with a value for each axis of the window, as (height, width). None may be below the default."""
    height, width = [default, *_listed(node, name, len(shape) - 2, default)][-2:]
    return height, width


class Sliding(NamedTuple):
    """A node's window, in the terms of acl_ref's operators."""

    size: Pair
    stride: Pair
    dilation: Pair
    padding: tuple[int, int, int, int]  # top, bottom, left, right
    ceil_mode: bool

    @staticmethod
    def stated_padding(node: Node, shape: Shape) -> tuple[int, int, int, int]:
        """The attribute `pads`, which lists the starts of all axes before their ends."""
        pads = _listed(node, "pads", 2 * (len(shape) - 2), 0)
        return (0, 0, pads[0], pads[1]) if len(shape) == 3 else (pads[0], pads[2], pads[1], pads[3])

    @property
    def options(self) -> dict[str, object]:
        """The arguments that convolutions and pools have in common."""
        return {"stride": self.stride, "padding": self.padding, "layout": "NCHW"}

    def output_shape(self, x: TensorInfo, channels: int) -> Shape | None:
        """The shape to give the operator's result, if the window has one dimension. Otherwise it has that already."""
        if len(x.shape) == 4:
            return None
        window = geometry.sliding((1, x.shape[2]), self.size, self.stride, self.padding, self.dilation, self.ceil_mode)
        return x.shape[0], channels, window[1].outputs


def sliding(node: Node, shape: Shape, size: Shape) -> Sliding:
    """The window of (height, width) `size` that a node slides over an input of `shape`."""
    image = as_image(shape)[2:]
    stride, dilation = per_axis(node, "strides", shape, 1), per_axis(node, "dilations", shape, 1)
    mode = node.choice("auto_pad", _PADDING_MODES)
    padding = (0, 0, 0, 0) if mode == "VALID" else Sliding.stated_padding(node, shape)
    if mode.startswith("SAME"):
        rows, columns = geometry.sliding(image, (size[0], size[1]), stride, "same", dilation)
        padding = rows.before, rows.after, columns.before, columns.after
        if mode == "SAME_LOWER":  # the odd position goes to the start
            padding = rows.after, rows.before, columns.after, columns.before
    return Sliding((size[0], size[1]), stride, dilation, padding, bool(node.integer("ceil_mode", 0)))


def _crops_its_start(node: Node, image: Shape, window: Sliding) -> bool:
    """Whether a pool's `auto_pad` leaves so many pixels unused that the runtime skips some at the start of an axis."""
    fewest = {"SAME_UPPER": 2, "SAME_LOWER": 3}.get(node.choice("auto_pad", _PADDING_MODES))
    axes = zip(image, window.size, window.stride, strict=True)
    return fewest is not None and any((length - 1) % stride + 1 - size >= fewest for length, size, stride in axes)


def _pool(site: Site, x: TensorInfo, kind: str, quant: Quant | None) -> Reading:
    """A call of the operator `pool2d` with the node's window."""
    if site.node.integer("channels_last", 0) or not site.node.integers("kernel_shape"):
        raise Unsupported("channels_last, or no kernel_shape")
    window = sliding(site.node, x.shape, per_axis(site.node, "kernel_shape", x.shape, 1))
    if window.dilation != (1, 1):
        raise Unsupported("dilations")
    if _crops_its_start(site.node, as_image(x.shape)[2:], window):
        raise Unsupported("an auto_pad that comes to negative padding, since its stride is far above its kernel_shape")
    options = {"kind": kind, "size": window.size, "ceil_mode": window.ceil_mode, "quant": quant, **window.options}
    options["exclude_padding"] = not site.node.integer("count_include_pad", 0)
    work = Arithmetic("pool2d", ("x",), options, as_image(x.shape), window.output_shape(x, x.shape[1]))
    return Reading(work, [x], x.dtype, quant)


def max_pool(site: Site) -> Reading:
    """Read a MaxPool of floats or of stored integers."""
    x = site.stored()
    return _pool(site, x, "max", x.quant)


def average_pool(site: Site) -> Reading:
    """Read an AveragePool of floats."""
    return _pool(site, site.floats(), "avg", None)


def qlinear_average_pool(site: Site) -> Reading:
    """Read a QLinearAveragePool."""
    x = site.quantized()
    return _pool(site, x, "avg", site.quant(3, x.dtype))


def _global_average(site: Site, x: TensorInfo, quant: Quant | None) -> Reading:
    """A call of the operator `mean` over all of x's axes but its batch and its channels."""
    if len(x.shape) < 3:
        raise Unsupported(f"an input of shape {x.shape}, which has no axis after its channels")
    axes = range(1, len(x.shape) - 1) if site.node.integer("channels_last", 0) else range(2, len(x.shape))
    work = Arithmetic("mean", ("x",), {"axis": tuple(axes), "keepdims": True, "quant": quant})
    return Reading(work, [x], x.dtype, quant)


def global_average_pool(site: Site) -> Reading:
    """Read a GlobalAveragePool of floats."""
    return _global_average(site, site.floats(), None)


def qlinear_global_average_pool(site: Site) -> Reading:
    """Read a QLinearGlobalAveragePool."""
    x = site.quantized()
    return _global_average(site, x, site.quant(3, x.dtype))


_AVERAGE_ATTRIBUTES = f"{WINDOW_ATTRIBUTES} ceil_mode count_include_pad"
RULES = {
    "AveragePool": Rule(average_pool, 1, _AVERAGE_ATTRIBUTES),
    "GlobalAveragePool": Rule(global_average_pool),
    "MaxPool": Rule(max_pool, 1, f"{WINDOW_ATTRIBUTES} ceil_mode storage_order"),
    "QLinearAveragePool": Rule(qlinear_average_pool, 5, f"{_AVERAGE_ATTRIBUTES} channels_last"),
    "QLinearGlobalAveragePool": Rule(qlinear_global_average_pool, 5, "channels_last"),
}
