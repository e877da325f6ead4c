"""The openly licensed photos that the shipped weights learn from, and whose they are."""

from pathlib import Path
from typing import NamedTuple

from berrysight.core.ripeness import STAGES
from berrysight.datasets.dataset import Dataset, LabelledPhoto
from berrysight.media.find import find_photos
from berrysight.media.photos import read_header


class Source(NamedTuple):
    folder: str
    credit: str
    sizes: tuple[int, ...] = ()  # long sides at which the teacher looks, to suit the size of the fruit


LUKE = Source(
    "luke",
    "Pastell, Lemsalu, Bloch (Natural Resources Institute Finland), doi 10.5281/zenodo.6126677, CC BY 4.0. "
    "Some boxes by its authors; the rest, and stages and outlines, model-labelled",
    (800, 1024, 1280),
)
BACKGROUNDS = Source(
    "no-strawberries/train",
    "Wu, Wang, Liu, Sun, doi 10.17632/8h3s6jkyff.1, CC BY 4.0; CherryBBCH81 (Apeinans et al.), CC BY 4.0; "
    "sriram-mahendran/tomato-detection-dataset, MIT; Flickr photographers named in NOTICE, CC BY 2.0",
)
UNLABELLED = {
    "jeonbuk": Source(
        "unlabelled/jeonbuk",
        "Afzaal, Bhattarai, Pandeya, Lee, doi 10.3390/s21196565, CC BY 4.0. Model-labelled",
        (400, 560, 720),
    ),
    "florida": Source(
        "unlabelled/florida", "Zhou et al., doi 10.5061/dryad.bzkh189nw, CC0. Model-labelled", (1024, 1280, 1600)
    ),
    "overhead": Source(
        "ripe-only/overhead",
        "Roboflow Universe strawberry-detect/straw-detect-um7ho, CC BY 4.0. Model-labelled",
        (1024, 1280, 1600),
    ),
    "close-ups": Source(
        "ripe-only/close-ups",
        "Roboflow Universe edge-computing-workspace/strawberry-stem-label-labelme, CC BY 4.0. Model-labelled",
        (560, 720, 960),
    ),
}


def without_labels(data: Path, source: Source) -> Dataset:
    photos = [LabelledPhoto(path, read_header(path)[0], []) for path in find_photos([data / source.folder])]
    return Dataset(source.folder, STAGES, photos, source.credit)
