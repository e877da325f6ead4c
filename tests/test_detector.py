import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from berrysight import BerrysightError, PhotoError
from berrysight.core.boxes import iou
from berrysight.core.ripeness import STAGES, stage_at
from berrysight.inference.postprocess import to_detections
from berrysight.inference.preprocess import network_size
from berrysight.scenes.berry import render_berry
from berrysight.scenes.scene import compose

LEAFY = (0.15, 0.25, 0.12)


def berry(size, red_share, seed=0):
    return render_berry(np.random.default_rng(seed), size, red_share)


def test_the_shipped_model_finds_the_fruit_of_a_row(detector, scene):
    found = detector.detect(scene.pixels)
    overlaps = iou(scene.boxes, found.boxes)
    right = [found.labels[i] == label for i, label in zip(overlaps.argmax(axis=1), scene.labels, strict=True)]
    assert np.mean((overlaps.max(axis=1) > 0.5) & right) > 0.8
    assert abs(len(found) - len(scene.boxes)) <= 1
    assert [stage_at(share) for share in found.ripeness] == found.labels


def test_ripeness_follows_the_red_share(detector):
    shares = [0, 0.2, 0.4, 0.6, 1]
    row = compose([berry(90, share).moved(120 + 200 * i, 250) for i, share in enumerate(shares)], 1040, 600, LEAFY)
    found = detector.detect(row.pixels)
    ripeness = found.ripeness[np.argsort(found.boxes[:, 0])]
    assert ripeness == pytest.approx(shares, abs=0.17)
    assert (np.diff(ripeness) > 0).all()


