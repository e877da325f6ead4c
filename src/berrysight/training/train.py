"""A whole training run: from datasets to a model folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from berrysight.core.card import CARD_FILE, Card, Source, find_model
from berrysight.core.errors import BerrysightError, UsageError
from berrysight.datasets.dataset import Dataset, LabelledPhoto
from berrysight.evaluation.classes import share_classes
from berrysight.evaluation.evaluate import evaluate
from berrysight.evaluation.metrics import Evaluation
from berrysight.inference.detector import load
from berrysight.models.network import Network
from berrysight.models.registry import build
from berrysight.reports.curves import write_curves
from berrysight.training.batches import Batches
from berrysight.training.checkpoint import LAST, RunState, load_checkpoint
from berrysight.training.finish import finish
from berrysight.training.learner import Learner
from berrysight.training.loop import CHECKS, Progress, fit
from berrysight.training.methods import METHODS, OWN
from berrysight.training.plan import new_run, update_run
from berrysight.training.recipe import Recipe
from berrysight.training.sets import respect_splits, set_apart
from berrysight.training.start import from_model, new_network
from berrysight.training.store import PhotoStore
from berrysight.training.team import ALONE, Team, pick_device
from berrysight.training.unlabelled import teach


class Start(NamedTuple):
    """A first network that the caller makes, and what it has learned from."""

    network: Callable[[Recipe, list[LabelledPhoto]], Network]
    sources: list[Source]


class Run(NamedTuple):
    """A run that has ended, with its best weights in a checkpoint."""

    out: Path
    state: RunState
    photos: list[LabelledPhoto]
    validation: Dataset
    sources: list[Source]
    problems: list[str]

    def make_model(self, *, int8: bool = True) -> Evaluation:
        if history := self.state.history:
            scores = {"mAP50": [c.map50 for c in history], "mAP50-95": [c.map50_95 for c in history]}
            write_curves([c.step for c in history], [c.loss for c in history], scores, self.out / "curves.png")
        result = finish(self.out, self.photos, self.validation, self.sources, int8=int8)
        return replace(result, problems=list(dict.fromkeys(self.problems + result.problems)))


def train(
    datasets: list[Dataset],
    validation: Dataset | None,
    out: Path,
    choices: dict[str, Any],
    *,
    model: str | None = None,
    device: str | None = None,
    resume: bool = False,
    report: Callable[[Progress], None] = lambda _: None,
    start: Start | None = None,
    checks: int = CHECKS,
    team: Team = ALONE,
    unlabelled: Sequence[Path] = (),
    teacher: str | None = None,
) -> Run:
    """`choices` are the fields of `Recipe` that the user set. Without an architecture, `model` is fine-tuned.

    `teacher`, or else `model`, labels the `unlabelled` photos.
    """
    hardware = pick_device(device)
    if choices.get("method", OWN) not in (OWN, *METHODS):
        raise UsageError(f"no recipe '{choices['method']}'; there is: {', '.join([OWN, *METHODS])}")
    if not resume and ((out / LAST).exists() or (out / CARD_FILE).exists()):
        raise UsageError(f"{out} already holds a run or a model: add --resume, or choose another --out")
    if resume and (out / CARD_FILE).exists() and not (out / LAST).exists():
        raise UsageError(f"{out} holds a model but no checkpoint; to train it further, give it as --model")
    state, parts = load_checkpoint(out / LAST) if (out / LAST).exists() else (None, None)
    given = [*datasets, validation]
    datasets, validation = respect_splits(datasets, validation)
    labelled = [name for dataset in datasets for name in dataset.classes]
    if not labelled:
        raise BerrysightError("the labels hold no boxes to learn from")
    if state is None:
        state = new_run(labelled, choices, model, hardware)
        state.inherited += start.sources if start else []
        state.teacher = str(find_model(teacher or model).resolve()) if unlabelled else None
    elif bool(unlabelled) != bool(state.teacher):
        raise UsageError(f"the run to resume began {'with' if state.teacher else 'without'} --unlabelled")
    else:
        update_run(state, labelled, choices)
        if teacher:  # it may have moved
            state.teacher = str(find_model(teacher).resolve())
    recipe = state.recipe

    datasets, validation = set_apart(datasets, validation, recipe.seed)
    share_classes(recipe.classes, validation.classes)  # refuses now what would fail at the first validation
    photos = [photo for dataset in datasets for photo in dataset.photos]
    lesson = teach(Path(state.teacher), unlabelled, given, recipe) if state.teacher else None
    store = PhotoStore(photos, 2 * recipe.input_size, lesson.dataset.photos if lesson else ())
    if not store.labelled:
        raise BerrysightError(f"no training photo can be read; {store.problems[0]}")
    team.must_agree(state.step, f"the processes find different checkpoints: {out} must be on a disk that all share")
    team.must_agree(len(store.photos), "the processes can read different numbers of training photos")

    torch.manual_seed(recipe.seed)
    first = None  # the weights to stay near
    if parts:
        first = parts.get("start")
        network = build(recipe.architecture, len(recipe.classes))
        network.take(parts["network"])
    elif "architecture" in choices and model is None:
        network = (start.network if start else new_network)(recipe, store.labelled)
    else:
        network = from_model(find_model(model), recipe)
        card = Card.read(find_model(model))
        if (card.architecture, card.classes, None) == (recipe.architecture, recipe.classes, recipe.method):
            first = network.state_dict()
        if team.leads:
            with suppress(UsageError):  # it knows none of these classes
                state.before = evaluate(load(model), validation).classes
    learner = Learner(network, recipe, hardware, team=team, teacher=lesson.network if lesson else None)
    if parts:
        learner.restore(parts)
    if first:
        learner.stay_near(first, sum(len(photo.labels) for photo in store.labelled))
    fit(learner, Batches(store, recipe), validation, state, out, report, checks)

    if lesson:
        datasets = [*datasets, lesson.dataset]
    sources = [Source(name=d.name, photos=len(d.photos), credit=d.credit) for d in datasets]
    earlier = state.inherited + (lesson.sources if lesson else [])
    inherited = [source for index, source in enumerate(earlier) if source not in earlier[:index] + sources]
    problems = [str(problem) for dataset in datasets for problem in dataset.problems] + store.problems
    return Run(out, state, store.labelled, validation, inherited + sources, problems)
