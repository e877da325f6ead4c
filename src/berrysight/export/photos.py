"""Which photos an export learns from, and which others it is checked on."""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import Image

from berrysight.core.arrays import Pixels
from berrysight.core.errors import BerrysightError, PhotoError, UsageError
from berrysight.datasets.dataset import Dataset, LabelledPhoto, Problem
from berrysight.datasets.prelabel import predictions
from berrysight.datasets.read import NoLabelsError, read_dataset
from berrysight.datasets.split import hold_out
from berrysight.evaluation.classes import share_classes
from berrysight.inference.detector import Detector
from berrysight.inference.preprocess import network_size
from berrysight.media.find import find_photos
from berrysight.media.photos import read_photo
from berrysight.scenes.row import render_row

CALIBRATION_PHOTOS = 128
MOST_PHOTOS = 1000  # of one set; more would only take longer
HELD_BACK = 0.4  # a range is learned from a few photos, but a small loss shows only on many
ROWS, ROW_SIZE = 6, (640, 360)  # to calibrate on, and as many again to check on
RENDERED = "rendered rows"

Truth = Literal["labels", "source"]


class Photos(NamedTuple):
    learning: Dataset  # to calibrate and to prune on
    checking: Dataset
    truth: Truth  # whose boxes `checking` holds
    problems: list[str]


def choose_photos(data: Path | None, val: Path | None, source: Detector, learns: bool, scratch: Path) -> Photos:
    """Photos without labels take the boxes of `source`. Unless the export `learns`, none are set aside for that."""
    given = [_read(path, source) for path in (data, val) if path]
    problems = [str(problem) for dataset, _ in given for problem in dataset.problems]
    if not given:
        checking, learning = (_rendered(scratch, seeds, source) for seeds in (range(ROWS), range(ROWS, 2 * ROWS)))
        return Photos(learning, checking, "source", problems)
    (dataset, _), (checked, truth) = given[0], given[-1]
    learning = dataset.part("train") if dataset.splits else dataset
    checking = checked.best_part("val", "test")
    if learns and not data:
        learning = _rendered(scratch, range(ROWS), source)
    elif learns and not learning.photos:
        raise UsageError(f"{dataset.name} has no photos to learn from: all are kept for validation or testing")
    elif learns:
        learning, checking = _apart(learning, checking)
    if truth == "labels":
        share_classes(source.card.classes, checking.classes)  # refuses now what would fail after the work
    return Photos(_sampled(learning), _sampled(checking), truth, problems)


def calibration_pixels(
    photos: list[LabelledPhoto], input_size: int, problems: list[str] | None = None, seed: int = 0
) -> Iterator[Pixels]:
    """A sample, at the size that the network sees. A photo that cannot be read is added to `problems`."""
    sample, failed = random.Random(seed).sample(photos, min(len(photos), CALIBRATION_PHOTOS)), []
    for photo in sample:
        try:
            yield read_photo(photo.path, partial(network_size, input_size=input_size)).pixels
        except PhotoError as error:
            failed.append(f"{photo.path}: {error}")
    if len(failed) == len(sample):
        raise BerrysightError(f"no photo to calibrate on can be read; {failed[0]}")
    if problems is not None:
        problems += failed


def _apart(learning: Dataset, checking: Dataset) -> tuple[Dataset, Dataset]:
    scored = {photo.path.resolve() for photo in checking.photos}
    if others := [photo for photo in learning.photos if photo.path.resolve() not in scored]:
        return replace(learning, photos=others), checking
    try:
        return hold_out(checking, HELD_BACK, 0)  # its boxes are the ones to check against
    except UsageError:  # too few
        return learning, replace(checking, name=f"{checking.name} (also learned from)")


def _sampled(dataset: Dataset) -> Dataset:
    if len(dataset.photos) <= MOST_PHOTOS:
        return dataset
    return replace(dataset, photos=random.Random(0).sample(dataset.photos, MOST_PHOTOS))


def _read(path: Path, source: Detector) -> tuple[Dataset, Truth]:
    try:
        dataset = read_dataset(path)
    except NoLabelsError:
        return _labelled_by(source, find_photos([path]), path.resolve().name), "source"
    if dataset.classes:
        return replace(dataset, name=dataset.name + " (model-labelled)" * dataset.predicted), "labels"
    return _labelled_by(source, [photo.path for photo in dataset.photos], dataset.name), "source"


def _rendered(folder: Path, seeds: range, source: Detector) -> Dataset:
    paths = [folder / f"row-{seed}.jpg" for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        Image.fromarray(render_row(seed, *ROW_SIZE).pixels).save(path, quality=92)
    return _labelled_by(source, paths, RENDERED)


def _labelled_by(source: Detector, paths: list[Path], name: str) -> Dataset:
    paths = random.Random(0).sample(paths, min(len(paths), MOST_PHOTOS))
    results = list(zip(paths, source.detect_many(paths), strict=True))
    problems = [Problem(path, str(found)) for path, found in results if isinstance(found, PhotoError)]
    read = [(path, found) for path, found in results if not isinstance(found, PhotoError)]
    if not read:
        raise BerrysightError(f"no photo of {name} can be read; {problems[0]}" if paths else f"{name} holds no photos")
    return replace(predictions(read, source.card.classes, source.card.architecture), name=name, problems=problems)
