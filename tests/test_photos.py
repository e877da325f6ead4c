"""Photos as people bring them give the clean photo's fruit."""

import re
import struct
import zlib
from contextlib import suppress
from io import BytesIO
from itertools import product

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import assert_same_fruit
from PIL import Image, ImageCms

from berrysight import PhotoError
from berrysight.media.find import find_photos
from berrysight.media.photos import day_taken, photo_reader, read_photo

# How a camera stores an upright picture under each orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def encoded(image, kind, **options):
    file = BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(file, quality=90, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(file, kind, **({"quality": 95} if kind != "TIFF" else {}), compress_level=1, **options)
    return file.getvalue()


def oriented(image, kind, orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x0110] = orientation, "a camera"
    return encoded(image.transpose(STORED[orientation]), kind, exif=exif.tobytes())


@pytest.fixture(scope="module")
def clean(detector, scene):
    return detector.detect(scene.pixels)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_orientation_is_applied_once(picture, kind, orientation):
    small = picture.reduce(4)
    photo = read_photo(oriented(small, kind, orientation))
    assert photo.size == small.size
    assert np.abs(photo.pixels.astype(int) - np.asarray(small)).mean() < 6


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_turned_pil_image_is_upright_and_keeps_its_result(detector, picture, clean, kind):
    image = Image.open(BytesIO(oriented(picture, kind, 6)))
    assert_same_fruit(detector.detect(image), clean)
    assert_same_fruit(detector.detect(image), clean)


def test_a_large_turned_jpeg_has_boxes_in_its_upright_pixels(detector, picture, clean):
    found = detector.detect(oriented(picture.resize((3840, 2160)), "JPEG", 6))
    scaled = type(clean)(clean.boxes * 3, clean.scores, clean.class_ids, clean.ripeness, clean.classes, 3840, 2160)
    assert_same_fruit(found, scaled)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF", "AVIF"])
def test_formats_are_read_by_content(detector, picture, clean, tmp_path, kind):
    path = tmp_path / "wrong.JPG"
    path.write_bytes(encoded(picture, kind))
    assert_same_fruit(detector.detect(path), clean)


def test_the_second_frame_of_an_mpo_is_not_counted(detector, picture, clean):
    data = encoded(picture, "MPO", save_all=True, append_images=[picture.rotate(180)])
    assert Image.open(BytesIO(data)).n_frames == 2
    assert_same_fruit(detector.detect(data), clean)


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("P", "PNG")])
def test_pixel_formats(detector, picture, clean, mode, kind):
    image = picture.quantize() if mode == "P" else picture.convert(mode)
    assert_same_fruit(detector.detect(encoded(image, kind)), clean)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits(scene, suffix, grey):
    pixels = scene.pixels[::4, ::4, [1, 1, 1] if grey else [0, 1, 2]]
    deep = (pixels[..., 0] if grey else pixels[..., ::-1]).astype(np.uint16) * 257
    assert np.array_equal(read_photo(cv2.imencode(suffix, deep)[1].tobytes()).pixels, pixels)


def test_erased_fruit_are_not_found(detector, scene):
    alpha = np.full((720, 1280, 1), 255, np.uint8)
    alpha[:, 640:] = 0
    found = detector.detect(encoded(Image.fromarray(np.dstack([scene.pixels, alpha])), "PNG"))
    assert len(found) > 0
    assert found.boxes[:, 0].max() < 640


