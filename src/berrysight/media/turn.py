"""Standing a stored picture upright."""

from typing import TypeAlias

import cv2

from berrysight.core.arrays import Pixels

# Swap the axes?, then mirror left to right?, then mirror top to bottom?
Turn: TypeAlias = tuple[bool, bool, bool]
NO_TURN = (False, False, False)


def turned(pixels: Pixels, turn: Turn) -> Pixels:
    swap, across, down = turn
    if swap:
        pixels = cv2.transpose(pixels)
    if across or down:
        pixels = cv2.flip(pixels, -1 if across and down else int(across))
    return pixels
