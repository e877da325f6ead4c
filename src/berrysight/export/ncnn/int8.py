"""Choosing which of NCNN's convolutions run in int8, and over what range."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from statistics import mean

import torch
from torch import Tensor, nn

from berrysight.core.arrays import Pixels
from berrysight.export.ncnn.layers import Convolution, Layer
from berrysight.models.network import Network
from berrysight.models.yolo.deformable import Deformable

SMALLEST_RANGE = 1e-6


def quantise(layers: list[Layer], network: Network, photos: Iterable[Pixels]) -> None:
    """`photos`, at the size that the network sees, set the range of each layer's values."""
    ranges = _ranges(network, photos)
    reads = Counter(source for layer in layers for source in layer.inputs)
    for layer in layers:
        # NCNN's levels are signed, so the first layer would lose half of a pixel's.
        if isinstance(layer, Convolution) and layer.source in ranges and layer.inputs[0].kind != "Input":
            layer.input_range = ranges[layer.source]
            before = layer.inputs[0]
            if isinstance(before, Convolution) and before.input_range and reads[before] == 1:
                before.output_range = layer.input_range


@torch.no_grad()
def _ranges(network: Network, photos: Iterable[Pixels]) -> dict[Tensor, float]:
    """By each layer's weight: the mean of each photo's extreme, so that one odd photo does not coarsen every step."""
    # Heads and offsets give positions, which 256 levels cannot hold. Depthwise layers are faster in floats.
    exact = {*network.head.modules(), *(m.offsets for m in network.modules() if isinstance(m, Deformable))}
    extremes: dict[Tensor, list[float]] = defaultdict(list)
    latest: dict[Tensor, float] = {}  # a layer can run twice on a photo, as in CBAM

    def note(layer: nn.Conv2d, inputs: tuple[Tensor]) -> None:
        latest[layer.weight] = max(latest.get(layer.weight, 0), float(inputs[0].abs().max()))

    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups == 1 and layer not in exact:
                hooks.enter_context(layer.register_forward_pre_hook(note))
        for pixels in photos:
            network(torch.tensor(pixels[None]))
            while latest:
                weight, extreme = latest.popitem()
                extremes[weight].append(extreme)
    return {weight: max(mean(values), SMALLEST_RANGE) for weight, values in extremes.items()}
