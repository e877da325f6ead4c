"""A table-top strawberry row, laid out from a seed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from berrysight.core.errors import UsageError
from berrysight.scenes.backdrop import render_distance, render_gutter
from berrysight.scenes.berry import render_berry
from berrysight.scenes.foliage import render_flower, render_leaf, render_leaflet, render_stem
from berrysight.scenes.lighting import cast_shadows, defocus, develop
from berrysight.scenes.scene import Scene, compose, without_slivers
from berrysight.scenes.sprite import Sprite
from berrysight.scenes.surface import Light, curve

STEM = np.array([0.52, 0.61, 0.28])
SUNBURNT_STEM = np.array([0.58, 0.42, 0.24])
GUTTER_DEPTH = 0.75
LEAF_LENGTH = 1.65
# Depth, height of the lowest leaves above the gutter, and distance between leaves.
LEAF_LAYERS = ((2.0, 0.2, 1.5), (1.0, 0.2, 1.7), (0.3, 0.2, 2.0), (-0.4, 0.7, 2.8))
# Red share by the age of a fruit. The two jumps keep whole fruit clear of the cuts between stages.
AGES, RED_SHARES = (0.33, 0.331, 0.6, 0.601, 0.7), (0, 0.15, 0.68, 0.86, 1)


@dataclass(frozen=True)
class Row:
    """The row as the camera frames it. Lengths are in ripe berries, each `unit` pixels long."""

    unit: float
    width: float
    height: float
    rim: float  # how far down the frame the gutter starts
    slope: float
    light: Light

    def at(self, x: float, below_rim: float) -> complex:
        """A point in pixels, as x + yj."""
        return complex(x, self.rim + below_rim + self.slope * (x - self.width / 2)) * self.unit


def render_row(seed: int = 0, width: int = 1280, height: int = 720) -> Scene:
    """A picture of a row with all its fruit labelled. The same arguments give the same pixels."""
    rng, _, sprites = plant_row(seed, width, height)
    scene = compose(sprites, width, height)
    return replace(scene, pixels=develop(rng, scene.pixels))


def plant_row(seed: int, width: int, height: int) -> tuple[np.random.Generator, Row, list[Sprite]]:
    """The row's lit sprites, the distance last, and the generator to go on with."""
    if min(width, height) < 1 or seed < 0:
        raise UsageError(f"Cannot render seed {seed} at {width}x{height}: the seed or a side is too low.")
    # A stream for each part, so that changing one part leaves the others as they were.
    rng, leaf_rng, fruit_rng, backdrop_rng = np.random.default_rng(seed).spawn(4)
    unit = max(min((width * height) ** 0.5 / 9.2, height / 6) * rng.uniform(0.9, 1.05), 8)
    light = daylight(rng)
    rim = height / unit * rng.uniform(0.36, 0.44)
    row = Row(unit, width / unit, height / unit, rim, rng.uniform(-0.5, 0.5) / max(width / unit, 8), light)

    gutter = render_gutter(backdrop_rng, width, int(unit * rng.uniform(1.9, 2.6)), row.slope, light)
    sprites = [gutter.moved(0, rim * unit, GUTTER_DEPTH), *_canopy(leaf_rng, row), *_flowers(leaf_rng, row)]
    sprites += _trusses(fruit_rng, row)
    sprites = without_slivers([defocus(sprite, unit) for sprite in sprites], width, height)
    sprites = cast_shadows(sprites, width, height, unit, light)
    sprites.append(render_distance(backdrop_rng, width, height, unit, horizon=(rim + 0.6) / row.height))
    return rng, row, sprites


def daylight(rng: np.random.Generator) -> Light:
    return Light(rng.uniform(-0.5, 0.5), rng.uniform(-0.6, -0.35), 0.75, sun=rng.uniform(0.4, 0.7))


def at_age(age: float) -> tuple[float, float, float]:
    """A fruit's length over a ripe one's, its red share and its greenness, for an age from 0 to 1."""
    return 0.47 + 0.53 * min(age * 1.4, 1), float(np.interp(age, AGES, RED_SHARES)), max(1 - 2.5 * age, 0.1)


def _spread(rng: np.random.Generator, length: float, spacing: float) -> list[float]:
    """Places along the row that look random but leave no long gap."""
    count = max(round(length / spacing), 1)
    return ((np.arange(count) + rng.uniform(0.15, 0.85, count)) * length / count).tolist()


def _stem(rng: np.random.Generator, row: Row, radius: float, depth: float, *controls: complex) -> Sprite:
    colour = (STEM + (SUNBURNT_STEM - STEM) * rng.beta(0.4, 2.5)) * rng.uniform(0.8, 1.1)
    among_leaves = controls[0].imag < row.at(controls[0].real / row.unit, 0).imag
    fade = 0.5 * row.unit if among_leaves else 0.1
    return render_stem(rng, curve(*controls), radius * row.unit, colour, fade).moved(0, 0, depth)


