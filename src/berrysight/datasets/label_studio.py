"""Label Studio's JSON: a list of tasks, with boxes in percent of the photo."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat, RootModel, model_validator

from berrysight.core.arrays import Floats
from berrysight.core.files import read_json, write_text
from berrysight.datasets.dataset import CORRECTED, PREDICTED, Dataset, Label, LabelledPhoto
from berrysight.datasets.frame import Coordinate, Frame
from berrysight.datasets.prelabel import certainty
from berrysight.datasets.reading import LabelError, Reading
from berrysight.datasets.references import match_photos, photos_near
from berrysight.media.find import SUFFIXES

CONFIG_FILE = "label-studio-config.xml"
LOCAL_FILES = "/data/local-files/?d="
LONGEST_KEY = 100  # each level of nesting repeats the key so far
SHAPES = ("rectangle", "polygon", "ellipse")
NOT_BOXES = ("brush", "bitmask", "keypoint", "vector")

Percent = Annotated[FiniteFloat, Field(ge=-100, le=200)]  # a turned box's corner can lie well outside
Length = Annotated[FiniteFloat, Field(ge=-1000, le=1000)]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Value(_Entry):
    x: Percent | None = None
    y: Percent | None = None
    width: Length | None = None
    height: Length | None = None
    radiusX: Length | None = None
    radiusY: Length | None = None
    rotation: Coordinate | None = None
    points: list[tuple[Percent, Percent]] | None = Field(default=None, min_length=1)
    names: list[str] = Field(
        default=[], validation_alias=AliasChoices(*(f"{shape}labels" for shape in SHAPES), "labels")
    )


class _Result(_Entry):
    id: str | None = None
    type: str = ""
    original_width: Coordinate | None = None
    original_height: Coordinate | None = None
    value: _Value = _Value()


class _Annotation(_Entry):
    result: list[_Result] = []
    was_cancelled: bool | None = False
    time: datetime | None = Field(None, validation_alias=AliasChoices("updated_at", "created_at"))

    @property
    def moment(self) -> datetime:
        """Comparable whether or not the time, or its zone, is given."""
        time = self.time or datetime.min
        return time.replace(tzinfo=time.tzinfo or UTC)


class _Task(_Entry):
    data: dict[str, Any]
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))
    meta: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _whole(cls, task: Any) -> Any:
        if isinstance(task, dict) and "data" not in task:
            raise ValueError("a task has no 'data'; export as JSON, not JSON-MIN")
        return task


class _File(RootModel[Annotated[list[_Task], Field(min_length=1)]]):
    pass


def read_label_studio(reading: Reading, path: Path) -> None:
    reading.format = "label-studio"
    tasks = read_json(path, _File, "a Label Studio export").root
    references = [_reference(path, index, task) for index, task in enumerate(tasks)]
    matches = match_photos(references, photos_near(path, reading.split))
    for index, (task, reference) in enumerate(zip(tasks, references, strict=True)):
        finished = [(number, entry) for number, entry in enumerate(task.annotations) if not entry.was_cancelled]
        photo = matches[reference]
        if not finished:
            shown = photo if isinstance(photo, Path) else Path(reference)
            reading.note(shown, "has no finished annotation (predictions are not labels), so is left out")
        elif isinstance(photo, str):
            reading.leave_out(Path(reference), photo)
        else:
            number, latest = max(finished, key=lambda pair: (pair[1].moment, pair[0]))
            reading.credit = reading.credit or str((task.meta or {}).get("credit", ""))
            with reading.attempt(photo):
                reading.add(_photo(reading, photo, path, f"{index}.annotations.{number}.result", latest.result))


def write_label_studio(dataset: Dataset, path: Path) -> None:
    """For photos below the file's folder, which Label Studio then serves as its document root."""
    tasks = []
    for photo in dataset.photos:
        task: dict[str, Any] = {"data": {"image": LOCAL_FILES + quote(photo.path.relative_to(path.parent).as_posix())}}
        result = [region(photo, number, label) for number, label in enumerate(photo.labels, 1)]
        if dataset.predicted and not dataset.credit.endswith(CORRECTED):
            model = dataset.credit.removeprefix(PREDICTED)
            task["predictions"] = [{"model_version": model, "score": certainty(photo), "result": result}]
        else:
            task |= {"annotations": [{"result": result}], "meta": {"credit": dataset.credit}}
        tasks.append(task)
    write_text(path, json.dumps(tasks))


