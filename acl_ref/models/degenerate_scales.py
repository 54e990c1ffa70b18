"""Finding the scales in a model that show that its calibration went wrong."""

from collections import defaultdict
from collections.abc import Sequence

from ..targets.litert.broken_scales import LARGEST_SOUND_SCALE, is_broken
from .graph import Layer, TensorInfo


def degenerate_scales(inputs: Sequence[TensorInfo], layers: Sequence[Layer]) -> list[str]:
    """Return a sentence for each absurd scale among the model's inputs and its layers' outputs."""
    tensors = [(f"input {position} of the model", info) for position, info in enumerate(inputs)]
    for layer in layers:
        tensors += [(f"the output of layer {layer.index} ({layer.kind})", info) for info in layer.outputs]
    places = defaultdict(list)
    for place, info in tensors:
        if info.quant and is_broken(info.quant):
            places[float(info.quant.scale)].append(place)

    sentences = []
    for scale, (first, *others) in places.items():
        effect = "every ordinary value " + ("is stored as zero" if scale > LARGEST_SOUND_SCALE else "saturates")
        sentence = f"The file's calibration is broken: {first} has a scale of {scale:.3g}, so {effect}."
        sentences.append(f"{sentence} Later tensors with that scale: {len(others)}." if others else sentence)
    return sentences
