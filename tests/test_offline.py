"""No command opens a connection that the user did not ask for."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from serving import write_pan

UNSHARE = ["unshare", "--map-root-user", "--net"]
SMALL = "--steps 1 --input-size 96 --crop 64 --batch 2"
TESTS = Path(__file__).parent
# One process runs them all, as starting Python and PyTorch for each would take most of the time.
COMMANDS = """
import sys
from berrysight.cli.app import main

def run(*words):
    sys.argv = ["berrysight", *words]
    try:
        main()
    except SystemExit as end:
        assert not end.code, words
"""
WATCH = """
import numpy, streams
with streams.Stream([numpy.zeros((90, 160, 3), "uint8")]) as stream:
    run("watch", stream.url, "--seconds", "0.2", "--json")
"""
SERVE = """
import pathlib, serving
with serving.command("data") as (server, link), serving.client_of(link) as api:
    api.get("/").raise_for_status()
    api.post("/api/detect", files={"file": pathlib.Path("row.jpg").read_bytes()}).raise_for_status()
    server.terminate()
    assert server.wait() == 0
"""
# Every attempt is on this program's own sockets, and it goes on as telemetry would.
CHATTY = """
import offline, socket
with socket.create_server(("127.0.0.1", 0)) as own, socket.socket(type=socket.SOCK_DGRAM) as names:
    names.bind(("127.0.0.1", 0))
    names.sendto(b"?", names.getsockname())
    socket.socket().connect_ex(own.getsockname())
    offline.set_loopback(offline.SET_ADDRESS, socket.AF_INET)  # no address, so no route
    socket.setdefaulttimeout(1)
    socket.socket().connect_ex(own.getsockname())
"""


@pytest.fixture
def attempts(tmp_path):
    """Runs Python programs with only loopback, a new home, and nothing that would quieten telemetry."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("unshare cannot make a network namespace here")
    (tmp_path / "home").mkdir()
    env = {name: os.environ[name] for name in ("PATH", "BERRYSIGHT_CACHE", "OMP_NUM_THREADS")}
    env |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}

    def run(*programs):
        commands = json.dumps([[sys.executable, "-c", program] for program in programs])
        call = [*UNSHARE, sys.executable, TESTS / "offline.py"]
        done = subprocess.run(call, input=commands, capture_output=True, text=True, cwd=tmp_path, env=env, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_an_attempt_is_seen_even_if_it_fails_unnoticed(attempts):
    (seen,) = attempts(CHATTY)
    assert seen.keys() == {"IpOutNoRoutes", "TcpActiveOpens", "UdpOutDatagrams"}


def test_commands_open_only_the_connections_asked_for(attempts, scene, picture, rows, tmp_path):
    picture.reduce(2).save(tmp_path / "row.jpg")
    write_pan(tmp_path / "row.mp4", scene.pixels)
    (tmp_path / "counts.csv").write_text("date,green,ripe\n2025-06-02,40,3\n")
    np.save(tmp_path / "depth.npy", np.zeros((360, 640), np.uint16))
    shutil.copytree(rows.parent, tmp_path / "set")
    calls = [
        "detect row.jpg --runtime openvino --out a --labels label-studio",
        "detect row.jpg --runtime onnxruntime",
        "count row.mp4 --out b",
        "forecast counts.csv --out c",
        "locate row.jpg depth.npy --intrinsics 460,460,320,180",
        "dataset check set",
        "dataset split set",
        "dataset convert set --to yolo",
        "evaluate set",
        "explain row.jpg",
        "export berrynet --format openvino --val set",
        f"train set {SMALL}",
        f"ablate set --row ghost {SMALL}",
    ]
    plain = "".join(f"run(*{call.split()})\n" for call in calls)
    asked = {"TcpActiveOpens": 1}  # to the camera, and from the page's visitor
    assert attempts(COMMANDS + plain, COMMANDS + WATCH, SERVE) == [{}, asked, asked]
