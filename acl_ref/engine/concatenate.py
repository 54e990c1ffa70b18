"""Jobs whose outputs lie side by side in one tensor."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from ..checks import Array
from ..geometry import Shape
from ..kernel import unchanged
from . import blocks, loop
from .blocks import Block
from .job import Job
from .workspace import Recordable, Workspace


class Joined:
    """A concatenation along `axis`, with one element-wise job for each input."""

    def __init__(self, jobs: Sequence[Job], axis: int, shape: Shape) -> None:
        self.jobs, self.axis, self.shape = jobs, axis, shape
        self.starts = [0, *accumulate(job.shape[axis] for job in jobs)]

    def place_of(self, number: int) -> Block:
        """The part of the output that an input fills."""
        return (*blocks.whole(self.shape[: self.axis]), slice(self.starts[number], self.starts[number + 1]))

    def origin_of(self, index: Shape) -> tuple[int, Shape]:
        """The number of the input behind an output element, and the element's index in that input."""
        number = bisect_right(self.starts, index[self.axis]) - 1
        return number, (*index[: self.axis], index[self.axis] - self.starts[number], *index[self.axis + 1 :])

    def job_at(self, index: Shape) -> tuple[Job, Shape]:
        """The job that computes an output element, and the element's index in that job's own output."""
        number, index_there = self.origin_of(index)
        return self.jobs[number], index_there

    @property
    def run(self) -> Recordable[tuple[Array]]:
        """The function from the inputs to the output."""
        return Recordable(self._run_in)

    def _run_in(self, work: Workspace, *inputs: Array) -> tuple[Array]:
        """Make the output, and copy or requantize each input into its place there."""
        output = work.empty(self.shape, self.jobs[0].dtype)
        for number, (job, x) in enumerate(zip(self.jobs, inputs, strict=True)):
            place = output[self.place_of(number)]
            if job.kernel.body is unchanged:
                work.copy(place, x)
            else:
                loop.run(job, place, (x,), work)
        return (output,)
