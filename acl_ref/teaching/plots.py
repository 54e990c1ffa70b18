"""Pictures of quantized arithmetic. Needs the `plot` extra. Each function returns a Matplotlib figure."""

from __future__ import annotations

from io import BytesIO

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
from ..multiplier import MAX_SHIFT
from ..operators.quantize import quantize

with needs_extra("plot"):
    from matplotlib.colors import BoundaryNorm, ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

_BLUE, _ORANGE = "#0072b2", "#d55e00"
_BAND = "0.92"  # the grey behind errors of at most half a step
_MOST_POINTS = 2000  # in a plot of rounding errors
_MOST_CELLS = 200  # along each side of a mismatch map


class _Figure(Figure):
    """A figure that a notebook shows by itself. A plain one shows only after `%matplotlib inline` or `pyplot`."""

    def _repr_png_(self) -> bytes:
        """The figure as a PNG image, which is how a notebook asks for it."""
        self.savefig(png := BytesIO(), format="png", dpi=90)
        return png.getvalue()


def staircase(
    quant: Quant, low: float | None = None, high: float | None = None, *, target: TargetName = "neon"
) -> Figure:
    """Plot the stored value of each real, and below it the error in quantization steps.

    Args:
        quant: A quantization with one scale.
        low: The first real. With neither `low` nor `high`, there are three close-ups: of the lowest values, of those
            around real zero, and of the highest. With only one of them, the plot is 16 steps wide.
        high: The last real.
        target: The runtime whose `quantize` is plotted.

    Returns:
        A Matplotlib figure.

    Raises:
        BadTypeError: `quant` is not a `Quant` with one scale, or the target cannot quantize to its type.
        BadValueError: `high` is not above `low`.
    """
    if not isinstance(quant, Quant) or quant.per_channel:
        raise bad_type("quant", quant, "a Quant with one scale")
    ranges = _close_ups(quant) if low is None and high is None else {"": _given_range(float(quant.scale), low, high)}
    figure = _Figure((max(7, 3.4 * len(ranges)), 5), layout="constrained")
    grid = figure.subplots(2, len(ranges), sharex="col", height_ratios=(3, 1), squeeze=False)
    for (title, (start, stop)), above, below in zip(ranges.items(), *grid, strict=True):
        reals = np.linspace(start, stop, 4096, dtype=np.float32)
        stored = quantize(reals, quant, target=target).data
        unrounded = reals.astype(float) / float(quant.scale) + quant.offset
        above.plot(reals, unrounded, color="0.6", linestyle="--", linewidth=1, label="real / scale + zero point")
        above.plot(reals, stored, color=_BLUE, drawstyle="steps-mid", label="stored value")
        if start <= 0 <= stop:
            above.plot(0, quant.offset, "o", color=_ORANGE, label=f"real 0 is exactly {quant.offset}")
        above.set_title(title, fontsize=10)
        above.yaxis.set_major_locator(MaxNLocator(integer=True))
        above.ticklabel_format(useOffset=False)
        below.axhspan(-0.5, 0.5, color=_BAND)
        below.plot(reals, stored - unrounded, color=_BLUE, linewidth=0.8)
        below.set(xlabel="real value", ylim=(-1.5, 1.5))
        below.xaxis.set_major_locator(MaxNLocator(8 // len(ranges) + 1))
    grid[0, 0].set_ylabel("stored value")
    grid[1, 0].set_ylabel("error (steps)")
    entries = {line.get_label(): line for above in grid[0] for line in above.lines}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{quant.data_type}, scale {quant.scale!s}, zero point {quant.offset}")
    return figure


def _close_ups(quant: Quant) -> dict[str, tuple[float, float]]:
    """Ranges of reals, by title, that are narrow enough to show single stairs."""
    scale, data_type = float(quant.scale), quant.data_type
    centres = {
        f"below {data_type.min} it saturates": data_type.min,
        "around real 0": quant.offset,
        f"above {data_type.max} it saturates": data_type.max,
    }
    if quant.offset in (data_type.min, data_type.max):  # one of the ends shows real 0 already
        del centres["around real 0"]
    return {title: ((n - quant.offset - 4) * scale, (n - quant.offset + 4) * scale) for title, n in centres.items()}


def _given_range(scale: float, low: float | None, high: float | None) -> tuple[float, float]:
    """The checked range of reals, with a missing end put 16 steps from the other."""
    start = float(checks.real("high", high)) - 16 * scale if low is None else float(checks.real("low", low))
    stop = start + 16 * scale if high is None else float(checks.real("high", high))
    if stop <= start:
        raise bad_value("high", high, f"above low, which is {start:g}")
    return start, stop


def rounding_errors(multiplier: int, shift: int, low: int | None = None, high: int | None = None) -> Figure:
    """Plot the fixed-point stage's error for each accumulator, under four ways to round.

    Args:
        multiplier: The stage's multiplier, as `quantize_multiplier` gives it.
        shift: Its shift, which is to the right if positive.
        low: The first accumulator. By default the range is wide enough for the result to take about 25 values, half of
            them negative, and includes the accumulators on either side of each place where the result changes.
        high: The last accumulator. A range of more than 2,000 is sampled in that way too.

    Returns:
        A Matplotlib figure with one plot for each way to round. Errors of more than half a step are orange.

    Raises:
        BadTypeError: An argument is not an integer.
        BadValueError: An argument is out of range, or `high` is below `low`.
    """
    multiplier, shift = (
        checks.integer("multiplier", multiplier, 1),
        checks.integer("shift", shift, -MAX_SHIFT, MAX_SHIFT),
    )
    real = multiplier * 0.5 ** (31 + shift)
    reach = min(max(60, round(12 / real)), checks.INT32_MAX)
    low = -reach if low is None else checks.integer("low", low)
    high = checks.integer("high", reach if high is None else high, low)
    acc = _accumulators_to_plot(real, low, high)
    call = Call("output_stage", acc, "QSYMM16", stage="quantize_down_fixedpoint", multiplier=multiplier, shift=shift)
    conventions = {
        "ACL: two roundings": Variant(),
        "one rounding, ties up": roundings.rescale_once(roundings.UP),
        "one rounding, ties to even": roundings.rescale_once(roundings.EVEN),
        "plain shift (floor)": roundings.rescale_once(roundings.FLOOR),
    }
    figure = _Figure((8, 5.5), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (name, variant) in zip(grid.flat, conventions.items(), strict=True):
        error = variant.output(call) - acc * real
        is_not_nearest = np.abs(error) > 0.5
        axes.axhspan(-0.5, 0.5, color=_BAND)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.scatter(acc[~is_not_nearest], error[~is_not_nearest], 9 if len(acc) < 400 else 2, _BLUE)
        axes.scatter(acc[is_not_nearest], error[is_not_nearest], 16 if is_not_nearest.sum() < 200 else 2, _ORANGE)
        axes.set_title(f"{name}\nmean {error.mean():+.3f}, worst {np.abs(error).max():.4f}", fontsize=10)
    figure.suptitle(f"Multiplier {multiplier}, shift {shift}. Orange: not the nearest integer")
    figure.supxlabel("accumulator")
    figure.supylabel("result - exact (steps)")
    return figure


def _accumulators_to_plot(real: float, low: int, high: int) -> Array:
    """All from `low` to `high`, or a sample of them that keeps those next to a tie, where the ways to round differ."""
    if high - low < _MOST_POINTS:
        return np.arange(low, high + 1)
    spread = np.linspace(low, high, _MOST_POINTS)
    ties = (np.unique(np.floor(spread * real)) + 0.5) / real
    sample = np.concatenate([spread, np.floor(ties), np.ceil(ties)])
    return np.unique(sample[(low <= sample) & (sample <= high)].astype(np.int64))


def _worst_along(differences: Array, axis: int, group: int) -> Array:
    """The difference of the largest magnitude in each `group` of neighbours along `axis`."""
    starts = np.arange(0, differences.shape[axis], group)
    highest, lowest = np.maximum.reduceat(differences, starts, axis), np.minimum.reduceat(differences, starts, axis)
    return np.where(highest >= -lowest, highest, lowest)


def mismatch_map(diagnosis: Diagnosis) -> Figure:
    """Draw where a diagnosis's mismatches are: by row and column, or for images by pixel.

    Where one cell stands for several elements, such as a pixel's channels, it shows the largest difference among them.

    Args:
        diagnosis: What `diagnose` returned.

    Returns:
        A Matplotlib figure.

    Raises:
        BadTypeError: `diagnosis` is something else.
        BadValueError: The outputs are empty, or could not be compared element by element.
    """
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
    figure = _Figure((7, 4.5), layout="constrained")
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
