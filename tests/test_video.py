import gc
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from helpers import assert_same_fruit
from PIL import Image

from berrysight.core.errors import VideoError
from berrysight.counting.counter import RowCounter, count_video
from berrysight.media import decode, video
from berrysight.media.encode import video_writer
from berrysight.media.find import find_videos
from berrysight.media.frame import Frame
from berrysight.media.video import Video

QUARTERS = np.array([[(200, 30, 40), (40, 160, 60)], [(20, 20, 20), (235, 235, 235)]], np.uint8)
CARD = QUARTERS.repeat(48, axis=0).repeat(80, axis=1)
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 80, 3), np.uint8), (320, 96))
PAN = [np.ascontiguousarray(TEXTURE[:, 2 * step : 2 * step + 160]) for step in range(60)]
FASTSTART = {"movflags": "faststart"}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
CONTAINERS = [("a.mp4", FASTSTART), ("a.mp4", FRAGMENTED), ("a.mkv", {}), ("a.avi", {}), ("a.ts", {})]
CODECS = {
    "libx264": {"preset": "veryfast", "crf": "12", "g": "10"},
    # With B-frames, x265 gives a clip of one frame a random decoding time.
    "libx265": {"preset": "ultrafast", "crf": "8", "x265-params": "log-level=none:keyint=10:bframes=0"},
}


def record(path, pictures, muxing=None, codec="libx264", stamps=None, prepare=None, metadata=None, **settings):
    """Writes RGB arrays or PyAV frames at 30 a second, or at `stamps` in milliseconds."""
    frames = [av.VideoFrame.from_ndarray(p, "rgb24") if isinstance(p, np.ndarray) else p for p in pictures]
    tick = Fraction(1, 1000 if stamps else 30)
    with av.open(f"file:{path}", "w", container_options=muxing) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, 30, CODECS.get(codec))
        usual = {"width": frames[0].width, "height": frames[0].height, "pix_fmt": "yuv420p", "time_base": tick}
        for name, value in (usual | settings).items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path, **options):
    with Video(path, **options) as frames:
        return list(frames)


def read_broken(path, message):
    frames = []
    with Video(path) as opened, pytest.raises(VideoError, match=message):
        frames.extend(opened)
    return frames


def packets(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, place, data):
    with path.open("r+b") as file:
        file.seek(place)
        file.write(data)


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


