"""Pooling and upsampling."""

from tests.judges.windows import image_size, pair, sides, sliding_padding

from ..runner import Operand
from . import clamped


def pool2d(
    runner,
    x,
    kind,
    size=None,
    stride=1,
    padding=0,
    exclude_padding=True,
    ceil_mode=False,
    layout="NHWC",
    quant=None,
    **clamps,
):
    image, destination = image_size(x, layout), Operand.result(x, quant)
    size = image if size is None else pair(size)
    window = {"size": size, "stride": pair(stride), "padding": sliding_padding(padding, image, size, stride)}
    options = {"kind": kind, "exclude_padding": exclude_padding, "ceil_mode": ceil_mode, "layout": layout}
    return clamped(runner.run("pool2d", Operand.of(x), dst=destination, **window, **options), destination, **clamps)


def upsample2d(runner, x, stride, padding=0, layout="NHWC"):
    options = {"stride": pair(stride), "padding": sides(padding), "layout": layout}
    return runner.run("upsample2d", Operand.of(x), dst=Operand.result(x), **options)
