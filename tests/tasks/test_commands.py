"""Numbers, tags and masks through every command, and images from Python."""

import csv
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pycnn
from pycnn import Dataset, InputError, plots
from tests.helpers import bars, stripes_data, weights, write_image

NETS = {"numbers": "mlp", "tags": "mlp", "masks": "Conv(4, 1), ReLU", "pictures": "Conv(6, 1)"}
GOOD = {"numbers": ("r2", 0.9), "tags": ("f1", 0.95), "masks": ("iou", 0.95)}
VALUES = np.array([0, 70, 255], np.uint8)


def write(task):
    """The flags for files as a user would have them."""
    x, y = bars(task)
    table = [["file", "height", "=side"] if task == "numbers" else ["file", "genres"]]
    for i, (image, label) in enumerate(zip(x, y, strict=True)):
        write_image(f"set/images/{i}.png", image)
        if task == "masks":
            write_image(f"set/masks/{i}_mask.png", VALUES[label])
        else:
            tags = (
                ["|".join(np.array(["up", "left", "any"])[[*label, True]])]
                if task == "tags"
                else []
            )
            table.append([f"{i}.png", *(tags or label)])
    if task != "masks":
        with Path("set/labels.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(table)
    return [
        "set",
        "--task",
        task,
        *["--column", "height", "--column", "=side"] * (task == "numbers"),
    ]


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr(plots.style.Figure, "savefig", lambda *_, **__: None)  # which is slow


@pytest.mark.parametrize("task", GOOD)
def test_every_command(cli, task):
    data, (metric, good) = write(task), GOOD[task]
    flags = ["--net", NETS[task], "--lr", 0.02, "--epochs", 25]
    outcome = cli("train", *data, *flags, "--patience", 9, "--out", "run", "--json")
    record = outcome.json()
    assert record["test_measures"][metric] > good > record["baseline_measures"][metric]
    assert "baseline, with no net" in outcome.err
    main_metric = next(iter(record["test_measures"]))
    assert len(pycnn.History.load("run/history.csv").curve(f"val_{main_metric}")[0]) > 9

    assert cli("evaluate", "run", "--json").json()["measures"] == record["test_measures"]
    Path("set").rename("moved")
    assert cli("resume", "run", "--data", "moved", "--json").json()["status"] == "finished"
    assert "24 examples" in cli("evaluate", "run", "moved").out
    assert "120 test examples are left out" in cli("evaluate", "run", "moved", "--task", task).err
    for command in (["plot"], ["export"], ["predict", "moved/images", "--seen", "a.png"], ["show"]):
        assert cli(command[0], "run", *command[1:]).status == 0
    drawn = {"numbers": "scatter", "tags": "table", "masks": "side_by_side"}[task]
    assert Path("run/show", f"{drawn}.png").exists()

    data[0] = "moved"
    assert cli("data", *data, "--augment").status == 0
    comparison = cli(
        "compare", *data, *flags[:4], "--lr", 0, "--epochs", 3, "--seeds", 1, "--json"
    ).json()
    assert [row["learning_rate"] for row in comparison] == [0.02, 0]
    assert f"val_{main_metric}" in comparison[0]
    further = cli("train", *data, "--from", "run", "--epochs", 1, "--lr", 1e-6, "--json").json()
    assert further["test_measures"][metric] == pytest.approx(record["test_measures"][metric], 0.01)


@pytest.mark.parametrize("task", GOOD)
def test_a_stopped_run_resumes_to_identical_weights(cli, task):
    column = ["height", "=side"] if write(task)[3:] else None
    options = {"task": task, "column": column, "net": NETS[task], "epochs": 2, "progress": False}
    options |= {"augment": "both", "alternate": True, "limit": 60}
    whole = pycnn.train("set", **options)
    with pytest.raises(KeyboardInterrupt):
        pycnn.train(
            "set", **options, out="run", on_step=lambda _: signal.raise_signal(signal.SIGINT)
        )
    assert cli("resume", "run").status == 0
    assert_array_equal(weights(pycnn.load("run")), weights(whole.net))


def test_numbers_are_predicted_in_the_tables_units_under_its_names(cli):
    cli("train", *write("numbers"), "--net", "mlp", "--epochs", 30, "--lr", 0.01, "--out", "run")
    assert cli("predict", "run", "set/images/3.png", "--csv", "out.csv").status == 0
    header, row = csv.reader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["file", "height", "'=side"]
    assert [*map(float, row[1:])] == pytest.approx(bars("numbers")[1][3], rel=0.05, abs=0.1)
    assert "--csv" in cli("predict", "run", "set/images", "--out", "masks").err


def test_masks_are_written_at_each_images_size_with_the_training_values(cli):
    cli(
        "train",
        *write("masks"),
        "--net",
        NETS["masks"],
        "--lr",
        0.05,
        "--epochs",
        9,
        "--out",
        "run",
    )
    x, y = bars("masks")
    write_image("new/large.jpeg", x[0].repeat(3, 0).repeat(5, 1), quality=100, subsampling=0)
    assert cli("predict", "run", "new", "--out", "out").status == 0
    with Image.open("out/large.png") as mask:
        assert_array_equal(mask, VALUES[y[0]].repeat(3, 0).repeat(5, 1))
    assert "exists already" in cli("predict", "run", "set/images", "--out", "set/images").err
    write_image("new/large.png", x[1])
    assert "the same name" in cli("predict", "run", "new", "--out", "twice").err
    assert not Path("twice").exists()


def test_a_denoiser():
    run = pycnn.train(
        Dataset.from_arrays(*bars("pictures"), task="pictures"), epochs=10, progress=False
    )
    assert run.record["net"] == "unet" and run.test_accuracy is None
    assert run.test_measures["psnr"] > run.baseline_measures["psnr"] + 3
    pycnn.save(run, "denoiser.npz")
    (found,) = pycnn.predict(pycnn.load("denoiser.npz"), run.data.test.images[0])
    assert found.answer.shape == (8, 8, 3) and len(plots.answers(run).axes) == 18


def test_what_does_not_suit_a_task_is_refused():
    masks = Dataset.from_arrays(*bars("masks"), task="masks")
    classifier = pycnn.train(stripes_data(shape=(8, 8, 3)), net="mlp", epochs=1, progress=False)
    with pytest.raises(InputError, match="cannot be in a U-Net"):
        pycnn.train(masks, source=classifier)
    with pytest.raises(InputError, match="learned classes"):
        pycnn.evaluate(classifier, masks)
    with pytest.raises(InputError, match="not numbers"):
        pycnn.train(Dataset.from_arrays(*bars("numbers")), smoothing=0.1)
    with pytest.raises(InputError, match=r"loss=PerPixel\(Softmax"):
        pycnn.fit(pycnn.Adam(pycnn.Net(masks.shape, [pycnn.Conv(3, 1)])), masks, epochs=1)


def test_one_hot_floats_need_a_task():
    data = Dataset.from_arrays(bars("tags")[0], np.eye(3)[np.arange(120) % 3])
    with pytest.raises(InputError, match="argmax"):
        pycnn.train(data)
    assert (
        "mae"
        in pycnn.train(data, task="numbers", net="linear", epochs=1, progress=False).test_measures
    )
