import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

from pycnn import predict
from pycnn.datasets import load
from pycnn.datasets.digits import are_digits, redraw
from tests.helpers import stripes, write_image, write_npz


def prepare_digit(image):
    return redraw(image)[0]


def photograph(digit, rng):
    """Dark ink on shaded, noisy paper: large, and off centre."""
    side, ink = int(rng.integers(120, 280)), Image.new("L", (400, 300))
    enlarged = Image.fromarray(digit[..., 0]).resize((side, side), Image.Resampling.BICUBIC)
    ink.paste(enlarged, (int(rng.integers(400 - side)), int(rng.integers(300 - side))))
    down, across = np.indices((300, 400)) / 400 - 0.45
    paper = rng.uniform(140, 200) + rng.uniform(-70, 70) * down + rng.uniform(-70, 70) * across
    grey = paper * (1 - rng.uniform(0.5, 0.9) * np.asarray(ink) / 255) + rng.normal(
        0, 6, paper.shape
    )
    return (grey[..., None] * [1, 0.97, 0.9]).clip(0, 255).astype(np.uint8)


def rule(page, rng):
    """Print lines on the page: tilted, not quite parallel, and half the time with a margin."""
    lines = Image.new("L", (1200, 900))  # three times as large, for smooth lines
    pen = ImageDraw.Draw(lines)
    tilt, fan = rng.uniform(-0.15, 0.15), rng.uniform(0.95, 1.05)
    width, darkness = int(rng.integers(3, 9)), int(rng.uniform(30, 90))
    for y in np.arange(-300, 1200, rng.uniform(70, 200)):
        pen.line([0, y, 1200, fan * y + 1200 * tilt], darkness, width)
    if rng.random() < 0.5:
        x = rng.uniform(150, 450)
        pen.line([x, 0, x - 900 * tilt, 900], int(1.2 * darkness), width)
    return page * (1 - np.asarray(lines.reduce(3)) / 255)


def room(rng):
    """Boxes, discs and cables of any shade, on a wall that is plain or mottled."""
    mottle = rng.normal(rng.uniform(30, 150), rng.uniform(0, 40), (rng.integers(5, 60), 40))
    wall = Image.fromarray(mottle.clip(0, 255).astype(np.uint8)).resize((400, 300))
    pen = ImageDraw.Draw(wall)
    for _ in range(rng.integers(20, 120)):
        corner = rng.uniform(-30, (400, 300))
        box, shade = [*corner, *(corner + rng.uniform(5, 80, 2))], int(rng.integers(240))
        [pen.rectangle, pen.ellipse][rng.integers(2)](box, shade)
        if rng.random() < 0.3:
            pen.line(list(rng.uniform(0, 400, 4)), shade, int(rng.integers(1, 6)))
    return np.asarray(wall)


