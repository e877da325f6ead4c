"""The ripeness scale: stages are ordered cuts of the share of the flesh that is red."""

import re
from functools import lru_cache

STAGES = ("immature", "transition", "mature")
# A trace of red below the first cut cannot be told from red seeds, so it counts as none.
CUTS = (0.0, 0.05, 0.75, 1.0)
MARGIN = 0.001

_NAMES = {
    ("immature",): "immature, green, white, small green, big green, raw",
    ("transition",): "transition, turning, early turning, late turning, pink, half ripe, semi ripe, "
    "partially ripe, half ripened, half mature, semi mature, ripening",
    ("mature",): "mature, ripe, red, fully ripe, fully ripened",
    ("immature", "transition"): "unripe, not ripe",
    STAGES: "",  # nothing is left of "strawberry" or "fruit" once those words are dropped
}


def _key(name: str) -> str:
    return re.sub(r"(straw)?berr(y|ies)|fruits?|[\s_-]", "", name.casefold())


_STAGES_BY_KEY = {_key(name): stages for stages, names in _NAMES.items() for name in names.split(",")}


@lru_cache(maxsize=1024)
def stages_of(name: str) -> tuple[str, ...]:
    """The stages that a class name covers; none for a class that is not fruit."""
    return _STAGES_BY_KEY.get(_key(name), ())


def is_fruit(name: str) -> bool:
    return bool(stages_of(name))


def stage_at(red_share: float) -> str:
    return STAGES[int(red_share >= CUTS[1]) + int(red_share > CUTS[2])]


def red_share_range(name: str) -> tuple[float, float]:
    """The lowest and highest red share that a class allows; NaN for a class that is not fruit."""
    stages = stages_of(name)
    if not stages:
        return float("nan"), float("nan")
    return CUTS[STAGES.index(stages[0])], CUTS[STAGES.index(stages[-1]) + 1]


def covers(wide: str, narrow: str) -> bool:
    """Whether everything labelled `narrow` is also `wide`: "unripe" covers "green", and a name itself."""
    if is_fruit(narrow):
        return set(stages_of(narrow)) <= set(stages_of(wide))
    return wide.casefold() == narrow.casefold()


def ripeness_range(name: str) -> tuple[float, float]:
    """What a result may say for a class: clear of the cuts, so that even rounded it names the same stage."""
    low, high = red_share_range(name)
    return low + MARGIN * (low > 0), high - MARGIN * (high < 1)


def ripeness_within(name: str, red_share: float) -> float:
    low, high = ripeness_range(name)
    return min(max(red_share, low), high)
