"""Whole commands, from start to exit. This imports nothing large, since a child's peak memory starts at ours."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import PEERS, PRODUCT, export_folder, in_turns, report

BIN = Path(sys.executable).parent


def peak_megabytes(command: list[str | Path], *, may_fail: bool = False) -> int:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status and not (may_fail and os.waitstatus_to_exitcode(status) == 1):
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def race(job: str, ours: list[str | Path], theirs: list[str], exports: list[Path], rounds: int) -> None:
    commands = {PRODUCT: [BIN / "berrysight", *ours]}
    for export in exports:
        name = export.name.removesuffix("_openvino_model")
        commands[name] = [BIN / "yolo", *theirs, f"model={export}", "save=False", "verbose=False"]
    megabytes = {}

    def run(name: str) -> None:
        megabytes[name] = peak_megabytes(commands[name])

    report(job, in_turns({name: partial(run, name) for name in commands}, rounds, calls=1))
    print(f"  peak memory in MB: {megabytes}", flush=True)


def main(data: Path, work: Path) -> None:
    folder, exports = data / "luke/images", list(map(Path, json.loads((work / "fastest.json").read_bytes())))
    photos = sorted(folder.iterdir())
    race("one photo", ["detect", photos[0]], ["predict", f"source={photos[0]}"], exports, rounds=3)
    race(f"a folder of {len(photos)} photos", ["detect", folder], ["predict", f"source={folder}"], exports, rounds=3)
    wide = [export_folder(work, peer, "wide", 8) for peer in PEERS]
    for video in sorted((data / "video").iterdir()):
        # ByteTrack is the lighter of Ultralytics' two usual trackers.
        track = ["track", f"source={video}", "tracker=bytetrack.yaml", "imgsz=384,640"]
        race(video.name, ["count", video], track, wide, rounds=3)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
