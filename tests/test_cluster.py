"""`--cluster`, against a real scheduler and two worker processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import av
import numpy as np
import pytest
from clusters import HOST, Cluster, until
from helpers import output_of, without_progress
from PIL import ExifTags, Image
from test_video import record
from typer.testing import CliRunner

from berrysight.cli.app import app
from berrysight.cli.cluster import join_cluster
from berrysight.cluster import spread, workers
from berrysight.cluster.photos import BATCH, detect_photos
from berrysight.core.card import find_model
from berrysight.core.errors import BerrysightError, UsageError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the workers are forked")

# The command, which exits with 97 before any contact with another host.
GUARDED = "import sys, clusters; sys.addaudithook(clusters.only_loopback); from berrysight.__main__ import main; main()"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"), workers=2)) as cluster:
        yield cluster


@pytest.fixture
def photos(tmp_path, picture, monkeypatch):
    """Twelve that differ, in the working folder, which is not the workers'."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2025:06:02 09:00:00"
    for n in range(12):
        picture.crop((40 * n, 200, 40 * n + 640, 560)).save(f"photos/{n}.jpg", exif=exif)
    return [Path(f"photos/{n}.jpg") for n in range(12)]


@pytest.fixture
def impatient():
    import dask.config

    with dask.config.set({"distributed.comm.timeouts.connect": "1.5s"}):
        yield


def call(*arguments):
    """The command within this process, which saves its start."""
    return CliRunner().invoke(app, list(map(str, arguments)))


def refusal(*arguments, kind=BerrysightError):
    done = call(*arguments)
    assert isinstance(done.exception, BerrysightError), done.output
    assert isinstance(done.exception, UsageError) == (kind is UsageError)
    return str(done.exception)


@contextmanager
def started(*arguments, **environment):
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    command = [sys.executable, "-c", GUARDED, *arguments]
    # A test run in the background ignores Ctrl-C, and would hand that down. Handlers are not handed down.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            process.kill()


