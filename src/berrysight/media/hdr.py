"""An HDR picture (ITU-R BT.2100) as the ordinary picture that the same camera would have taken."""

from functools import cache

import cv2
import numpy as np

from berrysight.core.arrays import Floats, Pixels

HLG, PQ = CURVES = 18, 16  # their codes in ITU-T H.273
WHITE = 203  # cd/m² of white paper, by BT.2408
HLG_PEAK, HLG_GAMMA = 1000, 1.2  # the reference display
LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
KNEE = 0.75  # light above this share of white is squeezed, so that a sunlit fruit keeps its shading
GAMMA = 2.2
STEPS, BRIGHTEST = 8192, 8  # the output table has this many steps up to white, and goes to this many times white
ROWS = 32  # so few at a time stay in the processor's cache


def to_srgb(planes: tuple[Pixels, Pixels, Pixels], curve: int, wide_gamut: bool) -> Pixels:
    """8-bit sRGB from 10-bit red, green and blue planes."""
    matrix = (TO_BT709 if wide_gamut else np.eye(3)) * STEPS
    rgb = np.empty((*planes[0].shape, 3), np.uint8)
    for top in range(0, len(rgb), ROWS):
        rows = slice(top, top + ROWS)
        codes: Pixels = cv2.merge([plane[rows] for plane in planes])
        light = _light(curve).take(codes, mode="clip")
        if curve == HLG:
            gain = np.power(cv2.transform(light, LUMINANCE), np.float32(HLG_GAMMA - 1))
            light *= cv2.merge([gain] * 3)
        _levels().take(cv2.transform(light, matrix).astype(np.intp), mode="clip", out=rgb[rows])
    return rgb


@cache
def _light(curve: int) -> Floats:
    """The light of each code, with white at 1. That of HLG still lacks the display's gamma."""
    code = np.linspace(0, 1, 1024)
    if curve == HLG:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return (scene * (HLG_PEAK / WHITE) ** (1 / HLG_GAMMA)).astype(np.float32)
    root = code ** (1 / 78.84375)
    share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (share * 10_000 / WHITE).astype(np.float32)


@cache
def _levels() -> Pixels:
    light = np.arange(STEPS * BRIGHTEST) / STEPS
    over, room = np.maximum(light - KNEE, 0), 1 - KNEE
    squeezed = np.minimum(light, KNEE) + room * over / (room + over)
    return (255 * squeezed ** (1 / GAMMA)).round().astype(np.uint8)
