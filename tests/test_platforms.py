"""What differs on Windows, macOS, Colab and network disks. Mocks show it on any system."""

import errno
import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import pycnn
from pycnn import InputError
from pycnn.fast import threads
from pycnn.plots.windows import open_window
from pycnn.support.errors import EXTRAS, require_extra
from tests.helpers import (
    OWN,
    TESTS,
    python,
    stripes_data,
    weights,
    write_folders,
    write_image,
    write_npz,
)

pytestmark = pytest.mark.usefixtures("blank_curves")

QUICK = ["--net", "linear", "--epochs", 1]


@pytest.mark.parametrize("code", ["ENOLCK", "EOPNOTSUPP"])
def test_a_disk_without_locks_trains_with_a_note(cli, monkeypatch, code):
    def refuse(*_):
        raise OSError(getattr(errno, code), code)

    monkeypatch.setattr("filelock.FileLock.acquire" if os.name == "nt" else "fcntl.flock", refuse)
    status, _, err = cli("train", write_npz(), *QUICK, "--out", "run")
    assert status == 0 and err.count("has no locks") == 1
    assert pycnn.load("run").shapes[-1] == (3,) and not Path("run/.lock").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise ImportError('DLL load failed')", "ImportError: DLL load failed"),
        ("raise OSError('[WinError 1114] no\\nstart')", r"OSError: \[WinError 1114\] no start"),
        ("import its_dependency", "No module named 'its_dependency'"),
    ],
)
def test_an_extra_that_does_not_load_shows_the_cause(monkeypatch, tmp_path, code, cause):
    Path("broken.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=f"is installed but does not load .*{cause}"):
        require_extra("broken", "this")


def test_each_missing_package_names_an_extra_that_installs_it(monkeypatch):
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    for package in [*EXTRAS, "onnx"]:
        monkeypatch.setitem(sys.modules, package, None)
        with pytest.raises(InputError, match="not installed") as caught:
            require_extra(package, "this")
        extra = str(caught.value).partition("[")[2].partition("]")[0]
        assert package in str(extras[extra]).replace("-", "_") and extra in extras["all"][0]
    assert "onnx" not in str(project["dependencies"])  # it needs protobuf


def test_a_failure_of_hugging_face_shows_the_cause(monkeypatch):
    def download(*_, **__):
        raise FileNotFoundError("An error happened. " * 20) from OSError("certificate has expired")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: "cached")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=r"Hugging Face .*certificate has expired"):
        pycnn.pretrained("resnet18")


def test_a_toolkit_that_cannot_start_is_as_no_display(cli, monkeypatch):
    class TclError(Exception):
        pass

    def start(*_, **__):
        raise TclError("Can't find a usable init.tcl")

    monkeypatch.setattr("matplotlib.pyplot.new_figure_manager", start)
    with pytest.raises(InputError, match=r"no window.*usable init\.tcl"):
        open_window("", 4, 3)
    with pytest.raises(InputError, match="no window"):
        pycnn.plots.show(pycnn.plots.figure(4, 3))
    status, _, err = cli("train", write_npz(), *QUICK, "--live")
    assert status == 0 and "no window" in err


def test_on_windows_wildcards_are_expanded_only_where_files_are_meant(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("pycnn.cli.IS_WINDOWS", True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("b2.png", "b1.png", "b[1].png"):
        write_image(name, np.zeros((12, 12), "u1"))
    write_npz()
    assert cli("train", "stri*.npz", *QUICK, "--out", "~/run").status == 0

    def files(*patterns):
        return [row["file"] for row in cli("predict", "run", *patterns, "--json").json()]

    assert files("b?.png", "b[1].png") == ["b1.png", "b2.png", "b[1].png"]
    assert "none*.png" in cli("predict", "run", "none*.png").err
    assert "matches 3 files" in cli("evaluate", "run", "*.png").err
    assert "'b?.png'" in python("-m", "pycnn", "train", "stripes.npz", "--trainer", "b?.png").err


def test_a_python_file_may_be_named_in_capitals(cli):
    Path("OWN.PY").write_text(OWN)
    assert cli("train", write_npz(), "--net", "OWN.PY:net", "--out", "run").status == 0
    assert cli("evaluate", "run", "--code", "OWN.PY").status == 0


def test_a_blas_that_cannot_be_limited_still_trains_alike(monkeypatch):
    """threadpoolctl does not see Apple's Accelerate."""

    def trained():
        data = stripes_data()
        net = pycnn.Net(data.shape, [pycnn.Conv(4, 3), pycnn.ReLU(), pycnn.Dense(3)])
        pycnn.fit(pycnn.Adam(net), data, epochs=2)
        return weights(net)

    expected = trained()
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    np.testing.assert_allclose(trained(), expected, atol=1e-5)


def test_ctrl_break_stops_as_ctrl_c_does():
    """Where there is no such signal, another stands in for it."""
    code = (
        "import signal\n"
        "signal.SIGBREAK = getattr(signal, 'SIGBREAK', signal.SIGABRT)\n"
        "from pycnn.cli import main, training\n"
        "training.TrainingReport.__call__ = lambda *_: signal.raise_signal(signal.SIGBREAK)\n"
        "main()"
    )
    assert python("-c", code, "train", write_npz(), *QUICK, "--out", "run").status == 130
    assert json.loads(Path("run/run.json").read_bytes())["status"] == "interrupted"
    assert len(pycnn.History.load("run/history.csv")) == 1


def test_a_students_day_in_a_folder_with_spaces_and_accents(cli, monkeypatch, tmp_path):
    (home := tmp_path / "Zoë Müller" / "Übung 1 猫").mkdir(parents=True)
    monkeypatch.chdir(home)
    photos, run = write_folders(home / "mes données", ["crème brûlée", "thé"]), home / "essai n°1"
    train = ["train", photos, "--net", "mlp", "--trainer", "adam", "--epochs", 20, "--out"]

    with monkeypatch.context() as patch:
        patch.setattr(
            "pycnn.cli.training.TrainingReport.__call__",
            lambda _, step: step.number == 3 and signal.raise_signal(signal.SIGINT),
        )
        assert cli(*train, run).status == 130
    assert cli("resume", run).status == cli(*train, "whole").status == 0
    assert weights(pycnn.load(run)).tobytes() == weights(pycnn.load("whole")).tobytes()

    command = [sys.executable, "-m", "pycnn", "predict", run, photos / "thé", "--csv", "été.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert Path("été.csv").read_text("utf-8-sig").count(",thé,") == 10

    (handed_in := home / "devoirs à noter").mkdir()
    (handed_in / "René Côté.py").write_text(f"# Où est le café ?{OWN}", "utf-8")
    marks = cli("check", handed_in, "--json").json()
    assert {(mark["file"], mark["result"]) for mark in marks} == {("René Côté.py", "pass")}
