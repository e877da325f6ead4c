"""From the coordinates that labels were drawn in to pixels of the upright photo."""

from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, FiniteFloat

from berrysight.core.arrays import Floats
from berrysight.core.errors import PhotoError
from berrysight.media.photos import read_header
from berrysight.media.turn import NO_TURN

FARTHEST = 10_000_000  # pixels; past any photo, and far from overflow
OUTLINE_POINTS = 6  # fewer make a rectangle or a sketch, not a fruit's edge

Coordinate = Annotated[FiniteFloat, Field(ge=-FARTHEST, le=FARTHEST)]


class Frame:
    """The size is what the label file recorded, if anything. `upright` labels were never drawn on stored pixels."""

    def __init__(
        self, photo: Path, width: float | None = None, height: float | None = None, upright: bool = False
    ) -> None:
        self.size, turn = read_header(photo)
        size = np.array(self.size)
        self.drawn_size = np.array([width, height]) if width and height and min(width, height) >= 1 else size
        # A recorded size that lies the other way shows labels drawn on the stored pixels of a rotated photo.
        sideways = np.diff(self.drawn_size)[0] * np.diff(size)[0] < 0
        if sideways and not turn[0]:
            raise PhotoError(f"is {size[0]} x {size[1]}, but was labelled as {width:g} x {height:g}")
        if sideways and upright:
            self.drawn_size = self.drawn_size[::-1]
        swap, *self._mirrors = turn if sideways and not upright else NO_TURN
        self._axes = slice(None, None, -1 if swap else 1)
        self._scale = size / self.drawn_size[self._axes]

    def points(self, drawn: ArrayLike) -> Floats:
        points = np.reshape(drawn, (-1, 2))[:, self._axes] * self._scale
        return np.where(self._mirrors, self.size - points, points)

    def box(self, drawn: ArrayLike) -> Floats:
        """Around any points, such as two corners in either order."""
        points = self.points(drawn)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])

    def outline(self, drawn: ArrayLike) -> Floats | None:
        return self.points(drawn) if np.size(drawn) >= 2 * OUTLINE_POINTS else None
