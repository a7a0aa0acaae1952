"""Files that earlier releases wrote must still open. tests/formats has a sample of each format.

Each folder holds some data; `finished`, a run on it; and `stopped`, the same run after Ctrl-C.
Never rewrite a sample: a new format gets a new folder.
"""

import csv
import hashlib
import json
import shutil
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycnn
from pycnn.models.modelfile import FORMAT
from tests.helpers import TESTS


@pytest.fixture(autouse=True, params=range(1, FORMAT + 1))
def sample(request):
    shutil.copytree(TESTS / "formats" / str(request.param), ".", dirs_exist_ok=True)
    return request.param


def test_its_model_scores_as_it_did(cli):
    recorded = json.loads(Path("finished/run.json").read_text())["test_accuracy"]
    assert cli("evaluate", "finished", "--json").json()["accuracy"] == recorded


def test_its_history_is_drawn(cli):
    assert cli("plot", "finished", "stopped").status == 0 and Path("curves.png").exists()


def test_its_checkpoint_leads_to_the_same_end(cli, sample, monkeypatch):
    def with_the_axes_reversed(self, x, ctx):  # the order in which format 1's release drew
        y, backward = forward(self, x.T, ctx)
        return y.T, lambda dy: (backward(dy.T)[0].T, [])

    if sample == 1:
        forward = pycnn.Dropout.forward
        monkeypatch.setattr(pycnn.Dropout, "forward", with_the_axes_reversed)
    assert cli("resume", "stopped", "--json").json()["status"] == "finished"
    resumed, finished = pycnn.load("stopped"), pycnn.load("finished")
    for param, expected in zip(resumed.params, finished.params, strict=True):
        # In format 3's net this bias comes before BatchNorm, so its gradient is only rounding.
        if (sample, param.name) != (3, "conv1.biases"):
            assert_allclose(param.value, expected.value, atol=1e-4)


def test_from_format_4_a_model_knows_its_training_files(sample):
    """The hashes must stay the same in every release."""
    expected = []
    if sample == 4:
        rows = csv.DictReader(Path("finished/files.csv").read_text().splitlines())
        files = [Path("data", row["file"]) for row in rows if row["part"] == "train"]
        with np.load("finished/checkpoint.npz") as checkpoint:
            files = compress(files, ~checkpoint["is_validation"])
        expected = [int(hashlib.sha256(file.read_bytes()).hexdigest()[:16], 16) for file in files]
    assert sorted(pycnn.load("finished").trained_on.tolist()) == sorted(expected)
