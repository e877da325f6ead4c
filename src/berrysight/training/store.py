"""Training photos, decoded once and kept in memory as far as they fit."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Self

import numpy as np

from berrysight.core.arrays import Floats, Pixels
from berrysight.core.errors import PhotoError
from berrysight.core.parallel import cores, map_ahead
from berrysight.datasets.dataset import Label, LabelledPhoto
from berrysight.media.photos import read_photo
from berrysight.media.resize import resize, within

MEMORY = 4 << 30  # bytes; photos past this are decoded each time they are drawn
LEVELS = 3
TRIES = 8


class PhotoStore:
    def __init__(self, photos: list[LabelledPhoto], longest: int, guessed: Sequence[LabelledPhoto] = ()) -> None:
        """`guessed` photos have a model's labels. However many they are, they get at most half of the draws."""
        self.photos: list[LabelledPhoto] = []
        self.problems: list[str] = []
        self._longest = longest
        self._kept: list[list[Pixels]] = []
        self._avoided: set[int] = set()
        used, both = 0, [*photos, *guessed]
        for photo, levels in zip(both, map_ahead(self._attempt, both, cores()), strict=True):
            if isinstance(levels, PhotoError):
                self.problems.append(f"{photo.path}: {levels}")
                continue
            self.photos.append(photo)
            used += sum(level.nbytes for level in levels)
            if used <= MEMORY:
                self._kept.append(levels)
        self.labelled = self.photos[: len(set(self.photos) - set(guessed))]
        self.per_epoch = min(len(self.photos), 2 * len(self.labelled))
        numbered = list(enumerate(self.photos))
        self.empty = [index for index, photo in numbered if not photo.labels]
        self.outlined = [(i, label) for i, photo in numbered for label in photo.labels if _whole(label, photo)]

    def with_fruit(self) -> Self:
        """The same store, seldom drawing a photo that has nothing to find."""
        narrowed = copy(self)
        narrowed._avoided = {i for i, photo in enumerate(self.photos) if all(label.crowd for label in photo.labels)}
        return narrowed

    def draw(self, rng: np.random.Generator) -> int:
        for _ in range(TRIES):
            index, labelled = int(rng.integers(self.per_epoch)), len(self.labelled)
            index = index if index < labelled else int(rng.integers(labelled, len(self.photos)))
            if index not in self._avoided:
                break
        return index

    def pixels(self, index: int, scale: float) -> tuple[Pixels, Floats]:
        """The smallest copy with detail enough for `scale`, and its size over the photo's."""
        photo = self.photos[index]
        levels = self._kept[index] if index < len(self._kept) else self._decode(photo)
        level = next((c for c in reversed(levels) if c.shape[1] >= scale * photo.size[0]), levels[0])
        return level, np.array(level.shape[1::-1]) / photo.size

    def _attempt(self, photo: LabelledPhoto) -> list[Pixels] | PhotoError:
        try:
            return self._decode(photo)
        except PhotoError as error:
            return error

    def _decode(self, photo: LabelledPhoto) -> list[Pixels]:
        levels = [read_photo(photo.path, partial(within, longest=self._longest)).pixels]
        while len(levels) < LEVELS and min(levels[-1].shape[:2]) > 1:
            levels.append(resize(levels[-1], (levels[-1].shape[1] // 2, levels[-1].shape[0] // 2)))
        return levels


def _whole(label: Label, photo: LabelledPhoto) -> bool:
    """Outlined, and not cut by the photo's edge."""
    if label.outline is None or label.crowd:
        return False
    return bool(label.outline.min() > 2 and (label.outline.max(axis=0) < np.array(photo.size) - 3).all())
