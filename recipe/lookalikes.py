"""What a model takes for fruit in photos that hold none. Turning their hues makes many more of them."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from berrysight.core.arrays import Pixels
from berrysight.core.ripeness import STAGES
from berrysight.datasets.dataset import Dataset, Label, LabelledPhoto
from berrysight.inference.postprocess import to_detections
from berrysight.inference.preprocess import network_size
from berrysight.inference.runtimes.base import Runtime
from berrysight.media.photos import read_photo
from berrysight.media.resize import resize, within
from berrysight.media.save import save_photo
from berrysight.training.augment.geometry import side

LOOKALIKE = "look-alike"  # a label that only draws crops to it
TURNS = (0, -25, -12, 10, 25, 55)  # of OpenCV's 180 steps of hue
SIZES = (320, 480, 720)
FOOLED, MOST = 0.3, 12
SMALLEST = 1 / 24  # of the photo: a smaller blur could as well be a far fruit, and must not be taught away


def lookalikes(backgrounds: Dataset, model: Runtime, folder: Path) -> Dataset:
    photos = []
    for number, photo in enumerate(backgrounds.photos):
        hsv = cv2.cvtColor(read_photo(photo.path, lambda size: within(size, 960)).pixels, cv2.COLOR_RGB2HSV)
        for turn in TURNS:
            hues = ((hsv[..., 0].astype(int) + turn) % 180).astype(np.uint8)
            pixels = cv2.cvtColor(np.dstack([hues, hsv[..., 1:]]), cv2.COLOR_HSV2RGB)
            if labels := _mistakes(model, pixels):
                save_photo(Image.fromarray(pixels), path := folder / f"{number}_{turn}.jpg", 95)
                photos.append(LabelledPhoto(path, pixels.shape[1::-1], labels))
    return replace(backgrounds, classes=(LOOKALIKE,), photos=photos)


def _mistakes(model: Runtime, pixels: Pixels) -> list[Label]:
    size, labels = pixels.shape[1::-1], []
    for seen in (network_size(size, longest) for longest in SIZES):
        found = to_detections(model.run(resize(pixels, seen)), STAGES, FOOLED, seen, size)
        labels += [
            Label(LOOKALIKE, box, True, score=s) for box, s in zip(found.boxes, found.scores.tolist(), strict=True)
        ]
    likeliest = sorted(labels, key=lambda label: -label.score)[:MOST]
    return [label for label in likeliest if side(label) > SMALLEST * max(size)]
