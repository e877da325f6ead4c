"""A photo with its detections drawn on it."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from berrysight.core.boxes import bands, intersection
from berrysight.core.detections import Detections
from berrysight.media.photos import PhotoSource, read_photo
from berrysight.media.resize import within
from berrysight.media.save import save_photo
from berrysight.reports.style import INK, PAPER, Colour, class_colours, font

LONGEST = 2000  # pixels: enough to check by eye, and a 12 MP JPEG decodes to it at half scale
LETTERS_ACROSS = 80  # the lettering's height is the picture's long side over this


def annotate(photo: PhotoSource, found: Detections) -> Image.Image:
    picture = Image.fromarray(read_photo(photo, partial(within, longest=LONGEST)).pixels)
    shares = ("" if math.isnan(ripeness) else f"{ripeness:.0%} red" for ripeness in found.ripeness.tolist())
    tags = [
        (f"{name}, {red}", red, red[:-4]) if red else (name,) for name, red in zip(found.labels, shares, strict=True)
    ]
    draw_boxes(picture, found, tags)
    draw_counts(picture, found.counts(), found.classes)
    return picture


def draw_boxes(picture: Image.Image, found: Detections, tags: Sequence[Sequence[str]]) -> None:
    """Each box has a choice of tags, the longest first."""
    letter = _letter(picture)
    line = max(2, round(letter / 6))
    colours = class_colours(found.classes)
    boxes = found.boxes * picture.width / found.width
    draw = ImageDraw.Draw(picture)
    for (x1, y1, x2, y2), label in reversed(list(zip(boxes.tolist(), found.labels, strict=True))):
        # A dark edge keeps the line visible on fruit of its own colour.
        draw.rectangle((x1 - line - 1, y1 - line - 1, x2 + line + 1, y2 + line + 1), None, INK, line + 2)
        draw.rectangle((x1 - line, y1 - line, x2 + line, y2 + line), None, colours[label], line)

    taken, rows = np.zeros_like(boxes), np.arange(len(boxes))
    reach = boxes + np.array([0, -1, 0, 1]) * 4 * letter  # over two tags' height: only fruit so near can be in the way
    near = {row: beside for band, beside in bands(reach, boxes) for row in rows[band].tolist()}
    for row, (box, label, texts) in enumerate(zip(boxes, found.labels, tags, strict=True)):
        # In a crowd, a tag gives way to a shorter one, or to none, before it hides fruit or another tag.
        for text in texts:
            tag = _tag(text, colours[label], letter)
            places = _places(box + np.array([-1, -1, 1, 1]) * line, tag.size, picture.size)
            hidden = intersection(places, boxes[near[row]]).sum(axis=1) / (tag.width * tag.height)
            free = np.flatnonzero((hidden < 0.15) & ~intersection(places, taken[near[row]]).any(axis=1))
            if len(free):
                picture.paste(tag, tuple(places[free[0], :2].astype(int).tolist()))
                taken[row] = places[free[0]]
                break


def draw_counts(
    picture: Image.Image, counts: dict[str, int], classes: tuple[str, ...], title: str = "", line: int = 0
) -> None:
    """A strip of counts, `line` lines above the picture's foot."""
    colours, left = class_colours(classes), 0
    letter = min(round(_letter(picture) * 1.3), max(8, picture.width // (32 if title else 24)))
    for text, colour in [(title, INK)] * bool(title) + [(f"{name}: {n}", colours[name]) for name, n in counts.items()]:
        tag = _tag(text, colour, letter)
        picture.paste(tag, (left, picture.height - (line + 1) * tag.height))
        left += tag.width


def _letter(picture: Image.Image) -> int:
    return max(11, round(max(picture.size) / LETTERS_ACROSS))


def save_picture(picture: Image.Image, path: Path) -> None:
    save_photo(picture, path, quality=90)


def _places(box: np.ndarray, size: tuple[int, int], picture: tuple[int, int]) -> np.ndarray:
    """Where a tag could touch a box: above or below it, from either end."""
    x1, y1, x2, y2 = box.tolist()
    corners = np.array([(x, y) for x in (x1, x2 - size[0]) for y in (y1 - size[1], y2)])
    corners = corners.clip(0, np.maximum(np.subtract(picture, size), 0))
    return np.hstack([corners, corners + size])


@lru_cache(maxsize=1024)
def _tag(text: str, colour: Colour, letter: int) -> Image.Image:
    """Lettering is slow and tags repeat, so each is drawn once."""
    size = round(font(letter).getlength(text) + 0.6 * letter), round(1.35 * letter)
    tag = Image.new("RGB", size, colour)
    ink = INK if np.dot(colour, (0.3, 0.59, 0.11)) > 130 else PAPER
    ImageDraw.Draw(tag).text((size[0] / 2, size[1] / 2), text, ink, font(letter), anchor="mm")
    return tag
