"""A window that follows training, and leaves nearly all of the time to it."""

import math
from time import perf_counter

from pycnn.net import Net
from pycnn.plots.curves import axis_name, axis_scale, score_curve, smooth, zoom_past_first_epoch
from pycnn.plots.inside import first_filters
from pycnn.plots.style import Figure, log_scale, styled
from pycnn.plots.tiles import show_picture
from pycnn.tasks import TASKS
from pycnn.training.logbook import Step

TIME_FOR_DRAWING = 0.04  # of all the time: a slow machine just gets fewer frames


class LiveView:
    """An `on_step` for `fit`. Closing the window ends the drawing, and not the training."""

    @styled()
    def __init__(self, fig: Figure, net: Net, epochs: int) -> None:
        self.fig, self.net, self.measure = fig, net, TASKS[net.task].main_metric
        axes = fig.subplot_mosaic("la;ff", height_ratios=[2, 1])
        self.losses, self.accuracies = axes["l"], axes["a"]
        self.losses.set(xlabel="epoch", ylabel="loss", xlim=(0, epochs), ylim=(1e-4, 5))
        self.accuracies.set(xlabel="epoch", ylabel=axis_name(self.measure), xlim=(0, epochs))
        self.accuracies.set_ylim(0, axis_scale(self.measure))
        log_scale(self.losses.yaxis)
        (self.loss,) = self.losses.plot([], [], label="training")
        (self.val_loss,) = self.losses.plot([], [], "o-", ms=4, label="validation")
        (self.accuracy,) = self.accuracies.plot([], [])
        (self.val_accuracy,) = self.accuracies.plot([], [], "o-", ms=4)
        self.losses.legend(loc="upper right")
        title, picture = first_filters(net, aspect=6)
        self.filters = show_picture(axes["f"], picture, title)

        fig.draw_without_rendering()
        fig.set_layout_engine("none")  # working it out anew would double a frame's cost
        self.losses.set_ylim(0.01, 5)  # the layout has left room for the longer numbers to come
        fig.canvas.mpl_connect("close_event", self._closed)
        self._next_frame = self._next_events = 0.0

    def __call__(self, step: Step) -> None:
        began = perf_counter()
        if began >= self._next_frame:
            self._draw(step)
            self._next_frame = began + (perf_counter() - began) / TIME_FOR_DRAWING
        if began >= self._next_events:  # so that the window can be moved and closed
            self._next_events = began + 0.1
            self.fig.canvas.flush_events()

    def _draw(self, step: Step) -> None:
        epochs, loss = step.history.curve("loss")
        self.loss.set_data(epochs, loss := smooth(loss))
        self.val_loss.set_data(*step.history.curve("val_loss"))
        low, high = self.losses.get_ylim()
        self.losses.set_ylim(min(low, max(loss.min(), 1e-6)), max(high, loss.max()))
        epochs, accuracy = score_curve(step.history, self.measure)
        self.accuracy.set_data(epochs, smooth(accuracy))
        self.val_accuracy.set_data(*score_curve(step.history, f"val_{self.measure}"))
        zoom_past_first_epoch(self.accuracies)
        self.filters.set_data(first_filters(self.net, aspect=6)[1].clip(0, 1))
        self.fig.canvas.draw()

    def _closed(self, event: object) -> None:
        self._next_frame = self._next_events = math.inf
