"""The last step of the shipped weights: learning from graded labels, and from the model's own mistakes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from graded import NEARLY_RED
from lookalikes import LOOKALIKE
from teacher import print_checks

from berrysight.core.arrays import Pixels
from berrysight.core.ripeness import STAGES
from berrysight.datasets.dataset import Dataset, Label, LabelledPhoto
from berrysight.models.network import Network
from berrysight.training.batches import Batches
from berrysight.training.checkpoint import BEST, LAST, RunState, load_checkpoint, save_checkpoint
from berrysight.training.learner import Learner
from berrysight.training.loop import fit
from berrysight.training.recipe import Recipe
from berrysight.training.store import PhotoStore

SETTINGS = {"input_size": 640, "crop": 320, "batch": 16, "learning_rate": 1.5e-3}
STILL_TURNING = 0.65
# Trained, the stages' chances are nearly all 0 or 1. Softened, they rank a doubtful fruit lower.
TEMPERATURE = 2


class GradedBatches(Batches):
    def crop(self, rng: np.random.Generator) -> tuple[Pixels, Pixels, list[Label]]:
        clean, pixels, labels = super().crop(rng)
        # A pale shoulder lies on the cut between two stages, and people put it on either side.
        turning = (x.red_share == NEARLY_RED and rng.random() < STILL_TURNING for x in labels)
        labels = [replace(x, name="transition") if late else x for x, late in zip(labels, turning, strict=True)]
        return clean, pixels, [label for label in labels if label.name != LOOKALIKE]


def correct(
    network: Network, photos: list[LabelledPhoto], validation: Dataset, out: Path, steps: int, device: torch.device
) -> None:
    """Leaves its weights in `out`'s best checkpoint."""
    recipe = Recipe(architecture="berrynet", classes=STAGES, steps=steps, **SETTINGS)
    learner, state = Learner(network, recipe, device), RunState(recipe=recipe)
    network.eval()  # the statistics of a small batch would undo what carries over to other farms
    if (out / LAST).exists():
        state, parts = load_checkpoint(out / LAST)
        learner.restore(parts)
    fit(
        learner,
        GradedBatches(PhotoStore(photos, 2 * recipe.input_size), recipe),
        validation,
        state,
        out,
        print_checks,
        1,
    )
    weights = learner.average.cpu().state_dict()
    for name in "head.predict.weight", "head.predict.bias":
        weights[name][-len(STAGES) :] /= TEMPERATURE
    save_checkpoint(out / BEST, state, {"average": weights})
