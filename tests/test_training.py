import json
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from helpers import assert_same_fruit

import berrysight
from berrysight.core.card import find_model
from berrysight.core.ripeness import STAGES
from berrysight.datasets.coco import read_coco, write_coco
from berrysight.models.head import Candidates
from berrysight.models.registry import build, load_network
from berrysight.training import finish, loop, store
from berrysight.training import train as runs
from berrysight.training.batches import Batch, Batches
from berrysight.training.checkpoint import BEST, LAST, load_checkpoint
from berrysight.training.classes import allowed, choose_classes
from berrysight.training.guide import Guide
from berrysight.training.learner import Learner
from berrysight.training.loss import loss
from berrysight.training.prune import prune
from berrysight.training.recipe import Recipe
from berrysight.training.store import PhotoStore
from berrysight.training.team import pick_device
from berrysight.training.torch_runtime import TorchRuntime

SMALL = {"input_size": 320, "crop": 128, "batch": 6}
RECIPE = Recipe(architecture="berrynet", classes=STAGES, learning_rate=3e-3, **SMALL)
GPU = pick_device(None).type
DEVICES = ["cpu", pytest.param(GPU, id="gpu", marks=pytest.mark.skipif(GPU == "cpu", reason="needs a GPU"))]


@pytest.mark.parametrize(
    ("labelled", "inherited", "classes"),
    [
        (["ripe", "peduncle", "unripe"], STAGES, (*STAGES, "peduncle")),
        (["ripe", "unripe", "Ripe"], (), ("unripe", "ripe")),
        (["ripe", "unripe", "green", "flower", "Flower"], (), (*STAGES, "flower")),
        (["strawberry"], (), ("strawberry",)),
        (["strawberry"], STAGES, STAGES),
    ],
)
def test_classes_of_a_new_model(labelled, inherited, classes):
    assert choose_classes(labelled, inherited) == classes


def one_fruit(name, chances):
    """A batch with one label, and candidates that all lie on it with the given chances of each stage."""
    box = torch.tensor([8.0, 8, 40, 40])
    zero = torch.zeros(1, 1, 36)
    centres = torch.cartesian_prod(*[torch.arange(4.0, 48, 8)] * 2).T[None]
    classes = torch.tensor(chances).log()[None, :, None].expand(1, 3, 36)
    found = Candidates(box[None, :, None].expand(1, 4, 36), zero, zero, classes, centres)
    weights = torch.from_numpy(allowed(name, STAGES))[None, None]
    return found, Batch(zero, box[None, None], weights, torch.tensor([[[0.0, 1]]]))


def test_coarse_labels_allow_their_stages():
    green, pink, red = ([0.98 if i == stage else 0.01 for i in range(3)] for stage in range(3))
    unripe = [loss(*one_fruit("unripe", chances)).item() for chances in (green, pink, red)]
    ripe = [loss(*one_fruit("ripe", chances)).item() for chances in (green, pink, red)]
    assert unripe[0] == pytest.approx(unripe[1]) and unripe[1] < unripe[2]
    assert ripe[0] > ripe[1] > ripe[2]


def test_a_crowd_is_left_out_of_the_loss():
    found, batch = one_fruit("ripe", [0.3, 0.3, 0.4])
    crowd = batch._replace(boxes=torch.tensor([[[0.0, 0, 48, 48]]]), allowed=torch.zeros(1, 1, 3))
    assert loss(found, crowd) == 0
    assert loss(found, crowd._replace(boxes=torch.zeros(1, 1, 4))) > 0


@pytest.mark.parametrize("device", DEVICES)
def test_a_new_network_learns_a_batch(rows, device):
    torch.manual_seed(0)
    learner = Learner(build("berrynet", 3), RECIPE, torch.device(device))
    batch = next(Batches(PhotoStore(read_coco(rows).photos, 640), RECIPE).stream(0, learner.device))
    losses = [learner.learn(batch, step, step / 60).item() for step in range(60)]
    assert losses[-1] < 0.4 * losses[0]


def test_the_guide_teaches_the_backbone(rows, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False}))
    network = build("berrynet", 3)
    guide = Guide(network)
    pixels = Batches(PhotoStore(read_coco(rows).photos, 640), RECIPE)[0].pixels
    network(pixels)
    guide(pixels).backward()
    assert all(weight.grad.any() for weight in network.backbone.parameters() if weight.ndim > 1)
    assert all(weight.grad is None for weight in [*network.head.parameters(), *guide.model.parameters()])


