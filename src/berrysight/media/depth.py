"""Reading a depth image."""

import os
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from berrysight.core.arrays import Floats, Pixels
from berrysight.core.errors import BerrysightError, UsageError
from berrysight.media.npy import parse_npy
from berrysight.media.photos import MAX_PIXELS, TOO_LARGE
from berrysight.media.resize import Size
from berrysight.media.sampling import sample, within_picture

DepthSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | Pixels

SATURATED = 65535  # what 16-bit sensors write for "too far"
SIGNATURES = b"\x89PNG", b"II", b"MM", b"P"  # the last for PGM and its kin


class DepthError(BerrysightError):
    """A depth image could not be used."""


@dataclass(frozen=True, eq=False)
class Depth:
    """Kept in the sensor's own units, since only a few of its pixels are ever looked at."""

    values: Pixels
    scale: float  # metres to a unit

    @property
    def size(self) -> Size:
        return self.values.shape[1], self.values.shape[0]

    def at(self, x: Floats, y: Floats) -> Floats:
        """Metres along z at the nearest pixels; NaN in holes and outside the image."""
        values = sample(self.values, x, y).astype(np.float32)
        known = (values > 0) & (values < SATURATED) & within_picture(self.values, x, y)
        return np.where(known, values * np.float32(self.scale), np.float32("nan"))


def read_depth(source: DepthSource, scale: float | None = None) -> Depth:
    """Without a scale, whole numbers are millimetres and floats are metres, as in ROS."""
    if scale is not None and not 0 < scale <= 1:
        raise UsageError(f"the depth scale is metres to a unit, such as 0.001 for millimetres, not {scale:g}")
    values = np.asarray(source) if isinstance(source, np.ndarray | Image.Image) else _decode(source)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim == 3 and values.shape[2] <= 4:
        raise DepthError("the depth image is a colour picture; give the sensor's 16-bit or float values, second")
    if values.ndim != 2 or not values.size or values.dtype.kind not in "uif":
        raise DepthError(f"depth must be height x width numbers, not {values.shape} of {values.dtype}")
    if values.itemsize == 1:
        raise DepthError("the depth image has 8 bits, so it is only a picture of depth; save it as a 16-bit PNG")
    return Depth(np.ascontiguousarray(values), scale or (1.0 if values.dtype.kind == "f" else 0.001))


def _decode(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> Pixels:
    unreadable = "the depth image is empty, damaged, or not a PNG, TIFF, PGM or .npy file"
    try:
        data = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source)
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            return parse_npy(data)
        _check_size(data)
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except OSError as error:
        raise DepthError(f"{error.filename}: {error.strerror}") from error
    except (ValueError, cv2.error) as error:
        raise DepthError(unreadable) from error
    if values is None:
        raise DepthError(unreadable)
    return values


def _check_size(data: bytes) -> None:
    """OpenCV cannot tell a size without decoding. A TIFF that Pillow cannot open is left for OpenCV to judge."""
    if not data.startswith(SIGNATURES):
        raise ValueError("another format")
    with suppress(OSError):
        try:
            width, height = Image.open(BytesIO(data), formats=("PNG", "TIFF", "PPM")).size
        except Image.DecompressionBombError as error:
            raise DepthError(f"the depth image is {TOO_LARGE}") from error
        if width * height > MAX_PIXELS:
            raise DepthError(f"the depth image is {TOO_LARGE}")
