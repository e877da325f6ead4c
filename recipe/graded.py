"""Labels from `grades.json`: a detector's boxes on the training photos, graded on contact sheets by a vision model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from outlines import add_outlines
from refine import refine

from berrysight.core.boxes import iou, share_inside
from berrysight.core.ripeness import CUTS, STAGES, stage_at
from berrysight.datasets.dataset import Dataset, Label, LabelledPhoto, boxes_of

FILE = Path(__file__).with_name("grades.json")
NEARLY_RED = 0.8
# Grades 0 to 5: no red; a blush; up to half; up to three quarters, or orange all over; a pale shoulder; all red.
# Any other grade is "unsure", or a class that the detector gave and nobody looked at.
RED_SHARES = (0, 0.15, 0.38, 0.62, NEARLY_RED, 1)
SAME_IOU = 0.35


def graded(dataset: Dataset, data: Path, device: str) -> Dataset:
    """The dataset's photos, with the graded labels in place of any that they had."""
    rows = json.loads(FILE.read_bytes())["photos"]
    names = [photo.path.resolve().relative_to(data.resolve()).as_posix() for photo in dataset.photos]
    photos = [
        replace(photo, labels=[_label(*row) for row in rows.get(name, [])])
        for photo, name in zip(dataset.photos, names, strict=True)
    ]
    outlined = refine(add_outlines(replace(dataset, photos=photos), device))
    photos = [
        replace(photo, labels=list(map(_blend, photo.labels, other.labels)))
        for photo, other in zip(photos, outlined.photos, strict=True)
    ]
    return replace(dataset, classes=(*STAGES, "unripe", "ripe", "fruit"), photos=photos)


def with_authors(dataset: Dataset, ripe_or_not: Dataset, staged: Dataset) -> Dataset:
    """Luke's authors saw the whole photos, so they settle what a grade leaves open, and add what was missed."""
    theirs, stages = ({photo.path.resolve(): photo for photo in each.photos} for each in (ripe_or_not, staged))
    photos = []
    for photo in dataset.photos:
        labels = [_settle(label, theirs[photo.path.resolve()]) for label in photo.labels]
        known = boxes_of([label for label in photo.labels if not label.crowd])
        labels += [
            label
            for label in stages[photo.path.resolve()].labels
            if iou(label.box[None], known).max(initial=0) < 0.3
            and share_inside(known, label.box[None]).max(initial=0) < 0.8
        ]
        photos.append(replace(photo, labels=labels))
    return replace(dataset, photos=photos)


def _label(x1: float, y1: float, x2: float, y2: float, grade: int | str) -> Label:
    box = np.array([x1, y1, x2, y2], float)
    if isinstance(grade, int):
        return Label(stage_at(RED_SHARES[grade]), box, red_share=RED_SHARES[grade])
    return Label("fruit", box, crowd=True) if grade == "unsure" else Label(grade, box)


def _blend(label: Label, outlined: Label) -> Label:
    if outlined.outline is None or label.name == "fruit":  # a rotten fruit is not worth pasting
        return label
    share = outlined.red_share if label.red_share is None else label.red_share
    return replace(outlined, box=(label.box + outlined.box) / 2, red_share=share)


def _settle(label: Label, theirs: LabelledPhoto) -> Label:
    fruit = [other for other in theirs.labels if other.name != "peduncle"]
    overlaps = iou(label.box[None], boxes_of(fruit))[0]
    if label.crowd or overlaps.max(initial=0) < SAME_IOU:
        return label
    name = fruit[int(overlaps.argmax())].name
    if label.name == "fruit":
        return replace(label, name=name)
    if label.red_share == NEARLY_RED:
        share = NEARLY_RED + 0.01 if name == "ripe" else CUTS[2] - 0.01
    elif label.red_share == RED_SHARES[3] and name == "ripe":
        share = NEARLY_RED
    else:
        return label
    return replace(label, name=stage_at(share), red_share=share)