def write_config(classes: tuple[str, ...], folder: Path) -> None:
    """The labelling interface that the tasks fit."""
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        SubElement(labels, "Label", value=name)
    indent(view)
    write_text(folder / CONFIG_FILE, tostring(view, "unicode") + "\n")


def region(photo: LabelledPhoto, number: int, label: Label) -> dict[str, Any]:
    x1, y1, x2, y2 = (100 * label.box / (photo.size * 2)).clip(0, 100).tolist()
    return {
        "id": f"box{number}",
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "original_width": photo.size[0],
        "original_height": photo.size[1],
        "image_rotation": 0,
        "value": {
            "x": x1,
            "y": y1,
            "width": x2 - x1,
            "height": y2 - y1,
            "rotation": 0,
            "rectanglelabels": [label.name],
        },
    } | ({} if label.score is None else {"score": round(label.score, 4)})


def texts_by_key(data: dict[str, Any]) -> dict[str, str]:
    """A task's texts, under the keys that an interface names them by: `image`, `photo.url`, `photos[0]`."""
    texts, values = {}, list(data.items())
    for key, value in values:  # it grows on the way
        if isinstance(value, str):
            texts[key] = value
        elif len(key) > LONGEST_KEY:
            continue
        elif isinstance(value, dict):
            values += [(f"{key}.{name}", inner) for name, inner in value.items()]
        elif isinstance(value, list):
            values += [(f"{key}[{index}]", inner) for index, inner in enumerate(value)]
    return texts


def _reference(path: Path, index: int, task: _Task) -> str:
    """The path in a task's URL. The project chooses which key holds it."""
    texts = texts_by_key({"image": None} | task.data)  # the usual key comes first
    paths = [unquote(text.partition("?d=")[2] or text.partition("?")[0]) for text in texts.values()]
    if photos := [text for text in paths if Path(text).suffix.lower() in SUFFIXES] or paths:
        return photos[0]
    raise LabelError(path, f"{index}.data: names no photo")


def _photo(reading: Reading, photo: Path, path: Path, place: str, results: list[_Result]) -> LabelledPhoto:
    sized = next((result for result in results if result.original_width), _Result())
    frame = Frame(photo, sized.original_width, sized.original_height)
    labels = []
    for number, result, names in _regions(results):
        points = _points(result.value, frame.drawn_size / 100)
        if points is None or result.type.startswith(NOT_BOXES):
            raise LabelError(path, f"{place}.{number}: this '{result.type}' is no whole box, polygon or ellipse")
        if len(names) != 1:
            raise LabelError(path, f"{place}.{number}: a box needs one label, not {names}")
        outline = frame.outline(points) if result.value.points else None
        labels.append(Label(reading.class_name(names[0]), frame.box(points), outline=outline))
    return LabelledPhoto(photo, frame.size, labels, label_file=path)


def _regions(results: list[_Result]) -> Iterator[tuple[int, _Result, list[str]]]:
    """A project with separate <Rectangle> and <Labels> tags gives each region as two results with one id."""
    apart = {result.id: result.value.names for result in results if result.type == "labels"}
    shapes = {result.id for result in results if result.type.startswith(SHAPES)}
    for number, result in enumerate(results):
        # Labels and choices repeat their region's place. Anything else that has a place is a region.
        placed = result.value.x is not None or result.value.points
        if result.type.startswith(SHAPES + NOT_BOXES) or (placed and (result.id is None or result.id not in shapes)):
            yield number, result, [name for name in result.value.names or apart.get(result.id, []) if name.strip()]


def _points(value: _Value, percent: Floats) -> Floats | None:
    """Points, in pixels, that the region just encloses. Shapes turn in pixels, about their x and y."""
    if value.points:
        return value.points * percent
    if value.x is None or value.y is None:
        return None
    angle = math.radians(value.rotation or 0)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    if value.width is not None and value.height is not None:
        reach = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (value.width, value.height) * percent @ turn
    elif value.radiusX is not None and value.radiusY is not None:
        reach = np.hypot(*np.diag((value.radiusX, value.radiusY) * percent) @ turn) * [[-1], [1]]
    else:
        return None
    return (value.x, value.y) * percent + reach