def _canopy(rng: np.random.Generator, row: Row) -> Iterator[Sprite]:
    # Shading is the slow part, so a few leaflets are turned and squashed into all the leaves.
    leaflets = [render_leaflet(rng, 1.2 * LEAF_LENGTH * row.unit, row.light) for _ in range(14)]
    leaflets.sort(key=lambda rgba: float(rgba[::4, ::4, 0].mean()))  # neighbours match well enough for one leaf
    for depth, lowest, spacing in LEAF_LAYERS:
        for up in np.arange(lowest, row.rim + 0.3, 1.2):
            for x in _spread(rng, row.width + 1, spacing):
                base = row.at(x - 0.5, -up + rng.normal(0, 0.3))
                reach = 1j * np.exp(1j * rng.normal(0, 1.2)) * LEAF_LENGTH * row.unit * rng.uniform(0.55, 1)
                z = depth + rng.uniform(-0.3, 0.3)
                for leaflet in render_leaf(rng, leaflets, base, reach, rng.uniform(0.8, 1.15) + 0.15 * up / row.rim):
                    yield leaflet.moved(0, 0, z)
                if depth < 1.5:
                    crown = row.at(x + rng.normal(-0.5, 0.7), 0.1)
                    arch = complex(crown.real, base.imag)
                    yield _stem(rng, row, 0.03, max(z, GUTTER_DEPTH) + 0.05, crown, arch, base)

    # A few leaves droop among the fruit, and a few runners trail behind it.
    for x in _spread(rng, row.width, 4.5):
        crown, base = row.at(x + rng.normal(0, 1), -0.8), row.at(x, rng.uniform(0.3, 1.2))
        yield _stem(rng, row, 0.025, -0.3, crown, complex(base.real, crown.imag), base)
        reach = 1j * np.exp(1j * rng.normal(0, 0.5)) * row.unit * rng.uniform(0.8, 1.2)
        yield from (leaflet.moved(0, 0, -0.45) for leaflet in render_leaf(rng, leaflets, base, reach, 1.05))
    for x in _spread(rng, row.width, 5):
        crown, end = row.at(x, -0.5), row.at(x + rng.normal(0, 1.2), row.height - row.rim + 1)
        yield _stem(rng, row, 0.014, 0.65, crown, row.at(x + rng.normal(0, 1.2), 1), end)


def _flowers(rng: np.random.Generator, row: Row) -> Iterator[Sprite]:
    for x in _spread(rng, row.width, 3.2):
        at, depth = row.at(x, rng.uniform(-1.2, 0.7)), rng.uniform(-0.6, -0.2)
        crown = row.at(x + rng.normal(0, 0.6), -0.5)
        yield _stem(rng, row, 0.016, depth + 0.5, crown, complex(at.real, crown.imag), at)
        yield render_flower(rng, row.unit * rng.uniform(0.55, 0.75), row.light).moved(at.real, at.imag, depth)


def _trusses(rng: np.random.Generator, row: Row) -> Iterator[Sprite]:
    drop = min(row.height - row.rim - 1.3, 4.5)
    hung: list[complex] = []
    for x in _spread(rng, row.width, 2.4):
        crown, fork = row.at(x + rng.normal(0, 0.8), -0.7), row.at(x, rng.uniform(0.03, 0.2) * drop)
        heading = (fork - crown) * 0.3 + 0.2j * row.unit
        yield _stem(rng, row, 0.03, 0.45, crown, fork - heading, fork)
        # The first fruit of a truss is the largest and ripest, and hangs lowest.
        count = rng.integers(3, 5)
        for age in 1 - (np.arange(count) + rng.uniform(0, 1, count)) / count:
            grown, red_share, green = at_age(age)
            size = row.unit * grown * rng.uniform(0.88, 1.08)
            for _ in range(8):  # fruit may touch and overlap, but not share a place
                aside = rng.uniform(-1.2, 1.2)
                at = row.at(x + aside, drop * (0.25 + 0.3 * age + rng.uniform(0, 0.5)))
                if all(abs(at - other) > 0.7 * row.unit for other in hung):
                    break
            hung.append(at)
            tilt, depth = aside * 0.25 * (1.5 - age) + rng.normal(0, 0.2), rng.uniform(-0.35, 0.3)
            pull = 0.5j * np.exp(-1j * tilt) * abs(at - fork)
            yield _stem(rng, row, 0.019, 0.35, fork, fork + heading * rng.uniform(0.4, 1.2), at - pull, at)
            berry = render_berry(rng, size, red_share, tilt=tilt, green=green, light=row.light)
            yield berry.moved(at.real, at.imag, depth)
