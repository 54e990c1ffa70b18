"""Defects of the layers with weights."""

import numpy as np

from ....checks import Array
from ....engine import products
from ....engine.products import Factor
from ....formats import with_data
from ....oracle.calls import Call
from ....oracle.defect_list import DefectList
from ....oracle.variants import Variant, changing
from ....steps import implementation

DEFECTS = DefectList("ACL 24.11")


@DEFECTS.add(
    "acl-defect-12-mixed-sign-matmul",
    "matmul",
    "on a processor without the i8mm extension, uint8 times int8 reads the int8 values as uint8 in the products.",
    "Add 128 to the int8 values and their zero point, and pass them as QASYMM8.",
)
def mixed_signs(call: Call) -> Variant | None:
    def dot(a: Factor, b: Factor) -> Array:
        exact = implementation(products.dot)
        total: Array = exact(a, b) + 256 * exact(Factor(a.stored, 0, 255), Factor(b.stored < 0, 0, 128))
        return total

    applies = (call["a"].dtype.kind, call["b"].dtype.kind) == ("u", "i")
    return Variant({products.dot: dot}) if applies else None


@DEFECTS.add(
    "acl-defect-13-depthwise-single-row",
    "depthwise_conv2d",
    "on Neon NCHW, an input of one image, one channel and one row is read as copies of its first pixel.",
    "Use NHWC for this layer.",
)
def single_row(call: Call) -> Variant | None:
    x = np.asarray(call["x"])
    if not (call["layout"] == "NCHW" and x.shape[:3] == (1, 1, 1)):
        return None
    copies = np.broadcast_to(x[..., :1], x.shape)
    return changing(x=with_data(call["x"], copies))
