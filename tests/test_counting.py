"""Counting from pictures, through Python and the commands."""

import csv
import json
import os
import signal
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from streams import Stream
from test_video import record

import berrysight
from berrysight.core.errors import UsageError
from berrysight.counting.motion import measure_motion
from berrysight.media.encode import video_writer
from berrysight.media.frame import Frame
from berrysight.scenes.walk import Walk, hand_held

SIZE = 640, 360


@pytest.fixture(scope="module")
def walk():
    return Walk(3, 1.2, *SIZE)


@pytest.fixture(scope="module")
def views(walk):
    return [walk.view(pose) for pose in hand_held(np.linspace(0, 1.2, 60))]


@pytest.fixture(scope="module")
def pictures(views):
    return [view.pixels for view in views]


@pytest.fixture(scope="module")
def forwards(detector, pictures):
    return counted(detector, pictures)


@pytest.fixture(scope="module")
def video(tmp_path_factory, pictures):
    path = tmp_path_factory.mktemp("video") / "row.mp4"
    with video_writer(path, SIZE, 30) as write:
        for index, picture in enumerate(pictures):
            write(picture, index / 30)
    return path


def counted(detector, pictures):
    counter = berrysight.RowCounter(detector)
    for picture in pictures:
        counter.add(picture)
    return counter.result()


def test_a_rendered_pass_is_counted(walk, views, forwards):
    labels = [walk.labels[number] for number in {number for view in views for number in view.ids.tolist()}]
    assert len(labels) > 15
    assert abs(forwards.total - len(labels)) <= 2
    assert all(abs(count - labels.count(stage)) <= 2 for stage, count in forwards.counts.items())
    assert (forwards.frames, forwards.troubles, forwards.notes, forwards.partial) == (60, [], (), False)
    along = forwards.along()
    assert 1.6 < max(along) < 2.4
    assert np.corrcoef(along, [fruit.id for fruit in forwards.fruit])[0, 1] > 0.7


def test_walking_back_on_another_line_adds_nothing(detector, walk, pictures, forwards):
    poses = hand_held(np.linspace(1.2, 0, 45), seed=5)
    drift = np.minimum(np.arange(45) / 10, 1)
    back = [
        walk.view(p._replace(down=p.down + 0.04 * d, back=p.back - 0.1 * d)) for p, d in zip(poses, drift, strict=True)
    ]
    assert forwards.total <= counted(detector, pictures + [view.pixels for view in back]).total <= forwards.total + 1


def test_long_steps_and_a_pause(detector, views, pictures):
    frames = [0] * 10 + [8, 16, 24] + [30] * 40 + [38, 46, 54] + [59] * 10
    true = len({number for view in views for number in view.ids.tolist()})
    assert abs(counted(detector, [pictures[index] for index in frames]).total - true) <= 2


def test_frames_are_skipped_only_while_the_camera_rests(detector, pictures):
    counter = berrysight.RowCounter(detector)
    steps = [counter.add(picture) for picture in pictures[:20] + [pictures[19]] * 20]
    assert not any(step.skipped for step in steps[:20])
    assert 12 <= sum(step.skipped for step in steps[20:]) < 20
    assert all(len(step.found) == len(step.ids) > 0 for step in steps)


def test_overlapped_counting_gives_the_same(detector, pictures, forwards):
    counter = berrysight.RowCounter(detector)
    steps = list(counter.add_many(Frame.of(picture, index, index / 30) for index, picture in enumerate(pictures)))
    assert [step.frame.index for step in steps] == list(range(60))
    assert counter.result().counts == steps[-1].counts == forwards.counts


def test_a_still_clip_counts_what_a_photo_does(detector, pictures):
    assert abs(counted(detector, pictures[:1] * 20).total - len(detector.detect(pictures[0]))) <= 1
    assert "too few" in counted(detector, pictures[:1]).notes[0]


def test_boxes_are_in_the_frames_own_pixels(detector, pictures):
    small, large = (berrysight.RowCounter(detector).add(cv2.resize(pictures[0], None, fx=n, fy=n)) for n in (2, 4))
    assert (large.found.width, large.found.height) == (2560, 1440)
    assert np.allclose(large.found.boxes[:, 2].max(), 2 * small.found.boxes[:, 2].max(), rtol=0.02)


