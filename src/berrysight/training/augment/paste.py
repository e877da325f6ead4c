"""Pasting outlined fruit into a crop, alone and in trusses, among things that are not fruit."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from berrysight.core.arrays import Floats, Pixels
from berrysight.core.boxes import share_inside
from berrysight.datasets.dataset import Label, boxes_of
from berrysight.training.augment.geometry import fill_outline, log_uniform, move, random_turn, side, warp
from berrysight.training.augment.mosaic import FRUIT_SIZES, clip
from berrysight.training.augment.redness import can_unripen, unripen
from berrysight.training.store import PhotoStore

MOST_PASTED = 10
HEAPS = 0.06  # the share of pastings that fill the crop, as in a punnet or on a tray
MOST_HEAPED = 160
MOST_COVERED = 0.45  # of a label that is there already
MOST_ENLARGED = 1.5
LEAST_SHOWING = 0.3  # of a pasted fruit


def paste_fruit(rng: Generator, store: PhotoStore, canvas: Pixels, labels: list[Label], input_size: int) -> None:
    """Changes `canvas` and adds to `labels`."""
    crop = len(canvas)
    typical = input_size * log_uniform(rng, FRUIT_SIZES[0], FRUIT_SIZES[1] / 3)
    count, recoloured = int(rng.integers(1, MOST_PASTED + 1)), 0.5
    if rng.random() < HEAPS:
        typical *= 1.5
        count, recoloured = min(MOST_HEAPED, round(2 * (crop / typical) ** 2)), rng.choice([0, 0.5])
    for _ in range(count):
        index, label = store.outlined[rng.integers(len(store.outlined))]
        scale = min(typical * log_uniform(rng, 0.65, 1.5) / side(label), MOST_ENLARGED)
        linear = random_turn(rng, 35) * scale
        place = rng.uniform(0, crop, 2)
        if labels and rng.random() < 0.55:
            neighbour = labels[rng.integers(len(labels))]
            distance = (side(neighbour) + side(label) * scale) * rng.uniform(0.3, 0.6)
            angle = rng.uniform(0, 2 * np.pi)
            place = _middle(neighbour) + distance * np.array([np.cos(angle), np.sin(angle)])
        shift = place - linear @ _middle(label)
        moved = move(label, linear, shift)
        covered, behind = share_inside(boxes_of(labels), moved.box[None])[:, 0], rng.random() < 0.5
        touched = [(labels[row], covered[row]) for row in np.flatnonzero(covered)]
        if any(share > MOST_COVERED and (not behind or other.outline is None) for other, share in touched):
            continue
        # Decoys have a fruit's outline and a background's pixels, so a pasted edge alone means nothing.
        decoy = bool(store.empty) and rng.random() < 0.25
        if decoy:
            index = store.empty[rng.integers(len(store.empty))]
            linear = random_turn(rng, 35) * input_size / max(store.photos[index].size)
            shift = place - linear @ (rng.uniform(0.15, 0.85, 2) * store.photos[index].size)
        corner, size = _window(moved, crop)
        if min(size) < 3:
            continue
        pixels = warp(store, index, linear, shift - corner, size)
        local = move(moved, np.eye(2), -corner)
        if not decoy and can_unripen(local) and rng.random() < recoloured:
            local = unripen(rng, pixels, local)
        in_front = [other.outline - corner for other, _ in touched if behind and other.outline is not None]
        if (mask := _showing(rng, local, in_front, size)) is None:
            continue
        _blend(rng, canvas[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]], pixels, mask)
        if not decoy:
            x, y, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
            low, high = np.tile(corner + (x, y), 2), np.tile(corner + (x + width, y + height), 2)  # noqa: RUF005
            whole = clip([move(local, np.eye(2), corner)], (0, 0, crop, crop))
            labels += [replace(one, box=one.box.clip(low, high)) for one in whole]


def _middle(label: Label) -> Floats:
    return (label.box[:2] + label.box[2:]) / 2


def _window(label: Label, crop: int) -> tuple[Floats, tuple[int, int]]:
    assert label.outline is not None
    low = (label.outline.min(axis=0) - 2).clip(0, crop).astype(int)
    width, height = ((label.outline.max(axis=0) + 3).clip(0, crop).astype(int) - low).tolist()
    return low, (width, height)


def _showing(rng: Generator, label: Label, in_front: Sequence[Floats], size: tuple[int, int]) -> Pixels | None:
    """A mask of what other fruit and leaves do not hide, unless that is too little."""
    assert label.outline is not None
    mask = fill_outline(label.outline, size)
    whole = np.count_nonzero(mask > 127)
    for outline in in_front:
        mask = cv2.subtract(mask, fill_outline(outline, size))
    if rng.random() < 0.3:
        # With a bite out of one side, what is behind seems to be a leaf in front.
        edge = label.outline[rng.integers(len(label.outline))].astype(int).tolist()
        reach = (side(label) * rng.uniform(0.15, 0.7, 2)).astype(int).tolist()
        cv2.ellipse(mask, edge, reach, rng.uniform(0, 180), 0, 360, (0,), cv2.FILLED, cv2.LINE_AA)
    return mask if np.count_nonzero(mask > 127) > LEAST_SHOWING * whole else None


def _blend(rng: Generator, under: Pixels, pixels: Pixels, mask: Pixels) -> None:
    gain = ((sum(cv2.mean(under)) + 60) / (sum(cv2.mean(pixels)) + 60)) ** 0.4 * rng.uniform(0.75, 1.15)
    weight = mask.astype(np.float32) / 255
    under[:] = cv2.blendLinear(cv2.convertScaleAbs(pixels, alpha=gain), under, weight, 1 - weight)
