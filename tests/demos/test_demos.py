import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pycnn import plots
from pycnn.demos import DEMOS, optimizers

SHORTER = {
    "optimizers": {"STEPS": 4},
    "overfit": {"EPOCHS": 2},
    "regression": {"STEPS": [20, 200]},
    "autoencoder": {"EPOCHS": 1},
    "adversarial": {"EXAMPLES": 4000, "EPSILONS": [0.15]},
}


@pytest.mark.parametrize("name", DEMOS)
def test_each_demo_draws_its_figure(name, cli, monkeypatch):
    for constant, value in SHORTER.get(name, {}).items():
        monkeypatch.setattr(importlib.import_module(f"pycnn.demos.{name}"), constant, value)
    drawn, save = [], plots.save
    monkeypatch.setattr(plots, "save", lambda fig, path: drawn.append(fig) or save(fig, path))
    status, out, _ = cli("demo", name, "--out", "here")
    assert status == 0 and name in cli("demo").out
    assert all(str(path) in out for path in Path("here").iterdir())
    assert np.asarray(Image.open(f"here/{name}.png")).std() > 10
    if name == "optimizers":
        assert Image.open("here/optimizers.gif").n_frames == 3
    if name == "classify2d":
        assert out.count("accuracy 100%") == 2
    if name == "autoencoder":  # its map has two dimensions
        places = np.array([text.get_position() for text in drawn[0].axes[1].texts])
        assert abs(np.corrcoef(places.T)[0, 1]) < 0.9
    if name == "convolution":
        terms, result = re.search(r"= (.*) = (.*)", out).groups()
        assert eval(terms) == float(result) != 0
    if name == "adversarial":
        random, aimed = map(float, re.findall(r"accuracy ([\d.]+)%", out))
        assert random > 80 and aimed < random - 25


def test_the_step_can_be_redone_on_paper(cli):
    out = cli("demo", "step").out
    # c[0, 0] = 0.5 * 1 + 0.4 * 3, and Adam's first step is as long as its learning rate.
    assert re.search(r"c: .*\n +1\.7000", out) and re.search(r"= 0\.[46]000\n", out)
    dr, dc = (re.search(rf"\n{name}: .*\n(.*)", out)[1].split() for name in ("dr", "dc"))
    assert float(dr[2]) != 0 == float(dc[2])  # the ReLU stops a gradient


@pytest.mark.parametrize(("optimizer", "rate"), optimizers.LEARNING_RATES.items())
def test_every_optimizer_gets_down(optimizer, rate):
    for ground in (optimizers.RAVINE, optimizers.SADDLE):
        heights = ground.height(*optimizers.descend(ground, optimizer, rate).T)
        assert heights[-1] < heights[0] / 5
