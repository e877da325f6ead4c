"""A breeder's photo: fruit lying any way round on a table, beside a printed marker. Lengths are in metres."""

import cv2
import numpy as np

from berrysight.core.arrays import Floats
from berrysight.scenes.berry import Shape, render_berry
from berrysight.scenes.solids import Body, Card
from berrysight.scenes.sprite import cut_out

MARKER_SIDE = 0.05
HEIGHT = 0.45  # of the camera over the fruit's middles, and over the marker, which is raised to their level
TABLES = ((0.9, 0.9, 0.9), (0.1, 0.1, 0.12), (0.3, 0.4, 0.7), (0.5, 0.5, 0.5))
GRAIN = 0.0004


def build_tray(seed: int = 0) -> list[Card | Body]:
    rng = np.random.default_rng(seed)
    table = cut_out(np.full((40, 40, 3), TABLES[seed % len(TABLES)]), np.ones((40, 40)))
    code = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), seed % 50, 168)
    paper = np.pad(code, 28, constant_values=255)[..., None].repeat(3, axis=2) / 300 + 0.08
    flat = np.eye(3)[:2]
    solids: list[Card | Body] = [
        Card(table, np.array([-0.5, -0.5, HEIGHT + 0.02]), flat / 40),
        Card(cut_out(paper, np.ones(paper.shape[:2])), np.array([-0.19, -0.03, HEIGHT]), flat * MARKER_SIDE / 168),
    ]
    for x, y in np.mgrid[-0.07:0.15:0.07, -0.07:0.08:0.07].reshape(2, -1).T:
        shape, length = Shape.random(rng), rng.uniform(0.028, 0.045)
        shape = Shape(shape.radii * rng.uniform(0.85, 1.2), shape.bend)
        red = float(rng.choice([0.5, 0.9, 1, 1]))
        sprite = render_berry(rng, length / GRAIN, red, green=0.1, shape=shape)
        axes = cv2.Rodrigues(np.array([0, 0, rng.uniform(0, 2 * np.pi)]))[0].astype(float)
        body = Body(shape, sprite, length / GRAIN, length, np.array([x, y, HEIGHT]), axes, red)
        solids += [body, body.calyx()]
    return solids


def slanted(degrees: float) -> Floats:
    """The pose of a camera that looks at the tray's middle from this far off the vertical."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([0, np.radians(degrees), 0]))[0]
    pose[:3, 3] = (0, 0, HEIGHT) - HEIGHT * pose[:3, 2]
    return pose
