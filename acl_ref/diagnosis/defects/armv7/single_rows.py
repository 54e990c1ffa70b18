"""Defects that AArch64 mostly escapes through its assembly kernels. Armv7 has none of those."""

from ..defect_list import DefectList
from ..neon import layers, pool2d

DEFECTS = DefectList("ACL 24.11")

DEFECTS.share(layers.single_row, "depthwise_conv2d")(layers.first_pixel_copied)
DEFECTS.share(pool2d.single_row, "pool2d")(pool2d.read_before_the_row)
