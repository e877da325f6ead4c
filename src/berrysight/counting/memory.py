"""Where each counted fruit was seen from where, so that it is known again when the camera comes back.

Views are filed by the camera's place, so a long row costs no time.
"""

import cmath
import math
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from berrysight.core.arrays import Floats, Ints
from berrysight.core.pairing import pair_off
from berrysight.counting.matching import common_shift, compare, odds
from berrysight.counting.tracks import TRACK, Tracks, alike, mix

VIEW = np.dtype([("track", TRACK), ("camera", complex), ("turn", complex), ("path", float)])
EVERY = 0.06  # of travel, between two views of a fruit
REACH = 0.4  # a view from further off says too little
# A return is a path this much longer than the straight way.
DETOUR, WIGGLE = 0.15, 1.5
TURN_MEMORY = 20  # long sides of travel
BASE_DOUBT, DRIFT, MOST_DRIFT = 0.008**2, 0.025**2, 0.08**2
LEAST_SPREAD = 0.01  # of the shift between the recalled fruit and the boxes
SAME_TRACK = 2.0  # log odds, for a box whose track is already the recalled fruit's
PATTERN = 3  # fewer pairs than this could be chance, so only their tracks can vouch for them
CLOSE = 0.1  # from further off, parallax would pass for an error in the camera's place


class Memory:
    def __init__(self) -> None:
        # From the pictures alone where there are any: unlike the fruit's motion, that retraces itself.
        self.camera = 0j
        self._turn = 0j  # its logarithm, slowly forgotten so that errors cannot pile up
        self._path = self._filed_at = self._fixed_at = 0.0
        self._cells: defaultdict[tuple[int, int], list[Any]] = defaultdict(list)
        self._near = np.zeros(0, VIEW)
        self._known: set[int] = set()  # the keys that have a view from about here

    def move(self, shift: complex, turn: complex) -> None:
        self.camera += shift
        self._turn = self._turn * math.exp(-abs(shift) / TURN_MEMORY) + cmath.log(turn)
        self._path += abs(shift)
        if self._path - self._filed_at > EVERY / 2:
            self._filed_at = self._path
            x, y = self._cell()
            cells = [cell for cell in product(range(x - 1, x + 2), range(y - 1, y + 2)) if cell in self._cells]
            for cell in cells:
                self._cells[cell] = [np.concatenate(self._cells[cell])]
            views = np.concatenate([self._near[:0], *(self._cells[cell][0] for cell in cells)])
            apart = np.abs(views["camera"] - self.camera)
            self._known = set(views["track"]["key"][apart < EVERY].tolist())
            self._near = views[(apart < REACH) & (self._path - views["path"] > DETOUR + WIGGLE * apart)]

    def keep(self, tracks: Tracks) -> None:
        """Remember the counted fruit that are in sight, unless they have been seen from here before."""
        keys = tracks["key"].tolist()
        rows = np.flatnonzero(tracks["counted"] & (tracks["unseen"] == 0)).tolist()
        if rows := [row for row in rows if keys[row] not in self._known]:
            views = np.zeros(len(rows), VIEW)
            views["track"], views["camera"], views["turn"], views["path"] = (
                tracks[rows],
                self.camera,
                self._turn,
                self._path,
            )
            self._cells[self._cell()].append(views)
            self._known.update(keys[row] for row in rows)

    def recall(self, seen: Tracks, keys: Ints, gain: float) -> Tracks:
        """Where fruit from an earlier visit should be now. The boxes, with their tracks' keys, correct that."""
        if not len(self._near):
            return seen[:0]
        views = self._near[np.argsort(np.abs(self._near["camera"] - self.camera))]
        views = views[np.unique(views["track"]["key"], return_index=True)[1]]
        tracks, turned = views["track"], np.exp(self._turn - views["turn"])
        tracks["moved"] = gain * (self.camera - views["camera"])
        tracks["at"] = tracks["at"] * turned + tracks["pace"] * tracks["moved"]
        tracks["size"] *= np.abs(turned)[:, None]
        tracks["unseen"] = np.inf
        tracks["doubt"] = BASE_DOUBT + np.abs(0.1 * tracks["moved"]) ** 2

        drift = np.minimum(DRIFT * (self._path - np.maximum(self._fixed_at, views["path"])), MOST_DRIFT)
        old, now = _witnesses(tracks, seen, keys, drift)
        if len(old):
            misses = seen["at"][now] - tracks["at"][old]
            usual = complex(np.median(misses.real), np.median(misses.imag))
            # A witness that disagrees with the others has probably been taken for its neighbour.
            trust = BASE_DOUBT / (tracks["doubt"][old] + np.abs(misses - usual) ** 2)
            weights = alike(tracks["at"], tracks["at"][old]) * trust
            tracks["at"] += mix(weights, misses) / (weights.sum(axis=1) + 0.1)
            trust *= np.abs(tracks["moved"][old]) < CLOSE
            self.camera += 0.2 * trust @ misses / (trust.sum() + 1) / gain
            self._fixed_at = self._path
        else:
            tracks["doubt"] += drift
        return tracks

    def _cell(self) -> tuple[int, int]:
        return round(self.camera.real / REACH), round(self.camera.imag / REACH)


def _witnesses(recalled: Tracks, seen: Tracks, keys: Ints, drift: Floats) -> tuple[Ints, Ints]:
    """Pairs of a recalled fruit and a box. In a truss, tracks slip onto neighbours, so the pattern decides."""
    if not len(seen):
        return keys, keys
    pairs = compare(recalled, seen)
    same = recalled["key"][:, None] == keys
    pairs = pairs._replace(likeness=pairs.likeness + SAME_TRACK * same)
    shift = common_shift(recalled, pairs, recalled["doubt"], math.sqrt(np.median(drift)) + LEAST_SPREAD)
    old, now = pair_off(odds(recalled, pairs, recalled["doubt"], shift * recalled["pace"][:, None]))
    kept = same[old, now] | (len(old) >= PATTERN)
    return old[kept], now[kept]
