"""Keeping each fruit's id from frame to frame, by its place in space."""

import numpy as np

from berrysight.core.arrays import Floats
from berrysight.core.errors import UsageError
from berrysight.core.pairing import pair_off
from berrysight.picking.located import Located
from berrysight.picking.transform import TransformSource, carry, read_transform
from berrysight.picking.vectors import distances

# Metres.
SWAY = 0.012  # how far a fruit may be from where it was, beyond the uncertainty of both sightings
AGREEMENT = 0.008
LONGEST_STEP = 0.15  # of the camera between frames, where no pose tells it
POSE_ERROR = 0.03
MOST_VOTERS = 24
RIPENESS_WORTH = 0.01  # the distance that counts as much as the difference between green and red
RECORD = np.dtype([("id", int), ("place", float, 3), ("doubt", float), ("ripeness", float), ("seen", int)])


class FruitMemory:
    """Remembers a fruit until it has not been seen for `patience` frames."""

    def __init__(self, patience: int = 100) -> None:
        self.patience = patience
        self._frame = self._issued = 0
        self._posed: bool | None = None
        self._known = np.zeros(0, RECORD)

    def update(self, located: Located, pose: TransformSource | None = None) -> list[int | None]:
        """An id for each row of `located`, or None where it has no position.

        `pose` takes the coordinates of `located` to fixed ones, such as the robot's odometry. Without it, the
        camera's movement is taken from the fruit themselves, which follows a shift but hardly a turn.
        """
        if self._posed not in (None, pose is not None):
            raise UsageError("give a pose with every frame or with none")
        rows = np.flatnonzero(~np.isnan(located.positions[:, 0]))
        places, ripeness = located.positions[rows], located.fruit.ripeness[rows]
        doubts = located.uncertainty_mm[rows] / 1000
        if pose is not None:
            places = carry(read_transform(pose), places)
        self._posed, self._frame = pose is not None, self._frame + 1
        known = self._known[self._frame - self._known["seen"] <= self.patience]
        unlike = RIPENESS_WORTH * np.abs(ripeness[:, None] - known["ripeness"])
        known["place"] += _shift(places, known["place"], unlike, LONGEST_STEP if pose is None else POSE_ERROR)

        costs = np.hypot(distances(places, known["place"]), unlike)
        again, earlier = pair_off((costs < SWAY + np.hypot(doubts[:, None], known["doubt"])) / (1 + costs))
        slots = np.full(len(rows), -1)
        slots[again] = earlier
        new = np.zeros(np.count_nonzero(slots < 0), RECORD)
        new["id"], new["place"] = self._issued + 1 + np.arange(len(new)), places[slots < 0]
        slots[slots < 0] = len(known) + np.arange(len(new))
        self._issued += len(new)
        self._known = known = np.concatenate([known, new])
        # The surer of the two counts for more, so that one glimpse past a leaf does not carry a fruit off.
        before = np.where(known["seen"][slots] > 0, known["doubt"][slots], doubts)
        trust = before**2 / (before**2 + doubts**2)
        known["place"][slots] += trust[:, None] * (places - known["place"][slots])
        known["doubt"][slots] = before + trust * (doubts - before)
        known["ripeness"][slots], known["seen"][slots] = ripeness, self._frame
        ids = dict(zip(rows.tolist(), known["id"][slots].tolist(), strict=True))
        return [ids.get(row) for row in range(len(located.fruit))]

    def forget(self, fruit_id: int) -> None:
        """Call it for a picked fruit, so that one which swings into its place gets an id of its own."""
        self._known = self._known[self._known["id"] != fruit_id]


def _shift(places: Floats, known: Floats, unlike: Floats, longest: float) -> Floats:
    """How far the known fruit have moved as one: each pairing is a guess, and the others vote on it."""
    moves = places[:MOST_VOTERS, None] - known
    near = np.linalg.norm(moves, axis=2) < longest
    if not near.any():
        return np.zeros(3)
    moves, alike = moves[near], 1 - unlike[:MOST_VOTERS][near] / RIPENESS_WORTH
    votes = np.maximum(1 - (distances(moves, moves) / AGREEMENT) ** 2, 0) * alike
    best = votes[(votes.sum(axis=1) - 0.5 * np.linalg.norm(moves, axis=1) / longest).argmax()]
    # One fruit proves nothing, unless it is the only one there is to follow.
    if best.sum() < min(1.5, 0.5 * len(places) * len(known)):
        return np.zeros(3)
    return best @ moves / best.sum()
