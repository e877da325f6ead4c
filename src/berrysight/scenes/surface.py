"""What makes a flat shape look solid: light, noise and shaded strokes. Colours are RGB from 0 to 1."""

from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from berrysight.core.arrays import Floats, Pixels

Colour: TypeAlias = tuple[float, float, float]
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Light:
    """The direction towards the sun (x right, y down, z at the camera) and its share of all the light."""

    x: float = -0.4
    y: float = -0.55
    z: float = 0.73
    sun: float = 0.6


def blur(picture: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(picture, (0, 0), max(sigma, 0.1))


def noise(rng: np.random.Generator, shape: tuple[int, ...], rows: int, columns: int) -> Pixels:
    """Smooth noise of about unit spread, with so many bumps down and across."""
    bumps = rng.standard_normal((rows, columns), dtype=np.float32)
    return cv2.resize(bumps, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def mix(under: Floats | Colour, over: Floats | Colour, share: Floats) -> Pixels:
    start, end = np.asarray(under, np.float32), np.asarray(over, np.float32)
    share = share.clip(0, 1).astype(np.float32)
    # Channel by channel, as NumPy is slow to broadcast over a last axis of three.
    return np.stack([start[..., c] + (end[..., c] - start[..., c]) * share for c in range(3)], axis=-1)


def shade(colour: Floats, relief: Pixels, light: Light, gloss: float, polish: float) -> Pixels:
    """Light a surface whose height towards the camera is `relief`, in pixels."""
    slope_x, slope_y = (cv2.Sobel(relief.astype(np.float32), -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    normal_z = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)

    def facing(x: float, y: float, z: float) -> Pixels:
        return np.maximum((z - x * slope_x - y * slope_y) * normal_z / (x * x + y * y + z * z) ** 0.5, 1e-3)

    sky = 0.25 + 0.75 * facing(0, -0.6, 0.8)
    diffuse = 1.2 * (light.sun * facing(light.x, light.y, light.z) + (1 - light.sun) * sky)
    halfway = np.maximum(facing(light.x, light.y, light.z + 1), 0.5)
    glint = gloss * (halfway**polish + 0.05 * halfway**10 + 0.15 * (1 - normal_z) ** 3)
    # Light adds up linearly, and a square is close enough to the sRGB curve.
    return np.sqrt(np.minimum(colour**2 * diffuse[..., None] + glint[..., None], 1))


def curve(*controls: complex) -> Pixels:
    """Points of a Bezier curve. Points are complex, x + yj, so that turning one is a product."""
    along = np.linspace(0, 1, 20)
    points = np.array(controls)[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - along) + points[1:] * along
    return points[0]


def stroke(canvas: Pixels, path: Pixels, radius: Floats, colour: Floats, tones: tuple[float, ...]) -> None:
    """Draw a stem, sepal or petal on 8-bit RGBA, as strips of `tones` from one edge to the other."""
    across = 1j * radius * np.exp(1j * np.angle(np.gradient(path)))
    for side, tone in zip(np.linspace(1, -1, len(tones) + 1), tones, strict=False):
        outline = np.concatenate([path + side * across, (path - across)[::-1]]) * 2**SUBPIXEL_BITS
        corners = np.stack([outline.real, outline.imag], axis=1).astype(np.int32)
        cv2.fillPoly(canvas, [corners], [*(colour * tone * 255).tolist(), 255], cv2.LINE_AA, SUBPIXEL_BITS)
