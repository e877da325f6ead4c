"""What files and cameras have in common: choosing a stream, decoding it, and showing its pictures upright."""

from __future__ import annotations

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from berrysight.core.errors import VideoError
from berrysight.media.frame import View
from berrysight.media.turn import NO_TURN, Turn

MAX_PIXELS = 40_000_000  # 8K fits


def video_stream(container: InputContainer, one_thread: int) -> av.VideoStream:
    """The main video stream, set up to decode on two threads if it has more pixels than `one_thread`."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & Disposition.attached_pic:
        raise VideoError("holds no video")
    if (codec := stream.codec_context) is None:
        raise VideoError("its kind of video cannot be decoded")
    if codec.width * codec.height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 1_000_000} megapixels a frame"
        raise VideoError(f"{codec.width} x {codec.height} pixels is over the limit of {limit}")
    codec.options = {"max_pixels": str(MAX_PIXELS)}  # a stream may grow midway
    # Never more: PyAV hides an error among the packets that further threads still hold at the end.
    codec.thread_type = "FRAME"
    codec.thread_count = 2 if codec.width * codec.height > one_thread else 1
    return stream


def decode(stream: av.VideoStream, packet: av.Packet[av.VideoStream] | None) -> tuple[list[av.VideoFrame], bool]:
    """The good pictures that a packet releases, and whether anything was damaged. None releases the last ones."""
    if packet is not None and packet.is_corrupt:
        return [], True
    try:
        pictures = stream.decode(packet)
    except av.FFmpegError:
        return [], True
    good = [picture for picture in pictures if not picture.is_corrupt]
    return good, len(good) < len(pictures)


def view_of(stream: av.VideoStream, picture: av.VideoFrame, longest: int) -> View:
    """Call it once a stream: reading a picture's side data keeps it alive until the garbage collector runs."""
    return View(longest, _turn(picture), float(stream.sample_aspect_ratio or 1))


def _turn(picture: av.VideoFrame) -> Turn:
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return NO_TURN
    # A stored (x, y) is shown at (a x + c y, b x + d y). The angle alone would lose a mirroring.
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
