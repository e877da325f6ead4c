"""Bringing any pixel format and colour profile to 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO
from itertools import product

import numpy as np
from PIL import Image, ImageCms

from berrysight.core.arrays import Pixels
from berrysight.core.errors import PhotoError
from berrysight.media import hdr

GREY_SPREAD = 3  # JPEG noise leaves the channels of a grey photo this far apart


def from_array(array: Pixels) -> Pixels:
    """RGB from a grey, RGB or RGBA array of 8 or 16 bits."""
    shaped = array[..., None] if array.ndim == 2 else array
    if shaped.ndim != 3 or shaped.shape[2] not in (1, 3, 4) or not shaped.size:
        raise PhotoError(f"an array must be height x width x 3 (RGB), not {array.shape}")
    if array.dtype.kind != "u" or array.itemsize > 2:
        raise PhotoError(f"pixels must be uint8 or uint16, not {array.dtype}")
    if shaped.itemsize == 2:
        shaped = (shaped >> 8).astype(np.uint8)
    if shaped.shape[2] == 4:
        # Erased parts keep their old colours under the mask, and fruit there are not in the picture.
        return np.where(shaped[..., 3:] == 0, np.uint8(255), shaped[..., :3])
    return shaped.repeat(3, axis=2) if shaped.shape[2] == 1 else shaped


def from_image(image: Image.Image) -> tuple[Pixels, bytes | None]:
    """RGB pixels, and the profile that they are still in."""
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK" and profile and (transform := _transform(profile, "CMYK")):
        return np.asarray(transform.apply(image)), None
    if image.mode == "I":
        image = image.convert("I;16")
    wanted = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != wanted and not image.mode.startswith(("I;16", "F")):
        image = image.convert(wanted)
    return with_profile(from_array(np.asarray(image)), image)


def with_profile(pixels: Pixels, image: Image.Image) -> tuple[Pixels, bytes | None]:
    """`from_image`, given the image's RGB pixels."""
    tags = image.info.get("nclx_profile", {})
    if (curve := tags.get("transfer_characteristics")) in hdr.CURVES:  # the decoders only cut HDR to 8 bits
        red, green, blue = np.moveaxis(pixels.astype(np.uint16) << 2 | pixels >> 6, 2, 0)
        return hdr.to_srgb((red, green, blue), curve, tags["color_primaries"] != 1), None
    return pixels, image.info.get("icc_profile")


def to_srgb(pixels: Pixels, profile: bytes | None) -> Pixels:
    transform = _transform(profile, "RGB") if profile else None
    return np.asarray(transform.apply(Image.fromarray(pixels))) if transform else pixels


def is_grey(pixels: Pixels) -> bool:
    def flat(sample: Pixels) -> bool:
        return bool(np.abs(np.diff(sample.astype(np.int16), axis=2)).max() <= GREY_SPREAD)

    # A few pixels settle it for nearly every colour photo.
    return flat(pixels[::64, ::64]) and flat(pixels[::4, ::4])


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, or that does not describe pixels of this mode."""
    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform
    probe = np.array([list(product((30, 120, 220), repeat=3))], np.uint8)
    moved = np.asarray(transform.apply(Image.fromarray(probe))).astype(int) - probe
    return transform if np.abs(moved).max() > 1 else None
