"""Writing a dataset as a folder of its own, with copies of its photos."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from PIL import Image

from berrysight.core.errors import PhotoError, UsageError
from berrysight.core.files import PARTIAL, failing_as
from berrysight.datasets.coco import write_coco
from berrysight.datasets.dataset import UNWRITABLE, Dataset, LabelledPhoto
from berrysight.datasets.label_studio import write_config, write_label_studio
from berrysight.datasets.voc import write_voc
from berrysight.datasets.yolo import write_yolo
from berrysight.media.find import RESULTS_MARK, SUFFIXES
from berrysight.media.photos import read_header, read_photo
from berrysight.media.save import save_photo
from berrysight.media.turn import NO_TURN

FORMATS_WITH_CROWDS = ("coco", "voc")
BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif")
LONGEST_STEM = 200  # bytes; file systems allow 255, with the suffix and any number


def require_empty(out: Path) -> None:
    """The scratch folder of a run that was killed does not count."""
    if out.exists() and (not out.is_dir() or set(out.iterdir()) - set(out.glob(f".*{PARTIAL}"))):
        raise UsageError(f"{out} exists and is not an empty folder; choose another --out")


@contextmanager
def filling(out: Path, mark: bool = False) -> Iterator[Path]:
    """Give a scratch folder whose content appears in `out` only once the block has finished.

    With `mark`, a search of the folders above for photos or labels passes over it.
    """
    require_empty(out)
    given = out.exists()
    scratch = (out if given else out.parent) / f".{token_hex(4)}{PARTIAL}"
    try:
        with failing_as(out, scratch):
            scratch.mkdir(parents=True)
            if mark:
                (scratch / RESULTS_MARK).touch()
            yield scratch
            if given:  # it may be a mount, or someone's working folder, so it stays
                for entry in list(scratch.iterdir()):
                    entry.rename(out / entry.name)
            else:
                scratch.rename(out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_dataset(dataset: Dataset, to: str, folder: Path, on_photo: Callable[[], None] = lambda: None) -> Dataset:
    """Into an empty folder. Gives what was written, with the photos in their new places."""
    photos = []
    for photo, stem in zip(dataset.photos, _stems(dataset.photos), strict=True):
        home = folder / "JPEGImages" if to == "voc" else folder / "images" / (photo.split or "")
        labels = [label for label in photo.labels if to in FORMATS_WITH_CROWDS or not label.crowd]
        photos.append(replace(photo, path=_copy(photo.path, home, stem, to == "label-studio"), labels=labels))
        on_photo()
    copy = replace(dataset, photos=photos, format=to)
    if to == "yolo":
        write_yolo(copy, folder)
    elif to == "voc":
        write_voc(copy, folder)
    else:
        write, whole = (write_coco, "labels") if to == "coco" else (write_label_studio, "tasks")
        # Every split lists every class, so that their ids agree.
        parts = {split: replace(copy.part(split), classes=copy.classes) for split in copy.splits}
        for name, part in parts.items() or [(whole, copy)]:
            write(part, folder / f"{name}.json")
        if to == "label-studio":
            write_config(copy.classes, folder)
    return copy


def _stems(photos: list[LabelledPhoto]) -> Iterator[str]:
    """Of the file's name alone, so no path leads out of the folder. They differ also where case is ignored."""
    taken = {"classes"}  # YOLO's list of classes lies among the label files
    tries: Counter[str] = Counter()
    for photo in photos:
        plain = re.sub(r'[\\:*?"<>|]', "_", UNWRITABLE.sub("_", photo.path.stem))  # Windows refuses these
        plain = unicodedata.normalize("NFC", plain).encode()[:LONGEST_STEM].decode(errors="ignore")
        stem = plain = re.sub(r"^[\s.]+", "", plain).rstrip() or "photo"
        while stem.casefold() in taken:
            tries[plain.casefold()] += 1
            stem = f"{plain}-{tries[plain.casefold()] + 1}"
        taken.add(stem.casefold())
        yield stem


def _copy(photo: Path, home: Path, stem: str, for_browser: bool) -> Path:
    home.mkdir(parents=True, exist_ok=True)
    # Chrome passes over a WebP's orientation.
    askew = for_browser and photo.suffix.lower() == ".webp" and read_header(photo)[1] != NO_TURN
    if not askew and photo.suffix.lower() in (BROWSER_SUFFIXES if for_browser else SUFFIXES):
        return shutil.copyfile(photo, home / f"{stem}{photo.suffix}")
    try:
        save_photo(Image.fromarray(read_photo(photo).pixels), home / f"{stem}.jpg", quality=95)
    except PhotoError as error:
        raise PhotoError(f"{photo}: {error}") from error
    return home / f"{stem}.jpg"
