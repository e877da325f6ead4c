import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import assert_same_fruit, detections
from PIL import Image
from safetensors.torch import load_file, save_file
from typer import Exit

import berrysight
from berrysight.cli.export import export as command
from berrysight.cluster.model import Model
from berrysight.core.boxes import iou
from berrysight.core.card import WEIGHTS_FILE, Card, find_model
from berrysight.core.errors import BerrysightError, UsageError
from berrysight.datasets.coco import read_coco, write_coco
from berrysight.export import formats
from berrysight.export.export import export
from berrysight.export.int8 import write_int8
from berrysight.export.photos import choose_photos
from berrysight.inference.runtimes import choose
from berrysight.inference.runtimes.onnxruntime import OnnxRuntime
from berrysight.models import registry
from berrysight.models.yolo.designs import DESIGNS
from berrysight.models.yolo.network import Yolo
from berrysight.scenes.berry import render_berry
from berrysight.scenes.scene import compose
from berrysight.training.slim import for_export

FORMATS = ("onnx", "openvino", "ncnn")
SHIPPED = find_model(None)
run = partial(export, most_loss=0.02)


@pytest.fixture(scope="module", autouse=True)
def _short_timings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("berrysight.export.export.TIMING_ROUNDS", 1)
        patch.setattr(choose, "TRIAL_RUNS", 1)
        yield


@pytest.fixture(scope="module")
def few(rows):
    """Three rows to learn from, and two to check on."""
    dataset = read_coco(rows)
    for name, photos in ("few", dataset.photos[:3]), ("others", dataset.photos[3:5]):
        write_coco(replace(dataset, photos=photos), rows.with_name(f"{name}.coco"))
    return {"data": rows.with_name("few.coco"), "val": rows.with_name("others.coco")}


@pytest.fixture(scope="module")
def exported(few, tmp_path_factory):
    @cache
    def make(format, int8=False):
        out = tmp_path_factory.mktemp("exports") / "modèle 苺"
        return out, run(SHIPPED, out, format, int8=int8, **few)

    return make


@pytest.fixture(scope="module")
def reference():
    return berrysight.load(runtime="onnxruntime", precision="float32")


