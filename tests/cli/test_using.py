import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pycnn
from tests.helpers import stripes, write_folders, write_image

pytestmark = pytest.mark.usefixtures("blank_curves")

NAMES = ["$5 $10", "=1+1", "猫"]


@pytest.fixture
def run(cli):
    write_folders(names=NAMES)
    flags = "train images --net linear --epochs 10 --lr 0.05 --out run"
    assert cli(*flags.split()).status == 0


def test_data(cli):
    write_folders(names=NAMES)
    Path("images/猫/cut.png").write_text("")
    found = cli("data", "images", "--size", "8x6", "--out", "look", "--json").json()
    assert [Path(item["file"]).name for item in found.pop("skipped")] == ["cut.png"]
    assert found == {"classes": NAMES, "shape": [8, 6, 1], "train": 24, "test": 6}
    assert Path("look/samples.png").exists()


def test_evaluate_scores_the_runs_own_test_split(cli, run):
    for data in ([], ["./images"]):
        found = cli("evaluate", "run", *data, "--json").json()
        assert found["measures"] == dict.fromkeys(
            ["accuracy", "balanced_accuracy", "macro_f1", "auc"], 1
        )
        assert found["baseline_measures"]["accuracy"] == 1 / 3 < found["interval"][0]
        assert (found["accuracy"], found["examples"]) == (1, 6)
        assert found["per_class"] == {name: found["by_class"][name]["recall"] for name in NAMES}


def test_evaluate_matches_classes_by_name(cli, run):
    write_folders("new", NAMES, seed=1)
    shutil.copytree("new/猫", "other/猫")
    shutil.copytree("new/$5 $10", "other/=1+1")  # wrongly labelled
    found = cli("evaluate", "run/model.npz", "other", "--json").json()
    assert (found["accuracy"], found["examples"]) == (0.5, 20)
    assert found["per_class"] == {"=1+1": 0, "猫": 1}
    Path("other/猫").rename("other/dog")
    assert "does not know the class 'dog'" in cli("evaluate", "run", "other").err


def test_predict_images_and_folders(cli, run):
    large = Image.open("images/=1+1/1.png").resize((90, 60)).convert("RGB")
    found = cli("predict", "run", write_image("new.jpg", large), "images/猫", "--json").json()
    assert [item["label"] for item in found] == ["=1+1"] + ["猫"] * 10
    assert found[0]["file"] == "new.jpg" and 1 / 3 < found[0]["confidence"] <= 1


def test_predict_a_table_into_a_table_without_formulas(cli, run):
    np.savetxt("new.csv", stripes(3)[0].reshape(3, -1), "%d", ",")
    assert cli("predict", "run", "new.csv", "--csv", "predictions.csv").status == 0
    with Path("predictions.csv").open(encoding="utf-8-sig") as file:
        assert [row["label"] for row in csv.DictReader(file)] == ["$5 $10", "'=1+1", "猫"]
    assert "exists already" in cli("predict", "run", "new.csv", "--csv", "new.csv").err


def test_predict_says_that_it_prepares_a_digit_and_can_be_told_not_to(cli, reader, mnist):
    pycnn.save(reader, "digits.npz")
    write_image("seven.png", np.pad(255 - mnist.test.images[0, ..., 0], (0, 60), "edge"))
    outcome = cli("predict", "digits.npz", "seven.png", "--seen", "seen.png", "--json")
    (prepared,) = outcome.json()
    assert prepared["label"] == "7" and "redrawn" in outcome.err and Path("seen.png").exists()
    (plain,) = cli("predict", "digits.npz", "seven.png", "--no-prepare", "--json").json()
    assert plain["confidence"] < prepared["confidence"]


@pytest.mark.parametrize("command", ["evaluate", "show", "resume", "plot", "draw"])
def test_something_that_is_no_run(cli, command):
    Path("notes.txt").write_text("hello")
    for name in ("notes.txt", "missing"):
        status, _, err = cli(command, name)
        assert status == 1 and name in err and len(err.splitlines()) == 1
