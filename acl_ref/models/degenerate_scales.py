"""Finding the scales in a model that show that its calibration went wrong."""

from collections.abc import Sequence

from .graph import Layer, TensorInfo

# No trained network has activations that need a scale outside this range. A converter writes one when it has seen a
# stand-in for infinity, such as padding with the lowest float32, or nothing but zeros and rounding noise.
_SOUND_SCALES = (1e-20, 1e20)


def degenerate_scales(inputs: Sequence[TensorInfo], layers: Sequence[Layer]) -> list[str]:
    """Return a sentence for each input of the model, and each layer's output, whose scale is absurd."""
    places = [(f"input {position} of the model", info) for position, info in enumerate(inputs)]
    places += [
        (f"the output of layer {layer.index} ({layer.kind})", info) for layer in layers for info in layer.outputs
    ]
    smallest, largest = _SOUND_SCALES
    sentences = []
    for place, info in places:
        if info.quant and not info.quant.per_channel and not smallest <= (scale := float(info.quant.scale)) <= largest:
            effect = "every ordinary value is stored as zero" if scale > largest else "every ordinary value saturates"
            sentences.append(f"The file's calibration is broken: {place} has a scale of {scale:.3g}, so {effect}.")
    return sentences
