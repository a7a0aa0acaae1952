"""A run knows its data again."""

import io
import json
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pycnn
from pycnn import InputError, plots
from pycnn.datasets import load as load_in_blocks
from pycnn.datasets.context import LoadOptions
from pycnn.runs import reloading
from pycnn.runs.reloading import data_to_resume
from tests.helpers import TESTS, stripes, write_folders, write_image, write_npz

pytestmark = pytest.mark.usefixtures("blank_curves")


load = partial(load_in_blocks, split="random")  # as the releases before format 4 did


def data_to_score(*args):
    return reloading.data_to_score(*args, LoadOptions())


def quiet(task, share):
    pass


def linear(shape=(12, 12, 1), classes=3):
    return pycnn.Net(shape, [pycnn.Dense(classes)])


def released_run(folder, path, data, **changes):
    """The record that pycnn 0.1 wrote for a run that saw `data` in `path`."""
    record = json.loads((TESTS / "formats/1/stopped/run.json").read_text())
    record |= {"data": str(Path(path).resolve()), "data_hash": data.fingerprint(), **changes}
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "run.json").write_text(json.dumps(record))
    return record


@pytest.mark.parametrize(
    ("now", "changes"), [("images", {}), ("other", {"data_relative": "../../other"})]
)
def test_a_run_and_its_data_move_together(now, changes):
    data = load(write_folders("old/images"))
    record = released_run("old/runs/a", "old/images", data, size=[12, 12], **changes)
    Path("old").rename("new")
    Path("new/images").rename(Path("new", now))
    place, _ = data_to_resume(Path("new/runs/a"), record, linear(), None, quiet)
    assert Path(place).samefile(Path("new", now))
    assert data_to_score(linear(), "new/runs/a", None, quiet).fingerprint() == data.fingerprint()


def test_a_copy_of_the_training_file_is_known_by_its_content():
    data = load(write_npz())
    released_run("run", "stripes.npz", data)
    copy = data_to_score(linear(), "run", shutil.copy("stripes.npz", "copy.npz"), quiet)
    assert_array_equal(copy.test.images, data.test.images)
    assert len(data_to_score(linear(), "run", write_npz("new.npz", count=30), quiet).test) == 30


