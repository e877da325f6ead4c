"""What a program needs to know to use a runtime file without berrysight."""

import json
from typing import Any

from berrysight.core.card import SIZE_STEP, Card
from berrysight.inference.postprocess import BOX, CLASSES, PRESENCE, RIPENESS, SAME_OBJECT_IOU, class_facts
from berrysight.inference.preprocess import SIDE_STEP
from berrysight.inference.runtimes.base import INPUT, OUTPUT

PIXELS = "uint8, 1 x height x width x 3 (NHWC), RGB"
PLANES = "float32, 3 x height x width, RGB, as ncnn::Mat::from_pixels gives it with PIXEL_RGB"
INPUT_TEXT = """\
The upright photo: {layout}, in levels of 0 to 255, with no mean or scale applied.
Any height and width that are multiples of {step} will run. For the model's accuracy, resize the photo, without
padding, so that its long side is `input_size` and its short side is the nearest multiple of `short_side_step`."""
OUTPUT_TEXT = """\
The table: float32, {layout}, with a column for each candidate. `rows` gives the row of each value.
x1, y1, x2, y2: the box, in pixels of the input; it can reach past the edges. presence: the chance of an object.
ripeness: the share of the flesh that is red. first_class and on: the chance of each of `classes`, summing to 1."""
DECODING = """\
1. A candidate's class is its likeliest one, and its score is presence * sqrt(that class's chance).
2. Drop those whose presence is under `confidence`.
3. In order of presence, drop each that overlaps a kept one of its group by an IoU over `suppression_iou`.
   `suppression_groups` gives each class's group. All stages of fruit share group 0, so a fruit is counted once.
4. Drop those whose score is under `confidence`. Clip the boxes to the input, and scale them to the photo."""
NCNN_SETTINGS = "Turn off use_fp16_packed, use_fp16_storage and use_fp16_arithmetic: the last layers work in pixels."


def input_text(card: Card) -> str:
    return INPUT_TEXT.format(layout=PLANES if card.format == "ncnn" else PIXELS, step=SIZE_STEP)


def output_text(card: Card) -> str:
    return OUTPUT_TEXT.format(layout="rows x candidates" if card.format == "ncnn" else "1 x rows x candidates")


def description(card: Card) -> str:
    return (
        f"A strawberry detector ({card.architecture}) from berrysight. Names in backquotes are metadata, as JSON.\n\n"
        f"Input '{INPUT}'\n{input_text(card)}\n\nOutput '{OUTPUT}'\n{output_text(card)}\n\nDecoding\n{DECODING}"
    )


def metadata(card: Card) -> dict[str, str]:
    rows = dict(zip(("x1", "y1", "x2", "y2"), range(BOX.start, BOX.stop), strict=True))
    facts: dict[str, Any] = {
        "input_size": card.input_size,
        "short_side_step": SIDE_STEP,
        "rows": rows | {"presence": PRESENCE, "ripeness": RIPENESS, "first_class": CLASSES.start},
        "classes": card.classes,
        "confidence": card.confidence,
        "suppression_iou": SAME_OBJECT_IOU,
        "suppression_groups": class_facts(card.classes)[0].tolist(),
        "training_data": [source.model_dump() for source in card.training_data],
    }
    return {name: json.dumps(value) for name, value in facts.items()}


def readme(card: Card) -> str:
    """The same for people, and for the format that has no place for it."""
    settings = ["", NCNN_SETTINGS] if card.format == "ncnn" else []
    return "\n".join(
        [description(card), *settings, "", "Metadata", *(f"{k}: {v}" for k, v in metadata(card).items()), ""]
    )
