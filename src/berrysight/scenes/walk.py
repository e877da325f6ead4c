"""A long row as flat layers at different depths, so that a camera can pass it with true parallax."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from berrysight.core.arrays import Floats, Ints, Pixels
from berrysight.core.ripeness import stage_at
from berrysight.scenes.foliage import render_leaf, render_leaflet
from berrysight.scenes.row import Row, plant_row
from berrysight.scenes.scene import LEAST_VISIBLE
from berrysight.scenes.sprite import Sprite, over

DISTANCE = 9.0  # from the camera to the fruit, in ripe berries
LAYER_EDGES = (-1, -0.15, 0.08, 0.32, 3)
NEAR_LEAVES, ROW_BEHIND, FAR = -2.5, 8.0, 20.0
HEADROOM = 1.2  # the row is drawn this much taller than the frame, so that the camera can bob


class Pose(NamedTuple):
    along: float  # in frame widths
    down: float = 0  # in frame heights
    back: float = 0  # from the usual distance, as a share of it
    roll: float = 0  # degrees


class View(NamedTuple):
    """A frame, and the fruit that shows enough to be recognised."""

    pixels: Pixels
    ids: Ints
    boxes: Floats


@dataclass(frozen=True, eq=False)
class Layer:
    rgba: Pixels  # uint8, colour multiplied by alpha
    ids: Pixels  # of the fruit at each pixel, from 1
    depth: float
    drop: float = 0  # pixels below the row


class Walk:
    """`length` is how far the camera can travel, in frame widths."""

    def __init__(self, seed: int, length: float, width: int, height: int, *, row_behind: bool = False) -> None:
        self.size = width, height
        self.labels: dict[int, str] = {}
        self._areas: dict[int, int] = {}
        self._canvas = round((length + 1.3) * width), round(HEADROOM * height)
        rng, row, (*sprites, distance) = plant_row(seed, *self._canvas)
        self._layers = [replace(self._flatten([distance]), depth=FAR)]
        if row_behind:
            behind = self._flatten(plant_row(seed + 1000, *self._canvas)[2][:-1])
            fade = np.linspace(0, 8, self._canvas[1]).clip(0, 1)[:, None, None]
            self._layers.append(Layer((behind.rgba * fade).astype(np.uint8), behind.ids, ROW_BEHIND, 0.4 * height))
        for near, far in reversed(list(pairwise(LAYER_EDGES))):
            self._layers.append(self._flatten([sprite for sprite in sprites if near <= sprite.depth < far]))
        self._layers.append(self._flatten(list(_near_leaves(rng, row))))

    def view(self, pose: Pose) -> View:
        width, height = self.size
        pixels: Pixels = np.zeros((height, width, 4), np.uint8)
        ids = np.zeros((height, width), np.uint16)
        scales = np.ones(len(self.labels) + 1)
        for layer in self._layers:
            scale = DISTANCE / (DISTANCE * (1 + pose.back) + layer.depth)
            middle = np.array(
                [(0.65 + pose.along) * width, self._canvas[1] / 2 + pose.down * height - layer.drop / scale]
            )
            if layer.depth == FAR:  # it was drawn as it looks, not as large as it is
                middle, scale = middle * (scale, 1), 1
            turn = cv2.getRotationMatrix2D(middle.tolist(), pose.roll, scale)
            turn[:, 2] += np.array(self.size) / 2 - middle
            edge = cv2.BORDER_REFLECT if layer.depth == FAR else cv2.BORDER_CONSTANT
            front = cv2.warpAffine(layer.rgba, turn, self.size, borderMode=edge)
            alpha = cv2.extractChannel(front, 3)
            pixels = cv2.add(front, cv2.multiply(pixels, cv2.merge([255 - alpha] * 4), scale=1 / 255))
            own = cv2.warpAffine(layer.ids, turn, self.size, flags=cv2.INTER_NEAREST)
            cv2.copyTo(own, cv2.compare(alpha, 127, cv2.CMP_GT), ids)  # type: ignore[call-overload]
            scales[np.unique(own[::4, ::4])] = scale
        y, x = np.nonzero(ids)
        shown = ids[y, x]
        numbers, areas = np.unique(shown, return_counts=True)
        kept = numbers[areas > LEAST_VISIBLE * scales[numbers] ** 2 * [self._areas[n] for n in numbers.tolist()]]
        boxes = [(x[own].min(), y[own].min(), x[own].max() + 1, y[own].max() + 1) for own in shown == kept[:, None]]
        return View(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), kept.astype(int), np.array(boxes, float).reshape(-1, 4))

    def _flatten(self, sprites: list[Sprite]) -> Layer:
        width, height = self._canvas
        rgba, ids = np.zeros((height, width, 4), np.float32), np.zeros((height, width), np.uint16)
        for sprite in sorted(sprites, key=lambda sprite: -sprite.depth):
            frame, own = sprite.windows(width, height)
            if sprite.rgba[own].size:
                rgba[frame] = over(sprite.rgba[own], rgba[frame])
                ids[frame][sprite.rgba[own][..., 3] > 0.5] = 0
            if sprite.flesh is not None and sprite.red is not None:
                number = len(self.labels) + 1
                ids[frame][sprite.flesh[own]] = number
                self.labels[number] = stage_at(float(sprite.red[sprite.flesh].mean()))
                self._areas[number] = int(sprite.flesh.sum())
        depth = float(np.median([sprite.depth for sprite in sprites] or [0]))
        return Layer(cv2.convertScaleAbs(rgba, alpha=255), ids, depth)


def _near_leaves(rng: np.random.Generator, row: Row) -> Iterator[Sprite]:
    """Leaves close to the lens, which sweep over the fruit."""
    leaflets = [render_leaflet(rng, 1.6 * row.unit, row.light) for _ in range(3)]
    for x in np.arange(4, row.width, 6.5):
        base = row.at(x + rng.uniform(-1, 1), rng.uniform(0.6, 1.8))
        reach = 1j * np.exp(1j * rng.normal(0, 0.5)) * row.unit * rng.uniform(0.8, 1.1)
        yield from (leaflet.moved(0, 0, NEAR_LEAVES) for leaflet in render_leaf(rng, leaflets, base, reach, 1.05))


def hand_held(places: Floats, seed: int = 0) -> list[Pose]:
    """Poses at these places along the row, with the bob, sway and shake of someone walking."""
    rng = np.random.default_rng(seed)
    phases = np.arange(len(places))[:, None] / (9, 5, 23, 13) + rng.uniform(0, 6, 4)
    sway = np.sin(phases) * (0.01, 0.025, 0.06, 1.5) + rng.normal(0, (0.001, 0.002, 0.001, 0.1), phases.shape)
    sway[:, 0] += places
    return [Pose(*values) for values in sway.tolist()]
