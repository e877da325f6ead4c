import json
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from serving import encoded, serving

from berrysight.core.errors import BerrysightError, UsageError
from berrysight.core.ripeness import STAGES
from berrysight.datasets.label_studio_interface import Interface
from berrysight.web.studio import Studio

PHOTO = "/data/upload/1/row.jpg"


def config(*labels):
    names = "".join(f'<Label value="{label}"/>' for label in labels)
    return (
        f'<View><Image name="i" value="$photo"/><RectangleLabels name="r" toName="i">{names}</RectangleLabels></View>'
    )


@pytest.fixture(scope="module")
def studio(picture):
    """Stands in for Label Studio's file server. `.asked` holds every request's path."""

    class Files(BaseHTTPRequestHandler):
        def answer(self, status, body=b""):
            server.asked.append(self.path)
            self.send_response(status)
            self.send_header("Location", "/redirected")
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            if self.headers["Authorization"] not in ("Token legacy", "Bearer short"):
                return self.answer(401)
            return self.answer(200, encoded(picture)) if self.path == PHOTO else self.answer(302)

        def do_POST(self):
            assert json.loads(self.rfile.read(int(self.headers["Content-Length"]))) == {"refresh": "a.b.c"}
            self.answer(200, b'{"access": "short"}')

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def api(detector, studio, tmp_path_factory):
    with serving(detector, tmp_path_factory.mktemp("data"), studio=studio.address) as client:
        assert client.get("/health").json()["status"] == "UP"
        project = {"project": "1.1", "schema": config("ripe"), "access_token": "legacy", "extra_params": None}
        assert client.post("/setup", json=project).json() == {"model_version": "berrysight test"}
        yield client


def predict(api, *urls):
    tasks = [{"id": number, "data": {"photo": url}, "project": 1} for number, url in enumerate(urls)]
    return api.post("/predict", json={"tasks": tasks, "label_config": config("Unripe", "Ripe"), "params": {}})


def test_predictions_use_the_projects_names_and_percent(api, studio, detector, picture):
    inline = "data:image/jpeg;base64," + b64encode(encoded(picture)).decode()
    first, missing, *others = predict(api, PHOTO, "/data/gone.jpg", studio.address + PHOTO, inline).json()["results"]
    assert missing == [] and others == [first, first]
    found = detector.detect(encoded(picture))
    assert {(r["from_name"], r["to_name"], r["type"]) for r in first["result"]} == {("r", "i", "rectanglelabels")}
    values = [region["value"] for region in first["result"]]
    assert [v["rectanglelabels"] for v in values] == [["Ripe" if n == "mature" else "Unripe"] for n in found.labels]
    corners = np.array([(v["x"], v["y"], v["x"] + v["width"], v["y"] + v["height"]) for v in values])
    assert np.allclose(corners / 100 * (picture.size * 2), found.boxes, atol=0.1)
    assert api.post("/webhook", json={"action": "ANNOTATION_CREATED"}).status_code == 201


def test_a_photo_under_a_nested_key(api):
    nested = config("Unripe", "Ripe").replace("$photo", "$plot.photos[1]")
    tasks = [{"data": {"plot": {"photos": ["/data/gone.jpg", PHOTO]}}}]
    assert api.post("/predict", json={"tasks": tasks, "label_config": nested}).json() == predict(api, PHOTO).json()


def test_nothing_but_that_label_studios_files_is_fetched(api, studio, tmp_path):
    studio.asked.clear()
    same = studio.address.replace("127.0.0.1", "localhost")  # it would show in `asked`, were it fetched
    paths = "/api/users", "/data/../api/users", "/data/%2e%2e/api/users", (tmp_path / "a.jpg").as_uri()
    for url in same + PHOTO, same.removeprefix("http:") + PHOTO, f"{studio.address}@{same[7:]}{PHOTO}", *paths:
        assert "only files that" in predict(api, url).json()["error"]
    assert "302" in predict(api, "/data/moved.jpg").json()["error"]
    with pytest.raises(UsageError, match="--label-studio"):
        Studio().photo(studio.address + PHOTO)
    assert studio.asked == ["/data/moved.jpg"]


def test_a_personal_access_token_is_exchanged_once(studio, picture, monkeypatch):
    studio.asked.clear()
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "a.b.c")
    files = Studio(studio.address + "/")
    assert files.photo(PHOTO) == files.photo(PHOTO) == encoded(picture)
    assert studio.asked == ["/api/token/refresh/", PHOTO, PHOTO]


def test_the_narrowest_label_is_chosen_and_a_project_without_any_is_refused(api):
    labels = Interface.read(config("strawberry", "Green", "unripe", "leaf"), STAGES).labels
    assert labels == {"immature": "Green", "transition": "unripe", "mature": "strawberry"}
    for schema in config("cat"), "<View", "<View/>":
        assert api.post("/setup", json={"schema": schema}).status_code == 422


def test_an_upload_is_fetched_from_a_label_studio_under_a_path(studio):
    with pytest.raises(BerrysightError):
        Studio(studio.address + "/ls").photo("/ls" + PHOTO)
    assert studio.asked[-1] == "/ls" + PHOTO