def take(folder):
    """Everything in a folder, hidden or not, which is then removed."""
    content = {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
    shutil.rmtree(folder)
    return content


def film(path, picture, frames, **options):
    pixels = np.asarray(picture)
    return record(path, [np.ascontiguousarray(pixels[200:560, 8 * n : 8 * n + 640]) for n in range(frames)], **options)


def test_detect_gives_the_local_output_though_a_worker_is_killed(cluster, photos):
    Path("photos/5b.jpg").touch()
    shutil.copytree(find_model(None), "mine")
    card = json.loads(Path("mine/card.json").read_text())
    Path("mine/card.json").write_text(json.dumps(card | {"classes": ["green", "pink", "red"]}))
    arguments = [
        "detect",
        "photos",
        "missing.jpg",
        "--json",
        "--model",
        "mine",
        "--out",
        "out",
        "--labels",
        "coco",
        "--log",
        "out/log.csv",
    ]
    local = call(*arguments)
    expected = take("out")
    assert '"label": "red"' in local.stdout and {"log.csv", "annotated/photos/11.jpg"} <= set(expected)

    cluster.set_trap("open", "photos/7.jpg")
    with started(*arguments, "--cluster", cluster.address) as process:
        victim = cluster.caught()
        os.kill(victim, signal.SIGKILL)
        assert output_of(process) == (local.stdout, without_progress(local.stderr))
    assert process.returncode == local.exit_code == 1
    assert take("out") == expected
    readers = [int(pid) for pid, path in cluster.opened() if path == os.path.realpath("photos/7.jpg")]
    assert readers[0] == victim != readers[-1]


def test_count_gives_the_local_output_though_a_worker_is_killed_as_it_writes(cluster, photos, picture, monkeypatch):
    Path("rows").mkdir()
    film(Path("rows/a.mp4"), picture, 12, metadata={"creation_time": "2025-06-02T23:00:00Z"})
    film(Path("rows/b.mp4"), picture, 9, metadata={"creation_time": "2025-06-02T01:00:00Z"})
    Path("rows/empty.mp4").touch()
    arguments, zone = ["count", "rows", "--out", "out", "--log", "out/log.csv"], "EAST-12"
    with started(*arguments, TZ=zone) as local:
        printed = output_of(local)
    expected = take("out")
    assert b"2025-06-03" in expected["log.csv"] and expected["a/tracks.txt"]

    cluster.set_trap("rename", "tracks.txt")
    with started(*arguments, "--cluster", cluster.address, TZ=zone) as process:
        victim = cluster.caught()
        assert list(Path("out").rglob(".*.partial.txt")), "it holds a half-written folder"
        os.kill(victim, signal.SIGKILL)
        assert output_of(process) == printed
    assert process.returncode == local.returncode == 1
    for name, frames in ("a", 12), ("b", 9):
        with av.open(f"out/{name}/annotated.mp4") as video:
            assert len(list(video.decode(video=0))) == frames
    written = take("out")
    assert set(written) == set(expected)
    for name in written:
        assert name.endswith(".mp4") or written[name] == expected[name], name  # the video shows its FPS


def test_a_file_that_kills_workers_fails_alone(cluster, photos):
    expected = call("detect", "photos", "--json").stdout.splitlines()
    shutil.copy(photos[0], "photos/2deadly.jpg")
    done = call("detect", "photos", "--json", "--cluster", cluster.address)
    lines = done.stdout.splitlines()
    assert json.loads(lines.pop(3)) == {"source": "photos/2deadly.jpg", "error": spread.DEADLY}
    assert (lines, done.exit_code) == (expected, 1)


def test_few_photos_are_out_at_once_and_each_worker_loads_the_model_once(cluster, photos):
    class Archive(list):
        taken = 0

        def __iter__(self):
            for self.taken, photo in enumerate(super().__iter__(), 1):
                yield photo

    cluster.wait_for_workers()
    shutil.copytree(find_model(None), "new")
    before, archive = len(cluster.opened()), Archive(photos * 10_000)
    with join_cluster(cluster.address, "new", "cpu", "openvino", None, None) as joined:
        results = detect_photos(joined, archive, None, None, None)
        for _ in range(2 * BATCH + 1):
            next(results)
    assert archive.taken <= (2 * spread.AHEAD + 2) * BATCH
    opened = cluster.opened()[before:]
    both = {str(worker.pid) for worker in cluster.workers}
    assert {pid for pid, path in opened if path.endswith(".jpg")} == both
    # Once to unpack it, and once to read it.
    assert Counter(pid for pid, path in opened if path.endswith("int8.onnx")) == dict.fromkeys(both, 2)


def test_ctrl_c_stops_the_workers_and_leaves_no_scraps(cluster, photos):
    from distributed import Client

    for n in range(12, 200):
        os.link(photos[0], f"photos/{n}.jpg")
    cluster.set_trap("open", "photos/0.jpg")
    with started("detect", "photos", "--out", "out", "--cluster", cluster.address) as process:
        held = str(cluster.caught())
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130

    def states(dask_worker):
        return [task.state for task in dask_worker.state.tasks.values() if task.key.startswith("berrysight-")]

    with Client(cluster.address, set_as_default=False) as client:
        until(lambda: ["cancelled"] in client.run(states).values())
        before = len(cluster.opened())
        cluster.release()
        until(lambda: not any(client.run(states).values()))
    assert len({path for pid, path in cluster.opened()[before:] if pid == held and "/photos/" in path}) <= 1
    assert not list(Path("out").glob(".*"))


def test_workers_without_the_disk_are_named(cluster, photos):
    Path("client-disk").mkdir()
    shutil.copy(photos[0], "client-disk/a.jpg")
    detect = "detect", "--cluster", cluster.address, "--json"
    assert f"cannot find {Path.cwd()}/client-disk/a.jpg; every worker needs" in refusal(*detect, "client-disk")
    assert "cannot find --out" in refusal(*detect, photos[0], "--out", "client-disk/out")
    Path("worker-disk").mkdir()
    shutil.copy(photos[1], "worker-disk/a.jpg")
    assert "a file of another size or date" in json.loads(call(*detect, "client-disk/a.jpg").stdout)["error"]


def test_another_release_is_named(cluster, photos, monkeypatch):
    theirs = workers.RELEASE
    monkeypatch.setattr(workers, "RELEASE", "9.9")
    message = refusal("detect", "photos", "--cluster", cluster.address)
    assert f"has berrysight {theirs}: install berrysight" in message
    monkeypatch.setattr(workers.task, "__name__", "berrysight_absent.task")
    assert "a worker cannot run berrysight" in refusal("detect", "photos", "--cluster", cluster.address)


def test_a_wrong_call_is_refused_as_it_is_locally(cluster, photos):
    detect = "detect", "photos", "--out", "out", "--cluster"
    assert "from 0 to 1" in refusal(*detect, cluster.address, "--confidence", 50, kind=UsageError)
    assert "'cpu' or 'cuda'" in refusal(*detect, cluster.address, "--device", "tpu", kind=UsageError)
    for address in "", HOST, f"http://{HOST}:1", f"{HOST}:99999":
        assert "tcp://HOST:PORT" in refusal(*detect, address, kind=UsageError)
    Path("bare").mkdir()
    shutil.copy(find_model(None) / "card.json", "bare")
    assert ": bare/model" in refusal(*detect, cluster.address, "--model", "bare")
    assert not Path("out").exists()


def test_a_port_without_a_scheduler_is_named(photos, impatient):
    with socket.socket() as port:
        port.bind((HOST, 0))
        address = f"{HOST}:{port.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in refusal("detect", "photos", "--cluster", address)
        assert "needs a CA file" in refusal("detect", "photos", "--cluster", f"tls://{address}")
        port.listen()
        assert "no answer" in refusal("detect", "photos", "--cluster", address)


def test_no_workers_and_a_lost_scheduler_end_the_wait(photos, tmp_path, impatient, monkeypatch):
    with closing(Cluster(tmp_path, workers=0)) as empty:
        assert "has no running workers" in refusal("detect", "photos", "--cluster", empty.address)
        monkeypatch.setattr("berrysight.cli.cluster.say", lambda _: empty.scheduler.kill())
        assert "lost the Dask scheduler" in refusal("detect", "photos", "--cluster", empty.address)


def test_only_cluster_needs_dask(photos):
    program = (
        "import sys; sys.modules.update(dask=None, distributed=None); from berrysight.__main__ import main; main()"
    )
    command = [sys.executable, "-c", program, "detect", photos[0], "--out", "out"]
    subprocess.run(command, check=True, capture_output=True)
    done = subprocess.run([*command, "--cluster", f"{HOST}:1"], capture_output=True, text=True)
    assert done.returncode == 2 and "needs the [cluster] extra" in done.stderr
