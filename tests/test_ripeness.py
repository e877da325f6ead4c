import pytest
from hypothesis import given
from hypothesis import strategies as st

from berrysight.core.ripeness import STAGES, covers, red_share_range, ripeness_within, stage_at, stages_of
from berrysight.evaluation.classes import share_classes


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("Green", ("immature",)),
        ("half-ripe", ("transition",)),
        ("Half_Ripe strawberry", ("transition",)),
        ("RIPE", ("mature",)),
        ("unripe", ("immature", "transition")),
        ("strawberries", STAGES),
        ("flower", ()),
        ("strawberry flower", ()),
        ("peduncle", ()),
    ],
)
def test_names_map_onto_the_scale(name, stages):
    assert stages_of(name) == stages


def test_three_quarters_red_is_still_turning():
    assert [stage_at(share) for share in (0, 0.2, 0.75, 0.76)] == ["immature", "transition", "transition", "mature"]


@given(st.floats(0, 1))
def test_a_share_lies_in_the_range_of_its_stage(share):
    low, high = red_share_range(stage_at(share))
    assert low <= share <= high


def test_covering_goes_one_way():
    assert covers("unripe", "pink")
    assert not covers("pink", "unripe")
    assert not covers("strawberry", "flower")


@pytest.mark.parametrize(
    ("model", "labels", "names"),
    [
        (STAGES, ("Ripe", "peduncle", "Unripe"), ("Unripe", "Ripe")),
        (("unripe", "ripe"), STAGES, ("unripe", "mature")),
        (STAGES, ("green", "white", "red"), ("immature", "red")),
        (STAGES, ("strawberry",), ("strawberry",)),
        ((*STAGES, "flower"), ("Flower",), ("Flower",)),
    ],
)
def test_scoring_uses_the_coarser_scheme(model, labels, names):
    assert share_classes(model, labels).names == names


@pytest.mark.parametrize("stage", STAGES)
def test_a_reported_ripeness_names_its_own_stage(stage):
    assert {stage_at(round(ripeness_within(stage, share), 3)) for share in (0, 0.05, 0.75, 1)} == {stage}