def quarters(pixels):
    height, width = pixels.shape[:2]
    return pixels[height // 4 :: height // 2, width // 4 :: width // 2].astype(int)


def from_yuv(rgb, red, blue, full=False, bits=8):
    """A frame made by the standards' formulas from R'G'B' in 0 to 1; `red` and `blue` are their shares of luma."""
    luma = rgb @ (red, 1 - red - blue, blue)
    chroma = (rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)
    planes = [255 * luma if full else 16 + 219 * luma]
    planes += [128 + (255 if full else 224) * cv2.resize(c, None, fx=0.5, fy=0.5) for c in chroma]
    codes = (np.concatenate(planes, axis=None) * 2 ** (bits - 8)).round().reshape(-1, rgb.shape[1])
    if bits == 8:
        return av.VideoFrame.from_ndarray(codes.astype(np.uint8), "yuv420p")
    return av.VideoFrame.from_ndarray(codes.astype(np.uint16), "yuv420p10le")


@pytest.mark.parametrize(("degrees", "mirrored"), list(product((0, 90, 180, 270), (False, True))))
def test_a_phone_video_is_turned_exactly_once(tmp_path, degrees, mirrored):
    path = record(tmp_path / "a.mp4", [CARD] * 2, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    upright = np.rot90(CARD, degrees // 90)[:, :: -1 if mirrored else 1]
    with Video(path, longest=80) as opened:
        frame = list(opened)[-1]
    assert opened.size == frame.size == upright.shape[1::-1]
    assert difference(frame.pixels, upright[::2, ::2]) < 5
    assert difference(frame.grey(40), cv2.cvtColor(upright[::4, ::4].copy(), cv2.COLOR_RGB2GRAY)) < 2


def test_wide_pixels_are_made_square(tmp_path):
    path = record(tmp_path / "a.mp4", [CARD], sample_aspect_ratio=2, prepare=lambda s: s.set_display_rotation(90))
    (frame,) = read(path)
    assert (frame.size, frame.pixels.shape, frame.grey(80).shape) == ((96, 320), (320, 96, 3), (80, 24))


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("matrix", "shares"), [(1, (0.2126, 0.0722)), (6, (0.299, 0.114)), (9, (0.2627, 0.0593))])
def test_colours_follow_the_tagged_matrix_and_range(tmp_path, matrix, shares, full):
    picture = from_yuv(CARD / 255, *shares, full)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 30, width=160, height=96, colorspace=matrix, color_range=1 + full)
        container.mux(stream.encode(picture) + stream.encode())
    for longest in (160, 100, 75):
        (frame,) = read(tmp_path / "a.mkv", longest=longest)
        assert np.abs(quarters(frame.pixels) - QUARTERS).max() <= 3
        assert quarters(frame.grey(longest))[1].tolist() == pytest.approx([20, 235], abs=1)


@pytest.mark.parametrize(
    ("codec", "layout"),
    [("mjpeg", "yuvj422p"), ("rawvideo", "yuyv422"), ("png", "rgb24"), ("ffv1", "yuv420p10le"), ("ffv1", "yuv420p")],
)
@pytest.mark.parametrize("longest", [1280, 91])
def test_any_pixel_format_and_odd_size(tmp_path, codec, layout, longest):
    card = np.ascontiguousarray(CARD[1:-1, 1:-1] if layout == "yuyv422" else CARD[1:, 1:])
    (frame,) = read(record(tmp_path / "a.avi", [card], codec=codec, pix_fmt=layout), longest=longest)
    assert np.abs(frame.pixels[[0, -1]][:, [0, -1]].astype(int) - QUARTERS).max() <= 5
    assert quarters(frame.grey(40))[1].tolist() == pytest.approx([20, 235], abs=3)


def test_grey_does_not_alias(tmp_path):
    stripes = np.tile(np.array([0, 255], np.uint8)[None, :, None], (96, 160, 3))
    for frame in (*read(record(tmp_path / "a.mp4", [stripes])), Frame.of(stripes, 0, 0)):
        assert np.ptp(frame.grey(70)) < 10


def test_a_users_array_is_a_frame():
    frame = Frame.of(CARD, 3, 0.1, longest=80)
    assert (frame.index, frame.time, frame.size, frame.grey(40).shape) == (3, 0.1, (160, 96), (24, 40))
    assert np.array_equal(frame.pixels, CARD[::2, ::2])


def hdr_twin(pixels, curve):
    """BT.2087's primaries and BT.2100's curves, with white where BT.2408 puts it."""
    to_wide = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = (pixels / 255) ** 2.4 @ to_wide.T * 203
    if curve == "pq":
        power = (light / 10_000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        luminance = np.maximum(light @ (0.2627, 0.6780, 0.0593), 1e-9)[..., None]
        scene = light / 1000 * (luminance / 1000) ** (-0.2 / 1.2)
        a = 0.17883277
        high = a * np.log(np.maximum(12 * scene - (1 - 4 * a), 1e-9)) + 0.5 - a * np.log(4 * a)
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)
    return from_yuv(signal, 0.2627, 0.0593, bits=10)


@pytest.fixture(scope="module")
def sdr(tmp_path_factory, scene):
    path = tmp_path_factory.mktemp("sdr") / "sdr.mp4"
    return read(record(path, [from_yuv(scene.pixels / 255, 0.299, 0.114)], codec="libx265"))[0]


@pytest.mark.parametrize(("curve", "tag"), [("hlg", 18), ("pq", 16)])
def test_hdr_gives_the_stages_of_its_sdr_twin(tmp_path, detector, scene, sdr, curve, tag):
    tags = {"pix_fmt": "yuv420p10le", "colorspace": 9, "color_primaries": 9, "color_trc": tag, "color_range": 1}
    (hdr,) = read(record(tmp_path / "hdr.mp4", [hdr_twin(scene.pixels, curve)], codec="libx265", **tags))
    assert difference(hdr.pixels, sdr.pixels) < 8
    assert_same_fruit(detector.detect(hdr.pixels), detector.detect(sdr.pixels))


def test_threads_may_share_frames(tmp_path):
    path = record(tmp_path / "a.mp4", PAN, pix_fmt="yuv420p10le", colorspace=9, color_trc=18)
    with ThreadPoolExecutor(4) as pool:
        jobs = [(pool.submit(f.grey, 40), pool.submit(lambda f=f: f.pixels)) for f in read(path)]
    for frame, (grey, pixels) in zip(read(path), jobs, strict=True):
        assert np.array_equal(frame.grey(40), grey.result())
        assert np.array_equal(frame.pixels, pixels.result())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_frame_has_its_own_time(tmp_path, name):
    stamps = [500, 533, 566, 700, 710, 2000, 2033]
    frames = read(record(tmp_path / name, PAN[:7], stamps=stamps))
    assert [frame.index for frame in frames] == list(range(7))
    assert [frame.time for frame in frames] == pytest.approx([(stamp - 500) / 1000 for stamp in stamps])


@pytest.mark.parametrize(
    ("name", "muxing"), [*CONTAINERS, ("a.mkv", {"live": "1"}), ("a.m2ts", {}), ("a.h264", {}), ("a.flv", {})]
)
def test_a_whole_file_is_read_to_its_end(tmp_path, name, muxing):
    frames = read(record(tmp_path / name, PAN, muxing))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 30, abs=0.002)
    assert difference(frames[-1].pixels, PAN[-1]) < 12