def test_blur_and_lost_motion_are_placed(detector, pictures):
    spoiled = [cv2.blur(picture, (41, 1)) if 10 <= index < 20 else picture for index, picture in enumerate(pictures)]
    noise = np.random.default_rng(0).integers(0, 255, (5, 45, 80, 3), np.uint8)
    spoiled[45:50] = [cv2.resize(picture, SIZE, interpolation=cv2.INTER_NEAREST) for picture in noise]
    frames = {t.kind: (round(30 * t.start), round(30 * t.end)) for t in counted(detector, spoiled).troubles}
    assert frames["blurred"] == (10, 19)
    assert frames["motion lost"][1] in (49, 50)


def test_frames_out_of_order_are_refused(detector, pictures):
    counter = berrysight.RowCounter(detector)
    counter.add(pictures[0], 2.0)
    with pytest.raises(UsageError, match="in order"):
        counter.add(pictures[1], 1.0)


@pytest.mark.parametrize(
    ("dx", "dy", "degrees", "zoom"), [(0, 0, 0, 1), (-9, 2, 1, 1), (4, 0, 0, 1.02), (110, 6, 0, 1)]
)
def test_motion_is_measured(scene, dx, dy, degrees, zoom):
    grey = cv2.resize(cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY), (640, 360), interpolation=cv2.INTER_AREA)
    warp = cv2.getRotationMatrix2D((320, 180), -degrees, zoom) + np.array([[0, 0, dx], [0, 0, dy]])
    motion = measure_motion(grey[90:270, 160:480], cv2.warpAffine(grey, warp, (640, 360))[90:270, 160:480], 0)
    assert abs(320 * motion.shift - complex(dx, dy)) < 0.5
    assert abs(motion.turn - zoom * np.exp(1j * np.radians(degrees))) < 0.003


def test_count_writes_everything(cli, video, forwards, tmp_path):
    name = "=<b>&.mp4" if os.name == "posix" else "=&.mp4"
    (tmp_path / name).write_bytes(video.read_bytes())
    [line] = cli("count", name, "--json", "--out", "out").lines
    assert (line["source"], line["frames"], line["partial"]) == (name, 60, False)
    assert line["total"] == sum(line["counts"].values()) == pytest.approx(forwards.total, abs=1)
    folder = tmp_path / "out" / name.removesuffix(".mp4")
    assert json.loads((folder / "count.json").read_text()) == line

    with (folder / "fruit.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {stage: [row["label"] for row in rows].count(stage) for stage in line["counts"]} == line["counts"]
    assert rows[0]["source"] == f"'{name}"
    tracks = np.loadtxt(folder / "tracks.txt", delimiter=",")
    assert (tracks[0, 0], tracks[-1, 0], tracks.shape[1]) == (1, 60, 10)
    assert set(tracks[:, 1]) == {int(row["fruit"]) for row in rows}
    assert len({(frame, number) for frame, number in tracks[:, :2]}) == len(tracks)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == page.count("<circle") == line["total"]
    assert name not in page
    with av.open(str(folder / "annotated.mp4")) as annotated:
        assert annotated.streams.video[0].codec_context.name == "h264"
        assert sum(1 for _ in annotated.decode(video=0)) == 60
    # The annotated copy is never counted as a video of its own.
    assert len(cli("count", ".", "--json").lines) == 1


def test_a_cut_video_keeps_its_count_and_a_bad_one_is_named(cli, video, forwards, tmp_path):
    whole = video.read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "good.mp4").write_bytes(whole)
    cut, empty, good = cli("count", "cut.mp4", "empty.mp4", "good.mp4", "--json", "--out", "out", status=1).lines
    assert cut["partial"]
    assert "cut short" in cut["error"]
    assert 0 < cut["total"] < good["total"]
    assert set(empty) == {"source", "error"}
    assert "This count is partial" in (tmp_path / "out/cut/report.html").read_text(encoding="utf-8")
    assert "cut.mp4 (partial)" in cli("count", "cut.mp4", status=1).stdout
    assert berrysight.count(tmp_path / "cut.mp4").to_dict() | {"source": "cut.mp4"} == cut
    with pytest.raises(berrysight.VideoError):
        berrysight.count(tmp_path / "empty.mp4")


