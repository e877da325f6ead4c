from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from berrysight.core.ripeness import stage_at
from berrysight.datasets.dataset import Label, LabelledPhoto
from berrysight.training import store as stores
from berrysight.training.augment.mosaic import mosaic
from berrysight.training.augment.paste import paste_fruit
from berrysight.training.augment.redness import unripen

RED, GREEN = (210, 30, 30), (30, 110, 40)


def red_disc():
    pixels = np.full((300, 400, 3), GREEN, np.uint8)
    cv2.circle(pixels, (120, 200), 40, RED, cv2.FILLED)
    outline = cv2.ellipse2Poly((120, 200), (40, 40), 0, 0, 360, 10) + 0.5
    return pixels, Label("mature", np.array([80.0, 160, 161, 241]), outline=outline)


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    pixels, label = red_disc()
    path = tmp_path_factory.mktemp("disc") / "disc.png"
    Image.fromarray(pixels).save(path)
    return LabelledPhoto(path, (400, 300), [label])


@given(seed=st.integers(0, 10_000))
def test_boxes_stay_on_their_fruit(photo, seed):
    rng, store = np.random.default_rng(seed), stores.PhotoStore([photo], 400)
    canvas, labels = mosaic(rng, store, 256, 400)
    paste_fruit(rng, store, canvas, labels, 400)
    red = canvas[..., 0] > canvas[..., 1].astype(int) + 60
    unlabelled = red.copy()
    for label in labels:
        x1, y1, x2, y2 = label.box.round().astype(int)
        assert label.crowd or red[y1:y2, x1:x2].mean() > 0.15
        unlabelled[max(0, y1 - 2) : y2 + 2, max(0, x1 - 2) : x2 + 2] = False
    assert unlabelled.sum() <= 0.03 * red.sum() + 150  # slivers at a panel's edge go unlabelled


def test_recolouring_leaves_the_stated_share_red():
    stated, measured = [], []
    for seed in range(60):
        pixels, label = red_disc()
        flesh = (pixels == RED).all(axis=2)
        changed = unripen(np.random.default_rng(seed), pixels, label)
        assert changed.name == stage_at(changed.red_share)
        assert (pixels[~flesh] == GREEN).all()
        stated.append(changed.red_share)
        measured.append((pixels[flesh][:, 1] < 0.55 * pixels[flesh][:, 0]).mean())
    assert np.corrcoef(stated, measured)[0, 1] > 0.9
    assert np.abs(np.subtract(stated, measured)).mean() < 0.12


def test_photos_past_the_memory_budget_give_the_same_pixels(photo, monkeypatch):
    kept = stores.PhotoStore([photo], 400).pixels(0, 0.4)[0]
    monkeypatch.setattr(stores, "MEMORY", 0)
    assert np.array_equal(stores.PhotoStore([photo], 400).pixels(0, 0.4)[0], kept)


def test_dim_crops_come_from_photos_with_fruit(photo):
    store, rng = stores.PhotoStore([photo, replace(photo, labels=[])], 400), np.random.default_rng(0)
    assert {store.draw(rng) for _ in range(20)} == {0, 1} and {store.with_fruit().draw(rng) for _ in range(20)} == {0}
