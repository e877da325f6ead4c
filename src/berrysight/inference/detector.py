"""The detector: photos in, fruit out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from berrysight.core.card import Card, find_model
from berrysight.core.detections import Detections
from berrysight.core.errors import PhotoError, UsageError
from berrysight.core.parallel import cores, map_ahead
from berrysight.inference.looks import look
from berrysight.inference.postprocess import MAX_DETECTIONS, to_detections
from berrysight.inference.preprocess import network_size
from berrysight.inference.runtimes.base import Runtime
from berrysight.inference.runtimes.choose import open_runtime
from berrysight.media.colour import is_grey
from berrysight.media.photos import Photo, PhotoSource, photo_reader

GREY_NOTE = "this photo is grey, and ripeness needs colour: do not rely on its stages"


class Detector:
    """A loaded model. One detector can serve several threads at once."""

    def __init__(self, card: Card, runtime: Runtime) -> None:
        self.card = card
        self.runtime = runtime

    def detect(self, photo: PhotoSource, confidence: float | None = None) -> Detections:
        """Find the fruit in a path, a file's bytes, a PIL image or an RGB array.

        `confidence` is the lowest score kept; by default, the one tuned for right counts.
        Raises `PhotoError` if the photo cannot be read.
        """
        return self.find(photo, self.threshold(confidence), in_parallel=False)

    def detect_many(
        self, photos: Iterable[PhotoSource], confidence: float | None = None
    ) -> Iterator[Detections | PhotoError]:
        """Like `detect`, on all cores. Yields in order, with an error in place of each unreadable photo."""
        if isinstance(photos, str | bytes) or (isinstance(photos, np.ndarray) and photos.ndim < 4):
            raise TypeError("detect_many takes several photos; give one to detect")
        threshold = self.threshold(confidence)
        rest = iter(photos)
        first = list(islice(rest, 2))
        attempt: Callable[[PhotoSource], Detections | PhotoError]
        attempt = partial(self._attempt, confidence=threshold, in_parallel=len(first) > 1)
        # A thread sleeps while the runtime works for it, and spare ones keep the cores from idling as it wakes.
        return map_ahead(attempt, chain(first, rest), cores() + 2)

    def threshold(self, confidence: float | None) -> float:
        if confidence is None:
            return self.card.confidence
        if not 0 <= confidence <= 1:
            raise UsageError(f"the confidence must be from 0 to 1, not {confidence}")
        return confidence

    def _attempt(self, source: PhotoSource, confidence: float, in_parallel: bool) -> Detections | PhotoError:
        try:
            return self.find(source, confidence, in_parallel)
        except PhotoError as error:
            return PhotoError(str(error))  # a new one, which holds no frames and so no pixels

    def find(self, source: PhotoSource, confidence: float, in_parallel: bool) -> Detections:
        """With `in_parallel`, the caller keeps every core busy with photos, so this one takes a single core."""
        read = photo_reader(source)

        def at(input_size: int) -> Photo:
            return read(partial(network_size, input_size=input_size))

        photo = at(self.card.input_size)
        table, zoom = look(partial(self.runtime.run, in_parallel=in_parallel), photo, lambda size: at(size).pixels)
        seen = photo.pixels.shape[1], photo.pixels.shape[0]
        found = to_detections(table, self.card.classes, confidence, seen, photo.size, MAX_DETECTIONS * zoom)
        return replace(found, notes=(GREY_NOTE, *found.notes)) if is_grey(photo.pixels) else found


def load(
    model: str | Path | None = None, *, device: str = "cpu", runtime: str | None = None, precision: str | None = None
) -> Detector:
    """Load the shipped model, or one given by name or folder.

    `device` is "cpu" or "cuda". `runtime` ("openvino", "onnxruntime") and `precision` ("int8", "float32")
    default to the fastest on this machine.
    """
    folder = find_model(model)
    card = Card.read(folder)
    return Detector(card, open_runtime(folder, card, device, runtime, precision))
