import json

import pytest
from label_helpers import blank, rows_of, write

from berrysight import BerrysightError
from berrysight.datasets.read import read_dataset

PLACE = {"x": 20, "y": 20, "width": 30, "height": 20}
READ = ("ripe", 200, 100, 500, 200)


def result(kind="rectanglelabels", name="ripe", place=PLACE, **more):
    value = place | {kind: [name]} | more
    return {"id": "r", "type": kind, "original_width": 1000, "original_height": 500, "value": value}


def task(*results, url="/data/upload/1/a.jpg"):
    return {"data": {"image": url}, "annotations": [{"result": list(results)}]}


@pytest.fixture
def read(tmp_path):
    blank(tmp_path / "photos/a.jpg", (1000, 500))
    return lambda *tasks: read_dataset(write(tmp_path / "export.json", json.dumps(tasks)).parent)


@pytest.mark.parametrize(
    ("results", "box"),
    [
        ([result()], READ[1:]),
        ([result(rotation=90)], (100, 100, 200, 400)),
        ([result(y=40, height=-20)], READ[1:]),
        ([result("polygonlabels", place={"points": [[20, 20], [50, 30], [30, 40]]})], READ[1:]),
        (
            [result("ellipselabels", place={"x": 50, "y": 50, "radiusX": 10, "radiusY": 4}, rotation=90)],
            (480, 150, 520, 350),
        ),
        ([result("rectangle"), result("labels"), result("choices", "hidden")], READ[1:]),
        ([result("choices", "sunny", {}), result()], READ[1:]),
    ],
)
def test_regions(read, results, box):
    assert rows_of(read(task(*results)).photos[0]) == [("ripe", *box)]


def test_the_latest_finished_annotation_counts(read):
    annotations = [
        {"result": [result()], "updated_at": "2026-05-02T10:00:00Z"},
        {"result": [result(name="older")], "updated_at": "2026-05-01T10:00:00Z"},
        {"result": [result(name="no clock")], "updated_at": "0001-01-01T00:00:00"},
        {"result": [], "updated_at": "2026-05-03T10:00:00Z", "was_cancelled": True},
    ]
    dataset = read(task() | {"annotations": annotations, "predictions": [{"result": [result(name="guess")]}]})
    assert rows_of(dataset.photos[0]) == [READ]


def test_a_class_is_one_however_its_accents_are_stored(read):
    assert read(task(result(name="bl\u00fcte"), result(name="blu\u0308te"))).classes == ("bl\u00fcte",)


def test_an_unfinished_task_is_left_out_and_an_empty_one_is_a_background(read, tmp_path):
    blank(tmp_path / "b.jpg")
    dataset = read(task(), {"data": {"image": "b.jpg"}, "predictions": [{"result": [result()]}]})
    assert [(photo.path.name, photo.labels) for photo in dataset.photos] == [("a.jpg", [])]
    assert "b.jpg: has no finished annotation" in str(dataset.notes[0])


@pytest.mark.parametrize(
    "url",
    [
        "/data/local-files/?d=home/me/row%202/caf%C3%A9%20%281%29.jpg",
        "/data/upload/7/0a1b2c3d-caf%C3%A9_1.jpg",
        "s3://bucket/row 2/café (1).jpg",
        "https://bucket.example/caf%C3%A9%20(1).jpg?signature=x.png",
    ],
)
def test_a_url_is_matched_to_its_photo(read, tmp_path, url):
    photo = blank(tmp_path / "row 2/cafe\u0301 (1).jpg", (1000, 500))
    assert read(task(result(), url=url)).photos[0].path == photo


def test_what_stays_unmatched_is_listed(read, tmp_path):
    for name in "x/1.jpg", "y/1.jpg", "2.jpg":
        blank(tmp_path / name)
    unmatched = ["gone.jpg", "1.jpg", "lost/a.jpg", "aaaaaaaa-2.jpg", "bbbbbbbb-2.jpg"]
    dataset = read(*(task(url=url) for url in ["photos/a.jpg", "y/1.jpg", *unmatched]))
    assert [photo.path for photo in dataset.photos] == [tmp_path / "photos/a.jpg", tmp_path / "y/1.jpg"]
    assert [str(problem.file) for problem in dataset.problems] == unmatched


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (task(result(x=640)), r"0.annotations.0.result.0.value.x: .*found 640"),
        (task(result(rectanglelabels=[])), r"0.annotations.0.result.0: a box needs one label, not \[\]"),
        (task(result("brushlabels", place={})), "'brushlabels' is no whole box"),
        ({"image": "a.jpg", "label": [PLACE]}, "not JSON-MIN"),
    ],
)
def test_a_bad_export_is_named(read, entry, message):
    with pytest.raises(BerrysightError, match=f"export.json.*{message}"):
        read(entry)


def test_a_photo_under_a_nested_key(read):
    nested = task(result()) | {"data": {"note": "row 3", "plot": {"photos": ["/data/upload/1/a.jpg"]}}}
    assert rows_of(read(nested).photos[0]) == [READ]
