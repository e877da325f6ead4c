import json
import os
import platform
import shutil
import time

import onnxruntime
import pytest
from helpers import assert_same_fruit

import berrysight
from berrysight.core.cache import trim
from berrysight.core.card import find_model
from berrysight.inference.runtimes import choose
from berrysight.inference.runtimes.shapes import MOST_SHAPES, ByShape

HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


@pytest.fixture(scope="module")
def reference():
    return berrysight.load(runtime="onnxruntime", precision="float32")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(find_model(None), tmp_path / "modèle 苺")


@pytest.mark.parametrize("runtime", choose.RUNTIMES)
@pytest.mark.parametrize(("precision", "least_iou"), [("float32", 0.999), ("int8", 0.85)])
def test_each_runtime_gives_the_same_boxes(reference, scene, copy, runtime, precision, least_iou):
    detector = berrysight.load(copy, runtime=runtime, precision=precision)
    assert detector.runtime.name == f"{runtime} {precision}"
    for pixels in scene.pixels, scene.pixels[:, :520]:
        assert_same_fruit(detector.detect(pixels), reference.detect(pixels), least_iou)


@pytest.mark.skipif(not HAS_CUDA, reason="needs onnxruntime-gpu and an NVIDIA GPU")
def test_cuda_gives_the_same_boxes(reference, scene):
    photos = [scene.pixels, scene.pixels[:, :520]] * 4
    for pixels, found in zip(photos, berrysight.load(device="cuda").detect_many(photos), strict=True):
        assert_same_fruit(found, reference.detect(pixels), 0.98)


@pytest.mark.skipif(HAS_CUDA, reason="CUDA is present")
def test_cuda_is_refused_where_absent():
    with pytest.raises(berrysight.BerrysightError, match=r"\[cuda\] extra"):
        berrysight.load(device="cuda")


def test_int8_holds_without_vnni(cli, picture, reference, tmp_path):
    picture.save(tmp_path / "row.png")
    limited = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    (line,) = cli("detect", "row.png", "--json", "--runtime", "openvino", env=limited).lines
    assert line["counts"] == reference.detect(picture).counts()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="layer kinds are named for x86")
def test_openvino_runs_every_convolution_but_the_head_in_int8():
    core = pytest.importorskip("openvino").Core()
    model = core.read_model(find_model(None) / "model-int8.onnx")
    model.reshape([1, 360, 640, 3])
    layers = [op.get_rt_info() for op in core.compile_model(model, "CPU").get_runtime_model().get_ordered_ops()]
    kinds = [layer["runtimePrecision"].astype(str) for layer in layers if "Conv" in layer["layerType"].astype(str)]
    assert len(kinds) > 30
    assert sum(kind not in ("u8", "i8") for kind in kinds) == 1


def test_only_the_first_and_the_usual_shapes_are_compiled_alone():
    compiled = []
    models = ByShape(lambda shape, _: compiled.append(shape) or shape)
    assert [models.get((side, 640, 3), False) for side in (360, 40, 80)] == [(360, 640, 3), None, None]
    for side in [*range(40, 640, 40)] * 20:
        models.get((side, 640, 3), False)
    assert len(compiled) == len(set(compiled)) == MOST_SHAPES + 1


def test_the_faster_runtime_is_chosen_and_remembered(monkeypatch, tmp_path):
    runs = []

    class Fake:
        def __init__(self, _folder, option, _device):
            self.name = " ".join(option)

        def run(self, pixels):
            runs.append(self.name)
            now[0] += 1 if self.name == "onnxruntime float32" else 2

    now = [0]
    monkeypatch.setenv("BERRYSIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr(choose.platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(choose, "_open", Fake)
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    assert berrysight.load().runtime.name == "onnxruntime float32"
    assert len(set(runs)) == 4
    runs.clear()
    assert berrysight.load().runtime.name == "onnxruntime float32"
    assert runs == []


def test_a_damaged_or_unwritable_cache_changes_nothing(cli, picture, tmp_path):
    picture.save(tmp_path / "row.png")

    def detect(cache):
        call = "detect", "row.png", "--json", "--runtime", "openvino"
        return cli(*call, env={"BERRYSIGHT_CACHE": str(tmp_path / cache)}).lines

    first = detect("cache")
    compiled = list((tmp_path / "cache").rglob("*.blob"))
    assert compiled
    for file in compiled:
        content = file.read_bytes()
        file.unlink()
        file.write_bytes(content[: len(content) // 2])
    assert detect("cache") == first
    for file in compiled:  # as after a power cut: the right length, with weights missing
        content = bytearray(file.read_bytes())
        content[100_000:300_000] = bytes(200_000)
        file.write_bytes(content)
    assert detect("cache") == first
    assert detect("row.png/not-a-folder") == first


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format_version": 2}, "upgrade berrysight"),
        ({"classes": ["unripe", "ripe"]}, "has 3 classes, but its card names 2"),
        ({"classes": ["ripe", "green", "ripe"]}, "a name of its own"),
    ],
)
def test_a_card_that_does_not_fit_is_named(copy, scene, change, said):
    card = json.loads((copy / "card.json").read_bytes())
    (copy / "card.json").write_text(json.dumps(card | change))
    with pytest.raises(berrysight.BerrysightError, match=said):
        berrysight.load(copy).detect(scene.pixels)


@pytest.mark.parametrize("runtime", choose.RUNTIMES)
def test_a_damaged_model_is_named(copy, scene, runtime):
    (copy / "model.onnx").write_bytes(b"junk")
    with pytest.raises(berrysight.BerrysightError, match=r"model\.onnx is damaged"):
        berrysight.load(copy, runtime=runtime, precision="float32").detect(scene.pixels)


def test_the_cache_loses_its_oldest_files(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (0, 100 - age))
    trim(tmp_path, "*", 25)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b"]


def test_the_cache_deletes_only_its_own_files(tmp_path, monkeypatch, scene):
    monkeypatch.setenv("BERRYSIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr("berrysight.inference.runtimes.openvino.CACHE_BYTES", 0)
    (folder := tmp_path / "openvino").mkdir()
    for name in "my-model.blob", f"{'a' * 32}.blob":
        (folder / name).write_bytes(bytes(10))
    berrysight.load(runtime="openvino").detect(scene.pixels)
    assert (folder / "my-model.blob").exists() and not (folder / f"{'a' * 32}.blob").exists()