def test_whole_counts_are_logged_once_under_the_day_filmed(cli, pictures, tmp_path):
    (tmp_path / "north").mkdir()
    when = {"creation_time": "2025-06-02T12:00:00Z"}
    whole = record(tmp_path / "north/a.mp4", pictures[:20], {"movflags": "faststart"}, metadata=when).read_bytes()
    (tmp_path / "north/copy.mp4").write_bytes(whole)
    (tmp_path / "north/cut.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    done = cli("count", "north", "--log", "counts.csv", "--json", status=1, env={"TZ": "UTC"})
    with (tmp_path / "counts.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert (row["date"], row["block"], int(row["mature"])) == ("2025-06-02", "north", done.lines[0]["counts"]["mature"])
    assert "not logged" in done.stderr


def test_count_replaces_nothing_of_the_users(cli, video, tmp_path):
    (tmp_path / "row").mkdir()
    (tmp_path / "row/fruit.csv").write_text("mine")
    assert "not a berrysight result" in cli("count", video, "--out", ".", status=2).stderr
    assert (tmp_path / "row/fruit.csv").read_text() == "mine"


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_watch_counts_through_an_outage(pictures, forwards):
    with Stream(pictures[:30], login="grower:secret") as stream:
        command = [sys.executable, "-m", "berrysight", "watch", stream.url, "--seconds", "60"]
        env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env) as process:
            lines = []

            def read_until(seen):
                while not lines or not seen(lines[-1]):
                    lines.append(json.loads(process.stdout.readline()))

            read_until(lambda line: line.get("frame", 0) >= 35)
            stream.drop()
            read_until(lambda line: line["event"] == "outage")
            last = lines[-2]["frame"]
            stream.resume([cv2.resize(picture, (960, 540)) for picture in pictures[29:]])
            read_until(lambda line: line.get("frame", 0) >= last + 45)
            process.send_signal(signal.SIGINT)
            read_until(lambda line: line["event"] == "summary")
            messages = process.stderr.read()
    summary = lines[-1]
    assert process.returncode == 0 and "Warning" not in messages
    assert abs(summary["total"] - forwards.total) <= 2
    assert summary["frames"] + summary["dropped"] >= last + 45
    assert {line["width"] for line in lines if line["event"] == "frame"} == {640, 960}
    assert not any("counts" in line or "total" in line for line in lines if line["event"] == "outage")
    gap = [trouble for trouble in summary["troubles"] if trouble["kind"] == "outage"][-1]
    assert gap["end"] > gap["start"]
    assert "secret" not in messages + json.dumps(lines)


def test_watch_names_a_camera_that_refuses(cli, pictures):
    with Stream(pictures[:1], login="grower:secret") as stream:
        done = cli("watch", stream.url.replace("secret", "guess"), status=1)
    assert "127.0.0.1" in done.stderr
    assert "guess" not in done.stderr


def test_a_real_video_counts_the_same_at_half_the_frames(detector, real_data):
    whole = berrysight.count(real_data / "video/planters.mp4", detector)
    counter = berrysight.RowCounter(detector)
    with berrysight.Video(real_data / "video/planters.mp4") as frames:
        *_, last = counter.add_many(frame for frame in frames if frame.index % 2)
    assert (whole.frames, whole.partial) == (754, False)
    assert sum(last.counts.values()) == pytest.approx(whole.total, rel=0.08)
    assert whole.total > 80


def test_frames_before_a_fault_are_all_counted(detector, scene):
    def frames():
        yield from [scene.pixels[::4, ::4]] * 5
        raise berrysight.VideoError("cut short")

    counter, times = berrysight.RowCounter(detector), []
    with pytest.raises(berrysight.VideoError):
        times.extend(step.frame.time for step in counter.add_many(frames()))
    assert times == pytest.approx(np.arange(5) / 30)
    with pytest.raises(berrysight.BerrysightError, match="in order"):
        counter.add(Frame.of(scene.pixels, 0, 0))
