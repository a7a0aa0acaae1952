import csv
from pathlib import Path

import pytest

import pycnn
from tests.helpers import OWN, stripes, write_folders, write_image, write_npz


@pytest.fixture
def train(cli):
    def train(out, *flags):
        net = [] if "--net" in flags else ["--net", "Conv(2, 3)"]
        return cli("train", write_npz(), *net, "--epochs", 2, "--out", out, *flags)

    return train


def test_plot_by_suffix(cli, train):
    train("a"), train("b", "--trainer", "sgd")
    for name, start in [("x.png", b"\x89PNG"), ("x.svg", b"<?xml"), ("x.PDF", b"%PDF")]:
        assert cli("plot", "a", "b", "--out", name).status == 0
        assert Path(name).read_bytes().startswith(start)
    assert cli("plot", "a", "--out", "folder").out.strip() == str(Path("folder/loss.png"))
    assert ".png, .svg, .pdf" in cli("plot", "a", "--out", "x.doc").err


def test_show_a_run_and_a_bare_model(cli, train):
    train("run")
    inside = {"filters", "activations", "saliency", "grad_cam"}
    assert cli("show", "run").status == 0
    assert {p.stem for p in Path("run/show").iterdir()} == inside | {
        "confusion",
        "mistakes",
        "report",
        "roc",
        "vitals",
    }
    pycnn.save(pycnn.load("run"), "bare.npz")
    write_image("one.png", stripes()[0][0])
    assert "left out" in cli("show", "bare.npz", "--image", "one.png", "--out", "bare").err
    assert {path.stem for path in Path("bare").iterdir()} == inside | {"predictions"}


def test_no_image_replaces_an_input(cli):
    cli("train", write_folders(), "--net", "linear", "--epochs", 1, "--out", "run")
    photo = write_image("mine/saliency.png", stripes()[0][0])
    example = next(Path("images").rglob("*.png"))
    before = photo.read_bytes(), example.read_bytes()
    assert "exists already" in cli("show", "run", "--image", photo, "--out", "mine").err
    assert "exists already" in cli("plot", "run", "--out", example).err
    assert (photo.read_bytes(), example.read_bytes()) == before
    assert cli("show", "run", "--image", photo).status == 0  # with no Grad-CAM, as it has no Conv
    assert cli("plot", "run").status == 0


def test_compare_trains_all_eight_by_default(cli):
    outcome = cli("compare", write_npz(shape=(16, 16, 1)), "--epochs", 1, "--seeds", 2, "--json")
    with Path("runs/stripes-compare-1/ranking.csv").open() as file:
        names = [row["name"] for row in csv.DictReader(file)]
    assert names == [row["name"] for row in outcome.json()] and len(set(names)) == 8
    assert "not tuned rates" in outcome.err


def test_compare_rates(cli):
    flags = "--net mlp --trainer sgd --lr 0.01 --lr 1e30 --epochs 1 --out comparison"
    status, out, _ = cli("compare", write_npz(), *flags.split())
    assert status == 0 and "diverged 3/3" in out
    assert {path.name for path in Path("comparison").iterdir()} == {
        "ranking.csv",
        "curves.png",
        "rates.png",
    }
    assert "--force" in cli("compare", write_npz(), *flags.split()).err


def test_own_code_through_training_comparing_and_resuming(cli, train):
    Path("own.py").write_text(OWN)
    own = ["--net", "own.py:net", "--trainer", "own.py:Plain"]
    assert train("run", *own).status == 0
    for command in ("evaluate", "resume"):
        assert "--code" in cli(command, "run").err
        assert cli(command, "run", "--code", "own.py").status == 0
    rows = cli("compare", "stripes.npz", *own, "--trainer", "adam", "--epochs", 1, "--json").json()
    assert {row["trainer"] for row in rows} == {"Plain", "Adam"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dy / 2", "dx / 2", "line 6: NameError"),
        ("gij, p):", "gij, p)", "line 9: expected ':'"),
        ("net =", "nett =", "own.py:nett"),
    ],
)
def test_a_slip_in_own_code_is_located(train, old, new, message):
    Path("own.py").write_text(OWN.replace(old, new))
    status, _, err = train("run", "--net", "own.py:net")
    assert status == 1 and message in err and "Traceback" not in err


def test_draw_without_a_window_says_so(cli, reader):
    pycnn.save(reader, "digits.npz")
    status, _, err = cli("draw", "digits.npz")
    assert status == 1 and "no window" in err
