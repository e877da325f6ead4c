"""A copy of a model that is small enough to keep in the repository: shrink.py MODEL VALIDATION OUT.

Only the weights are rounded. Rounding the activations too costs the papers' networks points of mAP50.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.torch import load_file, save

import berrysight
from berrysight.core.card import RUNTIME_FILES, WEIGHTS_FILE, Card
from berrysight.datasets.read import read_dataset
from berrysight.evaluation.evaluate import evaluate
from berrysight.export.onnx import document

FEWEST = 10_000  # weights in a layer: smaller ones save little, and are the most sensitive


def round_weights(model: onnx.ModelProto) -> None:
    graph = model.graph
    kernels = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for tensor in [each for each in graph.initializer if each.name in kernels and np.prod(each.dims) >= FEWEST]:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        steps = np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127, np.float32(1e-12))
        tensor.CopyFrom(numpy_helper.from_array((weights / steps).round().astype(np.int8), f"{name}.levels"))
        graph.initializer.append(numpy_helper.from_array(steps, f"{name}.steps"))
        # Plain arithmetic, which is folded as the model is loaded.
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.steps"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.levels"], [f"{name}.float"], to=onnx.TensorProto.FLOAT))


def main(source: Path, labels: Path, out: Path) -> None:
    out.mkdir(parents=True)
    weights = load_file(source / WEIGHTS_FILE)
    (out / WEIGHTS_FILE).write_bytes(save({name: w.half() if w.ndim == 4 else w for name, w in weights.items()}))
    model = onnx.load(source / RUNTIME_FILES["float32"])
    round_weights(model)
    onnx.save(model, out / RUNTIME_FILES["int8"])
    card = Card.read(source).model_copy(update={"precisions": ("int8",)})
    document(out / RUNTIME_FILES["int8"], card)
    card.write(out)
    validation = read_dataset(labels)
    scores = evaluate(berrysight.load(out), validation).summary()
    card.scores[f"{validation.name}, int8"] = {name: round(value, 4) for name, value in scores.items()}
    card.write(out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
