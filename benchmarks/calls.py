"""Python calls, from input to boxes."""

import json
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import cv2
from timing import PEERS, PRODUCT, SHAPES, export_folder, in_turns, report
from ultralytics import YOLO

import berrysight

FRAMES = 20


def each_in_turn(call: Callable[[Any], object], inputs: list[Any]) -> Callable[[], object]:
    endless = cycle(inputs)
    return lambda: call(next(endless))


def caller(export: Path, shape: str) -> Callable[[Any], object]:
    return partial(YOLO(export, task="detect").predict, imgsz=SHAPES[shape], verbose=False)


def fastest_exports(work: Path, shapes: tuple[str, ...], inputs: list[Any]) -> dict[Path, str]:
    """For each peer, the export that is fastest on these inputs, and its shape."""
    best = {}
    for peer in PEERS:
        exports = {export_folder(work, peer, shape, bits): shape for shape, bits in product(shapes, (8, 32))}
        trials = {str(export): each_in_turn(caller(export, shape), inputs) for export, shape in exports.items()}
        seconds = in_turns(trials, rounds=5, calls=len(inputs))
        winner = Path(min(seconds, key=seconds.__getitem__))
        best[winner] = exports[winner]
    return best


def race(job: str, exports: dict[Path, str], ours: list[Any], theirs: list[Any], rounds: int) -> None:
    contenders = {PRODUCT: each_in_turn(berrysight.load().detect, ours)}
    for export, shape in exports.items():
        contenders[export.name.removesuffix("_openvino_model")] = each_in_turn(caller(export, shape), theirs)
    report(job, in_turns(contenders, rounds, len(ours)))


def main(data: Path, work: Path, only_frames: bool) -> None:
    photos = sorted(map(str, (data / "luke/images").iterdir()))
    decoded = (cv2.imread(photo) for photo in photos)
    frames = [frame for frame in decoded if frame.shape[:2] == (720, 1280)][:FRAMES]
    # Each gets the channel order that it expects.
    rgb = [cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames]
    race(
        "a decoded 720p frame",
        fastest_exports(work, ("wide", "any"), frames),
        rgb,
        frames,
        rounds=20 if only_frames else 50,
    )
    if only_frames:
        return

    large = sorted(map(str, (data / "large").iterdir())) * 3
    race("a 12 MP JPEG", fastest_exports(work, ("photo", "any"), large), large, large, rounds=15)

    mixed = fastest_exports(work, ("square", "any"), photos[::30])
    (work / "fastest.json").write_text(json.dumps(list(map(str, mixed))))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), "--frames" in sys.argv)
