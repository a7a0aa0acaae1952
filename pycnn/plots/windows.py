"""Windows: one that shows any figure, one that follows training, and one to draw a digit in.

They need a display, and a toolkit that matplotlib can use. pyplot chooses the toolkit, so it is
imported only when a window is wanted.
"""

from collections.abc import Callable
from time import perf_counter
from typing import Any, cast

import numpy as np
from matplotlib.backend_bases import TimerBase
from PIL import Image, ImageDraw

from pycnn.datasets.imagefile import prepare
from pycnn.loops.callbacks import Step
from pycnn.loops.prediction import image_shape, load_context_for
from pycnn.net import Net
from pycnn.plots.curves import draw_curves
from pycnn.plots.images import draw_image
from pycnn.plots.layers import activation_panels, draw_prediction, first_filters
from pycnn.plots.style import Figure, add_grid, styled
from pycnn.support import InputError, root_cause
from pycnn.tasks import TASKS

NO_WINDOW = (
    "no window can be opened: there is no display, or Python lacks tkinter "
    "(python3-tk on Debian, python-tk in Homebrew)"
)
TIME_FOR_DRAWING = 0.04  # the live view's share of all the time: a slow machine gets fewer frames


def show(fig: Figure) -> None:
    """Open a figure in a window, and wait until that is closed. A notebook shows it in place."""
    from matplotlib import pyplot

    _pyplot_figure(FigureClass=lambda **_: fig)
    pyplot.show()


def open_window(name: str, width: float, height: float) -> Figure:
    """An empty figure in a window, or an InputError that says why there can be none."""
    from matplotlib import pyplot

    with pyplot.rc_context({"toolbar": "none", "figure.raise_window": False}):
        fig = _pyplot_figure(name, (width, height), FigureClass=Figure, layout="constrained")
    if not fig.canvas.required_interactive_framework:
        pyplot.close(fig)
        raise InputError(NO_WINDOW)
    return fig


def _pyplot_figure(*args: Any, **options: Any) -> Figure:
    from matplotlib import pyplot

    try:
        return cast(Figure, pyplot.figure(*args, **options))
    except Exception as error:  # each toolkit has errors of its own, such as Tk's TclError
        raise InputError(f"{NO_WINDOW}; the cause is {root_cause(error)}") from error


@styled()
def live_view(fig: Figure, net: Net, epochs: int) -> Callable[[Step], None]:
    """An `on_step` for `fit`. Closing the window ends the drawing, and not the training."""
    fig.set_layout_engine("none")  # working out the layout would double a frame's cost
    losses = fig.add_axes((0.1, 0.45, 0.38, 0.52))  # left, bottom, width and height
    metrics = fig.add_axes((0.6, 0.45, 0.38, 0.52))
    filters = fig.add_axes((0.02, 0.02, 0.96, 0.25))
    draw_image(filters, *first_filters(net))
    next_frame = next_events = 0.0  # as times of `perf_counter`

    def on_step(step: Step) -> None:
        nonlocal next_frame, next_events
        now = perf_counter()
        if now >= next_frame:
            with styled():
                for ax, column in (losses, "loss"), (metrics, TASKS[net.task].main_metric):
                    for line in ax.lines:  # far quicker than `clear`, which makes new ticks
                        line.remove()
                    ax.relim()
                    ax.set_prop_cycle(None)  # starts again from the first colour
                    draw_curves(ax, [step.history], column)
                    ax.set_xlim(0, epochs)
                losses.legend(["training", "validation"], loc="upper right")
                draw_image(filters, *first_filters(net))
            fig.canvas.draw()
            next_frame = now + (perf_counter() - now) / TIME_FOR_DRAWING
        if now >= next_events:  # so that the window can be moved and closed
            next_events = now + 0.1
            fig.canvas.flush_events()

    def on_close(event: object) -> None:
        nonlocal next_frame, next_events
        next_frame = next_events = np.inf

    fig.canvas.mpl_connect("close_event", on_close)
    return on_step


@styled()
def sketchpad(fig: Figure, net: Net) -> TimerBase:
    """The left mouse button draws, and the net reads along. The right button or C clears.

    Returns the timer that redraws the window, which runs only as long as the caller keeps it.
    """
    if net.task != "classes":
        raise InputError(f"drawing needs a classifier, not a net for {net.task}")
    shape = image_shape(net)
    paper = Image.new("L", (280, 280))
    pen = ImageDraw.Draw(paper)
    pen_at = None  # while the pen is lifted
    has_changed = True

    top, bottom = fig.subfigures(2)  # type: ignore[misc]
    pad, seen, chart = top.subplots(1, 3, width_ratios=[2, 1, 2])
    layers = add_grid(bottom, len(activation_panels(net, np.zeros(shape))), 5)

    def on_event(event: Any) -> None:
        nonlocal pen_at, has_changed
        is_press = event.name == "button_press_event"
        if event.key in ("c", "C") or (is_press and event.button == 3):  # 3 is the right button
            pen.rectangle((0, 0, 280, 280), "black")
            has_changed = True
        elif event.name == "button_release_event":
            pen_at = None
        elif event.inaxes is pad and (is_press or pen_at):
            here = event.xdata, event.ydata
            pen.line([pen_at or here, here], "white", width=20)
            pen.circle(here, 9, "white")  # rounds the line's end
            pen_at = here
            has_changed = True

    @styled()
    def refresh() -> None:
        nonlocal has_changed
        if not has_changed:
            return
        has_changed = False
        x = prepare(paper, shape, load_context_for(net, None))
        draw_image(pad, np.asarray(paper), "Draw here. Right-click or C clears.")
        draw_image(seen, x, "what the net sees")
        for ax, panel in zip(layers, activation_panels(net, x), strict=True):
            draw_image(ax, *panel)
        chart.clear()
        chart.axis("off")
        if x.any():
            draw_prediction(chart, net, x)
        else:
            chart.set_title("blank")
        fig.canvas.draw_idle()

    refresh()
    fig.draw_without_rendering()
    fig.set_layout_engine("none")  # keep this layout, as working it out again is slow
    for name in "button_press", "motion_notify", "button_release", "key_press":
        fig.canvas.mpl_connect(f"{name}_event", on_event)  # type: ignore[call-overload]
    timer = fig.canvas.new_timer(40)  # milliseconds; the mouse reports more often than that
    timer.add_callback(refresh)
    timer.start()
    return timer
