"""An int8 copy of an ONNX model, in the form that both runtimes run fast."""

from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from berrysight.core.arrays import Pixels
from berrysight.core.files import replacing
from berrysight.export.bias import correct_biases
from berrysight.export.onnx import quiet
from berrysight.inference.runtimes.base import INPUT

# At a step of exactly 1, OpenVINO drops the quantiser as idle and runs the first layer in floats.
# This step leaves every pixel level where it is.
PIXEL_STEPS = {"scale": np.array(1.001, np.float32), "zero_point": np.array(0, np.uint8)}


def write_int8(source: Path, path: Path, photos: Iterable[Pixels]) -> None:
    """`photos`, at the size that the network sees, set the range of each layer's values."""
    exact, photos = onnx.load(source), list(photos)
    nodes = list(exact.graph.node)
    first = next(node for node in nodes if node.op_type == "Conv")
    overrides: dict[str, Any] = {first.input[0]: [PIXEL_STEPS]}
    for node in nodes:
        # Depthwise layers are the most sensitive, and their kernels do not sum in 16 bits.
        if any(attribute.name == "group" and attribute.i > 1 for attribute in node.attribute):
            overrides[node.input[1]] = [{"axis": 0, "reduce_range": False}]
    feeds = ({INPUT: pixels[None]} for pixels in photos)
    with quiet(), replacing(path) as scratch:
        quantize_static(
            source,
            scratch,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            nodes_to_exclude=_kept_exact(nodes),
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            per_channel=True,
            # Without VNNI, x86 sums pairs of products in 16 bits, which full 8-bit weights overflow.
            reduce_range=True,
            extra_options={
                # So that one odd photo does not coarsen every step. Over one reader's photos, it is a plain mean.
                "CalibMovingAverage": True,
                "TensorQuantOverrides": overrides,
            },
        )
        rounded = onnx.load(scratch)
        correct_biases(rounded, exact, photos)
        onnx.save(rounded, scratch)


def _kept_exact(nodes: list[onnx.NodeProto]) -> list[str]:
    """What gives positions and scores, which 256 levels cannot hold: heads and deformable offsets."""
    exact = {nodes[-1].output[0], *(node.input[1] for node in nodes if node.op_type == "GridSample")}
    names = []
    for node in reversed(nodes):
        if exact.intersection(node.output):
            names.append(node.name)
            if node.op_type not in ("Conv", "Shape"):
                exact.update(node.input)
    return names
