import math
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycnn
from pycnn import InputError
from pycnn.datasets import context, imagefile, load
from tests.helpers import TESTS, stripes, write_folders, write_image

GREY = np.full((12, 12), 100, np.uint8)


def read(path):
    with imagefile.opened(path) as stored:
        return imagefile.displayed(stored)


def count(data):
    return len(data.train) + len(data.test)


def assert_labels_fit(data):
    for split in (data.train, data.test):
        assert_array_equal(split.images[:, :, 0, 0].argmax(axis=1) // 6, split.labels)


def test_class_folders():
    data = load(write_folders(each=5))
    assert (data.classes, data.shape, len(data.train), len(data.test)) == (
        ["ant", "bee"],
        (12, 12, 1),
        8,
        2,
    )
    assert_labels_fit(data)


def test_javacnns_flat_folder():
    for i, (x, y) in enumerate(zip(*stripes(20, 2), strict=True)):
        write_image(f"flat/{[2, 10][y]}_digit_{i}.pgm", x)
    data = load("flat")
    assert data.classes == ["2", "10"]
    assert_labels_fit(data)


@pytest.mark.parametrize("test", ["test", "val"])
def test_the_splits_share_one_class_list(test):
    write_folders("set/train")
    write_image(f"set/{test}/bee/only.png", GREY)
    data = load("set")
    assert (len(data.train), data.test.labels.tolist()) == (20, [1])


def test_litter_is_neither_a_class_nor_an_image():
    clean = load(write_folders()).fingerprint()
    for name in [
        "__MACOSX/ant/x.png",
        "ant/._x.png",
        ".ipynb_checkpoints/a.png",
        "bee/.ipynb_checkpoints/a.png",
    ]:
        write_image(Path("images", name), GREY)
    for name in [".DS_Store", "ant/Thumbs.db", "ant/notes.txt", "notes.txt"]:
        Path("images", name).write_text("litter")
    data = load("images")
    assert (data.fingerprint(), data.skipped) == (clean, {})


def test_every_format_counts_once():
    write_folders()
    for name in ["IMG_1.JPG", "b.jpg", "c.jpeg", "d.bmp", "e.gif", "f.webp", "g.tiff", "h.pgm"]:
        write_image(f"images/ant/{name}", GREY)
    assert count(load("images")) == 28


def test_mixed_sizes_and_modes_get_one_shape():
    red = Image.new("RGB", (300, 200), (204, 0, 0))
    for i, mode in enumerate(["RGB", "P", "CMYK", "RGBA"]):
        write_image(f"set/red/{i}.tiff", red.convert(mode))
        write_image(f"set/grey/{i}.png", np.full((90 + i, 70), 100, np.uint8))
    data = load("set")
    assert data.shape == (32, 32, 3) and "32 x 32" in data.notes[0]
    assert_array_equal(
        data.train.images[:, 9, 9], np.array([[100] * 3, [204, 0, 0]])[data.train.labels]
    )
    assert load("set", size=(8, 20), gray=True).shape == (8, 20, 1)


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_in_the_alpha_channel_gets_a_contrasting_ground(ink):
    pixels = np.full((4, 4, 4), ink, np.uint8)
    pixels[..., 3] = 255 * np.eye(4)
    found = read(write_image("a.png", pixels)).convert("L")
    assert_array_equal(found, np.where(np.eye(4), ink, 255 - ink))


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.pgm"])
def test_sixteen_bits(name):
    path = write_image(name, np.array([[0, 32768, 65535]] * 2, "i4" if "pgm" in name else "u2"))
    assert_allclose(np.asarray(read(path))[0], [0, 128, 255], atol=1)


def test_a_photo_is_turned_upright_before_it_is_resized():
    upright, exif = np.zeros((40, 20), np.uint8), Image.Exif()
    upright[:10], exif[0x0112] = 255, 6
    for name in ["a/1", "a/2", "a/3", "b/1", "b/2", "b/3"]:
        write_image(f"set/{name}.jpg", np.rot90(upright), exif=exif, quality=95)
    assert_allclose(load("set").train.images[0, ..., 0], upright, atol=20)


def test_a_broken_image_is_skipped_and_named():
    write_folders()
    Path("images/ant/short.png").write_bytes(Path("images/ant/0.png").read_bytes()[:60])
    Path("images/bee/IMG_7.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    data = load("images")
    reasons = {Path(file).name: reason for file, reason in data.skipped.items()}
    assert count(data) == 20 and set(reasons) == {"short.png", "IMG_7.HEIC"}
    assert "convert it" in reasons["IMG_7.HEIC"]


def test_an_image_past_pillows_limit_is_refused(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="too large"):
        read(write_image("a.png", GREY))


def test_one_class_is_refused():
    with pytest.raises(InputError, match="no classes"):
        load(write_folders(names=["ant"]))


def test_too_many_pixels_are_refused_unread():
    with pytest.raises(InputError, match="4 GiB"):
        load(write_folders(), size=20_000)


def test_progress_is_reported():
    shares = []
    load(write_folders(each=40), progress=lambda task, share: shares.append(share))
    assert min(shares) == 0 and 0.5 < max(shares) <= 1


@pytest.mark.parametrize(
    ("size", "shape", "scaled", "box"),
    [
        ((500, 375), (224, 224), (313, 235), (44, 6, 268, 230)),
        ((90, 200), (38, 76), (80, 177), (2, 70, 78, 108)),
    ],
)
def test_a_crop_is_the_middle_of_the_scaled_image(rng, size, shape, scaled, box):
    photo = Image.fromarray(rng.integers(0, 256, (30, 30, 3), np.uint8)).resize(size)
    expected = np.asarray(photo.resize(scaled, Image.Resampling.BICUBIC).crop(box), int)
    cropped = imagefile.prepare(photo, (*shape, 3), context.LoadContext(preparation="crop"))
    assert_allclose(cropped, expected, atol=1)


def test_grey_images_can_be_cropped_for_a_colour_net():
    data = load(write_folders(), size=8, channels=3, preparation="crop")
    assert (data.shape, data.preparation) == ((8, 8, 3), "crop")


@pytest.mark.parametrize(
    ("dtype", "white"), [("u2", 4095), ("i4", 255), ("i4", 2**31 - 1), ("f4", 1), ("f4", 65535)]
)
def test_deep_tiffs_look_as_in_a_viewer(dtype, white):
    ramp = (np.array([[0, 0.5, 1]] * 2) * white).astype(dtype)
    assert_allclose(np.asarray(read(write_image("a.tif", ramp)))[0], [0, 128, 255], atol=1)


def test_a_dark_deep_image_stays_darker_than_the_rest():
    for i in range(3):
        write_image(f"set/dark/{i}.tif", np.full((2, 2), 160, np.uint16))
        write_image(f"set/light/{i}.tif", np.full((2, 2), 4095, np.uint16))
    data = load("set")
    assert (np.unique(data.train.images).tolist(), data.pixel_max) == ([10, 255], 4095)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize(("dtype", "scale"), [("u1", 1), ("u2", 257)])
def test_a_rotated_tiff_is_upright(compression, dtype, scale):
    upright = np.arange(0, 240, 20, dtype).reshape(4, 3)
    path = write_image(
        "a.tif", np.rot90(upright) * scale, tiffinfo={274: 6}, compression=compression
    )
    with imagefile.opened(path) as stored:
        assert imagefile.upright_shape(stored) == (4, 3, 1)
    assert_array_equal(read(path), upright)


def test_avif():
    assert_allclose(imagefile.prepare(write_image("a.avif", GREY), (12, 12, 1)), 100, atol=2)


def test_heic_is_read_with_the_extra_and_names_it_without(monkeypatch):
    path = TESTS / "datasets" / "red.heic"  # 64 x 64 of (200, 30, 30)
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r'install "\.\[heic\]"'):
        patch.setitem(sys.modules, "pi_heif", None)
        read(path)
    pytest.importorskip("pi_heif")
    assert_allclose(imagefile.prepare(path, (4, 4, 3))[0, 0], [200, 30, 30], atol=4)


def test_a_limit_needs_memory_only_for_the_images_that_it_keeps(monkeypatch):
    expected = load(write_folders(each=20)).limit(6)
    monkeypatch.setattr("pycnn.datasets.context.MAX_PIXELS", 14 * 12 * 12)
    assert load("images", limit=6).fingerprint() == expected.fingerprint()
    with pytest.raises(InputError, match="too large"):
        load("images")


@pytest.mark.parametrize(
    "odd", [np.full((12, 12, 3), [200, 0, 0], "u1"), np.full((12, 12), 4000, "u2")]
)
def test_one_image_that_a_sample_misses_still_decides_colour_and_scale(odd):
    write_folders(each=40)
    write_image("images/ant/10.png", odd)  # the second in the order of the names
    data = load("images")
    assert data.shape[2] == 3 or data.pixel_max == 4095
    images = {f: x for p in (data.train, data.test) for f, x in zip(p.files, p.images, strict=True)}
    assert images["ant/10.png"][0, 0].tolist() in ([200, 0, 0], [249])
    assert_array_equal(images["bee/1.png"][..., 0], read("images/bee/1.png"))


def test_threads_read_the_same_data_in_the_same_order_and_leave_warnings_on(monkeypatch):
    root = write_folders(each=40)
    Path(root, "ant", "17.png").write_bytes(b"no image")
    filters, found = list(warnings.filters), []
    pycnn.set_threads(4)
    for seconds in (math.inf, -1):  # never threads, and always
        monkeypatch.setattr(context, "WORTH_A_THREAD", seconds)
        data = load(root)
        found.append((data.fingerprint(), data.train.files, data.skipped))
    assert found[0] == found[1] and len(data.skipped) == 1
    assert warnings.filters == filters
