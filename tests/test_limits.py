"""The limits of docs/limits.md that no other file tests, and paths that try to leave --out."""

import io
import json
import struct
import time
import zipfile
import zlib
from contextlib import contextmanager
from datetime import date, timedelta

import cv2
import numpy as np
import pytest
from helpers import detections
from label_helpers import blank, snapshot, write
from openpyxl import Workbook
from serving import encoded, serving

from berrysight import BerrysightError, forecast
from berrysight.core.card import Card, find_model
from berrysight.datasets.label_studio_interface import Interface
from berrysight.datasets.read import read_dataset
from berrysight.datasets.write import write_dataset
from berrysight.harvest.farm import read_farm
from berrysight.inference.postprocess import to_detections
from berrysight.media.depth import read_depth
from berrysight.picking.transform import read_transform
from berrysight.reports.results import write_results

HEAD, ROW = b"date,ripe\n", b"2025-06-02,3\n"
# A billion letters, from a few hundred.
ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "x"}">' for n in range(10))


@contextmanager
def quickly():
    """In this thread's processor time, which a busy machine does not stretch."""
    start = time.thread_time()
    yield
    assert time.thread_time() - start < 2


@contextmanager
def refused(message):
    with quickly(), pytest.raises(BerrysightError, match=message):
        yield


def workbook(change):
    """One count, with `change` applied to the XML of its sheet."""
    book, sound, changed = Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["date", "ripe"]), book.active.append(["2025-06-02", 3])
    book.save(sound)
    with zipfile.ZipFile(sound) as parts, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in parts.namelist():
            copy.writestr(name, change(parts.read(name).decode()) if "worksheets/" in name else parts.read(name))
    return changed.getvalue()


def counted(days, blocks):
    cells = [(0, block) for block in range(blocks)] + [(day, 0) for day in days]
    return [{"date": date(2020, 1, 1) + timedelta(day), "block": f"b{block}", "ripe": 1} for day, block in cells]


TABLES = {
    "limit of 60 MB": lambda: b" " * 60_000_001,
    "limit of 1,048,576 rows": lambda: HEAD + ROW * (1 << 20),
    "limit of 200 columns": lambda: b"date" + b",ripe" * 200,
    "limit of 10,000,000 cells": lambda: b"date,ripe" + b"," * 190 + b"\n" + ROW * 60_000,
    "over the limit of 10,000,000 cells": lambda: HEAD + b"," * 11_000_000,
    "field limit": lambda: HEAD + b"x" * 131_073,
    "limit of 100 MB unpacked": lambda: workbook(lambda xml: xml + " " * 100_000_000),
    "damaged": lambda: workbook(lambda xml: f"<!DOCTYPE a [{ENTITIES}]>" + xml.replace("<row", "&e9;<row")),
    "limit of 1,000": lambda: counted([], 1001),
    "limit of 2,000": lambda: counted(range(2001), 1),
    "limit of 200,000": lambda: counted(range(0, 500, 50), 500),
}


@pytest.mark.parametrize("message", TABLES)
def test_a_table_past_a_limit(message):
    table = TABLES[message]()
    with refused(message):
        forecast(table)


FORMATTED = "".join(f'<row r="{row}"><c r="XFD{row}"/></row>' for row in range(3, 5000)) + "</sheetData>"
ROOMY = {
    "empty rows": lambda: HEAD + ROW + b",\n" * 300_000,
    "formatted columns": lambda: workbook(lambda xml: xml.replace("</sheetData>", FORMATTED)),
    "a long heading": lambda: b"date,ripe," + b"(" * 130_000 + b"\n" + ROW,
    "a long date": lambda: HEAD + b"2025-06-02" + b" " * 130_000 + b".,3",
    "many spellings": lambda: (
        b"date,stage,count\n" + b"".join(b"2025-06-02,ripe (%d),1e-4\n" % n for n in range(30000))
    ),
}


@pytest.mark.parametrize("kind", ROOMY)
def test_a_table_within_the_limits_is_read_quickly(kind):
    table = ROOMY[kind]()
    with quickly():
        assert read_farm(table).counts.fruit.sum() == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.yaml", "names: " + "[" * 32 + "]" * 32, "limit of 32 levels"),
        ("data.yaml", f"long: &a {'x' * 1001}\nnames: [*a, *a]", "limit of 1,000 characters"),
        ("labels.json", '{"images": ' + "[" * 100_000, "while decoding a JSON array"),
    ],
    ids=["yaml depth", "yaml text", "json depth"],
)
def test_a_label_file_past_a_limit(tmp_path, name, text, message):
    with refused(message):
        read_dataset(write(tmp_path / name, text))


