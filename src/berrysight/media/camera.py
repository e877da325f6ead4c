"""A webcam or a network stream: always its newest frame, and on through outages."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from threading import Event, Thread
from time import monotonic
from typing import Self

import av
from av.container import InputContainer

from berrysight.core.errors import VideoError
from berrysight.media.decode import decode, video_stream, view_of
from berrysight.media.frame import LONGEST, Frame
from berrysight.media.newest import SILENT, Newest, Outage
from berrysight.media.source import open_source, public_name

__all__ = ["Camera", "Outage"]

FIRST_RETRY, LAST_RETRY = 0.25, 4.0  # seconds between attempts, doubling
KEY_FRAME_WAIT = 20.0  # seconds; cameras that save bandwidth send whole pictures this seldom
UNTRUSTED = "; if its certificate is self-signed and you trust the network, add --insecure"
POLL = 0.1  # on Windows, Ctrl-C gets through only between waits
ONE_THREAD = 2560 * 1440  # pixels; a second thread holds each frame back until the next one comes


class Camera:
    """Iterating gives the newest Frame, or an Outage about once a second while there is none, until closed."""

    def __init__(self, source: str | int, longest: int = LONGEST, *, insecure: bool = False) -> None:
        source = str(source)
        self.name = public_name(source)
        self._longest, self._insecure = longest, insecure
        self._opened = monotonic()
        self._received = 0
        self._newest: Newest | None = None
        self._refusal = ""
        self._answered, self._closed = Event(), Event()
        # Nothing can interrupt FFmpeg while it waits for the network, so even the opening is left to the thread.
        self._reader = Thread(target=self._keep_reading, args=(source,), name="camera", daemon=True)
        self._reader.start()
        try:
            while not self._answered.wait(POLL):
                pass
            if self._newest is None:
                raise VideoError(self._refusal)
        except BaseException:
            self.close()
            raise

    @property
    def dropped(self) -> int:
        """Frames that a newer one replaced before they were asked for."""
        return self._newest.dropped if self._newest else 0

    def __iter__(self) -> Iterator[Frame | Outage]:
        while self._newest and not self._closed.is_set():
            if news := self._newest.take(POLL):
                yield news

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A reader that is waiting on a silent stream is left to end at its timeout."""
        self._closed.set()
        self._reader.join(3 * POLL)

    def _keep_reading(self, source: str) -> None:
        pause = FIRST_RETRY
        try:
            while True:
                before = self._received
                reason = self._read_until_lost(source)
                if self._newest is None:
                    self._refusal = reason
                    return
                self._newest.fail(reason)
                pause = FIRST_RETRY if self._received > before else min(2 * pause, LAST_RETRY)
                if self._closed.wait(pause):
                    return
        finally:
            self._answered.set()

    def _read_until_lost(self, source: str) -> str:
        """Only the reason leaves here, because PyAV's exceptions hold the whole address."""
        try:
            with open_source(source, self._insecure) as container:
                self._read(container)
        except av.ExitError:
            return "no answer"
        except (av.InvalidDataError, av.EOFError):
            return "what it sends is not video"
        except av.FFmpegError as error:
            checked = source.lower().startswith(("https:", "rtsps:")) and not self._insecure
            return str(error.strerror) + (UNTRUSTED if checked and error.errno == errno.EIO else "")
        except VideoError as error:
            return str(error)
        return "the stream ended"

    def _read(self, container: InputContainer) -> None:
        stream = video_stream(container, ONE_THREAD)
        if container.duration and container.size:  # it would race by, and be counted again after each "outage"
            raise VideoError("a recording, not a live stream")
        view, seen = None, monotonic()
        for packet in self._packets(container, stream):
            for picture in decode(stream, packet)[0]:
                view, seen = view or view_of(stream, picture, self._longest), monotonic()
                self._publish(Frame(picture, self._received, seen - self._opened, view))
            if self._closed.is_set() or monotonic() - seen > KEY_FRAME_WAIT:
                raise VideoError(SILENT)

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[av.VideoStream]]:
        while True:
            try:
                yield from container.demux(stream)
                return
            except BlockingIOError:  # macOS's way to say that the next frame is not there yet
                if self._closed.wait(0.002):
                    return

    def _publish(self, frame: Frame) -> None:
        self._received += 1
        if self._newest:
            self._newest.put(frame)
        else:
            self._newest = Newest(frame)
            self._answered.set()
