"""Keeping every known fruit's place up to date, seen or not, and telling which one each box shows."""

import numpy as np

from berrysight.core.arrays import Flags, Floats, Ints
from berrysight.core.pairing import pair_off
from berrysight.counting.matching import Pairs, common_shift, compare, odds
from berrysight.counting.memory import Memory
from berrysight.counting.motion import Motion
from berrysight.counting.odometer import Odometer
from berrysight.counting.tracks import TRACK, Tracks, alike, mix, outside

NEW_PACE_DOUBT = 0.3**2
# Variances gained for each long side of travel, with fruit in view and without.
DRIFT, BLIND_DRIFT = 0.015**2, 0.06**2
PACE_DRIFT, BLIND_PACE_DRIFT = 0.12**2, 0.3**2
SWAY = 0.01**2  # for each second
MOST_DOUBT = 0.1**2
MOST_WITNESSES = 40
FRESH = 0.35  # seconds
ZOOM_SPREAD = 0.01


class Places:
    def __init__(self) -> None:
        self.tracks: Tracks = np.zeros(0, TRACK)
        self.memory = Memory()
        self.odometer = Odometer()

    def follow(self, seen: Tracks, motion: Motion | None, seconds: float, half: Floats) -> tuple[Ints, Flags]:
        """Move on by one frame. For each box: the row of its track or -1, and whether it was there on a past visit."""
        rows = np.full(len(seen), -1)
        found, boxes = self._follow_fresh(seen, motion, seconds)
        rows[boxes] = found
        keys = np.append(self.tracks["key"], -1)[rows]
        recalled = self.memory.recall(seen, keys, self.odometer.gain)
        self._revive(recalled, seconds, half)

        # Until a box has a counted fruit, it may be one that was lost.
        unclaimed = np.ones(len(seen), bool)
        unclaimed[boxes] = ~self.tracks["counted"][found]
        familiar = np.zeros(len(seen), bool)
        if unclaimed.any():
            found, boxes = self._find_lost(seen[unclaimed], half)
            rows[np.flatnonzero(unclaimed)[boxes]] = found
            if len(recalled):  # in a crowd, a track can slip onto its neighbour; the box that it leaves is not new
                familiar[pair_off(odds(recalled, compare(recalled, seen), recalled["doubt"]))[1]] = True
        return rows, familiar

    def _follow_fresh(self, seen: Tracks, motion: Motion | None, seconds: float) -> tuple[Ints, Ints]:
        """Match the fruit that were seen a moment ago, and learn the camera's step from them."""
        step, spread = self.odometer.expect(motion, seconds)
        self._move(step, motion.turn if motion else 1)
        tracks = self.tracks
        tracks["unseen"] += seconds
        tracks["doubt"] += DRIFT * abs(step) + SWAY * seconds
        tracks["pace_doubt"] = np.minimum(tracks["pace_doubt"] + PACE_DRIFT * abs(step), NEW_PACE_DOUBT)
        fresh = np.flatnonzero(tracks["unseen"] <= seconds + FRESH)
        found, boxes, pairs = self._match(fresh, seen, tracks["doubt"][fresh] + (0.2 * spread) ** 2, spread, 1)
        extra = None
        if len(found):
            extra, pairs = self._correct_camera(found, pairs, spread)
            self._learn(found, pairs, seen[boxes])
        else:
            tracks["doubt"] += BLIND_DRIFT * abs(step)
            tracks["pace_doubt"] += BLIND_PACE_DRIFT * abs(step)
        tracks["doubt"] = np.minimum(tracks["doubt"], MOST_DOUBT)
        self.memory.move(self.odometer.settle(motion, seconds, step, extra), motion.turn if motion else 1)
        return found, boxes

    def _find_lost(self, seen: Tracks, half: Floats) -> tuple[Ints, Ints]:
        tracks = self.tracks
        in_reach = outside(tracks, half) < 0.02 + 3 * np.sqrt(tracks["doubt"])
        lost = np.flatnonzero(tracks["counted"] & (tracks["unseen"] > 0) & in_reach)
        if not len(lost):
            return lost, lost
        spread = float(np.sqrt(np.median(tracks["doubt"][lost])))
        most = 4 * spread if self.odometer.anchored else 1
        found, boxes, pairs = self._match(lost, seen, tracks["doubt"][lost], spread, most)
        if len(found):
            self._learn(found, pairs, seen[boxes])
        return found, boxes

    def add(self, seen: Tracks) -> None:
        seen["pace"], seen["pace_doubt"] = 1, NEW_PACE_DOUBT
        self.tracks = np.concatenate([self.tracks, seen])

    def _revive(self, recalled: Tracks, seconds: float, half: Floats) -> None:
        """Where a fruit was seen from here is a better guess than where it has been carried to since."""
        if not len(recalled):
            return
        _, old, rows = np.intersect1d(recalled["key"], self.tracks["key"], assume_unique=True, return_indices=True)
        lost = self.tracks["unseen"][rows] > seconds + FRESH
        self.tracks[rows[lost]] = recalled[old[lost]]
        absent = np.delete(recalled, old)
        self.tracks = np.concatenate([self.tracks, absent[outside(absent, half) < 0.2]])

    def _move(self, step: complex, turn: complex) -> None:
        tracks = self.tracks
        tracks["at"] = tracks["at"] * turn + tracks["pace"] * step
        tracks["size"] *= abs(turn)
        tracks["moved"] += step

    def _match(self, rows: Ints, seen: Tracks, doubt: Floats, spread: float, most: float) -> tuple[Ints, Ints, Pairs]:
        tracks = self.tracks[rows]
        pairs = compare(tracks, seen)
        chances = odds(tracks, pairs, doubt)
        found, boxes = pair_off(chances)
        if (chances[found, boxes] > 6).sum() < 0.6 * min(chances.shape):
            shift = common_shift(tracks, pairs, doubt, spread)
            if 0 < abs(shift) < most:
                found, boxes = pair_off(odds(tracks, pairs, doubt, shift * tracks["pace"][:, None]))
        return rows[found], boxes, Pairs(*(values[found, boxes] for values in pairs))

    def _correct_camera(self, rows: Ints, pairs: Pairs, spread: float) -> tuple[complex, Pairs]:
        """Take the step and zoom that the fruit agree on, by least squares."""
        found = self.tracks[rows]
        terms = np.stack([found["pace"], found["at"]], axis=1)
        weighted = terms.conj().T / (
            pairs.noise / 4 + found["doubt"] + found["pace_doubt"] * np.abs(found["moved"]) ** 2
        )
        prior = np.diag([spread**-2, ZOOM_SPREAD**-2])
        step, turn = fitted = np.linalg.solve(weighted @ terms + prior, weighted @ pairs.miss)
        self._move(step, 1 + turn)
        return complex(step), pairs._replace(miss=pairs.miss - terms @ fitted)

    def _learn(self, rows: Ints, pairs: Pairs, seen: Tracks) -> None:
        """From where fruit were found: their depth, and the places of those around them."""
        tracks, found = self.tracks, self.tracks[rows]
        by_depth = found["pace_doubt"] * np.abs(found["moved"]) ** 2
        trust = found["pace_doubt"] / (by_depth + pairs.noise / 2 + found["doubt"])
        tracks["pace"][rows] = (found["pace"] + trust * (pairs.miss * found["moved"].conj()).real).clip(0.1, 4)
        tracks["pace_doubt"][rows] *= 1 - trust * np.abs(found["moved"]) ** 2

        # Two fruit share the error gathered while both were unseen, and more of it the nearer they are.
        few = slice(MOST_WITNESSES)
        shared = np.minimum(tracks["doubt"][:, None], found["doubt"][few]) * alike(tracks["at"], found["at"][few])
        own = (pairs.noise / 4 + by_depth + 0.1 * found["doubt"])[few]
        tracks["at"] += mix(shared, np.linalg.solve(shared[rows[few]] + np.diag(own), pairs.miss[few]))

        whole = (seen["cut"] == 0) & (tracks["cut"][rows] == 0)
        tracks["size"][rows] = np.where(whole, (tracks["size"][rows] + seen["size"]) / 2, seen["size"])
        for name in "at", "cut", "ripeness", "doubt", "moved", "unseen":
            tracks[name][rows] = seen[name]
