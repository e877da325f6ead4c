"""Label Studio's ML-backend protocol, as its `ml/api_connector.py` speaks it."""

import logging
from typing import Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from berrysight.core.errors import BerrysightError
from berrysight.datasets.label_studio import texts_by_key
from berrysight.datasets.label_studio_interface import Interface
from berrysight.web.admission import JSON, limited_router
from berrysight.web.services import Services, Shared

MOST_TASKS = 1000

router = limited_router(JSON, "Label Studio")


class Setup(BaseModel):
    """Its `hostname` is not read: a request never says where photos are fetched from."""

    config: str = Field(alias="schema")
    access_token: str | None = Field(None, pattern=r"^[A-Za-z0-9_.-]*$")


class Task(BaseModel):
    id: int | None = None
    data: dict[str, Any]


class Batch(BaseModel):
    tasks: list[Task] = Field(max_length=MOST_TASKS)
    label_config: str


@router.get("/health")
async def health() -> dict[str, str]:
    """Whether the server is up."""
    return {"status": "UP"}


@router.post("/setup")
def setup(project: Setup, shared: Shared) -> dict[str, str]:
    """Connect a project. One whose labels the model cannot give is refused."""
    try:
        Interface.read(project.config, shared.detector.card.classes)
    except BerrysightError as error:
        _report(f"not connected: {error}")
        raise
    shared.studio.offered_key = project.access_token or ""
    return {"model_version": shared.model}


@router.post("/predict")
async def predict(batch: Batch, shared: Shared) -> dict[str, Any]:
    """A prediction for each task. A task whose photo cannot be read gets `[]`, so none and not an empty one."""
    interface = await run_in_threadpool(Interface.read, batch.label_config, shared.detector.card.classes)
    results: list[object] = []
    errors = []
    for task in batch.tasks:
        try:
            results.append(await _predict(task, interface, shared))
        except BerrysightError as error:
            results.append([])
            errors.append(f"task {task.id}: {error}")
            _report(errors[-1])
    if errors and len(errors) == len(results):
        raise BerrysightError(errors[0])
    return {"results": results, "model_version": shared.model, "errors": errors}


@router.post("/webhook", status_code=201)
async def webhook() -> dict[str, str]:
    """Label Studio reports every annotation here. Nothing is done with it: `berrysight train` takes an export."""
    return {"status": "ignored"}


async def _predict(task: Task, interface: Interface, shared: Services) -> dict[str, Any]:
    if (url := texts_by_key(task.data).get(interface.key)) is None:
        raise BerrysightError(f"its data has no photo under {interface.key!r}")
    photo = await run_in_threadpool(shared.studio.photo, url)
    return interface.prediction(await shared.workers.run(lambda: shared.workers.detect(photo)), shared.model)


def _report(message: str) -> None:
    """Label Studio shows only an answer's status, so the cause goes to the terminal."""
    logging.getLogger(__name__).warning("Label Studio: %s", message)
