"""Running a network on a large picture in overlapping pieces, so that memory stays small."""

import math
from collections.abc import Callable
from itertools import pairwise, product

import numpy as np

from berrysight.core.arrays import Floats, Pixels
from berrysight.inference.postprocess import BOX

LONGEST = 1280  # the usual closer look is then one piece, with no margins to run twice
MARGIN = 56  # a fruit up to twice this long is whole in the tile that answers for it
SEAM = 8  # both tiles answer this close to a seam, since they may place a fruit differently
STEP = 32  # the networks' coarsest stride


def run_in_tiles(run: Callable[[Pixels], Floats], pixels: Pixels) -> Floats:
    """One table of candidates, as if from one run."""
    tables = []
    for (rows, top, bottom), (columns, left, right) in product(*map(_spans, pixels.shape[:2])):
        table = run(np.ascontiguousarray(pixels[rows, columns]))
        table[BOX] += np.array([columns.start, rows.start] * 2)[:, None]
        x, y = (table[0:2] + table[2:4]) / 2
        tables.append(table[:, (left <= x) & (x < right) & (top <= y) & (y < bottom)])
    return np.hstack(tables)


def _spans(length: int) -> list[tuple[slice, float, float]]:
    """Equal pieces of one side, which then share a compiled model, and the stretch that each answers for."""
    count = max(1, math.ceil((length - 2 * MARGIN) / (LONGEST - 2 * MARGIN)))
    size = min(length, STEP * math.ceil(((length - 2 * MARGIN) / count + 2 * MARGIN) / STEP))
    starts = np.linspace(0, length - size, count).round().astype(int).tolist()
    seams = [-math.inf, *((a + size + b) / 2 for a, b in pairwise(starts)), math.inf]
    return [
        (slice(start, start + size), low - SEAM, high + SEAM)
        for start, (low, high) in zip(starts, pairwise(seams), strict=True)
    ]
