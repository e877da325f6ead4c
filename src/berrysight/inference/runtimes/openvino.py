"""OpenVINO on the processor."""

import hashlib
import os
import threading
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import openvino as ov

from berrysight.core.arrays import Floats, Pixels
from berrysight.core.cache import cache_folder, trim
from berrysight.core.errors import BerrysightError
from berrysight.core.files import replacing
from berrysight.core.parallel import cores
from berrysight.inference.runtimes.shapes import ByShape, Shape

CACHE_VERSION = 2  # part of each key: raise it when `_compile` changes
CACHE_BYTES = 500_000_000
_FIRST_RUN = threading.Lock()


class OpenVino:
    def __init__(self, file: Path, name: str, weights: Path | None = None) -> None:
        """`file` is ONNX, or else OpenVINO's own graph, which has its `weights` apart."""
        self.name = name
        self._files = [file, weights] if weights else [file]
        self._contents = [file.read_bytes() for file in self._files]
        self._core = ov.Core()
        self._models = ByShape(self._prepare)

    def run(self, pixels: Pixels, *, in_parallel: bool = False) -> Floats:
        compiled, idle = self._models.get(pixels.shape, in_parallel)
        try:
            request = idle.get_nowait()
        except Empty:
            request = compiled.create_infer_request()
        table = _infer(request, pixels)
        idle.put(request)
        return table

    def _prepare(self, shape: Shape | None, in_parallel: bool) -> tuple[Any, SimpleQueue[Any]]:
        settings = {
            "NUM_STREAMS": cores() if in_parallel else 1,
            # Pinned threads would fight over the same cores with any other process that does so.
            "ENABLE_CPU_PINNING": False,
            # 16-bit floats, the default on some processors, move a box's sides by pixels.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        compiled = self._cached(shape, settings)
        request, idle = compiled.create_infer_request(), SimpleQueue[Any]()
        # The bindings deadlock if two threads make a process's first run at once.
        with _FIRST_RUN:
            _infer(request, np.zeros(shape or (32, 32, 3), np.uint8))
        idle.put(request)
        return compiled, idle

    def _cached(self, shape: Shape | None, settings: dict[str, Any]) -> Any:
        """OpenVINO's own cache has to read and reshape the model first, which takes three times as long."""
        folder = cache_folder("openvino")
        if folder is None:
            return self._compile(shape, settings)
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME"), os.environ.get("ONEDNN_MAX_CPU_ISA")
        key = hashlib.sha256(
            b"".join([*self._contents, repr((CACHE_VERSION, ov.__version__, processor, shape)).encode()])
        )
        file = folder / f"{key.hexdigest()[:32]}.blob"
        with suppress(OSError, RuntimeError):  # not there yet, or damaged
            stored = file.read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():  # OpenVINO does not check the weights
                return self._core.import_model(BytesIO(stored[32:]), "CPU", settings)
        compiled = self._compile(shape, settings)
        with suppress(OSError), replacing(file) as scratch:
            blob = compiled.export_model().getvalue()
            scratch.write_bytes(hashlib.sha256(blob).digest() + blob)
            trim(folder, "[0-9a-f]" * 32 + ".blob", CACHE_BYTES)
        return compiled

    def _compile(self, shape: Shape | None, settings: dict[str, Any]) -> Any:
        try:
            model = self._core.read_model(*self._contents)
            if not any(step.get_type_name() == "FakeQuantize" for step in model.get_ops()):
                from openvino.passes import ConstantFolding, Manager

                # Left to unpack float layers' 8-bit weights itself, it sometimes mixes them up on several streams.
                passes = Manager()
                passes.register_pass(ConstantFolding())
                passes.run_passes(model)
            if shape:
                model.reshape([1, *shape])
            return self._core.compile_model(model, "CPU", settings)
        except RuntimeError as error:
            raise BerrysightError(f"{' or '.join(map(str, self._files))} is damaged, or not berrysight's") from error


def _infer(request: Any, pixels: Pixels) -> Floats:
    request.set_input_tensor(ov.Tensor(np.require(pixels, requirements=("C", "W"))[None], shared_memory=True))
    return request.infer()[0][0]
