"""Copies stay on one side of a split, and distinct images are not taken for copies."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pycnn
from pycnn import Dataset
from pycnn.datasets import copies, load
from pycnn.loops.preparing import split_off_validation
from pycnn.support.errors import PycnnWarning
from tests.helpers import noise, write_image

CHANGES = {
    "same": lambda image: image,
    "larger": lambda image: image.resize((90, 70)),
    "smaller": lambda image: image.resize((24, 24)),
    "brighter": lambda image: image.point(lambda value: 1.1 * value + 10),
    **{turn.name: lambda image, turn=turn: image.transpose(turn) for turn in Image.Transpose},
}


def scene(seed):
    return Image.fromarray(noise(seed, (6, 6)) // 5 * 4).resize((48, 48))


def sides_of_each(data, original_of):
    """In how many of the three splits each original occurs."""
    training, validation = split_off_validation(data)
    parts = data.train.take(training), validation, data.test
    return set(np.bincount(np.concatenate([np.unique(original_of(part)) for part in parts])))


@pytest.mark.parametrize("change", CHANGES)
def test_copies_under_names_that_tell_nothing_stay_together(rng, change):
    originals = rng.permutation(120) % 40
    for i, k in enumerate(originals):
        image = CHANGES[change](scene(k)) if k in originals[:i] else scene(k)
        write_image(f"set/{'ab'[k % 2]}/{i}.jpg", image, quality=60 + i % 30)

    def original_of(part):
        return [originals[int(Path(file).stem)] for file in part.files]

    assert sides_of_each(load("set"), original_of) == {1}
    assert sides_of_each(load("set", split="random"), original_of) > {1}


def test_exact_copies_in_an_array_stay_together_whatever_their_labels(rng):
    data = Dataset.from_arrays(rng.permutation(120)[:, None] % 40, rng.integers(2, size=120))
    assert sides_of_each(data, lambda part: part.images) == {1}


def test_the_test_split_depends_on_no_size_colour_or_limit():
    for i in range(60):
        write_image(f"set/{'ab'[i % 2]}/{i}.jpg", scene(i % 44).convert("RGB"), quality=40 + i)
    options = [{}, {"size": 8}, {"gray": True}, {"limit": 10}, {"size": 64, "preparation": "crop"}]
    assert len({tuple(load("set", **each).test.files) for each in options}) == 1


def write_splits(count=40):
    for i in range(count + 10):
        write_image(f"set/{'train' if i < count else 'test'}/{'ab'[i % 2]}/{i}.png", scene(i))


def test_training_copies_of_a_sources_own_test_images_are_left_out():
    write_splits()
    write_image("set/test/a/saved.jpg", scene(0), quality=60)
    write_image("set/test/a/mirrored.png", CHANGES["FLIP_LEFT_RIGHT"](scene(2)))
    write_image("set/test/b/another label.png", CHANGES["FLIP_LEFT_RIGHT"](scene(4)))
    shutil.copy("set/train/a/6.png", "set/test/b/exact.png")
    data = load("set")
    assert {*range(40)} - {int(Path(file).stem) for file in data.train.files} == {0, 2, 6}
    assert len(data.test) == 14 and data.notes[-1].startswith("3 of the 40 training examples")
    assert len(load("set", split="random").train) == 40


def test_many_copies_in_a_validation_folder_are_a_warning():
    write_splits()
    shutil.copytree("set/train", "val", ignore=shutil.ignore_patterns("??.png"))
    with pytest.warns(PycnnWarning, match="over a tenth"):
        data = load("set", val="val")
    assert [len(data.train), len(data.val), len(data.test)] == [30, 10, 10]


def test_data_that_is_nothing_but_copies_loads_and_gets_no_false_score():
    x, y = noise(0, (30, 4)), [0, 1] * 15
    options = {"net": "linear", "epochs": 1, "progress": False}
    data = Dataset.from_arrays(x, y, x, y)
    assert len(pycnn.evaluate(pycnn.train(data, **options)).labels) == 4  # those for validation
    with pytest.warns(PycnnWarning, match="every validation example"):
        run = pycnn.train(Dataset.from_arrays(np.zeros((30, 4)), y), **options)
    assert "training accuracy" in repr(run) and run.record["is_training_score"]


@pytest.mark.parametrize("cameras", [1, 3])
@pytest.mark.parametrize("sensor_noise", [0, 2])
def test_images_that_differ_in_a_small_spot_are_no_copies(rng, cameras, sensor_noise):
    for i, place in enumerate(rng.permutation(100)[:90]):
        pixels = np.array(scene(i % cameras).resize((64, 64)), float)
        pixels += rng.normal(10, sensor_noise, pixels.shape)
        row, column = 2 + 6 * np.array(divmod(place, 10))
        pixels[row : row + 3, column : column + 3] = 255
        path = f"set/{'train' if i < 60 else 'test'}/{'ab'[i % 2]}/{i}.png"
        write_image(path, pixels.clip(0, 255).astype(np.uint8))
    data = load("set")
    assert (len(np.unique(data.train.groups)), data.notes) == (60, [])


def test_a_class_of_near_copies_is_too_alike_to_tell(rng):
    for i in range(40):
        still = np.asarray(scene(0 if i < 20 else i // 2))
        write_image(f"set/{'ab'[i // 20]}/{i}.png", still + noise(i, (48, 48)) // 40)
    data = load("set")
    assert data.notes == ["20 images are too alike to tell near copies; only exact ones count"]
    assert [len(np.unique(data.train.groups[data.train.labels == c])) for c in (0, 1)] == [16, 8]


def test_the_search_in_buckets_finds_nearly_all_copies_among_many(rng):
    x = rng.integers(0, 230, (6000, 8, 8), np.uint8).repeat(4, axis=1).repeat(4, axis=2)
    x[-200:] = x[:200, ::-1] + rng.integers(20, size=x[:200].shape, dtype=np.uint8)
    pairs = set(map(tuple, copies.near_copies(x.tobytes(), np.zeros(len(x), int), [])))
    assert pairs <= {(5800 + i, i) for i in range(200)} and len(pairs) > 194


def test_a_named_set_stays_as_published(mnist):
    assert (len(mnist.train), len(mnist.test), mnist.train.groups) == (60000, 10000, None)
    assert not np.isin(mnist.test.hashes, mnist.train.hashes).any()
    assert len(pycnn.datasets.load("mnist", split="random").train) == 60000
