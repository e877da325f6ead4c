"""The counter: frames in, each fruit once out."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from time import monotonic

import numpy as np

from berrysight.core.arrays import Pixels
from berrysight.core.detections import Detections
from berrysight.core.errors import UsageError, VideoError
from berrysight.core.parallel import cores, map_ahead, reading_ahead
from berrysight.core.ripeness import is_fruit
from berrysight.counting.fruit import Fruit
from berrysight.counting.glance import Glance, Glancer
from berrysight.counting.results import BLURRED, MOTION_LOST, OUTAGE, SAME_TROUBLE, Count, Step, Trouble
from berrysight.counting.tracker import FAINT, FRAME, Tracker
from berrysight.inference.detector import GREY_NOTE, Detector, load
from berrysight.media.frame import Frame
from berrysight.media.video import Video

# Many views weed out chance boxes, so a lower threshold than one photo's balances misses and false fruit.
LENIENCE = 0.85
GREY_VIDEO = "the picture is grey, and ripeness needs colour: do not rely on its stages"
TOO_SHORT = "a fruit must be seen in several frames to be counted, and there are too few"


class RowCounter:
    """Counts one pass along a row, from frames given in order. Not for several threads at once."""

    def __init__(self, detector: Detector | None = None, confidence: float | None = None) -> None:
        self.detector = detector or load()
        self._glancer = Glancer()
        threshold = self.detector.threshold(confidence) * (LENIENCE if confidence is None else 1)
        self._tracker = Tracker(self.detector.card.classes, threshold)
        self._troubles: list[Trouble] = []
        self._latest: dict[str, Trouble] = {}
        self._in_view: tuple[Detections, list[Fruit]]
        self._finished: deque[float] = deque(maxlen=30)
        self._given = 0, 0.0  # how many frames, and the last one's time
        self._frames = self._looks = self._grey_looks = 0
        self._start = self._time = self._arrived = 0.0

    def add(self, frame: Frame | Pixels, time: float | None = None) -> Step:
        """Take the next frame: an RGB array, and its time in seconds. By default, frames are 1/30 s apart."""
        return self._track(*self._detect(self._glance(frame, time), in_parallel=False))

    def add_many(self, frames: Iterable[Frame | Pixels]) -> Iterator[Step]:
        """Like `add`, with decoding, detection and tracking overlapped."""
        looks = map_ahead(lambda glance: self._detect(glance, in_parallel=True), map(self._glance, frames), cores())
        return (self._track(*look) for look in looks)

    def _glance(self, frame: Frame | Pixels, time: float | None = None) -> Glance:
        """It runs ahead of the tracking, so keeps its own place."""
        index, latest = self._given
        if not isinstance(frame, Frame):
            frame = Frame.of(frame, index, (latest + FRAME if index else 0) if time is None else time, self.longest)
        if index and not frame.time >= latest:
            raise UsageError(f"frames must come in order, but {frame.time} s follows {latest} s")
        self._given = index + 1, frame.time
        return self._glancer.glance(frame)

    @property
    def longest(self) -> int:
        """The most pixels along a frame that the detector can use."""
        return 2 * self.detector.card.input_size

    def note_outage(self, start: float) -> Trouble:
        """Record that a camera has sent nothing from `start` until now."""
        return self._note(OUTAGE, start, self._time + monotonic() - self._arrived)

    def _note(self, kind: str, start: float, end: float) -> Trouble:
        latest = self._latest.get(kind)
        if latest and start <= latest.end + SAME_TROUBLE:
            latest.end = end
        else:
            self._latest[kind] = Trouble(kind, start, end)
            self._troubles.append(self._latest[kind])
        return self._latest[kind]

    def result(self) -> Count:
        """The count so far."""
        fruit = [fruit for fruit in self._tracker.believed if is_fruit(fruit.label)]
        holds = {GREY_VIDEO: self._grey_looks > self._looks / 2, TOO_SHORT: self._frames < 5}
        notes = tuple(note for note in holds if holds[note])
        return Count(self._tracker.counts(), fruit, self._frames, self._time - self._start, list(self._troubles), notes)

    def _detect(self, glance: Glance, in_parallel: bool) -> tuple[Glance, Detections | None]:
        if glance.skipped:
            return glance, None
        found = self.detector.find(glance.frame.pixels, FAINT * self._tracker.threshold, in_parallel)
        width, height = glance.frame.size
        boxes = found.boxes * np.tile([width / found.width, height / found.height], 2)
        return glance, replace(found, boxes=boxes, width=width, height=height)

    def _track(self, glance: Glance, found: Detections | None) -> Step:
        time = glance.frame.time
        if glance.first:
            self._start = time
        if found is not None:
            self._look(glance, found)
        found, fruit = self._in_view
        if glance.skipped and glance.motion:
            shift = glance.motion.shift * max(glance.frame.size)
            boxes = found.boxes + [shift.real, shift.imag] * 2
            found = replace(found, boxes=boxes.clip(0, glance.frame.size * 2))
        if (gap := self._latest.get(OUTAGE)) and gap.start <= self._time < gap.end:
            gap.end = time
        self._frames, self._time, self._arrived = self._frames + 1, time, glance.frame.arrived
        self._finished.append(monotonic())
        fps = (len(self._finished) - 1) / max(self._finished[-1] - self._finished[0], 1e-6)
        return Step(glance.frame, found, fruit, [f.id for f in fruit], self._tracker.counts(), glance.skipped, fps)

    def _look(self, glance: Glance, found: Detections) -> None:
        tracker, time = self._tracker, glance.frame.time
        records = tracker.update(found, time, glance.motion)
        sure = (found.scores >= tracker.threshold).tolist()
        shown = {row: fruit for row, fruit in enumerate(records) if fruit and (fruit.id or sure[row])}
        fruit = list(shown.values())
        class_ids = np.array([found.classes.index(f.label) for f in fruit], int)
        ripeness = np.array([f.ripeness for f in fruit], float)
        self._in_view = replace(found[np.array(list(shown), int)], class_ids=class_ids, ripeness=ripeness), fruit
        self._looks += 1
        self._grey_looks += GREY_NOTE in found.notes
        if glance.blurred:
            self._note(BLURRED, time, time)
        # Where the pictures cannot be matched, known fruit can still show the way.
        if not (glance.first or glance.motion or sum(bool(f.id) for f in fruit) > len(found) / 2):
            self._note(MOTION_LOST, self._time, time)


def count(video: str | os.PathLike[str], detector: Detector | None = None, confidence: float | None = None) -> Count:
    """Count a video file. Raises `VideoError` if it cannot be opened; one that breaks midway gives a partial count."""
    counter = RowCounter(detector, confidence)
    with Video(video, counter.longest) as frames:
        return count_video(frames, counter, lambda steps: steps)


def count_video(video: Video, counter: RowCounter, watch: Callable[[Iterator[Step]], Iterable[object]]) -> Count:
    """`watch` sees each step on its way."""
    faults: list[str] = []

    def until_broken() -> Iterator[Frame]:
        try:
            yield from video
        except VideoError as error:
            faults.append(str(error))

    with reading_ahead(until_broken()) as frames:
        deque(watch(counter.add_many(frames)), maxlen=0)
    return replace(counter.result(), error=next(iter(faults), None), recorded=video.recorded)
