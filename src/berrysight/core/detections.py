"""What a model found in one photo."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from berrysight.core.arrays import Flags, Floats, Ints
from berrysight.core.ripeness import is_fruit


@dataclass(frozen=True, eq=False)
class Detections:
    """One row per object, in pixels of the upright photo."""

    boxes: Floats  # x1, y1, x2, y2
    scores: Floats
    class_ids: Ints  # positions in `classes`
    ripeness: Floats  # the share of the flesh that is red; NaN for what is not fruit
    classes: tuple[str, ...]
    width: int
    height: int
    notes: tuple[str, ...] = ()  # what the user should know about this result

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Flags | Ints | slice | int) -> Self:
        rows = np.array([rows]) if isinstance(rows, int | np.integer) else rows
        return replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            class_ids=self.class_ids[rows],
            ripeness=self.ripeness[rows],
        )

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.class_ids.tolist()]

    def counts(self) -> dict[str, int]:
        """Fruit per stage, zeros included."""
        labels = self.labels
        return {name: labels.count(name) for name in self.classes if is_fruit(name)}

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.labels, self.ripeness.tolist(), strict=True)
        counts = self.counts()
        return {
            "width": self.width,
            "height": self.height,
            "total": sum(counts.values()),
            "counts": counts,
            "detections": [
                {
                    "box": [round(side, 1) for side in box],
                    "score": round(score, 4),
                    "label": label,
                    "ripeness": None if math.isnan(ripeness) else round(ripeness, 3),
                }
                for box, score, label, ripeness in rows
            ],
            "notes": list(self.notes),
        }
