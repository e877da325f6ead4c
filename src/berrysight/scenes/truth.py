"""Judging results against a rendered view."""

import numpy as np

from berrysight.core.arrays import Flags, Floats, Ints
from berrysight.scenes.rgbd import View
from berrysight.scenes.solids import Body

RUN = 0.1  # metres that a picked fruit is drawn out


def fruit_in_boxes(scene: View, boxes: Floats) -> Ints:
    """The fruit whose visible flesh each box fits best, or -1."""
    areas = np.bincount(scene.instances[scene.instances >= 0], minlength=len(scene.fruit))
    owners = []
    for x1, y1, x2, y2 in boxes.round().astype(int):
        window = scene.instances[y1:y2, x1:x2]
        shared = np.bincount(window[window >= 0], minlength=len(areas))
        fit = shared / np.maximum(areas + window.size - shared, 1)
        owners.append(fit.argmax() if fit.max() > 0.05 else -1)
    return np.array(owners, int)


def on_leaf(scene: View, positions: Floats) -> Flags:
    """Whether each point is on a leaf or anything else but a fruit: further from every centre than the tip is."""
    reach = np.array([body.length / 2 for body in scene.fruit])
    return (np.linalg.norm(positions[:, None] - scene.centres, axis=2) > reach).all(axis=1)


def way_is_clear(points: Floats, body: Body, approach: Floats) -> bool:
    """Whether a fruit could be drawn out against `approach` without touching any of the solids' `points`."""
    points = points - body.centre
    out = np.linalg.norm(points, axis=1)
    points = points[(out > 0.7 * body.length) & (out < 2 * RUN)]  # beyond its own skin and calyx
    along = (points @ -approach).clip(body.diameter / 2, RUN)
    return bool((np.linalg.norm(points + along[:, None] * approach, axis=1) > body.diameter / 2).all())
