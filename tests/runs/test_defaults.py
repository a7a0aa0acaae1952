"""What the plain command chooses. A tiny net stands in for ResNet-18, except where it is named."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycnn
from pycnn import BatchNorm, Conv, Dataset, Dense, GlobalAvgPool, InputError, MaxPool, Net, ReLU
from pycnn.datasets.context import MAX_PIXELS
from pycnn.models import pretrained
from pycnn.runs.defaults import size_for_resnet18
from pycnn.tasks import TASKS
from tests.helpers import stripes, write_folders, write_image, write_npz

pytestmark = pytest.mark.usefixtures("blank_curves")

PHOTO = (66, 80, 3)
QUICK = {"epochs": 1, "progress": False}


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """The names that were asked for. Each gets a net that halves its images five times."""
    names = []

    def stand_in(name):
        names.append(name)
        stem = [Conv(4, 3, stride=2, pad=1, bias=False), BatchNorm(), ReLU()]
        net = Net(
            (224, 224, 3), [*stem, *(MaxPool(2) for _ in range(4)), GlobalAvgPool(), Dense(5)]
        )
        net.preparation = "crop"
        net.trained_on = np.zeros(1, np.uint64)
        net.count_steps(None)
        return net

    monkeypatch.setattr("pycnn.runs.choosing.pretrained", stand_in)
    monkeypatch.setattr(pretrained, "pretrained", stand_in)
    return names


@pytest.fixture
def offline(monkeypatch):
    def fail(name):
        raise InputError("could not get the weights")

    monkeypatch.setattr("pycnn.runs.choosing.pretrained", fail)


def write_masks(shape=(60, 80, 1)):
    for i, image in enumerate(stripes(12, 4, shape)[0]):
        write_image(f"scenes/images/{i}.png", image)
        write_image(f"scenes/masks/{i}.png", (image[..., :1] > 200).astype(np.uint8))
    return "scenes"


def dots(count=200, side=96):
    """White squares on black, and where they are."""
    places = np.random.default_rng(0).integers(0, side - 24, (count, 2))
    images = np.zeros((count, side, side, 1), np.uint8)
    for image, (row, column) in zip(images, places, strict=True):
        image[row : row + 24, column : column + 24] = 255
    return Dataset.from_arrays(images, places.astype(float))


def test_photos_start_from_resnet18_whole_and_the_first_lines_say_so(cli, downloads):
    outcome = cli("train", write_folders(shape=PHOTO), "--epochs", 1, "--out", "run", "--json")
    record = outcome.json()
    assert (record["source"], record["net"], record["fine_tune"]) == ("resnet18", None, False)
    assert (record["size"], record["preparation"]) == ([224, 224], "resize")
    choice, credit, size, *_ = outcome.err.splitlines()
    assert "ResNet-18" in choice and "--net" in choice and "Apache" in credit
    assert "224 x 224; --size" in size
    assert [cli(command, "run").status for command in ("resume", "evaluate", "plot")] == [0, 0, 0]
    assert downloads == ["resnet18"]
    assert_array_equal(
        pycnn.train("images", **QUICK).net["dense1"].params[0].value,
        pycnn.load("run")["dense1"].params[0].value,
    )


@pytest.mark.parametrize(
    ("shape", "options", "size"),
    [
        (PHOTO, {"net": "lenet"}, (32, 32)),
        (PHOTO, {"init": "lecun"}, (32, 32)),
        (PHOTO, {"gray": True}, (32, 32)),
        (PHOTO, {"size": 64}, (64, 64)),
        ((64, 50, 3), {}, (64, 50)),
        ((4, 96, 3), {}, (32, 32)),
        ((20, 20, 3), {"size": 72}, (72, 72)),
    ],
)
def test_what_turns_the_choice_off(shape, options, size, downloads):
    run = pycnn.train(write_folders(shape=shape), **options, **QUICK)
    assert (run.recipe.net, run.data.shape[:2], downloads) == ("lenet", size, [])


@pytest.mark.parametrize(
    ("options", "shape", "preparation"),
    [
        ({"size": (65, 40)}, (65, 40, 1), "resize"),
        ({"crop": True}, (224, 224, 1), "crop"),
        ({"fine_tune": True, "size": 96}, (96, 96, 1), "resize"),
        ({"source": "resnet18"}, (224, 224, 3), "resize"),
    ],
)
def test_what_leaves_the_choice_on_for_grey_photos(options, shape, preparation):
    run = pycnn.train(write_folders(shape=(66, 80, 1)), **options, **QUICK)
    assert (run.recipe.source, run.net.input_shape) == ("resnet18", shape)
    assert run.net.preparation == preparation
    assert run.net.params[0].frozen != ("fine_tune" in options)


def test_a_file_of_arrays_is_resized_like_photos_and_loads_again(cli):
    assert cli("train", write_npz(shape=PHOTO), "--epochs", 1, "--out", "run").status == 0
    assert pycnn.load("run").input_shape == (224, 224, 3)
    assert cli("resume", "run").status == 0


def test_load_and_compare_keep_their_size_and_nets(cli, downloads):
    assert pycnn.datasets.load(write_folders(shape=PHOTO)).shape == (32, 32, 3)
    assert "'pycnn train' takes these photos at 224 x 224" in cli("data", "images").err
    flags = ["--trainer", "adam", "--size", "72", "--epochs", "1", "--seeds", "1", "--json"]
    assert cli("compare", "images", *flags).json()[0]["net"] == "lenet" and not downloads


@pytest.mark.parametrize(
    ("channels", "change", "source"),
    [
        (3, lambda x: x, "resnet18"),
        (1, lambda x: x / 255, "resnet18"),
        (3, lambda x: x / 128 - 1, None),
        (2, lambda x: x, None),
    ],
)
def test_a_loaded_data_set_keeps_its_size_and_counts_if_it_holds_images(channels, change, source):
    images, labels = stripes(30, 2, (66, 80, channels))
    run = pycnn.train(Dataset.from_arrays(change(images), labels), **QUICK)
    assert (run.recipe.source, run.net.input_shape) == (source, (66, 80, channels))


@pytest.mark.parametrize(
    ("task", "own", "count", "size"),
    [
        ("classes", (3000, 4000), 5000, (224, 224)),
        ("tags", (70, 70), 50_000, (96, 96)),
        ("masks", (360, 480), 701, (192, 256)),
        ("masks", (500, 500), 8000, (128, 128)),
        ("masks", (10, 2000), 10, (32, 256)),
    ],
)
def test_the_size_suits_the_number_of_images(task, own, count, size):
    assert size_for_resnet18(TASKS[task], own, count) == size


@pytest.mark.parametrize("task", ["classes", "numbers", "masks"])
def test_no_number_of_photos_that_fits_at_a_small_size_is_refused(task):
    most = MAX_PIXELS // (3 * np.prod(TASKS[task].default_size(500, 500)))
    for count in np.geomspace(1, most, 500).astype(int):
        assert count * 3 * np.prod(size_for_resnet18(TASKS[task], (500, 500), count)) <= MAX_PIXELS


def test_masks_get_a_unet_that_resumes_and_is_fine_tuned(cli):
    record = cli("train", write_masks(), "--epochs", 1, "--out", "run", "--json").json()
    assert (record["source"], record["size"]) == ("resnet18", [192, 256])
    assert cli("resume", "run").status == 0
    flags = ["--from", "run", "--fine-tune", "--epochs", "1", "--out", "tuned"]
    assert cli("train", "scenes", *flags).status == 0
    before, after = (pycnn.load(run)["conv1"].params[0] for run in ("run", "tuned"))
    assert before.frozen and not np.array_equal(before.value, after.value)


def test_any_classifier_gets_the_decoders_rate_and_a_later_fine_tuning_has_one_rate():
    classifier = pycnn.train(write_folders(shape=PHOTO), size=96, **QUICK).net
    default = pycnn.train(write_masks(), size=96, **QUICK)
    first = pycnn.train("scenes", source=classifier, fine_tune=True, **QUICK)
    assert first.recipe.learning_rate == default.recipe.learning_rate
    assert {param.rate_mul for param in first.net.params} == {0.005, 1}
    second = pycnn.transfer(first, first.data, fine_tune=True)
    assert {param.rate_mul for param in second.params} == {1}


def test_a_limit_does_not_enlarge_the_images_of_the_test_split():
    counts = []
    pycnn.datasets.load(write_folders(), limit=4, size_rule=lambda _, own, n: counts.append(n))
    assert set(counts) == {20}


def test_masks_of_a_size_that_cannot_be_halved_still_train():
    with pytest.warns(UserWarning, match="unet halves|from scratch"):
        run = pycnn.train(write_masks(), size=(9, 65), **QUICK)
    assert run.recipe.net == "unet"


def test_a_position_is_learned_and_a_bare_augment_does_not_move_it():
    plain = pycnn.train(dots(), progress=False, epochs=30, learning_rate=0.3)
    with pytest.warns(UserWarning, match="leaves these images as they are"):
        augmented = pycnn.train(dots(), progress=False, epochs=30, learning_rate=0.3, augment=True)
    assert plain.recipe.source == "resnet18" and plain.test_measures["r2"] > 0.8
    assert augmented.test_measures == plain.test_measures


def test_a_bare_augment_keeps_left_and_right_apart():
    wedge = np.uint8(200 * np.tri(8))
    images = np.random.default_rng(0).integers(0, 50, (120, 16, 16, 3), np.uint8)
    images[0::2, 4:12, 4:12] += wedge[..., None]
    images[1::2, 4:12, 4:12] += wedge[:, ::-1, None]
    data = Dataset.from_arrays(images, ["left", "right"] * 60)
    bare, flipped = (
        pycnn.train(data, augment=augment, epochs=15, progress=False) for augment in (True, "both")
    )
    assert bare.test_accuracy == 1 and flipped.history.last("val_loss") > 0.4


@pytest.mark.usefixtures("offline")
def test_without_the_weights_a_recipe_from_scratch_takes_over_and_says_so_first(cli):
    outcome = cli("train", write_folders(shape=PHOTO), "--epochs", 1, "--json")
    first = outcome.err.splitlines()[0]
    assert "from scratch" in first and "could not get the weights" in first
    assert outcome.err.count("from scratch") == 1
    chosen = [outcome.json()[key] for key in ("source", "net", "size", "augment")]
    assert chosen == [None, "resnet", [48, 48], "shift"]
    assert cli("train", "images", "--fine-tune").err == "error: could not get the weights\n"
    masks = cli("train", write_masks(), "--epochs", 1, "--json").json()
    assert (masks["net"], masks["size"], masks["augment"]) == ("unet", [64, 80], None)


class Unavailable(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(503)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("server", ["silent", "unavailable"])
def test_a_download_is_not_begun_from_a_server_that_does_not_answer(server, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Unavailable) as listening:
        if server == "unavailable":
            threading.Thread(target=listening.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{listening.server_port}/weights"
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("empty").resolve()))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: url)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", pytest.fail)
        monkeypatch.setattr(pretrained, "PATIENCE", 0.3 if server == "silent" else 30)
        with pytest.raises(InputError, match="no answer" if server == "silent" else "503"):
            pretrained._download(*pretrained.WEIGHTS)


def test_a_large_jpeg_is_decoded_small_except_for_a_run_that_decoded_it_in_full(cli, monkeypatch):
    for i, image in enumerate(stripes(8, 2, (32, 32, 1))[0]):
        write_image(f"large/{'ab'[i % 2]}/{i}.jpg", image.repeat(33, axis=0).repeat(33, axis=1))
    small, full = (pycnn.datasets.load("large", draft=draft).test for draft in (True, False))
    assert 0 < abs(small.images.astype(int) - full.images).mean() < 3
    with monkeypatch.context() as patch:
        patch.setattr("PIL.JpegImagePlugin.JpegImageFile.draft", lambda *_: None)
        record = pycnn.train("large", net="linear", out="run", **QUICK).record
    del record["draft"]
    Path("run/run.json").write_text(json.dumps(record))
    outcome = cli("evaluate", "run")
    assert outcome.status == 0 and "changed" not in outcome.err
