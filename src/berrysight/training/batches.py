"""An endless, repeatable stream of training batches."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from berrysight.core.arrays import Pixels
from berrysight.core.parallel import cores
from berrysight.core.ripeness import is_fruit, red_share_range
from berrysight.datasets.dataset import Label
from berrysight.training.augment.camera import degrade, dim, relight
from berrysight.training.augment.clutter import draw_clutter
from berrysight.training.augment.grid import grid
from berrysight.training.augment.letterbox import letterboxed
from berrysight.training.augment.mosaic import mosaic
from berrysight.training.augment.paste import paste_fruit
from berrysight.training.augment.redness import can_unripen, unripen
from berrysight.training.classes import allowed
from berrysight.training.methods import METHODS
from berrysight.training.recipe import Recipe
from berrysight.training.store import PhotoStore
from berrysight.training.team import ALONE, Team

ANY_FRUIT = "fruit"
DIM = 0.3  # of the crops
MOST_WORKERS = 16
NO_PIXELS = torch.empty(0)

_allowed = cache(allowed)


class Batch(NamedTuple):
    """Labels are batch x label x values, padded with zeros."""

    pixels: Tensor
    boxes: Tensor
    allowed: Tensor  # a weight for each class; none for a crowd
    red_shares: Tensor  # the lowest and highest allowed
    clean: Tensor = NO_PIXELS  # the same crops before their light and camera were changed, for a teacher to see


class Batches(Dataset[Batch]):
    """Batch n depends on the seed and n alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, store: PhotoStore, recipe: Recipe, *, with_clean: bool = False) -> None:
        self.store = store
        self.recipe = recipe
        self._with_clean = with_clean
        # Dark and smoothed, a tomato is the image of a strawberry, and would teach those away.
        self._with_fruit = store.with_fruit()

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        clean, pixels, labelled = zip(*(self.crop(rng) for _ in range(self.recipe.batch)), strict=True)
        shape = len(labelled), max(1, *map(len, labelled))
        boxes, weights, shares = (np.zeros((*shape, n), np.float32) for n in (4, len(self.recipe.classes), 2))
        for row, labels in enumerate(labelled):
            for column, label in enumerate(labels):
                boxes[row, column] = label.box
                if not label.crowd:
                    weights[row, column] = _allowed(label.name, self.recipe.classes)
                    shares[row, column] = _red_shares(label)
        batch = Batch(*map(torch.from_numpy, (np.stack(pixels), boxes, weights, shares)))
        return batch._replace(clean=torch.from_numpy(np.stack(clean))) if self._with_clean else batch

    def crop(self, rng: np.random.Generator) -> tuple[Pixels, Pixels, list[Label]]:
        """Before and after its light and camera are changed, and its labels."""
        if self.recipe.method:
            how = METHODS[self.recipe.method].augmentation
            pixels, labels = letterboxed(rng, self.store, self.recipe.crop, self.recipe.input_size, how)
            return pixels, pixels, labels
        layout, dimmed = grid if rng.random() < 0.04 else mosaic, rng.random() < DIM
        pixels, labels = layout(
            rng, self._with_fruit if dimmed else self.store, self.recipe.crop, self.recipe.input_size
        )
        labels = [unripen(rng, pixels, x) if can_unripen(x) and rng.random() < 0.25 else x for x in labels]
        if rng.random() < 0.2:
            draw_clutter(rng, pixels, labels)
        if self.store.outlined and rng.random() < 0.6:
            paste_fruit(rng, self.store, pixels, labels, self.recipe.input_size)
        grey = rng.random() < 0.04
        if grey:
            labels = [Label(ANY_FRUIT, x.box, x.crowd) if is_fruit(x.name) else x for x in labels]
        lit = dim(rng, pixels) if dimmed and not grey else relight(rng, pixels, grey=grey)
        return pixels, degrade(rng, lit), labels

    def stream(self, first_step: int, device: torch.device, team: Team = ALONE) -> Iterator[Batch]:
        # On a processor, the network needs the cores more.
        spare = cores() // min(team.size, torch.cuda.device_count()) - 1 if device.type == "cuda" else 0
        workers = min(max(spare, 0), MOST_WORKERS)
        if workers:
            cv2.setNumThreads(0)  # its threads do not survive a fork, and the workers fill the cores anyway
        numbers = count(first_step * team.size + team.rank, team.size)
        loader = DataLoader(self, batch_size=None, sampler=numbers, num_workers=workers, pin_memory=workers > 0)
        for batch in loader:
            yield Batch(*(part.to(device, non_blocking=workers > 0) for part in batch))


def _red_shares(label: Label) -> tuple[float, float]:
    if not is_fruit(label.name):
        return 0, 1
    return red_share_range(label.name) if label.red_share is None else (label.red_share, label.red_share)
