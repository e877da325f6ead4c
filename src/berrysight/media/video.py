"""Reading a video file to its end, and saying so when it is not whole."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from itertools import chain
from pathlib import Path
from stat import S_ISREG
from threading import Lock
from typing import Self

import av
from av.container import InputContainer

from berrysight.core.errors import VideoError
from berrysight.media.clock import Clock
from berrysight.media.decode import decode, video_stream, view_of
from berrysight.media.ending import is_cut_short
from berrysight.media.frame import LONGEST, Frame
from berrysight.media.photos import holds_photo

# Named, because playlists and some other formats open further files or addresses.
FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,h264,hevc,m4v,ivf,yuv4mpegpipe"
USUAL_RATE = 30
ONE_THREAD = 1280 * 720  # pixels; a second thread costs more processor time, and pays once decoding is most of the work
CAMERAS_ZONE = "the camera's"  # the name of a time zone that the file itself gives


class Video:
    """The frames of a file, once. A file that is not whole raises VideoError after its last good frame."""

    def __init__(self, path: str | os.PathLike[str], longest: int = LONGEST) -> None:
        self.path = Path(path)
        self._lock = Lock()  # closing while another thread decodes would crash FFmpeg
        self._container = _open(self.path)
        try:
            stream = video_stream(self._container, ONE_THREAD)
            self.rate = float(stream.guessed_rate or USUAL_RATE)
            self.duration = _duration(self._container, stream)
            self.recorded = _recorded(self._container)
            frames = self._read(stream, longest)
            first = next(frames, None)  # only a decoded picture tells how it is turned
            if first is None:
                raise VideoError("holds no frames")
            _ = first.pixels  # so that colours which cannot be converted are refused now
        except BaseException:
            self.close()
            raise
        self.size = first.size
        self._frames: Iterator[Frame] = chain([first], frames)

    def __iter__(self) -> Iterator[Frame]:
        while True:
            with self._lock:
                frame = next(self._frames, None)
            if frame is None:
                return
            yield frame

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._frames = iter(())  # frees the decoder's pictures now, not at the next garbage collection
            self._container.close()

    def _read(self, stream: av.VideoStream, longest: int) -> Iterator[Frame]:
        view, clock, count = None, Clock(1 / self.rate), 0
        damaged_at: float | None = None
        for pictures, damaged in self._decoded(stream):
            if damaged and damaged_at is None:
                damaged_at = clock.time
            for picture in pictures:
                view = view or view_of(stream, picture, longest)
                yield Frame(picture, count, clock.advance(self._stamp(stream, picture)), view)
                count += 1
        if is_cut_short(self.path, stream):
            raise VideoError(f"cut short after {clock.time:.1f} s")
        if damaged_at is not None:
            raise VideoError(f"damaged near {damaged_at:.1f} s; {count} frames could be read")

    def _decoded(self, stream: av.VideoStream) -> Iterator[tuple[list[av.VideoFrame], bool]]:
        started = False  # a recording of a stream begins between key frames, which is no damage
        try:
            for packet in self._container.demux(stream):
                started = started or packet.is_keyframe
                if packet.size:  # an empty one would tell the decoder that the stream has ended
                    pictures, damaged = decode(stream, packet)
                    yield pictures, damaged and started
        except av.FFmpegError:
            yield [], True
        yield decode(stream, None)

    def _stamp(self, stream: av.VideoStream, picture: av.VideoFrame) -> float | None:
        # AVI stores no times for showing, and FFmpeg's guesses are out of order where there are B-frames.
        ticks = picture.dts if self._container.format.name == "avi" else picture.pts
        return None if ticks is None or not stream.time_base else float(ticks * stream.time_base)


def _open(path: Path) -> InputContainer:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise VideoError("not a file")
        if not status.st_size:
            raise VideoError("the file is empty")
        if holds_photo(path):  # FFmpeg would take a HEIC for an MP4
            raise VideoError("a photo, not a video")
        return av.open(f"file:{path}", container_options=options)
    except (FileNotFoundError, PermissionError) as error:
        raise VideoError(error.strerror) from error
    except (av.FFmpegError, OSError) as error:
        raise VideoError("not a video, or cut short before its index (MP4, MOV, MKV, WebM, AVI, TS)") from error


def _duration(container: InputContainer, stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def _recorded(container: InputContainer) -> datetime | None:
    # Apple's has the local time zone, and survives trimming and exporting.
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(container.metadata.get(key, ""))
            if moment.year > 1970:  # else the camera's clock was never set
                offset = None if key == "creation_time" else moment.utcoffset()
                return moment if offset is None else moment.replace(tzinfo=timezone(offset, CAMERAS_ZONE))
    return None
