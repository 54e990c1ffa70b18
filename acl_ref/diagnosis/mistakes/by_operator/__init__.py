"""The mistakes that only one operator can have. One with the name of a general cause adds its variants to that."""

from .. import additions
from . import (
    activation,
    add,
    concatenate,
    deconv2d,
    generate_proposals,
    litert_aarch64,
    mean,
    multiply,
    pool2d,
    quantize,
    resize2d,
    subtract,
)

MISTAKES_BY_OPERATOR = {
    "activation": activation.MISTAKES.causes,
    "add": [*add.MISTAKES.causes, *additions.MISTAKES.causes],
    "concatenate": [*concatenate.MISTAKES.causes, *litert_aarch64.MISTAKES.causes],
    "deconv2d": deconv2d.MISTAKES.causes,
    "generate_proposals": generate_proposals.MISTAKES.causes,
    "mean": mean.MISTAKES.causes,
    "multiply": multiply.MISTAKES.causes,
    "pool2d": pool2d.MISTAKES.causes,
    "quantize": quantize.MISTAKES.causes,
    "resize2d": [*resize2d.MISTAKES.causes, *litert_aarch64.MISTAKES.causes],
    "subtract": [*add.MISTAKES.causes, *subtract.MISTAKES.causes],
}
