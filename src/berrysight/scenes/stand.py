"""A table-top row in three dimensions, 40 to 60 cm in front of a camera at the origin. Lengths are in metres."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from berrysight.core.arrays import Floats, Pixels
from berrysight.scenes.backdrop import render_distance, render_gutter
from berrysight.scenes.berry import Shape, render_berry
from berrysight.scenes.foliage import render_leaflet, render_stem
from berrysight.scenes.row import STEM, at_age, daylight
from berrysight.scenes.solids import Body, Card
from berrysight.scenes.surface import Light, curve

GRAIN = 0.0005  # the size of a painted pixel
FLAT = np.eye(3)[:2]
RIM = -0.06  # the gutter's upper edge
TRUSS_SPACING = 0.1
SHADED = 0.45  # the share of the fruit that gets a leaf in front of it


def build_stand(seed: int = 0, span: float = 0.5) -> list[Card | Body]:
    """Fruit along `span` of a row, and the plants around them."""
    rng = np.random.default_rng(seed)
    light = daylight(rng)
    distance = rng.uniform(0.44, 0.56)
    leaflets = [render_leaflet(rng, 0.055 / GRAIN, light) for _ in range(8)]
    solids: list[Card | Body] = [*_setting(rng, span + 0.5, distance + 0.075, light, leaflets)]
    for body in _fruit(rng, span, distance, light):
        path = curve(rng.normal(0, 0.02) - 0.12j, -0.05j, 0) / GRAIN
        stem = render_stem(rng, path, 0.0008 / GRAIN, STEM * rng.uniform(0.8, 1.1), fade=40)
        solids += [body, body.calyx(), Card.of(stem, body.stalk, body.axes[:2] * GRAIN)]
        if rng.random() < SHADED:
            aside = np.append(rng.normal(0, 1, 2), 0)
            aside *= rng.uniform(0.014, 0.034) / np.linalg.norm(aside)
            nearer = 1 - rng.uniform(0.025, 0.09) / body.centre[2]
            solids.append(_leaflet(rng, leaflets, (body.centre + aside) * nearer, rng.uniform(0.035, 0.055)))
    return solids


def _turned(*angles: float) -> Floats:
    return cv2.Rodrigues(np.array(angles))[0].astype(float)


def _leaflet(rng: Generator, leaflets: list[Pixels], middle: Floats, length: float) -> Card:
    rgba = leaflets[rng.integers(len(leaflets))] * np.append([rng.uniform(0.75, 1.2)] * 3, 1).astype(np.float32)
    edges = (_turned(0, 0, rng.uniform(0, 2 * np.pi)) @ _turned(*rng.normal(0, 0.45, 2), 0))[:2] * length
    return Card(rgba, middle - edges.sum(axis=0) / 2, edges / len(rgba))


def _setting(rng: Generator, span: float, back: float, light: Light, leaflets: list[Pixels]) -> Iterator[Card]:
    far = render_distance(rng, int((span + 2) * 250), 400, 30, horizon=0.42)
    yield Card.of(far, np.array([-span / 2 - 1, -0.8, 1.5]), FLAT / 250)
    gutter = render_gutter(rng, int(span * 1000), 100, 0, light)
    yield Card.of(gutter, np.array([-span / 2, RIM, back]), FLAT / 1000)
    for _ in range(int(span * 110)):
        middle = rng.uniform((-span / 2, -0.25, back - 0.08), (span / 2, RIM - 0.01, back + 0.1))
        yield _leaflet(rng, leaflets, middle, rng.uniform(0.05, 0.085))


def _fruit(rng: Generator, span: float, distance: float, light: Light) -> list[Body]:
    fruit: list[Body] = []
    for x in np.arange(TRUSS_SPACING - span, span, 2 * TRUSS_SPACING) / 2:
        for age in rng.random(rng.integers(3, 5)):
            grown, red, green = at_age(age)
            length = 0.04 * grown * rng.uniform(0.8, 1.15)
            centre = rng.uniform((x - 0.05, RIM + 0.01, distance - 0.04), (x + 0.05, RIM + 0.15, distance + 0.04))
            # Fruit may touch, but not share a place.
            if any(np.linalg.norm(centre - other.centre) < (length + other.length) / 2 for other in fruit):
                continue
            shape, size = Shape.random(rng), length / GRAIN
            sprite = render_berry(rng, size, red, green=green, light=light, shape=shape)
            axes = _turned(rng.normal(0, 0.25), 0, rng.normal(0, 0.35))
            fruit.append(Body(shape, sprite, size, length, centre, axes, red))
    return fruit
