"""Writing an H.264 MP4 that plays in browsers and on phones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from berrysight.core.arrays import Pixels
from berrysight.core.errors import BerrysightError, VideoError
from berrysight.core.files import replacing
from berrysight.media.resize import Size, resize

TICK = Fraction(1, 90_000)
QUALITY = {"preset": "ultrafast", "crf": "23"}


@contextmanager
def video_writer(path: Path, size: Size, rate: float) -> Iterator[Callable[[Pixels, float], None]]:
    """Give `write(rgb, seconds)`. The file appears only once the block has finished."""
    with _mp4(path) as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), QUALITY)
        # Colour is stored for blocks of 2 x 2 pixels, so an odd side gets its last line twice.
        right, below = size[0] % 2, size[1] % 2
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = size[0] + right, size[1] + below, "yuv420p"
        stream.time_base = codec.time_base = TICK
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        reformatter = VideoReformatter()
        last = -1

        def write(rgb: Pixels, time: float) -> None:
            nonlocal last
            even: Pixels = cv2.copyMakeBorder(resize(rgb, size), 0, below, 0, right, cv2.BORDER_REPLICATE)
            picture = reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(even, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            last = max(last + 1, round(time / TICK))  # MP4 refuses two frames at one time
            picture.pts, picture.time_base = last, TICK
            container.mux(stream.encode(picture))

        yield write
        if last < 0:
            raise VideoError("no frames to write")
        container.mux(stream.encode())


@contextmanager
def _mp4(path: Path) -> Iterator[OutputContainer]:
    try:
        with replacing(path) as scratch, av.open(f"file:{scratch}", "w", "mp4", {"movflags": "faststart"}) as container:
            yield container
    except av.FFmpegError as error:
        raise BerrysightError(f"{path} could not be written: {error.strerror}") from error