@pytest.fixture(scope="module")
def crowd():
    kinds = [render_berry(np.random.default_rng(seed), 44, share) for seed, share in enumerate((0, 0.5, 1, 1))]
    sprites = [kinds[i % 4].moved(32 + 64 * (i % 20), 10 + 64 * (i // 20)) for i in range(400)]
    return compose(sprites, 1280, 1280, (0.15, 0.25, 0.12)).pixels


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_each_export_finds_what_its_source_does(exported, reference, scene, crowd, format, int8):
    out, result = exported(format, int8)
    detector = berrysight.load(out)
    assert detector.runtime.name.endswith("int8" if int8 else "float32")
    assert format == "onnx" or detector.runtime.name.startswith(format)
    photos = [scene.pixels, scene.pixels[:, :520]]
    for pixels, found in zip(photos, detector.detect_many(photos), strict=True):
        assert_same_fruit(found, reference.detect(pixels), 0.85 if int8 else 0.999)
    assert len(detector.detect(crowd)) == 400
    assert detector.card.training_data == reference.card.training_data
    assert "Natural Resources Institute" in (out / "README.txt").read_text()
    assert (result["against"], result["checked_on"]["photos"]) == ("labels", 2)
    assert result["map50"] > 0.8 and result["latency_ms"] > 0
    assert (result["megabytes"] < 0.7 * result["source_megabytes"]) == int8


def test_the_onnx_file_alone_says_how_to_decode_it(exported, reference, picture):
    path = exported("onnx")[0] / "model.onnx"
    model = onnx.load(path)
    told = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert {*model.doc_string.split("`")[1::2]} == told.keys() - {"training_data"}
    (source,), (result,) = model.graph.input, model.graph.output
    assert "uint8, 1 x height x width x 3 (NHWC), RGB" in source.doc_string and "`rows`" in result.doc_string

    scale, step = told["input_size"] / picture.width, told["short_side_step"]
    size = told["input_size"], round(picture.height * scale / step) * step
    pixels = np.asarray(picture.resize(size, Image.Resampling.BOX))
    table = onnxruntime.InferenceSession(path).run([result.name], {source.name: pixels[None]})[0][0]
    row = told["rows"]
    boxes, presence = table[[row[side] for side in ("x1", "y1", "x2", "y2")]].T, table[row["presence"]]
    chances = table[row["first_class"] :]
    kinds, scores = chances.argmax(axis=0), presence * np.sqrt(chances.max(axis=0))
    groups, kept = np.array(told["suppression_groups"])[kinds], []
    for index in np.argsort(-presence)[: (presence >= told["confidence"]).sum()]:
        rivals = [other for other in kept if groups[other] == groups[index]]
        if not (iou(boxes[[index]], boxes[rivals]) > told["suppression_iou"]).any():
            kept.append(index)
    kept = [index for index in kept if scores[index] >= told["confidence"]]
    boxes = boxes[kept].clip(0, size * 2) * np.tile(np.divide(picture.size, size), 2)
    found = detections(boxes, scores[kept], kinds[kept], tuple(told["classes"]), picture.size)
    assert_same_fruit(found, reference.detect(picture))


GUARDED = """
import os, sys
def refuse(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "pickle.find_class"):
        os._exit(9)
sys.addaudithook(refuse)
from berrysight.cli.app import main
main()
"""


def test_the_command_needs_no_data_no_network_and_no_pickle(tmp_path):
    (tmp_path / "home").mkdir()
    switches = "CI", "OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME"
    env = {k: v for k, v in os.environ.items() if k not in switches} | {"HOME": str(tmp_path / "home")}
    call = [sys.executable, "-c", GUARDED, "export", "berrynet", "--format", "openvino", "--int8", "--json"]
    (line,) = map(json.loads, subprocess.check_output(call, cwd=tmp_path, env=env).splitlines())
    assert (line["against"], line["checked_on"]["name"], line["learned_from"]) == ("source", "rendered rows", None)
    assert line["model"].startswith("berrysight-out")
    assert Card.read(tmp_path / line["model"]).scores == {}
    assert list((tmp_path / "home").iterdir()) == []


def test_ncnn_runs_without_pytorch(exported, rows):
    program = "import sys; sys.modules['torch'] = None; from berrysight.cli.app import main; main()"
    out, result = exported("ncnn", True)
    call = [sys.executable, "-c", program, "evaluate", rows.with_name("others.coco"), "--model", out, "--json"]
    assert json.loads(subprocess.check_output(call))["map50"] == pytest.approx(result["map50"])


def test_a_cluster_is_sent_an_exports_runtime_files(exported):
    with ZipFile(BytesIO(Model(str(exported("ncnn")[0]), "cpu", None, None).pack())) as archive:
        assert archive.namelist() == ["card.json", "model.param", "model.bin"]


def test_rounded_weights_do_not_shift_the_answers(scene, tmp_path, monkeypatch):
    def error(name):
        write_int8(SHIPPED / "model.onnx", tmp_path / name, [pixels])
        return np.abs(OnnxRuntime(tmp_path / name, "").run(pixels) - exact)[:4].mean()

    pixels = scene.pixels[::2, ::2].copy()
    exact = OnnxRuntime(SHIPPED / "model.onnx", "").run(pixels)
    corrected = error("corrected.onnx")
    monkeypatch.setattr("berrysight.export.int8.correct_biases", lambda *_: None)
    assert corrected < 0.95 * error("plain.onnx")


def test_plain_photos_are_checked_against_the_source(rows, tmp_path, capsys):
    photos = tmp_path / "photos"
    photos.mkdir()
    for seed in 1, 2, 3:
        shutil.copy(rows.with_name(f"{seed}.jpg"), photos)
    (photos / "cut.jpg").write_bytes(b"junk")
    with pytest.raises(Exit) as exit:
        command("berrynet", "ncnn", int8=True, data=photos, out=tmp_path / "out")
    printed, said = capsys.readouterr()
    assert exit.value.exit_code == 1 and "cut.jpg" in said
    assert "not accuracy against labels" in printed
    card = Card.read(tmp_path / "out")
    assert (card.export["learned_from"]["photos"], card.export["checked_on"]["photos"], card.scores) == (2, 1, {})


def test_photos_to_check_on_are_not_learned_from(rows, few, detector, tmp_path):
    def paths(data, val):
        photos = choose_photos(data, val, detector, True, tmp_path)
        return [{photo.path for photo in part.photos} for part in photos[:2]], photos.checking.name

    for val in None, few["val"]:
        (learning, checking), _ = paths(rows, val)
        assert not learning & checking and len(learning | checking) == 8
    dataset = read_coco(rows)
    shutil.copytree(rows.parent, tmp_path / "bare", ignore=shutil.ignore_patterns("*.json"))
    moved = [replace(photo, path=tmp_path / "bare" / photo.path.name) for photo in dataset.photos]
    write_coco(replace(dataset, photos=moved), tmp_path / "labels/val.json")
    assert not choose_photos(tmp_path / "bare", tmp_path / "labels/val.json", detector, True, tmp_path)[1].predicted
    write_coco(replace(dataset, photos=dataset.photos[:1]), tmp_path / "one.json")
    assert "also learned from" in paths(tmp_path / "one.json", None)[1]


def test_int8_that_loses_much_is_refused_and_leaves_nothing(few, tmp_path, monkeypatch):
    quantise = formats.quantise
    monkeypatch.setattr(formats, "quantise", lambda layers, net, photos: quantise(layers, net, [0 * next(photos)]))
    with pytest.raises(BerrysightError, match=r"refused: .* loses \d+.\d mAP50 against the labels"):
        run(SHIPPED, tmp_path / "new/out", "ncnn", int8=True, **few)
    assert list(tmp_path.iterdir()) == []


def test_a_runtime_file_that_is_not_the_weights_is_refused(few, tmp_path):
    source = shutil.copytree(SHIPPED, tmp_path / "source")
    weights = load_file(SHIPPED / WEIGHTS_FILE)
    weights["head.predict.bias"] = weights["head.predict.bias"] + 0.1
    save_file(weights, source / WEIGHTS_FILE)
    with pytest.raises(BerrysightError, match="does not answer as the model's weights do"):
        run(source, tmp_path / "out", "onnx", **few)
    (source / "model.onnx").write_bytes(b"junk")
    with pytest.raises(BerrysightError, match=r"source.model\.onnx is damaged"):
        run(source, tmp_path / "out", "onnx", **few)
    assert not (tmp_path / "out").exists()


def test_a_papers_network_exports_from_its_weights_alone(few, tmp_path, monkeypatch):
    design = replace(DESIGNS["yolov5s"], width=8, depths=(0, 0, 0, 0))
    monkeypatch.setitem(registry.ARCHITECTURES, "yolov5s", partial(Yolo, design))
    Card.read(SHIPPED).model_copy(update={"architecture": "yolov5s", "input_size": 96}).write(tmp_path)
    save_file(registry.build("yolov5s", 3).state_dict(), tmp_path / WEIGHTS_FILE)
    plain = tmp_path / "photos"
    plain.mkdir()
    shutil.copy(few["data"].with_name("1.jpg"), plain)
    # It finds no fruit, so only its tables can be compared.
    assert run(tmp_path, tmp_path / "out", "openvino", data=plain)["map50"] is None
    with pytest.raises(BerrysightError, match="no loss can be measured"):
        run(tmp_path, tmp_path / "int8", "ncnn", int8=True, data=plain)


def test_pruning_gives_a_smaller_model_that_has_learned(few, tmp_path):
    prune = partial(for_export, tolerance=0.003, budget={"steps": 2, "batch": 2, "crop": 128}, report=lambda _: None)
    result = export(SHIPPED, tmp_path, "ncnn", prune=prune, most_loss=0.05, **few)
    card, network = Card.read(tmp_path), registry.load_network(tmp_path)
    assert sum(w.numel() for w in network.parameters()) == result["parameters"] < result["source_parameters"]
    assert not torch.equal(network.head.predict.bias, registry.load_network(SHIPPED).head.predict.bias)
    assert card.recipe["after_pruning"]["steps"] == 2
    assert card.training_data[:-1] == Card.read(SHIPPED).training_data
    assert (card.training_data[-1].photos, card.training_data[-1].credit) == (3, "Rendered rows")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"model": "berrynut"}, "no model"),
        ({"out": SHIPPED}, "not an empty folder"),
        ({"out": SHIPPED / "card.json/out"}, "not a folder"),
        ({"prune": True}, "needs --data"),
        ({"minutes": 1}, "need --prune"),
        ({"max_loss": float("nan")}, "--max-loss"),
    ],
)
def test_wrong_calls(choices, message):
    with pytest.raises(UsageError, match=message):
        command(**{"model": "berrynet"} | choices)


def test_what_an_export_cannot_run_on_is_named(exported, tmp_path, monkeypatch):
    out = exported("ncnn")[0]
    with pytest.raises(UsageError, match="there is: ncnn"):
        berrysight.load(out, runtime="openvino")
    with pytest.raises(UsageError, match="--format onnx"):
        berrysight.load(exported("onnx", True)[0], device="cuda")
    monkeypatch.setattr(choose, "find_spec", lambda _: None)
    for call in partial(berrysight.load, out), partial(run, SHIPPED, tmp_path, "ncnn"):
        with pytest.raises(UsageError, match=r"\[ncnn\] extra"):
            call()


@pytest.mark.parametrize(
    ("format", "file"), [("ncnn", "model.param"), ("ncnn", "model.bin"), ("openvino", "model.bin")]
)
def test_a_file_cut_short_is_named(exported, scene, tmp_path, format, file):
    copy = shutil.copytree(exported(format)[0], tmp_path / "copy")
    content = (copy / file).read_bytes()
    (copy / file).write_bytes(content[: len(content) // 2])
    with pytest.raises(BerrysightError, match=f"{file} is damaged"):
        berrysight.load(copy).detect(scene.pixels)
