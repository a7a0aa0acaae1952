import io
import itertools
import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from numpy.testing import assert_allclose

import pycnn
from pycnn import BatchNorm, Conv, Dense, Frozen, MaxPool, Net, Normalize, ReLU, Residual, plots
from pycnn.plots.curves import smooth
from tests.helpers import bars, python, stripes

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
    comparison = pycnn.compare(
        data, trainers=["sgd", "adam"], rates=[0.01, 1e30], nets=["mlp"], epochs=2, seeds=2
    )
    figures = [
        plots.loss_curves(history, title="a long title, " * 12),
        plots.loss_curves(dict.fromkeys(AWKWARD, history)),
        *(plots.vitals(history), plots.race(comparison), plots.rates(comparison)),
        plots.samples(data),
        *(plots.filters(net), plots.activations(net, data.test.images[0])),
        *(
            plots.saliency(net, scored.examples()),
            plots.grad_cam(net, scored.examples()),
            plots.confusion(scored),
            plots.mistakes(scored, count=8),
        ),
    ]
    assert_legible(figures, monkeypatch)


def test_a_deep_net_with_many_classes_still_fits_a_slide(monkeypatch):
    def block():
        return Residual([Conv(4, 3, pad=1), BatchNorm(), ReLU()])

    front = Frozen([Normalize(0.5, 0.25), Conv(4, 5, stride=3), block()])
    data = pycnn.Dataset.from_arrays(*stripes(20, 2, (24, 24, 3)))
    layers = [front, *(block() for _ in range(14))]
    history = pycnn.fit(pycnn.SGD(Net(data.shape, [*layers, Dense(2)])), data, epochs=1)
    net, x = Net(data.shape, [*layers, Dense(1000)]), data.train.images[:8]
    net.classes = [f"the class with number {i}" for i in range(1000)]
    filters, activations = plots.filters(net), plots.activations(net, x)
    assert filters.axes[0].get_title().startswith("conv1: 4 filters of 5 x 5")
    titles = [ax.get_title().split(" ")[0] for ax in activations.axes]
    assert (titles[1], titles[10]) == ("conv1", "residual15")
    assert_legible(
        [filters, activations, plots.grad_cam(net, x), plots.vitals(history)], monkeypatch
    )


@pytest.mark.parametrize("task", ["numbers", "tags", "masks"])
def test_each_tasks_figures_are_legible(task, monkeypatch):
    data = pycnn.Dataset.from_arrays(*bars(task), task=task)
    run = pycnn.train(data, net="Conv(2, 1)", epochs=2, progress=False)
    assert_legible([plots.answers(run), plots.loss_curves(run)], monkeypatch)


def test_rows_of_any_images(rng):
    grey, colour = rng.random((3, 5, 6)), rng.integers(256, size=(2, 5, 6, 3), dtype=np.uint8)
    axes = plots.pictures(grey, colour, titles=["$a$", "b"]).axes
    assert [ax.get_title("left") for ax in axes] == ["$a$", "", "", "b", "", ""]
    assert_allclose(axes[1].images[0].get_array(), 255 * grey[1], atol=0.5)
    assert_allclose(axes[4].images[0].get_array(), colour[1])
    with pytest.raises(pycnn.InputError, match="2 titles"):
        plots.pictures(grey, colour, titles=["a"])


def assert_legible(figures, monkeypatch):
    for fig in figures:
        assert (fig.get_size_inches() < [11, 8]).all()
        for ax in fig.axes:
            assert ("log scale" in ax.get_xlabel()) == (ax.get_xscale() == "log")
            assert ("log scale" in ax.get_ylabel()) == (ax.get_yscale() == "log")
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
    _, validation, batches = losses.lines
    assert batches.get_xydata().tolist() == [[0.5, 2], [1, 1]]
    assert validation.get_xydata().tolist() == [[1, 1.5]]
    training, validation = accuracies.lines
    assert validation.get_xydata().tolist() == [[1, 0.75]]
    assert float(accuracies.yaxis.get_major_formatter()(0.75).removesuffix("%")) == 75
    assert not len(training.get_xydata())  # an old history has no training accuracy
    rows = [row | {"accuracy": 0.5} for row in rows]
    training, _ = plots.loss_curves(pycnn.History(rows)).axes[1].lines
    assert training.get_xydata().tolist() == [[0.5, 0.5], [1, 0.5]]


def test_each_activation_shows_its_scale():
    net = Net((4, 4, 1), [Conv(1, 1), Conv(1, 1), Dense(2)])
    net["conv1"].params[0].value[...] = 3
    net["conv2"].params[0].value[...] = -0.01
    _, first, second, _ = plots.activations(net, np.ones((4, 4, 1))).axes
    assert first.get_title().endswith("±3") and second.get_title().endswith("±0.03")


def test_smoothing_does_not_lag():
    assert_allclose(smooth(np.arange(200.0))[:190], np.arange(190))


def test_users_text_stays_text_and_a_notebook_gets_an_image():
    fig = plots.samples(pycnn.Dataset.from_arrays(*stripes(), classes=["$5 $10", "$^$", "b"]))
    svg = plots.save(fig, "a.svg").read_text("utf-8")
    assert ">$5 $10<" in svg and ">(16)<" in svg
    assert ">$^$<" in plots.save(plots.figure(2, 1, "$^$"), "b.svg").read_text("utf-8")
    assert matplotlib.image.imread(io.BytesIO(fig._repr_png_())).ndim == 3
    assert matplotlib.rcParams["text.parse_math"]  # the user's own plots are not affected


def test_pyplot_and_the_backend_are_left_alone():
    code = (
        "import sys, matplotlib, pycnn.plots as p; matplotlib.rcParams['backend'] = 'pdf';"
        "p.save(p.loss_curves(sys.modules['pycnn'].History()), 'a.png');"
        "print('matplotlib.pyplot' in sys.modules, matplotlib.rcParams['backend'])"
    )
    assert python("-c", code).out == "False pdf\n" and Path("a.png").exists()


def test_a_notebooks_backend_does_not_stop_the_command():
    """As for `!pycnn` in a notebook, where pycnn's own environment lacks matplotlib_inline."""
    code = (
        "import importlib.metadata as m, sys; sys.modules['matplotlib_inline'] = None;"
        "m.entry_points = lambda **_: []; from pycnn.cli import main; main(['demo', 'step'])"
    )
    env = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    outcome = python("-c", code, env=env)
    assert outcome.status == 0 and Path("runs/demos/step.png").exists(), outcome.err


def test_masks_get_a_legend_of_their_classes():
    data = pycnn.Dataset.from_arrays(*bars("masks"), task="masks", classes=["sky", "row", "column"])
    (legend,) = plots.samples(data).legends
    assert [text.get_text() for text in legend.get_texts()] == ["sky", "row", "column"]


def test_the_captions_of_later_filters_stay_clear_of_the_first_layers():
    fig = plots.filters(Net((20, 20, 3), [Conv(64, 7), *(Conv(8, 3) for _ in range(3))]))
    FigureCanvasAgg(fig).draw()
    first, *later = fig.axes
    assert max(ax.title.get_window_extent().y1 for ax in later) <= first.get_window_extent().y0