def test_a_released_run_keeps_its_dark_pixels():
    x, y = stripes()
    np.savez("dark.npz", x_train=x // 16, y_train=y)
    record = released_run("run", "dark.npz", pycnn.Dataset.from_arrays(x // 16, y, split="random"))
    assert data_to_resume(Path("run"), record, linear(), None, quiet)[1].train.images.max() == 15


def test_a_released_run_with_a_limit_and_a_broken_file_resumes():
    write_folders(each=20)
    for i in (0, 2, 4, 6):
        whole = (path := Path(f"images/ant/{i}.png")).read_bytes()
        path.write_bytes(whole[:60])
        data = load("images").limit(4)
        record = released_run("run", "images", data, limit=4)
        found = data_to_resume(Path("run"), record, linear(), None, quiet)[1]
        assert_array_equal(found.train.images, data.train.images)
        path.write_bytes(whole)


def test_a_released_run_on_misread_data_is_told_so():
    for part in ("training_set", "test_set"):
        write_folders(f"set/{part}")
    misread = pycnn.Dataset.from_arrays(stripes(40)[0], ["test_set", "training_set"] * 20)
    with pytest.raises(InputError, match="pycnn now reads this data differently"):
        data_to_resume(Path("run"), released_run("run", "set", misread), linear(), None, quiet)


def test_a_released_run_that_took_splits_for_classes_resumes_as_it_began():
    for part, each in [("entrenamiento", 6), ("prueba", 3)]:
        write_folders(f"set/{part}", each=each, seed=each)
    record = released_run("run", "set", misread := load("set", task="classes"))
    data = data_to_resume(Path("run"), record, linear(), None, quiet)[1]
    assert data.classes == ["entrenamiento", "prueba"]
    assert data.fingerprint() == misread.fingerprint()


def test_a_released_run_goes_on_without_the_validation_split():
    for part, each in [("train", 10), ("test", 4)]:
        write_folders(f"set/{part}", each=each, seed=each)
    record = released_run("run", "set", before := load("set"))
    write_folders("set/valid", each=3)
    data = data_to_resume(Path("run"), record, linear(), None, quiet)[1]
    assert load("set").val and (data.val, data.fingerprint()) == (None, before.fingerprint())


def test_a_released_run_on_one_of_two_data_sets_resumes():
    write_folders("set/large", ["cat", "dog"], each=12)
    record = released_run("run", "set", before := load(write_folders("set/small")))
    data = data_to_resume(Path("run"), record, linear(), None, quiet)[1]
    assert data.fingerprint() == before.fingerprint()


def test_a_refusal_prints_commands_that_work(cli):
    for part, each in [("mes photos", 10), ("essai", 3)]:
        write_folders(f"set/{part}", each=each, seed=each)
    status, _, err = cli("data", "set")
    command = next(line for line in err.splitlines() if "--test" in line)
    assert status == 1 and shlex.split(command)[:2] == ["pycnn", "train"]
    found = cli("data", *shlex.split(command)[2:], "--json").json()
    assert (found["classes"], found["train"], found["test"]) == (["ant", "bee"], 20, 6)


def test_a_table_is_scaled_as_the_nets_own_data_was():
    net = linear()
    np.savetxt("row.csv", np.full((1, 144), 1), "%d", ",")
    for net.pixel_max, seen, note in [(255, 1, "dark"), (16, 16, "to 16"), (1, 255, "to 1,")]:
        (found,) = pycnn.predict(net, "row.csv")
        assert found.picture.max() == seen and note in found.note


def test_predict_takes_arrays_and_images():
    net, x = linear((12, 12, 3)), stripes(4, shape=(12, 12, 3))[0]
    for given, count in [(x, 4), (x / 255, 4), (x[0], 1), ([x[0], Image.fromarray(x[1])], 2)]:
        found = pycnn.predict(net, given)
        assert_array_equal([p.picture for p in found], x[:count])
        assert [int(p.label) for p in found] == net.predict(x[:count]).tolist()
    assert repr(found[1]).startswith(f"<Prediction for image 2: {found[1].label} (")
    assert len(pycnn.predict(net, [x[0, ..., 0], x[:2, ..., 0], np.zeros((9, 20, 4))])) == 4
    with pytest.raises(InputError, match=r"0\.\.255 or 0\.\.1"):
        pycnn.predict(net, x - 300.0)


def test_a_net_with_many_classes_shows_its_five_likeliest(cli):
    pycnn.save(net := linear(classes=30), "net.npz")
    image = write_image("a.png", x := stripes(1)[0])
    (found,) = cli("predict", "net.npz", image, "--json").json()
    assert [int(t["label"]) for t in found["top"]] == np.argsort(-net.outputs(x)[0])[:5].tolist()
    assert len(cli("predict", "net.npz", image).out.splitlines()) == 1 + 5


def test_the_score_of_an_untrained_net_gets_a_note():
    net = linear()
    net.steps = 0
    scored = pycnn.evaluate(net, write_npz())
    assert "no training step" in scored.notes[0] and "of 60 examples" in repr(scored)


def test_data_previews_the_augmentation(cli, monkeypatch):
    shown, samples = [], plots.samples
    monkeypatch.setattr(plots, "samples", lambda data, title: shown.append(data) or samples(data))
    assert cli("data", write_folders(), "--augment", "flip").status == 0
    pairs = list(zip(shown[0].train.images, load_in_blocks("images").train.images, strict=True))
    flipped = sum(np.array_equal(a, b[:, ::-1]) for a, b in pairs)
    assert 0 < flipped == sum(not np.array_equal(a, b) for a, b in pairs)


def test_earlier_predictions_may_be_replaced_and_odd_paths_get_a_message(cli):
    pycnn.save(linear(), "net.npz")
    for _ in range(2):
        assert cli("predict", "net.npz", write_folders(), "--csv", "images/a.csv").status == 0
    for command in ["data ~nobody-such/x", "predict net.npz images --csv ~nobody-such/x"]:
        status, _, err = cli(*command.split())
        assert status == 1 and "nobody-such" in err


def test_on_a_terminal_a_doubt_is_a_question(cli, monkeypatch):
    for part, each in [("mes photos", 10), ("essai", 3)]:
        write_folders(f"set/{part}", each=each, seed=each)
    monkeypatch.setattr(sys, "stdin", io.StringIO("99\n1\n"))
    monkeypatch.setattr("pycnn.cli.console.is_on_a_terminal", lambda: True)
    status, out, err = cli("data", "set", "--json")
    found = json.loads(out)
    assert (status, found["train"], found["test"]) == (0, 20, 6)
    assert "1. 2 classes: ant 10, bee 10" in err
    assert "Next time, add: --labels" in err and "--test set/essai" in err


def test_a_class_that_a_run_ignored_is_ignored_in_new_data(cli):
    write_folders("set", ["ant", "bee", "junk"])
    cli("train", "set", "--ignore", "junk", "--net", "linear", "--epochs", 1, "--out", "run")
    for names in (["ant", "bee", "junk"], ["ant", "bee"]):
        status, out, _ = cli(
            "evaluate", "run", write_folders(f"new{len(names)}", names, each=4, seed=1)
        )
        assert status == 0 and "of 8 examples" in out


def test_a_released_run_keeps_65535_for_white_in_png_files():
    for name in ("ant", "bee", "cow"):
        for i in range(4):
            write_image(f"set/{name}/{i}.png", np.tile(np.uint16([0, 200]), (12, 6)))
            write_image(f"seen/{name}/{i}.png", np.tile(np.uint8([0, 1]), (12, 6)))
    record = released_run("run", "set", load("seen"), format=3, val_hash=None)
    data = data_to_resume(Path("run"), record, linear(), None, quiet)[1]
    assert np.unique(data.train.images).tolist() == [0, 1]
