"""No command replaces a user's file, or a file of another run, unless it is forced to."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import pycnn
from pycnn.plots.style import Figure
from tests.helpers import OWN, TESTS, bars, write_folders, write_image

QUICK = "--net linear --epochs 1"
WRITES = {
    "data images --csv list.csv": "list.csv",
    "data images --out look": "look/samples.png",
    "predict a images --csv labels.csv": "labels.csv",
    "predict a images --seen seen.svg": "seen.svg",
    "predict a images --csv a/mine.csv": "a/mine.csv",
    "plot a --out curve.pdf": "curve.pdf",
    "plot a --out look": "look/loss.png",
    "show a --out look": "look/filters.png",
    "export a --out net.onnx": "net.onnx",
    "demo step --out look": "look/step.txt",
    "check own.py:Half --csv marks.csv": "marks.csv",
}
ONCE = {  # whose results are work that must not be lost either
    "assignment dense": "dense.py",
    f"compare images --seeds 1 {QUICK} --out comparison": "comparison/curves.png",
    f"train images {QUICK} --out new": "new/model.npz",
}


@pytest.fixture(autouse=True)
def run(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: file.write(b"a figure"))
    pycnn.train(write_folders(), net="linear", epochs=1, out="a", progress=False)
    Path("own.py").write_text(OWN)


def contents():
    return {path: path.read_bytes() for path in Path().glob("[!.]*/*") if path.is_file()}


@pytest.mark.parametrize(("command", "name"), (WRITES | ONCE).items())
def test_only_an_unchanged_output_is_replaced(cli, command, name):
    file = Path(name)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(b"file,label,confidence\r\n")
    before = contents()
    status, out, err = cli(*command.split())
    assert (status, out, contents()) == (1, "", before) and str(file) in err and "--force" in err

    assert cli(*command.split(), "--force").status == 0
    assert file.read_bytes() != b"file,label,confidence\r\n"
    assert cli(*command.split()).status == (command in ONCE)
    file.write_bytes(edited := file.read_bytes() + b"\n")
    assert cli(*command.split()).status == 1 and file.read_bytes() == edited


def test_true_masks_are_not_replaced_by_predicted_ones(cli, monkeypatch):
    for i, (image, mask) in enumerate(zip(*bars("masks", 12), strict=True)):
        write_image(f"set/images/{i}.png", image)
        write_image(f"set/masks/{i}.png", mask)
    pycnn.train("set", net="Conv(2, 1)", epochs=1, out="run", progress=False)
    shutil.copytree("set", "new", ignore=shutil.ignore_patterns("0.png"))
    write_image("new/images/0.png", np.zeros((8, 8, 3), np.uint8))
    assert "exists already" in cli("predict", "run", "new/images", "--out", "new/masks").err
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd()))
    assert "exists already" in cli("predict", "run", "~/new/images", "--out", "new/masks").err
    assert not Path("new/masks/0.png").exists()
    for _ in range(2):
        assert cli("predict", "run", "new/images", "--out", "found").status == 0
    assert len([*Path("found").iterdir()]) == 12


@pytest.mark.parametrize(
    "command",
    [
        "plot a --out b",
        "plot a b --out a",
        "show a --out b/show",
        "export a --out b/model.onnx",
        "predict a images --csv a/history.csv",
        "predict a images --csv a/show/../files.csv",
        "predict a images --seen a/loss.png",
        "data images --csv old/files.csv",
        f"train images {QUICK} --out b",
    ],
)
def test_a_runs_files_are_its_own(cli, command):
    shutil.copytree(TESTS / "formats/1/stopped", "old")
    shutil.copytree("a", "b")
    assert [cli(name, "b").status for name in ("plot", "show", "export")] == [0, 0, 0]
    status, _, err = cli(*command.split())
    assert status == 1 and "belongs to a run" in err


def test_a_run_updates_its_own_files_whoever_wrote_them(cli):
    for name in ("loss.png", "model.onnx", "show/filters.png"):
        Path("a", name).parent.mkdir(exist_ok=True)
        Path("a", name).write_text("from an earlier release")
    assert [cli(name, "a").status for name in ("plot", "show", "export")] == [0, 0, 0]


def test_a_copy_of_an_output_is_the_users_and_a_folder_is_no_file(cli):
    assert cli("predict", "a", "images", "--csv", "found.csv").status == 0
    shutil.copy("found.csv", "kept.csv")
    assert "exists already" in cli("predict", "a", "images", "--csv", "kept.csv").err
    assert "is a folder" in cli("predict", "a", "images", "--csv", ".", "--force").err


def test_a_run_that_fails_to_start_leaves_nothing_in_the_way(cli, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    Path("empty").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("pycnn.runs.run.write_record", fail)
        assert cli(*f"train images {QUICK} --out empty".split()).status == 1
    assert cli(*f"train images {QUICK} --out empty".split()).status == 0


def test_without_a_cache_to_write_to_commands_still_work(cli, monkeypatch):
    monkeypatch.setattr("pycnn.runs.outputs.WRITTEN", Path("own.py/written.txt"))
    assert [cli("data", "images", "--csv", "list.csv").status for _ in range(2)] == [0, 1]
