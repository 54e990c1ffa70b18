"""Finding the scales in a model that show that its calibration went wrong."""

from collections import defaultdict
from collections.abc import Sequence

from .graph import Layer, TensorInfo

# No trained network has activations that need a scale outside this range. A converter writes one when it has seen a
# stand-in for infinity, such as padding with the lowest float32, or nothing but zeros and rounding noise.
_SOUND_SCALES = (1e-20, 1e20)


def degenerate_scales(inputs: Sequence[TensorInfo], layers: Sequence[Layer]) -> list[str]:
    """Return a sentence for each absurd scale among the model's inputs and its layers' outputs."""
    tensors = [(f"input {position} of the model", info) for position, info in enumerate(inputs)]
    for layer in layers:
        tensors += [(f"the output of layer {layer.index} ({layer.kind})", info) for info in layer.outputs]
    smallest, largest = _SOUND_SCALES
    places = defaultdict(list)
    for place, info in tensors:
        if info.quant and not info.quant.per_channel and not smallest <= float(info.quant.scale) <= largest:
            places[float(info.quant.scale)].append(place)

    sentences = []
    for scale, (first, *others) in places.items():
        effect = "every ordinary value is stored as zero" if scale > largest else "every ordinary value saturates"
        sentence = f"The file's calibration is broken: {first} has a scale of {scale:.3g}, so {effect}."
        sentences.append(f"{sentence} Later tensors with that scale: {len(others)}." if others else sentence)
    return sentences
