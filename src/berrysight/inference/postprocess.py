"""From a network's table of candidates to one box and one stage for each fruit."""

from functools import lru_cache

import cv2
import numpy as np

from berrysight.core.arrays import Floats, Ints
from berrysight.core.boxes import bands, iou
from berrysight.core.detections import Detections
from berrysight.core.errors import BerrysightError
from berrysight.core.ripeness import is_fruit, ripeness_range
from berrysight.media.resize import Size

# The rows of the table, which has a column for each candidate.
BOX, PRESENCE, RIPENESS, CLASSES = slice(0, 4), 4, 5, slice(6, None)

SAME_OBJECT_IOU = 0.5
VOTE_IOU = 0.6
VOTE_SHARE = 0.5  # of the winner's presence; relative, so that a threshold never moves a box
CANDIDATES_EACH = 10  # the most that are weighed for each detection allowed
MAX_DETECTIONS = 1000
FULL_NOTE = "there are too many to give all: these are the {} likeliest detections"


def to_detections(
    table: Floats, classes: tuple[str, ...], confidence: float, seen: Size, size: Size, most: int = MAX_DETECTIONS
) -> Detections:
    """`seen` is the size of the network's input, and `size` that of the photo."""
    if (known := len(table[CLASSES])) != len(classes):
        raise BerrysightError(f"the model has {known} classes, but its card names {len(classes)}")
    groups, ranges = class_facts(classes)
    likely = np.flatnonzero(table[PRESENCE] >= confidence * VOTE_SHARE)
    likely = likely[np.argsort(-table[PRESENCE, likely], kind="stable")]
    weighed = most * CANDIDATES_EACH
    candidates = table[:, likely[:weighed]].T
    candidates[:, BOX] = candidates[:, BOX].clip(0, seen * 2)
    found = _merge(candidates, groups[candidates[:, CLASSES].argmax(axis=1)], confidence, most)

    class_ids = found[:, CLASSES].argmax(axis=1)
    # Doubt about the stage lowers the score a little: it ranks the fruit lower but seldom loses it.
    scores = found[:, PRESENCE] * np.sqrt(found[:, CLASSES].max(axis=1))
    boxes = found[:, BOX] * np.array([size[0] / seen[0], size[1] / seen[1]] * 2)
    ripeness = found[:, RIPENESS].clip(*ranges[class_ids].T)
    kept = np.flatnonzero((scores >= confidence) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    full = len(found) == most or (len(likely) > weighed and table[PRESENCE, likely[weighed]] >= confidence)
    rows = boxes[kept].clip(0, size * 2), scores[kept], class_ids[kept], ripeness[kept]
    return Detections(*rows, classes, *size, (FULL_NOTE.format(len(kept)),) if full else ())


def _merge(candidates: Floats, groups: Ints, confidence: float, most: int) -> Floats:
    """Keep the best candidate for each object, as the average of those that agree with it."""
    boxes, presence = candidates[:, BOX], candidates[:, PRESENCE]
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
    best = cv2.dnn.NMSBoxesBatched(sized, presence, groups, confidence, SAME_OBJECT_IOU)  # type: ignore[arg-type]
    winners = np.array(best[:most], np.intp)
    merged = candidates[winners]
    for band, beside in bands(boxes[winners], boxes):
        agree = (
            (iou(boxes[winners[band]], boxes[beside]) > VOTE_IOU)
            & (presence[beside] >= VOTE_SHARE * presence[winners[band], None])
            & (groups[beside] == groups[winners[band], None])
        )
        weights = agree * presence[beside]
        total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        merged[band] = np.einsum("wc,cv->wv", weights, candidates[beside]) / total
    merged[:, PRESENCE] = presence[winners]
    return merged


@lru_cache(maxsize=16)
def class_facts(classes: tuple[str, ...]) -> tuple[Ints, Floats]:
    """Which classes suppress each other (all stages of fruit do), and each one's range of ripeness."""
    groups = np.array([0 if is_fruit(name) else index + 1 for index, name in enumerate(classes)], np.int32)
    return groups, np.array([ripeness_range(name) for name in classes])
