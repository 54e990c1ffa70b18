"""What a measurement finds."""

from typing import Literal, NamedTuple, TypeAlias

# "sum" and "stage" are the two halves of a layer. "parameter" is a scale, zero point, slope or divisor. "operator"
# means that the output is another operator's result, and "order" that it has the right values in the wrong places.
Fault: TypeAlias = Literal["sum", "stage", "parameter", "operator", "order", "rounding"]

_MOST_READINGS_SHOWN = 3


class Implied(NamedTuple):
    """The output stage that one channel's outputs imply. A field is None where it has the call's value.

    A wrong offset and a wrong bias both lift the outputs, so `offset` and `bias` are two readings of one finding.
    """

    channel: int
    multiplier: float | None
    offset: float | None
    bias: int | None
    min_bound: int | None
    max_bound: int | None


class Measured(NamedTuple):
    """The value of one parameter that the output implies, and the value that the call gives it."""

    name: str  # such as "a's scale", "the output's zero point", "alpha" or "the divisor"
    value: float
    right: float
    remark: str = ""  # what else the value is, such as "that is b's scale"

    def __str__(self) -> str:
        return f"{self.name} {self.value:.5g}, not {self.right:.5g}" + (f" ({self.remark})" if self.remark else "")


Reading: TypeAlias = tuple[Measured, ...]  # parameters that together give the output, to within rounding


class Measurement(NamedTuple):
    """What a wrong output implies about the back end that gave it."""

    fault_in: Fault | None  # None if the output shows too little, or no parameter accounts for it
    findings: list[str]  # the report's lines
    implied: list[Implied] = []  # for a wrong stage: each channel that differs  # noqa: RUF012
    readings: list[Reading] = []  # for wrong parameters: alternatives, of which each gives the output  # noqa: RUF012
    result_of: str | None = None  # for another operator's result: that operator

    @property
    def is_definite(self) -> bool:
        """Whether it found a number or an operator, and not only the part that is at fault."""
        return bool(self.implied or self.readings or self.result_of)

    def as_dict(self) -> dict[str, object]:
        """The measurement as plain values, for JSON."""
        return {
            "fault_in": self.fault_in,
            "implied": [found._asdict() for found in self.implied],
            "readings": [[found._asdict() for found in reading] for reading in self.readings],
            "result_of": self.result_of,
        }

    def lines(self) -> list[str]:
        """The measurement as a report shows it."""
        return self.findings


def wrong_parameters(readings: list[Reading], title: str, is_sure: bool) -> Measurement:
    """The measurement that lists these readings under a title. It blames the parameters only if `is_sure`."""
    lines = [title]
    for number, reading in enumerate(readings[:_MOST_READINGS_SHOWN]):
        lines.append(f"  {'or ' * bool(number)}{'; and '.join(map(str, reading))}")
    lines += [] if is_sure else ["That rests on very few values, which other faults may give as well."]
    return Measurement("parameter" if is_sure else None, lines, readings=readings)