def test_a_labelling_interface_has_the_limits_of_other_xml():
    for config, message in ("<View>" * 33, "limit of 32"), (f"<!DOCTYPE a [{ENTITIES}]><a>&e9;</a>", "not allowed"):
        with refused(message):
            Interface.read(config, ("ripe",))


@pytest.mark.parametrize("side", [16_000, 30_000])
def test_a_huge_depth_image_is_refused_from_its_header(side, recwarn):
    data = bytearray(cv2.imencode(".png", np.zeros((1, 1), np.uint16))[1])
    struct.pack_into(">II", data, 16, side, side)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    with refused("limit of 250 megapixels"):
        read_depth(data)


@pytest.mark.parametrize("read", [read_depth, read_transform])
def test_an_array_that_only_claims_to_be_huge(tmp_path, read):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)})
    with refused(r"\.npy file"):
        read(tmp_path / "a.npy")


def test_a_cards_input_size(tmp_path):
    Card.read(find_model(None)).model_copy(update={"input_size": 4104}).write(tmp_path)
    with refused("input_size: .*4096"):
        Card.read(tmp_path)


def test_the_likeliest_thousand_detections_are_kept():
    corners = 10.0 * np.indices((40, 30)).reshape(2, -1)
    presence = np.linspace(0.6, 0.9, 1200)
    table = np.vstack([corners, corners + 8, presence, np.ones((2, 1200))]).astype(np.float32)
    found = to_detections(table, ("mature",), 0.5, (400, 300), (400, 300))
    assert found.scores == pytest.approx(presence[::-1][:1000]) and "1000 likeliest" in found.notes[0]
    crowded = to_detections(table[:, :950].repeat(12, axis=1), ("mature",), 0.5, (400, 300), (400, 300))
    assert len(crowded) < 950 and crowded.notes


def test_the_servers_lists(detector, picture, tmp_path):
    boxes = json.dumps([{"box": [1, 1, 9, 9], "label": "mature"}] * 2001)
    with serving(detector, tmp_path) as api:
        tasks = api.post("/predict", json={"tasks": [{"data": {}}] * 1001, "label_config": ""})
        fixed = api.post("/api/corrections", files={"file": encoded(picture)}, data={"detections": boxes})
    assert "at most 1000" in tasks.json()["error"] and "at most 2000" in fixed.json()["error"]


ESCAPES = "../../../escaped", "..\\..\\escaped", "=../escaped"


@pytest.mark.parametrize("to", ["coco", "yolo", "voc", "label-studio"])
def test_a_label_files_paths_cannot_leave_out(tmp_path, to):
    home = tmp_path / "a/b/c"
    names = ["../up.jpg", str(blank(tmp_path / "absolute.jpg")), "../../..up.jpg", "sub/../../up.jpg"]
    blank(home / "up.jpg"), blank(home.parent / "..up.jpg"), blank(home / "set/sub/unused.jpg")
    labels = {
        "images": [{"id": n, "file_name": name, "scene": ESCAPES[0]} for n, name in enumerate(names)],
        "categories": [{"id": n, "name": name} for n, name in enumerate([*ESCAPES, str(tmp_path / "escaped")])],
        "annotations": [{"image_id": n, "category_id": n, "bbox": [5, 5, 20, 20]} for n in range(4)],
    }
    dataset = read_dataset(write(home / "set/labels.json", json.dumps(labels)))
    before = snapshot(tmp_path)
    write_dataset(dataset, to, out := home / "out")
    assert {path: data for path, data in snapshot(tmp_path).items() if out not in path.parents} == before
    assert len(read_dataset(out).photos) == 4


def test_a_cards_names_cannot_leave_out(cli, picture, tmp_path):
    model = tmp_path / "a/b/c/model"
    names = {"architecture": ESCAPES[0], "classes": (*ESCAPES[:2], str(tmp_path / "escaped"))}
    Card.read(find_model(None)).model_copy(update=names | {"precisions": ("int8",)}).write(model)
    (model / "model-int8.onnx").write_bytes((find_model(None) / "model-int8.onnx").read_bytes())
    picture.reduce(2).save(tmp_path / "row.jpg")
    before, out = snapshot(tmp_path), model.with_name("out")
    (line,) = cli("detect", "row.jpg", "--model", model, "--out", out, "--labels", "yolo", "--json").lines
    assert {row["label"] for row in line["detections"]} == set(names["classes"])
    assert {path: data for path, data in snapshot(tmp_path).items() if out not in path.parents} == before


def test_a_photo_with_the_longest_name_gets_its_picture(tmp_path):
    photo = blank(tmp_path / f"{'x' * 251}.jpg")
    list(write_results(tmp_path / "out", [photo], [detections([], [], [], size=(200, 100))], ("mature",)))
    assert (tmp_path / "out/annotated" / photo.name).is_file()
