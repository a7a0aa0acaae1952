"""The two windows, on a canvas that needs no display."""

import matplotlib.pyplot as plt
from matplotlib.backend_bases import CloseEvent, KeyEvent, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose

from pycnn import Adam, Conv, Dense, Net, fit, plots
from pycnn.plots import windows
from tests.helpers import stripes_data


def test_drawing_a_seven_and_clearing_it(reader):
    canvas = FigureCanvasAgg(plots.figure(12, 7))
    ((refresh, _, _),) = windows.sketchpad(canvas.figure, reader).callbacks
    pad, _, chart = canvas.figure.axes[:3]
    events = ["button_press_event", "motion_notify_event", "motion_notify_event"]
    for name, place in zip(events, [(60, 50), (210, 50), (120, 240)], strict=True):
        event = MouseEvent(name, canvas, *pad.transData.transform(place), button=1)
        canvas.callbacks.process(name, event)
    refresh()
    assert chart.get_title() == "prediction: 7" and chart.patches[0].get_width() > 0.3
    canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", canvas, "c"))
    refresh()
    assert chart.get_title() == "blank"


def test_the_live_view_follows_training_until_it_is_closed(monkeypatch):
    monkeypatch.setattr(windows, "TIME_FOR_DRAWING", 1)
    data, canvas = stripes_data(), FigureCanvasAgg(plots.figure(8, 5))
    trainer = Adam(Net(data.shape, [Conv(2, 3), Dense(3)]))
    view = windows.live_view(canvas.figure, trainer.net, 2)
    history = fit(trainer, data, epochs=2, on_step=view)
    canvas.callbacks.process("close_event", CloseEvent("close_event", canvas))
    fit(trainer, data, epochs=3, on_step=view)
    losses, accuracies, _ = canvas.figure.axes
    assert_allclose(losses.lines[1].get_data(), history.curve("val_loss"))
    assert accuracies.lines[0].get_ydata()[0] == history.rows[0]["accuracy"]


def test_show_hands_the_figure_to_pyplot(monkeypatch):
    plt.switch_backend("agg")
    shown, fig = [], plots.figure(4, 3)
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gcf()))
    plots.show(fig)
    plt.close(fig)
    assert shown == [fig]
