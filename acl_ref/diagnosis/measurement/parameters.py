"""Finding the values of a call's parameters that would give a back end's output, by least squares."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from ...checks import Array
from ...errors import AclRefError
from .model import OUTPUT, Parameter, RealModel
from .result import Measured, Reading

Values = dict[Parameter, float]

ROUNDING = 0.51  # steps between an exact result and its nearest integer, with room for float32's own error
_OTHER_ROUNDING = 0.3  # more steps, by which a back end may round worse than the reference does
_MOST_FITTED = 4096  # elements
_MOST_AT_ONCE = 3  # wrong parameters
_VALUES_PER_PARAMETER = 6  # distinct outputs that are needed to be sure of each
_MOST_TRIED = 6  # sets of parameters of one size that are fitted in full
_ITERATIONS = 6
_PROBE = 2.0**-7  # the change of a parameter from which its effect on the output is estimated


class Fitting:
    """Fits the parameters of a call in real numbers to a back end's output.

    Errors are counted in `unit`s: one step for an integer output, and a small share of the largest value for floats.
    """

    def __init__(self, model: RealModel, actual: Array, expected: Array, among: Array) -> None:
        """Only the elements that `among` marks are fitted and checked."""
        self.model, self._low, self._high = model, *model.plan.result_range
        exact = model.output({})
        usable = np.flatnonzero(among & np.isfinite(exact) & np.isfinite(expected))
        self._at = usable if usable.size <= _MOST_FITTED else self._sample(usable, actual != expected)
        self.actual, self.exact = actual.reshape(-1)[self._at].astype(float), exact.reshape(-1)[self._at]
        right = expected.reshape(-1)[self._at].astype(float)
        self.unit = 1.0
        if expected.dtype.kind == "f":
            precision = max(2.0**-16, 2 * float(np.finfo(expected.dtype).eps))
            self.unit = float(np.abs(right).max(initial=0) or 1) * precision
        # The real kernel is an approximation too, and the back end probably shares its error.
        self.reference_error = self._largest_gap(right, self.exact)
        # The slack is the largest error that still counts as rounding.
        self.slack = max(self.reference_error, ROUNDING) + _OTHER_ROUNDING
        # A clamped output does not show how far beyond the bound its value lay. Equal pairs show nothing new.
        unclamped = np.flatnonzero((self.actual > self._low) & (self.actual < self._high))
        pairs = self.exact[unclamped] + 1j * self.actual[unclamped]  # as complex numbers, which `unique` can compare
        self._free = unclamped[np.unique(pairs, return_index=True)[1]]
        self.wrong_elements = int(np.count_nonzero(self.actual != right))
        free_and_wrong = self._free[(self.actual != right)[self._free]]
        self.distinct_outputs = np.unique(self.actual[free_and_wrong]).size

    @staticmethod
    def _sample(usable: Array, wrong: Array) -> Array:
        """A random sample, which is sure to hold some of the wrong elements."""
        rng, wrong_ones = np.random.default_rng(0), usable[wrong.reshape(-1)[usable]]
        return np.concatenate([rng.choice(usable, _MOST_FITTED), wrong_ones[:: wrong_ones.size // 256 + 1]])

    def _largest_gap(self, outputs: Array, unclamped: Array) -> float:
        """The largest distance between outputs and real results, once those are clamped."""
        gaps = np.abs(outputs - unclamped.clip(self._low, self._high))
        return float(np.nan_to_num(gaps, nan=np.inf).max(initial=0)) / self.unit

    def error_of(self, unclamped: Array) -> float:
        """The largest distance of the back end's output from another whole output, once that is clamped."""
        return self._largest_gap(self.actual, unclamped.reshape(-1)[self._at])

    @property
    def error(self) -> float:
        """The largest distance of the back end's output from the call's exact result."""
        return self._largest_gap(self.actual, self.exact)

    def _gives_the_output(self, values: Values) -> bool:
        """Whether the call, with these values for its parameters, gives the back end's output to within rounding."""
        with suppress(AclRefError, ZeroDivisionError):
            return self.error_of(self.model.output(values)) <= self.slack
        return False

    def _predicted(self, values: Values) -> Array:
        """The model's results with these values, at the elements that least squares uses."""
        return np.asarray(self.model.output(values).reshape(-1)[self._at][self._free] / self.unit)

    def _slopes(self, values: Values, predicted: Array, parameters: Sequence[Parameter]) -> Array:
        """For each parameter, a column that says how the outputs change when `_moved` changes it by 1."""
        columns = [self._predicted(values | {p: _moved(p, values.get(p, p.right), _PROBE)}) for p in parameters]
        return np.asarray(np.nan_to_num((np.transpose(columns) - predicted[:, None]) / _PROBE, posinf=0, neginf=0))

    def _refined(self, parameters: Sequence[Parameter], slopes: Array) -> Values:
        """Fit these parameters by Gauss-Newton iteration, starting from the call's values and their `slopes`."""
        values, target = {p: p.right for p in parameters}, self.actual[self._free] / self.unit
        predicted = self.exact[self._free] / self.unit
        for _ in range(_ITERATIONS):
            moves = np.linalg.lstsq(slopes, np.nan_to_num(target - predicted))[0]
            values = {p: _moved(p, values[p], float(move)) for p, move in zip(parameters, moves, strict=True)}
            if np.abs(slopes @ moves).max() < 0.01:
                break
            predicted = self._predicted(values)
            slopes = self._slopes(values, predicted, parameters)
        return values

    def readings(self, parameters: Sequence[Parameter]) -> list[Reading]:
        """Find the smallest sets of these parameters that give the output with other values, the simplest first."""
        if not (self._free.size and parameters):
            return []
        residuals = (self.actual - self.exact)[self._free] / self.unit
        slopes = self._slopes({}, self.exact[self._free] / self.unit, parameters)
        # If every error is as small as rounding, a parameter must explain six standard deviations of rounding noise,
        # whose variance is 1/12. Otherwise it must explain half of the squared errors.
        least_gain = 6**2 / 12 if self.error <= self.slack else float(residuals @ residuals) / 2

        def gain(columns: tuple[int, ...]) -> float:
            """How much of the sum of squared errors these parameters remove, if their effect is linear."""
            fitted = slopes[:, columns] @ np.linalg.lstsq(slopes[:, columns], residuals)[0]
            return float(f"{fitted @ fitted:.4g}")  # rounded, so that equivalent parameters keep their order

        most = min(max(self.distinct_outputs // _VALUES_PER_PARAMETER, 1), _MOST_AT_ONCE)
        for size in range(1, most + 1):
            gains = {columns: gain(columns) for columns in combinations(range(len(parameters)), size)}
            promising = sorted((c for c in gains if gains[c] >= least_gain), key=lambda c: -gains[c])
            found = []
            for columns in promising[:_MOST_TRIED]:
                with suppress(AclRefError, ZeroDivisionError, np.linalg.LinAlgError):
                    values = self._refined([parameters[column] for column in columns], slopes[:, columns])
                    if all(map(self._is_plausible, values.items())) and self._gives_the_output(values):
                        found.append((self._reading(values), any(p.is_relative for p in values)))
            if found:
                return _likeliest(found, keep_all=size == 1)
        return []

    def _is_plausible(self, fitted: tuple[Parameter, float]) -> bool:
        """False for an operand's zero point that is beyond its type's range, even allowing for a wrong sign."""
        p, value = fitted
        if p.kind != "zero point" or p.is_relative or p.owner == OUTPUT:
            return True
        return bool(abs(value) <= 256 ** self.model.plan.operands[p.owner].dtype.itemsize)

    def _reading(self, values: Values) -> Reading:
        """Describe fitted values. Each is replaced by a notable value near it, if that fits the output no worse."""
        limit = min(max(self.error_of(self.model.output(values)), self.reference_error, ROUNDING) + 0.1, self.slack)
        remarks = {
            p: f"{value / p.right:.4g} times" if p.kind != "zero point" and p.right else ""
            for p, value in values.items()
        }
        for p in values:
            for value, remark in _notable_values(p, values[p], self.model.parameters):
                with suppress(AclRefError, ZeroDivisionError):
                    if value != p.right and self.error_of(self.model.output(values | {p: value})) <= limit:
                        values, remarks[p] = values | {p: value}, remark
                        break
        return tuple(Measured(p.name, value, p.right, remarks[p]) for p, value in values.items())

    @property
    def has_enough_values(self) -> bool:
        """Whether so many outputs differ from each other that one parameter cannot fit them by chance."""
        return bool(self.distinct_outputs >= _VALUES_PER_PARAMETER)


def _likeliest(found: list[tuple[Reading, bool]], keep_all: bool) -> list[Reading]:
    """Sort readings, each paired with whether it has a parameter that the call lacks, such as a factor on floats.

    Those whose values are all notable go first, and then those with the call's own parameters. Sets of several
    parameters have many equivalents, so unless `keep_all`, only the best kind is kept.
    """
    kinds = [(not all(m.remark.startswith("that is") for m in reading), is_relative) for reading, is_relative in found]
    order = sorted(range(len(found)), key=kinds.__getitem__)
    return [found[index][0] for index in order if keep_all or kinds[index] == min(kinds)]


def _moved(p: Parameter, value: float, move: float) -> float:
    """Change a parameter so that the output changes about linearly with `move`, and noticeably for a `move` of 1."""
    if p.divides:
        return 1 / (1 / value + move / p.right)
    if p.kind == "zero point":
        return value + move * (1 if p.is_relative else 16)
    return value + move * (abs(p.right) or 1)


def _notable_values(p: Parameter, fitted: float, parameters: Sequence[Parameter]) -> Iterator[tuple[float, str]]:
    """List values near the fitted one that hint at a mistake, such as another operand's scale, each with a remark."""

    def is_near(value: float) -> bool:
        return abs(value - fitted) <= (1.5 if p.kind == "zero point" else 0.1 * abs(fitted))

    others = [other for other in parameters if other.kind == p.kind and other != p and not other.is_relative]
    notable = [(other.right, f"that is {other.name}") for other in others if not p.is_relative]
    notable.append((-p.right, "that is its negative"))
    if p.kind == "zero point" or (p.kind.endswith("divisor") and not p.is_relative):
        notable += [] if p.is_relative else [(float(round(fitted)), "")]
    elif p.right and 0 < fitted / p.right < np.inf:
        exponent = round(float(np.log2(fitted / p.right)))
        notable.append((p.right * 2.0**exponent, f"that is 2**{exponent} times as much, as after a wrong shift"))
    yield from (entry for entry in notable if is_near(entry[0]))
    if p.kind == "zero point" and p.owner == OUTPUT and not p.is_relative and abs(fitted - p.right) < 0.75:
        yield round(fitted, 2), "part of a step, as from a rounding that leans to one side"
