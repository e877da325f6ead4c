"""`count` on a cluster. A video is one task, since each frame builds on the last."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from berrysight.cluster.inputs import Input
from berrysight.cluster.spread import spread
from berrysight.cluster.staging import Staging, put_in_place, staging_in
from berrysight.cluster.task import stop_if_cancelled
from berrysight.cluster.workers import Workers
from berrysight.core.arrays import Pixels
from berrysight.core.errors import VideoError
from berrysight.counting.counter import RowCounter
from berrysight.counting.results import Count, Step
from berrysight.inference.detector import Detector
from berrysight.media.frame import Frame
from berrysight.media.video import Video
from berrysight.reports.row_count import count_row


def count_videos(
    workers: Workers, videos: list[Path], confidence: float | None, out: Path | None, folders: Sequence[Path | None]
) -> Generator[Count | VideoError]:
    """`folders` has each video's own, in `out`."""
    with staging_in(out) if out else nullcontext() as staging:
        results = spread(workers, partial(_count, confidence, staging), videos, 1)
        for folder, result in zip(folders, results, strict=True):
            if isinstance(result, str):
                yield VideoError(result)
                continue
            count, staged = result
            if folder:
                for file in sorted(Path(staged).iterdir()):  # the mark comes first, so the folder is never without it
                    put_in_place(file, folder / file.name)
            yield count


class _FrameByFrame(RowCounter):
    """The other cores have videos of their own, and working ahead on all for each would fill the memory."""

    def add_many(self, frames: Iterable[Frame | Pixels]) -> Iterator[Step]:
        return map(self.add, frames)


def _count(confidence: float | None, staging: Staging | None, detector: Detector, file: Input) -> tuple[Count, str]:
    counter = _FrameByFrame(detector, confidence)
    with staging.attempt() if staging else nullcontext() as folder, Video(file.path, counter.longest) as video:
        return count_row(video, counter, file.name, folder, lambda _: stop_if_cancelled()), str(folder)
