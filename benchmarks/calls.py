"""Python calls, from input to boxes."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import openvino as ov
from timing import PEERS, PRODUCT, SHAPES, all_in_turns, export_folder, in_turns, report
from ultralytics import YOLO

import berrysight

TURN, LAPS = 20, 4


def without_bfloat16() -> None:
    """OpenVINO picks it by the processor's flags even when held to AVX2, and then cannot compile the peers."""

    class Core(ov.Core):
        def __init__(self) -> None:
            super().__init__()
            self.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    ov.Core = Core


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
    times = all_in_turns(contenders, rounds, TURN)
    # Closer looks make a few photos slow, which only the mean shows.
    for average in median, mean:
        report(f"{job}, {average.__name__}", {name: average(seconds) for name, seconds in times.items()})


def main(data: Path, work: Path, only_frames: bool) -> None:
    photos = sorted(map(str, (data / "luke/images").iterdir()))
    frames = [frame for frame in map(cv2.imread, photos) if frame.shape[:2] == (720, 1280)]
    # Each gets the channel order that it expects.
    rgb = [cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames]
    exports = fastest_exports(work, ("wide", "any"), frames[:TURN])
    race(f"{len(frames)} decoded 720p frames", exports, rgb, frames, rounds=LAPS * len(frames) // TURN)
    if only_frames:
        return

    large = sorted(map(str, (data / "large").iterdir())) * 3
    race("a 12 MP JPEG", fastest_exports(work, ("photo", "any"), large), large, large, rounds=5)

    mixed = fastest_exports(work, ("square", "any"), photos[::30])
    (work / "fastest.json").write_text(json.dumps(list(map(str, mixed))))


if __name__ == "__main__":
    if os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2":
        without_bfloat16()
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), "--frames" in sys.argv)