def snapshot(digit, rng, ruled=False, thumb=False, clutter=False):
    """A digit near the middle of a page, which may be ruled, held by a thumb, and in a room."""
    side, ink = int(rng.integers(80, 170)), Image.new("L", (400, 300))
    x, y = rng.integers((160, 125), (240, 175))
    enlarged = Image.fromarray(digit[..., 0]).resize((side, side), Image.Resampling.BICUBIC)
    ink.paste(enlarged, (x - side // 2, y - side // 2))
    down, across = np.mgrid[-y : 300 - y, -x : 400 - x]

    def axes(angle):
        """Each pixel's distance from the digit, along this direction and square to it."""
        cos, sin = np.cos(angle), np.sin(angle)
        return across * cos + down * sin, down * cos - across * sin

    grey = rng.uniform(170, 230) * (1 - rng.uniform(0.5, 0.9) * np.asarray(ink) / 255)
    if ruled:
        grey = rule(grey, rng)
    if clutter:
        behind, tilt = room(rng), rng.uniform(-0.3, 0.3)
        for edge in rng.permutation(4)[: rng.integers(1, 5)]:
            along, _ = axes(tilt + edge * np.pi / 2 + rng.uniform(-0.05, 0.05))
            grey = np.where(along > side / 2 + rng.uniform(15, 70), behind, grey)
    if thumb:
        along, aside = axes(rng.uniform(0, 2 * np.pi))
        radius = rng.uniform(18, 40)
        along -= side / 2 + rng.uniform(10, 40) + radius  # from the centre of the thumb's tip
        from_bone = np.hypot(along.clip(max=0), aside) / radius
        nail = np.hypot((along - 5) / 1.3, aside) < 0.6 * radius
        creases = (along > radius) & (along % 17 < 2)
        skin = rng.uniform(70, 170) * (1 - 0.3 * from_bone**2 + 0.2 * nail - 0.2 * creases)
        shadow = 1 - 0.3 * (1.5 - from_bone).clip(0, 1)
        grey = np.where(from_bone < 1, skin, grey * shadow)
    light = 1 + rng.uniform(0, 0.001) * axes(rng.uniform(0, 2 * np.pi))[0]
    return (grey * light + rng.normal(0, 4, grey.shape)).clip(0, 255).astype(np.uint8)


def test_photographed_digits_are_read(mnist, reader, rng):
    digits = mnist.test.take(np.arange(50))
    files = [write_image(f"{i}.jpg", photograph(x, rng)) for i, x in enumerate(digits.images)]
    read = [int(prediction.label) for prediction in predict(reader, files)]
    assert np.mean(read == digits.labels) >= 0.94


@pytest.mark.parametrize("kind", ["ruled", "thumb", "clutter", "ruled thumb clutter"])
def test_only_what_lies_on_the_paper_is_ink(mnist, reader, rng, kind):
    digits = mnist.test.take(np.arange(12))
    photos = [snapshot(x, rng, **dict.fromkeys(kind.split(), True)) for x in digits.images]
    predictions = predict(reader, [write_image(f"{i}.jpg", x) for i, x in enumerate(photos)])
    assert not any(p.note or p.problem for p in predictions)
    assert np.mean([int(p.label) for p in predictions] == digits.labels) > 0.9


def test_blank_ruled_paper_is_blank(rng):
    for _ in range(4):
        photo = snapshot(np.zeros((28, 28, 1), np.uint8), rng, ruled=True)
        assert redraw(Image.fromarray(photo))[1] == 0


@pytest.mark.parametrize("kind", ["tight crop", "sharp shadow"])
def test_a_digit_that_the_paper_does_not_surround_is_kept(mnist, kind):
    for digit in mnist.test.images[:5, ..., 0]:
        ink = Image.fromarray(digit).resize((140, 140), Image.Resampling.BICUBIC)
        if kind == "tight crop":
            page = 255 - np.asarray(ink.crop(ink.getbbox()))
        else:
            page = 255 - np.asarray(ink)
            page[75:] //= 2
        seen = prepare_digit(Image.fromarray(page))
        assert np.corrcoef(seen.ravel(), digit.ravel())[0, 1] > 0.8


def test_mnists_own_digits_stay_as_they_are(mnist):
    digits = mnist.test.images[:2000, ..., 0]
    assert_array_equal([prepare_digit(Image.fromarray(x)) for x in digits], digits)


def test_blank_paper_is_reported(reader, rng):
    photo = write_image("paper.jpg", photograph(np.zeros((28, 28, 1), np.uint8), rng))
    for prediction in predict(
        reader, [photo, write_image("white.png", np.full((9, 9), 255, "u1"))]
    ):
        assert (prediction.label, prediction.problem) == (None, "blank")


@pytest.mark.parametrize("chalk", [False, True])
def test_the_ink_is_boxed_and_centred(chalk):
    page = np.full((200, 300), 230, np.uint8)
    page[20:120, 40:52] = 20
    seen = prepare_digit(Image.fromarray(255 - page if chalk else page))
    rows, columns = np.nonzero(seen)
    assert np.ptp(rows) + 1 == 20 and seen.max() == 255
    assert (rows.mean(), columns.mean()) == pytest.approx((14, 14), abs=0.6)


def test_a_dark_table_around_the_paper_is_not_ink(mnist, rng):
    for digit in mnist.test.images[:3]:
        paper = photograph(digit, rng)[..., 0]
        alone, on_table = (
            prepare_digit(Image.fromarray(np.pad(paper, edge, constant_values=50))).ravel()
            for edge in (0, 40)
        )
        assert np.corrcoef(alone, on_table)[0, 1] > 0.8


def test_only_digits_get_this_treatment(mnist):
    assert are_digits(mnist.train.images)
    assert not are_digits(stripes(shape=(28, 28, 1))[0])


@pytest.mark.parametrize(
    "edge",
    [
        [(20, 0), (26, 0), (32, 380), (26, 380)],
        [(0, 100), (25, 130), (0, 380)],
        [(470, 0), (477, 0), (497, 380), (490, 380)],  # far from the rim, beyond the paper
        [(430, 0), (440, 0), (680, 330), (680, 340)],
    ],
)
def test_the_edge_of_a_table_is_not_ink(mnist, rng, edge):
    paper = photograph(mnist.test.images[2], rng)[..., 0]
    photo = Image.fromarray(np.pad(paper, ((40, 40), (40, 240)), "edge"))
    alone = prepare_digit(photo).ravel()
    ImageDraw.Draw(photo).polygon(edge, fill=30)
    assert np.corrcoef(alone, prepare_digit(photo).ravel())[0, 1] > 0.9


def test_a_row_of_digits_gets_a_note(mnist, reader):
    row = Image.fromarray(255 - np.hstack(mnist.test.images[:3, ..., 0])).resize((420, 140))
    several, one = predict(reader, [row, row.crop((0, 0, 140, 140))])
    assert "3 marks" in several.note and (one.label, one.note) == ("7", None)


def test_the_preparation_that_is_stored_is_the_one_that_was_used(mnist):
    for i in range(6):  # half of them are empty boxes
        ink = np.pad(mnist.train.images[i, ..., 0], (0, 30)) * (i % 2)
        write_image(f"boxes/{'ab'[i % 2]}/{i}.png", 255 - ink.astype(np.uint8))
    data = load("boxes", size=28, preparation="digit")
    assert data.preparation == "digit" and np.median(data.train.images) == 0
    arrays = load(write_npz(shape=(28, 28, 1)), size=28, preparation="digit")
    assert (arrays.preparation, arrays.fingerprint()) == (
        "resize",
        load("stripes.npz").fingerprint(),
    )
