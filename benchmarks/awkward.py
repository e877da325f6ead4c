"""The inputs that `sweep.py` times: awkward.py DATA OUT"""

import sys
from itertools import cycle, product
from pathlib import Path

import av
import numpy as np
from PIL import Image

from berrysight.datasets.coco import read_coco
from berrysight.media.photos import read_photo

ACROSS, DOWN, CELL = 25, 16, 76
FRAMES, STEP = 90, 8


def crowd(data: Path) -> Image.Image:
    """A frame of Luke's validation fruit, side by side."""
    fruit = [
        Image.open(photo.path).resize((CELL, CELL), box=tuple(label.box.clip(0, photo.size * 2)))
        for photo in read_coco(data / "luke/val.json").photos
        for label in photo.labels
        if label.name == "ripe" and min(label.box[2:] - label.box[:2]) > CELL
    ]
    frame = Image.new("RGB", (ACROSS * CELL, DOWN * CELL))
    for (x, y), one in zip(product(range(ACROSS), range(DOWN)), cycle(fruit)):
        frame.paste(one, (x * CELL, y * CELL))
    return frame


def write_pan(pixels: np.ndarray, path: Path) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx265", 30, {"preset": "ultrafast", "x265-params": "log-level=none"})
        codec = stream.codec_context
        codec.width, codec.height, codec.bit_rate = 3840, 2160, 25_000_000
        for top in range(0, FRAMES * STEP, STEP):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels[top : top + 2160, :3840].copy(), "rgb24")))
        container.mux(stream.encode())


def main(data: Path, out: Path) -> None:
    (photos := out / "photos").mkdir(parents=True)
    pixels = read_photo(min((data / "large").iterdir())).pixels
    large = Image.fromarray(pixels)
    large.resize((160, 120)).save(photos / "thumbnail.jpg")
    large.resize((5184, 3888)).save(photos / "20-megapixels.jpg", quality=92)
    large.save(photos / "12-megapixels.heic", tile_size=512, enc_params={"preset": "ultrafast"})  # tiled, as phones do
    crowd(data).save(photos / "400-fruit.jpg", quality=92)
    write_pan(pixels, out / "4k-hevc.mp4")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
