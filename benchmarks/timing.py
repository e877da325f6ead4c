"""Timing in turns, so that a busy moment on the machine falls on every contender alike."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

PRODUCT = "berrysight"
PEERS = ("yolo26n", "yolo11n")
# Height and width of each export. Every one sees a photo's long side at 640, as berrysight does.
SHAPES = {"wide": (384, 640), "photo": (480, 640), "square": (640, 640), "any": (640, 640)}


def export_folder(work: Path, peer: str, shape: str, bits: int) -> Path:
    return work / f"{peer}-{shape}-{bits}_openvino_model"


def in_turns(contenders: dict[str, Callable[[], object]], rounds: int, calls: int) -> dict[str, float]:
    return {name: median(seconds) for name, seconds in all_in_turns(contenders, rounds, calls).items()}


def all_in_turns(contenders: dict[str, Callable[[], object]], rounds: int, calls: int) -> dict[str, list[float]]:
    """The seconds of each contender's calls, after a round that warms it up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            for _ in range(calls):
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
    return {name: seconds[calls:] for name, seconds in times.items()}


def report(job: str, seconds: dict[str, float]) -> None:
    ratio = min(value for name, value in seconds.items() if name != PRODUCT) / seconds[PRODUCT]
    cells = ", ".join(f"{name} {1000 * value:.1f} ms" for name, value in seconds.items())
    print(f"{job}: {ratio:.2f}x ({cells})", flush=True)