def display_p3():
    """sRGB's profile with Display P3's primaries: the two share a white point and a tone curve."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag, 128) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def test_display_p3_becomes_srgb(detector, picture, scene, clean):
    wide = ImageCms.profileToProfile(picture, ImageCms.createProfile("sRGB"), BytesIO(display_p3()))
    red = scene.pixels[..., 0] > 2 * scene.pixels[..., 1].astype(int) + 50
    assert np.abs(np.asarray(wide).astype(int) - scene.pixels)[red].mean() > 8
    data = encoded(wide, "PNG", icc_profile=display_p3())
    assert np.abs(read_photo(data).pixels.astype(int) - scene.pixels)[red].mean() < 2
    assert_same_fruit(detector.detect(data), clean)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_garbled_exif_is_passed_over(picture, kind):
    assert read_photo(encoded(picture.reduce(8), kind, exif=b"Exif\0\0garbled text", dpi=(72, 72))).size == (160, 90)


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_damaged_header_gives_a_photo_or_an_error(picture, kind):
    whole, rng, failures = oriented(picture.reduce(16), kind, 6), np.random.default_rng(0), 0
    for _ in range(100):
        data = bytearray(whole)
        data[rng.integers(400)] = rng.integers(256)
        try:
            assert read_photo(data, lambda _: (8, 8)).pixels.shape == (8, 8, 3)
        except PhotoError:
            failures += 1
    assert 0 < failures < 100


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.filterwarnings("ignore:::PIL")
def test_tags_of_any_type_and_length_give_a_photo_or_an_error(picture, kind):
    whole, read = oriented(picture.reduce(16), kind, 6), 0
    start = re.search(rb"MM\0\*|II\*\0", whole).end()
    for place, value in product(range(start, start + 100), (0, 2, 5)):
        data = whole[:place] + bytes([value]) + whole[place + 1 :]
        with suppress(PhotoError):
            assert day_taken(data) is None and read_photo(data, lambda _: (8, 8)).pixels.shape == (8, 8, 3)
            read += 1
    assert read


def test_a_broken_profile_is_passed_over(picture):
    small = picture.reduce(8)
    assert np.array_equal(read_photo(encoded(small, "PNG", icc_profile=b"junk")).pixels, np.asarray(small))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_grey_photo_gives_fruit_and_a_note(detector, picture, clean, mode):
    found = detector.detect(encoded(picture.convert("L").convert(mode), "JPEG"))
    assert len(found) >= 0.75 * len(clean)
    assert "ripeness needs colour" in found.notes[0]
    assert clean.notes == ()


def test_path_bytes_image_and_array_agree_exactly(detector, picture, tmp_path):
    path = tmp_path / "row.jpg"
    picture.save(path)
    image = Image.open(path)
    sources = path, str(path), path.read_bytes(), image, np.asarray(Image.open(path))
    first, *others = (detector.detect(source).to_dict() for source in sources)
    assert first["total"] > 0
    assert all(other == first for other in others)
    assert image.size == picture.size


def test_array_views_are_read_as_they_look(detector, scene, clean):
    bgr = np.ascontiguousarray(scene.pixels[..., ::-1])
    assert detector.detect(bgr[..., ::-1]).to_dict() == clean.to_dict()


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 5000, 3), (5000, 3, 3), (37, 53)])
def test_any_shape_runs(detector, shape):
    found = detector.detect(np.zeros(shape, np.uint8))
    assert (found.height, found.width, len(found)) == (*shape[:2], 0)


@pytest.mark.parametrize("array", [np.zeros((8, 8, 3)), np.zeros((3, 64, 64), np.uint8), np.zeros((0, 0, 3), np.uint8)])
def test_unclear_arrays_are_refused(detector, array):
    with pytest.raises(PhotoError, match="must be"):
        detector.detect(array)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.95])
def test_a_file_cut_short_fails(picture, kind, kept):
    data = encoded(picture.reduce(4), kind)
    with pytest.raises(PhotoError):
        read_photo(data[: int(len(data) * kept)])


def test_a_motion_photo_is_read(detector, picture):
    data = encoded(picture, "JPEG")
    assert detector.detect(data + b"\0\0\0\x18ftypmp42" * 999).to_dict() == detector.detect(data).to_dict()


@pytest.mark.parametrize("side", [16_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_huge_photo_is_refused_from_its_header(side):
    data = bytearray(encoded(Image.new("RGB", (1, 1)), "PNG"))
    struct.pack_into(">II", data, 16, side, side)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    with pytest.raises(PhotoError, match="limit of 250 megapixels"):
        read_photo(data)


def test_a_200_megapixel_photo_is_read(detector):
    found = detector.detect(encoded(Image.new("L", (16320, 12240)), "JPEG"))
    assert (found.width, found.height) == (16320, 12240)


def test_folders_give_photos_of_any_name_but_not_their_copies(picture, tmp_path):
    for name, kind in ("IMG_1", "JPEG"), ("IMG_2.dat", "PNG"), ("IMG_1.THM", "JPEG"), ("IMG_1.dng", "TIFF"):
        picture.reduce(16).save(tmp_path / name, kind)
    assert [path.name for path in find_photos([tmp_path])] == ["IMG_1", "IMG_2.dat"]


def test_folders_give_each_photo_once_and_no_litter(tmp_path):
    photos = ["2.JPG", "10.jpg", "a [1]/fraise é.heic", "苺/1.png"]
    for name in [*photos, "._2.JPG", "Thumbs.db", "notes.txt", "__MACOSX/2.jpg", ".thumbnails/1.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "苺/loop").symlink_to(tmp_path)
    assert find_photos([tmp_path, tmp_path / "10.jpg"]) == [tmp_path / name for name in photos]


def test_an_orientation_in_xmp_alone_is_passed_over_as_browsers_do():
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    assert read_photo(encoded(Image.new("RGB", (96, 64)), "JPEG", xmp=xmp)).size == (96, 64)


def test_a_ripe_red_in_an_hdr_heif_stays_red():
    pq = Image.new("RGB", (64, 64), (121, 78, 66))  # sRGB's (200, 30, 40), in BT.2020 on the PQ curve
    photo = read_photo(encoded(pq, "HEIF", color_primaries=9, transfer_characteristics=16, matrix_coefficients=9))
    assert np.abs(photo.pixels[32, 32] - np.array([200, 30, 40])).max() < 15


@pytest.mark.parametrize("size", [(64, 64), (101, 77), (7, 300)])
def test_a_heif_gives_the_pixels_that_pillow_does(picture, size):
    file = BytesIO()
    Image.new("RGB", (40, 40)).save(file, "HEIF", save_all=True, append_images=[picture.resize(size)], primary_index=1)
    pixels = read_photo(file.getvalue()).pixels
    assert pixels.shape[1::-1] == size and np.array_equal(pixels, read_photo(Image.open(file)).pixels)


def test_a_ripe_red_in_an_hdr_avif_stays_red():
    plain = encoded(Image.new("RGB", (64, 64), (121, 78, 66)), "AVIF")
    start = plain.index(b"colrnclx") + 8
    tagged = plain[:start] + bytes([0, 9, 0, 16]) + plain[start + 4 :]  # Pillow cannot write these tags
    assert np.abs(read_photo(tagged).pixels[32, 32] - np.array([200, 30, 40])).max() < 15


def test_a_photo_read_at_two_sizes_is_decoded_once(picture, tmp_path):
    picture.save(path := tmp_path / "a.png", compress_level=0)
    read, wanted = photo_reader(path), read_photo(path, lambda _: (640, 360))
    read(lambda _: (320, 180))
    path.unlink()
    assert np.array_equal(read(lambda _: (640, 360)).pixels, wanted.pixels)