def test_time_goes_on_where_stamps_start_again(tmp_path):
    path = record(tmp_path / "a.ts", PAN[:16])
    path.write_bytes(path.read_bytes() * 2)
    times = []
    with Video(path) as opened, suppress(VideoError):  # the packets' counters start again too
        times.extend(frame.time for frame in opened)
    assert len(times) > 28
    assert 0 < np.diff(times).min() <= np.diff(times).max() < 0.2


@pytest.mark.parametrize("claimed", [10, 500])
def test_a_wrong_header_is_not_damage(tmp_path, claimed):
    avi, mkv = record(tmp_path / "a.avi", PAN), record(tmp_path / "a.mkv", PAN)
    overwrite(avi, avi.read_bytes().index(b"strh") + 40, struct.pack("<I", claimed))
    overwrite(mkv, mkv.read_bytes().index(b"\x44\x89\x88") + 3, struct.pack(">d", claimed * 1000 / 30))
    for path in (avi, mkv):
        with Video(path) as opened:
            assert opened.duration == pytest.approx(claimed / 30, abs=0.01)
            assert len(list(opened)) == 60


def test_frames_that_an_edit_list_hides_are_not_missing(tmp_path):
    frames = read(record(tmp_path / "a.mp4", PAN, stamps=list(range(-600, 1800, 40))))
    assert (len(frames), frames[0].time) == (45, 0)


def test_a_recording_that_starts_between_key_frames_is_whole(tmp_path):
    path = record(tmp_path / "a.ts", PAN)
    path.write_bytes(path.read_bytes()[packets(path)[4][0] :])
    assert len(read(path)) == 50