def test_the_shipped_runtime_file_is_the_shipped_weights(scene, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    exported = berrysight.load(precision="float32")
    source = berrysight.Detector(exported.card, TorchRuntime(load_network(find_model(None))))
    for pixels in scene.pixels, scene.pixels[:, :520]:
        assert_same_fruit(exported.detect(pixels), source.detect(pixels), 0.999)


def test_the_command_makes_a_model_with_the_users_own_class(cli, rows, tmp_path):
    dataset = read_coco(rows)
    names = {"immature": "unripe", "transition": "bud", "mature": "Ripe"}
    photos = [replace(p, labels=[replace(x, name=names[x.name]) for x in p.labels]) for p in dataset.photos]
    write_coco(replace(dataset, classes=tuple(names.values()), photos=photos), tmp_path / "mine.json")
    small = [word for name, value in SMALL.items() for word in (f"--{name.replace('_', '-')}", value)]
    (line,) = cli("train", "mine.json", "--minutes", 0.05, "--json", *small, env={"HF_HUB_OFFLINE": "1"}).lines
    out = tmp_path / line["model"]
    card = json.loads((out / "card.json").read_bytes())
    assert card["classes"] == [*STAGES, "bud"]
    assert card["training_data"][-1] == {"name": f"{tmp_path.name}/mine.json", "photos": 7, "credit": "Rendered rows"}
    assert any("Natural Resources Institute" in source["credit"] for source in card["training_data"])
    assert (out / BEST).is_file() and (out / LAST).is_file() and (out / "curves.png").is_file()
    # The shipped model knows no buds, so only the fruit have a score from before.
    assert line["before"]["map50"] is None and set(line["before"]["classes"]) == set(line["classes"]) - {"bud"}
    assert b"site-packages" not in (out / "model.onnx").read_bytes()
    assert cli("detect", photos[0].path, "--model", out, "--json").lines[0]["counts"]["mature"] > 0
    assert "--resume" in cli("train", "mine.json", "--out", out, status=2).stderr


class Stopped(Exception):
    pass


def test_a_resumed_run_ends_where_an_unbroken_one_does(rows, tmp_path):
    def stop(*_, **__):
        raise Stopped

    def run(name, stop_at=None, **choices):
        with suppress(Stopped):
            report = lambda now: now.step == stop_at and stop()  # noqa: E731
            runs.train([read_coco(rows)], None, tmp_path / name, choices, device="cpu", resume=True, report=report)
        return load_checkpoint(tmp_path / name / LAST)

    whole_state, whole = run("whole", epochs=4, **SMALL)
    assert run("broken", stop_at=7, epochs=4, **SMALL)[0].step == 6
    state, resumed = run("broken")
    assert (state.step, state.history, state.before) == (whole_state.step, whole_state.history, whole_state.before)
    for part in whole:
        torch.testing.assert_close(resumed[part], whole[part])


def test_a_model_fine_tuned_on_few_labels_stays_near_its_start(rows, tmp_path):
    run = runs.train([read_coco(rows)], None, tmp_path, {"steps": 1, "input_size": 96, "crop": 64, "batch": 2})
    _, parts = load_checkpoint(tmp_path / LAST)
    start = load_network(find_model(None)).state_dict()
    share = 150 / (150 + sum(len(photo.labels) for photo in run.photos))
    name = next(name for name in start if name.endswith("running_mean"))
    assert not torch.allclose(parts["network"][name], parts["average"][name])
    torch.testing.assert_close(parts["average"][name], parts["network"][name].lerp(start[name], share))


KILLED_WHILE_WRITING = """
import os, pathlib, sys
from berrysight.cli.app import main

name, times = sys.argv.pop(1), int(sys.argv.pop(1))
rename = pathlib.Path.replace

def rename_or_die(scratch, path):
    global times
    if path.name == name and not (times := times - 1):
        os.truncate(scratch, 1000)
        os.kill(os.getpid(), 9)
    rename(scratch, path)

pathlib.Path.replace = rename_or_die
main()
"""


def test_kills_while_saving_lose_nothing_that_was_saved(cli, rows, tmp_path):
    call = ["train", rows, "--out", "out", "--resume", "--steps", "3", "--input-size", "96", "--crop", "64"]
    for name, times, step in (LAST.name, "2", 1), ("weights.safetensors", "1", 3):
        killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, name, times, *call], cwd=tmp_path)
        assert killed.returncode == -9 and load_checkpoint(tmp_path / "out" / LAST)[0].step == step
        assert not (tmp_path / "out/card.json").exists()
    cli(*call)
    assert berrysight.load(tmp_path / "out").card.recipe["steps"] == 3


