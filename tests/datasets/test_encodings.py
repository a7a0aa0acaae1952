"""A data set has one encoding: of numbers, of tags, and of the brightness of deep images."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import pycnn
from pycnn import InputError
from pycnn.datasets import load
from tests.helpers import write_image


def write_table(header, cells, name="labels", first=0):
    """An image for each row, whose grey is its number."""
    for i, _ in enumerate(cells, first):
        write_image(f"set/images/p{i}.png", np.full((2, 2), i, np.uint8))
    rows = [f"p{i}.png{header[4]}{cell}" for i, cell in enumerate(cells, first)]
    Path(f"set/{name}.csv").write_text("\n".join([header, *rows]), encoding="utf-8")


def labels_of(data):
    """In the order of the rows: numbers, or the names of tags."""
    rows = {}
    for part in (data.train, data.test):
        for image, label in zip(part.images, part.labels, strict=True):
            names = data.classes and [data.classes[i] for i in np.flatnonzero(label)]
            rows[image.item(0)] = names if data.classes else label.item()
    return [rows[i] for i in sorted(rows)]


@pytest.mark.parametrize(
    ("header", "cells", "values"),
    [
        ("file,area", ["950", '"1,011.5"', '"1,072"'], [950, 1011.5, 1072]),
        ("file,area", ["950", '"1,011,000"', '"1,072"'], [950, 1_011_000, 1072]),
        ("file;area", ["950", "1.011,5", "1,072"], [950, 1011.5, 1.072]),
        ("file;area", ["0,5", "1,011", "-2"], [0.5, 1.011, -2]),
        ("file,area", ["0.5", "1.011", "1e-3"], [0.5, 1.011, 0.001]),
    ],
)
def test_a_column_has_one_decimal_mark(header, cells, values):
    write_table(header, cells * 2)
    assert labels_of(load("set", task="numbers")) == values * 2


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["950", '"1,011"', '"1,072"'], "line 3: 1,011 could be 1011 or 1.011"),
        (["1 011", "2 500", "3 000"], "line 2: expected a number .* found '1 011'"),
        (["0.5", '"0,5"', "7"], "line 3: expected a number with the decimal mark"),
    ],
)
def test_a_doubtful_decimal_mark_is_refused_by_its_line(cells, cause):
    write_table("file,area", cells * 2)
    with pytest.raises(InputError, match=cause):
        load("set", task="numbers")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("file,hat,smile", ["1,1", "1,-1", "-1,1"]),
        ("file,hat,smile", ["TRUE,TRUE", "TRUE,FALSE", "FALSE,TRUE"]),
        ("file,tags", ["\"('hat', 'smile')\"", "\"('hat',)\"", "\"('smile',)\""]),
        ("file,tags", ["\"['hat', 'smile']\"", "['hat']", "['smile']"]),
        ("file,tags", ["hat smile", "hat", "smile"]),
    ],
)
def test_tags_in_every_spelling(header, cells):
    write_table(header, cells * 2)
    assert labels_of(load("set", task="tags")) == [["hat", "smile"], ["hat"], ["smile"]] * 2


def test_a_tag_that_may_be_uncertain_is_refused():
    write_table("file,hat,smile", ["1,1", "1,0", "0,1", "0,-1", "1,0", "0,1"])
    with pytest.raises(InputError, match="line 5: expected 0 or 1 for smile, found -1"):
        load("set", task="tags")


def test_all_splits_have_one_separator_of_tags():
    write_table("file,label", ["Mass|Nodule", "No Finding", "Mass"] * 2, "train")
    write_table("file,label", ["No Finding", "Nodule"], "test", first=6)
    data = load("set", task="tags")
    assert data.classes == ["Mass", "No Finding", "Nodule"]
    assert labels_of(data)[6:] == [["No Finding"], ["Nodule"]]


def write_deep_colour_png(path, pixels):
    """Pillow writes no 16-bit colour."""

    def chunk(kind, content):
        body = kind + content
        return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">2I5B", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def write_deep_colour_tiff(path, pixels):
    height, width, _ = pixels.shape
    tags = {256: width, 257: height, 258: 16, 259: 1, 262: 2, 273: 8, 277: 3, 279: 2 * pixels.size}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = struct.pack("<2sHI", b"II", 42, 8 + 2 * pixels.size) + pixels.astype("<u2").tobytes()
    Path(path).write_bytes(start + struct.pack("<H", len(tags)) + entries + bytes(4))


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize(
    ("suffix", "channels", "write"),
    [
        ("png", 1, write_image),
        ("tif", 1, write_image),
        ("png", 3, write_deep_colour_png),
        ("tif", 3, write_deep_colour_tiff),
    ],
)
def test_deep_images_share_one_scale_which_predict_keeps(suffix, channels, write, white):
    ramp = np.linspace(0, 1, 4 * channels).reshape(2, 2, channels)
    for name, share in [("dim", 0.05), ("lit", 1)]:
        Path("set", name).mkdir(parents=True)
        for i in range(4):
            write(f"set/{name}/{i}.{suffix}", np.rint(share * white * ramp).astype(np.uint16))
    data = load("set", split="random")
    assert data.pixel_max == white
    assert_allclose(data.train.images[[0, -1]], [0.05 * 255 * ramp, 255 * ramp], atol=1)
    run = pycnn.train(data, net="linear", epochs=1, progress=False)
    (seen,) = pycnn.predict(run, f"set/dim/0.{suffix}")
    assert_allclose(seen.picture, 0.05 * 255 * ramp, atol=1)


def test_values_far_below_zero_are_kept():
    scan = np.array([[-1000, 0], [500, 1000]], np.float32)
    for name in ["a/0", "a/1", "a/2", "b/0", "b/1", "b/2"]:
        write_image(f"set/{name}.tif", scan)
    assert_allclose(load("set").train.images[0, ..., 0], (scan + 1000) / 2000 * 255, atol=1)
    window = load("set", pixel_min=-500, pixel_max=500).train.images[0, ..., 0]
    assert_allclose(window, [[0, 128], [255, 255]], atol=1)
    with pytest.raises(InputError, match="pixel_max"):
        load("set", pixel_min=-500)


def test_a_tiff_with_several_pages_is_left_out_and_named():
    page = Image.new("L", (4, 4))
    for name in ["a/0", "a/1", "a/2", "b/0", "b/1", "b/2"]:
        write_image(f"set/{name}.tif", page)
    write_image("set/a/stack.tif", page, save_all=True, append_images=[page])
    assert "several pages" in load("set").skipped["set/a/stack.tif"]
