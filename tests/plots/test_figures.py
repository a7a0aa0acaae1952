import io
import itertools
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from numpy.testing import assert_allclose

import pycnn
from pycnn import Conv, Dense, MaxPool, Net, ReLU, plots
from pycnn.experiments.inspection import input_gradient, layer_outputs
from pycnn.plots.curves import smooth
from tests.helpers import numeric_gradient, python, stripes

LAYERS = [Conv(4, 3), ReLU(), MaxPool(2), Conv(6, 3)]
AWKWARD = ["$5 $10", "猫", "_under", "a class with a name that goes on and on and on"]


def drawn_texts(fig, monkeypatch):
    """Each text that drawing the figure really draws, and its box."""
    canvas, found, real = FigureCanvasAgg(fig), [], Text.draw
    canvas.draw()
    fig.set_layout_engine("none")

    def draw(self, renderer):
        real(self, renderer)
        if self.get_visible() and self.get_text().strip():
            found.append((self.get_text(), self.get_window_extent(renderer).padded(-1)))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", draw)
        canvas.draw()
    return found


@pytest.mark.parametrize(("classes", "channels"), [(2, 3), (26, 1)])
def test_no_text_is_clipped_or_overlaps(classes, channels, monkeypatch):
    names = [*AWKWARD, *"abcdefghijklmnopqrstuvwxyz"][:classes]
    data = pycnn.Dataset.from_arrays(
        *stripes(10 * classes, classes, (26, 26, channels)), classes=names
    )
    net = Net(data.shape, [*LAYERS, Dense(classes)])
    history = pycnn.fit(pycnn.SGD(net, learning_rate=0.001), data, epochs=3)
    scored = pycnn.evaluate(net, data)
    race = pycnn.compare(
        data, trainers=["sgd", "adam"], rates=[0.01, 1e30], nets=["mlp"], epochs=2, seeds=2
    )
    figures = [
        plots.loss_curves(history, title="a long title, " * 12),
        plots.loss_curves(dict.fromkeys(AWKWARD, history)),
        *(plots.vitals(history), plots.race(race), plots.rates(race), plots.samples(data)),
        *(plots.filters(net), plots.activations(net, data.test.images[0])),
        *(
            plots.saliency(net, scored.examples()),
            plots.confusion(scored),
            plots.mistakes(scored, count=8),
        ),
    ]
    for fig in figures:
        texts = drawn_texts(fig, monkeypatch)
        assert texts
        for text, box in texts:
            assert fig.bbox.contains(*box.min) and fig.bbox.contains(*box.max), text
        for (one, box), (other, other_box) in itertools.combinations(texts, 2):
            assert not box.overlaps(other_box), (one, other)


def test_the_curves_hold_the_history():
    rows = [
        {"step": 1, "epoch": 0.5, "loss": 2},
        {"step": 2, "epoch": 1, "loss": 1, "val_loss": 1.5, "val_accuracy": 0.75},
    ]
    losses, accuracies = plots.loss_curves(pycnn.History(rows)).axes
    assert [line.get_xydata().tolist() for line in losses.lines[::2]] == [
        [[0.5, 2], [1, 1]],
        [[1, 1.5]],
    ]
    assert accuracies.lines[0].get_xydata().tolist() == [[1, 75]]


def test_smoothing_does_not_lag():
    assert_allclose(smooth(np.arange(200.0))[:190], np.arange(190))


def test_users_text_stays_text_and_a_notebook_gets_a_picture():
    fig = plots.samples(pycnn.Dataset.from_arrays(*stripes(), classes=["$5 $10", "$^$", "b"]))
    assert ">$5 $10 (16)<" in plots.save(fig, "a.svg").read_text()
    assert matplotlib.image.imread(io.BytesIO(fig._repr_png_())).ndim == 3
    assert matplotlib.rcParams["text.parse_math"]  # the user's own plots are not affected


def test_pyplot_and_the_backend_are_left_alone():
    code = (
        "import sys, matplotlib, pycnn.plots as p; matplotlib.rcParams['backend'] = 'pdf';"
        "p.save(p.loss_curves(sys.modules['pycnn'].History()), 'a.png');"
        "print('matplotlib.pyplot' in sys.modules, matplotlib.rcParams['backend'])"
    )
    assert python("-c", code).out == "False pdf\n" and Path("a.png").exists()


def test_activations_follow_the_users_order_and_saliency_is_the_gradient(rng):
    net, x = Net((8, 8, 1), [*LAYERS, Dense(3)], dtype=np.float64), rng.normal(size=(8, 8, 1))
    outputs = dict(layer_outputs(net, x))
    assert_allclose(outputs["relu1"], np.maximum(outputs["conv1"], 0))
    assert_allclose(
        input_gradient(net, x), numeric_gradient(lambda: net.scores(x).max(), x), atol=1e-8
    )
    assert not any(gradient.any() for gradient in net.gradients)
