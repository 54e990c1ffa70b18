"""Pictures of quantized arithmetic. Needs the `plot` extra. Each function returns a Matplotlib figure."""

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..choices import TargetName
from ..diagnosis import roundings
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.variants import Variant
from ..errors import bad_type, bad_value, needs_extra
from ..formats import Quant
from ..operators.quantize import quantize

with needs_extra("plot"):
    from matplotlib.colors import BoundaryNorm, ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

_BLUE, _ORANGE = "#0072b2", "#d55e00"
_MOST_CELLS = 200  # along each side of a mismatch map


def staircase(
    quant: Quant, low: float | None = None, high: float | None = None, *, target: TargetName = "neon"
) -> Figure:
    """The stored value for each real from `low` to `high` (by default a little past the range), and its error."""
    if not isinstance(quant, Quant) or quant.per_channel:
        raise bad_type("quant", quant, "a Quant with one scale")
    data_type, scale = quant.data_type, float(quant.scale)
    margin = (data_type.max - data_type.min) / 16
    start = (data_type.min - quant.offset - margin) * scale if low is None else float(checks.real("low", low))
    stop = (data_type.max - quant.offset + margin) * scale if high is None else float(checks.real("high", high, start))
    x = np.linspace(start, stop, 4096, dtype=np.float32)
    stored, ideal = quantize(x, quant, target=target).data, x.astype(float) / scale + quant.offset
    figure = Figure((7, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    above.plot(x, ideal, color="0.6", linestyle="--", linewidth=1, label="real / scale + zero point")
    above.plot(x, stored, color=_BLUE, drawstyle="steps-mid", label="stored value")
    if start <= 0 <= stop:
        above.plot(0, quant.offset, "o", color=_ORANGE, label=f"real 0 is exactly {quant.offset}")
    above.set(title=f"{data_type}, scale {quant.scale!s}, zero point {quant.offset}", ylabel="stored value")
    above.yaxis.set_major_locator(MaxNLocator(integer=True))
    above.legend()
    below.plot(x, stored - ideal, color=_BLUE, linewidth=0.8)
    below.set(xlabel="real value", ylabel="error (steps)", ylim=(-1.5, 1.5))
    return figure


def rounding_errors(multiplier: int, shift: int, low: int = -60, high: int = 60) -> Figure:
    """The fixed-point stage's error on the accumulators from `low` to `high`, under four rounding conventions."""
    low = checks.integer("low", low)
    acc = np.arange(low, checks.integer("high", high, low, low + 100_000) + 1)
    call = Call("output_stage", acc, "QSYMM16", stage="quantize_down_fixedpoint", multiplier=multiplier, shift=shift)
    conventions = {
        "ACL: two roundings": Variant(),
        "one rounding, ties up": roundings.rescale_once(roundings.UP),
        "one rounding, ties to even": roundings.rescale_once(roundings.EVEN),
        "plain shift (floor)": roundings.rescale_once(roundings.FLOOR),
    }
    figure = Figure((8, 5.5), layout="constrained")
    for axes, (name, variant) in zip(
        figure.subplots(2, 2, sharex=True, sharey=True).flat, conventions.items(), strict=True
    ):
        error = variant.output(call) - acc * (multiplier * 0.5 ** (31 + shift))
        axes.axhspan(-0.5, 0.5, color="0.92")
        axes.scatter(acc, error, 9, np.where(np.abs(error) > 0.5, _ORANGE, _BLUE))
        axes.set_title(f"{name}\nmean {error.mean():+.3f}, worst {np.abs(error).max():.3f}", fontsize=10)
    figure.suptitle(f"Multiplier {multiplier}, shift {shift}; the band is half a step")
    figure.supxlabel("accumulator")
    figure.supylabel("result - exact (steps)")
    return figure


def _worst_along(differences: Array, axis: int, group: int) -> Array:
    starts = np.arange(0, differences.shape[axis], group)
    highest, lowest = np.maximum.reduceat(differences, starts, axis), np.minimum.reduceat(differences, starts, axis)
    return np.where(highest >= -lowest, highest, lowest)


def mismatch_map(diagnosis: Diagnosis) -> Figure:
    """Where a diagnosis's mismatches are: by row and column, or for images by pixel. A cell shows its worst."""
    if not isinstance(diagnosis, Diagnosis):
        raise bad_type("diagnosis", diagnosis, "what diagnose returns")
    if diagnosis.expected is None or diagnosis.problem or not diagnosis.actual.size:
        raise bad_value("diagnosis.problem", diagnosis.problem, "None, for outputs of one shape that are not empty")
    gaps, layout = np.atleast_2d(diagnosis.differences()), diagnosis.call.get("layout")
    if layout:
        channel = layout.index("C")
        gaps = _worst_along(gaps, channel, gaps.shape[channel]).squeeze(channel)
    gaps = gaps.reshape(-1, gaps.shape[-1])
    rows, columns = gaps.shape
    for axis in (0, 1):
        gaps = _worst_along(gaps, axis, -(-gaps.shape[axis] // _MOST_CELLS))
    figure = Figure((7, 4.5), layout="constrained")
    axes, colours = figure.subplots(), ListedColormap([_BLUE, "#8fc7e8", "#f4f4f4", "#f2b27d", _ORANGE])
    norm, extent = BoundaryNorm(np.arange(-2.5, 3), 5), (-0.5, columns - 0.5, rows - 0.5, -0.5)
    image = axes.imshow(gaps.clip(-2, 2), colours, norm, aspect="auto", interpolation="nearest", extent=extent)
    unit = "ulps" if diagnosis.actual.dtype.kind == "f" else "steps"
    figure.colorbar(image, label=f"actual - expected ({unit})").set_ticks(
        range(-2, 3), labels=["-2 or less", "-1", "0", "+1", "+2 or more"]
    )
    causes = ", ".join(diagnosis.causes[:3]) or ("no known cause" if diagnosis.count else "all match")
    axes.set_title(f"{diagnosis.call.operator}: {diagnosis.count:,} of {diagnosis.actual.size:,} differ\n{causes}")
    axes.set(xlabel="x (worst of all channels)" if layout else "column", ylabel="y" if layout else "row")
    for ticks in (axes.xaxis, axes.yaxis):
        ticks.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
