"""Which box is which known fruit."""

from typing import Any, NamedTuple

import numpy as np

from berrysight.core.arrays import Floats
from berrysight.counting.tracks import Tracks

JITTER = 0.08  # of a box's centre, as a share of its side
SIZE_SPREAD, RIPENESS_SPREAD = 0.2, 0.4
NEW_FRUIT = 1.0  # the log density of fruit that were not known, in a square of one long side
COUNTED = 1.0  # a fruit that is believed in has the first claim on a box
MOST_VOTERS, MOST_GUESSES = 16, 24


class Pairs(NamedTuple):
    """Each value is tracks x boxes."""

    miss: Any  # from the expected place to the box
    noise: Floats  # the variance of that miss if the track is right
    likeness: Floats  # log odds, from size and colour


def compare(tracks: Tracks, seen: Tracks) -> Pairs:
    miss = seen["at"] - tracks["at"][:, None]
    noise = JITTER**2 * tracks["size"].max(axis=1)[:, None] * seen["size"].max(axis=1)
    likeness = (1 + COUNTED * tracks["counted"])[:, None] - NEW_FRUIT
    for axis, unit in enumerate((1, 1j)):
        old, new = tracks["size"][:, axis, None], seen["size"][:, axis]
        # Of a box that the picture's edge cuts, only the far side is the fruit's own.
        cut = np.where(seen["cut"][:, axis], seen["cut"][:, axis], tracks["cut"][:, axis, None])
        miss = miss - unit * cut * (new - old) / 2
        whole = cut == 0
        # A leaf that hides part of a fruit also moves the centre of its box.
        noise = noise + whole * (new - old) ** 2 / 16
        likeness = likeness - whole * 1.5 * np.log1p((np.log(new / old) / SIZE_SPREAD) ** 2)
    colour = np.fmin(((seen["ripeness"] - tracks["ripeness"][:, None]) / RIPENESS_SPREAD) ** 2, 2)
    return Pairs(miss, noise, likeness - colour)


def odds(tracks: Tracks, pairs: Pairs, doubt: Floats, shift: Any = 0) -> Floats:
    """The log odds that a box is this track's and not a new fruit. Unknown depth spreads a track along the travel."""
    moved, pace_doubt = tracks["moved"][:, None], tracks["pace_doubt"][:, None]
    miss = pairs.miss - shift
    across = pairs.noise + doubt[:, None]
    along = across + pace_doubt * np.abs(moved) ** 2
    distance = (miss.real**2 + miss.imag**2 - pace_doubt * (miss * moved.conj()).real ** 2 / along) / across
    return pairs.likeness - distance / 2 - np.log(2 * np.pi * np.sqrt(across * along))


def common_shift(tracks: Tracks, pairs: Pairs, doubt: Floats, spread: float) -> complex:
    """The shift of all tracks that explains most boxes. It is expected within `spread`, but can be any."""
    few = Pairs(*(values[:, :MOST_VOTERS] for values in pairs))
    pace = tracks["pace"][:, None]

    def expected(shifts: Any) -> Floats:
        return -2.5 * np.log1p(np.abs(shifts) ** 2 / (3 * spread**2))

    guesses = (few.miss / pace).ravel()
    guesses = np.append(0, guesses[np.argsort(-(few.likeness.ravel() + expected(guesses)))[:MOST_GUESSES]])
    explained = odds(tracks, few, doubt, guesses[:, None, None] * pace).clip(0)
    support = np.minimum(explained.max(axis=1).sum(axis=1), explained.max(axis=2).sum(axis=1))
    # Some shift fits any one box, so having chosen it is a cost.
    choice = np.log1p(spread**2 / (few.noise.mean() + doubt.mean())) * (guesses != 0)
    return complex(guesses[np.argmax(support + expected(guesses) - choice)])
