"""What counting gives: for each frame, and for the whole pass."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from berrysight.core.detections import Detections
from berrysight.counting.fruit import Fruit
from berrysight.media.frame import Frame
from berrysight.media.video import CAMERAS_ZONE

MOTION_LOST, BLURRED, OUTAGE = "motion lost", "blurred", "outage"
SAME_TROUBLE = 0.5  # seconds apart


@dataclass
class Trouble:
    """A stretch in which fruit may have been missed or counted twice."""

    kind: str
    start: float
    end: float

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "start": round(self.start, 2), "end": round(self.end, 2)}

    def __str__(self) -> str:
        start, end = clock(self.start), clock(self.end)
        return f"{self.kind} at {start}" if start == end else f"{self.kind} from {start} to {end}"


@dataclass(frozen=True, eq=False)
class Step:
    """One frame. `found` is what is in view, each with its voted stage; `fruit` has their records."""

    frame: Frame
    found: Detections
    fruit: list[Fruit]
    ids: list[int]  # 0 for what is not counted yet
    counts: dict[str, int]  # so far
    skipped: bool  # the camera had barely moved, so the last boxes were moved along
    fps: float

    def to_dict(self) -> dict[str, Any]:
        found = self.found.to_dict()
        return {
            "frame": self.frame.index,
            "time": round(self.frame.time, 3),
            "fps": round(self.fps, 1),
            "width": found["width"],
            "height": found["height"],
            "total": sum(self.counts.values()),
            "counts": self.counts,
            "in_view": found["counts"],
            "detections": [{"id": n or None, **row} for n, row in zip(self.ids, found["detections"], strict=True)],
        }


@dataclass(frozen=True, eq=False)
class Count:
    counts: dict[str, int]
    fruit: list[Fruit]
    frames: int
    seconds: float
    troubles: list[Trouble]
    notes: tuple[str, ...] = ()
    error: str | None = None  # why the count is partial
    recorded: datetime | None = None

    @property
    def day(self) -> date | None:
        """When it was filmed: in the camera's time zone if the file names it, or else in that of whoever asks."""
        if not self.recorded:
            return None
        return (self.recorded if self.recorded.tzname() == CAMERAS_ZONE else self.recorded.astimezone()).date()

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def partial(self) -> bool:
        return self.error is not None

    def along(self) -> list[float]:
        """Each fruit's place along the row from the first, in long sides of the frame."""
        if not self.fruit:
            return []
        places = np.array([fruit.place for fruit in self.fruit])
        places -= places.mean()
        along = (places * np.exp(-0.5j * np.angle((places**2).sum()))).real
        along *= -1 if along[0] > 0 else 1
        return (along - along.min()).tolist()

    def to_dict(self) -> dict[str, Any]:
        troubles = [trouble.to_dict() for trouble in self.troubles]
        facts = {"frames": self.frames, "seconds": round(self.seconds, 2), "total": self.total, "counts": self.counts}
        facts |= {"partial": self.partial, "troubles": troubles, "notes": list(self.notes)}
        return facts | ({"error": self.error} if self.partial else {})


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