@pytest.mark.parametrize("one_thread", [10**9, 0])
@pytest.mark.parametrize(("name", "muxing"), CONTAINERS)
def test_a_file_cut_short_gives_its_frames_and_then_says_so(tmp_path, monkeypatch, name, muxing, one_thread):
    monkeypatch.setattr(video, "ONE_THREAD", one_thread)
    path = record(tmp_path / name, PAN, muxing)
    whole, (start, size) = path.read_bytes(), packets(path)[35]
    # A transport stream that ends between packets cannot be told from a whole one.
    for end in [start + size // 2 | 1] + [start] * (name != "a.ts"):
        path.write_bytes(whole[:end])
        assert 33 <= len(read_broken(path, r"cut short after 1\.\d s")) <= 36


@pytest.mark.parametrize("one_thread", [10**9, 0])
@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("place", [25, -2, -1])
def test_a_damaged_packet_is_passed_over_and_told_at_the_end(tmp_path, monkeypatch, codec, place, one_thread):
    monkeypatch.setattr(video, "ONE_THREAD", one_thread)
    path = record(tmp_path / "a.mp4", PAN, codec=codec)
    overwrite(path, packets(path)[place][0], b"\x7f" * 8)
    frames = read_broken(path, "damaged near")
    assert 50 <= len(frames) < 60
    assert frames[-1].time > 1.8


def test_damage_that_the_decoder_paints_over_is_told(tmp_path):
    path = record(tmp_path / "a.mp4", PAN)
    for start, size in packets(path)[20:41:10]:  # several, since garbage can pass for a picture
        overwrite(path, start + size // 4, np.random.default_rng(0).bytes(size // 2))
    assert read_broken(path, "damaged near")[-1].time > 1.9


def test_closing_ends_the_frames(tmp_path):
    with Video(record(tmp_path / "a.mp4", PAN[:9])) as opened:
        frames = iter(opened)
        frame = next(frames)
    assert list(frames) == []
    assert difference(frame.pixels, PAN[0]) < 12


def test_what_cannot_be_opened_says_why(tmp_path, monkeypatch):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 50)
    (tmp_path / "cut.mp4").write_bytes(record(tmp_path / "whole.mp4", PAN).read_bytes()[:20_000])
    for kind in ("JPEG", "HEIF"):
        Image.fromarray(CARD).save(tmp_path / f"{kind}.mp4", kind)
    with av.open(tmp_path / "sound.mp4", "w") as container:
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        sound.sample_rate = 48_000
        stream = container.add_stream("aac", 48_000)
        container.mux(stream.encode(sound) + stream.encode())
    record(tmp_path / "YCgCo.mp4", [CARD[:32, :32].copy()], colorspace=8)
    monkeypatch.setattr(decode, "MAX_PIXELS", 10_000)
    reasons = {"missing": "No such file|cannot find", "empty": "empty", "text": "not a video", "sound": "no video"}
    reasons |= {"cut": "cut short before its index", "JPEG": "a photo", "HEIF": "a photo", "whole": "160 x 96 .* limit"}
    reasons |= {"YCgCo": "colours"}
    for name, reason in reasons.items():
        with pytest.raises(VideoError, match=reason):
            Video(tmp_path / f"{name}.mp4")


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_does_not_open_other_files(tmp_path, playlist, name):
    record(tmp_path / "a.ts", PAN[:5])
    (tmp_path / name).write_text(playlist)
    with pytest.raises(VideoError, match="not a video"):
        Video(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="no colons in names")
@pytest.mark.parametrize("name", ["concat:a.mp4", "10:30 fraises é 苺 [1] %03d.mp4"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "a.mp4", PAN[:5])
    with video_writer(Path(name), (160, 96), 30) as write:
        write(CARD, 0)
    assert len(read(name)) == 1


def test_what_a_video_says_of_itself(tmp_path):
    with Video(record(tmp_path / "a.mp4", PAN, metadata={"creation_time": "2025-06-01T08:30:00Z"})) as opened:
        assert (opened.size, opened.rate, opened.duration) == ((160, 96), 30, pytest.approx(2))
        assert opened.recorded == datetime(2025, 6, 1, 8, 30, tzinfo=UTC)
    with Video(record(tmp_path / "a.h264", PAN)) as opened:
        assert (opened.duration, opened.recorded) == (None, None)


def test_a_title_that_is_not_utf_8(tmp_path):
    path = record(tmp_path / "a.avi", PAN, metadata={"title": "fraises ete"})
    path.write_bytes(path.read_bytes().replace(b"fraises ete", "fraises été".encode("cp1252")))
    assert len(read(path)) == len(PAN)


def test_frames_are_freed_as_the_reading_goes_on(tmp_path):
    path = record(tmp_path / "a.mp4", PAN, prepare=lambda stream: stream.set_display_rotation(90))
    gc.collect()
    gc.disable()  # pictures are large and few, so the collector comes too seldom for them
    try:
        with Video(path) as opened:
            assert all(frame.pixels.size and frame.grey(40).size for frame in opened)
            assert sum(type(thing) in (Frame, av.VideoFrame) for thing in gc.get_objects()) < 10
    finally:
        gc.enable()


def test_videos_are_found_in_folders(tmp_path):
    for name in ("a/10.mp4", "a/2.MOV", "a/._2.MOV", "a/2.LRV", "a/photo.jpg", "out/.berrysight-results", "out/2.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_videos([tmp_path, tmp_path / "a/10.mp4"]) == [tmp_path / "a/2.MOV", tmp_path / "a/10.mp4"]


@pytest.mark.parametrize("size", [(160, 96), (159, 95)])
def test_a_written_video_keeps_colours_and_times(tmp_path, size):
    path, times = tmp_path / "out" / "a.mp4", [0, 0.033, 0.5, 0.5, 0.51, 3]
    with video_writer(path, size, 29.97) as write:
        for time in times:
            write(CARD[: size[1], : size[0]], time)
    frames = read(path)
    assert [frame.time for frame in frames] == pytest.approx(times, abs=0.001)
    assert np.abs(quarters(frames[-1].pixels) - QUARTERS).max() <= 4
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")  # so that it plays while it loads
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 160, 96)
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)


def test_a_video_is_written_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), video_writer(tmp_path / "a.mp4", (160, 96), 30) as write:
        for index, picture in enumerate(PAN):
            write(picture, index / 30)
        raise KeyboardInterrupt
    with pytest.raises(VideoError, match="no frames"), video_writer(tmp_path / "a.mp4", (160, 96), 30):
        pass
    assert not list(tmp_path.iterdir())


def test_a_trimmed_phone_video_is_whole(real_data):
    with Video(real_data / "video" / "planters.mp4") as opened:  # its edit list hides 55 of its 809 frames
        assert sum(1 for _ in opened) == 754


def test_a_video_that_names_its_time_zone_keeps_its_own_day(tmp_path, detector):
    for zone in "2025-06-02T00:30:00+1400", "2025-06-02T23:30:00-1100":
        tags = {"creation_time": "2025-06-05T00:00:00Z", "com.apple.quicktime.creationdate": zone}
        with Video(record(tmp_path / "a.mov", PAN[:2], {"movflags": "use_metadata_tags"}, metadata=tags)) as opened:
            assert str(count_video(opened, RowCounter(detector), iter).day) == "2025-06-02"
