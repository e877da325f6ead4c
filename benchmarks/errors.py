"""The shipped model's errors on a labelled set, by kind and size, and its ripeness by stage: errors.py LABELS."""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import berrysight
from berrysight.core.boxes import area, iou
from berrysight.core.pairing import pair_off
from berrysight.core.ripeness import covers
from berrysight.datasets.dataset import boxes_of
from berrysight.datasets.read import read_dataset

KINDS = ("right", "wrong stage", "loose box", "missed", "false")
TOUCHING, FITTING = 0.1, 0.5  # IoU
SIDES = {"under 32 px": 32, "32 to 64 px": 64, "larger": np.inf}  # at the input size


def main(labels: Path) -> None:
    detector, errors, ripeness = berrysight.load(), Counter(), defaultdict(list)
    for photo in read_dataset(labels).photos:
        found, truth = detector.detect(photo.path), boxes_of(photo.labels)
        overlaps = iou(truth, found.boxes)
        pairs = dict(zip(*pair_off(overlaps - TOUCHING), strict=True))
        kinds = ["missed"] * len(truth)
        for row, column in pairs.items():
            stage = photo.labels[row].name
            named = "right" if covers(stage, found.labels[column]) else "wrong stage"
            kinds[row] = named if overlaps[row, column] >= FITTING else "loose box"
            ripeness[stage].append(found.ripeness[column])
        false = np.delete(found.boxes, list(pairs.values()), axis=0)
        sides = np.sqrt(area(np.vstack([truth, false]))) * detector.card.input_size / max(photo.size)
        for kind, side in zip(kinds + ["false"] * len(false), sides, strict=True):
            errors[next(name for name, most in SIDES.items() if side < most), kind] += 1
    for size in SIDES:
        print(f"{size}:", ", ".join(f"{errors[size, kind]} {kind}" for kind in KINDS))
    for stage, values in ripeness.items():
        print(f"{stage}: quartiles of ripeness {np.percentile(values, [25, 50, 75]).round(2)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