@pytest.mark.parametrize(
    ("scores", "last_step", "kept_step"),
    [
        ([0.5, 0.9, 0.6, 0.6, 0.6, 0.6, 0.95], 6, 2),  # clearly worse after its peak
        ([0.5, 0.9, 0.89, 0.9, 0.88, 0.89, 0.95], 6, 6),  # level, within the noise
        ([0.5, 0.6, 0.5, 0.5, 0.5, 0.7, 0.7, 0.8, 0.9], 9, 9),
    ],
)
def test_a_run_stops_when_it_gains_nothing(rows, tmp_path, monkeypatch, scores, last_step, kept_step):
    def scored(*_, rest=iter(scores)):  # noqa: B008
        score = next(rest)
        return SimpleNamespace(overall=SimpleNamespace(map50=score, map50_95=score), labelled=np.array([100]))

    for name, value in {"evaluate": scored, "PATIENT_STEPS": 4, "PATIENT_EPOCHS": 1}.items():
        monkeypatch.setattr(loop, name, value)
    run = partial(runs.train, [read_coco(rows)], None, tmp_path, device="cpu", resume=True)
    state = run({"steps": 9, **SMALL}).state
    assert (state.step, state.stopped_early) == (last_step, last_step < 9)
    assert load_checkpoint(tmp_path / BEST)[0].step == kept_step
    assert run({}).state.step == last_step
    if state.stopped_early:
        assert run({"steps": 7}).state.step == 7


def test_photos_that_do_not_fit_in_memory_give_the_same_batches(rows, monkeypatch):
    photos = read_coco(rows).photos
    kept = Batches(PhotoStore(photos, 640), RECIPE)[0]
    monkeypatch.setattr(store, "MEMORY", 2_000_000)
    tracemalloc.start()
    partly = PhotoStore(photos, 640)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2_200_000
    torch.testing.assert_close(Batches(partly, RECIPE)[0], kept)


@pytest.mark.parametrize(("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_a_gpu_is_used_where_present(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device(None).type == chosen


def test_int8_is_dropped_when_it_loses_accuracy(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(finish, "write_int8", lambda _, path, __: finish.write_onnx(build("berrynet", 3), path))
    runs.train([read_coco(rows)], None, tmp_path, {"epochs": 1, **SMALL}, device="cpu").make_model()
    assert berrysight.load(tmp_path).card.precisions == ("float32",)
    assert not (tmp_path / "model-int8.onnx").exists()


@pytest.mark.parametrize(("scored", "trained_on", "marked"), [(3, 5, False), (8, 8, True)])
def test_validation_photos_are_left_out_of_training_unless_they_are_all(
    rows, tmp_path, monkeypatch, scored, trained_on, marked
):
    def check(_learner, batches, validation, *_):
        assert len(batches.store.photos) == trained_on
        assert ("also trained on" in validation.name) == marked
        raise Stopped

    monkeypatch.setattr(runs, "fit", check)
    dataset = read_coco(rows)
    with pytest.raises(Stopped):
        runs.train([dataset], replace(dataset, photos=dataset.photos[:scored]), tmp_path, {})


def test_pruning_narrows_a_network_and_keeps_its_answers(scene):

    photos = [scene.pixels[y::2, x::2].copy() for y in (0, 1) for x in (0, 1)]
    network = load_network(find_model(None)).eval()
    pixels = torch.tensor(photos[0][None])
    size, before = sum(weight.numel() for weight in network.parameters()), network(pixels).presence.sigmoid()
    torch.manual_seed(0)
    prune(network, photos, 0.01)
    reloaded = build("berrynet", 3).eval()
    reloaded.take(network.state_dict())
    assert sum(weight.numel() for weight in reloaded.parameters()) < 0.9 * size
    assert (reloaded(pixels).presence.sigmoid() - before)[before > 0.3].abs().mean() < 0.05
