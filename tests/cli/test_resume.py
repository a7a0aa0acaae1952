import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pycnn
from pycnn.cli.console import TrainingReport
from pycnn.runs.training import NEXT_FREE
from tests.helpers import weights, write_npz

TRAIN = ["train", "stripes.npz", "--net", "Conv(2, 3), Dropout(0.2)", "--epochs", "3", "--augment"]


def result(folder):
    return weights(pycnn.load(folder)).tobytes(), Path(folder, "history.csv").read_text()


def status_of(folder):
    return json.loads(Path(folder, "run.json").read_text())["status"]


@pytest.fixture(autouse=True)
def data():
    write_npz()


@pytest.fixture
def expected(cli):
    assert cli(*TRAIN, "--out", "whole").status == 0
    return result("whole")


@pytest.fixture
def stop(cli, monkeypatch):
    def stop(at):
        def press(self, step):
            if step.number == at:
                signal.raise_signal(signal.SIGINT)

        with monkeypatch.context() as patch:
            patch.setattr(TrainingReport, "__call__", press)
            return cli(*TRAIN, "--out", "run")

    return stop


@pytest.mark.parametrize("step", [1, 3, 5])
def test_ctrl_c_keeps_everything_and_resume_gives_the_same_bits(cli, stop, expected, step):
    status, _, err = stop(step)
    assert (status, status_of("run")) == (130, "interrupted") and "pycnn resume run" in err
    assert len(pycnn.History.load("run/history.csv")) == step and Path("run/loss.png").exists()
    assert cli("resume", "run", "--threads", 1).status == 0
    assert result("run") == expected


def test_a_crash_before_any_one_file_is_replaced(cli, expected, monkeypatch):
    real, copies = Path.replace, []

    def copy_first(self, target):
        if Path("run").exists():
            copies.append(shutil.copytree("run", f"crash{len(copies)}"))
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_first)
        cli(*TRAIN, "--out", "run")
    monkeypatch.setattr("pycnn.plots.save", lambda figure, path: None)
    assert len(copies) > 16
    for folder in copies:
        assert cli("resume", folder).status == 0
        assert (result(folder), status_of(folder)) == (expected, "finished")


def test_a_real_kill(cli):
    long = [*TRAIN, "--epochs", "40"]
    command = [sys.executable, "-m", "pycnn", *long, "--out", "run"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.kill()
    assert cli("resume", "run").status == cli(*long, "--out", "whole").status == 0
    assert result("run") == result("whole")


def test_data_that_has_changed_or_moved(cli, stop, expected):
    stop(2)
    Path("stripes.npz").rename("moved.npz")
    assert "--data" in cli("resume", "run").err
    write_npz(count=63)
    assert "has changed" in cli("resume", "run").err
    assert cli("resume", "run", "--data", "moved.npz").status == 0
    assert result("run") == expected


def test_a_finished_run_stays_as_it_is(cli, expected):
    assert "finished already" in cli("resume", "whole").err
    assert result("whole") == expected


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_no_more_damages_nothing(cli, stop, monkeypatch, code):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    stop(2)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    status, _, err = cli("resume", "run")
    assert status == 1 and f"checkpoint.npz: {os.strerror(code)}" in err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_runs_started_at_once_get_their_own_folders(monkeypatch):
    monkeypatch.setattr("pycnn.plots.loss_curves", lambda history, title: None)
    monkeypatch.setattr("pycnn.plots.save", lambda figure, path: None)

    def start(_):
        return pycnn.train(
            "stripes.npz", net="linear", epochs=1, out=NEXT_FREE, progress=False
        ).folder

    with ThreadPoolExecutor(6) as pool:
        folders = set(pool.map(start, range(6)))
    assert folders == set(Path("runs").iterdir()) and len(folders) == 6
