"""From a run's best checkpoint to a model folder."""

import math
import random
from dataclasses import replace
from pathlib import Path

from safetensors.torch import save

from berrysight.core.card import CARD_FILE, RUNTIME_FILES, WEIGHTS_FILE, Precision, Source
from berrysight.core.files import replacing
from berrysight.datasets.dataset import Dataset, LabelledPhoto
from berrysight.evaluation.evaluate import evaluate
from berrysight.evaluation.metrics import Evaluation
from berrysight.export.int8 import write_int8
from berrysight.export.onnx import document, write_onnx
from berrysight.export.photos import calibration_pixels
from berrysight.inference.detector import Detector
from berrysight.inference.runtimes.choose import open_runtime
from berrysight.models.registry import build
from berrysight.training.checkpoint import BEST, load_checkpoint
from berrysight.training.torch_runtime import untuned_card

MOST_INT8_LOSS = 0.01  # mAP50
NOISE = 0.2  # over the root of the number of labels: how far rounding moves mAP50 by luck
MORE_PHOTOS = 100


def finish(
    out: Path,
    photos: list[LabelledPhoto],
    validation: Dataset,
    sources: list[Source],
    *,
    int8: bool = True,
    lenience: float = 1,
) -> Evaluation:
    """Write the weights, the runtime files and, last, the card that makes the folder a model.

    The threshold is `lenience` times the one that is best on `validation`.
    """
    state, parts = load_checkpoint(out / BEST)
    recipe = state.recipe
    network = build(recipe.architecture, len(recipe.classes))
    network.take(parts["average"])
    (out / CARD_FILE).unlink(missing_ok=True)
    with replacing(out / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(save(parts["average"]))

    exact, small = out / RUNTIME_FILES["float32"], out / RUNTIME_FILES["int8"]
    write_onnx(network, exact)
    card = untuned_card(recipe)
    if int8:
        write_int8(exact, small, calibration_pixels(photos, recipe.input_size, seed=recipe.seed))
        card.precisions = ("int8", "float32")
    detectors = {name: Detector(card, open_runtime(out, card, "cpu", None, name)) for name in card.precisions}
    results = {precision: evaluate(detector, validation) for precision, detector in detectors.items()}
    if int8 and _int8_loses(detectors, results, validation, photos):
        card.precisions = ("float32",)
        small.unlink()
    result = results[card.precisions[0]]
    card.confidence = round(lenience * result.best_confidence(), 2)
    card.training_data = sources
    card.recipe = recipe.model_dump(exclude={"architecture", "classes", "input_size"}) | {"steps": state.step}
    card.scores = {
        f"{validation.name}, {precision}": {
            name: round(value, 4) for name, value in scored.at(card.confidence).summary().items()
        }
        for precision, scored in results.items()
    }
    for precision in card.precisions:
        document(out / RUNTIME_FILES[precision], card)
    card.write(out)
    return result.at(card.confidence)


def _int8_loses(
    detectors: dict[Precision, Detector],
    results: dict[Precision, Evaluation],
    validation: Dataset,
    photos: list[LabelledPhoto],
) -> bool:
    def noise() -> float:
        return NOISE / math.sqrt(max(1, results["int8"].labelled.sum()))

    if noise() > MOST_INT8_LOSS:  # training photos show what rounding costs just as well
        more = random.Random(0).sample(photos, min(len(photos), MORE_PHOTOS))
        both = replace(validation, photos=validation.photos + more)
        results = {precision: evaluate(detector, both) for precision, detector in detectors.items()}
    return results["float32"].overall.map50 - results["int8"].overall.map50 >= max(MOST_INT8_LOSS, noise())