def test_400_fruit_are_all_found(detector):
    kinds = [berry(44, share, seed) for seed, share in enumerate((0, 0.5, 1, 1))]
    sprites = [kinds[i % 4].moved(32 + 64 * (i % 20), 10 + 64 * (i // 20)) for i in range(400)]
    assert len(detector.detect(compose(sprites, 1280, 1280, LEAFY).pixels)) == 400


@pytest.mark.parametrize(("width", "height", "size"), [(1920, 1080, 36), (5472, 3648, 44)])
def test_tiny_fruit_on_a_whole_bed_are_each_found_once(detector, width, height, size):
    # A spacing that no tile's side is a multiple of puts fruit on the seams, at every offset.
    kinds = [np.asarray(compose([berry(size, 1, seed).moved(65, 40)], 131, 127, LEAFY).pixels) for seed in range(3)]
    across, down = width // 131, height // 127
    bed = np.vstack([np.hstack([kinds[(x + y) % 3] for x in range(across)]) for y in range(down)])
    found = detector.detect(bed)
    cells = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2 // (131, 127)
    assert len(found) == len(np.unique(cells, axis=0)) == across * down
    sides = found.boxes[:, 2:] - found.boxes[:, :2]
    assert (sides > 0.75 * np.median(sides, axis=0)).all(), "a seam has cut a fruit"


def test_thousands_of_fruit_merge_as_a_few_do():
    rng = np.random.default_rng(0)
    corners = np.array([(x, y) for x in range(0, 600, 12) for y in range(0, 600, 12)], np.float32)
    boxes = np.hstack([corners, corners + 10])[:, None] + rng.uniform(0, 0.5, (len(corners), 3, 4))
    table = np.column_stack([boxes.reshape(-1, 4), np.tile([0.9, 0.5, 0, 1, 0], (3 * len(corners), 1))])
    found = to_detections(table.T.astype(np.float32), STAGES, 0.5, (640, 640), (640, 640), most=4000)
    assert found.boxes == pytest.approx(boxes.mean(axis=1), abs=1e-3)


def test_two_touching_fruit_are_two(detector):
    pair = compose([berry(110, 1, 1).moved(290, 170), berry(110, 1, 2).moved(360, 185)], 640, 480, LEAFY)
    assert iou(pair.boxes[:1], pair.boxes[1:]) > 0
    assert detector.detect(pair.pixels).counts() == {"immature": 0, "transition": 0, "mature": 2}


# Near 190 pixels, a look from further off takes over from the first.
@pytest.mark.parametrize("size", [170, 185, 200, 220, 330, 480])
def test_a_fruit_that_fills_the_photo_is_one(detector, size):
    close = compose([berry(size, 1).moved(320, 270 - size / 2)], 640, 520, LEAFY)
    found = detector.detect(close.pixels)
    assert found.labels == ["mature"]
    assert iou(found.boxes, close.boxes) > 0.7


def test_many_photos_give_what_single_calls_give(detector, scene):
    photos = [scene.pixels, b"junk", scene.pixels[:, :700], scene.pixels[:400]] * 3
    for photo, found in zip(photos, detector.detect_many(iter(photos)), strict=True):
        if isinstance(photo, bytes):
            assert isinstance(found, PhotoError)
        else:
            assert found.to_dict() == detector.detect(photo).to_dict()


def test_threads_can_share_a_detector(detector, scene):
    photos = [np.roll(scene.pixels, 90 * step, axis=1) for step in range(12)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(detector.detect, photos))
    assert [found.to_dict() for found in results] == [detector.detect(photo).to_dict() for photo in photos]


def test_a_threshold_only_removes_detections(detector, scene):
    everything = detector.detect(scene.pixels, confidence=0.001)
    kept = everything[everything.scores >= detector.card.confidence]
    assert len(kept) < len(everything)
    assert kept.to_dict() == detector.detect(scene.pixels).to_dict()


@pytest.mark.parametrize("confidence", [-0.1, 50, math.nan])
def test_a_confidence_out_of_range_is_refused(detector, scene, confidence):
    with pytest.raises(BerrysightError, match="from 0 to 1"):
        detector.detect(scene.pixels, confidence)


def test_stages_suppress_each_other_and_other_classes_stay_uncounted():
    table = np.array(
        [
            [10, 10, 50, 50, 0.9, 0.8, 0, 0.1, 0.9, 0],
            [11, 10, 51, 50, 0.8, 0.7, 0, 0.6, 0.4, 0],
            [10, 10, 50, 50, 0.7, 0.5, 0, 0, 0, 1],
        ],
        np.float32,
    ).T
    found = to_detections(table, (*STAGES, "flower"), 0.3, (100, 100), (200, 100)).to_dict()
    assert found["counts"] == {"immature": 0, "transition": 0, "mature": 1}
    fruit, flower = sorted(found["detections"], key=lambda row: row["label"], reverse=True)
    assert (fruit["label"], flower["label"], flower["ripeness"]) == ("mature", "flower", None)
    assert flower["box"] == [20, 10, 100, 50]


@given(st.integers(0, 1000), st.integers(0, 60))
def test_any_table_gives_valid_distinct_boxes(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-40, 120, (2, count))
    rest = rng.random((2, count)), rng.dirichlet([1, 1, 1], count).T
    table = np.vstack([corners, corners + rng.uniform(1, 60, (2, count)), *rest]).astype(np.float32)
    found = to_detections(table, STAGES, 0.1, (100, 80), (300, 240))
    assert (found.boxes[:, :2] >= 0).all() and (found.boxes[:, 2:] <= (300, 240)).all()
    assert (found.boxes[:, 2:] > found.boxes[:, :2]).all()
    assert (np.diff(found.scores) <= 0).all() and (found.scores >= 0.1).all()
    assert all(iou(a[None], b[None]) < 0.9 for a, b in combinations(found.boxes, 2))


@given(st.integers(1, 20_000), st.integers(1, 20_000))
def test_the_network_sees_the_photos_own_shape(width, height):
    seen = network_size((width, height), 640)
    assert max(seen) == 640 and min(seen) % 8 == 0
    assert np.abs(np.array([width, height]) * 640 / max(width, height) - seen).max() <= 40


def test_calls_that_come_naturally(detector, scene, picture, tmp_path):
    found = detector.detect(scene.pixels)
    assert [one.labels[0] for one in found] == found.labels and len(found[-1]) == 1
    with pytest.raises(TypeError, match="several photos"):
        detector.detect_many(scene.pixels)
    picture.save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as closed:
        pass
    with pytest.raises(PhotoError, match="closed"):
        detector.detect(closed)
