"""Other light and other cameras. Nothing here shifts hue so far that a stage would change."""

import cv2
import numpy as np
from numpy.random import Generator

from berrysight.core.arrays import Pixels
from berrysight.training.augment.geometry import log_uniform

LEVELS = np.linspace(0, 1, 256)[:, None]
LUMA = np.array([[0.299, 0.587, 0.114]] * 3)
GROW_LIGHT = np.array([1.08, 0.86, 1.12])
NOISE = np.random.default_rng(0).standard_normal((256, 256, 3), np.float32)


def relight(rng: Generator, pixels: Pixels, *, grey: bool) -> Pixels:
    if rng.random() < 0.3:
        patches = rng.integers(110, 256, (*rng.integers(2, 8, 2), 1), np.uint8).repeat(3, axis=2)
        pixels = cv2.multiply(pixels, cv2.resize(patches, pixels.shape[1::-1]), scale=1 / 210)
    saturation = 0 if grey else log_uniform(rng, 0.65, 1.25)
    pixels = cv2.transform(pixels, LUMA + (np.eye(3) - LUMA) * saturation)

    exposure = log_uniform(rng, 0.3, 0.8) if rng.random() < 0.2 else log_uniform(rng, 0.7, 1.35)
    warmth, tint = rng.normal(0, 0.06), rng.normal(0, 0.025)
    balance = np.exp([warmth, tint, -1.4 * warmth]) * (GROW_LIGHT if rng.random() < 0.07 else 1)
    haze = rng.uniform(0, 0.2) if rng.random() < 0.25 else 0
    curve = LEVELS ** log_uniform(rng, 0.75, 1.35) * (1 - haze) + haze
    curve = curve * exposure * (np.ones(3) if grey else balance)
    return cv2.LUT(pixels, (curve.clip(0, 1) * 255).round().astype(np.uint8)[None])


def dim(rng: Generator, pixels: Pixels) -> Pixels:
    """A small camera in shade or against the sky: dark, veiled by glare, and denoised until seeds are gone."""
    if rng.random() < 0.3:
        pixels = cv2.medianBlur(pixels, 5)
    kind = rng.random()
    if kind < 0.4:
        pixels = cv2.bilateralFilter(pixels, 5, rng.uniform(60, 250), 3)
    elif kind < 0.7:
        pixels = cv2.medianBlur(pixels, 3)
    if rng.random() < 0.5:  # colour is smoothed more than brightness
        planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
        planes[..., 1:] = cv2.GaussianBlur(planes, (7, 7), rng.uniform(0.8, 2))[..., 1:]
        pixels = np.asarray(cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB))
    height, width = pixels.shape[:2]
    shade = rng.uniform(0.6, 1.3, rng.integers(2, 6, 2)) * log_uniform(rng, 0.2, 0.8)
    if rng.random() < 0.4:  # some of it still in the sun
        shade[rng.random(shade.shape) < 0.15] = 1.2
    balance = np.exp(rng.normal(-0.04, 0.06) * np.array([1, 0, -1.4]))
    light = cv2.resize((shade[..., None] * balance).astype(np.float32), (width, height))
    veil = rng.uniform(0, 45) * np.exp(rng.normal([0, 0, 0.15], 0.07))
    return cv2.add(cv2.multiply(pixels, light, dtype=cv2.CV_8U), (*veil.tolist(), 0))


def degrade(rng: Generator, pixels: Pixels) -> Pixels:
    kind = rng.random()
    if kind < 0.15:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.5, 1.5))
    elif kind < 0.27:
        length = int(rng.choice([3, 5, 7]))
        pixels = cv2.blur(pixels, (length, 1) if rng.random() < 0.7 else (1, length))
    elif kind < 0.4:
        amount = rng.uniform(0.3, 1.2)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (3, 3), 0), -amount, 0)
    if rng.random() < 0.2:
        height, width = pixels.shape[:2]
        noise = cv2.copyMakeBorder(NOISE, 0, height, 0, width, cv2.BORDER_WRAP)
        y, x = rng.integers(0, len(NOISE), 2)
        pixels = cv2.addWeighted(pixels, 1, noise[y : y + height, x : x + width], rng.uniform(1, 7), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        _, encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return pixels
