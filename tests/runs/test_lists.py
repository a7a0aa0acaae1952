"""The list of files that a run keeps, and the scores that would mislead without it."""

import csv
from pathlib import Path

import numpy as np
import pytest

import pycnn
from pycnn import plots
from tests.helpers import write_image

pytestmark = pytest.mark.usefixtures("blank_curves")

QUICK = ["--net", "linear", "--epochs", 1]


def add_photos(numbers, folder="photos"):
    for i in numbers:
        image = np.random.default_rng(i).integers(256, size=(12, 12, 3), dtype=np.uint8)
        write_image(f"{folder}/{'ab'[i % 2]}/{i}.png", image)


def listed(table, part):
    with Path(table).open(encoding="utf-8-sig") as file:
        return {row["file"] for row in csv.DictReader(file) if row["part"] == part}


def test_the_list_is_written_and_read_back_edited(cli):
    add_photos(range(20))
    assert cli("data", "photos", "--csv", "list.csv").status == 0
    assert len(listed("list.csv", "test")) == 4 and "a/0.png" in Path("list.csv").read_text("utf-8")
    Path("list.csv").write_bytes(Path("list.csv").read_bytes().replace(b",train", b",val", 3))
    found = cli("data", "photos", "--labels", "list.csv", "--json").json()
    assert (found["train"], found["val"], found["test"]) == (13, 3, 4)
    assert "exists already" in cli("data", "photos", "--csv", "photos/a/0.png").err


def test_a_run_goes_by_its_list_whatever_is_added(cli):
    add_photos(range(30))
    record = cli("train", "photos", *QUICK, "--out", "run", "--json").json()
    add_photos(range(30, 50))
    assert cli("resume", "run", "--json").json()["test_measures"] == record["test_measures"]
    assert cli("evaluate", "run", "--json").json()["examples"] == 6


def test_a_changed_validation_split_is_noticed(cli):
    for start, part in enumerate(["train", "valid", "test"]):
        add_photos(range(20 * start, 20 * start + 10), f"photos/{part}")
    assert "10 to train, 10 to validate" in cli("train", "photos", *QUICK, "--out", "run").out
    write_image("photos/valid/a/20.png", np.zeros((12, 12, 3), np.uint8))
    assert "has changed" in cli("resume", "run").err


def test_mistakes_are_named(cli):
    add_photos(range(60))
    scored = pycnn.evaluate(pycnn.train("photos", net="linear", epochs=1, progress=False))
    wrong = {Path(scored.files[i]).name for i in np.flatnonzero(scored.predicted != scored.labels)}
    assert wrong
    assert {Path(ax.get_title().split()[0]).name for ax in plots.mistakes(scored).axes} == wrong


def write_table(header, cells):
    add_photos(range(30))
    rows = [f"{'ab'[i % 2]}/{i}.png,{cells(i)}" for i in range(30)]
    Path("photos/labels.csv").write_text("\n".join([header, *rows]))


@pytest.mark.parametrize("name", ["phase", "index", "part", "label", "set", "id", "is_test"])
@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_a_label_column_may_have_any_name(cli, name, task):
    write_table(f"image,{name},x", lambda i: f"{2 + i % 3},{i / 7}")
    columns = ["--column", name, *["--column", "x"] * (task == "numbers")]
    flags = ["--labels", "photos/labels.csv", "--task", task, *columns]
    record = cli("train", "photos", *flags, *QUICK, "--out", "run", "--json").json()
    assert cli("resume", "run", "--json").json()["test_measures"] == record["test_measures"]


def test_corrected_labels_are_pointed_out_and_can_be_scored(cli):
    write_table("image,label,grade", lambda i: f"{i % 2},{'xyz'[i % 3]}")
    assert (
        cli("train", "photos/labels.csv", "--column", "grade", *QUICK, "--out", "run").status == 0
    )
    write_table("image,label,grade", lambda i: f"{i % 2},{'xyz'[i % 2]}")
    assert "if labels.csv has been corrected" in cli("evaluate", "run").err
    found = cli("evaluate", "run", "--labels", "photos/labels.csv", "--json").json()
    assert found["per_class"].keys() == {"x", "y"} and found["examples"] == 9


def test_columns_of_numbers_are_matched_by_name():
    write_table("image,small,large", lambda i: f"{i / 10},{1000 + i}")
    options = {"task": "numbers", "labels": "photos/labels.csv"}
    data = pycnn.datasets.load("photos", column=["small", "large"], **options)
    run = pycnn.train(data, net="linear", epochs=1, progress=False)
    swapped = pycnn.datasets.load("photos", column=["large", "small"], **options)
    assert pycnn.evaluate(run, swapped).measures == run.test_measures
