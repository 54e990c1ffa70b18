"""The parameters and the kernel type of the region-proposal layer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..formats import DataType, Quant
from ..kernel import Kernel

BOX_QUANT = Quant(DataType.QASYMM16, 1 / 8)
ANCHOR_QUANT = Quant(DataType.QSYMM16, 1 / 8)
MAX_GROWTH = np.float32(math.log(1000 / 16))  # the largest size delta that counts


class ProposalOptions(NamedTuple):
    """The options of `generate_proposals`, validated."""

    image_size: tuple[int, int]
    stride: np.float32  # pixels from one cell of the feature map to the next
    pre_nms: int
    post_nms: int
    nms_threshold: np.float32
    min_size: np.float32
    is_quantized: bool

    @property
    def most_boxes(self) -> int:
        """How many boxes the layer returns at most."""
        return min(self.pre_nms, self.post_nms)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposalKernel(Kernel):
    """Its loop gives one edge of a box, in pixels. Along that edge's axis, it takes:

    the anchor's two edges; the cell's index; the deltas of position and of size; -0.5 for the low edge or 0.5 for the
    high one; and the image's last pixel.
    """

    select: Callable[[Array, Array], Array]  # from all boxes and scores, as floats, to the indices of the chosen ones
