"""Rebuild the shipped weights. Each step keeps its result in WORK, so a stopped run goes on where it was."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path

from correct import correct
from graded import graded, with_authors
from guesses import Guesses, excuse_misses, guess, label
from lookalikes import lookalikes
from outlines import add_outlines
from refine import refine
from rendered import render_dataset
from sources import BACKGROUNDS, LUKE, UNLABELLED, without_labels
from teacher import print_checks, train_teacher

from berrysight.core.card import CARD_FILE, Card
from berrysight.core.files import write_text
from berrysight.datasets.coco import read_coco, write_coco
from berrysight.datasets.dataset import Dataset, LabelledPhoto
from berrysight.inference.runtimes.base import Runtime
from berrysight.models.registry import load_network
from berrysight.training.checkpoint import BEST, load_checkpoint, save_checkpoint
from berrysight.training.finish import finish
from berrysight.training.slim import slim
from berrysight.training.store import PhotoStore
from berrysight.training.team import pick_device
from berrysight.training.torch_runtime import TorchRuntime
from berrysight.training.train import train

TEACHER_MINUTES, GUIDED_MINUTES = 2.3, 16  # on a GPU
SETTLING_STEPS, HEALING_STEPS, CORRECTING_STEPS = 4600, 10_000, 10_000
SETTLING = {"learning_rate": 4e-4, "crop": 320, "batch": 16}
LENIENCE = 0.9  # fruit on other farms score lower than Luke's, whose labels also miss some
NOTES = [
    "A box hugs the visible fruit; that of a small green one takes in its calyx.",
    "The threshold is 0.9 of the best on luke/val.json, since fruit on other farms score lower.",
    "Weak on fruit under 12 pixels at the input size, on green fruit behind leaves, and on blurred fruit in trusses.",
    "A nearly red fruit with a pale shoulder may be called either mature or transition.",
    "It knows no mould, damage or white cultivars: their stages follow colour alone.",
]


class Build:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.device = data, work, pick_device(None)
        self.validation = read_coco(data / "luke/val.json")

    def kept(self, name: str, make: Callable[[], Dataset]) -> Dataset:
        path = self.work / f"{name}.json"
        if not path.exists():
            print(f"making {path}", flush=True)
            write_coco(make(), path)
        return replace(read_coco(path), name=name)

    def outlined(self, dataset: Dataset) -> Dataset:
        return refine(add_outlines(dataset, self.device.type))

    def known(self) -> list[Dataset]:
        """The sets whose labels need no teacher."""
        luke = replace(read_coco(self.data / "luke/train-stages.json"), credit=LUKE.credit)
        return [
            self.kept("luke-outlined", partial(self.outlined, luke)),
            self.kept("no-strawberries", partial(without_labels, self.data, BACKGROUNDS)),
            self.kept("rendered", partial(render_dataset, self.work / "rendered")),
        ]

    def guesses(self, known: list[Dataset], minutes: float) -> dict[str, list[Guesses]]:
        path = self.work / "guesses.json"
        if not path.exists():
            photos = [photo for dataset in known for photo in dataset.photos]
            teacher = TorchRuntime(train_teacher(photos, self.validation, self.work / "teacher", minutes, self.device))
            jobs = {name: (without_labels(self.data, source), source) for name, source in UNLABELLED.items()}
            guesses = {
                name: [guess(teacher, photo, source.sizes) for photo in dataset.photos]
                for name, (dataset, source) in (jobs | {"luke": (known[0], LUKE)}).items()
            }
            write_text(path, json.dumps(guesses))
        return json.loads(path.read_bytes())

    def datasets(self, teacher_minutes: float) -> list[Dataset]:
        known = self.known()
        guesses = self.guesses(known, teacher_minutes)

        def taught(name: str) -> Dataset:
            source = UNLABELLED[name]
            return self.outlined(label(without_labels(self.data, source), guesses[name], source.sizes))

        luke = self.kept("luke", lambda: excuse_misses(known[0], label(known[0], guesses["luke"], LUKE.sizes)))
        return [luke, *(self.kept(name, partial(taught, name)) for name in UNLABELLED), *known[1:]]

    def corrections(self, model: Runtime) -> list[Dataset]:
        luke, backgrounds, rendered = self.known()

        def regraded(name: str) -> Dataset:
            return graded(without_labels(self.data, UNLABELLED[name]), self.data, self.device.type)

        def settled() -> Dataset:
            own = graded(luke, self.data, self.device.type)
            return with_authors(own, read_coco(self.data / "luke/train.json"), luke)

        return [
            self.kept("luke-graded", settled),
            *(self.kept(f"{name}-graded", partial(regraded, name)) for name in UNLABELLED),
            lookalikes(backgrounds, model, self.work / "look-alikes"),
            backgrounds,
            rendered,
        ]


def widely_trained(build: Build, datasets: list[Dataset], effort: float) -> Path:
    guided, settled, mean = (build.work / name for name in ("guided", "settled", "mean"))
    run = partial(train, datasets, build.validation, resume=True, report=print_checks)
    if not (guided / CARD_FILE).exists():
        run(guided, {"architecture": "berrynet", "guide": True, "minutes": GUIDED_MINUTES * effort}).make_model()
    if not (settled / CARD_FILE).exists():
        run(settled, SETTLING | {"steps": ceil(SETTLING_STEPS * effort)}, model=str(guided)).make_model()

    # Halfway between the two keeps what the guide taught and what settling added.
    (_, before), (state, after) = load_checkpoint(guided / BEST), load_checkpoint(settled / BEST)
    blend = {name: ((value + before["average"][name]) / 2).to(value.dtype) for name, value in after["average"].items()}
    save_checkpoint(mean / BEST, state, {"average": blend})
    finish(mean, photos_of(datasets), build.validation, Card.read(settled).training_data, int8=False)
    return mean


def photos_of(datasets: list[Dataset]) -> list[LabelledPhoto]:
    return [photo for dataset in datasets for photo in dataset.photos]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public datasets, laid out as docs/model.md says")
    parser.add_argument("work", type=Path, help="the finished model is written to WORK/berrynet")
    parser.add_argument("--effort", type=float, default=1, help="scales the length of every training step")
    call = parser.parse_args()
    build, effort, finished = Build(call.data, call.work), call.effort, call.work / "berrynet"
    datasets = build.datasets(TEACHER_MINUTES * effort)
    wide = widely_trained(build, datasets, effort)

    # Learning to find dim, smooth fruit makes tomatoes look likelier, so their photos count twice.
    twice = [dataset for dataset in datasets if dataset.name == "no-strawberries"]
    card = Card.read(wide)
    narrow, healed = slim(
        load_network(wide),
        card,
        PhotoStore(photos_of(datasets + twice), 2 * card.input_size),
        build.validation,
        call.work / "pruned",
        tolerance=0.03,
        budget={"steps": ceil(HEALING_STEPS * effort), "learning_rate": 1e-3},
        device=build.device,
        report=print_checks,
    )
    photos = photos_of(build.corrections(TorchRuntime(narrow)))
    correct(narrow.requires_grad_(), photos, build.validation, finished, ceil(CORRECTING_STEPS * effort), build.device)
    print(finish(finished, photos_of(datasets), build.validation, card.training_data, lenience=LENIENCE).summary())
    card = Card.read(finished)
    card.recipe = {
        "mean_of": [Card.read(call.work / name).recipe for name in ("guided", "settled")],
        "after_pruning": healed.recipe.model_dump(include={"crop", "batch", "learning_rate", "steps"}),
        "on_graded_labels": card.recipe,
    }
    card.notes = NOTES
    card.write(finished)


if __name__ == "__main__":
    main()
