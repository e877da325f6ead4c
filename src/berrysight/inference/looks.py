"""One look at a photo, and more at other scales when the first shows that it was not enough."""

from collections.abc import Callable

import numpy as np

from berrysight.core.arrays import Floats, Pixels
from berrysight.core.boxes import area, bands, share_inside
from berrysight.core.card import SIZE_STEP
from berrysight.inference.postprocess import BOX, PRESENCE
from berrysight.inference.preprocess import network_size
from berrysight.inference.tiles import run_in_tiles
from berrysight.media.photos import Photo
from berrysight.media.resize import Size, resize

FAINT, HINT, SURE = 0.04, 0.15, 0.6  # presence
# In a crowd, small fruit merge into a texture. A dozen or so candidates stir for each fruit.
CROWD = 1000
# Fruit under SMALL pixels are often missed. A closer look follows when they make this much of the summed presence.
SMALL, SMALL_SHARE, SOME = 16, 0.4, 4.0
EASY = 24  # pixels: once the photo is being looked at closely, it is worth going on until fruit are this large
NEAR = 96  # pixels: a closer look leaves larger fruit to the one before
MOST_ENLARGED, LONGEST = 1.3, 5120  # how far any look but the second may enlarge a photo, and to how many pixels
PROBE, SEVERAL = 4, 12  # the zoom for a large photo that seems empty, and the sure candidates that overturn that
# The network cannot take in a fruit whose side is much over this share of the input size.
LARGE = 0.3
FURTHER = 3 / 8
OVERLAP = 1.15  # both looks answer for fruit within this factor of LARGE


def look(run: Callable[[Pixels], Floats], photo: Photo, reread: Callable[[int], Pixels]) -> tuple[Floats, int]:
    """The table of candidates, in the coordinates of `photo.pixels`, and how much closer the closest look was.

    `reread` gives the photo at another input size.
    """
    size = photo.pixels.shape[1], photo.pixels.shape[0]
    large, finest = LARGE * max(size), min(MOST_ENLARGED * max(photo.size), LONGEST)

    def at(view: Pixels) -> Floats:
        table = run_in_tiles(run, view)
        table[BOX] *= np.tile(np.divide(size, view.shape[1::-1]), 2)[:, None]
        return table

    def nearer(table: Floats, zoom: int) -> Floats:
        return _join(at(reread(max(size) * zoom)), table, min(large, NEAR) / zoom)

    table = run(photo.pixels)
    hints = _hints(table)
    closer = _mostly_under(hints, SMALL)
    sides = _sides(hints)
    too_large = (sides >= large).any()
    if not too_large and np.count_nonzero(table[PRESENCE] >= FAINT) >= CROWD:
        closer = True
    # A fruit that fills the picture may show only as doubtful patches.
    if too_large or HINT <= hints[PRESENCE, sides >= large / 3].max(initial=0) < SURE:
        table = _join(table, at(resize(photo.pixels, _further(size))), large)
    zoom = 2 if closer else 1
    if closer:
        table = nearer(table, zoom)
    elif not (hints[PRESENCE] >= SURE).any() and PROBE * max(size) <= finest:
        # Either there is no fruit, or it is too small to leave a trace. A few finds from so near would be chance.
        probed = nearer(table, PROBE)
        if np.count_nonzero(probed[PRESENCE] >= SURE) >= SEVERAL:
            table, zoom = probed, PROBE
    while zoom > 1 and 2 * zoom * max(size) <= finest and _mostly_under(_hints(table), EASY / zoom):
        zoom *= 2
        table = nearer(table, zoom)
    return table, zoom


def _hints(table: Floats) -> Floats:
    return table[:, table[PRESENCE] >= HINT]


def _mostly_under(hints: Floats, side: float) -> bool:
    small = hints[PRESENCE, _sides(hints) < side].sum()
    return bool(small >= max(SOME, SMALL_SHARE * hints[PRESENCE].sum()))


def _further(size: Size) -> Size:
    return network_size(size, round(max(size) * FURTHER / SIZE_STEP) * SIZE_STEP)


def _join(near: Floats, far: Floats, large: float) -> Floats:
    """Small fruit as seen from near, and large ones as seen from afar."""
    far = far[:, _sides(far) >= large / OVERLAP]
    # From near, patches of a large fruit look faintly like fruit of their own.
    patch = np.zeros(near.shape[1], bool)
    sure = far[BOX, far[PRESENCE] >= SURE].T
    for band, beside in bands(sure, near[BOX].T):
        patch[beside] |= share_inside(near[BOX, beside].T, sure[band]).max(axis=1, initial=0) > 0.8
    patch &= near[PRESENCE] < SURE
    return np.hstack([near[:, (_sides(near) < large * OVERLAP) & ~patch], far])


def _sides(table: Floats) -> Floats:
    return np.sqrt(area(table[BOX].T))
