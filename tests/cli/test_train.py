import json
import os
import sys
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import pycnn
from tests.helpers import python, write_folders, write_npz


@pytest.fixture
def train(cli):
    def train(*flags):
        net = [] if "--net" in flags else ["--net", "mlp"]
        epochs = [] if "--epochs" in flags else ["--epochs", 2]
        return cli("train", write_npz(), *net, *epochs, *flags)

    return train


def test_mnist_from_the_summary_to_the_path(cli):
    status, out, err = cli("train", "mnist", "--trainer", "ADAM", "--limit", 3000, "--epochs", 2)
    assert status == 0 and out.index("conv1") < out.index("learning_rate") < out.index(
        "test accuracy"
    )
    assert out.splitlines()[-1] == f"run: {Path('runs/mnist-adam-1')}"
    assert [line[:9] for line in err.splitlines()] == ["epoch 1/2", "epoch 2/2"] and err.isascii()
    files = {path.name: path for path in Path("runs/mnist-adam-1").iterdir()}
    assert set(files) == {"run.json", "history.csv", "loss.png", "model.npz", "checkpoint.npz"}
    record = json.loads(files["run.json"].read_text())
    assert (record["format"], record["status"]) == (4, "finished") and record["test_accuracy"] > 0.9


def test_json_is_run_json_and_runs_are_numbered(train):
    for number in (1, 2):
        record = train("--json").json()
        assert record == json.loads(Path(f"runs/stripes-adam-{number}/run.json").read_text())


def test_a_run_never_overwrites_another(train):
    Path("mine").mkdir()
    assert train("--out", "mine").status == 0
    before = Path("mine/model.npz").read_bytes()
    status, _, err = train("--out", "mine", "--seed", 1)
    assert status == 1 and "--force" in err and Path("mine/model.npz").read_bytes() == before


def test_settings_reach_the_trainer(train):
    flags = "--trainer rmsprop --set centered=true --set dense1.weights.learning_rate=0"
    record = train(*flags.split(), "--weight-decay", 0.2, "--schedule", "cosine", "--json").json()
    options = record["trainer_options"]
    assert options["centered"] is True and options["weight_decay"] == 0.2
    assert "cosine" in options["learning_rate"]
    fresh = pycnn.Net((12, 12, 1), [pycnn.Dense(128)])
    assert_array_equal(pycnn.load("runs/stripes-rmsprop-1").params[0].value, fresh.params[0].value)


def test_a_tree_is_its_own_output_layer(train):
    assert train("--net", "TreeDense([[0, 1], 2])", "--loss", "svm", "--out", "run").status == 0
    assert pycnn.load("run").layers == [pycnn.TreeDense([[0, 1], 2])]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--trainer adamm", "sgd, nesterov, adagrad"),
        ("--set rho=0.5", "beta1, beta2"),
        ("--set beta1=1.5", "below 1"),
        ("--set beta1=high", "not 'high'"),
        ("--set beta1", "SETTING=VALUE"),
        ("--set conv9.weights.eps=1", "dense1.weights"),
        ("--lr -1", "0 or more"),
        ("--lr nan", "finite"),
        ("--epochs 0", "epochs"),
        ("--limit 1", "limit"),
        ("--threads 0", "threads"),
        ("--size big", "48x64"),
        ("--net Conv(4,13)", "does not fit"),
        ("--net Dense(2000000)", "200 million"),
        ("--net missing.py:net", "missing.py"),
        ("--out stripes.npz/run", "stripes.npz"),
        ("--epoch 3", "--epochs"),
    ],
)
def test_a_mistake_gets_two_lines_at_most_and_no_run(train, flags, message):
    status, out, err = train(*flags.split())
    assert status != 0 and not out and message in err and len(err.splitlines()) <= 2
    assert not Path("runs").exists()


def test_divergence_keeps_the_curve(cli):
    status, _, err = cli(
        "train", "mnist", "--limit", 2000, "--trainer", "sgd", "--lr", "1e6", "--out", "run"
    )
    steps = len(pycnn.History.load("run/history.csv"))
    assert status == 1 and f"step {steps + 1}" in err and "lower" in err
    assert json.loads(Path("run/run.json").read_text())["status"] == "diverged"
    assert Path("run/loss.png").exists() and "lower --lr" in cli("resume", "run").err


def test_a_net_that_predicts_one_class_gets_a_note(train):
    assert "predicts one class" in train("--net", "Dense(1), Sigmoid", "--lr", 0).err


def test_five_images_a_class_are_enough(cli):
    write_folders(each=5, shape=(20, 20, 3))
    assert cli("train", "images", "--json").json()["test_accuracy"] == 1


def test_a_terminal_gets_a_bar(train, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\rtraining 100%|" in (err := train().err) and "val accuracy" in err


def test_a_windows_console_and_a_dead_display():
    write_folders(names=["猫", "=1+1"])
    env = os.environ | {"PYTHONIOENCODING": "cp1252", "DISPLAY": ":987", "MPLBACKEND": "tkagg"}
    code = "from pycnn.cli import main; main('data images'.split())"
    status, out, _ = python("-c", code, env=env)
    assert status == 0 and r"\u732b" in out and Path("runs/images-data/samples.png").exists()


def test_control_characters_in_names_reach_the_console_as_text(cli):
    names = {"a": "\x1b[2Jcat", "b": "two\nlines"}
    write_folders(names=list(names))
    with zipfile.ZipFile("images.zip", "w") as archive:  # Windows' disks take no such names
        for file in Path("images").glob("*/*"):
            archive.write(file, f"{names[file.parent.name]}/{file.name}")
        archive.writestr("two\nlines/\x1b[2Jempty.png", "")
    status, out, err = cli("data", "images.zip")
    assert status == 0 and "\x1b" not in out + err
    assert r"\x1b[2Jcat" in out and r"two\nlines" in out and r"\x1b[2Jempty" in err


def test_live_without_a_window_trains_on(train):
    status, _, err = train("--live")
    assert status == 0 and "no window" in err
