import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import pycnn
from pycnn.cli.training import TrainingReport
from tests.helpers import write_npz

pytestmark = pytest.mark.usefixtures("blank_curves")

TRAIN = ["train", "stripes.npz", "--net", "Conv(2, 3), Dropout(0.2)", "--epochs", "3", "--augment"]


def result(folder):
    learned = [array.tobytes() for array in pycnn.load(folder).arrays().values()]
    return learned, Path(folder, "history.csv").read_text()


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
def test_ctrl_c_keeps_everything_and_resume_gives_bit_identical_results(cli, stop, expected, step):
    status, _, err = stop(step)
    assert (status, status_of("run")) == (130, "interrupted") and "pycnn resume run" in err
    assert len(pycnn.History.load("run/history.csv")) == step and Path("run/loss.png").exists()
    assert cli("resume", "run", "--threads", 1).status == 0
    assert result("run") == expected


def test_a_crash_before_any_one_file_is_replaced(cli, expected, monkeypatch):
    real, copies = Path.replace, []
    monkeypatch.setattr("pycnn.runs.run.WAIT_PER_ROW", -1)  # so that it saves after each epoch

    def copy_first(self, target):
        if Path("run/checkpoint.npz").exists():  # before that, there is nothing to lose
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


LONG = [
    *TRAIN[:2],
    "--augment",
    "--epochs",
    "20",
    "--net",
    "Conv(2, 3), Residual([BatchNorm, Dropout(0.2)])",
]
posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")


@contextmanager
def training(*prefix):
    """The command in its own process, which waits for a line of input in its second epoch."""
    code = (
        "import sys; from pycnn.cli import main, training\n"
        "report = training.TrainingReport.__call__\n"
        "def pause(self, s): s.number == 5 and sys.stdin.readline(); report(self, s)\n"
        "training.TrainingReport.__call__ = pause; main()"
    )
    command = [*prefix, sys.executable, "-c", code, *LONG, "--out", "run"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        assert process.stderr.readline().startswith(b"epoch  1")
        yield process


def test_a_second_writer_is_refused_and_a_killed_one_leaves_no_lock(cli):
    with training() as process:
        assert "another process" in cli("resume", "run").err
        process.kill()
    assert cli("resume", "run", "--threads", 5).status == cli(*LONG, "--out", "whole").status == 0
    assert result("run") == result("whole") and not Path("run/.lock").exists()


@posix
@pytest.mark.parametrize("event", ["SIGTERM", "SIGHUP", "a closed pipe"])
def test_other_ends_are_as_ctrl_c(event):
    with training() as process:
        if event.startswith("SIG"):
            process.send_signal(getattr(signal, event))
        else:
            process.stderr.close(), process.stdin.close()
        assert process.wait(60) == 130
    assert status_of("run") == "interrupted" and Path("run/loss.png").exists()


@posix
def test_under_nohup_it_trains_on():
    with training("nohup") as process:
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert (process.returncode, status_of("run")) == (0, "finished")


@pytest.mark.parametrize("name", ["history.csv", "checkpoint.npz"])
def test_a_file_that_is_open_elsewhere_gets_a_note(cli, expected, monkeypatch, name):
    real = Path.replace

    def as_on_windows(self, target):
        if target.name == name and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        status, _, err = cli(*TRAIN, "--out", "run")
    assert status == 0 and err.count(f"{name} is not up to date") == 1
    assert cli("resume", "run").status == 0 and result("run") == expected


def test_a_long_history_is_not_written_after_each_short_epoch(monkeypatch):
    clock, written = itertools.count(step=0.002), []
    monkeypatch.setattr("pycnn.runs.run.perf_counter", lambda: next(clock))
    monkeypatch.setattr(pycnn.Run, "write", lambda run, _: written.append(len(run.history)))
    pycnn.train("stripes.npz", net="linear", epochs=300, out="run", progress=False)
    rows = [sum(n for n in written[:-1] if start <= n < start + 300) for start in (0, 600)]
    assert 0 < rows[1] < 2 * rows[0]  # the last third and the first; each epoch would make it 5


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
            "stripes.npz", net="linear", epochs=1, needs_folder=True, progress=False
        ).folder

    with ThreadPoolExecutor(6) as pool:
        folders = set(pool.map(start, range(6)))
    assert folders == set(Path("runs").iterdir()) and len(folders) == 6
