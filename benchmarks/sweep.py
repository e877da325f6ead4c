"""Small and large inputs through each interface, and what ten times the size costs: sweep.py DATA WORK"""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from commands import BIN, peak_megabytes, race
from timing import PEERS, export_folder, in_turns, report

HERE = Path(__file__).parent
FOLDERS, LABELS_EACH = (1000, 10_000), 10


def growth(job: str, calls: list[list[str | Path]]) -> None:
    cells = []
    for words in calls:
        start = time.perf_counter()
        megabytes = peak_megabytes([BIN / "berrysight", *words], may_fail="check" in words)  # it reports the copies
        cells.append(f"{time.perf_counter() - start:.1f} s and {megabytes} MB")
    print(f"{job}: {', then '.join(cells)}", flush=True)


def labelled_folder(photos: list[Path], number: int, folder: Path) -> Path:
    """Hard links, with made-up YOLO boxes."""
    (folder / "images").mkdir(parents=True)
    (folder / "labels").mkdir()
    (folder / "classes.txt").write_text("unripe\nripe\n")
    boxes = "".join(f"{row % 2} {(row + 0.5) / LABELS_EACH} 0.5 0.05 0.07\n" for row in range(LABELS_EACH))
    for index, photo in enumerate(islice(cycle(photos), number)):
        os.link(photo, folder / f"images/{index}.jpg")
        (folder / f"labels/{index}.txt").write_text(boxes)
    return folder


def commands(data: Path, work: Path, inputs: Path) -> None:
    """Before anything large is imported, since a child's peak memory starts at ours."""
    report_alone("--help", ["--help"])
    for photo in sorted((inputs / "photos").iterdir()):
        report_alone(f"detect {photo.name}", ["detect", photo])
    video, wide = inputs / "4k-hevc.mp4", [export_folder(work, peer, "wide", 8) for peer in PEERS]
    race(video.name, ["count", video], ["track", f"source={video}", "tracker=bytetrack.yaml", "imgsz=384,640"], wide, 1)

    photos = sorted(shutil.copytree(data / "luke/images", inputs / "luke").iterdir())
    folders = [labelled_folder(photos, number, inputs / str(number)) for number in FOLDERS]
    for job in "detect", "evaluate", "dataset check":
        growth(f"{job}, {FOLDERS} photos", [[*job.split(), folder] for folder in folders])
    growth("dataset convert", [["dataset", "convert", f, "--to", "coco", "--out", f"{f}-coco"] for f in folders])


def report_alone(job: str, words: list[str | Path]) -> None:
    (seconds,) = in_turns({job: partial(peak_megabytes, [BIN / "berrysight", *words])}, rounds=5, calls=1).values()
    print(f"{job}: {seconds:.2f} s as a command", flush=True)


def calls(work: Path, inputs: Path) -> None:
    from web import Client, request, server

    import berrysight

    detector, photos = berrysight.load(), sorted((inputs / "photos").iterdir())
    with server(inputs / "history") as (port, _):
        for photo in photos:
            ask = partial(Client(port).ask, request("POST", "/api/detect", photo.read_bytes()))
            seconds = in_turns({"http": ask}, rounds=3, calls=3)["http"]
            print(f"{photo.name}: {1000 * seconds:.1f} ms over HTTP, {json.loads(ask())['total']} fruit", flush=True)
    from calls import caller

    for photo in photos:
        contenders = {"berrysight": partial(detector.detect, photo)}
        for peer in PEERS:
            contenders[peer] = partial(caller(export_folder(work, peer, "photo", 8), "photo"), str(photo))
        report(photo.name, in_turns(contenders, rounds=3, calls=3))


if __name__ == "__main__":
    data, work = (Path(argument).resolve() for argument in sys.argv[1:])
    inputs = work / "sweep"
    shutil.rmtree(inputs, ignore_errors=True)
    subprocess.run([sys.executable, HERE / "awkward.py", data, inputs], check=True)
    commands(data, work, inputs)
    calls(work, inputs)
    shutil.rmtree(inputs)
