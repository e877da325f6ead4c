"""One picture of a video or a camera, converted only when someone looks at it."""

from dataclasses import dataclass
from threading import Lock
from time import monotonic
from typing import Self

import av
import cv2

from berrysight.core.arrays import Pixels
from berrysight.media import colour, convert
from berrysight.media.resize import Size, resize, within
from berrysight.media.turn import NO_TURN, Turn, turned

LONGEST = 1280


@dataclass(frozen=True)
class View:
    """How stored pixels are to be shown."""

    longest: int = LONGEST
    turn: Turn = NO_TURN
    pixel_shape: float = 1  # a stored pixel's width over its height

    def swapped(self, size: Size) -> Size:
        """The stored size of an upright one, and the reverse."""
        return (size[1], size[0]) if self.turn[0] else size


class Frame:
    """Safe to use from several threads. Its arrays are to be read, not drawn on."""

    def __init__(self, picture: av.VideoFrame | Pixels, index: int, time: float, view: View) -> None:
        self.index = index
        self.time = time  # seconds from the start
        self.arrived = monotonic()
        width, height = (picture.width, picture.height) if isinstance(picture, av.VideoFrame) else picture.shape[1::-1]
        self.size = view.swapped((max(1, round(width * view.pixel_shape)), height))
        self._picture = picture
        self._view = view
        self._pixels: Pixels | None = None
        self._lock = Lock()  # PyAV changes a picture's colour tags while it converts it

    @classmethod
    def of(cls, array: Pixels, index: int, time: float, longest: int = LONGEST) -> Self:
        """A frame from an upright RGB array."""
        return cls(colour.from_array(array), index, time, View(longest))

    @property
    def pixels(self) -> Pixels:
        """Upright 8-bit sRGB, with no side over the reader's `longest`."""
        with self._lock:
            if self._pixels is None:
                picture, size = self._picture, self._stored_size(self._view.longest)
                rgb = convert.to_rgb(picture, size) if isinstance(picture, av.VideoFrame) else resize(picture, size)
                self._pixels = turned(rgb, self._view.turn)
            return self._pixels

    def grey(self, longest: int) -> Pixels:
        """A small upright grey picture, far cheaper than `pixels`."""
        picture, size = self._picture, self._stored_size(longest)
        if not isinstance(picture, av.VideoFrame):
            return resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size)
        with self._lock:
            return turned(convert.to_grey(picture, size), self._view.turn)

    def _stored_size(self, longest: int) -> Size:
        return self._view.swapped(within(self.size, longest))
