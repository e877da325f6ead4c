"""Decoding a photo: upright, in sRGB, and no larger than the caller needs."""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import IO, TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import open_heif, register_heif_opener

from berrysight.core.arrays import Pixels
from berrysight.core.errors import PhotoError
from berrysight.media import colour
from berrysight.media.resize import Size, resize
from berrysight.media.turn import NO_TURN, Turn, turned

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | Pixels
Fit: TypeAlias = Callable[[Size], Size]

MAX_PIXELS = 250_000_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"
# Named, because some of Pillow's other formats start outside programs.
FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "AVIF", "BMP", "GIF")
# A JPEG at least this many times too large is decoded at reduced scale. Below it the saving is small,
# and a full decode gives exactly the pixels that the same photo has as an array.
REDUCE_FROM = 3
# Despite their names, these flags set only the scale.
REDUCTIONS = {2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 8: cv2.IMREAD_REDUCED_GRAYSCALE_8}
# What Pillow raises for a tag of the wrong type or length.
GARBLED = (ValueError, SyntaxError, struct.error, LookupError, TypeError, AttributeError)
AVIF_HEADER = 1 << 16  # bytes
# By EXIF orientation.
TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow's own limit would refuse the 200-megapixel photos that phones take.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Pixels
    size: Size  # of the whole upright photo, whatever size `pixels` has


def read_photo(source: PhotoSource, fit: Fit = lambda size: size) -> Photo:
    """Decode a photo at the size that `fit` gives for its upright size."""
    return photo_reader(source)(fit)


def photo_reader(source: PhotoSource) -> Callable[[Fit], Photo]:
    """`read_photo` for several sizes. A photo that had to be decoded whole is decoded only once."""
    whole = None

    def read(fit: Fit) -> Photo:
        nonlocal whole
        pixels, profile, size = decoded = whole or _decode(source, fit)
        whole = decoded if pixels.shape[1::-1] == size else None
        return Photo(colour.to_srgb(resize(pixels, fit(size)), profile), size)

    return read


def _decode(source: PhotoSource, fit: Fit) -> tuple[Pixels, bytes | None, Size]:
    """Upright pixels, the profile that they are in, and the photo's whole size."""
    if isinstance(source, np.ndarray):
        pixels = colour.from_array(source)
        _check(size := (pixels.shape[1], pixels.shape[0]))
        return pixels, None, size
    with _opened(source) as image:
        size = _upright_size(image)
        if image is not source and image.format in ("JPEG", "MPO") and image.mode != "CMYK":
            pixels, profile = _decode_jpeg(image, max(fit(size)) / max(size)), image.info.get("icc_profile")
        elif image is not source and (image.format, image.mode) == ("HEIF", "RGB"):
            # Through Pillow the pixels would be copied three times, which takes half as long as decoding them.
            pixels, profile = colour.with_profile(np.asarray(open_heif(_contents(image))), image)
        else:
            image.load()
            pixels, profile = colour.from_image(image)
        return turned(pixels, _turn(image)), profile, size


def read_header(source: PhotoSource) -> tuple[Size, Turn]:
    """A photo's upright size, and how its stored pixels turn to be upright."""
    with _opened(source) as image:
        return _upright_size(image), _turn(image)


def day_taken(path: Path | bytes) -> date | None:
    """The day on the camera's clock. The file's own date, and EXIF's plain DateTime, only tell when it was saved."""
    with _opened(path) as image:
        try:
            taken = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            return date.fromisoformat(str(taken)[:10].replace(":", "-"))
        except GARBLED:  # absent, all zeros or garbled
            return None


def holds_photo(path: Path) -> bool:
    try:
        with _opened(path) as image:
            return image.format != "TIFF"  # raw camera files pass for TIFF, and lie beside their JPEGs
    except PhotoError:
        return False


@contextmanager
def _opened(source: PhotoSource) -> Iterator[Image.Image]:
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Image.Image):
        raise TypeError(f"a photo is a path, bytes, a PIL image or an RGB array, not {type(source).__name__}")
    try:
        if isinstance(source, Image.Image):
            _check(source.size)
            yield source
            return
        is_path = isinstance(source, str | os.PathLike)
        with Path(source).open("rb") if is_path else nullcontext(BytesIO(source)) as file:  # type: ignore[arg-type]
            image = Image.open(file, formats=FORMATS)
            _check(image.size)
            if image.format == "AVIF":
                image.info["nclx_profile"] = _avif_colours(file)
            yield image
    except Image.DecompressionBombError as error:
        raise PhotoError(TOO_LARGE) from error
    except AssertionError as error:  # how Pillow says so
        raise PhotoError("the image's file was closed before its pixels were read") from error
    except UnidentifiedImageError as error:
        raise PhotoError("empty, damaged or not a photo (JPEG, PNG, HEIC, WebP, TIFF, AVIF, BMP, GIF)") from error
    except (OSError, EOFError, RuntimeError, *GARBLED) as error:
        raise PhotoError(getattr(error, "strerror", None) or f"damaged or cut short: {error}") from error


def _decode_jpeg(image: Image.Image, wanted: float) -> Pixels:
    """OpenCV gives the pixels that Pillow would, without the copies that take a third of Pillow's time."""
    smaller = [flag for times, flag in REDUCTIONS.items() if max(times, REDUCE_FROM) * wanted <= 1]
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | max(smaller, default=0)
    pixels = cv2.imdecode(np.frombuffer(_contents(image), np.uint8), flags)
    if pixels is None:
        raise PhotoError("damaged or cut short")
    return pixels


def _contents(image: Image.Image) -> bytes:
    file = image.fp  # type: ignore[attr-defined]
    length = file.seek(0, os.SEEK_END)  # without it, reading copies the file twice
    file.seek(0)
    return file.read(length)


def _avif_colours(file: IO[bytes]) -> dict[str, int]:
    """Pillow drops the tags that say a photo is HDR. They come before the pixels, the main picture's first."""
    file.seek(0)
    tags = file.read(AVIF_HEADER).partition(b"colrnclx")[2]
    return {"color_primaries": int.from_bytes(tags[:2]), "transfer_characteristics": int.from_bytes(tags[2:4])}


def _check(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise PhotoError(f"{size[0]} x {size[1]} pixels is {TOO_LARGE}")


def _turn(image: Image.Image) -> Turn:
    try:
        exif = image.getexif()
        if "xmp" in image.info and image.format != "TIFF":  # Pillow falls back on XMP, which browsers pass over
            exif = Image.Exif()
            exif.load(image.info.get("exif", b""))
        return TURNS.get(exif.get(ExifTags.Base.Orientation, 1), NO_TURN)
    except GARBLED:  # viewers pass over such EXIF too
        return NO_TURN


def _upright_size(image: Image.Image) -> Size:
    # Pillow reports a TIFF's size upright, and turns its pixels as it loads them.
    swapped = _turn(image)[0] and image.format != "TIFF"
    return (image.height, image.width) if swapped else image.size
